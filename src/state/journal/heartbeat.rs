//! How a reader tells a journal whose run is still going from one that a crash left.
//!
//! The lock cannot say: some stores have none, and some keep it after its holder has died.

use jiff::Timestamp;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use std::fs;
use std::time::Duration;

/// A run's promise to write to the journal again.
#[derive(Clone, Debug)]
pub(in crate::state) struct Heartbeat {
    /// When the next one is overdue, in seconds since 1970.
    pub(super) until: i64,
    pub(super) process: Option<Process>,
}

impl Heartbeat {
    pub fn new(process: Option<Process>, lasts: Duration) -> Self {
        let seconds = i64::try_from(lasts.as_secs()).unwrap_or(i64::MAX);
        Self { until: Timestamp::now().as_second().saturating_add(seconds), process }
    }

    /// Whether its run may still be going. Reads files.
    pub(super) fn is_alive(&self) -> bool {
        Timestamp::now().as_second() <= self.until
            && !self.process.as_ref().is_some_and(Process::is_known_to_be_gone)
    }
}

/// A process on Linux, where a reader on the same machine can see at once that it has ended.
#[derive(Clone, Debug)]
pub(in crate::state) struct Process {
    /// The boot and the namespace within which `id` means something.
    pub(super) machine: String,
    pub(super) id: u32,
}

impl Process {
    /// Reads files.
    pub fn current() -> Option<Self> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
        let machine = format!("{} {}", boot.trim(), namespace.display());
        Some(Self { machine, id: std::process::id() })
    }

    fn is_known_to_be_gone(&self) -> bool {
        if Self::current().is_none_or(|ours| ours.machine != self.machine) {
            return false;
        }
        let Some(pid) = i32::try_from(self.id).ok().and_then(Pid::from_raw) else { return false };
        // One that was killed exists, as a zombie, until its parent asks after it.
        let status = fs::read_to_string(format!("/proc/{}/status", self.id)).unwrap_or_default();
        test_kill_process(pid) == Err(Errno::SRCH) || status.contains("\nState:\tZ")
    }
}
