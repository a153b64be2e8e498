//! The loop that starts the steps of a graph, and publishes what they yield. It does only bookkeeping.

use super::applying::Applying;
use super::earlier::{Earlier, held};
use super::ops::{self, StepResult, Work};
use super::options::ApplyOptions;
use super::outcome_list::OutcomeList;
use super::results::{Published, Results};
use super::schedule::schedule;
use super::shortfall::Shortfall;
use super::standing;
use super::timings::Timings;
use super::verdicts::{Fate, Verdicts, activity};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::{Cause, Ending, Place, Scheduler, StepId, Turn, lock};
use crate::graph::{Graph, Op, Step};
use crate::plan::PlanData;
use crate::runtime::{Event, Reporter, Runtime};
use crate::state::Record;
use std::sync::Arc;
use tokio::time::Instant;

pub(super) struct Driven {
    pub outcomes: OutcomeList,
    pub errors: Diagnostics,
    /// Whether a stop kept any step from doing its work.
    pub was_stopped: bool,
}

struct Driver<'a> {
    applying: &'a Arc<Applying>,
    graph: &'a Graph,
    scheduler: Scheduler<StepResult>,
    results: Results<'a>,
    timings: Timings<'a>,
    verdicts: Verdicts<'a>,
    fail_fast: bool,
    errors: Diagnostics,
    was_stopped: bool,
}

pub(super) async fn drive(applying: &Arc<Applying>, options: &ApplyOptions) -> Driven {
    let graph = applying.plan.graph();
    if applying.earlier.is_resumed() {
        let activities = graph.steps().filter(|step| activity(*step).is_some());
        let (done, left): (Vec<_>, Vec<_>) =
            activities.partition(|it| applying.earlier.has_called(*it));
        applying.runtime.reporter().emit(|| Event::Resumed { done: done.len(), left: left.len() });
    }
    let scheduling = {
        let applying = Arc::clone(applying);
        let durations = options.durations.clone();
        move || {
            let Runtime { clients, services, .. } = &applying.runtime;
            let has_work = |step: Step<'_>| {
                applying.earlier.is_left(step.id()) && !standing::is_expected(&applying, step)
            };
            let PlanData { graph, changes, .. } = &*applying.plan.0;
            schedule(
                graph,
                changes,
                has_work,
                &clients.policy.limits,
                &durations,
                &services.workers,
                &services.stop,
            )
        }
    };
    let mut driver = Driver {
        applying,
        graph,
        scheduler: applying.runtime.services.workers.run(scheduling).await,
        results: Results::new(graph),
        timings: Timings::new(graph),
        verdicts: Verdicts::new(graph, &applying.earlier, applying.runtime.reporter()),
        fail_fast: options.fail_fast,
        errors: Diagnostics::new(),
        was_stopped: false,
    };
    loop {
        match driver.scheduler.next().await {
            Turn::Start { step, admitted } => driver.start(step, admitted),
            Turn::Returned(step, Some(result)) => driver.end(step, result),
            Turn::Returned(step, None) => {
                driver.end(step, Err(fault(graph, step, "panicked").into()))
            }
            Turn::Skipped(step, cause) => driver.skip(step, cause),
            Turn::Stuck(step) => break driver.errors.push(fault(graph, step, "could never start")),
            Turn::Finished => break,
        }
    }
    let Driver { scheduler, results, timings, verdicts, errors, was_stopped, .. } = driver;
    drop((scheduler, results));
    let mut outcomes = OutcomeList::default();
    for discard in lock(&applying.discards).drain(..) {
        outcomes.push(discard);
    }
    timings.add_outcomes(verdicts, applying.runtime.reporter().take_delays(), &mut outcomes);
    Driven { outcomes, errors, was_stopped }
}

/// The outcomes of a plan that an earlier apply has finished.
pub(super) fn all_done_before(graph: &Graph, reporter: &Reporter) -> OutcomeList {
    let earlier = Earlier::default();
    let mut timings = Timings::new(graph);
    let mut verdicts = Verdicts::new(graph, &earlier, reporter);
    for step in graph.steps() {
        if timings.note(step.id(), Fate::LeftOut) {
            verdicts.announce(step.id(), Fate::LeftOut);
        }
    }
    let mut outcomes = OutcomeList::default();
    timings.add_outcomes(verdicts, reporter.take_delays(), &mut outcomes);
    outcomes
}

fn fault(graph: &Graph, step: StepId, what: &str) -> Diagnostic {
    Code::Internal
        .error("Internal error")
        .with_detail(format!("The step \"{}\" {what}.", graph.at(step).label()))
}

impl Driver<'_> {
    fn start(&mut self, step: StepId, admitted: Option<(Place, Instant)>) {
        let earlier = &self.applying.earlier;
        if !earlier.is_left(step) {
            self.note(step, Fate::LeftOut);
            return self.scheduler.finish(step, Ending::Succeeded);
        }
        let (place, queued) = admitted.unzip();
        self.timings.started(step, queued.or_else(|| self.scheduler.take_held_since(step)));
        if earlier.is_held(self.graph.at(step))
            && matches!(
                self.graph.at(step).op(),
                Op::Desired { .. } | Op::Apply { .. } | Op::Forget { .. }
            )
            && let Some(addr) = self.graph.at(step).address()
        {
            return self.end(step, Err(held(&addr).into()));
        }
        match ops::start(self.applying, self.graph.at(step), place, &mut self.results) {
            Ok(Work::Done(yielded)) => self.end(step, Ok(yielded)),
            Ok(Work::Compute(work)) => self.scheduler.compute(step, work),
            Ok(Work::Brief(work)) => self.scheduler.begin(step, work),
            Ok(Work::Call(work)) => self.scheduler.spawn(step, work),
            Err(error) => self.end(step, Err(error.into())),
        }
    }

    fn end(&mut self, step: StepId, result: StepResult) {
        let fate = match result {
            Ok(yielded) => {
                self.results.set(step, yielded.operand);
                if let Some(published) = yielded.published {
                    self.publish(*published);
                }
                Fate::Succeeded
            }
            Err(Shortfall::Failed(errors)) if !self.is_mere_stop(step, &errors) => {
                self.errors.extend(errors.iter().cloned());
                self.verdicts.note_errors(step, errors);
                if self.fail_fast || self.applying.ledger.has_failed() {
                    self.applying.runtime.services.stop.request();
                }
                Fate::Failed
            }
            Err(Shortfall::Failed(_) | Shortfall::Stopped) => {
                self.was_stopped = true;
                Fate::Skipped(Cause::Stopped)
            }
            Err(Shortfall::Declined) => Fate::Declined,
            Err(Shortfall::Skipped(failure)) => Fate::Skipped(Cause::Failed(failure)),
        };
        let ending = match fate {
            Fate::Succeeded | Fate::LeftOut => Ending::Succeeded,
            Fate::Skipped(cause) => Ending::Withheld(cause),
            Fate::Failed | Fate::Declined => {
                self.applying.rollouts.note_failure(self.graph.at(step));
                Ending::Failed
            }
        };
        self.timings.ended(step);
        self.note(step, fate);
        self.scheduler.finish(step, ending);
    }

    /// A change that is cut short has failed, since it may have had effects.
    fn is_mere_stop(&self, step: StepId, errors: &Diagnostics) -> bool {
        errors.iter().all(|error| error.code() == Code::Stopped)
            && !matches!(self.graph.at(step).op(), Op::Apply { .. } | Op::Forget { .. })
    }

    /// The only place where an apply's steps write to a scope.
    fn publish(&self, published: Published) {
        let runtime = &self.applying.runtime;
        let values = runtime.values();
        match published {
            Published::Instance(instance, value) if runtime.is_read(instance.block) => {
                values.publish(&instance, Some(value))
            }
            Published::Instance(..) => {}
            Published::Declaration(scope, declaration, value) => {
                scope.publish(declaration, Some(value))
            }
            Published::EachValues(scope, declaration, each_values) => {
                if let Some(expansion) = values.expansion(&scope, declaration) {
                    expansion.each_values.get_or_init(|| each_values);
                }
            }
            Published::RootOutput(name, value) => {
                let value = value.unknowns_as_null();
                let value = if value.is_null() { None } else { Some(value) };
                self.applying.ledger.record(Record::Output { name, value });
            }
        }
    }

    fn skip(&mut self, step: StepId, cause: Cause) {
        let has_work =
            self.applying.earlier.is_left(step) && !matches!(self.graph.at(step).op(), Op::Wait);
        self.was_stopped |= cause == Cause::Stopped && has_work;
        self.note(step, Fate::Skipped(cause));
    }

    fn note(&mut self, step: StepId, fate: Fate) {
        if self.timings.note(step, fate) {
            self.verdicts.announce(step, fate);
        }
    }
}
