//! Limits. Nodes that count against the same pools share a lane, so a full pool holds up only its own.

use super::NodeId;
use super::waiting::{Line, Waiting};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use std::cmp::Reverse;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

/// A number of concurrent calls that several runs share, to keep a fleet inside one quota.
/// Clones count against the same limit.
#[derive(Clone, Debug)]
pub struct SharedLimit(Arc<Semaphore>);

impl SharedLimit {
    /// A limit of this many calls at once; zero is taken as one.
    pub fn new(calls: usize) -> Self {
        Self(Arc::new(Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS))))
    }
}

/// One limit of one scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pool(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane(u32);

enum Capacity {
    Own { free: usize },
    Shared { limit: SharedLimit, held: Vec<OwnedSemaphorePermit> },
}

struct Queue {
    pools: Vec<Pool>,
    nodes: Line,
    awaits_permit: bool,
    granted: Option<(Pool, OwnedSemaphorePermit)>,
}

type Grant = (Lane, Pool, Option<OwnedSemaphorePermit>);

#[derive(Default)]
pub(crate) struct Lanes {
    pools: Vec<Capacity>,
    queues: Vec<Queue>,
    queued: usize,
    grants: FuturesUnordered<BoxFuture<'static, Grant>>,
}

impl Lanes {
    pub fn pool(&mut self, calls: usize) -> Pool {
        self.pools.push(Capacity::Own { free: calls.max(1) });
        Pool(self.pools.len() - 1)
    }

    /// The same limit always gives the same pool, so that no call needs two of its permits.
    pub fn shared_pool(&mut self, limit: &SharedLimit) -> Pool {
        let is_same = |pool: &Capacity| matches!(pool, Capacity::Shared { limit: known, .. } if Arc::ptr_eq(&known.0, &limit.0));
        Pool(self.pools.iter().position(is_same).unwrap_or_else(|| {
            self.pools.push(Capacity::Shared { limit: limit.clone(), held: Vec::new() });
            self.pools.len() - 1
        }))
    }

    pub fn lane(&mut self, mut pools: Vec<Pool>) -> Lane {
        pools.sort_unstable_by_key(|pool| pool.0);
        pools.dedup();
        let index =
            self.queues.iter().position(|queue| queue.pools == pools).unwrap_or_else(|| {
                self.queues.push(Queue {
                    pools,
                    nodes: Line::default(),
                    awaits_permit: false,
                    granted: None,
                });
                self.queues.len() - 1
            });
        Lane(index as u32)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queued == 0
    }

    pub(super) fn highest_priority(&self) -> Option<u64> {
        self.queues
            .iter()
            .filter_map(|queue| queue.nodes.peek())
            .map(|waiting| waiting.priority)
            .max()
    }

    pub(super) fn enqueue(&mut self, lane: Lane, node: NodeId, priority: u64) {
        self.queues[lane.0 as usize].nodes.push(Waiting {
            priority,
            node: Reverse(node),
            since: Instant::now(),
        });
        self.queued += 1;
    }

    /// Empties the queues, and leaves the line at every shared limit.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = NodeId> {
        self.queued = 0;
        self.grants.clear();
        self.queues.iter_mut().flat_map(|queue| {
            queue.granted = None;
            queue.nodes.drain().map(|waiting| waiting.node.0)
        })
    }

    /// Takes the most urgent node that all its pools have room for, and that room.
    pub(super) fn admit(&mut self) -> Option<(NodeId, Instant)> {
        while let Some(lane) = self.most_urgent() {
            if self.reserve(lane) {
                let Waiting { node: Reverse(node), since, .. } =
                    self.queues[lane.0 as usize].nodes.pop()?;
                self.queued -= 1;
                return Some((node, since));
            }
        }
        // A call that waits on one limit holds no other.
        self.queues.iter_mut().for_each(|queue| queue.granted = None);
        None
    }

    pub(super) fn take_free_place(&mut self, lane: Lane) -> bool {
        self.is_open(&self.queues[lane.0 as usize]) && self.reserve(lane)
    }

    fn is_open(&self, queue: &Queue) -> bool {
        let is_full = |pool: &Pool| matches!(self.pools[pool.0], Capacity::Own { free: 0 });
        !queue.awaits_permit && !queue.pools.iter().any(is_full)
    }

    fn most_urgent(&self) -> Option<Lane> {
        let open = self.queues.iter().zip(0..).filter(|(queue, _)| self.is_open(queue));
        open.filter_map(|(queue, index)| Some((queue.nodes.peek()?, index)))
            .max()
            .map(|(_, index)| Lane(index))
    }

    /// Takes a place in each of the lane's pools, or takes none and joins the line at the shared one that is full.
    fn reserve(&mut self, lane: Lane) -> bool {
        let queue = &mut self.queues[lane.0 as usize];
        let mut granted = queue.granted.take();
        let mut permits = Vec::new();
        for &pool in &queue.pools {
            let Capacity::Shared { limit, .. } = &self.pools[pool.0] else { continue };
            let ours = granted.take_if(|(of, _)| *of == pool).map(|(_, permit)| permit);
            let Some(permit) = ours.or_else(|| Arc::clone(&limit.0).try_acquire_owned().ok())
            else {
                let turn = Arc::clone(&limit.0).acquire_owned();
                self.grants.push(Box::pin(async move { (lane, pool, turn.await.ok()) }));
                queue.awaits_permit = true;
                return false;
            };
            permits.push(permit);
        }
        let mut permits = permits.into_iter();
        for pool in &queue.pools {
            match &mut self.pools[pool.0] {
                Capacity::Own { free } => *free -= 1,
                Capacity::Shared { held, .. } => held.extend(permits.next()),
            }
        }
        true
    }

    pub(super) fn release(&mut self, lane: Lane) {
        for pool in &self.queues[lane.0 as usize].pools {
            match &mut self.pools[pool.0] {
                Capacity::Own { free } => *free += 1,
                Capacity::Shared { held, .. } => drop(held.pop()),
            }
        }
    }

    /// Waits until some lane's turn has come at a shared limit; for ever, if none is in line.
    pub(super) async fn shared_permit(&mut self) {
        let Some((lane, pool, permit)) = self.grants.next().await else {
            return std::future::pending().await;
        };
        let queue = &mut self.queues[lane.0 as usize];
        queue.awaits_permit = false;
        queue.granted = permit.map(|permit| (pool, permit));
    }
}
