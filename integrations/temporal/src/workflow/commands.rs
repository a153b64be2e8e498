//! Which commands a stack takes in which phase, and what they change.

use super::Record;
use crate::protocol::{Address, Command, Notice};
use crate::storage::DocumentName;
use crate::{Phase, Status};
use temporalio_sdk::WorkflowCancellationToken;

pub(super) struct Stack {
    pub record: Record,
    /// What a person has said, until the run takes it.
    pub decision: Option<Decision>,
    pub notices: Vec<Notice>,
    /// Ends the submission or the drift check that is running.
    pub work: WorkflowCancellationToken,
    pub is_leaving: bool,
}

pub(super) enum Decision {
    Approved,
    Rejected,
    Resolved { address: Address, answer: DocumentName },
}

impl Stack {
    pub fn new(record: Record) -> Self {
        Self {
            record,
            decision: None,
            notices: Vec::new(),
            work: WorkflowCancellationToken::new(),
            is_leaving: false,
        }
    }

    /// A command that is refused leaves no trace in the history.
    pub fn check(&self, command: &Command) -> Result<(), String> {
        let status = &self.record.status;
        let Status { stack, phase, .. } = status;
        if self.is_leaving {
            return Err(format!("The stack {stack} is being forgotten."));
        }
        let refusal = match command {
            Command::Submit(_) | Command::Forget if !phase.has_ended() => {
                "Let that submission end first, or cancel it.".into()
            }
            Command::Cancel if phase.has_ended() => "There is nothing to cancel.".into(),
            Command::Approve { plan } | Command::Reject { plan } => match &status.plan {
                Some(waiting) if *phase == Phase::AwaitingApproval => {
                    if waiting.id == *plan {
                        return Ok(());
                    }
                    format!("Its plan is not {plan:?}. Look at its diff again.")
                }
                _ => "No plan awaits approval.".into(),
            },
            Command::Resolve { .. } if *phase != Phase::Parked => {
                "Only a parked stack has something to resolve.".into()
            }
            Command::Resolve { address, .. } if !status.pending.contains(address) => {
                format!("No create of {} is pending.", address.0)
            }
            _ => return Ok(()),
        };
        Err(format!("The status of {stack} is \"{phase}\". {refusal}"))
    }

    /// Changes the phase at once, so that the next command is checked against it.
    pub fn obey(&mut self, command: Command) {
        let record = &mut self.record;
        match command {
            Command::Submit(request) => {
                let drift = record.status.drift.take();
                record.status = Status::queued(record.status.stack.clone(), request.after.clone());
                record.status.drift = drift;
                record.next = Some(request);
                self.work.cancel();
            }
            Command::Approve { .. } => {
                record.status.phase = Phase::Applying;
                self.decision = Some(Decision::Approved);
            }
            Command::Reject { .. } => {
                record.status.phase = Phase::Cancelling;
                self.decision = Some(Decision::Rejected);
            }
            Command::Resolve { address, answer } => {
                record.status.phase = Phase::Resolving;
                record.spent.push(answer.clone());
                self.decision = Some(Decision::Resolved { address, answer });
            }
            Command::Cancel => {
                if let Some(request) = record.next.take() {
                    record.status.phase = Phase::Cancelled;
                    record.spent.push(request.bundle);
                } else {
                    record.status.phase = Phase::Cancelling;
                    self.work.cancel();
                }
            }
            Command::Forget => {
                self.is_leaving = true;
                self.work.cancel();
            }
        }
    }
}
