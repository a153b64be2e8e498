//! What a plan leaves to a later round, and what follows from that for the changes that it does make.

mod spare;

use super::diff::{Findings, Planning, Unplanned};
use super::stored::Group;
use crate::addr::{BlockAddr, ObjectAddr, ResourceMode};
use crate::analysis::{Analysis, BlockId, Declaration, NodeId, NodeSet};
use crate::changes::{Action, Change, Deferred};
use crate::collections::{Map, Set};
use crate::config::ModuleId;
use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics, Subject, ToSubject};

pub(super) struct Deferrals {
    /// The declarations that were not planned at all.
    nodes: NodeSet,
    /// The stored objects that were left as they are, and the instances that a provider deferred.
    objects: Set<ObjectAddr>,
    pub list: Vec<Deferred>,
}

impl Deferrals {
    /// Takes out of the findings the deletes that have to wait too.
    pub fn new(planning: &Planning, findings: &mut Findings) -> Result<Self, Diagnostics> {
        let nodes = planning.runtime.analysis.references.set_of(|_| false);
        let mut deferrals = Self { nodes, objects: Set::default(), list: Vec::new() };
        if findings.deferrals.is_empty() {
            return Ok(deferrals);
        }
        let mut reasons: Map<NodeId, DeferralReason> = Map::default();
        for (unplanned, reason) in &findings.deferrals {
            if let Unplanned::Declaration(node) = unplanned {
                reasons.entry(*node).or_insert(*reason);
            }
        }
        for (unplanned, reason) in std::mem::take(&mut findings.deferrals) {
            match unplanned {
                Unplanned::Declaration(node) => deferrals.add_node(planning, node, &reasons),
                Unplanned::Group(group) => {
                    deferrals.add_group(planning, &planning.stored.groups[group], reason);
                }
                Unplanned::Object(addr) => deferrals.add_object(planning, addr, reason),
            }
        }
        let awaited = deferrals.awaited_blocks(planning, findings);
        let Self { objects, list, .. } = &mut deferrals;
        spare::what_deferred_objects_use(planning, findings, &awaited, objects, list);
        deferrals.list.sort_by_cached_key(|deferred| deferred.subject.to_string());

        if findings.changes.iter().any(is_progress) {
            return Ok(deferrals);
        }
        let mut errors = std::mem::take(&mut findings.deferred_errors).map(Diagnostic::incurable);
        errors.push(stalled("This round would change nothing", &deferrals.list));
        Err(errors)
    }

    /// When only deletes are left to do, the blocks whose deletes put off a read that something deferred
    /// needs. Sparing those would put the read off for ever.
    fn awaited_blocks(&self, planning: &Planning, findings: &Findings) -> Set<BlockAddr> {
        let changes = || findings.changes.iter();
        if changes().any(|change| is_progress(change) && change.action != Action::Delete) {
            return Set::default();
        }
        let Analysis { catalog, references, dependencies, .. } = &*planning.runtime.analysis;
        let mut needed = self.nodes.clone();
        for addr in &self.objects {
            if let Some(block) = catalog.find_block(addr.instance().resource()) {
                needed[references.of_block(block)] = true;
            }
        }
        references.add_upstream(&mut needed, |_, _| true);
        let is_planned_and_needed = |block: &BlockId| {
            let node = references.of_block(*block);
            needed[node] && !self.nodes[node]
        };
        let reads = catalog.blocks.ids().filter(is_planned_and_needed);
        let awaited: Set<&BlockAddr> = reads
            .flat_map(|read| &dependencies.of_block[read].put_off_by)
            .map(|block| &catalog.blocks[*block].addr)
            .collect();
        changes()
            .filter(|change| change.action == Action::Delete && !change.is_late_delete())
            .map(|change| change.addr.instance().resource().block())
            .filter(|block| awaited.contains(block))
            .collect()
    }

    fn add_node(&mut self, planning: &Planning, id: NodeId, reasons: &Map<NodeId, DeferralReason>) {
        if std::mem::replace(&mut self.nodes[id], true) {
            return;
        }
        let catalog = planning.runtime.catalog();
        let node = &planning.runtime.analysis.references.nodes[id];
        let subject = match node.declaration {
            Declaration::Resource(block) => return self.add_block(planning, block, reasons),
            Declaration::CallStart(call) => {
                let child = catalog.config.module(node.module).children[call];
                catalog.config.module(child).path.to_subject()
            }
            Declaration::Provider(provider) => catalog.provider(provider).addr.to_subject(),
            Declaration::Output(at) if node.module == ModuleId::ROOT => {
                Subject::Other(format!("output.{}", catalog.config.root().outputs.keys()[at]))
            }
            _ => return,
        };
        self.list.push(Deferred { subject, reason: reasons[&id], expected: None });
    }

    fn add_block(
        &mut self,
        planning: &Planning,
        id: BlockId,
        reasons: &Map<NodeId, DeferralReason>,
    ) {
        let references = &planning.runtime.analysis.references;
        let catalog = planning.runtime.catalog();
        let block = &catalog.blocks[id];
        let group = planning.stored.of_block(id);
        self.objects.extend(group.iter().flat_map(|it| &it.objects).map(|(addr, _)| addr.clone()));
        let reason = if reasons.contains_key(&references.of_provider(block.binding.provider)) {
            DeferralReason::ProviderConfigUnknown
        } else {
            reasons[&references.of_block(id)]
        };
        let source = catalog.provider(block.binding.provider).addr.source.clone();
        let expected = Some((source, expected_action(block.kind.mode, group.is_some())));
        self.list.push(Deferred { subject: block.addr.to_subject(), reason, expected });
    }

    /// The objects of a block that is gone.
    fn add_group(&mut self, planning: &Planning, group: &Group, reason: DeferralReason) {
        let reason = match reason {
            DeferralReason::DeferredPrerequisite => DeferralReason::ProviderConfigUnknown,
            own => own,
        };
        for (addr, _) in
            group.objects.iter().filter(|(addr, _)| planning.wants(None, addr.instance()))
        {
            self.add_object(planning, addr.clone(), reason);
        }
    }

    fn add_object(&mut self, planning: &Planning, addr: ObjectAddr, reason: DeferralReason) {
        let catalog = planning.runtime.catalog();
        let stored = planning.stored.state.get(&addr);
        let source = match catalog.find_block(addr.instance().resource()) {
            Some(block) => {
                Some(&catalog.provider(catalog.blocks[block].binding.provider).addr.source)
            }
            None => stored.map(|object| object.provider.source()),
        };
        let action = expected_action(addr.instance().mode(), stored.is_some());
        let expected = source.map(|source| (source.clone(), action));
        if self.objects.insert(addr.clone()) {
            self.list.push(Deferred { subject: addr.to_subject(), reason, expected });
        }
    }

    /// The declarations that the plan has dealt with.
    pub fn planned(&self, planning: &Planning) -> NodeSet {
        let references = &planning.runtime.analysis.references;
        references.set_of(|node| planning.selection.included[node] && !self.nodes[node])
    }

    /// Whether an instance, or its whole block, has been left unplanned.
    pub fn covers(&self, planning: &Planning, addr: &ObjectAddr) -> bool {
        let analysis = &planning.runtime.analysis;
        let block = analysis.catalog.find_block(addr.instance().resource());
        self.objects.contains(addr)
            || block.is_some_and(|block| self.nodes[analysis.references.of_block(block)])
    }

    /// A trigger fires on a change of the same run, which a round that is planned by itself cannot see.
    pub fn lost_triggers(&self, planning: &Planning, changes: &[Change]) -> Diagnostics {
        let analysis = &planning.runtime.analysis;
        let catalog = &analysis.catalog;
        let mut warnings = Diagnostics::new();
        if self.list.is_empty() {
            return warnings;
        }
        let is_update =
            |change: &&Change| change.action == Action::Update || change.action.is_replacement();
        let updated: Set<BlockId> = changes
            .iter()
            .filter(is_update)
            .filter_map(|change| catalog.find_block(change.addr.instance().resource()))
            .collect();
        for (id, block) in catalog.blocks.iter() {
            if !self.nodes[analysis.references.of_block(id)]
                || planning.stored.of_block(id).is_none()
            {
                continue;
            }
            for trigger in &catalog.resource(id).lifecycle().replace_triggered_by {
                let watched = catalog.block_named(block.module, &trigger.resource);
                if watched.is_some_and(|watched| updated.contains(&watched)) {
                    let warning = Code::PartialPlan.warning("A trigger may be missed").with_detail(
                        "Its block is deferred, and a later plan will not see this change. Ask that \
                         plan for the replacement, or apply all the rounds in one run.",
                    );
                    warnings.push(warning.at(&trigger.span).about(&block.addr));
                }
            }
        }
        warnings
    }
}

/// Nothing is known of the change of a stored object, and this plan makes none.
fn expected_action(mode: ResourceMode, is_stored: bool) -> Action {
    match mode {
        ResourceMode::Managed if is_stored => Action::NoOp,
        ResourceMode::Managed => Action::Create,
        _ => Action::Read,
    }
}

/// Whether a later round could know more for this change. A read alone would only be put off again.
fn is_progress(change: &Change) -> bool {
    !matches!(change.action, Action::NoOp | Action::Read) || change.is_import()
}

/// The error for rounds that lead nowhere.
pub(crate) fn stalled(why: &str, list: &[Deferred]) -> Diagnostic {
    const LISTED: usize = 20;
    let mut detail = format!("{why}, so no later one could know more:");
    let (causes, rest): (Vec<&Deferred>, Vec<&Deferred>) =
        list.iter().partition(|it| it.reason != DeferralReason::DeferredPrerequisite);
    for deferred in causes.iter().chain(&rest).take(LISTED) {
        detail += &format!("\n  {deferred}");
    }
    if list.len() > LISTED {
        detail += &format!("\n  and {} more", list.len() - LISTED);
    }
    Code::NeverKnown.error("What is deferred can never be planned").with_detail(detail)
}
