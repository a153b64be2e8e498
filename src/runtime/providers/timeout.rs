//! Keeping a provider that hangs or panics from harming more than its own call.

use crate::exec::Stop;
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

/// How long a call may still take once providers have been asked to abort.
const ABORT_GRACE: Duration = Duration::from_secs(10);

/// When a run gives up on a call.
pub(crate) struct Timeout {
    pub(super) per_call: Option<Duration>,
    pub(super) stop: Stop,
}

impl Timeout {
    /// Ends when a call that begins now is to be given up, with words for what its provider did.
    pub async fn expired(&self) -> &'static str {
        let deadline = async {
            match self.per_call {
                Some(timeout) => tokio::time::sleep(timeout).await,
                None => std::future::pending().await,
            }
        };
        let abandoned = async {
            self.stop.aborted().await;
            tokio::time::sleep(ABORT_GRACE).await;
        };
        tokio::select! {
            () = deadline => "passed the deadline",
            () = abandoned => "ignored a request to abort",
        }
    }
}

/// Awaits a provider's future, and gives `None` if making or polling it panics.
pub(super) async fn catch_panic<F: Future>(make: impl FnOnce() -> F) -> Option<F::Output> {
    AssertUnwindSafe(async { make().await }).catch_unwind().await.ok()
}
