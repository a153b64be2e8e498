//! Sparing what deferred objects are stored as depending on, since their own changes have to come first.

use crate::addr::{BlockAddr, DeposedKey, ObjectAddr};
use crate::changes::{Action, Change, Deferred};
use crate::collections::{Map, Set};
use crate::diag::{Code, DeferralReason, Diagnostic, ToSubject};
use crate::plan::diff::{Findings, Planning};
use crate::state::Object;
use std::collections::BTreeSet;

/// For each block, the blocks of the objects that use it and that stay for now.
#[derive(Default)]
struct Users {
    by_block: Map<BlockAddr, BTreeSet<BlockAddr>>,
    unvisited: Vec<BlockAddr>,
}

impl Users {
    fn add(&mut self, addr: &ObjectAddr, object: &Object) {
        let own = addr.instance().resource().block();
        // A deposed object that stays also keeps its key, which a later delete at its address could take.
        let beside = addr.deposed.map(|_| &own);
        for used in object.dependencies.iter().chain(beside) {
            let users = self.by_block.entry(used.clone()).or_insert_with(|| {
                self.unvisited.push(used.clone());
                BTreeSet::new()
            });
            users.insert(own.clone());
        }
    }
}

/// A delete is deferred, and the old half of a create-first replacement stays deposed. A replacement
/// that deletes first cannot wait, and nor can the deletes of `awaited` blocks, so those draw a warning.
pub(super) fn what_deferred_objects_use(
    planning: &Planning,
    findings: &mut Findings,
    awaited: &Set<BlockAddr>,
    objects: &mut Set<ObjectAddr>,
    list: &mut Vec<Deferred>,
) {
    let state = &planning.stored.state;
    let mut users = Users::default();
    for (addr, object) in objects.iter().filter_map(|addr| Some((addr, state.get(addr)?))) {
        users.add(addr, object);
    }
    let mut deleting: Map<BlockAddr, Vec<usize>> = Map::default();
    for (position, change) in findings.changes.iter().enumerate() {
        if change.action.deletes() {
            // Stored dependencies may still name a block by its former address.
            for addr in change.moved_from().into_iter().chain([change.addr.instance()]) {
                deleting.entry(addr.resource().block()).or_default().push(position);
            }
        }
    }

    let mut deleted: Set<BlockAddr> = Set::default();
    while let Some(used) = users.unvisited.pop() {
        for position in deleting.remove(&used).unwrap_or_default() {
            let change = &mut findings.changes[position];
            let spared = match change.action {
                _ if cannot_wait(change, awaited) => {
                    deleted.insert(used.clone());
                    continue;
                }
                Action::Delete if objects.insert(change.addr.clone()) => change.addr.clone(),
                Action::CreateThenDelete if !change.keeps_deposed() => {
                    let key = DeposedKey::first_unused(state.deposed_keys(change.addr.instance()));
                    change.details_mut().kept_under = Some(key);
                    change.addr.instance().object(Some(key))
                }
                _ => continue,
            };
            if let Some(object) = &change.object {
                users.add(&change.addr, object);
            }
            list.push(Deferred {
                subject: spared.to_subject(),
                reason: DeferralReason::DeferredPrerequisite,
                expected: Some((change.provider().source().clone(), Action::Delete)),
            });
        }
    }
    findings.changes.retain(|change| !objects.contains(&change.addr));
    for block in deleted {
        planning.runtime.reporter().warn(deleted_first(&block, &users.by_block[&block]));
    }
}

/// What goes before an awaited delete goes with it.
fn cannot_wait(change: &Change, awaited: &Set<BlockAddr>) -> bool {
    let uses_awaited = |object: &Object| object.dependencies.iter().any(|it| awaited.contains(it));
    match change.action {
        Action::DeleteThenCreate => true,
        Action::Delete if !change.is_late_delete() => {
            awaited.contains(&change.addr.instance().resource().block())
                || change.object.as_deref().is_some_and(uses_awaited)
        }
        _ => false,
    }
}

fn deleted_first(block: &BlockAddr, users: &BTreeSet<BlockAddr>) -> Diagnostic {
    let users: Vec<String> = users.iter().map(ToString::to_string).collect();
    let detail = format!(
        "An object of {block} is deleted in this round, while these, which depend on it, are \
         deferred and stay as they are: {}.",
        users.join(", ")
    );
    Code::OrderRelaxed
        .warning("An object is deleted before its users change")
        .with_detail(detail)
        .about(block)
}
