//! Planning the instances of one block at once.

use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::Turns;
use crate::runtime::Services;
use futures::stream::FuturesUnordered;
use futures::{Stream, StreamExt};
use std::task::Poll;

/// Enough to keep the calls and the computing threads busy, and few enough to cost no memory.
pub(super) fn window(services: &Services) -> usize {
    services.settings.parallelism.saturating_mul(2).max(256)
}

/// Runs the pieces of work concurrently, and hands over the results as they come. After a stop, no more begin.
///
/// They share the caller's task: evaluation and providers do their work elsewhere, and what is left costs
/// less than moving it to another thread. A piece that never waits has ended before the next is made.
pub(in crate::plan) async fn fan_out<T>(
    services: &Services,
    work: impl Stream<Item = impl Future<Output = Result<T, Diagnostics>> + Unpin>,
    mut take: impl FnMut(Result<T, Diagnostics>),
) {
    let window = window(services);
    let mut work = std::pin::pin!(work);
    let mut running = FuturesUnordered::new();
    let mut has_more = true;
    let mut turns = Turns::default();
    loop {
        turns.take().await;
        tokio::select! {
            biased;
            Some(result) = running.next(), if !running.is_empty() => take(result),
            piece = work.next(), if has_more && running.len() < window => {
                // After a stop one more begins, and reports that for all that are left out.
                has_more = piece.is_some() && !services.stop.is_requested();
                let Some(mut piece) = piece else { continue };
                match futures::poll!(&mut piece) {
                    Poll::Ready(result) => take(result),
                    Poll::Pending => running.push(piece),
                }
            }
            else => return,
        }
    }
}

pub(super) fn panicked() -> Diagnostic {
    Code::Internal.error("Internal error").with_detail("A step of the plan panicked.")
}
