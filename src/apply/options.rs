//! How to apply.

use super::Durations;
use crate::config::Variables;
use crate::exec::Stop;
use crate::runtime::EventSender;

/// The options of one apply. By default a failure skips what depends on it, and all else goes on.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ApplyOptions {
    pub(crate) variables: Variables,
    pub(crate) fail_fast: bool,
    pub(crate) resume: bool,
    pub(crate) hold_pending: bool,
    pub(crate) is_untracked: bool,
    pub(crate) durations: Durations,
    pub(crate) stop: Stop,
    pub(crate) events: Option<EventSender>,
}

impl ApplyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the ephemeral variables, which a saved plan does not hold. Any other variable that is set
    /// directly must have the value that it was planned with.
    pub fn variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    /// Whether the first failure stops the run.
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast, ..self }
    }

    /// Whether to go on with the plan if an earlier apply began it, here or on another machine.
    ///
    /// What is left of the plan then runs, and nothing else. It is safe to repeat: a plan that was never
    /// begun is simply applied, and a finished one does nothing. If anything else has changed the objects
    /// since, the plan is stale. It implies [`hold_pending`](Self::hold_pending).
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Whether to hold back each create at an address where one is [pending](crate::state::State::pending),
    /// with all that waits for it. The rest goes on, and the apply fails naming it.
    pub fn hold_pending(self, hold_pending: bool) -> Self {
        Self { hold_pending, ..self }
    }

    /// Whether the state notes how far the apply gets, which resuming needs. On by default.
    pub fn resumable(self, resumable: bool) -> Self {
        Self { is_untracked: !resumable, ..self }
    }

    /// Says how long calls are expected to take, so that the longest path starts first.
    pub fn durations(self, durations: Durations) -> Self {
        Self { durations, ..self }
    }

    /// Lets this handle stop the apply.
    pub fn stop(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    /// Reports progress to this channel.
    pub fn events(self, events: EventSender) -> Self {
        Self { events: Some(events), ..self }
    }
}
