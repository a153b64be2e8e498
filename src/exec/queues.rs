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

/// The greatest is the most urgent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    priority: u64,
    step: Reverse<StepId>,
    since: Instant,
}

struct Queue {
    limits: LimitSet,
    /// Entries that came in order, as the instances of one block do. A heap is slow for a million.
    in_order: VecDeque<Entry>,
    out_of_order: BinaryHeap<Entry>,
    turn: SharedTurn,
}

/// Where a queue stands at the limits that it shares with other runs.
enum SharedTurn {
    NotAsked,
    InLine,
    Granted(Permit),
}

impl Queue {
    fn push(&mut self, entry: Entry) {
        if self.in_order.back().is_some_and(|last| entry > *last) {
            self.out_of_order.push(entry);
        } else {
            self.in_order.push_back(entry);
        }
    }

    fn peek(&self) -> Option<Entry> {
        self.in_order.front().max(self.out_of_order.peek()).copied()
    }

    fn pop(&mut self) -> Option<Entry> {
        if self.in_order.front() > self.out_of_order.peek() {
            self.in_order.pop_front()
        } else {
            self.out_of_order.pop()
        }
    }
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
            in_order: VecDeque::new(),
            out_of_order: BinaryHeap::new(),
            turn: SharedTurn::NotAsked,
        })
    }

    pub fn push(&mut self, queue: QueueId, step: StepId, priority: u64) {
        self.queues[queue].push(Entry { priority, step: Reverse(step), since: Instant::now() });
    }

    /// `None` if nothing waits.
    pub fn highest_priority(&self) -> Option<u64> {
        self.queues.values().iter().filter_map(Queue::peek).map(|entry| entry.priority).max()
    }

    /// Takes the most urgent step that has room, among those of at least this priority.
    pub fn admit(&mut self, least_priority: u64) -> Option<Admitted> {
        let mut heads: Vec<(Entry, QueueId)> =
            self.queues.iter().filter_map(|(id, queue)| Some((queue.peek()?, id))).collect();
        heads.retain(|(entry, _)| entry.priority >= least_priority);
        heads.sort_unstable_by_key(|head| Reverse(*head));
        for (_, id) in heads {
            if let Some(permit) = self.take_room(id) {
                let entry = self.queues[id].pop()?;
                return Some(Admitted { step: entry.step.0, permit, queued: entry.since });
            }
        }
        None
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
            steps.extend(std::iter::from_fn(|| queue.pop()).map(|entry| entry.step.0));
        }
        steps
    }
}
