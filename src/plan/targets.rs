//! The part of a configuration that a plan is asked for.

use crate::addr::{InstanceAddr, Target};

/// At most one of the lists has entries.
#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    pub included: Vec<Target>,
    pub excluded: Vec<Target>,
}

impl Targets {
    pub fn is_partial(&self) -> bool {
        !self.included.is_empty() || !self.excluded.is_empty()
    }

    /// Whether the lists themselves take in an instance, apart from what depends on what.
    pub fn selects(&self, addr: &InstanceAddr) -> bool {
        let contains = |target: &Target| target.contains(addr);
        (self.included.is_empty() || self.included.iter().any(contains))
            && !self.excluded.iter().any(contains)
    }
}
