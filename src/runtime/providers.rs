//! Finding, starting, keeping and ending providers. One pool serves a plan and the apply that follows it.

use super::client::contained;
use super::{Client, SHARDS, Settings};
use crate::addr::{ProviderAddr, ProviderSource};
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{Provider, ProviderFactory};
use crate::schema::ProviderSchema;
use crate::value::Value;
use dashmap::DashMap;
use futures::future::join_all;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::JoinHandle;

const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(30);

type Started = Result<Arc<dyn Provider>, Diagnostic>;

pub(crate) struct Providers {
    settings: Arc<Settings>,
    known: DashMap<ProviderSource, (Arc<dyn ProviderFactory>, Arc<ProviderSchema>)>,
    /// Started, or starting, and not yet configured.
    spare: DashMap<ProviderSource, JoinHandle<Started>>,
    /// Configured by a plan, and kept for its apply.
    idle: DashMap<ProviderAddr, Arc<Client>>,
}

impl Providers {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            known: DashMap::with_shard_amount(SHARDS),
            spare: DashMap::with_shard_amount(SHARDS),
            idle: DashMap::with_shard_amount(SHARDS),
        }
    }

    /// Starts the provider only if its factory does not know the schema, and then keeps it for later use.
    pub async fn schema(
        &self,
        source: &ProviderSource,
        constraints: &[String],
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        if let Some(known) = self.known.get(source) {
            return Ok(Arc::clone(&known.1));
        }
        let loading = self.load_schema(source, constraints);
        let Some(timeout) = self.settings.call_timeout else { return loading.await };
        let late =
            || Diagnostic::error(format!("Provider {source} passed the deadline while starting"));
        tokio::time::timeout(timeout, loading).await.map_err(|_| late())?
    }

    async fn load_schema(
        &self,
        source: &ProviderSource,
        constraints: &[String],
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        let factory = self.find(source, constraints).await?;
        let schema =
            match contained(|| factory.known_schema_for(&self.settings.process)).await.flatten() {
                Some(schema) => schema,
                None => {
                    let provider = start(&self.settings, source, &factory).await?;
                    let kept = Arc::clone(&provider);
                    self.spare.insert(source.clone(), tokio::spawn(async { Ok(kept) }));
                    let reply =
                        contained(|| provider.schema()).await.ok_or_else(|| panicked(source))?;
                    let errors = reply.diagnostics.into_iter().filter(Diagnostic::is_error);
                    reply.value.ok_or_else(|| {
                        let failed =
                            Diagnostic::error(format!("Provider {source} did not give its schema"));
                        errors.chain([failed]).collect::<Diagnostics>()
                    })?
                }
            };
        self.known.insert(source.clone(), (factory, Arc::clone(&schema)));
        Ok(schema)
    }

    async fn find(
        &self,
        source: &ProviderSource,
        constraints: &[String],
    ) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
        if let Some(factory) = self.settings.factories.get(source) {
            return Ok(Arc::clone(factory));
        }
        if *source == ProviderSource::builtin() {
            return Ok(super::builtin::factory(&self.settings));
        }
        #[cfg(feature = "plugin")]
        if let Some(installed) = self.settings.installed.clone() {
            let (wanted, constraints) = (source.clone(), constraints.to_vec());
            let find = move || {
                installed.factory(
                    &wanted,
                    &constraints.iter().map(String::as_str).collect::<Vec<&str>>(),
                )
            };
            return tokio::task::spawn_blocking(find).await.map_err(|_| panicked(source))?;
        }
        let wanted = if constraints.is_empty() {
            String::new()
        } else {
            format!(" ({})", constraints.join(", "))
        };
        Err(Diagnostic::error(format!("Provider {source} is missing")).with_detail(format!(
            "Register {source}{wanted} with Engine::provider, or name the installed plugins with Engine::plugins."
        )))
    }

    /// Starts a provider in the background, so that it is up by the time it is needed.
    pub fn warm(&self, source: &ProviderSource) {
        let Some(factory) = self.known.get(source).map(|known| Arc::clone(&known.0)) else {
            return;
        };
        if source.is_builtin() || self.idle.iter().any(|client| client.addr.source() == source) {
            return;
        }
        let (settings, wanted) = (Arc::clone(&self.settings), source.clone());
        let starting = || tokio::spawn(async move { start(&settings, &wanted, &factory).await });
        self.spare.entry(source.clone()).or_insert_with(starting);
    }

    /// A client that an earlier run configured in just this way. A provider is never configured twice, so
    /// one that was configured in another way is ended.
    pub(super) async fn reuse(
        &self,
        addr: &ProviderAddr,
        config: Option<&Value>,
    ) -> Option<Arc<Client>> {
        let (_, client) = self.idle.remove(addr)?;
        if client.config.as_ref() == config {
            return Some(client);
        }
        shut_down(&*client.provider).await;
        None
    }

    /// A provider that has not been configured.
    pub(super) async fn fresh(
        &self,
        addr: &ProviderAddr,
        config: Option<Value>,
    ) -> Result<Client, Diagnostic> {
        let source = addr.source();
        let known = self.known.get(source).map(|known| known.clone());
        let (factory, schema) =
            known.ok_or_else(|| Diagnostic::error(format!("Provider {source} is missing")))?;
        let provider = match self.spare.remove(source) {
            Some((_, starting)) => starting.await.map_err(|_| panicked(source))??,
            None => start(&self.settings, source, &factory).await?,
        };
        Ok(Client { addr: addr.clone(), schema, provider, config })
    }

    pub(super) fn keep(&self, client: Arc<Client>) {
        self.idle.insert(client.addr.clone(), client);
    }

    pub fn has_any(&self) -> bool {
        !self.spare.is_empty() || !self.idle.is_empty()
    }

    /// Ends every provider that no run is using.
    pub async fn shut_down(&self) {
        let spare: Vec<ProviderSource> =
            self.spare.iter().map(|entry| entry.key().clone()).collect();
        let starting = spare.iter().filter_map(|source| self.spare.remove(source)).map(
            |(_, mut starting)| async move {
                let started = tokio::time::timeout(SHUTDOWN_PATIENCE, &mut starting).await;
                starting.abort();
                started.ok()?.ok()?.ok()
            },
        );
        let mut running: Vec<Arc<dyn Provider>> =
            join_all(starting).await.into_iter().flatten().collect();
        running.extend(self.idle.iter().map(|client| Arc::clone(&client.provider)));
        self.idle.clear();
        join_all(running.iter().map(|provider| shut_down(&**provider))).await;
    }
}

async fn start(
    settings: &Settings,
    source: &ProviderSource,
    factory: &Arc<dyn ProviderFactory>,
) -> Started {
    contained(|| factory.start(settings.process.clone())).await.ok_or_else(|| panicked(source))?
}

pub(super) async fn shut_down(provider: &dyn Provider) {
    if !matches!(
        tokio::time::timeout(SHUTDOWN_PATIENCE, contained(|| provider.shut_down())).await,
        Ok(Some(()))
    ) {
        tracing::warn!("a provider panicked or hung while shutting down");
    }
}

fn panicked(source: &ProviderSource) -> Diagnostic {
    Diagnostic::error(format!("Provider {source} panicked while starting"))
}
