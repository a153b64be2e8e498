//! What a ledger's handles and its writer share.

use crate::diag::Diagnostic;
use crate::state::journal::{Entry, LiveState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Waits for one record, and all before it, to be durable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// Whoever locks it does work that does not grow with the state, and awaits nothing.
#[derive(Clone)]
pub(super) struct SharedMemory(Arc<Mutex<Memory>>);

impl SharedMemory {
    pub fn new(live: LiveState) -> Self {
        Self(Arc::new(Mutex::new(Memory { live, ..Memory::default() })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(super) struct Memory {
    /// Everything recorded so far, durable or not.
    pub live: LiveState,
    /// What `live` has, and the writer has not yet taken.
    pub queue: Vec<Entry>,
    pub issued: Ticket,
    /// The highest ticket that the writer has taken, or been asked to flush.
    pub requested: Ticket,
}

impl Memory {
    pub fn issue(&mut self) -> Ticket {
        self.issued.0 += 1;
        self.issued
    }

    pub fn has_issued_any(&self) -> bool {
        self.issued != Ticket::default()
    }

    /// The queue, and the ticket that is durable once that is.
    pub fn take_queue(&mut self) -> (Vec<Entry>, Ticket) {
        self.requested = self.issued;
        (std::mem::take(&mut self.queue), self.issued)
    }
}

/// What the writer tells those who wait.
#[derive(Default)]
pub(super) struct Progress {
    pub durable: Ticket,
    pub failure: Option<Diagnostic>,
}
