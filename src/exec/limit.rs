//! Limits on how many calls run at once.
//!
//! A call may count against several. Whoever waits takes them in one order, which every run agrees
//! on, and keeps what it has taken: its run's own limits, and then the shared ones. So runs that share
//! limits can neither deadlock nor livelock, and none sits on a shared place that it cannot use.

use std::sync::Arc;
use std::task::Poll;
use tokio::sync::{Mutex, Notify, OwnedSemaphorePermit, Semaphore};

fn semaphore(calls: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(calls.clamp(1, Semaphore::MAX_PERMITS)))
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
    /// In the order of their addresses in memory, which is the same for every run.
    shared: Vec<SharedLimit>,
    own: Vec<OwnLimit>,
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
        Self(Arc::new(Limits { shared, own, turn: Mutex::new(()), vacancies }))
    }

    /// Waits for room under every limit. Those who wait here go ahead of a scheduler's queue.
    ///
    /// # Cancel safety
    /// Dropping the future gives back whatever it had taken.
    pub async fn acquire(&self) -> Permit {
        let limits = &*self.0;
        let shared = || limits.shared.iter().map(|limit| &limit.0);
        let own = || limits.own.iter().map(|limit| &limit.0);
        let mut permit = Permit { held: Vec::new(), limits: self.clone() };
        let mut turn = None;
        if !limits.shared.is_empty() {
            turn = Some(limits.turn.lock().await);
            // At first it leaves its run's own room to other calls, in the hope that some will be free.
            permit.wait_for(shared().collect()).await;
            let room: Result<Vec<OwnedSemaphorePermit>, _> =
                own().map(|limit| Arc::clone(limit).try_acquire_owned()).collect();
            match room {
                Ok(room) => {
                    permit.held.extend(room);
                    return permit;
                }
                Err(_) => permit.vacate(),
            }
        }
        permit.wait_for(own().chain(shared()).collect()).await;
        drop(turn);
        permit
    }

    pub fn acquire_if_free(&self) -> Option<Permit> {
        self.try_acquire().ok()
    }

    /// Takes room under every limit, or under none.
    pub(super) fn try_acquire(&self) -> Result<Permit, Full> {
        let limits = &*self.0;
        let mut held = Vec::new();
        for limit in &limits.own {
            held.push(Arc::clone(&limit.0).try_acquire_owned().map_err(|_| Full::Own)?);
        }
        for limit in &limits.shared {
            held.push(Arc::clone(&limit.0).try_acquire_owned().map_err(|_| Full::Shared)?);
        }
        Ok(Permit { held, limits: self.clone() })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Room for one call at a time under a [`LimitSet`], until it is dropped.
pub(crate) struct Permit {
    held: Vec<OwnedSemaphorePermit>,
    limits: LimitSet,
}

impl Permit {
    /// Gives the room up, as its holder must before it waits for anything but its own call.
    pub fn vacate(&mut self) {
        if self.is_held() {
            self.held.clear();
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

    async fn wait_for(&mut self, limits: Vec<&Arc<Semaphore>>) {
        for limit in limits {
            // Acquiring fails only on a closed semaphore, and none is ever closed.
            self.held.extend(Arc::clone(limit).acquire_owned().await);
        }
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
