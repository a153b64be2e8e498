//! What the steps of one apply share.

use super::earlier::Earlier;
use super::outcome_list::Outcome;
use super::rolling::Rollouts;
use crate::changes::{Change, ChangeRef};
use crate::diag::Diagnostic;
use crate::plan::Plan;
use crate::runtime::Runtime;
use crate::state::{Ledger, Mark, Record, Ticket};
use std::sync::Mutex;

pub(super) struct Applying {
    pub runtime: Runtime,
    pub plan: Plan,
    pub ledger: Ledger,
    pub earlier: Earlier,
    pub rollouts: Rollouts,
    /// The tainted objects of an earlier apply that have been given up.
    pub discards: Mutex<Vec<Outcome>>,
    /// Whether the state notes how far each change has got.
    pub is_resumable: bool,
}

impl Applying {
    pub fn change(&self, change: ChangeRef) -> &Change {
        &self.plan.0.changes[change]
    }

    /// Records what became of an object, and in the same breath how far that takes its change.
    pub fn record(&self, record: Record, change: ChangeRef, mark: Option<Mark>) -> Ticket {
        match mark {
            Some(mark) if self.is_resumable => {
                self.ledger.record_all([record, Record::Mark { change: change.index(), mark }])
            }
            _ => self.ledger.record(record),
        }
    }

    pub fn mark(&self, change: ChangeRef, mark: Mark) {
        if self.is_resumable {
            self.ledger.record(Record::Mark { change: change.index(), mark });
        }
    }

    /// Once the store has failed, no further change may start.
    pub async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        self.ledger.durable(ticket).await.inspect_err(|_| self.runtime.services.stop.request())
    }
}
