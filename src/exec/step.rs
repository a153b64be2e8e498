//! A step, as a scheduler sees it.

use super::limit::{LimitSet, Permit};
use crate::ids::id_type;
use tokio::sync::mpsc;

id_type! {
    /// A step's position in its graph. The listing, the scheduler, results and timings all use it.
    pub(crate) struct StepId;
}

/// How a step is to be run.
#[derive(Default)]
pub(crate) struct Task {
    /// Without limits, it starts as soon as it is ready.
    pub limits: Option<LimitSet>,
    /// Among the steps that wait for a limit, the highest starts first.
    pub priority: u64,
    /// Whether it still starts after a stop.
    pub is_closer: bool,
}

/// What a step asks of one that it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Until {
    Succeeded,
    Ended,
}

/// How a step that was started has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Succeeded,
    Failed,
    /// A stop cut it short, and it had no effect.
    Stopped,
}

/// Why a step did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Failed(StepId),
    Stopped,
}

/// A running step's room under its limits.
///
/// Dropping it offers that room back. If the step's dependents are more urgent than all that waits,
/// the scheduler keeps it for them until the step has ended.
pub(crate) struct Place {
    pub(super) step: StepId,
    pub(super) permit: Permit,
    pub(super) limits: LimitSet,
    pub(super) offers: Option<mpsc::UnboundedSender<(StepId, Permit)>>,
}

impl Place {
    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    /// Gives the room up outright, as a step must before it waits for any other call.
    pub fn vacate(&mut self) {
        drop(self.permit.take());
    }

    /// For a step that may make another call later: dropping the place then gives its room up outright.
    pub fn never_keep(&mut self) {
        self.offers = None;
    }

    /// Waits for room again, ahead of the steps that have not started.
    pub async fn regain(&mut self) {
        self.permit = self.limits.acquire().await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Some(offers) = &self.offers
            && self.permit.is_held()
        {
            // If the scheduler is gone, the permit is dropped with the message.
            let _ = offers.send((self.step, self.permit.take()));
        }
    }
}
