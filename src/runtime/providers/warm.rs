//! Providers that outlive the run which started them.

use super::lifecycle::{Running, Setup, Started, as_task, shut_down, shut_down_once_started};
use crate::exec::lock;
use crate::provider::{ProviderFactory, StartRequest};
use futures::future::join_all;
use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::Instant;

const DEFAULT_CAPACITY: usize = 16;
/// How long a provider that is not configured waits to be used.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// Providers that stay running from one run to the next, for any engine that is
/// [given](crate::Engine::provider_pool) the pool. Clones hold the same providers.
///
/// A provider goes only to a run with the same package, folder, environment and tokio runtime. By default
/// none is configured twice: for each that a run uses up, the pool starts another, which waits for up to
/// 15 minutes. Dropping the last clone ends them all in the background.
#[derive(Clone)]
#[must_use]
pub struct ProviderPool {
    /// Oldest first.
    waiting: Arc<Mutex<VecDeque<Waiting>>>,
    capacity: usize,
    configured_age: Duration,
}

/// All that a provider's process has from its start.
pub(super) struct Origin {
    factory: Arc<dyn ProviderFactory>,
    package: Option<String>,
    request: StartRequest,
    /// The device and inode, since a folder may be made again under its old name.
    folder: Option<(u64, u64)>,
    /// It drives the connection.
    runtime: tokio::runtime::Id,
}

impl Origin {
    pub fn new(
        factory: Arc<dyn ProviderFactory>,
        package: Option<String>,
        request: StartRequest,
    ) -> Self {
        let folder = std::path::Path::new(".").join(request.base_dir()).metadata().ok();
        let folder = folder.map(|folder| (folder.dev(), folder.ino()));
        Self { factory, package, request, folder, runtime: tokio::runtime::Handle::current().id() }
    }

    fn is_same(&self, other: &Self) -> bool {
        let is_same_program = match (&self.package, &other.package) {
            (None, None) => Arc::ptr_eq(&self.factory, &other.factory),
            (ours, theirs) => ours == theirs,
        };
        is_same_program
            && self.folder == other.folder
            && self.runtime == other.runtime
            && self.request.base_dir == other.request.base_dir
            && self.request.env == other.request.env
    }
}

/// A task holds the provider. It gives it up when claimed, and ends it on expiry or when this is dropped.
struct Waiting {
    origin: Arc<Origin>,
    setup: Option<Setup>,
    claim: oneshot::Sender<()>,
    task: JoinHandle<Option<JoinHandle<Started>>>,
}

impl Waiting {
    fn new(origin: &Arc<Origin>, starting: JoinHandle<Started>, until: Instant) -> Self {
        let (claim, claimed) = oneshot::channel();
        let task = tokio::spawn(async move {
            if let Ok(Ok(())) = tokio::time::timeout_at(until, claimed).await {
                return Some(starting);
            }
            shut_down_once_started(starting).await;
            None
        });
        Self { origin: Arc::clone(origin), setup: None, claim, task }
    }

    /// `None` if it has expired, failed to start, or died.
    async fn claim(self) -> Option<Running> {
        self.claim.send(()).ok()?;
        let provider = self.task.await.ok()??.await.ok()?.ok()?;
        if !provider.is_alive() {
            shut_down(&*provider).await;
            return None;
        }
        Some(Running { provider, setup: self.setup })
    }
}

impl Default for ProviderPool {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for ProviderPool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ProviderPool").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}

impl ProviderPool {
    /// An empty pool, which keeps up to 16 providers and none that is configured.
    pub fn new() -> Self {
        Self { waiting: Arc::default(), capacity: DEFAULT_CAPACITY, configured_age: Duration::ZERO }
    }

    /// The most providers that wait in it. One more ends the one that has waited longest.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Also keeps configured providers, for runs with the same configuration, until this long after each
    /// was configured. Choose less than the life of the credentials that they fetch.
    ///
    /// One is not kept if its block depends on any resource or data source, or if one of its calls has
    /// failed or been aborted.
    pub fn keep_configured(self, age: Duration) -> Self {
        Self { configured_age: age, ..self }
    }

    /// Ends the providers that are waiting, and waits for that. Runs that end later fill the pool again.
    pub async fn shut_down(&self) {
        let waiting = std::mem::take(&mut *lock(&self.waiting));
        let tasks: Vec<_> = waiting.into_iter().map(|waiting| waiting.task).collect();
        join_all(tasks).await;
    }

    pub(super) fn has_any(&self, origin: &Origin) -> bool {
        self.count(origin) > 0
    }

    /// Whether another from this origin would push out none but those of other origins.
    pub(super) fn has_room(&self, origin: &Origin) -> bool {
        self.count(origin) < self.capacity
    }

    /// Takes one that is configured in this way, or with `None` not at all.
    pub(super) async fn take(&self, origin: &Origin, wanted: Option<&Setup>) -> Option<Running> {
        let fits = |waiting: &Waiting| {
            let is_set_up = match (&waiting.setup, wanted) {
                (Some(kept), Some(wanted)) => {
                    self.expiry(kept).is_some()
                        && wanted.stands_alone
                        && kept.allows_deferral == wanted.allows_deferral
                        && kept.config == wanted.config
                }
                (kept, wanted) => kept.is_none() && wanted.is_none(),
            };
            is_set_up && waiting.origin.is_same(origin)
        };
        loop {
            let found = {
                let mut waiting = lock(&self.waiting);
                let position = waiting.iter().position(fits)?;
                waiting.remove(position)?
            };
            if let Some(running) = found.claim().await {
                return Some(running);
            }
        }
    }

    /// Keeps a provider that a run has used, if that is safe. Otherwise it is still the caller's to end.
    pub(super) fn keep(&self, origin: &Arc<Origin>, running: &Running) -> bool {
        let until = match &running.setup {
            Some(setup) => self.expiry(setup),
            None => Some(Instant::now() + LONGEST_WAIT),
        };
        let Some(until) = until.filter(|_| running.provider.is_alive()) else { return false };
        let waiting = Waiting::new(origin, as_task(Arc::clone(&running.provider)), until);
        self.add(Waiting { setup: running.setup.clone(), ..waiting });
        true
    }

    /// Keeps one that no run has used.
    pub(super) fn keep_starting(&self, origin: &Arc<Origin>, starting: JoinHandle<Started>) {
        self.add(Waiting::new(origin, starting, Instant::now() + LONGEST_WAIT));
    }

    /// `None` if a provider with this setup may not be used by another run now.
    fn expiry(&self, setup: &Setup) -> Option<Instant> {
        const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
        let expiry = setup.at + self.configured_age.min(FOR_EVER);
        (setup.stands_alone && expiry > Instant::now()).then_some(expiry)
    }

    fn count(&self, origin: &Origin) -> usize {
        let waiting = lock(&self.waiting);
        waiting.iter().filter(|it| !it.claim.is_closed() && it.origin.is_same(origin)).count()
    }

    fn add(&self, new: Waiting) {
        let mut waiting = lock(&self.waiting);
        waiting.retain(|waiting| !waiting.claim.is_closed());
        waiting.push_back(new);
        let surplus = waiting.len().saturating_sub(self.capacity);
        waiting.drain(..surplus);
    }
}
