//! Addresses that select several instances at once.

use super::{BlockAddr, InstanceAddr, InstanceKey, ModuleAddr, ModuleStep, ResourceName};
use std::fmt;

/// A module, a resource or one instance of either, as `-target` and `state rm` take them.
///
/// Without a last key it selects every instance.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) module: ModuleAddr,
    pub(crate) resource: Option<(ResourceName, InstanceKey)>,
}

impl Target {
    /// Whether it selects this instance.
    pub fn contains(&self, addr: &InstanceAddr) -> bool {
        match &self.resource {
            Some((name, key)) => {
                name == addr.resource().name()
                    && self.module == *addr.module()
                    && (key.is_none() || key == addr.key())
            }
            None => {
                let ours = self.module.steps();
                let theirs = addr.module().steps();
                let fits = |(index, (ours, theirs)): (usize, (&ModuleStep, &ModuleStep))| {
                    let any_key = ours.key.is_none() && index + 1 == self.module.steps().len();
                    ours.call == theirs.call && (any_key || ours.key == theirs.key)
                };
                ours.len() <= theirs.len() && ours.iter().zip(theirs).enumerate().all(fits)
            }
        }
    }

    /// Whether it could select some instance of this block.
    pub(crate) fn touches(&self, block: &BlockAddr) -> bool {
        let ours = self.module.steps();
        let theirs = block.module().steps();
        let same_calls =
            ours.len() <= theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.call == b.call);
        same_calls
            && self
                .resource
                .as_ref()
                .is_none_or(|(name, _)| ours.len() == theirs.len() && name == block.name())
    }

    /// The key of what it names last: the resource, or else the innermost module.
    pub(crate) fn last_key(&self) -> &InstanceKey {
        let of_module = self.module.steps().last().map_or(&InstanceKey::None, |step| &step.key);
        self.resource.as_ref().map_or(of_module, |(_, key)| key)
    }
}

impl From<InstanceAddr> for Target {
    fn from(addr: InstanceAddr) -> Self {
        Self {
            module: addr.module().clone(),
            resource: Some((addr.resource().name().clone(), addr.key().clone())),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((name, key)) = &self.resource else { return self.module.fmt(f) };
        self.module.write_prefix(f)?;
        write!(f, "{name}{key}")
    }
}

debug_as_display!(Target);
