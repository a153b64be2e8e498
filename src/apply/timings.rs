//! What became of each step, and when: noted briefly during an apply, and spelt out as outcomes after it.

use super::earlier::Earlier;
use super::report::{Outcome, Status, Timing};
use crate::addr::ObjectAddr;
use crate::collections::Map;
use crate::exec::{Cause, Ending, StepId};
use crate::graph::{Graph, Op, Step};
use crate::ids::IdVec;
use crate::runtime::{Activity, Pauses};
use crate::state::Operation;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The activity that a step is reported as.
pub(super) fn activity(step: Step<'_>) -> Option<Activity> {
    match step.op() {
        Op::ReadData { .. } => Some(Activity::Read),
        Op::Forget { .. } => Some(Activity::Forget),
        _ => step.operation().map(Activity::from),
    }
}

/// The outcomes of a plan that an earlier apply has finished.
pub(super) fn all_done_before(graph: &Graph) -> Vec<Outcome> {
    let mut timings = Timings::new(graph);
    for step in graph.steps() {
        timings.left_out(step.id());
    }
    timings.outcomes(&Earlier::default(), Pauses::default())
}

/// Since the start of the apply.
type Nanoseconds = u64;

fn nanoseconds(duration: Duration) -> Nanoseconds {
    duration.as_nanos().try_into().unwrap_or(Nanoseconds::MAX)
}

#[derive(Clone, Copy)]
struct Start {
    ready: Nanoseconds,
    started: Nanoseconds,
}

/// A third the size of an [`Outcome`], since it is held while memory is at its fullest.
enum StepStatus {
    Ran {
        ending: Ending,
        start: Start,
        ended: Nanoseconds,
    },
    Skipped(Cause),
    /// An earlier apply has done it.
    LeftOut,
}

pub(super) struct Timings<'a> {
    graph: &'a Graph,
    began: Instant,
    running: Map<StepId, Start>,
    /// How long each final plan waited for a limit, until the change that it plans starts.
    plan_waits: Map<StepId, Duration>,
    /// Each step's place in the order of ending, from one up.
    end_order: IdVec<StepId, u32>,
    ends: u32,
    /// Of the steps that are activities.
    statuses: Vec<(StepId, StepStatus)>,
}

impl<'a> Timings<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            began: Instant::now(),
            running: Map::default(),
            plan_waits: Map::default(),
            end_order: graph.table(0),
            ends: 0,
            statuses: Vec::new(),
        }
    }

    /// `queued` is when it began to wait for its limits.
    pub fn started(&mut self, id: StepId, queued: Option<Instant>) {
        let step = self.graph.at(id);
        match (step.op(), queued) {
            (Op::Apply { .. } | Op::ReadData { .. } | Op::Forget { .. }, _) => {
                let now = self.began.elapsed();
                let ready = queued
                    .map_or(now, |queued| queued - self.began)
                    .saturating_sub(self.plan_wait(step));
                self.running
                    .insert(id, Start { ready: nanoseconds(ready), started: nanoseconds(now) });
            }
            (Op::FinalPlan { .. }, Some(queued)) => {
                self.plan_waits.insert(id, queued.elapsed());
            }
            _ => {}
        }
    }

    pub fn ended(&mut self, id: StepId, ending: Ending) {
        self.ends += 1;
        self.end_order[id] = self.ends;
        if let Some(start) = self.running.remove(&id) {
            let ended = nanoseconds(self.began.elapsed());
            self.statuses.push((id, StepStatus::Ran { ending, start, ended }));
        }
    }

    pub fn skipped(&mut self, id: StepId, cause: Cause) {
        if activity(self.graph.at(id)).is_some() {
            self.statuses.push((id, StepStatus::Skipped(cause)));
        }
    }

    pub fn left_out(&mut self, id: StepId) {
        if activity(self.graph.at(id)).is_some() {
            self.statuses.push((id, StepStatus::LeftOut));
        }
    }

    pub fn outcomes(self, earlier: &Earlier, mut pauses: Pauses) -> Vec<Outcome> {
        let is_critical = self.critical_path();
        let mut culprits = Map::default();
        let mut outcomes = Vec::with_capacity(self.statuses.len());
        for (id, noted) in &self.statuses {
            let step = self.graph.at(*id);
            let (Some(mut address), Some(activity)) = (step.address(), activity(step)) else {
                continue;
            };
            let status = match *noted {
                StepStatus::Ran { ending: Ending::Failed, .. } if earlier.is_held(step) => {
                    Status::Held
                }
                StepStatus::Ran { ending: Ending::Failed, .. } => Status::Failed,
                StepStatus::LeftOut => Status::DoneBefore,
                _ if earlier.has_called(step) => Status::DoneBefore,
                _ if earlier.is_held(step) => Status::Held,
                StepStatus::Ran { ending: Ending::Succeeded, .. } => Status::Succeeded,
                StepStatus::Ran { ending: Ending::Stopped, .. }
                | StepStatus::Skipped(Cause::Stopped) => Status::Stopped,
                StepStatus::Skipped(Cause::Failed(culprit)) => {
                    after_failure(step, self.graph.at(culprit), &mut culprits)
                }
            };
            let mut timing = None;
            if let StepStatus::Ran { start, ended, .. } = *noted
                && matches!(status, Status::Succeeded | Status::Failed)
            {
                if let Some(Op::Depose { key, .. }) = step.operands().last().map(Step::op)
                    && activity == Activity::Delete
                {
                    address.deposed = Some(*key);
                }
                timing = Some(Timing {
                    ready: Duration::from_nanos(start.ready),
                    started: Duration::from_nanos(start.started),
                    ended: Duration::from_nanos(ended),
                    critical: is_critical[*id],
                });
            }
            let retries = self.retries(&address, activity, &mut pauses);
            outcomes.push(Outcome { address, activity, status, timing, retries, round: 1 });
        }
        outcomes
    }

    /// The pauses of a create or an update include those of its final plan.
    fn retries(
        &self,
        address: &ObjectAddr,
        activity: Activity,
        pauses: &mut Pauses,
    ) -> Box<[Range<Duration>]> {
        if pauses.is_empty() {
            return Box::default();
        }
        let mut own = pauses.remove(&(address.clone(), activity)).unwrap_or_default();
        if matches!(activity, Activity::Create | Activity::Update) {
            own.extend(pauses.remove(&(address.clone(), Activity::Plan)).unwrap_or_default());
        }
        own.sort_by_key(|pause| pause.start);
        own.into_iter().map(|pause| pause.start - self.began..pause.end - self.began).collect()
    }

    /// The wait of a step's final plan held it up only if that plan was the last thing that it waited for.
    fn plan_wait(&mut self, step: Step<'_>) -> Duration {
        let Some(plan) = step.operands().nth(1).map(Step::id) else { return Duration::ZERO };
        let Some(wait) = self.plan_waits.remove(&plan) else { return Duration::ZERO };
        match self.last_to_end(step.predecessors()) {
            Some(last) if last.id() == plan || matches!(last.op(), Op::Depose { .. }) => wait,
            _ => Duration::ZERO,
        }
    }

    /// Walks back from the activity that ended last, each time to the step that it waited longest for.
    fn critical_path(&self) -> IdVec<StepId, bool> {
        let last = self.last_to_end(self.statuses.iter().map(|(id, _)| self.graph.at(*id)));
        let mut is_critical = self.graph.table(false);
        for step in std::iter::successors(last, |step| self.last_to_end(step.predecessors())) {
            is_critical[step.id()] = true;
        }
        is_critical
    }

    fn last_to_end<'s>(&self, steps: impl Iterator<Item = Step<'s>>) -> Option<Step<'s>> {
        steps.max_by_key(|step| self.end_order[step.id()])
    }
}

/// `names` lets all that one failure skipped share the culprit's name.
fn after_failure(step: Step<'_>, culprit: Step<'_>, names: &mut Map<StepId, Arc<str>>) -> Status {
    let is_own_plan = matches!(culprit.op(), Op::Desired { .. } | Op::FinalPlan { .. })
        && culprit.object() == step.object();
    if is_own_plan && step.operation() != Some(Operation::Delete) {
        return Status::Failed;
    }
    let name =
        names.entry(culprit.id()).or_insert_with(|| culprit.subject().unwrap_or_default().into());
    Status::Skipped { because: Arc::clone(name) }
}
