//! What the earlier rounds of a run have changed.

use crate::addr::{ObjectAddr, ResourceMode};
use crate::changes::Change;
use crate::collections::Map;

/// Their creates, updates and replacements.
#[derive(Clone, Default)]
pub(crate) struct EarlierRounds(Map<ObjectAddr, Change>);

impl EarlierRounds {
    /// Takes the changes of a plan that has been applied whole.
    pub fn add(&mut self, changes: &[Change]) {
        for change in changes {
            if change.action.makes() && change.addr.instance().mode() == ResourceMode::Managed {
                self.0.insert(change.addr.clone(), change.clone());
            }
        }
    }

    pub(super) fn has_made(&self, addr: &ObjectAddr) -> bool {
        self.change_of(addr).is_some()
    }

    pub(super) fn change_of(&self, addr: &ObjectAddr) -> Option<&Change> {
        self.0.get(addr)
    }
}

impl std::fmt::Debug for EarlierRounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
