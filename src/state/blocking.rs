//! Keeps slow work off the async threads.

use tokio::task::{JoinError, spawn_blocking};

/// Work on no more objects than this is quicker than a trip to another thread.
const SMALL: usize = 2_000;

/// Runs blocking work on another thread, as if it ran here.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Runs work whose cost grows with a number of objects, on another thread if they are many.
pub(super) async fn compute<T: Send + 'static>(
    objects: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if objects <= SMALL { work() } else { blocking(work).await }
}
