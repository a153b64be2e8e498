//! The providers of one session, which serve a plan and the apply that follows it.

use super::lifecycle::{
    Running, Setup, Started, Used, as_task, failed_to_start, shut_down, shut_down_once_started,
    start,
};
use super::timeout::catch_panic;
use super::warm::{Origin, ProviderPool};
use crate::addr::{ProviderAddr, ProviderSource};
use crate::analysis::ProviderSchemas;
use crate::collections::Map;
use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::lock;
use crate::provider::ProviderFactory;
use crate::runtime::settings::Settings;
use crate::schema::ProviderSchema;
use crate::value::Value;
use futures::future::join_all;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio::time::Instant;

/// Providers fetch tokens while they are configured, and those age.
const LONGEST_IDLE: Duration = Duration::from_secs(5);

/// The host's pool, and what it knows a package's providers by.
type Warm = (ProviderPool, Arc<Origin>);

pub(crate) struct SessionPool {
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
    warm: Option<Warm>,
}

/// Configured by one run, and kept for the next.
struct Idle {
    used: Used,
    since: Instant,
}

impl SessionPool {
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
        let Ok(package) = self.package(source) else { return };
        let is_warm = package.warm.as_ref().is_some_and(|(pool, origin)| pool.has_any(origin));
        if is_warm || lock(&self.idle).keys().any(|addr| addr.source() == source) {
            return;
        }
        let starting = self.start(source, &package.factory);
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
        match self.take_warm(source, None).await {
            Some(running) => Ok(running.provider),
            None => self.start(source, &self.package(source)?.factory).await,
        }
    }

    /// The provider that an earlier run has just configured in this way, if it is still alive.
    pub(super) fn take_configured(
        &self,
        addr: &ProviderAddr,
        config: Option<&Value>,
    ) -> Option<Used> {
        let mut idle = lock(&self.idle);
        let Idle { used: Used { running, .. }, since } = idle.get(addr)?;
        if running.config() != config
            || since.elapsed() > LONGEST_IDLE
            || !running.provider.is_alive()
        {
            return None;
        }
        idle.remove(addr).map(|idle| idle.used)
    }

    /// One that an earlier session has left, configured in this way or with `None` not at all.
    pub(super) async fn take_warm(
        &self,
        source: &ProviderSource,
        setup: Option<&Setup>,
    ) -> Option<Running> {
        let (pool, origin) = self.package(source).ok()?.warm?;
        pool.take(&origin, setup).await
    }

    /// Keeps a provider for the next run.
    pub(super) fn keep(&self, addr: ProviderAddr, used: Used) {
        lock(&self.idle).insert(addr, Idle { used, since: Instant::now() });
    }

    /// Gives up the provider that is kept under this address, if there is one.
    pub(super) async fn retire_idle(&self, addr: &ProviderAddr) {
        let idle = lock(&self.idle).remove(addr);
        if let Some(idle) = idle {
            self.retire(addr.source(), idle.used).await;
        }
    }

    /// Leaves a provider to later sessions; or ends it, and has another started for them.
    pub(super) async fn retire(&self, source: &ProviderSource, Used { running, is_spoiled }: Used) {
        if let Ok(Package { factory, warm: Some((pool, origin)), .. }) = self.package(source) {
            if !is_spoiled && pool.keep(&origin, &running) {
                return;
            }
            if pool.has_room(&origin) {
                pool.keep_starting(&origin, tokio::spawn(self.start(source, &factory)));
            }
        }
        shut_down(&*running.provider).await;
    }

    pub fn has_any(&self) -> bool {
        !lock(&self.spare).is_empty() || !lock(&self.idle).is_empty()
    }

    /// Gives up every provider that no run is using.
    pub async fn shut_down(&self) {
        self.retire_sources(|_| true).await;
    }

    async fn retire_sources(&self, is_unwanted: impl Fn(&ProviderSource) -> bool) {
        let spare: Vec<(ProviderSource, JoinHandle<Started>)> =
            lock(&self.spare).extract_if(|source, _| is_unwanted(source)).collect();
        let idle: Vec<(ProviderAddr, Idle)> =
            lock(&self.idle).extract_if(|addr, _| is_unwanted(addr.source())).collect();
        let spare = spare.into_iter().map(|(source, starting)| self.retire_spare(source, starting));
        let idle = idle
            .into_iter()
            .map(|(addr, idle)| async move { self.retire(addr.source(), idle.used).await });
        futures::join!(join_all(spare), join_all(idle));
    }

    async fn retire_spare(&self, source: ProviderSource, starting: JoinHandle<Started>) {
        match self.package(&source).ok().and_then(|package| package.warm) {
            Some((pool, origin)) => pool.keep_starting(&origin, starting),
            None => shut_down_once_started(starting).await,
        }
    }

    fn start(
        &self,
        source: &ProviderSource,
        factory: &Arc<dyn ProviderFactory>,
    ) -> impl Future<Output = Started> + use<> {
        start(source.clone(), Arc::clone(factory), self.settings.process.clone())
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
            self.retire_sources(|other| other == source).await;
            lock(&self.packages).remove(source);
        }
        // The built-in provider costs nothing to start, and holds one engine's settings.
        let pool = self.settings.provider_pool.clone().filter(|_| !source.is_builtin());
        let origin =
            || Origin::new(Arc::clone(&factory), id.clone(), self.settings.process.clone());
        let warm = pool.map(|pool| (pool, Arc::new(origin())));
        let schema = match catch_panic(|| factory.known_schema_for(&self.settings.process)).await {
            Some(Some(schema)) => schema,
            _ => self.ask_for_schema(source, &factory, warm.as_ref()).await?,
        };
        let package = Package { factory, id, schema: Arc::clone(&schema), warm };
        lock(&self.packages).insert(source.clone(), package);
        Ok(schema)
    }

    async fn ask_for_schema(
        &self,
        source: &ProviderSource,
        factory: &Arc<dyn ProviderFactory>,
        warm: Option<&Warm>,
    ) -> Result<Arc<ProviderSchema>, Diagnostics> {
        let waiting = match warm {
            Some((pool, origin)) => pool.take(origin, None).await,
            None => None,
        };
        let provider = match waiting {
            Some(running) => running.provider,
            None => self.start(source, factory).await?,
        };
        // It is kept first, so that it is ended even if it never answers.
        let earlier = lock(&self.spare).insert(source.clone(), as_task(Arc::clone(&provider)));
        if let Some(earlier) = earlier {
            shut_down_once_started(earlier).await;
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

fn missing(source: &ProviderSource) -> Diagnostic {
    Code::ProviderNotInstalled.error(format!("Provider {source} is missing"))
}
