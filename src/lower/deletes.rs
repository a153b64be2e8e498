//! The order of deletes, from the dependencies that are stored with each object.
//!
//! Say a `server` is stored as depending on a `network`, and both are replaced, delete first. Each
//! has a make and a delete, so the one dependency joins four pairs:
//!
//! | `server` | `network` | First | Rule |
//! |---|---|---|---|
//! | delete | delete | The server's: a user goes before what it uses | `user-first` |
//! | delete | create | The delete | `delete-first` |
//! | create | delete | The delete | `delete-first` |
//! | create | create | Left to the references of today's configuration | |
//!
//! A create-first object is deleted after the makes that it is linked to instead (`delete-last`).
//! Stored dependencies can contradict today's references, so these are not edges yet but constraints,
//! the weakest of which gives way where they would close a cycle.

use super::constraints::{Constraints, Strength};
use super::step_sets::{self, Actor, Alike, Role, StepSet, StepSetIndex};
use super::subgraph::Draft;
use crate::addr::ObjectAddr;
use crate::analysis::{Analysis, union};
use crate::changes::{Action, Change, ChangeSet, Mode};
use crate::collections::Map;
use crate::diag::{Code, Diagnostics};
use crate::graph::{OpId, Rule};
use crate::state::Dependencies;
use std::sync::Arc;

/// Gives a warning for each set of users that may now outlive what they use.
pub(super) fn order(analysis: &Analysis, set: &ChangeSet, draft: &mut Draft<'_>) -> Diagnostics {
    if draft.subgraphs.values().iter().all(|subgraph| subgraph.delete.is_none()) {
        return Diagnostics::new();
    }
    delete_deposed_last(set, draft);

    let actors = actors(set, draft);
    let mut constraints = Constraints::new(&draft.builder);
    let users = step_sets::gather(&actors, &mut constraints);
    let mut index = StepSetIndex::new(&users);
    for user in &users {
        constrain(analysis, set.mode, user, &mut index, &mut constraints);
    }
    let reversed = constraints.resolve(&mut draft.builder);
    warn_of(&reversed, &actors)
}

/// An object that an earlier run deposed waits for its instance's make, whose change comes just before.
fn delete_deposed_last(set: &ChangeSet, draft: &mut Draft<'_>) {
    let mut current = None;
    for (id, change) in set.changes.iter() {
        let subgraph = draft.subgraphs[id];
        if change.addr.deposed.is_none() {
            current = subgraph.make.map(|make| (change.addr.instance(), make.end));
        } else if let (Some((instance, make)), Some(delete)) = (current, subgraph.delete)
            && instance == change.addr.instance()
        {
            draft.builder.wait(delete, make, Rule::Replacement);
        }
    }
}

/// All makes and then all deletes, so that those which are alike stand together.
fn actors<'a>(set: &'a ChangeSet, draft: &Draft<'_>) -> Vec<Actor<'a>> {
    let mut makes = Vec::new();
    let mut deletes = Vec::new();
    for (id, change) in set.changes.iter() {
        let links = &set.links[id];
        if let Some(make) = draft.subgraphs[id].make {
            makes.push(Actor { change, links, role: Role::Make, gate: make.gate, end: make.end });
        }
        if let Some(delete) = draft.subgraphs[id].delete {
            deletes.push(Actor {
                change,
                links,
                role: delete_role(change),
                gate: delete,
                end: delete,
            });
        }
    }
    makes.append(&mut deletes);
    makes
}

fn delete_role(change: &Change) -> Role {
    match change.action {
        _ if change.addr.deposed.is_some() => Role::DeposedDelete,
        Action::CreateThenDelete => Role::LateDelete,
        Action::Delete if change.create_first => Role::LateDelete,
        _ => Role::Delete,
    }
}

/// Orders some objects against everything that they depend on.
fn constrain<'a>(
    analysis: &Analysis,
    mode: Mode,
    user: &Alike<'a>,
    index: &mut StepSetIndex<'a>,
    constraints: &mut Constraints,
) {
    let actor = user.first;
    let own_blocks: Vec<_> = actor.blocks().collect();
    for block in &*dependencies(analysis, mode, actor) {
        if own_blocks.contains(block) {
            continue;
        }
        let is_stored = actor.links.stored.binary_search(block).is_ok();
        let shared = analysis.dependencies.shared_module(actor.module(), block);
        for (_, used) in index.within(block, &shared, constraints) {
            let Some((first, then, rule)) = direction(&user.set, used) else { continue };
            let strength =
                if is_stored { strength(&user.set, used, rule) } else { Strength::NotStored };
            constraints.add(first.ends, then.gates, rule, strength);
        }
    }
}

/// In a destroy, what a provider is configured from outlasts its objects, whatever they have stored.
fn dependencies(analysis: &Analysis, mode: Mode, actor: &Actor<'_>) -> Dependencies {
    if mode == Mode::Destroy
        && let Some(provider) = analysis.catalog.providers.find(actor.change.provider().config())
    {
        return union(&actor.links.dependencies, &analysis.dependencies.of_provider[provider]);
    }
    Arc::clone(&actor.links.dependencies)
}

/// Which of a user and what it uses goes first, which then, and by what rule.
fn direction<'a, 'b>(
    user: &'b StepSet<'a>,
    used: &'b StepSet<'a>,
) -> Option<(&'b StepSet<'a>, &'b StepSet<'a>, Rule)> {
    Some(match (user.role, used.role) {
        (Role::Make, Role::Make) => return None,
        (Role::Delete, Role::Make) => (user, used, Rule::DeleteFirst),
        (Role::Make, Role::Delete) => (used, user, Rule::DeleteFirst),
        (Role::LateDelete | Role::DeposedDelete, Role::Make) => (used, user, Rule::DeleteLast),
        (Role::Make, Role::LateDelete | Role::DeposedDelete) => (user, used, Rule::DeleteLast),
        _ => (user, used, Rule::UserFirst),
    })
}

fn strength(user: &StepSet<'_>, used: &StepSet<'_>, rule: Rule) -> Strength {
    let is_one_provider = user.provider == used.provider;
    match rule {
        // A dependency names a block. A current object most likely means the current one there.
        Rule::UserFirst if used.role == Role::DeposedDelete && user.role != Role::DeposedDelete => {
            Strength::UserOfDeposed
        }
        Rule::UserFirst if is_one_provider => Strength::User,
        Rule::UserFirst => Strength::UserAcrossProviders,
        _ if is_one_provider => Strength::Linked,
        _ => Strength::LinkedAcrossProviders,
    }
}

/// Takes the deletes of a user and of what it uses.
fn warn_of(reversed: &[(OpId, OpId)], actors: &[Actor<'_>]) -> Diagnostics {
    let mut warnings = Diagnostics::new();
    if reversed.is_empty() {
        return warnings;
    }
    let addresses: Map<OpId, &ObjectAddr> =
        actors.iter().map(|actor| (actor.end, &actor.change.addr)).collect();
    for (user, used) in reversed {
        let (Some(user), Some(used)) = (addresses.get(user), addresses.get(used)) else { continue };
        let warning =
            Code::OrderRelaxed.warning("An object may be deleted before one that depends on it");
        warnings.push(warning.with_detail(format!(
            "{user} depends on {used}, but deleting it first would close a cycle, so that order is not kept."
        )));
    }
    warnings
}
