//! What follows from the references for each block. It is worked out once, and shared by the instances.

use super::references::{Kind, NodeIndex, References, Why};
use crate::addr::{BlockAddr, Map, ModuleAddr, ResourceMode, Set};
use crate::config::{ModuleId, Repetition};
use crate::diag::Diagnostic;
use crate::runtime::{BlockId, Catalog, ProviderId};
use crate::state::Dependencies;
use std::sync::Arc;

/// The blocks that a node reaches, sorted.
type Reach = Arc<[BlockId]>;

pub(super) struct Facts {
    /// By block.
    blocks: Vec<BlockFacts>,
    /// By provider: the blocks that it is configured from.
    providers: Vec<Dependencies>,
    /// The repeated calls that are given something from inside themselves.
    loop_backs: Set<ModuleAddr>,
    /// Set if the lists were too long to store whole.
    pub warning: Option<Diagnostic>,
}

#[derive(Default)]
pub(super) struct BlockFacts {
    pub dependencies: Dependencies,
    /// The block, this one or another, whose `create_before_destroy` makes this one create-first.
    pub create_first: Option<BlockId>,
    /// For a data source or ephemeral resource, the managed blocks whose changes put it off (rule 10).
    pub deferred_by: Box<[BlockId]>,
    /// Whether planning another block asks about this one's changes.
    pub is_watched: bool,
}

impl Facts {
    pub fn new(catalog: &Catalog, references: &References) -> Self {
        // The lists of a chain grow with the square of its length.
        let budget = references.nodes.len().saturating_mul(32).max(2_000_000);
        let whole = reaches(references, Some(budget));
        let warning = whole.is_none().then(|| {
            Diagnostic::warning("Only direct dependencies are stored").with_detail(
                "Resources refer to each other in chains so long that the state cannot list all that each one reaches. \
                 A delete is therefore not ordered against a change that it is linked to only through other resources.",
            )
        });
        let reach = whole.or_else(|| reaches(references, None)).unwrap_or_default();

        let mut lists: Map<Reach, Dependencies> = Map::default();
        let mut list = |node: NodeIndex| {
            let addresses = || {
                let mut addresses: Vec<BlockAddr> =
                    reach[node].iter().map(|block| catalog.block(*block).addr.clone()).collect();
                addresses.sort_unstable();
                addresses.into()
            };
            Arc::clone(lists.entry(Arc::clone(&reach[node])).or_insert_with(addresses))
        };
        let create_first = create_first(catalog, references);
        let blocks = catalog.blocks().map(|(block, _)| {
            let node = references.of_block(catalog, block);
            let deferred_by = deferred_by(catalog, references, &reach, block);
            BlockFacts {
                dependencies: list(node),
                create_first: create_first[node],
                deferred_by,
                is_watched: false,
            }
        });
        let mut blocks: Vec<BlockFacts> = blocks.collect();
        let triggers = catalog.blocks().flat_map(|(id, block)| {
            let position = |name| catalog.module(block.module).resources.get_index_of(name);
            let triggers = catalog.resource(id).lifecycle().replace_triggered_by.iter();
            triggers.filter_map(move |trigger| {
                Some(catalog.block_id(block.module, position(&trigger.resource)?))
            })
        });
        let watched: Set<BlockId> = blocks
            .iter()
            .flat_map(|facts| facts.deferred_by.iter().copied())
            .chain(triggers)
            .collect();
        watched.into_iter().for_each(|block| blocks[block.0 as usize].is_watched = true);

        let providers = (0..catalog.providers.len())
            .map(|id| list(references.of_provider(ProviderId(id))))
            .collect();
        Self { blocks, providers, loop_backs: loop_backs(catalog, references, &reach), warning }
    }

    pub fn of(&self, block: BlockId) -> &BlockFacts {
        &self.blocks[block.0 as usize]
    }

    pub fn of_provider(&self, provider: ProviderId) -> &Dependencies {
        &self.providers[provider.0]
    }

    /// Rule 5: an object in `module` is linked only to those objects of `block` whose module instances
    /// agree with it to this depth.
    pub fn shared_depth(&self, module: &ModuleAddr, block: &BlockAddr) -> usize {
        let path = block.module();
        let common = module
            .steps()
            .iter()
            .zip(path.steps())
            .take_while(|(ours, theirs)| ours.call == theirs.call)
            .count();
        if self.loop_backs.is_empty() {
            return common;
        }
        (0..common)
            .find(|depth| self.loop_backs.contains(&path.prefix(depth + 1)))
            .unwrap_or(common)
    }
}

/// For each node, every block that it reaches; or `None` if that takes more entries than the budget.
/// With no budget, the search stops at the first resource on each path.
fn reaches(references: &References, budget: Option<usize>) -> Option<Vec<Reach>> {
    let mut reach: Vec<Reach> = vec![Reach::default(); references.nodes.len()];
    let (mut spent, mut merged) = (0, Vec::new());
    for &node in &references.order {
        let needs = || references.nodes[node].needs.iter().map(|need| need.node);
        let passes_through =
            |needed: &NodeIndex| budget.is_some() || references.block(*needed).is_none();
        let longest = needs()
            .filter(passes_through)
            .map(|needed| &reach[needed])
            .max_by_key(|reach| reach.len());
        let longest = longest.cloned().unwrap_or_default();

        merged.clear();
        merged.extend(needs().filter_map(|needed| references.block(needed)));
        let others = needs()
            .filter(passes_through)
            .map(|needed| &reach[needed])
            .filter(|other| !Arc::ptr_eq(other, &longest));
        others.for_each(|other| merged.extend_from_slice(other));
        merged.retain(|block| longest.binary_search(block).is_err());
        if merged.is_empty() {
            reach[node] = longest;
            continue;
        }
        merged.extend_from_slice(&longest);
        merged.sort();
        merged.dedup();
        spent += merged.len();
        if budget.is_some_and(|budget| spent > budget) {
            return None;
        }
        reach[node] = merged.as_slice().into();
    }
    Some(reach)
}

/// For each node, a block with `create_before_destroy` that is it or reaches it.
fn create_first(catalog: &Catalog, references: &References) -> Vec<Option<BlockId>> {
    let mut origins = vec![None; references.nodes.len()];
    for &node in references.order.iter().rev() {
        let own = references
            .block(node)
            .filter(|block| catalog.resource(*block).lifecycle().create_before_destroy);
        let origin = own.or(origins[node]);
        origins[node] = origin;
        references.nodes[node]
            .needs
            .iter()
            .for_each(|need| origins[need.node] = origins[need.node].or(origin));
    }
    origins
}

fn deferred_by(
    catalog: &Catalog,
    references: &References,
    reach: &[Reach],
    block: BlockId,
) -> Box<[BlockId]> {
    let is_managed = |block: &BlockId| catalog.block(*block).kind.mode == ResourceMode::Managed;
    if is_managed(&block) {
        return Box::default();
    }
    let (node, lifecycle) =
        (references.of_block(catalog, block), catalog.resource(block).lifecycle());
    let mut blocks: Vec<BlockId> = Vec::new();
    if lifecycle.has_conditions() {
        blocks.extend_from_slice(&reach[node]);
    }
    for need in &references.nodes[node].needs {
        match references.block(need.node) {
            Some(direct) => blocks.push(direct),
            None if need.why == Why::DependsOn => blocks.extend_from_slice(&reach[need.node]),
            None => {}
        }
    }
    let caller = |module: ModuleId| catalog.config.module(module).parent;
    for (module, call) in
        std::iter::successors(caller(catalog.block(block).module), |(module, _)| caller(*module))
    {
        let start = &references.nodes[references.find(catalog, module, Kind::CallStart(call))];
        for need in start.needs.iter().filter(|need| need.why == Why::DependsOn) {
            blocks.extend(references.block(need.node).iter().chain(&*reach[need.node]));
        }
    }
    blocks.retain(is_managed);
    blocks.sort_unstable();
    blocks.dedup();
    blocks.into()
}

fn loop_backs(catalog: &Catalog, references: &References, reach: &[Reach]) -> Set<ModuleAddr> {
    let modules = catalog.config.modules();
    let loops_back = |id: &usize| {
        let Some((parent, call)) = modules[*id].parent else { return false };
        let depth = modules[*id].path.steps().len();
        let is_repeated = matches!(
            catalog.module(parent).calls[call].repetition,
            Repetition::Count(_) | Repetition::ForEach(_)
        );
        let end = *id
            + 1
            + modules[*id + 1..]
                .iter()
                .take_while(|inner| inner.path.steps().len() > depth)
                .count();
        let reaches_inside = |reach: &Reach| {
            let first = reach.partition_point(|block| catalog.block(*block).module.0 < *id);
            reach.get(first).is_some_and(|block| catalog.block(*block).module.0 < end)
        };
        let variables = (0..modules[*id].module.variables.len())
            .map(|index| references.find(catalog, ModuleId(*id), Kind::Variable(index)));
        is_repeated && variables.map(|node| &reach[node]).any(reaches_inside)
    };
    (0..modules.len()).filter(loops_back).map(|id| modules[id].path.clone()).collect()
}

/// Both lists together; one of them itself if it already holds the other.
pub(super) fn union(stored: &Dependencies, configured: &Dependencies) -> Dependencies {
    let holds = |all: &Dependencies, some: &Dependencies| {
        some.iter().all(|block| all.binary_search(block).is_ok())
    };
    if stored == configured || holds(stored, configured) {
        return Arc::clone(stored);
    } else if holds(configured, stored) {
        return Arc::clone(configured);
    }
    let mut all: Vec<BlockAddr> = stored.iter().chain(&**configured).cloned().collect();
    all.sort();
    all.dedup();
    all.into()
}
