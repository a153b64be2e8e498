//! Which declarations a plan evaluates, and which objects it looks at: targets, exclusions and pruning.

mod doomed;

use super::stored::{Refresh, StoredObjects};
use super::targets::Targets;
use crate::addr::{InstanceAddr, ResourceMode};
use crate::analysis::{Analysis, BlockId, Declaration, NeedKind, NodeId, NodeSet};
use crate::collections::Set;

pub(super) struct Selection {
    pub targets: Targets,
    /// The declarations that are evaluated.
    pub included: NodeSet,
    /// Those whose failure fails the plan.
    pub essential: NodeSet,
    /// The instances that a partial destroy deletes.
    doomed: Option<Set<InstanceAddr>>,
}

impl Selection {
    /// The targets and all that they need.
    pub fn normal(analysis: &Analysis, stored: &StoredObjects, targets: Targets) -> Self {
        let mut selection = Self::refresh_only(analysis, stored, targets);
        selection.essential = analysis.references.set_of(|_| true);
        selection
    }

    /// The same, but only the providers of the stored objects must succeed.
    pub fn refresh_only(analysis: &Analysis, stored: &StoredObjects, targets: Targets) -> Self {
        let references = &analysis.references;
        let included = targeted_nodes(analysis, &targets);
        let mut selection =
            Self { targets, included, essential: references.set_of(|_| false), doomed: None };
        for provider in selection.active_providers(analysis, stored) {
            selection.included[provider] = true;
            selection.essential[provider] = true;
        }
        add_essentials(analysis, stored, &mut selection.essential);
        references.add_upstream(&mut selection.included, |_, _| true);
        selection
    }

    /// What the providers of the doomed objects need. A refresh of them all also finds the outputs that
    /// the state lacks, as far as the objects alone tell them.
    pub fn destroy(
        analysis: &Analysis,
        stored: &StoredObjects,
        targets: Targets,
        refresh: Refresh,
    ) -> Self {
        let Analysis { catalog, references, .. } = analysis;
        let mut selection = Self {
            doomed: targets
                .is_partial()
                .then(|| doomed::instances(analysis, stored, &targets, refresh)),
            targets,
            included: references.set_of(|_| false),
            essential: references.set_of(|_| false),
        };
        for provider in selection.active_providers(analysis, stored) {
            selection.essential[provider] = true;
        }
        for node in read_by_guards(analysis, stored) {
            selection.essential[node] = true;
        }
        add_essentials(analysis, stored, &mut selection.essential);

        let mut for_outputs = references.set_of(|_| false);
        if refresh == Refresh::Read && selection.doomed.is_none() && stored.groups.len() > 0 {
            for (position, name) in catalog.config.root().outputs.keys().enumerate() {
                for_outputs[references.of_root_output(position)] =
                    stored.state.output(name).is_none();
            }
        }
        references.add_upstream(&mut for_outputs, |_, need| {
            need.is_evaluated && need.kind != NeedKind::Function
        });
        selection.included =
            references.set_of(|node| for_outputs[node] || selection.essential[node]);
        selection
    }

    /// Every value, with no provider, and nothing that must succeed.
    pub fn values_only(analysis: &Analysis) -> Self {
        let included = targeted_nodes(analysis, &Targets::default());
        let essential = analysis.references.set_of(|_| false);
        Self { targets: Targets::default(), included, essential, doomed: None }
    }

    /// Makes a declaration that is included essential, with what it needs.
    pub fn require(&mut self, analysis: &Analysis, stored: &StoredObjects, node: NodeId) {
        self.essential[node] = true;
        add_essentials(analysis, stored, &mut self.essential);
    }

    /// Whether the plan may change, or in a refresh read, an instance of this block.
    pub fn wants(&self, analysis: &Analysis, block: Option<BlockId>, addr: &InstanceAddr) -> bool {
        if !self.targets.is_partial() {
            return true;
        }
        match (&self.doomed, block) {
            (Some(doomed), _) if addr.mode() == ResourceMode::Managed => doomed.contains(addr),
            (_, None) => self.targets.selects(addr),
            (_, Some(block)) => {
                let named = &self.targets.included;
                let is_dependency =
                    !named.is_empty() && !named.touches(&analysis.catalog.blocks[block].addr);
                self.included[analysis.references.of_block(block)]
                    && (is_dependency || self.targets.selects(addr))
            }
        }
    }

    /// The providers of the stored objects that are wanted.
    fn active_providers(&self, analysis: &Analysis, stored: &StoredObjects) -> Vec<NodeId> {
        let active = stored.groups.values().iter().filter(|group| {
            group.objects.iter().any(|(addr, _)| self.wants(analysis, group.block, addr.instance()))
        });
        active.filter_map(|group| Some(analysis.references.of_provider(group.provider?))).collect()
    }
}

/// What it takes to evaluate the `prevent_destroy` of each block that has objects.
fn read_by_guards(analysis: &Analysis, stored: &StoredObjects) -> Vec<NodeId> {
    let Analysis { catalog, references, .. } = analysis;
    let mut read = Vec::new();
    for block in stored.groups.values().iter().filter_map(|group| group.block) {
        if catalog.resource(block).lifecycle().prevent_destroy_if.is_none() {
            continue;
        }
        for need in &references.nodes[references.of_block(block)].needs {
            if matches!(need.kind, NeedKind::Planning | NeedKind::Enclosing) {
                read.push(need.node);
            }
        }
    }
    read
}

/// Where nothing is made, a managed resource's value comes from the state, whatever its block refers to.
fn add_essentials(analysis: &Analysis, stored: &StoredObjects, essential: &mut NodeSet) {
    analysis.references.add_upstream(essential, |node, need| {
        match analysis.references.block(node) {
            Some(block) if analysis.catalog.mode(block) == ResourceMode::Managed => {
                need.kind == NeedKind::Enclosing
                    || (need.kind == NeedKind::Provider && stored.of_block(block).is_some())
            }
            _ => need.is_evaluated || need.kind == NeedKind::Provider,
        }
    });
}

/// Providers are left to whatever needs them.
fn targeted_nodes(analysis: &Analysis, targets: &Targets) -> NodeSet {
    let Analysis { catalog, references, .. } = analysis;
    if !targets.is_partial() {
        return references.set_of(|node| {
            !matches!(references.nodes[node].declaration, Declaration::Provider(_))
        });
    }
    let addr = |block: BlockId| &catalog.blocks[block].addr;
    let after_excluded = references.downstream_of(|block| targets.excluded.touches(addr(block)));
    let mut wanted = references.set_of(|node| match references.block(node) {
        Some(block) if targets.included.is_empty() => {
            !after_excluded[node] && !targets.excluded.covers(addr(block))
        }
        Some(block) => targets.included.touches(addr(block)),
        None => false,
    });
    references.add_upstream(&mut wanted, |_, _| true);

    // A root output is planned if it rests on some resources, and all of those are.
    let on_resources = references.downstream_of(|_| true);
    let on_unwanted = references.downstream_of(|block| !wanted[references.of_block(block)]);
    for position in 0..catalog.config.root().outputs.len() {
        let node = references.of_root_output(position);
        wanted[node] = on_resources[node] && !on_unwanted[node];
    }
    wanted
}
