//! The goal of knowing each declaration's value as the state stands. No provider is configured.

use super::declarations::in_each_scope;
use super::findings::Findings;
use super::from_state::StoredValues;
use super::planning::Planning;
use super::walk::Goal;
use crate::addr::ResourceAddr;
use crate::analysis::BlockId;
use crate::collections::Set;
use crate::diag::{Code, Diagnostics};
use crate::exec::lock;
use crate::plan::stored::{Group, GroupId};
use crate::runtime::evaluate::{self, Pass};
use crate::runtime::{Expansion, Scope, decode};
use std::sync::{Arc, Mutex};

pub(in crate::plan) struct Inspect {
    planning: Arc<Planning>,
    values: StoredValues,
    /// The resources that have some value there.
    stored: Set<ResourceAddr>,
    /// Why declarations could not be evaluated.
    failures: Arc<Mutex<Diagnostics>>,
}

impl Inspect {
    pub fn new(planning: Arc<Planning>, failures: Arc<Mutex<Diagnostics>>) -> Self {
        let catalog = planning.runtime.catalog();
        let values = StoredValues::default();
        let mut stored = Set::default();
        for (addr, object) in
            planning.stored.state.objects().filter(|(addr, _)| addr.deposed.is_none())
        {
            if let Some(block) = catalog.find_block(addr.instance().resource())
                && let Ok(value) = decode(object, &catalog.blocks[block].kind.schema)
            {
                values.keep(addr.instance(), value);
                stored.insert(addr.instance().resource().clone());
            }
        }
        Self { planning, values, stored, failures }
    }
}

impl Goal for Inspect {
    fn planning(&self) -> &Arc<Planning> {
        &self.planning
    }

    fn plans_apart(&self, _: &Group) -> bool {
        false
    }

    async fn plan_group(self: Arc<Self>, _: GroupId) -> Findings {
        Findings::default()
    }

    async fn plan_block(self: Arc<Self>, block: BlockId) -> Findings {
        let runtime = &self.planning.runtime;
        let catalog = runtime.catalog();
        let configured = move |pass: &Pass<'_>, scope: &Scope| {
            let repetition = &pass.catalog().resource(block).repetition;
            Ok(evaluate::expand_known(pass, scope, repetition, Some(pass.catalog().mode(block))))
        };
        let publish = |scope: &Arc<Scope>, configured: Result<Expansion, Diagnostics>| {
            let configured = configured.map_err(|errors| self.excuse(errors)).ok();
            let addr = catalog.blocks[block].addr.within(&scope.addr);
            if configured.is_none() && !self.stored.contains(&addr) {
                // Nothing tells its instances, which is not to say that it has none.
                scope.resources[catalog.blocks[block].position].omit();
            } else {
                self.values.publish(runtime, scope, block, configured)?;
            }
            Ok(())
        };
        Findings::failed(
            in_each_scope(runtime, catalog.blocks[block].module, configured, publish).await,
        )
    }

    /// What cannot be evaluated is unknown. Instances that only an apply can tell are nobody's mistake.
    fn excuse(&self, errors: Diagnostics) {
        let mistakes = errors.into_iter().filter(|error| error.code() != Code::UnknownInstances);
        lock(&self.failures).extend(mistakes);
    }
}
