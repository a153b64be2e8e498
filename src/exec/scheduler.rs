//! Hands out each step of a graph once, after all that it waits for has ended.
//!
//! The driver loops on [`Scheduler::next`]. It gives each step that starts some work, with `spawn`,
//! `begin` or `compute`, and ends it with `finish` when that work has returned.

use super::computations::{Computations, Computed};
use super::limit::{Permit, Vacancies};
use super::queues::{Admitted, QueueId, Queues};
use super::step::{Cause, Ending, Kind, Place, Progress, StepId, Task};
use super::stop::Stop;
use super::turns::Turns;
use super::workers::Workers;
use crate::collections::Map;
use crate::digraph::Digraph;
use crate::ids::{IdVec, id_type};
use futures::FutureExt;
use futures::future::BoxFuture;
use std::collections::{BTreeMap, VecDeque};
use std::panic::AssertUnwindSafe;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::Instrument;

/// What the driver has to do next.
pub(crate) enum Turn<T> {
    /// A step with limits comes with its place under them, and the time when it began to wait.
    Start {
        step: StepId,
        admitted: Option<(Place, Instant)>,
    },
    /// The step's work has ended. `None` means that it panicked.
    Returned(StepId, Option<T>),
    Skipped(StepId, Cause),
    /// Every step has ended.
    Finished,
    /// Nothing runs, yet this step still waits. Only a cycle can bring that about.
    Stuck(StepId),
}

/// A step passes through these in order, leaving out those that it does not need. One goes back from its
/// queue only after a stop, or as a feeder that is let go.
#[derive(Clone, Copy, Debug)]
enum State {
    Waiting {
        unfinished: u32,
    },
    Queued,
    Running,
    /// Its call is over, and its place is kept for its dependents while it finishes.
    Keeping,
    Done,
}

/// Small, since there may be millions.
struct Step {
    state: State,
    class: ClassId,
}

/// How a step is to be run, which the instances of a block mostly share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Class {
    kind: Kind<QueueId>,
    priority: u64,
}

id_type! {
    struct ClassId;
}

struct Channel<T> {
    sender: mpsc::UnboundedSender<T>,
    receiver: mpsc::UnboundedReceiver<T>,
}

impl<T> Channel<T> {
    fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver }
    }
}

pub(crate) struct Scheduler<T> {
    steps: IdVec<StepId, Step>,
    classes: IdVec<ClassId, Class>,
    dependents: Digraph<StepId>,
    /// The waiting steps that have nothing left to wait for.
    ready: VecDeque<StepId>,
    /// Why each waiting step will be skipped, once it is clear that it will.
    dooms: Map<StepId, Cause>,
    queues: Queues,
    /// How many steps are running, or keeping their place.
    under_way: usize,
    /// The places of the steps that are keeping theirs.
    kept: BTreeMap<StepId, Permit>,
    /// Since when the feeders that have just been let go had been held.
    held_since: Map<StepId, Instant>,
    computations: Computations<T>,
    /// The result of work that has ended as it began, which is the next turn.
    returned: Option<(StepId, Option<T>)>,
    /// `None` in place of a result means a panic.
    returns: Channel<(StepId, Option<T>)>,
    offers: Channel<(StepId, Permit)>,
    vacancies: Vacancies,
    stop: Stop,
    turns: Turns,
}

impl<T: Send + 'static> Scheduler<T> {
    /// Each edge leads from a step to one that waits for it.
    pub fn new(
        tasks: impl ExactSizeIterator<Item = Task>,
        edges: &[(StepId, StepId)],
        workers: Workers,
        vacancies: Vacancies,
        stop: Stop,
    ) -> Self {
        let mut steps: IdVec<StepId, Step> = Vec::with_capacity(tasks.len()).into();
        let mut classes = IdVec::default();
        let mut class_ids: Map<Class, ClassId> = Map::default();
        let mut queues = Queues::default();
        for Task { kind, priority } in tasks {
            let kind = match kind {
                Kind::Plain => Kind::Plain,
                Kind::Closer => Kind::Closer,
                Kind::Call(limits) => Kind::Call(queues.queue_for(limits)),
                Kind::Feeder(limits) => Kind::Feeder(queues.queue_for(limits)),
            };
            let class = class_ids
                .entry(Class { kind, priority })
                .or_insert_with_key(|new| classes.push(*new));
            steps.push(Step { state: State::Done, class: *class });
        }
        let mut unfinished: IdVec<StepId, u32> = IdVec::filled(0, steps.len());
        for &(_, dependent) in edges {
            unfinished[dependent] += 1;
        }
        let mut scheduler = Self {
            dependents: Digraph::of(steps.len(), edges),
            steps,
            classes,
            ready: VecDeque::new(),
            dooms: Map::default(),
            queues,
            under_way: 0,
            kept: BTreeMap::new(),
            held_since: Map::default(),
            computations: Computations::new(workers),
            returned: None,
            returns: Channel::new(),
            offers: Channel::new(),
            vacancies,
            stop,
            turns: Turns::default(),
        };
        for (step, &unfinished) in unfinished.iter() {
            scheduler.set_state(step, State::Waiting { unfinished });
        }
        scheduler
    }

    /// Runs a started step's work as a task of its own.
    pub fn spawn(&self, step: StepId, work: impl Future<Output = T> + Send + 'static) {
        let sender = self.returns.sender.clone();
        let task = async move {
            let output = AssertUnwindSafe(work).catch_unwind().await.ok();
            // Nobody listens only if the runtime is shutting down.
            let _ = sender.send((step, output));
        };
        tokio::spawn(task.in_current_span());
    }

    /// Runs a started step's work here and now. Only if it has to wait does the rest become a task.
    pub fn begin(&mut self, step: StepId, mut work: BoxFuture<'static, T>) {
        match AssertUnwindSafe(&mut work).catch_unwind().now_or_never() {
            Some(output) => self.returned = Some((step, output.ok())),
            None => self.spawn(step, work),
        }
    }

    /// Runs a started step's work on a thread for computing.
    pub fn compute(&mut self, step: StepId, work: impl FnOnce() -> Progress<T> + Send + 'static) {
        self.computations.add(step, self.class(step).priority, work);
    }

    /// For a feeder that has just started, since when it was held back, if it was.
    pub fn take_held_since(&mut self, step: StepId) -> Option<Instant> {
        self.held_since.remove(&step)
    }

    /// Ends a step that was started.
    pub fn finish(&mut self, step: StepId, ending: Ending) {
        let cause = match ending {
            Ending::Succeeded => None,
            Ending::Failed => Some(Cause::Failed(step)),
            Ending::Withheld(cause) => Some(cause),
        };
        self.end(step, cause);
    }

    /// Ready steps come first and returns second, so that all that can be ready is ready when a
    /// place is given away. Only computations that are no more urgent than a waiting call come after it.
    pub async fn next(&mut self) -> Turn<T> {
        if let Some((step, output)) = self.returned.take() {
            return Turn::Returned(step, output);
        }
        self.turns.take().await;
        loop {
            if let Some(turn) = self.next_ready() {
                return turn;
            }
            self.computations.send();
            while let Ok((step, permit)) = self.offers.receiver.try_recv() {
                self.take_offer(step, permit);
            }
            if let Ok((step, output)) = self.returns.receiver.try_recv() {
                return Turn::Returned(step, output);
            }
            let computing = self.computations.reservation().map(|it| it.priority);
            if computing > self.queues.highest_priority()
                && let Some(turn) = self.next_computed()
            {
                return turn;
            }
            for (feeder, since) in self.queues.let_feeders_go() {
                self.held_since.insert(feeder, since);
                self.set_state(feeder, State::Waiting { unfinished: 0 });
            }
            if !self.ready.is_empty() {
                continue;
            }
            let reserved = self.computations.reservation().filter(|it| Instant::now() < it.until);
            let admitted = self.admit(reserved.map_or(0, |it| it.priority));
            if let Some(turn) = admitted.or_else(|| self.next_computed()) {
                return turn;
            }
            let is_queueing = self.queues.highest_priority().is_some();
            if self.under_way == 0 && !is_queueing {
                return self.last_turn();
            }
            let reservation_ends = async {
                match reserved {
                    Some(reserved) => tokio::time::sleep_until(reserved.until).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                Some((step, output)) = self.returns.receiver.recv() => return Turn::Returned(step, output),
                Some(computed) = self.computations.next() => {
                    if let Some(turn) = self.take_computed(computed) {
                        return turn;
                    }
                }
                Some((step, permit)) = self.offers.receiver.recv() => self.take_offer(step, permit),
                () = self.queues.shared_turn() => {}
                () = self.vacancies.next(), if is_queueing => {}
                () = reservation_ends, if is_queueing => {}
                () = self.stop.requested(), if is_queueing => {}
            }
        }
    }

    fn class(&self, step: StepId) -> Class {
        self.classes[self.steps[step].class]
    }

    /// The only place where a step's state changes, with all that depends on that state.
    fn set_state(&mut self, id: StepId, state: State) {
        let before = std::mem::replace(&mut self.steps[id].state, state);
        let step = self.class(id);
        match (before, state) {
            (_, State::Waiting { unfinished: 0 }) => self.ready.push_back(id),
            (_, State::Queued) => match step.kind {
                Kind::Call(queue) => self.queues.push(queue, id, step.priority),
                Kind::Feeder(queue) => {
                    let since = self.held_since.remove(&id).unwrap_or_else(Instant::now);
                    self.queues.hold(queue, id, step.priority, since);
                }
                Kind::Plain | Kind::Closer => {}
            },
            (_, State::Running) => {
                self.under_way += 1;
                if let Kind::Feeder(queue) = step.kind {
                    self.queues.begin_feeding(queue, step.priority);
                }
            }
            (State::Running, State::Done) => {
                self.under_way -= 1;
                if let Kind::Feeder(queue) = step.kind {
                    self.queues.end_feeding(queue);
                }
            }
            (State::Keeping, State::Done) => {
                self.under_way -= 1;
                self.kept.remove(&id);
            }
            _ => {}
        }
    }

    fn next_ready(&mut self) -> Option<Turn<T>> {
        let is_stopping = self.stop.is_requested();
        if is_stopping {
            for step in self.queues.drain() {
                self.dooms.insert(step, Cause::Stopped);
                self.set_state(step, State::Waiting { unfinished: 0 });
            }
        }
        while let Some(step) = self.ready.pop_front() {
            let Class { kind, priority } = self.class(step);
            let must_queue = match kind {
                Kind::Call(_) => true,
                Kind::Feeder(queue) => !self.queues.may_feed(queue, priority),
                Kind::Plain | Kind::Closer => false,
            };
            let cause = match self.dooms.remove(&step) {
                Some(cause) => cause,
                _ if is_stopping && !matches!(kind, Kind::Closer) => Cause::Stopped,
                _ if must_queue => {
                    self.set_state(step, State::Queued);
                    continue;
                }
                _ => {
                    self.set_state(step, State::Running);
                    return Some(Turn::Start { step, admitted: None });
                }
            };
            self.end(step, Some(cause));
            return Some(Turn::Skipped(step, cause));
        }
        None
    }

    fn admit(&mut self, least_priority: u64) -> Option<Turn<T>> {
        let Admitted { step, permit, queued } = self.queues.admit(least_priority)?;
        self.set_state(step, State::Running);
        let place = Place { permit, offers: Some((step, self.offers.sender.clone())) };
        Some(Turn::Start { step, admitted: Some((place, queued)) })
    }

    fn take_offer(&mut self, step: StepId, permit: Permit) {
        let dependents = self.dependents.targets(step);
        let most_urgent = dependents.map(|dependent| self.class(dependent).priority).max();
        let is_running = matches!(self.steps[step].state, State::Running);
        if is_running && most_urgent > self.queues.highest_priority() {
            self.kept.insert(step, permit);
            self.set_state(step, State::Keeping);
        }
    }

    fn next_computed(&mut self) -> Option<Turn<T>> {
        loop {
            let computed = self.computations.try_next()?;
            if let Some(turn) = self.take_computed(computed) {
                return Some(turn);
            }
        }
    }

    fn take_computed(&self, (step, progress): Computed<T>) -> Option<Turn<T>> {
        match progress {
            Some(Progress::Done(output)) => Some(Turn::Returned(step, Some(output))),
            Some(Progress::Waiting(rest)) => {
                self.spawn(step, rest);
                None
            }
            None => Some(Turn::Returned(step, None)),
        }
    }

    /// `cause` is why the steps that wait for this one will be skipped, unless they are closers.
    fn end(&mut self, step: StepId, cause: Option<Cause>) {
        self.set_state(step, State::Done);
        for edge in 0..self.dependents.edges(step).len() {
            let (dependent, ()) = self.dependents.edges(step)[edge];
            let State::Waiting { unfinished } = self.steps[dependent].state else {
                continue;
            };
            if let Some(cause) = cause
                && self.class(dependent).kind != Kind::Closer
            {
                let doom = self.dooms.entry(dependent).or_insert(cause);
                // A failure explains a skip better than the stop that may have followed it.
                if *doom == Cause::Stopped {
                    *doom = cause;
                }
            }
            self.set_state(dependent, State::Waiting { unfinished: unfinished - 1 });
        }
    }

    fn last_turn(&self) -> Turn<T> {
        match self.steps.iter().find(|(_, step)| !matches!(step.state, State::Done)) {
            Some((step, _)) => Turn::Stuck(step),
            None => Turn::Finished,
        }
    }
}
