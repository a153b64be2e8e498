//! What a stack's workflow starts from, and hands on when it continues as new.

use crate::protocol::{Request, STATUS_MEMO, Tidy, Version, Watch};
use crate::storage::DocumentName;
use crate::{Phase, Status};
use serde::{Deserialize, Serialize};
use temporalio_common::MemoValues;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    version: Version,
    pub(super) status: Status,
    /// A submission that has been accepted, and not begun.
    pub(super) next: Option<Request>,
    pub(super) schedule: Option<Schedule>,
    /// The stacks that wait for this one.
    pub(super) watches: Vec<Watch>,
    /// Clients' documents that are no longer needed.
    pub(super) spent: Vec<DocumentName>,
}

/// The drift checks of the submission that was last applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub bundle: DocumentName,
    pub interval_seconds: u32,
    pub heartbeat_seconds: u32,
    /// In seconds since 1970.
    pub due: u64,
}

impl Record {
    pub fn new(request: Request) -> Self {
        Self {
            version: Version,
            status: Status::queued(request.bundle.stack.clone(), request.after.clone()),
            next: Some(request),
            schedule: None,
            watches: Vec::new(),
            spent: Vec::new(),
        }
    }

    /// The memo that a run starts with. Left to itself, a new run gets the one that the last run began with.
    pub fn memo(&self) -> MemoValues {
        let mut memo = MemoValues::new();
        memo.insert(STATUS_MEMO, self.status.clone());
        memo
    }

    /// A stack has one submission at a time, so its earlier watch is of no more use.
    pub(super) fn add_watch(&mut self, watch: Watch) {
        self.watches.retain(|earlier| earlier.submission.stack != watch.submission.stack);
        self.watches.push(watch);
    }

    pub(super) fn owes_notices(&self) -> bool {
        self.status.phase == Phase::Applied && !self.watches.is_empty()
    }

    pub(super) fn tidy(&self) -> Tidy {
        let in_use = [
            self.schedule.as_ref().map(|schedule| &schedule.bundle),
            self.status.report.as_ref(),
            self.status.drift.as_ref().and_then(|drift| drift.report.as_ref()),
        ];
        Tidy {
            stack: self.status.stack.clone(),
            keep: in_use.into_iter().flatten().cloned().collect(),
            spent: self.spent.clone(),
        }
    }
}
