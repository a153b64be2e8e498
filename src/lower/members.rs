//! The planned instances of each resource.

use crate::addr::{InstanceAddr, ResourceAddr};
use crate::changes::{Action, Change, ChangeRef, ChangeSet, Reading};
use crate::collections::Map;
use crate::ids::Id;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Member<'a> {
    Change(ChangeRef, &'a Change),
    Reading(&'a Reading),
}

impl<'a> Member<'a> {
    pub fn addr(self) -> &'a InstanceAddr {
        match self {
            Self::Change(_, change) => change.addr.instance(),
            Self::Reading(reading) => &reading.addr,
        }
    }

    /// Whether it gets its value only during the apply.
    pub fn is_made(self) -> bool {
        matches!(self, Self::Change(_, change) if change.action.makes())
    }
}

pub(super) struct Members<'a> {
    set: &'a ChangeSet,
    changes: Map<&'a ResourceAddr, Range<usize>>,
    readings: Map<&'a ResourceAddr, Range<usize>>,
}

impl<'a> Members<'a> {
    pub fn new(set: &'a ChangeSet) -> Self {
        let changes = ranges(set.changes.all(), |change| change.addr.instance().resource());
        let readings = ranges(&set.readings, |reading| reading.addr.resource());
        Self { set, changes, readings }
    }

    /// In key order, and without the objects that no instance wants.
    pub fn of(&self, resource: &ResourceAddr) -> Vec<Member<'a>> {
        let mut members = Vec::new();
        for id in self.changes.get(resource).cloned().unwrap_or_default().map(ChangeRef::new) {
            let change = &self.set.changes[id];
            if !matches!(change.action, Action::Delete | Action::Forget) {
                members.push(Member::Change(id, change));
            }
        }
        if let Some(readings) = self.readings.get(resource) {
            members.extend(self.set.readings[readings.clone()].iter().map(Member::Reading));
            members.sort_by_key(|member| member.addr().key());
        }
        members
    }
}

/// Where each resource's items lie in a list that is in address order.
fn ranges<T>(
    items: &[T],
    resource: impl Fn(&T) -> &ResourceAddr,
) -> Map<&ResourceAddr, Range<usize>> {
    let mut ranges = Map::default();
    let mut start = 0;
    for alike in items.chunk_by(|a, b| resource(a) == resource(b)) {
        ranges.insert(resource(&alike[0]), start..start + alike.len());
        start += alike.len();
    }
    ranges
}
