//! Asking a run to end early.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use tokio::sync::Notify;

const REQUESTED: u8 = 1;
const ABORTED: u8 = 2;

/// Stops the runs that it is given to. Clones are the same handle, and it cannot be reset.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    own: Arc<Signal>,
    parent: Option<Arc<Signal>>,
}

#[derive(Debug, Default)]
struct Signal {
    level: AtomicU8,
    raised: Notify,
}

impl Signal {
    fn raise(&self, level: u8) {
        self.level.fetch_max(level, Ordering::SeqCst);
        self.raised.notify_waiters();
    }

    fn has_reached(&self, level: u8) -> bool {
        self.level.load(Ordering::SeqCst) >= level
    }

    async fn reached(&self, level: u8) {
        loop {
            let raised = self.raised.notified();
            if self.has_reached(level) {
                return;
            }
            raised.await;
        }
    }
}

impl Stop {
    /// A handle that has not been used yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts nothing new. Running calls end and are recorded, and all that was opened is closed.
    pub fn request(&self) {
        self.own.raise(REQUESTED);
    }

    /// Also asks providers to cut their running calls short. A call that has not answered ten seconds
    /// later is given up, and its change stays pending.
    pub fn abort(&self) {
        self.own.raise(ABORTED);
    }

    /// Whether `request` or `abort` has been called.
    pub fn is_requested(&self) -> bool {
        self.has_reached(REQUESTED)
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.has_reached(ABORTED)
    }

    /// One run's handle: it follows this one, but stopping it leaves this one alone.
    pub(crate) fn child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Arc::clone(&self.own)) }
    }

    pub(crate) async fn requested(&self) {
        self.reached(REQUESTED).await;
    }

    pub(crate) async fn aborted(&self) {
        self.reached(ABORTED).await;
    }

    /// The output of `work`, unless a stop is requested before it ends.
    pub(crate) async fn unless_requested<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.unless(REQUESTED, work).await
    }

    pub(crate) async fn unless_aborted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.unless(ABORTED, work).await
    }

    async fn unless<T>(&self, level: u8, work: impl Future<Output = T>) -> Option<T> {
        if self.has_reached(level) {
            return None;
        }
        tokio::select! {
            biased;
            output = work => Some(output),
            () = self.reached(level) => None,
        }
    }

    fn has_reached(&self, level: u8) -> bool {
        self.own.has_reached(level)
            || self.parent.as_ref().is_some_and(|parent| parent.has_reached(level))
    }

    async fn reached(&self, level: u8) {
        let parent = self.parent.as_ref().unwrap_or(&self.own);
        tokio::select! {
            () = self.own.reached(level) => {}
            () = parent.reached(level) => {}
        }
    }
}
