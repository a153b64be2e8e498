//! Hands out each step of a graph once, after all that it waits for has ended.
//!
//! The driver loops on [`Scheduler::next`]. It gives each step that starts some work, with `spawn`,
//! `begin` or `compute`, and ends it with `finish` when that work has returned.

use super::limit::{Permit, Vacancies};
use super::queues::{Admitted, QueueId, Queues};
use super::step::{Cause, Ending, Kind, Place, StepId, Task, Until};
use super::stop::Stop;
use super::workers::Workers;
use crate::digraph::Digraph;
use crate::ids::IdVec;
use futures::FutureExt;
use futures::future::BoxFuture;
use std::collections::{BTreeMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::Instrument;

/// How long free places are kept for urgent steps that are still computing.
const RESERVATION: Duration = Duration::from_millis(5);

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

/// How far a computation has got.
pub(crate) enum Progress<T> {
    Done(T),
    /// It has to wait for something, and this future does the rest.
    Waiting(BoxFuture<'static, T>),
}

impl<T: 'static> Progress<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U + Send + 'static) -> Progress<U> {
        match self {
            Self::Done(output) => Progress::Done(change(output)),
            Self::Waiting(rest) => Progress::Waiting(rest.map(change).boxed()),
        }
    }
}

/// A step passes through these in order, leaving out those that it does not need. One goes back from its
/// queue only after a stop, or as a feeder that is let go.
#[derive(Clone, Copy, Debug)]
enum State {
    /// `doom` is set once it is clear that the step will be skipped.
    Waiting {
        unfinished: u32,
        doom: Option<Cause>,
    },
    Queued,
    Running,
    /// Its call is over, and its place is kept for its dependents while it finishes.
    Keeping,
    Done,
}

struct Step {
    state: State,
    priority: u64,
    kind: Kind<QueueId>,
}

/// Keeps less urgent steps from taking the places that a computation's dependents are about to need.
struct Reservation {
    computations: usize,
    priority: u64,
    until: Instant,
}

/// `None` in place of a result means a panic.
enum Message<T> {
    Computed(StepId, Option<Progress<T>>),
    Returned(StepId, Option<T>),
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
    dependents: Digraph<StepId, Until>,
    /// The waiting steps that have nothing left to wait for.
    ready: VecDeque<StepId>,
    queues: Queues,
    /// How many steps are running, or keeping their place.
    under_way: usize,
    /// The places of the steps that are keeping theirs.
    kept: BTreeMap<StepId, Permit>,
    /// Since when the feeders that have just been let go had been held.
    held_since: BTreeMap<StepId, Instant>,
    reservation: Option<Reservation>,
    messages: Channel<Message<T>>,
    offers: Channel<(StepId, Permit)>,
    vacancies: Vacancies,
    stop: Stop,
}

impl<T: Send + 'static> Scheduler<T> {
    /// Each edge leads from a step to one that waits for it.
    pub fn new(
        tasks: impl ExactSizeIterator<Item = Task>,
        edges: impl Iterator<Item = (StepId, StepId, Until)> + Clone,
        vacancies: Vacancies,
        stop: Stop,
    ) -> Self {
        let mut unfinished: IdVec<StepId, u32> = IdVec::default();
        let mut steps: IdVec<StepId, Step> = Vec::with_capacity(tasks.len()).into();
        let mut queues = Queues::default();
        for Task { kind, priority } in tasks {
            let kind = match kind {
                Kind::Plain => Kind::Plain,
                Kind::Closer => Kind::Closer,
                Kind::Call(limits) => Kind::Call(queues.queue_for(limits)),
                Kind::Feeder(limits) => Kind::Feeder(queues.queue_for(limits)),
            };
            steps.push(Step { state: State::Done, priority, kind });
            unfinished.push(0);
        }
        for (_, dependent, _) in edges.clone() {
            unfinished[dependent] += 1;
        }
        let mut scheduler = Self {
            dependents: Digraph::labelled(steps.len(), edges),
            steps,
            ready: VecDeque::new(),
            queues,
            under_way: 0,
            kept: BTreeMap::new(),
            held_since: BTreeMap::new(),
            reservation: None,
            messages: Channel::new(),
            offers: Channel::new(),
            vacancies,
            stop,
        };
        for (step, &unfinished) in unfinished.iter() {
            scheduler.set_state(step, State::Waiting { unfinished, doom: None });
        }
        scheduler
    }

    /// Runs a started step's work as a task of its own.
    pub fn spawn(&self, step: StepId, work: impl Future<Output = T> + Send + 'static) {
        let sender = self.messages.sender.clone();
        let task = async move {
            let output = AssertUnwindSafe(work).catch_unwind().await.ok();
            // Nobody listens only if the runtime is shutting down.
            let _ = sender.send(Message::Returned(step, output));
        };
        tokio::spawn(task.in_current_span());
    }

    /// Runs a started step's work here and now. Only if it has to wait does the rest become a task.
    pub fn begin(&self, step: StepId, mut work: BoxFuture<'static, T>) {
        match AssertUnwindSafe(&mut work).catch_unwind().now_or_never() {
            Some(output) => _ = self.messages.sender.send(Message::Returned(step, output.ok())),
            None => self.spawn(step, work),
        }
    }

    /// Runs a started step's work on a thread for computing.
    pub fn compute(
        &mut self,
        step: StepId,
        workers: &Workers,
        work: impl FnOnce() -> Progress<T> + Send + 'static,
    ) {
        let reservation = self.reservation.get_or_insert_with(|| Reservation {
            computations: 0,
            priority: 0,
            until: Instant::now() + RESERVATION,
        });
        reservation.computations += 1;
        reservation.priority = reservation.priority.max(self.steps[step].priority);
        let sender = self.messages.sender.clone();
        workers.submit(work, move |progress| {
            let _ = sender.send(Message::Computed(step, progress.ok()));
        });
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
    /// place is given away.
    pub async fn next(&mut self) -> Turn<T> {
        // A long row of turns that never wait would starve the other tasks on this thread.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(turn) = self.next_ready() {
                return turn;
            }
            while let Ok((step, permit)) = self.offers.receiver.try_recv() {
                self.take_offer(step, permit);
            }
            if let Ok(message) = self.messages.receiver.try_recv() {
                match self.receive(message) {
                    Some(turn) => return turn,
                    None => continue,
                }
            }
            for (feeder, since) in self.queues.let_feeders_go() {
                self.held_since.insert(feeder, since);
                self.set_state(feeder, State::Waiting { unfinished: 0, doom: None });
            }
            if !self.ready.is_empty() {
                continue;
            }
            let reserved = self.reserved();
            if let Some(turn) = self.admit(reserved.map_or(0, |(priority, _)| priority)) {
                return turn;
            }
            let is_queueing = self.queues.highest_priority().is_some();
            if self.under_way == 0 && !is_queueing {
                return self.last_turn();
            }
            let reservation_ends = async {
                match reserved {
                    Some((_, until)) => tokio::time::sleep_until(until).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                Some(message) = self.messages.receiver.recv() => {
                    if let Some(turn) = self.receive(message) {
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

    /// The only place where a step's state changes, with all that depends on that state.
    fn set_state(&mut self, id: StepId, state: State) {
        let step = &mut self.steps[id];
        let before = std::mem::replace(&mut step.state, state);
        match (before, state) {
            (_, State::Waiting { unfinished: 0, .. }) => self.ready.push_back(id),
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
                self.set_state(step, State::Waiting { unfinished: 0, doom: Some(Cause::Stopped) });
            }
        }
        while let Some(step) = self.ready.pop_front() {
            let Step { state, kind, priority } = self.steps[step];
            let must_queue = match kind {
                Kind::Call(_) => true,
                Kind::Feeder(queue) => !self.queues.may_feed(queue, priority),
                Kind::Plain | Kind::Closer => false,
            };
            let cause = match state {
                State::Waiting { doom: Some(cause), .. } => cause,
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
        let place = Place { step, permit, offers: Some(self.offers.sender.clone()) };
        Some(Turn::Start { step, admitted: Some((place, queued)) })
    }

    /// The priority below which no step is admitted for now, and when that ends.
    fn reserved(&self) -> Option<(u64, Instant)> {
        let Reservation { priority, until, .. } = *self.reservation.as_ref()?;
        if Instant::now() < until { Some((priority, until)) } else { None }
    }

    fn take_offer(&mut self, step: StepId, permit: Permit) {
        let dependents = self.dependents.targets(step);
        let most_urgent = dependents.map(|dependent| self.steps[dependent].priority).max();
        let is_running = matches!(self.steps[step].state, State::Running);
        if is_running && most_urgent > self.queues.highest_priority() {
            self.kept.insert(step, permit);
            self.set_state(step, State::Keeping);
        }
    }

    fn receive(&mut self, message: Message<T>) -> Option<Turn<T>> {
        let (step, progress) = match message {
            Message::Returned(step, output) => return Some(Turn::Returned(step, output)),
            Message::Computed(step, progress) => (step, progress),
        };
        if let Some(reservation) = &mut self.reservation {
            reservation.computations -= 1;
        }
        self.reservation.take_if(|reservation| reservation.computations == 0);
        match progress {
            Some(Progress::Done(output)) => Some(Turn::Returned(step, Some(output))),
            Some(Progress::Waiting(rest)) => {
                self.spawn(step, rest);
                None
            }
            None => Some(Turn::Returned(step, None)),
        }
    }

    /// `cause` is why the steps that needed this one to succeed will be skipped.
    fn end(&mut self, step: StepId, cause: Option<Cause>) {
        self.set_state(step, State::Done);
        for edge in 0..self.dependents.edges(step).len() {
            let (dependent, until) = self.dependents.edges(step)[edge];
            let State::Waiting { unfinished, mut doom } = self.steps[dependent].state else {
                continue;
            };
            // A failure explains a skip better than the stop that may have followed it.
            if until == Until::Succeeded && !matches!(doom, Some(Cause::Failed(_))) {
                doom = cause.or(doom);
            }
            self.set_state(dependent, State::Waiting { unfinished: unfinished - 1, doom });
        }
    }

    fn last_turn(&self) -> Turn<T> {
        match self.steps.iter().find(|(_, step)| !matches!(step.state, State::Done)) {
            Some((step, _)) => Turn::Stuck(step),
            None => Turn::Finished,
        }
    }
}
