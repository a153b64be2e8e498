//! What each block depends on, directly or not. It is worked out once, and shared by the instances.

use super::catalog::{BlockId, Catalog};
use super::providers::ProviderId;
use super::references::{Declaration, NeedKind, NodeId, References};
use crate::addr::{BlockAddr, ModuleAddr, ResourceMode};
use crate::collections::{Map, Set};
use crate::config::{ModuleId, Repetition};
use crate::ids::IdVec;
use crate::state::Dependencies;
use std::sync::Arc;

/// The lists of a chain grow with the square of its length, so together they have a budget.
const LEAST_BUDGET: usize = 2_000_000;
const BUDGET_PER_NODE: usize = 32;

/// The blocks that a node reaches, sorted.
type Reached = Arc<[BlockId]>;

pub(crate) struct BlockDependencies {
    pub of_block: IdVec<BlockId, Dependent>,
    /// The blocks that each provider is configured from.
    pub of_provider: IdVec<ProviderId, Dependencies>,
    /// Whether the lists passed their budget, and so stop at the first resource on each path.
    pub are_direct_only: bool,
    /// The repeated calls that are given something from inside themselves.
    loop_backs: Set<ModuleAddr>,
}

/// One block, as its dependencies and its dependents make it.
pub(crate) struct Dependent {
    pub dependencies: Dependencies,
    /// The block, this one or another, whose `create_before_destroy` makes this one create-first.
    pub create_first: Option<BlockId>,
    /// For a data source or ephemeral resource, the managed blocks whose changes put it off until
    /// the apply.
    pub put_off_by: Box<[BlockId]>,
    /// Whether planning another block asks about this one's changes.
    pub is_watched: bool,
}

impl BlockDependencies {
    pub(super) fn new(catalog: &Catalog, references: &References) -> Self {
        let budget = references.nodes.len().saturating_mul(BUDGET_PER_NODE).max(LEAST_BUDGET);
        let transitive = reach(references, Depth::Transitive { budget });
        let are_direct_only = transitive.is_none();
        let reached = transitive.or_else(|| reach(references, Depth::Direct)).unwrap_or_default();

        let mut lists: Map<Reached, Dependencies> = Map::default();
        let mut list_of = |node: NodeId| {
            let list = lists.entry(Arc::clone(&reached[node])).or_insert_with(|| {
                let mut addresses: Vec<BlockAddr> =
                    reached[node].iter().map(|block| catalog.blocks[*block].addr.clone()).collect();
                addresses.sort_unstable();
                addresses.into()
            });
            Arc::clone(list)
        };
        let create_first = create_first(catalog, references);
        let mut of_block: IdVec<BlockId, Dependent> = IdVec::default();
        let mut watched = Set::default();
        for (id, block) in catalog.blocks.iter() {
            let node = references.of_block(id);
            let put_off_by = put_off_by(catalog, references, &reached, id);
            watched.extend(put_off_by.iter().copied());
            for trigger in &catalog.resource(id).lifecycle().replace_triggered_by {
                watched.extend(catalog.block_named(block.module, &trigger.resource));
            }
            of_block.push(Dependent {
                dependencies: list_of(node),
                create_first: create_first[node],
                put_off_by,
                is_watched: false,
            });
        }
        for block in watched {
            of_block[block].is_watched = true;
        }
        let providers = catalog.providers.all.ids();
        let of_provider = providers.map(|id| list_of(references.of_provider(id))).collect();
        let loop_backs = loop_backs(catalog, references, &reached);
        Self { of_block, of_provider, are_direct_only, loop_backs }
    }

    /// The module instance within which an object in `module` is linked to the objects of `block`.
    ///
    /// Instances of one call do not order each other, so `module.m[0].a` is linked to `module.m[0].b`
    /// and not to `module.m[1].b`; unless a reference leaves the call and comes back into it.
    pub fn shared_module(&self, module: &ModuleAddr, block: &BlockAddr) -> ModuleAddr {
        let path = block.module();
        let pairs = module.steps().iter().zip(path.steps());
        let common = pairs.take_while(|(ours, theirs)| ours.call == theirs.call).count();
        let loops_back = |depth: &usize| {
            !self.loop_backs.is_empty() && self.loop_backs.contains(&path.prefix(depth + 1))
        };
        module.prefix((0..common).find(loops_back).unwrap_or(common))
    }
}

#[derive(Clone, Copy)]
enum Depth {
    /// Through resources too, unless that takes more entries than the budget.
    Transitive { budget: usize },
    /// Up to the first resource on each path.
    Direct,
}

/// The blocks that each node reaches. A node that adds nothing to its longest input shares that list.
fn reach(references: &References, depth: Depth) -> Option<IdVec<NodeId, Reached>> {
    let mut reached = IdVec::filled(Reached::default(), references.nodes.len());
    let mut spent = 0;
    let mut added = Vec::new();
    for &node in &references.order {
        let needed = || references.nodes[node].needs.iter().map(|need| need.node);
        let is_passed = |needed: &NodeId| {
            matches!(depth, Depth::Transitive { .. }) || references.block(*needed).is_none()
        };
        let inputs = || needed().filter(is_passed).map(|needed| &reached[needed]);
        let longest: Reached = inputs().max_by_key(|list| list.len()).cloned().unwrap_or_default();

        added.clear();
        added.extend(needed().filter_map(|needed| references.block(needed)));
        for list in inputs().filter(|list| !Arc::ptr_eq(list, &longest)) {
            added.extend_from_slice(list);
        }
        added.retain(|block| longest.binary_search(block).is_err());
        if added.is_empty() {
            reached[node] = longest;
            continue;
        }
        added.extend_from_slice(&longest);
        added.sort();
        added.dedup();
        spent += added.len();
        if matches!(depth, Depth::Transitive { budget } if spent > budget) {
            return None;
        }
        reached[node] = added.as_slice().into();
    }
    Some(reached)
}

/// For each node, a block with `create_before_destroy` that is it or reaches it.
fn create_first(catalog: &Catalog, references: &References) -> IdVec<NodeId, Option<BlockId>> {
    let mut origins = IdVec::filled(None, references.nodes.len());
    for &node in references.order.iter().rev() {
        if let Some(block) = references.block(node)
            && catalog.resource(block).lifecycle().create_before_destroy
        {
            origins[node] = Some(block);
        }
        for need in &references.nodes[node].needs {
            origins[need.node] = origins[need.node].or(origins[node]);
        }
    }
    origins
}

/// The resources that a read names directly, and all behind its `depends_on` or that of a call around
/// it. With a condition, all that it reaches.
fn put_off_by(
    catalog: &Catalog,
    references: &References,
    reached: &IdVec<NodeId, Reached>,
    block: BlockId,
) -> Box<[BlockId]> {
    if catalog.mode(block) == ResourceMode::Managed {
        return Box::default();
    }
    let node = references.of_block(block);
    let mut blocks: Vec<BlockId> = Vec::new();
    if catalog.resource(block).lifecycle().has_conditions() {
        blocks.extend_from_slice(&reached[node]);
    }
    for need in &references.nodes[node].needs {
        match references.block(need.node) {
            Some(direct) => blocks.push(direct),
            None if need.kind == NeedKind::DependsOn => {
                blocks.extend_from_slice(&reached[need.node])
            }
            None => {}
        }
    }
    let mut module = catalog.blocks[block].module;
    while let Some((caller, call)) = catalog.config.module(module).parent {
        let start = &references.nodes[references.find(caller, Declaration::CallStart(call))];
        for need in start.needs.iter().filter(|need| need.kind == NeedKind::DependsOn) {
            blocks.extend(references.block(need.node));
            blocks.extend_from_slice(&reached[need.node]);
        }
        module = caller;
    }
    blocks.retain(|block| catalog.mode(*block) == ResourceMode::Managed);
    blocks.sort_unstable();
    blocks.dedup();
    blocks.into()
}

fn loop_backs(
    catalog: &Catalog,
    references: &References,
    reached: &IdVec<NodeId, Reached>,
) -> Set<ModuleAddr> {
    let modules = catalog.config.modules();
    let mut paths = Set::default();
    for (index, node) in modules.iter().enumerate() {
        let Some((parent, call)) = node.parent else { continue };
        let repetition = &catalog.module(parent).calls[call].repetition;
        if !matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_)) {
            continue;
        }
        // Modules are in pre-order, so those inside this one follow it at once.
        let depth = node.path.steps().len();
        let inner =
            modules[index + 1..].iter().take_while(|inner| inner.path.steps().len() > depth);
        let inside = ModuleId(index)..=ModuleId(index + inner.count());
        let reaches_inside = |position: usize| {
            let list = &reached[references.find(ModuleId(index), Declaration::Variable(position))];
            let first =
                list.partition_point(|block| catalog.blocks[*block].module < *inside.start());
            list.get(first).is_some_and(|block| inside.contains(&catalog.blocks[*block].module))
        };
        if (0..node.module.variables.len()).any(reaches_inside) {
            paths.insert(node.path.clone());
        }
    }
    paths
}

/// Both lists together; one of them itself if it already holds the other.
pub(crate) fn union(first: &Dependencies, second: &Dependencies) -> Dependencies {
    let holds = |all: &Dependencies, some: &Dependencies| {
        some.iter().all(|block| all.binary_search(block).is_ok())
    };
    if first == second || holds(first, second) {
        return Arc::clone(first);
    }
    if holds(second, first) {
        return Arc::clone(second);
    }
    let mut all: Vec<BlockAddr> = first.iter().chain(&**second).cloned().collect();
    all.sort();
    all.dedup();
    all.into()
}
