//! When each step ran: noted briefly during an apply, and spelt out as outcomes after it.

use super::outcome_list::{Outcome, OutcomeList, Timing, nanoseconds};
use super::verdicts::{Fate, Verdict, Verdicts, activity};
use crate::addr::ObjectAddr;
use crate::collections::Map;
use crate::exec::StepId;
use crate::graph::{Graph, Op, Step};
use crate::ids::IdVec;
use crate::runtime::{Activity, Delays, Status};
use std::ops::Range;
use std::time::Duration;
use tokio::time::Instant;

/// Since the start of the apply.
type Nanoseconds = u64;

#[derive(Clone, Copy, Default)]
struct Start {
    ready: Nanoseconds,
    started: Nanoseconds,
}

/// Small, since it is held while memory is at its fullest.
struct Noted {
    step: StepId,
    fate: Fate,
    has_started: bool,
    start: Start,
    ended: Nanoseconds,
}

pub(super) struct Timings<'a> {
    graph: &'a Graph,
    began: Instant,
    running: Map<StepId, Start>,
    /// How long each final plan waited for a limit, until the change that it plans starts. The same for
    /// a body that was held back, until its final plan starts.
    plan_waits: Map<StepId, Duration>,
    /// Each step's place in the order of ending, from one up.
    end_order: IdVec<StepId, u32>,
    ends: u32,
    /// Of the steps that are activities.
    noted: Vec<Noted>,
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
            noted: Vec::with_capacity(graph.steps().filter(|it| activity(*it).is_some()).count()),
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
            (Op::Desired { .. } | Op::FinalPlan { .. }, Some(queued)) => {
                let waited = queued.elapsed() + self.plan_wait(step);
                self.plan_waits.insert(id, waited);
            }
            _ => {}
        }
    }

    /// For a step that was started, before its [fate](Self::note) is noted.
    pub fn ended(&mut self, id: StepId) {
        self.ends += 1;
        self.end_order[id] = self.ends;
    }

    /// Says whether the step is an activity.
    pub fn note(&mut self, step: StepId, fate: Fate) -> bool {
        let is_activity = activity(self.graph.at(step)).is_some();
        if is_activity {
            let start = self.running.remove(&step);
            self.noted.push(Noted {
                step,
                fate,
                has_started: start.is_some(),
                start: start.unwrap_or_default(),
                ended: nanoseconds(self.began.elapsed()),
            });
        }
        is_activity
    }

    pub fn add_outcomes(
        self,
        mut verdicts: Verdicts<'_>,
        mut delays: Delays,
        outcomes: &mut OutcomeList,
    ) {
        let is_critical = self.critical_path();
        outcomes.reserve(self.noted.len());
        for noted in &self.noted {
            let Some(verdict) = verdicts.of(noted.step, noted.fate) else { continue };
            let Verdict { address, activity, status, diagnostics } = verdict;
            let has_run = matches!(status, Status::Succeeded | Status::Failed);
            let timing = (noted.has_started && has_run).then(|| Timing {
                ready: Duration::from_nanos(noted.start.ready),
                started: self
                    .let_go(&address, activity, &delays)
                    .unwrap_or(Duration::from_nanos(noted.start.started)),
                ended: Duration::from_nanos(noted.ended),
                critical: is_critical[noted.step],
            });
            let retries = self.retries(&address, activity, &mut delays);
            outcomes.push(Outcome {
                address,
                activity,
                status,
                diagnostics,
                timing,
                retries,
                round: 1,
            });
        }
    }

    /// When a hook or a rate limit that held the call back let it go.
    fn let_go(
        &self,
        address: &ObjectAddr,
        activity: Activity,
        delays: &Delays,
    ) -> Option<Duration> {
        if delays.starts.is_empty() {
            return None;
        }
        delays.starts.get(&(address.clone(), activity)).map(|start| *start - self.began)
    }

    /// The pauses of a create or an update include those of its final plan.
    fn retries(
        &self,
        address: &ObjectAddr,
        activity: Activity,
        Delays { pauses, .. }: &mut Delays,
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

    /// The wait of a step's final plan or body held it up only if that was the last thing that it waited for.
    fn plan_wait(&mut self, step: Step<'_>) -> Duration {
        let Some(plan) = step.operands().nth(1) else { return Duration::ZERO };
        // A final plan that needed no limit has left the wait of its body where it was.
        let mut sources = std::iter::successors(Some(plan), |step| step.operands().nth(1));
        let Some(wait) = sources.find_map(|step| self.plan_waits.remove(&step.id())) else {
            return Duration::ZERO;
        };
        // A plan and a depose both end after their provider has opened.
        if matches!(step.op(), Op::Apply { .. }) && step.waits_for().next().is_none() {
            return wait;
        }
        match self.last_to_end(step.predecessors()) {
            Some(last) if last.id() == plan.id() || matches!(last.op(), Op::Depose { .. }) => wait,
            _ => Duration::ZERO,
        }
    }

    /// Walks back from the activity that ended last, each time to the step that it waited longest for.
    fn critical_path(&self) -> IdVec<StepId, bool> {
        let last = self.last_to_end(self.noted.iter().map(|noted| self.graph.at(noted.step)));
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
