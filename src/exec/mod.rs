//! The scheduler: counts, a ready queue, limits and stopping. It knows nothing of resources.
//!
//! The caller adds nodes and edges, also while it runs, and loops on [`Scheduler::next`]. Every node is
//! handed over as `Start` or `Skipped`, only after all that it waits for has ended, and once unless it
//! is suspended.

mod lanes;
mod stop;
mod waiting;

pub use lanes::SharedLimit;
pub(crate) use lanes::{Lane, Pool};
pub use stop::Stop;

use futures::FutureExt;
use lanes::Lanes;
use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::task::{Context, Poll, Waker};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::Instrument;

/// Nodes are numbered from zero, in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an edge asks of the node that it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Until {
    Succeeded,
    Ended,
}

/// How a node is to be run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Task {
    /// The limits that it counts against. Without a lane it starts as soon as it is ready.
    pub lane: Option<Lane>,
    /// Among the ready nodes that have a lane, the highest starts first.
    pub priority: u64,
    /// Whether it still starts after a stop.
    pub is_closer: bool,
    /// Whether it will hardly keep its place, and so may take a free one without queueing.
    pub is_instant: bool,
}

/// Why a node did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Failed(NodeId),
    Stopped,
}

/// A node's future panicked.
#[derive(Debug)]
pub(crate) struct Panicked;

pub(crate) enum Turn<T> {
    /// The caller must `finish` the node, or give it a future with `spawn` or `run_inline`.
    /// `queued` is when it began to wait for its limits.
    Start {
        node: NodeId,
        queued: Option<Instant>,
    },
    /// The node's future has ended. The caller must `finish` the node.
    Returned(NodeId, Result<T, Panicked>),
    Skipped(NodeId, Cause),
}

struct Node {
    task: Task,
    /// One more until it has been looked at.
    waiting_for: u32,
    /// The head of its list of dependents.
    first_edge: Option<EdgeId>,
    doomed: Option<Cause>,
}

/// One more than a position in `Scheduler::edges`.
#[derive(Clone, Copy)]
struct EdgeId(NonZeroU32);

impl EdgeId {
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

struct Edge {
    dependent: NodeId,
    until: Until,
    next: Option<EdgeId>,
}

type Return<T> = (NodeId, Result<T, Panicked>);

pub(crate) struct Scheduler<T> {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Nodes from here on were added since the last turn, and may still get edges.
    newest: usize,
    /// The nodes that have not been looked at. They are taken in order, from the range that was added last,
    /// so work that never waits goes through memory once, instead of in waves.
    unseen: Vec<Range<usize>>,
    ready: VecDeque<NodeId>,
    lanes: Lanes,
    returned_inline: Option<Return<T>>,
    sender: mpsc::UnboundedSender<Return<T>>,
    receiver: mpsc::UnboundedReceiver<Return<T>>,
    spawned: usize,
    stop: Stop,
    turns: u32,
}

impl<T: Send + 'static> Scheduler<T> {
    pub fn new(stop: Stop) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            newest: 0,
            unseen: Vec::new(),
            ready: VecDeque::new(),
            lanes: Lanes::default(),
            returned_inline: None,
            sender,
            receiver,
            spawned: 0,
            stop,
            turns: 0,
        }
    }

    /// Makes room for a graph of known size, which growing by doubling would briefly hold twice.
    pub fn reserve(&mut self, nodes: usize, edges: usize) {
        self.nodes.reserve_exact(nodes);
        self.edges.reserve_exact(edges);
    }

    pub fn lanes(&mut self) -> &mut Lanes {
        &mut self.lanes
    }

    pub fn add(&mut self, task: Task) -> NodeId {
        self.nodes.push(Node { task, waiting_for: 1, first_edge: None, doomed: None });
        NodeId::new(self.nodes.len() - 1)
    }

    /// `before` must not have ended, and `dependent` must be new or still waiting for something.
    pub fn order(&mut self, before: NodeId, dependent: NodeId, until: Until) {
        let next = self.nodes[before.index()]
            .first_edge
            .replace(EdgeId(NonZeroU32::MIN.saturating_add(self.edges.len() as u32)));
        self.edges.push(Edge { dependent, until, next });
        self.nodes[dependent.index()].waiting_for += 1;
    }

    /// Runs a node's future as a task of its own.
    pub fn spawn(&mut self, node: NodeId, work: impl Future<Output = T> + Send + 'static) {
        let sender = self.sender.clone();
        self.spawned += 1;
        let task = async move {
            let result = AssertUnwindSafe(work).catch_unwind().await.map_err(|_| Panicked);
            // Nobody listens only if the runtime is shutting down.
            let _ = sender.send((node, result));
        };
        tokio::spawn(task.in_current_span());
    }

    /// Polls a future that seldom waits right here, and makes a task of it only if it does.
    pub fn run_inline(
        &mut self,
        node: NodeId,
        mut work: impl Future<Output = T> + Unpin + Send + 'static,
    ) {
        let poll = || work.poll_unpin(&mut Context::from_waker(Waker::noop()));
        match std::panic::catch_unwind(AssertUnwindSafe(poll)) {
            Ok(Poll::Pending) => self.spawn(node, work),
            Ok(Poll::Ready(output)) => self.returned_inline = Some((node, Ok(output))),
            Err(_) => self.returned_inline = Some((node, Err(Panicked))),
        }
    }

    /// Ends a node that was started, and frees its limits.
    pub fn finish(&mut self, node: NodeId, succeeded: bool) {
        self.free_limits(node);
        self.settle(node, (!succeeded).then_some(Cause::Failed(node)));
    }

    /// Frees a started node's limits while its dependents still wait; but not if the place would go to
    /// something less urgent than they are, which they would then have to wait for.
    pub fn offer_limits(&mut self, node: NodeId) {
        let edges = std::iter::successors(self.nodes[node.index()].first_edge, |edge| {
            self.edges[edge.index()].next
        });
        let dependents =
            edges.map(|edge| self.nodes[self.edges[edge.index()].dependent.index()].task.priority);
        if dependents.max() <= self.lanes.highest_priority() {
            self.free_limits(node);
        }
    }

    /// Frees the limits of a node that was started, until `resume`.
    pub fn suspend(&mut self, node: NodeId) {
        self.nodes[node.index()].task.lane.into_iter().for_each(|lane| self.lanes.release(lane));
    }

    /// Lets a suspended node queue again, to be started or skipped anew.
    pub fn resume(&mut self, node: NodeId) {
        self.ready.push_back(node);
    }

    fn free_limits(&mut self, node: NodeId) {
        if let Some(lane) = self.nodes[node.index()].task.lane.take() {
            self.lanes.release(lane);
        }
    }

    /// The next thing to do, or `None` once every node has ended.
    pub async fn next(&mut self) -> Option<Turn<T>> {
        // Inline work never waits, so it would otherwise starve the tasks that share this thread.
        self.turns = self.turns.wrapping_add(1);
        if self.turns.is_multiple_of(1024) {
            tokio::task::yield_now().await;
        }
        loop {
            if let Some(turn) = self.next_without_waiting() {
                return Some(turn);
            }
            if self.spawned == 0 && self.lanes.is_empty() {
                return None;
            }
            tokio::select! {
                biased;
                Some((node, result)) = self.receiver.recv() => {
                    self.spawned -= 1;
                    return Some(Turn::Returned(node, result));
                }
                () = self.lanes.shared_permit() => {}
                () = self.stop.requested(), if !self.lanes.is_empty() => {}
            }
        }
    }

    /// Free work comes first and returns second, so that all that can be ready is ready when a limited
    /// place is given away.
    fn next_without_waiting(&mut self) -> Option<Turn<T>> {
        if let Some((node, result)) = self.returned_inline.take() {
            return Some(Turn::Returned(node, result));
        }
        if self.newest < self.nodes.len() {
            self.unseen.push(self.newest..self.nodes.len());
            self.newest = self.nodes.len();
        }

        let stopping = self.stop.is_requested();
        if stopping {
            self.ready.extend(self.lanes.drain());
        }
        while let Some(node) = self.ready.pop_front().or_else(|| self.next_unseen()) {
            let Node { task, doomed, .. } = self.nodes[node.index()];
            if let Some(cause) = doomed.or((stopping && !task.is_closer).then_some(Cause::Stopped))
            {
                self.settle(node, Some(cause));
                return Some(Turn::Skipped(node, cause));
            }
            match task.lane.filter(|_| !stopping) {
                Some(lane) if task.is_instant && self.lanes.take_free_place(lane) => {
                    return Some(Turn::Start { node, queued: None });
                }
                Some(lane) => self.lanes.enqueue(lane, node, task.priority),
                None => {
                    self.nodes[node.index()].task.lane = None;
                    return Some(Turn::Start { node, queued: None });
                }
            }
        }
        if let Ok((node, result)) = self.receiver.try_recv() {
            self.spawned -= 1;
            return Some(Turn::Returned(node, result));
        }
        self.lanes.admit().map(|(node, queued)| Turn::Start { node, queued: Some(queued) })
    }

    /// Looks on until it finds a node that waits for nothing.
    fn next_unseen(&mut self) -> Option<NodeId> {
        loop {
            let Some(index) = self.unseen.last_mut()?.next() else {
                self.unseen.pop();
                continue;
            };
            self.nodes[index].waiting_for -= 1;
            if self.nodes[index].waiting_for == 0 {
                return Some(NodeId::new(index));
            }
        }
    }

    fn settle(&mut self, node: NodeId, cause: Option<Cause>) {
        let first_released = self.ready.len();
        let mut next = self.nodes[node.index()].first_edge.take();
        while let Some(edge) = next.map(|index| &self.edges[index.index()]) {
            let dependent = &mut self.nodes[edge.dependent.index()];
            // A failure explains a skip better than the stop that may have followed it.
            if edge.until == Until::Succeeded && !matches!(dependent.doomed, Some(Cause::Failed(_)))
            {
                dependent.doomed = cause.or(dependent.doomed);
            }
            dependent.waiting_for -= 1;
            if dependent.waiting_for == 0 {
                self.ready.push_back(edge.dependent);
            }
            next = edge.next;
        }
        // The list of dependents runs from newest to oldest.
        let (mut low, mut high) = (first_released, self.ready.len());
        while low + 1 < high {
            high -= 1;
            self.ready.swap(low, high);
            low += 1;
        }
    }
}
