//! Asking an engine's hooks, in the order in which they were added.

use super::hook::{Decision, Effect, FailedCall, Hook, Intent};
use crate::diag::{Code, Diagnostic, Diagnostics};
use futures::FutureExt;
use futures::future::BoxFuture;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

type Answer<'a, T> = BoxFuture<'a, Result<T, Diagnostic>>;

/// A [`Hook`] of any type, whose panics become errors.
trait Guarded: Send + Sync {
    fn before<'a>(&'a self, intent: &'a Intent) -> Answer<'a, Decision>;
    fn after<'a>(&'a self, intent: &'a Intent, effect: &'a Effect) -> Answer<'a, ()>;
    fn retry<'a>(&'a self, call: &'a FailedCall) -> Answer<'a, Option<Duration>>;
}

impl<H: Hook> Guarded for H {
    fn before<'a>(&'a self, intent: &'a Intent) -> Answer<'a, Decision> {
        guarded("before", async move { Ok(Hook::before(self, intent).await) })
    }

    fn after<'a>(&'a self, intent: &'a Intent, effect: &'a Effect) -> Answer<'a, ()> {
        guarded("after", async move { Hook::after(self, intent, effect).await })
    }

    fn retry<'a>(&'a self, call: &'a FailedCall) -> Answer<'a, Option<Duration>> {
        guarded("retry", async move { Ok(Hook::retry(self, call).await) })
    }
}

fn guarded<'a, T>(
    method: &'static str,
    answer: impl Future<Output = Result<T, Diagnostic>> + Send + 'a,
) -> Answer<'a, T> {
    let panicked = move |_| {
        let detail = format!("One of the host's hooks panicked in its `{method}` method.");
        Err(Code::Hook.error("Hook panicked").with_detail(detail))
    };
    AssertUnwindSafe(answer).catch_unwind().map(move |ended| ended.unwrap_or_else(panicked)).boxed()
}

#[derive(Clone, Default)]
pub(crate) struct Hooks(Vec<Arc<dyn Guarded>>);

impl Hooks {
    pub fn push(&mut self, hook: impl Hook) {
        self.0.push(Arc::new(hook));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first that does not say "go" decides.
    pub async fn before(&self, intent: &Intent) -> Decision {
        for hook in &self.0 {
            match hook.before(intent).await {
                Ok(Decision::Go) => {}
                Ok(Decision::Skip) => return Decision::Skip,
                Ok(Decision::Fail(error)) | Err(error) => return Decision::Fail(own(error)),
            }
        }
        Decision::Go
    }

    /// Each is told, whatever the others make of it.
    pub async fn after(&self, intent: &Intent, effect: &Effect) -> Diagnostics {
        let mut errors = Diagnostics::new();
        for hook in &self.0 {
            errors.extend(hook.after(intent, effect).await.err().map(own));
        }
        errors
    }

    pub async fn retry(&self, call: &mut FailedCall) -> Result<(), Diagnostic> {
        for hook in &self.0 {
            call.pause = hook.retry(call).await?;
        }
        Ok(())
    }
}

fn own(error: Diagnostic) -> Diagnostic {
    error.into_error().or_code(Code::Hook)
}
