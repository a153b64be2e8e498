//! The one way in which a run calls a provider: under its limits, with a deadline, and proof against
//! a panic.

use super::lifecycle::{Running, Setup, Used};
use super::locate::locate;
use super::policy::CallPolicy;
use crate::addr::{ProviderAddr, ProviderSource};
use crate::analysis::ProviderId;
use crate::config::Body;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::Permit;
use crate::provider::{Call, Provider, Reply};
use crate::schema::{ProviderSchema, Violation};
use crate::value::Value;
use futures::FutureExt;
use futures::future::{Either, select};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tracing::Instrument;

/// One running instance of one provider configuration.
pub(crate) struct Client {
    pub(super) id: ProviderId,
    pub addr: ProviderAddr,
    pub schema: Arc<ProviderSchema>,
    pub(super) provider: Arc<dyn Provider>,
    setup: Option<Setup>,
    is_spoiled: AtomicBool,
    pub policy: Arc<CallPolicy>,
}

impl Client {
    pub(super) fn new(
        id: ProviderId,
        addr: ProviderAddr,
        schema: Arc<ProviderSchema>,
        Used { running: Running { provider, setup }, is_spoiled }: Used,
        policy: Arc<CallPolicy>,
    ) -> Self {
        Self { id, addr, schema, provider, setup, is_spoiled: is_spoiled.into(), policy }
    }

    /// Keeps the provider from serving another session.
    pub(super) fn spoil(&self) {
        self.is_spoiled.store(true, Ordering::Relaxed);
    }

    pub(super) fn as_used(&self) -> Used {
        let running = Running { provider: Arc::clone(&self.provider), setup: self.setup.clone() };
        Used { running, is_spoiled: self.is_spoiled.load(Ordering::Relaxed) }
    }

    /// Waits for room for calls about a type of resource, or about none.
    pub async fn admit(&self, type_name: Option<&str>) -> Result<Permit, Diagnostic> {
        let limits = self.policy.limits.of(self.addr.source(), type_name);
        let permit = self.policy.timeout.stop.unless_aborted(limits.acquire()).await;
        permit.ok_or_else(|| Code::Stopped.error("Aborted while a call waited for its turn"))
    }

    pub fn admit_if_free(&self, type_name: Option<&str>) -> Option<Permit> {
        self.policy.limits.of(self.addr.source(), type_name).acquire_if_free()
    }

    pub async fn validate_config(
        &self,
        permit: &Permit,
        config: &Value,
        body: Option<&Body>,
    ) -> Result<(), Diagnostics> {
        let unmarked = config.unmarked();
        let reply =
            self.call(permit, "validate_provider", &self.addr, |it| it.validate_provider(unmarked));
        let located = |diagnostic| locate(diagnostic, body, &self.addr, config).retryable(false);
        self.accept(reply.await, located)
    }

    pub(super) async fn configure(
        &self,
        config: &Value,
        body: Option<&Body>,
    ) -> Result<(), Diagnostics> {
        let permit = self.admit(None).await?;
        self.validate_config(&permit, config, body).await?;
        let unmarked = config.unmarked();
        let reply = self.call(&permit, "configure", &self.addr, |it| it.configure(unmarked)).await;
        self.accept(reply, |diagnostic| locate(diagnostic, body, &self.addr, config))
    }

    /// The permit shows that the call has room under the limits.
    pub(super) fn call<'a, T>(
        &'a self,
        _: &Permit,
        method: &'static str,
        subject: &(dyn Display + Sync),
        call: impl FnOnce(&'a dyn Provider) -> Call<'a, T>,
    ) -> impl Future<Output = Reply<T>> {
        self.call_at_once(method, subject, call)
    }

    /// Only for renewing and closing a lease, which would lapse or leak if it waited for a limit.
    ///
    /// The request is handed over here and now, so that no caller's future needs room for it.
    pub(super) fn call_at_once<'a, T>(
        &'a self,
        method: &'static str,
        subject: &(dyn Display + Sync),
        call: impl FnOnce(&'a dyn Provider) -> Call<'a, T>,
    ) -> impl Future<Output = Reply<T>> {
        let span = tracing::debug_span!("provider_call", method, provider = %self.addr, %subject);
        let begun = span.in_scope(|| catch_unwind(AssertUnwindSafe(|| call(&*self.provider))));
        self.reply(method, begun.ok()).instrument(span)
    }

    /// A panic or a missed deadline gives a lost reply. There is no `call` if making it panicked.
    async fn reply<T>(&self, method: &str, call: Option<Call<'_, T>>) -> Reply<T> {
        let Some(call) = call else { return self.lost(method, "Provider panicked", "panicked") };
        let answer = AssertUnwindSafe(call).catch_unwind();
        // The timers are boxed, and made only for a call that waits, so that quick calls stay small.
        let expired = pin!(async { Box::pin(self.policy.timeout.expired()).await });
        match select(answer, expired).await {
            Either::Left((Ok(reply), _)) => {
                if reply.diagnostics.has_errors() {
                    self.spoil();
                }
                reply
            }
            Either::Left((Err(_), _)) => self.lost(method, "Provider panicked", "panicked"),
            Either::Right((what, _)) => self.lost(method, "Provider did not answer", what),
        }
    }

    fn lost<T>(&self, method: &str, summary: &str, what: &str) -> Reply<T> {
        self.spoil();
        let detail =
            format!("The provider {} {what} during its {method} call.", self.addr.source());
        Reply::lost(Code::ProviderUnavailable.error(summary).with_detail(detail))
    }

    /// The reply's value, unless it has errors. Its warnings join the run's.
    pub(super) fn accept<T>(
        &self,
        reply: Reply<T>,
        locate: impl Fn(Diagnostic) -> Diagnostic,
    ) -> Result<T, Diagnostics> {
        let located =
            reply.diagnostics.map(|diagnostic| locate(diagnostic.or_code(Code::Provider)));
        let errors = self.policy.reporter.keep_warnings(located);
        match reply.value {
            Some(value) => errors.or_ok(value),
            None if errors.is_empty() => {
                Err(locate(Code::ProviderContract.error("Provider gave no answer")).into())
            }
            None => Err(errors),
        }
    }
}

/// The error for an answer that breaks the protocol.
pub(crate) fn contract_violation(
    source: &ProviderSource,
    summary: &str,
    violation: &Violation,
) -> Diagnostic {
    Code::ProviderContract
        .error(summary)
        .with_detail(format!("{violation}.\nThis is a fault in the provider {source}."))
}
