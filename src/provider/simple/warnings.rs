//! Warnings from a simple provider, whose methods give only a value or a failure.

use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::Reply;
use std::cell::RefCell;

tokio::task_local! {
    /// Those of the call that is being answered.
    static WARNINGS: RefCell<Diagnostics>;
}

/// Adds a warning to the call that a [`SimpleProvider`](super::SimpleProvider) is answering, whether that
/// then succeeds or fails. An error that is given here counts as a warning.
///
/// It works in `connect` and in each method of a [`Resource`](super::Resource) or a
/// [`DataSource`](super::DataSource). A function, or a task or thread that a method starts, has no call
/// to add to, so there the warning's summary goes to `tracing`.
///
/// ```
/// use opgraph::{diag::Diagnostic, provider};
///
/// provider::warn(Diagnostic::warning("This size is being retired").with_attribute("size"));
/// ```
pub fn warn(warning: Diagnostic) {
    let warning = warning.into_warning();
    if WARNINGS.try_with(|warnings| warnings.borrow_mut().push(warning.clone())).is_err() {
        tracing::warn!(summary = warning.summary(), "a provider warned outside any call");
    }
}

/// The reply, with the warnings that were given while it was made.
pub(super) fn collect<T>(call: impl FnOnce() -> Reply<T>) -> Reply<T> {
    WARNINGS.sync_scope(RefCell::default(), || add_to(call()))
}

pub(super) async fn collect_async<T>(call: impl Future<Output = Reply<T>>) -> Reply<T> {
    WARNINGS.scope(RefCell::default(), async { add_to(call.await) }).await
}

/// Only for use within a scope.
fn add_to<T>(reply: Reply<T>) -> Reply<T> {
    WARNINGS.with(RefCell::take).into_iter().fold(reply, Reply::with_diagnostic)
}
