//! What became of each step, and when: noted briefly during an apply, and spelt out as outcomes after it.

use super::schedule::{activity, predecessors};
use super::{Outcome, Status, Timing};
use crate::addr::{DeposedKey, Map};
use crate::exec::{Cause, NodeId};
use crate::graph::{Graph, Op, Step};
use crate::state::Operation;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Since the start of the apply.
type Nanoseconds = u64;

/// A third the size of an [`Outcome`], since it is held while memory is at its fullest.
struct Entry {
    node: NodeId,
    fate: Fate,
}

enum Fate {
    Ran { succeeded: bool, deposed: Option<DeposedKey>, times: [Nanoseconds; 3] },
    Skipped(Cause),
}

pub(super) struct Chronicle<'a> {
    graph: &'a Graph,
    began: Instant,
    /// When each running activity became ready and started.
    running: Map<NodeId, [Nanoseconds; 2]>,
    /// How long each final plan waited on a limit, until the change that it plans starts.
    plan_waits: Map<usize, Duration>,
    /// By step: its place in the order of ending, from one up.
    ended: Vec<u32>,
    ends: u32,
    entries: Vec<Entry>,
}

fn nanoseconds(duration: Duration) -> Nanoseconds {
    duration.as_nanos().try_into().unwrap_or(Nanoseconds::MAX)
}

impl<'a> Chronicle<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            began: Instant::now(),
            running: Map::default(),
            plan_waits: Map::default(),
            ended: vec![0; graph.steps().len()],
            ends: 0,
            entries: Vec::with_capacity(
                graph.steps().filter(|step| activity(*step).is_some()).count(),
            ),
        }
    }

    /// `queued` is when it began to wait for its limits.
    pub fn started(&mut self, node: NodeId, queued: Option<Instant>) {
        let step = self.graph.at(node.index());
        match (step.op(), queued) {
            (Op::Apply { .. } | Op::ReadData { .. } | Op::Forget { .. }, _) => {
                let now = self.began.elapsed();
                let ready = queued
                    .map_or(now, |queued| queued - self.began)
                    .saturating_sub(self.plan_wait(step));
                self.running.insert(node, [ready, now].map(nanoseconds));
            }
            (Op::FinalPlan { .. }, Some(queued)) => {
                _ = self.plan_waits.insert(node.index(), queued.elapsed())
            }
            _ => {}
        }
    }

    /// The wait of a step's final plan held it up only if that plan was the last thing that it waited for.
    fn plan_wait(&mut self, step: Step<'_>) -> Duration {
        let Some(plan) = step.operands().nth(1).map(Step::index) else { return Duration::ZERO };
        let is_last = |_: &Duration| {
            let last = predecessors(step).max_by_key(|before| self.ended[before.index()]);
            last.is_some_and(|last| last.index() == plan || matches!(last.op(), Op::Depose { .. }))
        };
        self.plan_waits.remove(&plan).filter(is_last).unwrap_or_default()
    }

    /// `deposed` is the key of the object, if this run set it aside and the step deletes it.
    pub fn returned(&mut self, node: NodeId, succeeded: bool, deposed: Option<DeposedKey>) {
        if let Some([ready, started]) = self.running.remove(&node) {
            let times = [ready, started, nanoseconds(self.began.elapsed())];
            self.entries.push(Entry { node, fate: Fate::Ran { succeeded, deposed, times } });
        }
    }

    /// The step no longer holds up any other.
    pub fn ended(&mut self, node: NodeId) {
        self.ends += 1;
        self.ended[node.index()] = self.ends;
    }

    pub fn skipped(&mut self, node: NodeId, cause: Cause) {
        if activity(self.graph.at(node.index())).is_some() {
            self.entries.push(Entry { node, fate: Fate::Skipped(cause) });
        }
    }

    pub fn outcomes(self) -> Vec<Outcome> {
        let (is_critical, mut culprits) = (self.critical_path(), Map::default());
        let mut outcomes = Vec::with_capacity(self.entries.len());
        outcomes.extend(self.entries.iter().filter_map(|Entry { node, fate }| {
            let step = self.graph.at(node.index());
            let (mut address, activity) = step.address().zip(activity(step))?;
            let (status, timing) = match *fate {
                Fate::Ran { succeeded, deposed, times } => {
                    address.deposed = deposed.or(address.deposed);
                    let [ready, started, ended] = times.map(Duration::from_nanos);
                    let timing =
                        Timing { ready, started, ended, critical: is_critical[node.index()] };
                    (if succeeded { Status::Succeeded } else { Status::Failed }, Some(timing))
                }
                Fate::Skipped(Cause::Stopped) => (Status::Stopped, None),
                Fate::Skipped(Cause::Failed(culprit)) => {
                    (after_failure(step, self.graph.at(culprit.index()), &mut culprits), None)
                }
            };
            Some(Outcome { address, activity, status, timing })
        }));
        outcomes
    }

    /// Walks back from the activity that ended last, each time to the step that it waited longest for.
    fn critical_path(&self) -> Vec<bool> {
        let end_of = |step: &Step<'_>| self.ended[step.index()];
        let last =
            self.entries.iter().map(|entry| self.graph.at(entry.node.index())).max_by_key(end_of);
        let mut is_critical = vec![false; self.ended.len()];
        std::iter::successors(last, |step| predecessors(*step).max_by_key(end_of))
            .for_each(|step| is_critical[step.index()] = true);
        is_critical
    }
}

/// `names` lets all that one failure skipped share the culprit's name.
fn after_failure(step: Step<'_>, culprit: Step<'_>, names: &mut Map<usize, Arc<str>>) -> Status {
    let is_own_plan = matches!(culprit.op(), Op::Desired { .. } | Op::FinalPlan { .. })
        && culprit.object() == step.object();
    if is_own_plan && step.operation() != Some(Operation::Delete) {
        return Status::Failed;
    }
    let name = names
        .entry(culprit.index())
        .or_insert_with(|| culprit.subject().unwrap_or_default().into());
    Status::Skipped { because: Arc::clone(name) }
}
