//! The providers that one run has open.

use super::client::Client;
use super::lifecycle::{Running, Setup, Used, failed_to_start};
use super::policy::CallPolicy;
use super::session_pool::SessionPool;
use super::timeout::catch_panic;
use crate::addr::{InstanceKey, ProviderAddr, ProviderConfigAddr};
use crate::analysis::{Analysis, ProviderId};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::value::Value;
use dashmap::DashMap;
use foldhash::fast::RandomState;
use futures::future::join_all;
use std::sync::Arc;
use tokio::sync::{Mutex, RwLock};
use tokio::time::Instant;

/// Our concurrent maps are small, and a process may hold thousands of runs.
pub(super) const SHARDS: usize = 4;

/// Whether a provider that an earlier run configured in the same way will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    Allowed,
    /// Providers read files while they are configured, so equal arguments do not mean an equal provider.
    Never,
}

pub(crate) struct Clients {
    analysis: Arc<Analysis>,
    pool: Arc<SessionPool>,
    pub policy: Arc<CallPolicy>,
    allows_deferral: bool,
    open: DashMap<(ProviderId, InstanceKey), Arc<Client>, RandomState>,
    /// Held while a provider is started just for its functions.
    starting: Mutex<()>,
    /// Read while a function is being called, so that its provider does not close meanwhile. The graph sees
    /// to that for all but the provisioners of deletes, which wait for nothing that they refer to.
    pub(super) closing: RwLock<()>,
}

impl Clients {
    pub(in crate::runtime) fn new(
        analysis: Arc<Analysis>,
        pool: Arc<SessionPool>,
        policy: CallPolicy,
        allows_deferral: bool,
    ) -> Self {
        Self {
            analysis,
            pool,
            policy: Arc::new(policy),
            allows_deferral,
            open: DashMap::with_hasher_and_shard_amount(RandomState::default(), SHARDS),
            starting: Mutex::new(()),
            closing: RwLock::new(()),
        }
    }

    /// Gives a provider that is configured in this way, or with `None` not at all.
    pub async fn open(
        &self,
        id: ProviderId,
        key: InstanceKey,
        config: Option<&Value>,
        reuse: Reuse,
    ) -> Result<Arc<Client>, Diagnostics> {
        let catalog = &self.analysis.catalog;
        let addr = catalog.provider(id).addr.instance(key);
        let setup = config.map(|config| Setup {
            config: config.unmarked(),
            allows_deferral: self.allows_deferral,
            stands_alone: config.is_wholly_known()
                && self.analysis.dependencies.of_provider[id].is_empty(),
            at: Instant::now(),
        });
        if reuse == Reuse::Allowed
            && let Some(used) =
                self.pool.take_configured(&addr, setup.as_ref().map(|it| &it.config))
        {
            return Ok(self.adopt(id, addr, used));
        }
        // A provider is never configured twice.
        self.pool.retire_idle(&addr).await;
        if setup.is_some()
            && let Some(running) = self.pool.take_warm(addr.source(), setup.as_ref()).await
        {
            return Ok(self.adopt(id, addr, Used { running, is_spoiled: false }));
        }
        let client = self.start(id, addr, setup).await?;
        let body = catalog.provider(id).block(&catalog.config).map(|block| &block.body);
        if let Some(config) = config
            && let Err(errors) = client.configure(config, body).await
        {
            client.spoil();
            self.close(&client).await;
            return Err(errors);
        }
        Ok(client)
    }

    pub fn get(&self, id: ProviderId, key: &InstanceKey) -> Result<Arc<Client>, Diagnostic> {
        self.open.get(&(id, key.clone())).map(|client| Arc::clone(&client)).ok_or_else(|| {
            let addr = self.analysis.catalog.provider(id).addr.instance(key.clone());
            Code::MissingProviderConfig.error("Provider instance not present").with_detail(format!(
                "The configuration has no {addr}. A provider instance must stay until its objects are gone: \
                 remove those first, and the instance in a later run."
            ))
        })
    }

    /// Any instance of a configuration, for calls that need none in particular. If none is open, one is
    /// started and left unconfigured.
    pub async fn any_instance(&self, id: ProviderId) -> Result<Arc<Client>, Diagnostic> {
        let config = &self.analysis.catalog.provider(id).addr;
        let _turn = self.starting.lock().await;
        match self.first_open(config) {
            Some(client) => Ok(client),
            // No configured instance has an index for its key.
            None => self.start(id, config.instance(InstanceKey::Index(0)), None).await,
        }
    }

    /// Gives up a provider that the run has no more use for.
    pub async fn close(&self, client: &Client) {
        let turn = self.closing.write().await;
        let was_open = self.open.remove(&(client.id, client.addr.key().clone())).is_some();
        drop(turn);
        if was_open {
            self.pool.retire(client.addr.source(), client.as_used()).await;
        }
    }

    /// Hands the open providers back to the pool, for a later run or for it to end.
    pub async fn release_all(&self) {
        let clients = self.all();
        self.open.clear();
        for client in clients {
            self.pool.retire_idle(&client.addr).await;
            self.pool.keep(client.addr.clone(), client.as_used());
        }
    }

    /// Runs `work`, and passes on to the providers any request to abort that comes meanwhile.
    pub async fn relaying_abort<T>(&self, work: impl Future<Output = T>) -> T {
        let relay = async {
            self.policy.timeout.stop.aborted().await;
            let clients = self.all();
            for client in &clients {
                client.spoil();
            }
            join_all(clients.iter().map(|client| catch_panic(|| client.provider.abort()))).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            output = work => output,
            never = relay => never,
        }
    }

    async fn start(
        &self,
        id: ProviderId,
        addr: ProviderAddr,
        setup: Option<Setup>,
    ) -> Result<Arc<Client>, Diagnostic> {
        let provider = tokio::select! {
            biased;
            provider = self.pool.take_fresh(addr.source()) => provider?,
            what = self.policy.timeout.expired() => return Err(failed_to_start(addr.source(), what)),
        };
        Ok(self.adopt(id, addr, Used { running: Running { provider, setup }, is_spoiled: false }))
    }

    fn adopt(&self, id: ProviderId, addr: ProviderAddr, used: Used) -> Arc<Client> {
        used.running.provider.allow_deferral(self.allows_deferral);
        let schema = Arc::clone(&self.analysis.catalog.provider(id).schema);
        let policy = Arc::clone(&self.policy);
        let client = Arc::new(Client::new(id, addr.clone(), schema, used, policy));
        self.open.insert((id, addr.key().clone()), Arc::clone(&client));
        client
    }

    fn all(&self) -> Vec<Arc<Client>> {
        self.open.iter().map(|client| Arc::clone(&client)).collect()
    }

    fn first_open(&self, config: &ProviderConfigAddr) -> Option<Arc<Client>> {
        let instances = self.all().into_iter().filter(|client| client.addr.config() == config);
        instances.min_by(|a, b| a.addr.cmp(&b.addr))
    }
}
