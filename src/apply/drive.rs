//! The loop that hands a graph to the scheduler, starts its steps and notes how they end.

use super::results::{Results, Yielded};
use super::schedule::{activity, predecessors, schedule};
use super::steps::{Applier, Finished, Work};
use super::{ApplyOptions, Outcome, Status, Timing};
use crate::addr::Map;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::{Cause, NodeId, Scheduler, Turn};
use crate::graph::{Graph, Op, Step};
use crate::runtime::Activity;
use crate::state::{Operation, Ticket};
use futures::FutureExt;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

pub(super) struct Driven {
    pub outcomes: Vec<Outcome>,
    pub errors: Diagnostics,
    /// Whether a stop kept any step from starting.
    pub was_stopped: bool,
}

enum Returned {
    Step(Finished),
    /// The earliest record that a parked step waits for is on disk.
    Recorded(Result<(), Diagnostic>),
}

/// Why a step waits for the disk.
#[derive(Clone, Copy)]
enum Parked {
    /// Its intent was recorded early. It queues again afterwards.
    Intent,
    /// Its outcome must be there before any dependent starts.
    Outcome,
}

struct Driver<'a> {
    applier: &'a Arc<Applier>,
    graph: &'a Graph,
    scheduler: Scheduler<Returned>,
    results: Results<'a>,
    fail_fast: bool,
    began: Instant,
    /// When each running activity became ready and started.
    running: Map<NodeId, (Duration, Duration)>,
    /// How long each final plan waited on a limit, until the change that it plans starts.
    plan_waits: Map<usize, Duration>,
    /// The steps whose intents were recorded early, and when they first began to wait for their limits.
    early: Map<NodeId, Option<Instant>>,
    /// While there are any, one task waits for the disk on behalf of them all.
    parked: Vec<(NodeId, Ticket, Parked)>,
    /// By step: its place in the order of ending, from one up.
    ended: Vec<u32>,
    ends: u32,
    /// By outcome: its step.
    outcome_steps: Vec<u32>,
    culprits: Map<NodeId, Arc<str>>,
    driven: Driven,
}

pub(super) async fn drive(applier: &Arc<Applier>, options: &ApplyOptions) -> Driven {
    let graph = applier.plan.graph();
    let activities = graph.steps().filter(|step| activity(*step).is_some()).count();
    let mut driver = Driver {
        applier,
        graph,
        scheduler: schedule(graph, &applier.run, &options.durations),
        results: Results::new(graph),
        fail_fast: options.fail_fast,
        began: Instant::now(),
        running: Map::default(),
        plan_waits: Map::default(),
        early: Map::default(),
        parked: Vec::new(),
        ended: vec![0; graph.steps().len()],
        ends: 0,
        outcome_steps: Vec::with_capacity(activities),
        culprits: Map::default(),
        driven: Driven {
            outcomes: Vec::with_capacity(activities),
            errors: Diagnostics::new(),
            was_stopped: false,
        },
    };
    while let Some(turn) = driver.scheduler.next().await {
        match turn {
            Turn::Start { node, queued } => driver.start(node, queued),
            Turn::Returned(node, Ok(Returned::Step(finished))) => driver.returned(node, finished),
            Turn::Returned(_, Ok(Returned::Recorded(recorded))) => driver.unpark(&recorded),
            Turn::Returned(node, Err(_)) => {
                let error = Diagnostic::error("Internal error")
                    .with_detail(format!("The step \"{}\" panicked.", graph.at(node.index()).label()));
                driver.returned(node, Err(error.into()));
            }
            Turn::Skipped(node, cause) => driver.skipped(node, cause),
        }
    }
    driver.mark_critical_path();
    driver.driven
}

impl Driver<'_> {
    fn start(&mut self, node: NodeId, queued: Option<Instant>) {
        let step = self.graph.at(node.index());
        let queued = if let Some(first_queued) = self.early.get(&node) {
            *first_queued
        } else if let Some(ticket) = queued.and_then(|_| self.applier.intend_early(step)) {
            self.early.insert(node, queued);
            self.scheduler.suspend(node);
            return self.park(node, ticket, Parked::Intent);
        } else {
            queued
        };
        let work = self.applier.start(step.op(), &mut self.results);
        if matches!(step.op(), Op::Apply { .. } | Op::ReadData { .. } | Op::Forget { .. }) {
            let now = self.began.elapsed();
            let ready = queued.map_or(now, |queued| queued - self.began);
            // The wait of its final plan held it up only if that plan was the last thing that it waited for.
            let last = predecessors(step).max_by_key(|before| self.ended[before.index()]);
            let last = last.map(|last| match last.op() {
                Op::Depose { .. } => step.operands().nth(1).unwrap_or(last),
                _ => last,
            });
            let plan = step.operands().nth(1).map(Step::index);
            let plan_wait = plan.and_then(|plan| self.plan_waits.remove(&plan));
            let plan_wait = plan_wait.filter(|_| last.map(Step::index) == plan).unwrap_or_default();
            self.running.insert(node, (ready.saturating_sub(plan_wait), now));
        } else if let (Op::FinalPlan { .. }, Some(queued)) = (step.op(), queued) {
            self.plan_waits.insert(node.index(), queued.elapsed());
        }
        match work {
            Ok(Work::Done(yielded)) => self.returned(node, Ok(yielded)),
            Ok(Work::Quick(work)) => self.scheduler.run_inline(node, work.map(Returned::Step)),
            Ok(Work::Call(work)) => self.scheduler.spawn(node, work.map(Returned::Step)),
            Err(error) => self.returned(node, Err(error.into())),
        }
    }

    fn returned(&mut self, node: NodeId, finished: Finished) {
        self.withdraw_unused_intent(node);
        let running = if self.running.is_empty() { None } else { self.running.remove(&node) };
        if let Some((ready, started)) = running {
            let status = if finished.is_ok() { Status::Succeeded } else { Status::Failed };
            self.report(
                node,
                status,
                Some(Timing { ready, started, ended: self.began.elapsed(), critical: false }),
            );
        }
        match finished {
            // Others may use its place while it waits for the disk.
            Ok(Yielded::Recorded(ticket)) => {
                self.scheduler.offer_limits(node);
                self.park(node, ticket, Parked::Outcome);
            }
            finished => self.end(node, finished),
        }
    }

    fn withdraw_unused_intent(&mut self, node: NodeId) {
        if let Some(addr) = self.early.remove(&node).and_then(|_| self.graph.at(node.index()).address()) {
            self.applier.withdraw_unused_intent(&addr);
        }
    }

    fn park(&mut self, node: NodeId, ticket: Ticket, why: Parked) {
        self.parked.push((node, ticket, why));
        if self.parked.len() == 1 {
            self.watch_disk();
        }
    }

    fn watch_disk(&mut self) {
        if let Some(&(node, ticket, _)) = self.parked.iter().min_by_key(|(_, ticket, _)| *ticket) {
            let ledger = self.applier.ledger.clone();
            self.scheduler.spawn(node, async move { Returned::Recorded(ledger.durable(ticket).await) });
        }
    }

    /// Lets the steps go on whose records are on disk; or all of them, if the store has failed.
    fn unpark(&mut self, recorded: &Result<(), Diagnostic>) {
        let durable = self.applier.ledger.durable_so_far();
        for (node, ticket, why) in std::mem::take(&mut self.parked) {
            match (why, recorded) {
                (_, Ok(())) if ticket > durable => self.parked.push((node, ticket, why)),
                // It meets any failure again before its call.
                (Parked::Intent, _) => self.scheduler.resume(node),
                (Parked::Outcome, Err(error)) if ticket > durable => {
                    self.end(node, Err(error.clone().into()))
                }
                (Parked::Outcome, _) => self.end(node, Ok(Yielded::Nothing)),
            }
        }
        self.watch_disk();
    }

    fn end(&mut self, node: NodeId, finished: Finished) {
        self.ends += 1;
        self.ended[node.index()] = self.ends;
        if finished.is_err() && (self.fail_fast || self.applier.ledger.has_failed()) {
            self.applier.run.stop.request();
        }
        self.scheduler.finish(node, finished.is_ok());
        match finished {
            Ok(yielded) => self.results.set(node.index(), yielded),
            Err(errors) => self.driven.errors.extend(errors),
        }
    }

    fn skipped(&mut self, node: NodeId, cause: Cause) {
        self.withdraw_unused_intent(node);
        let step = self.graph.at(node.index());
        self.driven.was_stopped |= cause == Cause::Stopped && !matches!(step.op(), Op::Wait);
        if activity(step).is_none() {
            return;
        }
        let status = match cause {
            Cause::Stopped => Status::Stopped,
            Cause::Failed(failed) => {
                let culprit = self.graph.at(failed.index());
                let is_own_plan = matches!(culprit.op(), Op::Desired { .. } | Op::FinalPlan { .. })
                    && culprit.address() == step.address();
                match is_own_plan && step.operation() != Some(Operation::Delete) {
                    true => Status::Failed,
                    false => Status::Skipped {
                        because: Arc::clone(
                            self.culprits
                                .entry(failed)
                                .or_insert_with(|| culprit.subject().unwrap_or_default().into()),
                        ),
                    },
                }
            }
        };
        self.report(node, status, None);
    }

    fn report(&mut self, node: NodeId, status: Status, timing: Option<Timing>) {
        let step = self.graph.at(node.index());
        if let Some((mut address, activity)) = step.address().zip(activity(step)) {
            if let (Op::Apply { deposed: Some(deposed), .. }, Activity::Delete, Some(_)) =
                (step.op(), activity, timing)
            {
                address.deposed = self.results.get(*deposed).ok();
            }
            self.driven.outcomes.push(Outcome { address, activity, status, timing });
            self.outcome_steps.push(node.index() as u32);
        }
    }

    /// Walks back from the activity that ended last, each time to the step that it waited longest for.
    fn mark_critical_path(&mut self) {
        let end_of = |step: &Step<'_>| self.ended[step.index()];
        let last = self.outcome_steps.iter().map(|step| self.graph.at(*step as usize)).max_by_key(end_of);
        let mut is_critical = vec![false; self.ended.len()];
        std::iter::successors(last, |step| predecessors(*step).max_by_key(end_of))
            .for_each(|step| is_critical[step.index()] = true);
        for (outcome, step) in self.driven.outcomes.iter_mut().zip(&self.outcome_steps) {
            outcome.timing.iter_mut().for_each(|timing| timing.critical = is_critical[*step as usize]);
        }
    }
}
