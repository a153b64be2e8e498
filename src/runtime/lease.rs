//! Ephemeral resources: opened, renewed in the background, and always closed.

use super::redact;
use super::{Activity, Client, Instance, Run, lock};
use crate::diag::Diagnostics;
use crate::provider::{Lease, LeaseRequest, Private};
use crate::value::{Marks, Type, Value};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// Keeps a provider that always asks to be renewed at once from making a busy loop.
const LEAST_RENEWAL_GAP: Duration = Duration::from_millis(10);

pub(crate) struct OpenLease {
    /// Dropping the sender tells the keeper to close the lease.
    keeper: Mutex<Option<(oneshot::Sender<()>, JoinHandle<Diagnostics>)>>,
}

impl OpenLease {
    /// Gives the errors of renewing and closing. Only the first call does anything.
    pub async fn close(&self) -> Result<(), Diagnostics> {
        let Some((release, keeper)) = lock(&self.keeper).take() else { return Ok(()) };
        drop(release);
        keeper.await.unwrap_or_default().or_ok(())
    }
}

impl Run {
    /// Opens an instance and gives it its value. The run closes it at its end if nobody has before.
    pub async fn open_lease(
        self: &Arc<Self>,
        client: &Arc<Client>,
        instance: &Instance,
        config: &Value,
    ) -> Result<Arc<OpenLease>, Diagnostics> {
        self.validate(client, instance, config).await?;
        let address = instance.addr.object(None);
        let end = self.begin(&address, Activity::Open);
        let request = self.config_request(instance, config);
        let reply =
            self.call(client, "open", &instance.addr, |provider| provider.open(request)).await;
        let opened = self.accept(reply, self.locator(instance, config));
        end(opened.is_ok().then(|| Value::null(Type::Dynamic)).as_ref());
        let opened = opened?;

        let (release, released) = oneshot::channel();
        let secrets = [config.clone(), opened.value.clone().marked(Marks::EPHEMERAL)];
        let keeper = Arc::clone(self).keep(
            Arc::clone(client),
            instance.clone(),
            opened.lease,
            secrets,
            released,
        );
        let keeper = tokio::spawn(keeper);
        let lease = Arc::new(OpenLease { keeper: Mutex::new(Some((release, keeper))) });
        lock(&self.leases).push(Arc::clone(&lease));

        let value =
            self.check_result(client, instance, config, &opened.value)?.marked(Marks::EPHEMERAL);
        self.set_value(instance, value.clone());
        self.check_postconditions(instance, &value).await?;
        Ok(lease)
    }

    async fn keep(
        self: Arc<Self>,
        client: Arc<Client>,
        instance: Instance,
        mut lease: Lease,
        [config, value]: [Value; 2],
        mut released: oneshot::Receiver<()>,
    ) -> Diagnostics {
        let locate = |diagnostic| self.locator(&instance, &config)(redact(diagnostic, &value));
        let request = |private: &Private| LeaseRequest {
            resource: Arc::clone(&self.catalog.block(instance.block).kind),
            private: private.clone(),
        };
        let mut errors = Diagnostics::new();
        loop {
            let wait = lease
                .renew_at
                .take()
                .map(|at| at.duration_since(SystemTime::now()).unwrap_or_default());
            tokio::select! {
                biased;
                _ = &mut released => break,
                () = tokio::time::sleep(wait.unwrap_or_default().max(LEAST_RENEWAL_GAP)), if wait.is_some() => {}
            }
            let reply = self
                .call(&client, "renew", &instance.addr, |provider| {
                    provider.renew(request(&lease.private))
                })
                .await;
            match self.accept(reply, locate) {
                Ok(renewed) => {
                    lease = Lease {
                        private: renewed.private.or(lease.private),
                        renew_at: renewed.renew_at,
                    }
                }
                Err(found) => errors.extend(found),
            }
        }
        let address = instance.addr.object(None);
        let end = self.begin(&address, Activity::Close);
        let reply = self
            .call(&client, "close", &instance.addr, |provider| {
                provider.close(request(&lease.private))
            })
            .await;
        let closed = self.accept(reply, locate);
        end(closed.is_ok().then(|| Value::null(Type::Dynamic)).as_ref());
        errors.extend(closed.err().unwrap_or_default());
        errors
    }

    /// Closes what is still open, newest first: a lease can only depend on older ones.
    pub async fn close_leases(&self) -> Diagnostics {
        let leases = std::mem::take(&mut *lock(&self.leases));
        let mut errors = Diagnostics::new();
        for lease in leases.iter().rev() {
            errors.extend(lease.close().await.err().unwrap_or_default());
        }
        errors
    }
}
