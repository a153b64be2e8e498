//! How a stack stands. This is the memo of its workflow, so it holds only names and numbers.

use crate::Name;
use crate::protocol::{Address, Version};
use crate::storage::DocumentName;
use opgraph::addr::InstanceAddr;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a stack stands. It holds no value and no error's text: [`Fleet::report`](crate::Fleet::report) has those.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    version: Version,
    /// The stack's name.
    pub stack: Name,
    /// Where its latest submission has got to.
    pub phase: Phase,
    /// The stacks that the submission named to come first.
    pub after: Vec<Name>,
    /// Those of them that it still waits for.
    pub waiting_for: Vec<Name>,
    /// Counts from 1, and rises when an applied plan had deferred something.
    pub round: u32,
    /// The submission's latest plan.
    pub plan: Option<PlanSummary>,
    /// What last went wrong, as a kind of error and its place.
    pub problem: Option<String>,
    /// What the running step is doing. Only [`Fleet::status`](crate::Fleet::status) gives it.
    pub progress: Option<String>,
    /// What the latest drift check found.
    pub drift: Option<Drift>,
    pub(crate) pending: Vec<Address>,
    pub(crate) report: Option<DocumentName>,
}

impl Status {
    pub(crate) fn queued(stack: Name, after: Vec<Name>) -> Self {
        Self {
            version: Version,
            stack,
            phase: Phase::Queued,
            after,
            waiting_for: Vec::new(),
            round: 1,
            plan: None,
            problem: None,
            progress: None,
            drift: None,
            pending: Vec::new(),
            report: None,
        }
    }

    /// The creates whose outcome is unknown, or the first hundred of them.
    pub fn pending(&self) -> impl Iterator<Item = &InstanceAddr> {
        self.pending.iter().map(|address| &address.0)
    }
}

/// Where a submission has got to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// No worker has taken it up yet.
    Queued,
    /// Another stack has to be applied first.
    Waiting,
    /// Its source, modules and providers are being fetched.
    Preparing,
    /// It is being planned.
    Planning,
    /// Its plan waits to be approved or rejected.
    AwaitingApproval,
    /// The approved plan is being applied.
    Applying,
    /// The outcome of a create is unknown, and a person must [resolve](crate::Fleet::resolve) it.
    Parked,
    /// That person's answer is being recorded.
    Resolving,
    /// It was cancelled, and the calls that were running have not ended yet.
    Cancelling,
    /// Every change was made.
    Applied,
    /// Every object was destroyed, as asked.
    Destroyed,
    /// Its plan was rejected.
    Rejected,
    /// It was cancelled. What had been done by then is in the state.
    Cancelled,
    /// It failed. What had been done by then is in the state.
    Failed,
}

impl Phase {
    /// Whether the submission has ended, so that the stack takes another.
    pub fn has_ended(self) -> bool {
        matches!(
            self,
            Self::Applied | Self::Destroyed | Self::Rejected | Self::Cancelled | Self::Failed
        )
    }

    pub(crate) fn needs_person(self) -> bool {
        matches!(self, Self::AwaitingApproval | Self::Parked)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Queued => "queued",
            Self::Waiting => "waiting",
            Self::Preparing => "preparing",
            Self::Planning => "planning",
            Self::AwaitingApproval => "awaiting approval",
            Self::Applying => "applying",
            Self::Parked => "parked",
            Self::Resolving => "resolving",
            Self::Cancelling => "cancelling",
            Self::Applied => "applied",
            Self::Destroyed => "destroyed",
            Self::Rejected => "rejected",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        })
    }
}

/// A plan, in numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlanSummary {
    /// What an approval names.
    pub id: String,
    /// Objects to import.
    pub import: usize,
    /// Objects to create, with replacements.
    pub add: usize,
    /// Objects to update.
    pub change: usize,
    /// Objects to delete, with replacements.
    pub destroy: usize,
    /// Objects to drop from the state and leave in place.
    pub forget: usize,
    /// What is left for a later round.
    pub deferred: usize,
}

impl PlanSummary {
    pub(crate) fn of(plan: &opgraph::Plan) -> Self {
        let summary = plan.summary();
        Self {
            id: plan.id().to_owned(),
            import: summary.import,
            add: summary.add,
            change: summary.change,
            destroy: summary.destroy,
            forget: summary.forget,
            deferred: plan.deferred().len(),
        }
    }
}

impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to add, {} to change, {} to destroy", self.add, self.change, self.destroy)?;
        let rare =
            [(self.import, "to import"), (self.forget, "to forget"), (self.deferred, "deferred")];
        for (count, what) in rare {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        Ok(())
    }
}

/// What a drift check found. It plans the configuration that was last applied, and changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Drift {
    /// When it ended, in seconds since 1970.
    pub checked_at: u64,
    /// What it would take to match the configuration again, if anything. This plan cannot be approved.
    pub plan: Option<PlanSummary>,
    /// Why the check could not be made.
    pub problem: Option<String>,
    pub(crate) report: Option<DocumentName>,
}
