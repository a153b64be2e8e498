//! Calls whose outcome nobody knows.

use super::Object;
use crate::addr::ObjectAddr;
use crate::collections::Set;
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
///
/// Each create may have left an object of its own, so several equal ones can be pending at once.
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
    /// In order. Only creates repeat.
    pending: Vec<Pending>,
    /// Objects known to have been made, which could not go in the state. Each has a pending create.
    pub unrecorded: Vec<(ObjectAddr, Arc<Object>)>,
}

impl Unsettled {
    pub fn pending(&self) -> &[Pending] {
        &self.pending
    }

    pub fn add(&mut self, calls: impl IntoIterator<Item = Pending>) {
        self.pending.extend(calls);
        self.pending.sort();
        // One refresh settles any number of updates or deletes of an object.
        self.pending.dedup_by(|a, b| a == b && a.operation != Operation::Create);
    }

    /// Adds what `other` has and this lacks, so that merging twice changes nothing.
    pub fn merge(&mut self, other: &Self) {
        let mut missing = Vec::new();
        for equal in other.pending.chunk_by(|a, b| a == b) {
            let first = self.pending.partition_point(|call| *call < equal[0]);
            let known = self.pending[first..].iter().take_while(|call| **call == equal[0]).count();
            missing.extend(equal.iter().skip(known).cloned());
        }
        self.add(missing);
        for made in &other.unrecorded {
            if !self.unrecorded.contains(made) {
                self.unrecorded.push(made.clone());
            }
        }
    }

    /// Forgets every call that is selected.
    pub fn clear(&mut self, is_cleared: impl Fn(&Pending) -> bool) {
        self.pending.retain(|call| !is_cleared(call));
        self.forget_unrecorded();
    }

    /// Forgets one of each run of equal calls that is selected, since one object accounts for one create.
    pub fn settle(&mut self, mut is_settled: impl FnMut(&Pending) -> bool) {
        let mut kept = Vec::new();
        for equal in self.pending.chunk_by(|a, b| a == b) {
            let settled = usize::from(is_settled(&equal[0]));
            kept.extend_from_slice(&equal[settled..]);
        }
        self.pending = kept;
        self.forget_unrecorded();
    }

    /// A pending create is about an object that the state does not hold, so it stays where it was.
    pub fn follow_moves(&mut self, moved: impl Fn(&ObjectAddr) -> ObjectAddr) {
        let mut calls = std::mem::take(&mut self.pending);
        for call in &mut calls {
            if call.operation != Operation::Create {
                call.address = moved(&call.address);
            }
        }
        self.add(calls);
    }

    fn forget_unrecorded(&mut self) {
        let creates = self.pending.iter().filter(|call| call.operation == Operation::Create);
        let creates: Set<&ObjectAddr> = creates.map(|call| &call.address).collect();
        self.unrecorded.retain(|(addr, _)| creates.contains(addr));
    }
}
