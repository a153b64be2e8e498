//! One started provider, and the course that each of its calls takes: log the start, wait, act, log the end.

use super::fault::Faults;
use super::types::text;
use super::world::World;
use super::{Cloud, LogEntry, Operation, Phase};
use crate::addr::Name;
use crate::diag::{Code, Diagnostic};
use crate::value::Value;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::watch;

pub(super) struct Connection {
    pub cloud: Cloud,
    pub config: OnceLock<Value>,
    number: u64,
    /// Once set, no call waits any more.
    aborted: watch::Sender<bool>,
    is_shut_down: AtomicBool,
}

/// A call between its two log entries. If it is dropped before it ends, it is logged as abandoned.
pub(super) struct Running<'a> {
    connection: &'a Connection,
    pub entry: LogEntry,
    pub faults: Faults,
    pub latency: Duration,
}

impl Connection {
    pub fn start(cloud: Cloud) -> Self {
        let mut state = cloud.state();
        state.started += 1;
        state.running += 1;
        let number = state.started;
        drop(state);
        Self {
            cloud,
            config: OnceLock::new(),
            number,
            aborted: watch::Sender::new(false),
            is_shut_down: false.into(),
        }
    }

    pub fn setting(&self, name: &str) -> Option<&Name> {
        text(self.config.get()?, name)
    }

    pub fn begin(
        &self,
        operation: Operation,
        name: Option<&Name>,
        id: Option<&Name>,
    ) -> Running<'_> {
        let mut entry = LogEntry {
            call: 0,
            provider: self.number,
            zone: self.setting("zone").cloned(),
            operation,
            phase: Phase::Started,
            name: name.cloned().unwrap_or_default(),
            id: id.cloned(),
            at: Duration::ZERO,
        };
        let mut state = self.cloud.state();
        state.log.start(&mut entry);
        let faults = state.faults.get(&entry.name).copied().unwrap_or_default();
        Running { connection: self, faults, latency: state.latency(operation, &entry.name), entry }
    }

    /// Begins a call about an object, a lookup or a token.
    pub fn begin_about(&self, operation: Operation, subject: &Value) -> Running<'_> {
        let id = text(subject, "id");
        // An imported object has nothing but its id.
        let name = text(subject, "name").cloned().or_else(|| Some(id?.rsplit_once('#')?.0.into()));
        self.begin(operation, name.as_ref(), id)
    }

    pub fn interrupt(&self) {
        self.aborted.send_replace(true);
    }

    pub fn close_down(&self) {
        let call = self.begin(Operation::ShutDown, None, None);
        let is_first =
            call.end(|_, _| Ok(())).is_ok() && !self.is_shut_down.swap(true, Ordering::SeqCst);
        self.cloud.state().running -= usize::from(is_first);
        self.interrupt();
    }

    fn check_usable(&self, operation: Operation) -> Result<(), Diagnostic> {
        use Operation::{Close, Lookup, Open, Read, Renew};
        if self.is_shut_down.load(Ordering::SeqCst) {
            return Err(Code::Provider.error("the provider has been shut down"));
        }
        let needs_config =
            operation.is_change() || matches!(operation, Read | Lookup | Open | Renew | Close);
        if needs_config && self.config.get().is_none() {
            Err(Code::Provider.error("the provider was never configured"))
        } else {
            Ok(())
        }
    }
}

impl Running<'_> {
    /// Ends the call now. What `act` does and the log entry are one step.
    pub fn end<T>(
        mut self,
        act: impl FnOnce(&mut World, &mut LogEntry) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let mut state = self.connection.cloud.state();
        let usable = self.connection.check_usable(self.entry.operation);
        let outcome = usable.and_then(|()| act(&mut state.world, &mut self.entry));
        self.entry.phase = if outcome.is_ok() { Phase::Done } else { Phase::Refused };
        state.log.end(&self.entry);
        outcome
    }

    /// Ends the call after its latency, unless it is aborted first.
    pub async fn end_later<T>(
        self,
        act: impl FnOnce(&mut World, &mut LogEntry) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if self.latency.is_zero() {
            return self.end(act);
        }
        let mut aborted = self.connection.aborted.subscribe();
        let abort = async { aborted.wait_for(|aborted| *aborted).await.is_ok() };
        // A hang sets no timer, which a paused clock would skip to.
        let was_aborted = match self.latency {
            Duration::MAX => abort.await,
            latency => tokio::time::timeout(latency, abort).await.is_ok(),
        };
        if was_aborted {
            self.end(|_, entry| {
                Err(Code::Provider.error(format!("the call about {} was aborted", entry.name)))
            })
        } else {
            self.end(act)
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.entry.phase == Phase::Started {
            self.entry.phase = Phase::Abandoned;
            self.connection.cloud.state().log.end(&self.entry);
        }
    }
}
