//! Instances that change a few at a time.

use super::action::Action;
use super::change::{Change, ChangeRef};
use crate::addr::{InstanceAddr, ModuleStep, ResourceMode, Target};
use std::ops::Range;

/// A resource block or a module call whose instances, the units, change a few at a time.
#[derive(Clone, Debug)]
pub struct Rollout {
    address: Target,
    at_once: usize,
    pub(crate) units: Vec<Unit>,
}

/// An instance in which some object changes.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub addr: Target,
    /// The positions of all the changes within it.
    pub changes: Range<usize>,
}

impl Rollout {
    pub(crate) fn new(address: Target, at_once: usize, changes: &[Change]) -> Self {
        let mut rollout = Self { address, at_once: at_once.max(1), units: Vec::new() };
        let unit_of = |change: &Change| rollout.unit_of(change.addr.instance());
        let acts = |change: &Change| {
            change.action != Action::NoOp && change.addr.instance().mode() == ResourceMode::Managed
        };
        let mut units = Vec::new();
        let mut start = 0;
        for alike in changes.chunk_by(|a, b| unit_of(a) == unit_of(b)) {
            if let Some(addr) = unit_of(&alike[0])
                && alike.iter().any(acts)
            {
                units.push(Unit { addr, changes: start..start + alike.len() });
            }
            start += alike.len();
        }
        rollout.units = units;
        rollout
    }

    /// The block or the call.
    pub fn address(&self) -> &Target {
        &self.address
    }

    /// How many units may be between their first step and their last.
    pub fn at_once(&self) -> usize {
        self.at_once
    }

    /// The instances that change, in the order in which they take their turn.
    pub fn units(&self) -> impl ExactSizeIterator<Item = &Target> {
        self.units.iter().map(|unit| &unit.addr)
    }

    /// The unit that an instance lies in, whether or not that changes. A module call that the address
    /// gives no key stands for all its instances.
    pub(crate) fn unit_of(&self, addr: &InstanceAddr) -> Option<Target> {
        let ours = self.address.module.steps();
        let theirs = addr.module().steps();
        let fits = |(ours, theirs): (&ModuleStep, &ModuleStep)| {
            ours.call == theirs.call && (ours.key.is_none() || ours.key == theirs.key)
        };
        if ours.len() > theirs.len() || !ours.iter().zip(theirs).all(fits) {
            return None;
        }
        match &self.address.resource {
            None => Some(Target { module: addr.module().prefix(ours.len()), resource: None }),
            Some((name, _)) if ours.len() == theirs.len() && name == addr.resource().name() => {
                Some(addr.clone().into())
            }
            Some(_) => None,
        }
    }

    /// The position of the unit that a change lies in.
    pub(crate) fn position(&self, change: ChangeRef) -> Option<usize> {
        let position = self.units.partition_point(|unit| unit.changes.end <= change.index());
        self.units.get(position)?.changes.contains(&change.index()).then_some(position)
    }
}
