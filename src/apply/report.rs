//! What an apply did.

use crate::addr::ObjectAddr;
use crate::diag::Diagnostics;
use crate::runtime::Activity;
use crate::state::State;
use std::sync::Arc;
use std::time::Duration;

/// What succeeded, what failed and what was skipped.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) state: State,
    pub(crate) elapsed: Duration,
}

impl Report {
    /// One for each create, update, delete, forget and read of the plan, in the order in which they ended.
    /// A replacement has two.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// The state after the apply, with its outputs.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How long the graph took to run.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

/// What became of one activity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The object. One that this run deposed has its key here if its delete was tried.
    pub address: ObjectAddr,
    /// What was to be done.
    pub activity: Activity,
    /// How that went.
    pub status: Status,
    /// When it ran, if it did.
    pub timing: Option<Timing>,
}

/// How an activity went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was done.
    Succeeded,
    /// It, or the evaluation or final plan for it, failed.
    Failed,
    /// It was not tried, because something that it waits for failed.
    #[non_exhaustive]
    Skipped {
        /// The address of the object, value or provider that failed.
        because: Arc<str>,
    },
    /// It was not tried, because the run was stopped.
    Stopped,
}

/// When a call ran, counted from the start of the apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// Until then it waited for its dependencies, and from then on for a limit.
    pub ready: Duration,
    /// When it began.
    pub started: Duration,
    /// When it ended.
    pub ended: Duration,
    /// Whether it is on the chain of dependencies that ended last.
    pub critical: bool,
}
