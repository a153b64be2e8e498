//! What an apply has to evaluate and open. All else is left out of its graph.

use crate::addr::{ProviderAddr, ResourceMode};
use crate::analysis::{Analysis, BlockId, Declaration, NeedKind, NodeId, NodeSet};
use crate::changes::{Action, ChangeSet, Mode};
use crate::collections::Set;
use crate::config::ModuleId;
use crate::ids::IdVec;

pub(super) struct Needed<'a> {
    /// Any other declaration only passes an order on.
    pub evaluated: NodeSet,
    pub providers: Set<&'a ProviderAddr>,
}

impl<'a> Needed<'a> {
    pub fn new(analysis: &Analysis, set: &'a ChangeSet) -> Self {
        let Analysis { catalog, references, .. } = analysis;
        let mut providers = Set::default();
        let mut is_made: IdVec<BlockId, bool> = IdVec::filled(false, catalog.blocks.len());
        let mut last_made = None;
        for change in set.changes.all() {
            if change.action.makes() || change.action.deletes() {
                providers.insert(change.provider());
            }
            let resource = change.addr.instance().resource();
            if change.action.makes()
                && last_made.replace(resource) != Some(resource)
                && let Some(block) = catalog.find_block(resource)
            {
                is_made[block] = true;
            }
        }
        let is_normal = set.mode == Mode::Normal;
        let has_steps = |block: BlockId| {
            is_made[block] || (is_normal && catalog.resource(block).lifecycle().has_conditions())
        };

        let follows_make = references.downstream_of(|block| is_made[block]);
        let mut evaluated = references.set_of(|node| {
            is_normal && set.planned[node] && is_goal(analysis, set, node, has_steps, &follows_make)
        });
        for provider in providers.iter().filter_map(|addr| catalog.providers.find(addr.config())) {
            evaluated[references.of_provider(provider)] = true;
        }
        references.add_upstream(&mut evaluated, |node, need| match references.block(node) {
            Some(block) if catalog.mode(block) == ResourceMode::Ephemeral => {
                need.is_evaluated || need.kind == NeedKind::Provider
            }
            // The value of a resource with no steps comes from the state.
            Some(block) => need.is_evaluated && has_steps(block),
            None => need.is_evaluated,
        });

        for reading in set.readings.iter().filter(|it| it.addr.mode() == ResourceMode::Ephemeral) {
            let block = catalog.find_block(reading.addr.resource());
            if block.is_some_and(|block| evaluated[references.of_block(block)]) {
                providers.insert(&reading.provider);
            }
        }
        Self { evaluated, providers }
    }
}

/// Whether a declaration is evaluated for its own sake: it changes, may change, or has a condition.
fn is_goal(
    analysis: &Analysis,
    set: &ChangeSet,
    id: NodeId,
    has_steps: impl Fn(BlockId) -> bool,
    follows_make: &NodeSet,
) -> bool {
    let node = &analysis.references.nodes[id];
    let module = analysis.catalog.module(node.module);
    match node.declaration {
        Declaration::Variable(position) => !module.variables[position].validations.is_empty(),
        Declaration::Output(position) if !module.outputs[position].preconditions.is_empty() => true,
        Declaration::Output(position) if node.module == ModuleId::ROOT => {
            let name = &module.outputs.keys()[position];
            let change = set.outputs.binary_search_by(|output| output.name.cmp(name));
            follows_make[id] || change.is_ok_and(|found| set.outputs[found].action != Action::NoOp)
        }
        Declaration::Resource(block) => {
            has_steps(block) && analysis.catalog.mode(block) != ResourceMode::Ephemeral
        }
        Declaration::Check(_) => true,
        _ => false,
    }
}
