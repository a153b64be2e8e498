//! The cloud's own record of the calls that reached it.

use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// What a call asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Configuring a provider.
    Configure,
    /// Validating a `resource`, `data` or `ephemeral` block.
    Validate,
    /// Decoding a stored object.
    Upgrade,
    /// Importing an object.
    Import,
    /// Refreshing an object.
    Read,
    /// Reading a `sim_lookup`.
    Lookup,
    /// Planning a change.
    Plan,
    /// Creating an object.
    Create,
    /// Updating an object.
    Update,
    /// Deleting an object.
    Delete,
    /// Opening a token.
    Open,
    /// Renewing a token.
    Renew,
    /// Closing a token.
    Close,
    /// Calling a function.
    Function,
    /// Shutting a provider down.
    ShutDown,
}

impl Operation {
    /// Whether it is a create, an update or a delete.
    pub fn is_change(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Delete)
    }

    fn counts_towards_peak(self) -> bool {
        self.is_change() || matches!(self, Self::Read | Self::Lookup)
    }
}

/// How far a call has got. Each call has one `Started` entry and, once it ends, one of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// It has begun.
    Started,
    /// It took effect, even if an injected fault then spoiled its reply.
    Done,
    /// It failed with no effect.
    Refused,
    /// It panicked or was dropped, with no effect.
    Abandoned,
}

/// The start or the end of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// A number that the call's two entries share.
    pub call: u64,
    /// Which started provider got the call, counting from 1.
    pub provider: u64,
    /// That provider's `zone`, if it is set and known.
    pub zone: Option<Arc<str>>,
    /// What the call asked for.
    pub operation: Operation,
    /// How far it has got.
    pub phase: Phase,
    /// The `name` of the object or token, or the function's; empty if there is none or it is unknown.
    pub name: Arc<str>,
    /// The object's id. A create or a lookup has one only when it is done.
    pub id: Option<Arc<str>>,
    /// The time on tokio's clock since the cloud was made.
    pub at: Duration,
}

pub(super) struct Log {
    pub is_on: bool,
    pub entries: Vec<LogEntry>,
    pub peak: usize,
    running: usize,
    calls: u64,
    epoch: Instant,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            is_on: true,
            entries: Vec::new(),
            peak: 0,
            running: 0,
            calls: 0,
            epoch: Instant::now(),
        }
    }
}

impl Log {
    /// Numbers the call, and records its start.
    pub fn start(&mut self, entry: &mut LogEntry) {
        self.calls += 1;
        entry.call = self.calls;
        self.running += usize::from(entry.operation.counts_towards_peak());
        self.peak = self.peak.max(self.running);
        self.record(entry);
    }

    pub fn end(&mut self, entry: &LogEntry) {
        self.running -= usize::from(entry.operation.counts_towards_peak());
        self.record(entry);
    }

    pub fn take(&mut self) -> Vec<LogEntry> {
        self.peak = self.running;
        std::mem::take(&mut self.entries)
    }

    fn record(&mut self, entry: &LogEntry) {
        if self.is_on {
            self.entries.push(LogEntry { at: self.epoch.elapsed(), ..entry.clone() });
        }
    }
}
