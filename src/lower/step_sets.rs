//! Makes and deletes, gathered into sets so that few constraints order many of them.
//!
//! A thousand instances that depend on a thousand others need one constraint, from one set to the
//! other. So objects of one resource that are alike form a set, and are ordered as one.

use super::constraints::{Constraints, Steps};
use crate::addr::{BlockAddr, ModuleAddr, ProviderConfigAddr};
use crate::changes::{Change, Links};
use crate::collections::Map;
use crate::graph::OpId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// A create, an update or a read.
    Make,
    Delete,
    /// The delete of a create-first object.
    LateDelete,
    /// The delete of an object that an earlier run deposed, which is create-first too.
    DeposedDelete,
}

/// One make or one delete.
pub(super) struct Actor<'a> {
    pub change: &'a Change,
    pub links: &'a Links,
    pub role: Role,
    /// Its first step with an effect, and its last.
    pub gate: OpId,
    pub end: OpId,
}

impl Actor<'_> {
    pub fn module(&self) -> &ModuleAddr {
        self.change.addr.instance().module()
    }

    /// Its block, and the one that it moves from, which stored dependencies still name it by.
    pub fn blocks(&self) -> impl Iterator<Item = BlockAddr> + use<> {
        let block = self.change.addr.instance().resource().block();
        let former = self.change.moved_from().map(|addr| addr.resource().block());
        former.filter(|former| *former != block).into_iter().chain([block])
    }

    fn is_like(&self, other: &Self) -> bool {
        self.role == other.role
            && self.change.addr.instance().resource() == other.change.addr.instance().resource()
            && self.change.provider().config() == other.change.provider().config()
            && self.change.moved_from().map(|from| from.resource())
                == other.change.moved_from().map(|from| from.resource())
            && self.links == other.links
    }
}

/// Some actors with one role and one provider.
#[derive(Clone, Copy)]
pub(super) struct StepSet<'a> {
    pub role: Role,
    pub provider: &'a ProviderConfigAddr,
    pub gates: Steps,
    pub ends: Steps,
}

impl<'a> StepSet<'a> {
    fn new(
        first: &Actor<'a>,
        all: impl Iterator<Item = &'a Actor<'a>> + Clone,
        constraints: &mut Constraints,
    ) -> Self {
        let gates = constraints.steps(all.clone().map(|actor| actor.gate));
        let ends = if all.clone().all(|actor| actor.gate == actor.end) {
            gates
        } else {
            constraints.steps(all.map(|actor| actor.end))
        };
        Self { role: first.role, provider: first.change.provider().config(), gates, ends }
    }
}

/// Actors of one resource that are alike in all that orders them.
pub(super) struct Alike<'a> {
    pub first: &'a Actor<'a>,
    pub set: StepSet<'a>,
    actors: &'a [Actor<'a>],
}

pub(super) fn gather<'a>(actors: &'a [Actor<'a>], constraints: &mut Constraints) -> Vec<Alike<'a>> {
    let alike = |actors: &'a [Actor<'a>]| {
        let first = &actors[0];
        Alike { first, set: StepSet::new(first, actors.iter(), constraints), actors }
    };
    actors.chunk_by(Actor::is_like).map(alike).collect()
}

/// Finds the steps that a dependency stands for.
pub(super) struct StepSetIndex<'a>(Map<BlockAddr, BlockSets<'a>>);

#[derive(Default)]
struct BlockSets<'a> {
    all: Vec<&'a Alike<'a>>,
    /// For each depth of module that has been asked about: the sets within each module instance of
    /// that depth, in address order.
    by_depth: Vec<Option<Vec<(ModuleAddr, StepSet<'a>)>>>,
}

impl<'a> StepSetIndex<'a> {
    pub fn new(all: &'a [Alike<'a>]) -> Self {
        let mut blocks: Map<BlockAddr, BlockSets<'a>> = Map::default();
        for alike in all {
            for block in alike.first.blocks() {
                blocks.entry(block).or_default().all.push(alike);
            }
        }
        Self(blocks)
    }

    /// The actors of a block that lie within one module instance, in as few sets as can be.
    pub fn within(
        &mut self,
        block: &BlockAddr,
        module: &ModuleAddr,
        constraints: &mut Constraints,
    ) -> &[(ModuleAddr, StepSet<'a>)] {
        let Some(BlockSets { all, by_depth }) = self.0.get_mut(block) else { return &[] };
        let depth = module.steps().len();
        if by_depth.len() <= depth {
            by_depth.resize(depth + 1, None);
        }
        let sets = by_depth[depth].get_or_insert_with(|| merge(all, depth, constraints));
        let from = &sets[sets.partition_point(|(within, _)| within < module)..];
        &from[..from.partition_point(|(within, _)| within == module)]
    }
}

fn merge<'a>(
    all: &[&'a Alike<'a>],
    depth: usize,
    constraints: &mut Constraints,
) -> Vec<(ModuleAddr, StepSet<'a>)> {
    let key = |alike: &Alike<'a>| {
        (alike.first.module().prefix(depth), alike.set.role, alike.set.provider)
    };
    let mut keyed: Vec<_> = all.iter().map(|alike| (key(alike), *alike)).collect();
    keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut sets = Vec::new();
    for same in keyed.chunk_by(|(a, _), (b, _)| a == b) {
        let ((within, ..), first) = &same[0];
        let set = if same.len() == 1 {
            first.set
        } else {
            StepSet::new(first.first, same.iter().flat_map(|(_, alike)| alike.actors), constraints)
        };
        sets.push((within.clone(), set));
    }
    sets
}
