//! Calling a provider, so that nothing it does can harm more than its own call.

use super::Run;
use crate::addr::ProviderAddr;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{Call, Provider, Reply};
use crate::schema::ProviderSchema;
use crate::value::Value;
use futures::FutureExt;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tracing::Instrument;

/// How long a call may still take once providers have been asked to abort.
const ABORT_GRACE: Duration = Duration::from_secs(10);

/// One running instance of one provider configuration.
pub(crate) struct Client {
    pub addr: ProviderAddr,
    pub schema: Arc<ProviderSchema>,
    pub(super) provider: Arc<dyn Provider>,
    /// What it was configured with; `None` if it only serves functions or validation.
    pub(super) config: Option<Value>,
}

/// Awaits a provider's future, and gives `None` if making or polling it panics.
pub(super) async fn contained<F: Future>(make: impl FnOnce() -> F) -> Option<F::Output> {
    AssertUnwindSafe(async { make().await }).catch_unwind().await.ok()
}

impl Run {
    /// Makes one call in a span of its own. A panic or a missed deadline gives a lost reply.
    pub async fn call<'a, T>(
        &self,
        client: &'a Client,
        method: &'static str,
        subject: &(dyn Display + Sync),
        call: impl FnOnce(&'a dyn Provider) -> Call<'a, T>,
    ) -> Reply<T> {
        let span = tracing::debug_span!("provider_call", method, provider = %client.addr, %subject);
        let lost = |summary: &str, what: &str| {
            let detail =
                format!("The provider {} {what} during its {method} call.", client.addr.source());
            Reply::lost(Diagnostic::error(summary).with_detail(detail))
        };
        let mut answer = std::pin::pin!(contained(|| call(&*client.provider)).instrument(span));
        // The timers are boxed, and made only for a call that waits, so that quick calls stay small.
        let answer = match futures::poll!(&mut answer) {
            std::task::Poll::Ready(answer) => answer,
            std::task::Poll::Pending => tokio::select! {
                biased;
                answer = answer => answer,
                why = Box::pin(self.patience_ends()) => return lost("Provider did not answer", why),
            },
        };
        answer.unwrap_or_else(|| lost("Provider panicked", "panicked"))
    }

    pub(super) async fn patience_ends(&self) -> &'static str {
        let deadline = async {
            match self.settings.call_timeout {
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

    /// The reply's value, unless it has errors. Its warnings join the run's.
    pub fn accept<T>(
        &self,
        reply: Reply<T>,
        locate: impl Fn(Diagnostic) -> Diagnostic,
    ) -> Result<T, Diagnostics> {
        let errors = self.keep_warnings(reply.diagnostics.map(&locate));
        match reply.value {
            Some(value) => errors.or_ok(value),
            None if errors.is_empty() => {
                Err(locate(Diagnostic::error("Provider gave no answer")).into())
            }
            None => Err(errors),
        }
    }
}
