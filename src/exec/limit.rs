//! Limits on how many calls run at once.
//!
//! A call may count against several. Whoever waits takes them in one order, which every run agrees
//! on, and keeps what it has taken: its run's own limits, and then the shared ones. So runs that share
//! limits can neither deadlock nor livelock, and none sits on a shared place that it cannot use.

use std::ops::Range;
use std::sync::Arc;
use std::task::Poll;
use tokio::sync::{Mutex, Notify, Semaphore, SemaphorePermit};

fn semaphore(calls: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS)))
}

fn try_take(limit: &Semaphore) -> bool {
    limit.try_acquire().map(SemaphorePermit::forget).is_ok()
}

fn give_back(limits: &[Arc<Semaphore>]) {
    for limit in limits {
        limit.add_permits(1);
    }
}

/// A number of concurrent calls that several runs share, to keep a fleet inside one quota.
/// Clones count against the same limit.
#[derive(Clone, Debug)]
pub struct SharedLimit(Arc<Semaphore>);

impl SharedLimit {
    /// A limit of this many calls at once; zero is taken as one.
    pub fn new(calls: usize) -> Self {
        Self(semaphore(calls))
    }
}

/// A limit of one run.
#[derive(Clone)]
pub(crate) struct OwnLimit(Arc<Semaphore>);

impl OwnLimit {
    pub fn new(calls: usize) -> Self {
        Self(semaphore(calls))
    }
}

/// Tells a run's scheduler that one of the run's own limits may have room again.
#[derive(Clone, Default)]
pub(crate) struct Vacancies(Arc<Notify>);

impl Vacancies {
    pub(super) async fn next(&self) {
        self.0.notified().await;
    }
}

/// All the limits that one kind of call counts against. Clones are the same set.
#[derive(Clone)]
pub(crate) struct LimitSet(Arc<Limits>);

struct Limits {
    /// The run's own, and then the shared ones in the order of their addresses, which is the same for every run.
    all: Vec<Arc<Semaphore>>,
    /// How many are the run's own.
    own: usize,
    /// Lets one waiter at a time take shared limits, so that a run does not hoard them.
    turn: Mutex<()>,
    vacancies: Vacancies,
}

/// Which kind of limit had no room.
pub(super) enum Full {
    Own,
    Shared,
}

impl LimitSet {
    /// All the sets of a run must list its own limits in one order. The narrowest should come first:
    /// holding that while waiting for a broader one keeps back no call that could otherwise run.
    pub fn new(own: Vec<OwnLimit>, mut shared: Vec<SharedLimit>, vacancies: Vacancies) -> Self {
        shared.sort_by_key(|limit| Arc::as_ptr(&limit.0));
        shared.dedup_by_key(|limit| Arc::as_ptr(&limit.0));
        let count = own.len();
        let all = own.into_iter().map(|it| it.0).chain(shared.into_iter().map(|it| it.0)).collect();
        Self(Arc::new(Limits { all, own: count, turn: Mutex::new(()), vacancies }))
    }

    /// Waits for room under every limit. Those who wait here go ahead of a scheduler's queue.
    ///
    /// # Cancel safety
    /// Dropping the future gives back whatever it had taken.
    pub async fn acquire(&self) -> Permit {
        let limits = &*self.0;
        let mut permit = Permit { held: limits.own..limits.own, limits: self.clone() };
        let mut turn = None;
        if limits.own < limits.all.len() {
            turn = Some(limits.turn.lock().await);
            // At first it leaves its run's own room to other calls, in the hope that some will be free.
            permit.wait_for_rest().await;
            if permit.take_own() {
                return permit;
            }
            permit.vacate();
        }
        permit.held = 0..0;
        permit.wait_for_rest().await;
        drop(turn);
        permit
    }

    pub fn acquire_if_free(&self) -> Option<Permit> {
        self.try_acquire().ok()
    }

    /// Takes room under every limit, or under none.
    pub(super) fn try_acquire(&self) -> Result<Permit, Full> {
        let limits = &*self.0;
        for (position, limit) in limits.all.iter().enumerate() {
            if !try_take(limit) {
                give_back(&limits.all[..position]);
                return Err(if position < limits.own { Full::Own } else { Full::Shared });
            }
        }
        Ok(Permit { held: 0..limits.all.len(), limits: self.clone() })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Room for one call at a time under a [`LimitSet`], until it is dropped.
pub(crate) struct Permit {
    /// The positions of the limits that it has taken.
    held: Range<usize>,
    limits: LimitSet,
}

impl Permit {
    /// Gives the room up, as its holder must before it waits for anything but its own call.
    pub fn vacate(&mut self) {
        if self.is_held() {
            give_back(&self.limits.0.all[std::mem::take(&mut self.held)]);
            self.limits.0.vacancies.0.notify_one();
        }
    }

    /// Waits for room again, ahead of the steps that have not started.
    pub async fn regain(&mut self) {
        self.vacate();
        *self = self.limits.acquire().await;
    }

    /// Awaits something other than a call, and gives the room up unless that is ready at once.
    pub async fn vacating_for<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Poll::Ready(output) = futures::poll!(&mut work) {
            return output;
        }
        self.vacate();
        work.await
    }

    /// Says whether it has room, after taking any that is free.
    pub fn try_regain(&mut self) -> bool {
        if !self.is_held()
            && let Ok(permit) = self.limits.try_acquire()
        {
            *self = permit;
        }
        self.is_held()
    }

    /// Takes the limits that follow those it holds.
    async fn wait_for_rest(&mut self) {
        for limit in &self.limits.0.all[self.held.end..] {
            // Acquiring fails only on a closed semaphore, and none is ever closed.
            _ = limit.acquire().await.map(SemaphorePermit::forget);
            self.held.end += 1;
        }
    }

    /// Takes the limits before those it holds, for as long as they have room. Says whether all had.
    fn take_own(&mut self) -> bool {
        while self.held.start > 0 && try_take(&self.limits.0.all[self.held.start - 1]) {
            self.held.start -= 1;
        }
        self.held.start == 0
    }

    /// Moves the room to a new permit, and leaves this one with none.
    pub(super) fn take(&mut self) -> Self {
        Self { held: std::mem::take(&mut self.held), limits: self.limits.clone() }
    }

    pub fn is_held(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.vacate();
    }
}
