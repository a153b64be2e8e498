//! The steps that wait for limits. Each set of limits has a queue, so a full one holds up no other.

use super::limit::{Full, LimitSet, Permit};
use super::step::StepId;
use crate::ids::{IdVec, id_type};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use tokio::time::Instant;

id_type! {
    pub(super) struct QueueId;
}

/// How many calls may wait for one set of limits, or be in preparation, before feeders are held back.
const BACKLOG: usize = 1024;

/// The greatest is the most urgent.
type Urgency = (u64, Reverse<StepId>);

/// Gives its greatest entry first.
struct Line<T> {
    /// Entries that came in order, as the instances of one block do. A heap is slow for a million.
    in_order: VecDeque<T>,
    out_of_order: BinaryHeap<T>,
}

impl<T: Ord + Copy> Line<T> {
    fn new() -> Self {
        Self { in_order: VecDeque::new(), out_of_order: BinaryHeap::new() }
    }

    fn len(&self) -> usize {
        self.in_order.len() + self.out_of_order.len()
    }

    fn push(&mut self, entry: T) {
        if self.in_order.back().is_some_and(|last| entry > *last) {
            self.out_of_order.push(entry);
        } else {
            self.in_order.push_back(entry);
        }
    }

    /// Gives memory back once most of it is unused.
    fn shrink(&mut self) {
        if self.in_order.len() < self.in_order.capacity() / 4 {
            self.in_order.shrink_to_fit();
        }
    }

    fn peek(&self) -> Option<T> {
        self.in_order.front().max(self.out_of_order.peek()).copied()
    }

    fn pop(&mut self) -> Option<T> {
        if self.in_order.front() > self.out_of_order.peek() {
            self.in_order.pop_front()
        } else {
            self.out_of_order.pop()
        }
    }
}

struct Queue {
    limits: LimitSet,
    /// Each with the time when it began to wait, as are the feeders that are held.
    calls: Line<(Urgency, Instant)>,
    turn: SharedTurn,
    held: Line<(Urgency, Instant)>,
    /// How many of its feeders are running.
    feeding: usize,
    /// The highest priority among those that have started since the last were let go.
    most_urgent_fed: u64,
}

impl Queue {
    fn backlog(&self) -> usize {
        self.calls.len() + self.feeding
    }

    fn head(&self) -> Option<Urgency> {
        self.calls.peek().map(|(urgency, _)| urgency)
    }
}

/// Where a queue stands at the limits that it shares with other runs.
enum SharedTurn {
    NotAsked,
    InLine,
    Granted(Permit),
}

/// A step that may start.
pub(super) struct Admitted {
    pub step: StepId,
    pub permit: Permit,
    pub queued: Instant,
}

#[derive(Default)]
pub(super) struct Queues {
    queues: IdVec<QueueId, Queue>,
    in_line: FuturesUnordered<BoxFuture<'static, (QueueId, Permit)>>,
}

impl Queues {
    pub fn queue_for(&mut self, limits: LimitSet) -> QueueId {
        if let Some((id, _)) = self.queues.iter().find(|(_, queue)| queue.limits.is_same(&limits)) {
            return id;
        }
        self.queues.push(Queue {
            limits,
            calls: Line::new(),
            turn: SharedTurn::NotAsked,
            held: Line::new(),
            feeding: 0,
            most_urgent_fed: 0,
        })
    }

    pub fn push(&mut self, queue: QueueId, step: StepId, priority: u64) {
        self.queues[queue].calls.push(((priority, Reverse(step)), Instant::now()));
    }

    pub fn may_feed(&self, queue: QueueId, priority: u64) -> bool {
        let queue = &self.queues[queue];
        queue.backlog() < BACKLOG || priority > queue.most_urgent_fed
    }

    pub fn hold(&mut self, queue: QueueId, feeder: StepId, priority: u64, since: Instant) {
        self.queues[queue].held.push(((priority, Reverse(feeder)), since));
    }

    pub fn begin_feeding(&mut self, queue: QueueId, priority: u64) {
        let queue = &mut self.queues[queue];
        queue.feeding += 1;
        queue.most_urgent_fed = queue.most_urgent_fed.max(priority);
    }

    pub fn end_feeding(&mut self, queue: QueueId) {
        self.queues[queue].feeding -= 1;
    }

    /// The most urgent feeders of each queue that has run low. Many go at once, since waking a thread for
    /// each would cost more than its work.
    pub fn let_feeders_go(&mut self) -> Vec<(StepId, Instant)> {
        let mut feeders = Vec::new();
        for id in self.queues.ids() {
            let queue = &mut self.queues[id];
            if queue.held.len() > 0 && queue.backlog() <= BACKLOG / 2 {
                let room = BACKLOG - queue.backlog();
                queue.most_urgent_fed = 0;
                let going = std::iter::from_fn(|| queue.held.pop()).take(room);
                feeders.extend(going.map(|((_, Reverse(feeder)), since)| (feeder, since)));
                queue.held.shrink();
            }
        }
        feeders
    }

    /// `None` if no call waits.
    pub fn highest_priority(&self) -> Option<u64> {
        self.queues.values().iter().filter_map(Queue::head).map(|(priority, _)| priority).max()
    }

    /// Takes the most urgent step that has room, among those of at least this priority.
    pub fn admit(&mut self, least_priority: u64) -> Option<Admitted> {
        let mut passed_over: Option<Urgency> = None;
        loop {
            let heads = self.queues.iter().filter_map(|(id, queue)| Some((queue.head()?, id)));
            let untried = heads.filter(|(head, _)| passed_over.is_none_or(|last| *head < last));
            let (head, id) =
                untried.max().filter(|((priority, _), _)| *priority >= least_priority)?;
            if let Some(permit) = self.take_room(id) {
                let ((_, Reverse(step)), queued) = self.queues[id].calls.pop()?;
                return Some(Admitted { step, permit, queued });
            }
            passed_over = Some(head);
        }
    }

    /// If a shared limit is full, the queue gets in line there, or other runs would always pass it.
    fn take_room(&mut self, id: QueueId) -> Option<Permit> {
        let queue = &mut self.queues[id];
        match std::mem::replace(&mut queue.turn, SharedTurn::NotAsked) {
            SharedTurn::Granted(permit) => return Some(permit),
            SharedTurn::InLine => queue.turn = SharedTurn::InLine,
            SharedTurn::NotAsked => match queue.limits.try_acquire() {
                Ok(permit) => return Some(permit),
                Err(Full::Own) => {}
                Err(Full::Shared) => {
                    let limits = queue.limits.clone();
                    self.in_line.push(Box::pin(async move { (id, limits.acquire().await) }));
                    queue.turn = SharedTurn::InLine;
                }
            },
        }
        None
    }

    /// Waits until some queue's turn has come at its shared limits; for ever, if none is in line.
    ///
    /// # Cancel safety
    /// Dropping the future loses no turn.
    pub async fn shared_turn(&mut self) {
        match self.in_line.next().await {
            Some((id, permit)) => self.queues[id].turn = SharedTurn::Granted(permit),
            None => std::future::pending().await,
        }
    }

    /// Empties the queues, and leaves the line at every shared limit.
    pub fn drain(&mut self) -> Vec<StepId> {
        self.in_line.clear();
        let mut steps = Vec::new();
        for id in self.queues.ids() {
            let queue = &mut self.queues[id];
            queue.turn = SharedTurn::NotAsked;
            let calls = std::iter::from_fn(|| queue.calls.pop());
            let held = std::iter::from_fn(|| queue.held.pop());
            steps.extend(calls.chain(held).map(|((_, Reverse(step)), _)| step));
        }
        steps
    }
}
