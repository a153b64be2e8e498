//! Planning the instances of one block at once.

use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::runtime::Services;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

/// Enough to keep the calls and the computing threads busy, and few enough to cost no memory.
pub(super) fn window(services: &Services) -> usize {
    services.settings.parallelism.saturating_mul(2).max(256)
}

/// Runs the pieces of work concurrently, and hands over the results as they come. After a stop, no more begin.
///
/// They share the caller's task: evaluation and providers do their work elsewhere, and what is left costs
/// less than moving it to another thread.
pub(in crate::plan) async fn fan_out<T>(
    services: &Services,
    mut work: impl Iterator<Item = impl Future<Output = Result<T, Diagnostics>>>,
    mut take: impl FnMut(Result<T, Diagnostics>),
) {
    let window = window(services);
    let mut running = FuturesUnordered::new();
    let mut is_stopping = false;
    loop {
        // Many begin at once, since waking a thread for each would cost more than its evaluation.
        if running.len() <= window && !is_stopping {
            is_stopping = services.stop.is_requested();
            // After a stop one more begins, and reports that for all that are left out.
            running.extend(work.by_ref().take(if is_stopping { 1 } else { window }));
        }
        match running.next().await {
            Some(result) => take(result),
            None => return,
        }
    }
}

pub(super) fn panicked() -> Diagnostic {
    Code::Internal.error("Internal error").with_detail("A step of the plan panicked.")
}
