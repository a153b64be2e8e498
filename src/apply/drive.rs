//! The loop that hands a graph to the scheduler, starts its steps and ends them.

use super::chronicle::Chronicle;
use super::results::{Results, Yielded};
use super::schedule::schedule;
use super::steps::{Applier, Finished, Work};
use super::{ApplyOptions, Outcome};
use crate::addr::Map;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::{Cause, NodeId, Scheduler, Turn};
use crate::graph::{Graph, Op};
use crate::state::{Operation, Ticket};
use futures::FutureExt;
use std::sync::Arc;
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
    chronicle: Chronicle<'a>,
    /// The steps whose intents were recorded early, and when they first began to wait for their limits.
    early: Map<NodeId, Option<Instant>>,
    /// While there are any, one task waits for the disk on behalf of them all.
    parked: Vec<(NodeId, Ticket, Parked)>,
    errors: Diagnostics,
    was_stopped: bool,
}

pub(super) async fn drive(applier: &Arc<Applier>, options: &ApplyOptions) -> Driven {
    let graph = applier.plan.graph();
    let mut driver = Driver {
        applier,
        graph,
        scheduler: schedule(graph, &applier.run, &options.durations),
        results: Results::new(graph),
        fail_fast: options.fail_fast,
        chronicle: Chronicle::new(graph),
        early: Map::default(),
        parked: Vec::new(),
        errors: Diagnostics::new(),
        was_stopped: false,
    };
    while let Some(turn) = driver.scheduler.next().await {
        match turn {
            Turn::Start { node, queued } => driver.start(node, queued),
            Turn::Returned(node, Ok(Returned::Step(finished))) => driver.returned(node, finished),
            Turn::Returned(_, Ok(Returned::Recorded(recorded))) => driver.unpark(&recorded),
            Turn::Returned(node, Err(_)) => {
                let error = Diagnostic::error("Internal error").with_detail(format!(
                    "The step \"{}\" panicked.",
                    graph.at(node.index()).label()
                ));
                driver.returned(node, Err(error.into()));
            }
            Turn::Skipped(node, cause) => driver.skipped(node, cause),
        }
    }
    let Driver { scheduler, results, chronicle, errors, was_stopped, .. } = driver;
    drop((scheduler, results));
    Driven { outcomes: chronicle.outcomes(), errors, was_stopped }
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
        self.chronicle.started(node, queued);
        match work {
            Ok(Work::Done(yielded)) => self.returned(node, Ok(yielded)),
            Ok(Work::Quick(work)) => self.scheduler.run_inline(node, work.map(Returned::Step)),
            Ok(Work::Call(work)) => self.scheduler.spawn(node, work.map(Returned::Step)),
            Err(error) => self.returned(node, Err(error.into())),
        }
    }

    fn returned(&mut self, node: NodeId, finished: Finished) {
        self.withdraw_unused_intent(node);
        let step = self.graph.at(node.index());
        let deposed = match step.op() {
            Op::Apply { deposed: Some(key), .. } if step.operation() == Some(Operation::Delete) => {
                self.results.get(*key).ok()
            }
            _ => None,
        };
        self.chronicle.returned(node, finished.is_ok(), deposed);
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
        if let Some(addr) =
            self.early.remove(&node).and_then(|_| self.graph.at(node.index()).address())
        {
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
            self.scheduler
                .spawn(node, async move { Returned::Recorded(ledger.durable(ticket).await) });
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
        self.chronicle.ended(node);
        if finished.is_err() && (self.fail_fast || self.applier.ledger.has_failed()) {
            self.applier.run.stop.request();
        }
        self.scheduler.finish(node, finished.is_ok());
        match finished {
            Ok(yielded) => self.results.set(node.index(), yielded),
            Err(errors) => self.errors.extend(errors),
        }
    }

    fn skipped(&mut self, node: NodeId, cause: Cause) {
        self.withdraw_unused_intent(node);
        self.was_stopped |=
            cause == Cause::Stopped && !matches!(self.graph.at(node.index()).op(), Op::Wait);
        self.chronicle.skipped(node, cause);
    }
}
