//! Finding, starting, keeping and ending providers. One pool serves a plan and the apply that follows it.

use super::timeout::catch_panic;
use crate::addr::{ProviderAddr, ProviderSource};
use crate::analysis::ProviderSchemas;
use crate::collections::Map;
use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::lock;
use crate::provider::{Provider, ProviderFactory};
use crate::runtime::settings::Settings;
use crate::schema::ProviderSchema;
use crate::value::Value;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio::time::Instant;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);
/// Providers fetch tokens while they are configured, and those age.
const LONGEST_IDLE: Duration = Duration::from_secs(5);

type Started = Result<Arc<dyn Provider>, Diagnostic>;

pub(crate) struct ProviderPool {
    settings: Arc<Settings>,
    packages: Mutex<Map<ProviderSource, Package>>,
    /// Started, or starting, and not yet configured.
    spare: Mutex<Map<ProviderSource, JoinHandle<Started>>>,
    idle: Mutex<Map<ProviderAddr, Idle>>,
}

/// What a source was last resolved to.
#[derive(Clone)]
struct Package {
    factory: Arc<dyn ProviderFactory>,
    id: Option<String>,
    schema: Arc<ProviderSchema>,
}

/// Configured by one run, and kept for the next.
struct Idle {
    provider: Arc<dyn Provider>,
    config: Option<Value>,
    since: Instant,
}

impl ProviderPool {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            packages: Mutex::default(),
            spare: Mutex::default(),
            idle: Mutex::default(),
        }
    }

    /// The schemas of a configuration's providers, of the built-in one, and of these others.
    pub async fn schemas(
        &self,
        config: &Config,
        others: Vec<ProviderSource>,
    ) -> Result<ProviderSchemas, Diagnostics> {
        let mut wanted = config.required_providers();
        for source in others.into_iter().chain([ProviderSource::builtin()]) {
            wanted.entry(source).or_default();
        }
        let loading = wanted.iter().map(|(source, constraints)| self.schema(source, constraints));
        let loaded = join_all(loading).await;
        let mut schemas = BTreeMap::new();
        let mut errors = Diagnostics::new();
        for (source, loaded) in wanted.into_keys().zip(loaded) {
            let mut entries =
                config.modules().iter().flat_map(|node| node.module.required_providers.values());
            match (loaded, entries.find(|entry| entry.source == source)) {
                (Ok(schema), _) => drop(schemas.insert(source, schema)),
                (Err(found), Some(entry)) => {
                    errors.extend(found.map(|error| error.at(&entry.span)))
                }
                (Err(found), None) => errors.extend(found),
            }
        }
        errors.or_ok(schemas)
    }

    /// Starts the provider only if its factory does not know the schema, and then keeps it for later use.
    pub async fn schema(
        &self,
        source: &ProviderSource,
        constraints: &[String],
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        let loading = self.load_schema(source, constraints);
        let Some(timeout) = self.settings.call_timeout else { return loading.await };
        let late = |_| failed_to_start(source, "passed the deadline");
        tokio::time::timeout(timeout, loading).await.map_err(late)?
    }

    /// The version of each provider whose schema has been loaded, where that is known.
    pub fn versions(&self) -> BTreeMap<ProviderSource, String> {
        let packages = lock(&self.packages);
        packages
            .iter()
            .filter_map(|(source, it)| Some((source.clone(), it.factory.version()?)))
            .collect()
    }

    /// Starts a provider in the background, so that it is up by the time it is needed.
    pub fn start_early(&self, source: &ProviderSource) {
        let Ok(Package { factory, .. }) = self.package(source) else { return };
        if lock(&self.idle).keys().any(|addr| addr.source() == source) {
            return;
        }
        let starting = start(Arc::clone(&self.settings), source.clone(), factory);
        lock(&self.spare).entry(source.clone()).or_insert_with(|| tokio::spawn(starting));
    }

    /// A provider that has not been configured.
    pub(super) async fn take_fresh(&self, source: &ProviderSource) -> Started {
        let spare = lock(&self.spare).remove(source);
        if let Some(starting) = spare {
            let provider = starting.await.map_err(|_| failed_to_start(source, "panicked"))??;
            if provider.is_alive() {
                return Ok(provider);
            }
            shut_down(&*provider).await;
        }
        start(Arc::clone(&self.settings), source.clone(), self.package(source)?.factory).await
    }

    /// The provider that an earlier run has just configured in this way, if it is still alive.
    pub(super) fn take_configured(
        &self,
        addr: &ProviderAddr,
        config: Option<&Value>,
    ) -> Option<Arc<dyn Provider>> {
        let mut idle = lock(&self.idle);
        let Idle { provider, config: configured, since } = idle.get(addr)?;
        if configured.as_ref() != config || since.elapsed() > LONGEST_IDLE || !provider.is_alive() {
            return None;
        }
        idle.remove(addr).map(|idle| idle.provider)
    }

    /// Keeps a provider for the next run.
    pub(super) fn keep(
        &self,
        addr: ProviderAddr,
        config: Option<Value>,
        provider: Arc<dyn Provider>,
    ) {
        lock(&self.idle).insert(addr, Idle { provider, config, since: Instant::now() });
    }

    /// Ends the providers that are kept under the addresses which `is_unwanted` accepts.
    pub(super) async fn end_idle(&self, is_unwanted: impl Fn(&ProviderAddr) -> bool) {
        let unwanted: Vec<(ProviderAddr, Idle)> =
            lock(&self.idle).extract_if(|addr, _| is_unwanted(addr)).collect();
        join_all(unwanted.iter().map(|(_, idle)| shut_down(&*idle.provider))).await;
    }

    pub fn has_any(&self) -> bool {
        !lock(&self.spare).is_empty() || !lock(&self.idle).is_empty()
    }

    /// Ends every provider that no run is using.
    pub async fn shut_down(&self) {
        self.end_sources(|_| true).await;
    }

    async fn end_sources(&self, is_unwanted: impl Fn(&ProviderSource) -> bool) {
        let spare: Vec<(ProviderSource, JoinHandle<Started>)> =
            lock(&self.spare).extract_if(|source, _| is_unwanted(source)).collect();
        let spare = join_all(spare.into_iter().map(|(_, starting)| end_spare(starting)));
        futures::join!(spare, self.end_idle(|addr| is_unwanted(addr.source())));
    }

    async fn load_schema(
        &self,
        source: &ProviderSource,
        constraints: &[String],
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        if let Some(confinement) = &self.settings.confinement {
            confinement.check_provider(source)?;
        }
        let known = self.package(source).ok();
        let factory = match (&known, self.settings.factories.get(source)) {
            (_, Some(registered)) => Arc::clone(registered),
            (Some(known), None) if source.is_builtin() => Arc::clone(&known.factory),
            (None, None) if source.is_builtin() => super::builtin::factory(&self.settings),
            _ => find_installed(&self.settings, source, constraints).await?,
        };
        let id = factory.package_id();
        if let Some(known) = known {
            if Arc::ptr_eq(&known.factory, &factory) || (id.is_some() && id == known.id) {
                return Ok(known.schema);
            }
            self.end_sources(|other| other == source).await;
        }
        let schema = match catch_panic(|| factory.known_schema_for(&self.settings.process)).await {
            Some(Some(schema)) => schema,
            _ => self.ask_for_schema(source, &factory).await?,
        };
        let package = Package { factory, id, schema: Arc::clone(&schema) };
        lock(&self.packages).insert(source.clone(), package);
        Ok(schema)
    }

    async fn ask_for_schema(
        &self,
        source: &ProviderSource,
        factory: &Arc<dyn ProviderFactory>,
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        let provider =
            start(Arc::clone(&self.settings), source.clone(), Arc::clone(factory)).await?;
        // It is kept first, so that it is ended even if it never answers.
        let kept = tokio::spawn(std::future::ready(Ok(Arc::clone(&provider))));
        let earlier = lock(&self.spare).insert(source.clone(), kept);
        if let Some(earlier) = earlier {
            end_spare(earlier).await;
        }
        let reply = catch_panic(|| provider.schema()).await;
        let reply = reply.ok_or_else(|| failed_to_start(source, "panicked"))?;
        reply.value.ok_or_else(|| {
            let failed = Code::ProviderUnavailable
                .error(format!("Provider {source} did not give its schema"));
            reply.diagnostics.into_iter().filter(Diagnostic::is_error).chain([failed]).collect()
        })
    }

    fn package(&self, source: &ProviderSource) -> Result<Package, Diagnostic> {
        lock(&self.packages).get(source).cloned().ok_or_else(|| missing(source))
    }
}

async fn find_installed(
    settings: &Settings,
    source: &ProviderSource,
    constraints: &[String],
) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
    #[cfg(feature = "plugin")]
    if let Some(installed) = settings.installed.clone() {
        let wanted = source.clone();
        let constraints = constraints.to_vec();
        let find = move || {
            let constraints: Vec<&str> = constraints.iter().map(String::as_str).collect();
            installed.factory(&wanted, &constraints)
        };
        return tokio::task::spawn_blocking(find)
            .await
            .map_err(|_| failed_to_start(source, "panicked"))?;
    }
    #[cfg(not(feature = "plugin"))]
    let _ = settings;
    let wanted = if constraints.is_empty() {
        String::new()
    } else {
        format!(" ({})", constraints.join(", "))
    };
    Err(missing(source).with_detail(format!(
        "Register {source}{wanted} with Engine::provider, or name the installed plugins with Engine::plugins."
    )))
}

async fn start(
    settings: Arc<Settings>,
    source: ProviderSource,
    factory: Arc<dyn ProviderFactory>,
) -> Started {
    let started = catch_panic(|| factory.start(settings.process.clone())).await;
    started.ok_or_else(|| failed_to_start(&source, "panicked"))?
}

async fn end_spare(mut starting: JoinHandle<Started>) {
    match tokio::time::timeout(SHUTDOWN_TIMEOUT, &mut starting).await {
        Ok(Ok(Ok(provider))) => shut_down(&*provider).await,
        _ => starting.abort(),
    }
}

pub(super) async fn shut_down(provider: &dyn Provider) {
    let ending = catch_panic(|| provider.shut_down());
    if tokio::time::timeout(SHUTDOWN_TIMEOUT, ending).await != Ok(Some(())) {
        tracing::warn!("a provider panicked or hung while shutting down");
    }
}

fn missing(source: &ProviderSource) -> Diagnostic {
    Code::ProviderNotInstalled.error(format!("Provider {source} is missing"))
}

pub(super) fn failed_to_start(source: &ProviderSource, what: &str) -> Diagnostic {
    Code::ProviderUnavailable.error(format!("Provider {source} {what} while starting"))
}
