//! Starting and ending one provider, and what is known of it in between.

use super::timeout::catch_panic;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::provider::{Provider, ProviderFactory, StartRequest};
use crate::value::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio::time::Instant;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) type Started = Result<Arc<dyn Provider>, Diagnostic>;

pub(super) struct Running {
    pub provider: Arc<dyn Provider>,
    /// `None` if it only serves functions or validation.
    pub setup: Option<Setup>,
}

/// How a provider was configured.
#[derive(Clone)]
pub(super) struct Setup {
    pub config: Value,
    pub allows_deferral: bool,
    /// Whether its block depends on no resource, so that no plan can change what it reads.
    pub stands_alone: bool,
    pub at: Instant,
}

/// A provider that a run has had open.
pub(super) struct Used {
    pub running: Running,
    /// Whether a call has failed or been aborted. It may still be at work, or hold credentials that have lapsed.
    pub is_spoiled: bool,
}

impl Running {
    pub fn config(&self) -> Option<&Value> {
        self.setup.as_ref().map(|setup| &setup.config)
    }
}

pub(super) async fn start(
    source: ProviderSource,
    factory: Arc<dyn ProviderFactory>,
    request: StartRequest,
) -> Started {
    let started = catch_panic(|| factory.start(request)).await;
    started.ok_or_else(|| failed_to_start(&source, "panicked"))?
}

/// For one that has been started already.
pub(super) fn as_task(provider: Arc<dyn Provider>) -> JoinHandle<Started> {
    tokio::spawn(std::future::ready(Ok(provider)))
}

pub(super) async fn shut_down(provider: &dyn Provider) {
    let ending = catch_panic(|| provider.shut_down());
    if tokio::time::timeout(SHUTDOWN_TIMEOUT, ending).await != Ok(Some(())) {
        tracing::warn!("a provider panicked or hung while shutting down");
    }
}

pub(super) async fn shut_down_once_started(mut starting: JoinHandle<Started>) {
    match tokio::time::timeout(SHUTDOWN_TIMEOUT, &mut starting).await {
        Ok(Ok(Ok(provider))) => shut_down(&*provider).await,
        _ => starting.abort(),
    }
}

pub(super) fn failed_to_start(source: &ProviderSource, what: &str) -> Diagnostic {
    Code::ProviderUnavailable.error(format!("Provider {source} {what} while starting"))
}
