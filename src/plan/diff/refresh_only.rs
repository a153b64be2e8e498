//! The goal of making the state match the objects.

use super::declarations::in_each_scope;
use super::findings::{Findings, Planned};
use super::from_state::{StoredValues, adopt, plan_objects, read_block};
use super::orphan::Orphan;
use super::planning::Planning;
use super::refresh::{drift, refresh};
use super::walk::Goal;
use crate::addr::{InstanceAddr, ResourceMode};
use crate::analysis::BlockId;
use crate::changes::Action;
use crate::diag::Diagnostics;
use crate::plan::stored::{Group, GroupId};
use crate::runtime::Scope;
use crate::runtime::evaluate::{self, Pass};
use std::sync::Arc;

pub(in crate::plan) struct RefreshOnly {
    planning: Arc<Planning>,
    values: StoredValues,
}

impl RefreshOnly {
    pub fn new(planning: Arc<Planning>) -> Self {
        Self { planning, values: StoredValues::default() }
    }

    async fn plan_object(self: Arc<Self>, orphan: Orphan) -> Result<Planned, Diagnostics> {
        let planning = &*self.planning;
        let addr = orphan.addr.instance();
        let client = orphan.object_client(planning);
        let mut permit = planning.admit(&orphan.client, addr).await?;
        let (mut refreshed, mut drifted) =
            refresh(planning, client, &mut permit, &orphan.object).await?;
        if let Some(refreshed) = &mut refreshed {
            let value = refreshed.existing.value.clone();
            // There is no change to show a move in, so it is shown as drift.
            if let (None, Some(origin)) = (&drifted, planning.stored.origins.get(addr)) {
                drifted = Some(drift(client, Some(origin), Action::NoOp, &value, value.clone()));
            }
            if adopt(planning, &orphan, refreshed).is_some_and(|block| planning.is_included(block))
            {
                self.values.keep(addr, value);
            }
        }
        let planned = Planned { drift: drifted, ..Planned::default() };
        Ok(planned.storing(
            &orphan.addr,
            Some(&orphan.object),
            refreshed.map(|refreshed| refreshed.object),
        ))
    }
}

impl Goal for RefreshOnly {
    fn planning(&self) -> &Arc<Planning> {
        &self.planning
    }

    fn plans_apart(&self, _: &Group) -> bool {
        true
    }

    async fn plan_group(self: Arc<Self>, group: GroupId) -> Findings {
        let planning = &*self.planning;
        let group = &planning.stored.groups[group];
        let is_wanted = |addr: &InstanceAddr| planning.wants(group.block, addr);
        plan_objects(planning, group, is_wanted, |orphan| Arc::clone(&self).plan_object(orphan))
            .await
    }

    /// Instances that are configured and do not exist yet count, as unknown, if their keys can be had.
    async fn plan_block(self: Arc<Self>, block: BlockId) -> Findings {
        let runtime = &self.planning.runtime;
        let catalog = runtime.catalog();
        if catalog.mode(block) != ResourceMode::Managed {
            return read_block(&self.planning, block).await;
        }
        let configured = move |pass: &Pass<'_>, scope: &Scope| {
            Ok(evaluate::expand_known(
                pass,
                scope,
                &pass.catalog().resource(block).repetition,
                None,
            )
            .ok())
        };
        let mut existing = Vec::new();
        let publish = |scope: &Arc<Scope>, configured| {
            existing.extend(self.values.publish(runtime, scope, block, configured)?);
            Ok(())
        };
        let mut errors =
            in_each_scope(runtime, catalog.blocks[block].module, configured, publish).await;
        if catalog.resource(block).lifecycle().has_conditions() {
            let checking = runtime.evaluations.run(move |pass| {
                let failures = existing.iter().filter_map(|(instance, value)| {
                    let before = evaluate::preconditions(pass, instance);
                    before.and_then(|()| evaluate::postconditions(pass, instance, value)).err()
                });
                failures.flatten().collect::<Diagnostics>().or_ok(())
            });
            errors.extend(checking.await.err().unwrap_or_default());
        }
        Findings::failed(errors)
    }

    fn excuse(&self, errors: Diagnostics) {
        self.planning.runtime.reporter().warn(errors);
    }
}
