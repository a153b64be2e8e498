//! The goal of knowing each declaration's value as the state stands. No provider is configured.

use super::declarations::in_each_scope;
use super::findings::Findings;
use super::from_state::StoredValues;
use super::planning::Planning;
use super::walk::Goal;
use crate::analysis::BlockId;
use crate::diag::Diagnostics;
use crate::plan::stored::{Group, GroupId};
use crate::runtime::evaluate::{self, Pass};
use crate::runtime::{Scope, decode};
use std::sync::Arc;

pub(in crate::plan) struct Inspect {
    planning: Arc<Planning>,
    values: StoredValues,
}

impl Inspect {
    pub fn new(planning: Arc<Planning>) -> Self {
        let catalog = planning.runtime.catalog();
        let values = StoredValues::default();
        for (addr, object) in
            planning.stored.state.objects().filter(|(addr, _)| addr.deposed.is_none())
        {
            if let Some(block) = catalog.find_block(addr.instance().resource())
                && let Ok(value) = decode(object, &catalog.blocks[block].kind.schema)
            {
                values.keep(addr.instance(), value);
            }
        }
        Self { planning, values }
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
        let configured = move |pass: &Pass<'_>, scope: &Scope| {
            let catalog = pass.catalog();
            Ok(evaluate::expand_known(
                pass,
                scope,
                &catalog.resource(block).repetition,
                Some(catalog.mode(block)),
            )
            .ok())
        };
        let publish = |scope: &Arc<Scope>, configured| {
            Ok(self.values.publish(runtime, scope, block, configured).map(drop)?)
        };
        Findings::failed(
            in_each_scope(runtime, runtime.catalog().blocks[block].module, configured, publish)
                .await,
        )
    }

    /// What cannot be evaluated is unknown.
    fn excuse(&self, _: Diagnostics) {}
}
