//! The last word on each activity: its status and its diagnostics, announced as soon as they are known.

use super::earlier::Earlier;
use crate::addr::ObjectAddr;
use crate::collections::Map;
use crate::diag::Diagnostics;
use crate::exec::{Cause, StepId};
use crate::graph::{Graph, Op, Step};
use crate::runtime::{Activity, Event, Reporter, Status};
use crate::state::Operation;
use std::sync::Arc;

/// The activity that a step is reported as.
pub(super) fn activity(step: Step<'_>) -> Option<Activity> {
    match step.op() {
        Op::ReadData { .. } => Some(Activity::Read),
        Op::Forget { .. } => Some(Activity::Forget),
        _ => step.operation().map(Activity::from),
    }
}

/// What the driver knows of how a step ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Succeeded,
    Failed,
    Declined,
    /// It did not run, or a stop cut it short.
    Skipped(Cause),
    /// An earlier apply has done it.
    LeftOut,
}

pub(super) struct Verdict {
    pub address: ObjectAddr,
    pub activity: Activity,
    pub status: Status,
    pub diagnostics: Diagnostics,
}

pub(super) struct Verdicts<'a> {
    graph: &'a Graph,
    earlier: &'a Earlier,
    reporter: &'a Reporter,
    /// The errors of the steps that have failed, and the warnings of those that are activities.
    diagnostics: Map<StepId, Diagnostics>,
    /// Lets all that one failure skipped share the culprit's name.
    culprits: Map<StepId, Arc<str>>,
}

impl<'a> Verdicts<'a> {
    pub fn new(graph: &'a Graph, earlier: &'a Earlier, reporter: &'a Reporter) -> Self {
        Self { graph, earlier, reporter, diagnostics: Map::default(), culprits: Map::default() }
    }

    pub fn note_errors(&mut self, step: StepId, errors: Diagnostics) {
        self.diagnostics.insert(step, errors);
    }

    /// For an activity that has just ended.
    pub fn announce(&mut self, id: StepId, fate: Fate) {
        let reporter = self.reporter;
        if reporter.has_unclaimed_warnings()
            && let Some(address) = address(self.graph.at(id), true)
        {
            self.diagnostics.entry(id).or_default().extend(reporter.claim_warnings(&address));
        }
        if reporter.has_listener()
            && let Some(Verdict { address, activity, status, diagnostics }) = self.of(id, fate)
        {
            reporter.emit(|| Event::Concluded { address, activity, status, diagnostics });
        }
    }

    /// `None` for a step that is no activity.
    pub fn of(&mut self, id: StepId, fate: Fate) -> Option<Verdict> {
        let step = self.graph.at(id);
        let activity = activity(step)?;
        let mut diagnostics = self.diagnostics.get(&id).cloned().unwrap_or_default();
        let status = match fate {
            Fate::Failed if !self.earlier.is_held(step) => Status::Failed,
            Fate::Failed => Status::Held,
            Fate::LeftOut => Status::DoneBefore,
            Fate::Skipped(Cause::Failed(culprit)) if is_own_plan(step, self.graph.at(culprit)) => {
                diagnostics.extend(self.diagnostics.get(&culprit).cloned().unwrap_or_default());
                if self.earlier.is_held(step) { Status::Held } else { Status::Failed }
            }
            _ if self.earlier.has_called(step) => Status::DoneBefore,
            _ if self.earlier.is_held(step) => Status::Held,
            Fate::Succeeded => Status::Succeeded,
            Fate::Declined => Status::Declined,
            Fate::Skipped(Cause::Stopped) => Status::Stopped,
            Fate::Skipped(Cause::Failed(culprit)) => {
                let name = || self.graph.at(culprit).subject().unwrap_or_default().into();
                Status::Skipped {
                    because: Arc::clone(self.culprits.entry(culprit).or_insert_with(name)),
                }
            }
        };
        let was_tried = matches!(status, Status::Succeeded | Status::Failed | Status::Declined);
        Some(Verdict { address: address(step, was_tried)?, activity, status, diagnostics })
    }
}

/// An object that this run deposes has its key only once its delete is tried.
fn address(step: Step<'_>, was_tried: bool) -> Option<ObjectAddr> {
    let mut address = step.address()?;
    if let Some(Op::Depose { key, .. }) = step.operands().last().map(Step::op)
        && was_tried
        && step.operation() == Some(Operation::Delete)
    {
        address.deposed = Some(*key);
    }
    Some(address)
}

fn is_own_plan(step: Step<'_>, culprit: Step<'_>) -> bool {
    matches!(culprit.op(), Op::Desired { .. } | Op::FinalPlan { .. })
        && culprit.object() == step.object()
        && step.operation() != Some(Operation::Delete)
}
