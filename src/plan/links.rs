//! The dependencies that order each change against deletes.

use super::diff::Planning;
use crate::analysis::{Analysis, union};
use crate::changes::{Action, Change, ChangeRef, Links};
use crate::ids::IdVec;
use crate::state::{Dependencies, State};
use std::sync::Arc;

/// Those of each change, or none at all if nothing is deleted. The changes are in address order.
pub(super) fn of(
    planning: &Planning,
    changes: &[Change],
    prior: &State,
) -> IdVec<ChangeRef, Links> {
    if !changes.iter().any(|change| change.action.deletes()) {
        return IdVec::default();
    }
    let mut stored = planning.stored.state.objects().peekable();
    let links = |change: &Change| {
        while stored.next_if(|(addr, _)| **addr < change.addr).is_some() {}
        let as_stored = stored.next_if(|(addr, _)| **addr == change.addr);
        let as_stored = as_stored.filter(|_| change.action != Action::Read);
        Links {
            dependencies: dependencies(planning, change, prior),
            stored: as_stored.map(|(_, it)| Arc::clone(&it.dependencies)).unwrap_or_default(),
        }
    };
    changes.iter().map(links).collect()
}

fn dependencies(planning: &Planning, change: &Change, prior: &State) -> Dependencies {
    let Some(object) = &change.object else {
        let Analysis { catalog, dependencies, .. } = &*planning.runtime.analysis;
        let block = catalog.find_block(change.addr.instance().resource());
        return block
            .map(|it| Arc::clone(&dependencies.of_block[it].dependencies))
            .unwrap_or_default();
    };
    // OpenTofu orders a deposed object as it does its instance's current one. That order is kept too,
    // as far as the object's own allows.
    match change.addr.deposed.and_then(|_| prior.object(change.addr.instance())) {
        Some(current) => union(&object.dependencies, &current.dependencies),
        None => Arc::clone(&object.dependencies),
    }
}
