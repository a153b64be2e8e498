//! The goal of deleting every object. It takes all that it can from the state, so that little can block it.

use super::declarations::in_each_scope;
use super::findings::{Findings, Planned};
use super::from_state::{StoredValues, adopt, plan_objects, read_block};
use super::orphan::Orphan;
use super::planning::Planning;
use super::refresh::refresh;
use super::removal::plan_removal;
use super::walk::Goal;
use crate::addr::{InstanceAddr, ResourceMode};
use crate::analysis::BlockId;
use crate::changes::Action;
use crate::diag::{Code, Diagnostics};
use crate::plan::stored::{Group, GroupId};
use crate::runtime::Scope;
use crate::runtime::evaluate::{self, Pass};
use std::sync::Arc;

pub(in crate::plan) struct Destroy {
    planning: Arc<Planning>,
    values: StoredValues,
}

impl Destroy {
    pub fn new(planning: Arc<Planning>) -> Self {
        Self { planning, values: StoredValues::default() }
    }

    async fn plan_object(self: Arc<Self>, orphan: Orphan) -> Result<Planned, Diagnostics> {
        let planning = &*self.planning;
        let addr = orphan.addr.instance();
        let mut permit = planning.admit(&orphan.client, addr).await?;
        let (refreshed, drift) =
            refresh(planning, orphan.object_client(planning), &mut permit, &orphan.object).await?;
        let mut planned = Planned { drift, ..Planned::default() };
        let Some(mut refreshed) = refreshed else {
            return Ok(planned.storing(&orphan.addr, Some(&orphan.object), None));
        };
        // A tainted object is good enough to configure a provider from, but not to give an output.
        if let Some(block) = adopt(planning, &orphan, &mut refreshed)
            && planning.is_included(block)
            && (!refreshed.object.tainted || planning.is_essential(block))
        {
            self.values.keep(addr, refreshed.existing.value.clone());
        }
        if planning.wants(orphan.block, addr) {
            if orphan.is_removed_alive(planning) {
                let warning = Code::InvalidMove.warning("Object will be deleted").with_detail(
                    "A removed block with destroy = false covers it, but a destroy deletes all that the state \
                     holds. Apply first to forget it.",
                );
                planning.runtime.reporter().warn(warning.about(&orphan.addr));
            }
            let action =
                if orphan.is_never_deleted(planning) { Action::Forget } else { Action::Delete };
            planned.change =
                Some(plan_removal(planning, &orphan, &mut permit, action, &refreshed).await?);
        }
        Ok(planned.storing(&orphan.addr, Some(&orphan.object), Some(refreshed.object)))
    }
}

impl Goal for Destroy {
    fn planning(&self) -> &Arc<Planning> {
        &self.planning
    }

    fn plans_apart(&self, _: &Group) -> bool {
        true
    }

    /// An object that stays is still refreshed if something reads it.
    async fn plan_group(self: Arc<Self>, group: GroupId) -> Findings {
        let planning = &*self.planning;
        let group = &planning.stored.groups[group];
        let is_read = group.block.is_some_and(|block| planning.is_included(block));
        let is_wanted = |addr: &InstanceAddr| is_read || planning.wants(group.block, addr);
        plan_objects(planning, group, is_wanted, |orphan| Arc::clone(&self).plan_object(orphan))
            .await
    }

    /// What a provider needs does not depend on any `count` or `for_each` of a managed resource.
    async fn plan_block(self: Arc<Self>, block: BlockId) -> Findings {
        let runtime = &self.planning.runtime;
        let is_essential = self.planning.is_essential(block);
        if runtime.catalog().mode(block) != ResourceMode::Managed {
            return if is_essential {
                read_block(&self.planning, block).await
            } else {
                Findings::default()
            };
        }
        let configured = move |pass: &Pass<'_>, scope: &Scope| {
            if is_essential {
                return Ok(None);
            }
            evaluate::expand_known(pass, scope, &pass.catalog().resource(block).repetition, None)
                .map(Some)
        };
        let publish = |scope: &Arc<Scope>, configured| {
            Ok(self.values.publish(runtime, scope, block, configured).map(drop)?)
        };
        Findings::failed(
            in_each_scope(runtime, runtime.catalog().blocks[block].module, configured, publish)
                .await,
        )
    }

    /// They concern only outputs that are about to go.
    fn excuse(&self, _: Diagnostics) {}
}
