//! What a journal holds.

use super::heartbeat::Heartbeat;
use crate::addr::{DeposedKey, InstanceAddr, Name, ObjectAddr};
use crate::state::pending::Unsettled;
use crate::state::{Mark, Object, Operation, PlanProgress, State};
use crate::value::Value;
use std::sync::Arc;

/// One step of an apply. Each is atomic.
#[derive(Clone, Debug)]
pub(crate) enum Record {
    /// A provider is about to be called. With `depose`, this is the create of a replacement: the old
    /// object stays current until the outcome, which sets it aside under that key.
    Intent { operation: Operation, addr: ObjectAddr, depose: Option<DeposedKey> },
    /// The object is now this, or gone. Settles this run's intent at that address, if there is one.
    /// A pending create from an earlier run stays: the object that it may have made is still unaccounted for.
    Outcome { addr: ObjectAddr, object: Option<Arc<Object>> },
    /// The create of a replacement left nothing. Settles its intent, and deposes nothing.
    NothingCreated { addr: InstanceAddr, key: DeposedKey },
    /// The create of a replacement got no usable answer. Its intent stays, and deposes nothing.
    CreateUnanswered { addr: InstanceAddr, key: DeposedKey },
    /// A root output is now this, or gone.
    Output { name: Name, value: Option<Value> },
    /// The plan that was last begun, and how far it has got, are now these.
    Progress(Option<Arc<PlanProgress>>),
    /// The change at this position of that plan has got further.
    Mark { change: usize, mark: Mark },
}

#[derive(Clone)]
pub(in crate::state) enum Entry {
    /// The state file is this one, and earlier entries no longer matter.
    Base(Box<Base>),
    /// The state file is about to become this one. Tells our own write from another tool's after a crash.
    Checkpoint(Box<Base>),
    /// The operations pending from earlier runs are now these.
    Unsettled(Arc<Unsettled>),
    Heartbeat(Heartbeat),
    Record(Record),
}

impl Entry {
    /// Whether replaying it can change the state file.
    pub fn changes_state(&self) -> bool {
        use Record::{Mark, Outcome, Output, Progress};
        matches!(self, Self::Record(Outcome { .. } | Output { .. } | Progress(_) | Mark { .. }))
    }
}

/// Names a state file, and holds what that file cannot.
#[derive(Clone)]
pub(in crate::state) struct Base {
    pub(super) digest: String,
    /// The lineage that the state has, or will get when it is first written.
    pub(super) lineage: Name,
    pub(super) unsettled: Arc<Unsettled>,
    pub(super) running: Vec<(ObjectAddr, Call)>,
}

/// An intent that has no outcome yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::state) struct Call {
    pub(super) operation: Operation,
    pub(super) depose: Option<DeposedKey>,
}

/// Tells one stored state from another, however each is laid out as text.
pub(super) fn digest(state: &State) -> String {
    format!("{}/{}/{:016x}", state.lineage, state.serial, state.fingerprint())
}
