//! Ephemeral resources: opened, renewed in the background, and always closed.

use super::event::Activity;
use super::providers::{Client, ObjectClient};
use super::reporter::Reporter;
use crate::addr::ObjectAddr;
use crate::analysis::{Analysis, BlockId};
use crate::diag::Diagnostics;
use crate::exec::{Permit, lock};
use crate::provider::Lease;
use crate::value::{Marks, Value};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// Keeps a provider that always asks to be renewed at once from making a busy loop.
const LEAST_RENEWAL_GAP: Duration = Duration::from_millis(10);

pub(crate) struct OpenLease {
    /// Dropping the sender tells the task that keeps the lease to close it.
    keeper: Mutex<Option<(oneshot::Sender<()>, JoinHandle<Diagnostics>)>>,
}

impl OpenLease {
    /// Gives the errors of renewing and closing. Only the first call does anything.
    pub async fn close(&self) -> Diagnostics {
        let Some((release, keeper)) = lock(&self.keeper).take() else { return Diagnostics::new() };
        drop(release);
        keeper.await.unwrap_or_default()
    }
}

/// Every lease that a run has opened.
pub(crate) struct Leases {
    analysis: Arc<Analysis>,
    reporter: Arc<Reporter>,
    opened: Mutex<Vec<Arc<OpenLease>>>,
}

impl Leases {
    pub(super) fn new(analysis: Arc<Analysis>, reporter: Arc<Reporter>) -> Self {
        Self { analysis, reporter, opened: Mutex::default() }
    }

    /// Gives the lease and the instance's value. After an error nothing is left open.
    pub async fn open(
        &self,
        client: &Arc<Client>,
        permit: &mut Permit,
        block: BlockId,
        addr: ObjectAddr,
        config: &Value,
    ) -> Result<(Arc<OpenLease>, Value), Diagnostics> {
        let keeper = Keeper {
            analysis: Arc::clone(&self.analysis),
            reporter: Arc::clone(&self.reporter),
            client: Arc::clone(client),
            block,
            addr,
        };
        let object = keeper.object();
        object.validate(permit, config).await?;
        object.pace(permit).await?;
        let begun = self.reporter.begin(object.addr, Activity::Open);
        let request = object.config_request(config);
        let opened = object.call(permit, "open", config, |provider| provider.open(request)).await;
        begun.end(&opened, None);
        let opened = opened?;

        let checked = object.check_result(&opened.value, config);
        let (release, released) = oneshot::channel();
        let secrets = Value::tuple([config.clone(), opened.value.marked(Marks::EPHEMERAL)]);
        let keeper = tokio::spawn(keeper.keep(opened.lease, secrets, released));
        let lease = Arc::new(OpenLease { keeper: Mutex::new(Some((release, keeper))) });
        lock(&self.opened).push(Arc::clone(&lease));
        match checked {
            Ok(value) => Ok((lease, value.marked(Marks::EPHEMERAL))),
            Err(mut errors) => {
                errors.extend(lease.close().await);
                Err(errors)
            }
        }
    }

    /// Closes what is still open, newest first: a lease can only depend on older ones.
    pub(super) async fn close_all(&self) -> Diagnostics {
        let leases = std::mem::take(&mut *lock(&self.opened));
        let mut errors = Diagnostics::new();
        for lease in leases.iter().rev() {
            errors.extend(lease.close().await);
        }
        errors
    }
}

/// What the task that keeps one lease needs.
struct Keeper {
    analysis: Arc<Analysis>,
    reporter: Arc<Reporter>,
    client: Arc<Client>,
    block: BlockId,
    addr: ObjectAddr,
}

impl Keeper {
    fn object(&self) -> ObjectClient<'_> {
        ObjectClient::of_block(&self.analysis.catalog, self.block, &self.client, &self.addr)
    }

    async fn keep(
        self,
        mut lease: Lease,
        secrets: Value,
        mut released: oneshot::Receiver<()>,
    ) -> Diagnostics {
        let mut errors = Diagnostics::new();
        loop {
            tokio::select! {
                biased;
                _ = &mut released => break,
                () = renewal_is_due(lease.renew_at.take()) => {}
            }
            match self.object().renew(lease.private.clone(), &secrets).await {
                Ok(Lease { private, renew_at }) => {
                    lease = Lease { private: private.or(lease.private), renew_at }
                }
                Err(found) => errors.extend(found),
            }
        }
        let begun = self.reporter.begin(&self.addr, Activity::Close);
        let closed = self.object().close(lease.private, &secrets).await;
        begun.end(&closed, None);
        errors.extend(closed.err().unwrap_or_default());
        errors
    }
}

async fn renewal_is_due(at: Option<SystemTime>) {
    let Some(at) = at else { return std::future::pending().await };
    let left = at.duration_since(SystemTime::now()).unwrap_or_default();
    tokio::time::sleep(left.max(LEAST_RENEWAL_GAP)).await;
}
