//! All that clients, workflows and activities say to each other, and so all that Temporal stores.
//!
//! Nothing here may hold a value, a source's address or the text of an error. Those go in a document.

use crate::storage::DocumentName;
use crate::{Name, PlanSummary};
use opgraph::addr::InstanceAddr;
use serde::{Deserialize, Serialize};

pub(crate) const WORKFLOW_TYPE: &str = "opgraph.stack";
pub(crate) const STATUS_MEMO: &str = "status";

pub(crate) fn workflow_id(fleet: &str, stack: &Name) -> String {
    format!("{fleet}/{stack}")
}

/// The version of a stored format. It is written as 1, and no other is read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub(crate) struct Version;

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        if number == 1 {
            return Ok(Self);
        }
        Err(format!("its format has version {number}, and this program reads only version 1"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Address(pub InstanceAddr);

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.0.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("{text:?} is not a resource instance's address"))
    }
}

/// What a workflow needs to know of a submission.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    pub bundle: DocumentName,
    pub after: Vec<Name>,
    pub is_auto_approved: bool,
    pub is_destroy: bool,
    pub drift_seconds: Option<u32>,
    pub heartbeat_seconds: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    Submit(Request),
    Approve { plan: String },
    Reject { plan: String },
    Resolve { address: Address, answer: DocumentName },
    Cancel,
    Forget,
}

/// Asks a stack to say when it is applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// The submission that waits, which also names its stack.
    pub submission: DocumentName,
}

/// The answer to a [`Watch`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub submission: DocumentName,
    pub from: Name,
    /// Otherwise the stack is being forgotten.
    pub is_applied: bool,
}

/// How an activity ended. A problem is a result and not a failure, so that the workflow can show it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome<T> {
    Done(T),
    /// `tries` says how many are worth making in all.
    Problem {
        problem: Problem,
        tries: u32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Problem {
    pub summary: String,
    /// The whole text.
    pub report: Option<DocumentName>,
}

impl Problem {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), report: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Planned {
    Plan(Box<Proposal>),
    /// Nothing was planned, since the state has creates whose outcome is unknown.
    Held(Vec<Address>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub summary: PlanSummary,
    /// `None` if the plan changes nothing.
    pub saved: Option<DocumentName>,
    pub report: DocumentName,
    /// Equal for two plans that defer the same things.
    pub deferred_digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub plan: String,
    pub saved: DocumentName,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Applied {
    Whole,
    /// Something else has changed the state since the plan was made.
    Stale,
    Held {
        pending: Vec<Address>,
        report: DocumentName,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settle {
    pub bundle: DocumentName,
    pub address: Address,
    pub answer: DocumentName,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub summary: PlanSummary,
    pub report: DocumentName,
}

/// Which of a stack's documents to delete: all that workers wrote except `keep`, and `spent`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tidy {
    pub stack: Name,
    pub keep: Vec<DocumentName>,
    pub spent: Vec<DocumentName>,
}
