//! Calls whose outcome nobody knows.

use super::Object;
use crate::addr::{ObjectAddr, Set};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// A kind of provider call that changes something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Making an object.
    Create,
    /// Changing one in place.
    Update,
    /// Deleting one.
    Delete,
}

impl Operation {
    pub(super) const ALL: [Self; 3] = [Self::Create, Self::Update, Self::Delete];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A call whose outcome is unknown. Displays as `create ADDRESS`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Pending {
    /// The object that the call was about.
    pub address: ObjectAddr,
    /// What the call was to do.
    pub operation: Operation,
}

impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.operation, self.address)
    }
}

/// What earlier runs left unaccounted for. The journal holds it, because tfstate has no place for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Unsettled {
    pub pending: BTreeSet<Pending>,
    /// Objects known to have been made, which could not go in the state. Each has a pending create.
    pub unrecorded: Vec<(ObjectAddr, Arc<Object>)>,
}

impl Unsettled {
    pub fn retain(&mut self, keep: impl FnMut(&Pending) -> bool) {
        self.pending.retain(keep);
        let creates = self.pending.iter().filter(|pending| pending.operation == Operation::Create);
        let creates: Set<&ObjectAddr> = creates.map(|pending| &pending.address).collect();
        self.unrecorded.retain(|(addr, _)| creates.contains(addr));
    }
}
