//! What a partial destroy deletes: the targets and all that depends on them; or everything but the
//! exclusions and what those depend on.

use crate::addr::{BlockAddr, InstanceAddr, ModuleAddr};
use crate::analysis::{Analysis, union};
use crate::collections::{Map, Set};
use crate::plan::stored::{Refresh, StoredObjects};
use crate::plan::targets::Targets;
use std::sync::Arc;

/// The instances of a block that lie within one module instance, which is what a dependency names.
type Dependency = (BlockAddr, ModuleAddr);

struct Candidate<'a> {
    addr: &'a InstanceAddr,
    /// It is drawn in with any of these.
    drawn_with: Vec<Dependency>,
    /// It then draws these in.
    draws: Vec<Dependency>,
}

pub(super) fn instances(
    analysis: &Analysis,
    stored: &StoredObjects,
    targets: &Targets,
    refresh: Refresh,
) -> Set<InstanceAddr> {
    // Targets draw in their users, to be deleted. Exclusions draw in what they use, to be kept.
    let is_targeted = !targets.included.is_empty();
    let mut candidates = Vec::new();
    for group in stored.groups.values() {
        for (addr, object) in &group.objects {
            let addr = addr.instance();
            let dependencies = match group.block {
                Some(block) if refresh != Refresh::Skip => {
                    union(&object.dependencies, &analysis.dependencies.of_block[block].dependencies)
                }
                _ => Arc::clone(&object.dependencies),
            };
            let shared =
                |block: &BlockAddr| analysis.dependencies.shared_module(addr.module(), block);
            let uses = dependencies.iter().map(|block| (block.clone(), shared(block))).collect();
            candidates.push(if is_targeted {
                Candidate { addr, drawn_with: uses, draws: names_of(addr) }
            } else {
                Candidate { addr, drawn_with: names_of(addr), draws: uses }
            });
        }
    }

    let mut drawn_with: Map<&Dependency, Vec<&Candidate<'_>>> = Map::default();
    for candidate in &candidates {
        for dependency in &candidate.drawn_with {
            drawn_with.entry(dependency).or_default().push(candidate);
        }
    }
    let mut drawn: Set<&InstanceAddr> = Set::default();
    let mut unvisited: Vec<&Candidate<'_>> = candidates
        .iter()
        .filter(|candidate| targets.selects(candidate.addr) == is_targeted)
        .collect();
    while let Some(candidate) = unvisited.pop() {
        drawn.insert(candidate.addr);
        // Each dependency is followed once, which ends the search.
        unvisited.extend(
            candidate.draws.iter().filter_map(|dependency| drawn_with.remove(dependency)).flatten(),
        );
    }
    let addresses = candidates.iter().map(|candidate| candidate.addr);
    addresses.filter(|addr| drawn.contains(addr) == is_targeted).cloned().collect()
}

/// Every dependency that takes in this instance.
fn names_of(addr: &InstanceAddr) -> Vec<Dependency> {
    let block = addr.resource().block();
    (0..=addr.module().steps().len())
        .map(|depth| (block.clone(), addr.module().prefix(depth)))
        .collect()
}
