//! Instances that change a few at a time.

use super::action::Action;
use super::change::{Change, ChangeRef};
use crate::addr::{InstanceAddr, ModuleAddr, ModuleStep, ResourceMode, Target};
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

    /// The unit that an instance lies in, whether or not that changes.
    pub(crate) fn unit_of(&self, addr: &InstanceAddr) -> Option<Target> {
        let Some((name, _)) = &self.address.resource else {
            return self.unit_around(addr.module());
        };
        let is_own = self.holds(addr.module())
            && self.address.module.steps().len() == addr.module().steps().len()
            && name == addr.resource().name();
        is_own.then(|| addr.clone().into())
    }

    /// The unit that is this module instance, or has it inside.
    pub(crate) fn unit_around(&self, module: &ModuleAddr) -> Option<Target> {
        if self.address.resource.is_some() || !self.holds(module) {
            return None;
        }
        Some(Target { module: module.prefix(self.address.module.steps().len()), resource: None })
    }

    /// A module call that the address gives no key stands for all its instances.
    fn holds(&self, module: &ModuleAddr) -> bool {
        let ours = self.address.module.steps();
        let fits = |(ours, theirs): (&ModuleStep, &ModuleStep)| {
            ours.call == theirs.call && (ours.key.is_none() || ours.key == theirs.key)
        };
        ours.len() <= module.steps().len() && ours.iter().zip(module.steps()).all(fits)
    }

    /// The position of the unit that a change lies in.
    pub(crate) fn position(&self, change: ChangeRef) -> Option<usize> {
        let position = self.units.partition_point(|unit| unit.changes.end <= change.index());
        self.units.get(position)?.changes.contains(&change.index()).then_some(position)
    }
}
