//! The providers that one run has open.

use super::client::Client;
use super::policy::CallPolicy;
use super::pool::{self, ProviderPool};
use super::timeout::catch_panic;
use crate::addr::{InstanceKey, ProviderAddr, ProviderConfigAddr};
use crate::analysis::{Analysis, ProviderId};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::Provider;
use crate::value::Value;
use dashmap::DashMap;
use futures::future::join_all;
use std::sync::Arc;
use tokio::sync::{Mutex, RwLock};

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
    pool: Arc<ProviderPool>,
    pub policy: Arc<CallPolicy>,
    allows_deferral: bool,
    open: DashMap<ProviderAddr, Arc<Client>>,
    /// Held while a provider is started just for its functions.
    starting: Mutex<()>,
    /// Read while a function is being called, so that its provider does not close meanwhile. The graph sees
    /// to that for all but the provisioners of deletes, which wait for nothing that they refer to.
    pub(super) closing: RwLock<()>,
}

impl Clients {
    pub(in crate::runtime) fn new(
        analysis: Arc<Analysis>,
        pool: Arc<ProviderPool>,
        policy: CallPolicy,
        allows_deferral: bool,
    ) -> Self {
        Self {
            analysis,
            pool,
            policy: Arc::new(policy),
            allows_deferral,
            open: DashMap::with_shard_amount(SHARDS),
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
        let unmarked = config.map(Value::unmarked);
        if reuse == Reuse::Allowed
            && let Some(provider) = self.pool.take_configured(&addr, unmarked.as_ref())
        {
            return Ok(self.adopt(id, addr, provider, unmarked));
        }
        // A provider is never configured twice.
        self.pool.end_idle(|kept| *kept == addr).await;
        let client = self.start(id, addr, unmarked).await?;
        let body = catalog.provider(id).block(&catalog.config).map(|block| &block.body);
        if let Some(config) = config
            && let Err(errors) = client.configure(config, body).await
        {
            self.close(&client).await;
            return Err(errors);
        }
        Ok(client)
    }

    pub fn get(&self, addr: &ProviderAddr) -> Result<Arc<Client>, Diagnostic> {
        self.open.get(addr).map(|client| Arc::clone(&client)).ok_or_else(|| {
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

    /// Ends a provider that the run has no more use for.
    pub async fn close(&self, client: &Client) {
        let turn = self.closing.write().await;
        let was_open = self.open.remove(&client.addr).is_some();
        drop(turn);
        if was_open {
            pool::shut_down(&*client.provider).await;
        }
    }

    /// Hands the open providers back to the pool, for a later run or for it to end.
    pub async fn release_all(&self) {
        let clients = self.all();
        self.open.clear();
        for client in clients {
            self.pool.end_idle(|kept| *kept == client.addr).await;
            self.pool.keep(
                client.addr.clone(),
                client.config.clone(),
                Arc::clone(&client.provider),
            );
        }
    }

    /// Runs `work`, and passes on to the providers any request to abort that comes meanwhile.
    pub async fn relaying_abort<T>(&self, work: impl Future<Output = T>) -> T {
        let relay = async {
            self.policy.timeout.stop.aborted().await;
            let clients = self.all();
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
        config: Option<Value>,
    ) -> Result<Arc<Client>, Diagnostic> {
        let provider = tokio::select! {
            biased;
            provider = self.pool.take_fresh(addr.source()) => provider?,
            what = self.policy.timeout.expired() => return Err(pool::failed_to_start(addr.source(), what)),
        };
        Ok(self.adopt(id, addr, provider, config))
    }

    fn adopt(
        &self,
        id: ProviderId,
        addr: ProviderAddr,
        provider: Arc<dyn Provider>,
        config: Option<Value>,
    ) -> Arc<Client> {
        provider.allow_deferral(self.allows_deferral);
        let schema = Arc::clone(&self.analysis.catalog.provider(id).schema);
        let policy = Arc::clone(&self.policy);
        let client = Arc::new(Client { addr: addr.clone(), schema, provider, config, policy });
        self.open.insert(addr, Arc::clone(&client));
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
