//! Planning the instances of one block at once.

use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::runtime::Services;
use tokio::task::JoinSet;
use tracing::Instrument;

/// Enough tasks to keep the calls and the computing threads busy, and few enough to cost no memory.
pub(super) fn window(services: &Services) -> usize {
    services.settings.parallelism.saturating_mul(2).max(256)
}

/// Runs each piece of work as a task, and hands over the results as they come. After a stop, no more begin.
pub(in crate::plan) async fn fan_out<T: Send + 'static>(
    services: &Services,
    work: impl Iterator<Item = impl Future<Output = Result<T, Diagnostics>> + Send + 'static>,
    mut take: impl FnMut(Result<T, Diagnostics>),
) {
    let mut work = work.peekable();
    let mut tasks = JoinSet::new();
    loop {
        while tasks.len() < window(services)
            && let Some(next) = work.next()
        {
            // The last needs no task of its own, and most blocks have just one instance. After a stop
            // it reports that, for all that are left out.
            if work.peek().is_none() || services.stop.is_requested() {
                take(next.await);
                while let Some(ended) = tasks.join_next().await {
                    take(ended.unwrap_or_else(|_| Err(panicked().into())));
                }
                return;
            }
            tasks.spawn(next.in_current_span());
        }
        match tasks.join_next().await {
            Some(ended) => take(ended.unwrap_or_else(|_| Err(panicked().into()))),
            None => return,
        }
    }
}

pub(super) fn panicked() -> Diagnostic {
    Code::Internal.error("Internal error").with_detail("A step of the plan panicked.")
}
