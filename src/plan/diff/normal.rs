//! The goal of making the objects match the configuration.

use super::declarations::expand_resource;
use super::fan_out::fan_out;
use super::findings::{Findings, Piece, Planned};
use super::imports::import_keys;
use super::instance::{Wanted, evaluate, plan_instance};
use super::orphan::{Orphan, fits};
use super::pending_changes::PendingChanges;
use super::planning::Planning;
use super::read::{Later, plan_reads};
use super::refresh::refresh;
use super::removal::plan_removal;
use super::walk::Goal;
use crate::addr::{InstanceAddr, ResourceMode};
use crate::analysis::{BlockId, ImportSite};
use crate::changes::{Action, ImportKey, Reason};
use crate::collections::{Map, Set};
use crate::config::Repetition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::plan::stored::{Group, GroupId};
use crate::runtime::Instance;
use crate::runtime::evaluate::Pass;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use std::sync::Arc;

pub(in crate::plan) struct Normal {
    planning: Arc<Planning>,
    pending: Arc<PendingChanges>,
    replace: Set<InstanceAddr>,
    imports: Map<BlockId, Vec<ImportSite>>,
}

impl Normal {
    pub fn new(planning: Arc<Planning>, replace: &[InstanceAddr]) -> Self {
        let mut imports: Map<BlockId, Vec<ImportSite>> = Map::default();
        for site in planning.runtime.catalog().imports() {
            imports.entry(site.target).or_default().push(site);
        }
        let pending = Arc::new(PendingChanges::new(&planning.runtime.analysis));
        Self { planning, pending, replace: replace.iter().cloned().collect(), imports }
    }

    /// Gives the block its instances, and finds the keys that any of them are imported by.
    async fn expand(&self, block: BlockId) -> Result<Map<InstanceAddr, ImportKey>, Diagnostics> {
        let runtime = &self.planning.runtime;
        expand_resource(runtime, block).await?;
        match self.imports.get(&block).cloned() {
            Some(sites) => runtime.evaluations.run(move |pass| import_keys(pass, &sites)).await,
            None => Ok(Map::default()),
        }
    }

    /// A piece of work for each wanted instance of a block that has been expanded.
    fn plan_instances(
        &self,
        block: BlockId,
        import_keys: Map<InstanceAddr, ImportKey>,
    ) -> BoxStream<'_, Piece<'_>> {
        let planning = &*self.planning;
        let runtime = &planning.runtime;
        if runtime.catalog().mode(block) != ResourceMode::Managed {
            return plan_reads(planning, block, |instance| Later::InApply {
                awaited: self.pending.awaited_by(&runtime.analysis, instance),
            });
        }
        let pending = Arc::clone(&self.pending);
        let job = move |pass: &Pass<'_>, instance: &Instance| evaluate(pass, &pending, instance);
        let plan = move |(instance, evaluating): (Instance, _)| {
            let wanted = Wanted {
                import_key: import_keys.get(&instance.addr).cloned(),
                is_replacement_requested: self.replace.contains(&instance.addr),
                instance,
            };
            plan_instance(planning, wanted, evaluating).boxed()
        };
        runtime.evaluations.run_each(planning.wanted_instances(block), job).map(plan).boxed()
    }

    /// The objects of a group that are wanted, and that are no instance's current one.
    fn orphans(&self, group: &Group) -> Result<Vec<Orphan>, Diagnostic> {
        let planning = &*self.planning;
        let mut orphans = Vec::new();
        for (addr, object) in &group.objects {
            let is_current = addr.deposed.is_none()
                && group.block.is_some_and(|block| {
                    planning.runtime.values().has_instance(block, addr.instance())
                });
            let is_kept = is_current || planning.earlier.has_made(addr);
            if !is_kept && planning.wants(group.block, addr.instance()) {
                orphans.push(Orphan::new(planning, group, addr, object)?);
            }
        }
        Ok(orphans)
    }

    async fn plan_all<'a>(
        &'a self,
        instances: BoxStream<'a, Piece<'a>>,
        orphans: Vec<Orphan>,
    ) -> Findings {
        let orphans = stream::iter(orphans).map(|it| plan_orphan(&self.planning, it).boxed());
        let work = instances.chain(orphans).boxed();
        let mut findings = Findings::default();
        fan_out(&self.planning.runtime.services, work, |planned| findings.add(planned)).await;
        findings
    }
}

impl Goal for Normal {
    fn planning(&self) -> &Arc<Planning> {
        &self.planning
    }

    /// Which objects of a block are orphans is known only once it has been expanded.
    fn plans_apart(&self, group: &Group) -> bool {
        group.block.is_none()
    }

    async fn plan_group(self: Arc<Self>, group: GroupId) -> Findings {
        match self.orphans(&self.planning.stored.groups[group]) {
            Ok(orphans) => self.plan_all(stream::empty().boxed(), orphans).await,
            Err(error) => Findings::failed(error),
        }
    }

    async fn plan_block(self: Arc<Self>, block: BlockId) -> Findings {
        let import_keys = match self.expand(block).await {
            Ok(keys) => keys,
            Err(errors) => return Findings::failed(errors),
        };
        let orphans = match self.planning.stored.of_block(block).map(|group| self.orphans(group)) {
            Some(Err(error)) => return Findings::failed(error),
            Some(Ok(orphans)) => orphans,
            None => Vec::new(),
        };
        let findings = self.plan_all(self.plan_instances(block, import_keys), orphans).await;
        if self.planning.runtime.analysis.dependencies.of_block[block].is_watched {
            let changes = findings.changes.iter();
            // A delete that comes last may wait for a later round, and so no read can wait for it.
            let may_defer = self.planning.runtime.services.allows_deferral;
            let changes = changes.filter(|change| !(may_defer && change.is_late_delete()));
            self.pending.note(block, changes, &self.planning.earlier);
        }
        findings
    }

    /// Everything is essential here, so nothing is ever excused.
    fn excuse(&self, _: Diagnostics) {}
}

async fn plan_orphan(planning: &Planning, orphan: Orphan) -> Result<Planned, Diagnostics> {
    let client = orphan.object_client(planning);
    let mut permit = planning.admit(&orphan.client, orphan.addr.instance()).await?;
    let (refreshed, drift) = refresh(planning, client, &mut permit, &orphan.object).await?;
    let mut planned = Planned { drift, ..Planned::default() };
    if let Some(refreshed) = &refreshed {
        let is_kept = orphan.is_never_deleted(planning) || orphan.is_removed_alive(planning);
        let action = if is_kept { Action::Forget } else { Action::Delete };
        let mut change = plan_removal(planning, &orphan, &mut permit, action, refreshed).await?;
        if orphan.addr.deposed.is_none() {
            change.reason = Some(why_unwanted(planning, &orphan));
        }
        planned.change = Some(change);
    }
    Ok(planned.storing(
        &orphan.addr,
        Some(&orphan.object),
        refreshed.map(|refreshed| refreshed.object),
    ))
}

fn why_unwanted(planning: &Planning, orphan: &Orphan) -> Reason {
    let addr = orphan.addr.instance();
    let Some(block) = orphan.block else {
        return if planning.stored.origins.contains_key(addr) {
            Reason::NoMoveTarget
        } else {
            Reason::NoBlock
        };
    };
    match &planning.runtime.catalog().resource(block).repetition {
        _ if planning.runtime.values().find_scope(addr.module()).is_none() => Reason::NoModule,
        repetition if !fits(repetition, addr.key()) => Reason::WrongRepetition,
        Repetition::Count(_) => Reason::CountIndex,
        Repetition::ForEach(_) => Reason::EachKey,
        Repetition::Enabled(_) => Reason::Disabled,
        Repetition::Once => Reason::WrongRepetition,
    }
}
