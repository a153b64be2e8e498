//! The public front of downloading.

use super::event::{Dependency, InstallEvent, Listener};
use super::job::Job;
use super::modules::Modules;
use super::net::Network;
use super::providers::Providers;
use super::resolver::ModuleResolver;
use super::restrictions::{Restrictions, SourceKind};
use crate::Stop;
use crate::addr::ProviderSource;
use crate::config::{Config, LoadOptions};
use crate::diag::Diagnostics;
use crate::install::installed::Installed;
use crate::install::lock::LockMode;
use crate::install::report::InstallReport;
use crate::install::sources::Sources;
use crate::state::State;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Fetches the modules and providers that one folder needs.
///
/// It uses only the environment that its [`Sources`] were made from: for credentials, proxies and trusted
/// authorities, and as the whole environment of `git` and of credential helpers. Any number of installers,
/// in any number of processes, may share a plugin cache. Its calls need a tokio runtime with the timer and
/// the I/O driver enabled.
///
/// # Cancel safety
///
/// Dropping a call's future stops it. A package appears whole or not at all, also if the process is killed.
#[derive(Clone)]
#[must_use]
pub struct Installer {
    installed: Installed,
    sources: Sources,
    mode: LockMode,
    skipped: BTreeSet<ProviderSource>,
    restrictions: Restrictions,
    resolver: Option<Arc<dyn ModuleResolver>>,
    listener: Option<Listener>,
    stop: Stop,
}

impl Installer {
    /// Installs for the folder of `installed`, which an engine then takes its plugins from.
    pub fn new(installed: &Installed, sources: &Sources) -> Self {
        Self {
            installed: installed.clone(),
            sources: sources.clone(),
            mode: LockMode::Keep,
            skipped: BTreeSet::new(),
            restrictions: Restrictions::default(),
            resolver: None,
            listener: None,
            stop: Stop::new(),
        }
    }

    /// What may happen to the lock file. [`LockMode::Upgrade`] also fetches every module again.
    pub fn lock_mode(self, mode: LockMode) -> Self {
        Self { mode, ..self }
    }

    /// Leaves out a provider that the host registers with its engine.
    pub fn skip_provider(mut self, source: ProviderSource) -> Self {
        self.skipped.insert(source);
        self
    }

    /// Reaches only these hosts, also through a redirect, a registry's answer or a git submodule.
    ///
    /// Each is `example.com` for any port, `example.com:8443`, or `*.example.com` for the names below it.
    /// Proxies, and what the environment makes git or AWS credentials contact, are not judged.
    pub fn allow_hosts(mut self, hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let hosts = hosts.into_iter().map(|host| host.as_ref().to_lowercase());
        self.restrictions.hosts = Some(hosts.collect());
        self
    }

    /// Fetches modules only from these kinds of address, whether a configuration or a server names them.
    pub fn allow_kinds(mut self, kinds: impl IntoIterator<Item = SourceKind>) -> Self {
        self.restrictions.kinds = Some(kinds.into_iter().collect());
        self
    }

    /// Lets modules in S3 be read as the machine that this runs on, if the environment has no other
    /// credentials. It is to modules what [`Backends::allow_instance_identity`] is to states.
    ///
    /// [`Backends::allow_instance_identity`]: crate::state::Backends::allow_instance_identity
    pub fn allow_instance_identity(mut self) -> Self {
        self.restrictions.allows_instance_identity = true;
        self
    }

    /// Asks this first about each module. Its answers may be of any kind, but must keep to the allowed hosts.
    pub fn module_resolver(self, resolver: impl ModuleResolver) -> Self {
        Self { resolver: Some(Arc::new(resolver)), ..self }
    }

    /// Calls this as downloads start, go on and end. It runs within the call's future, so it must not block.
    pub fn on_event(
        self,
        listener: impl Fn(&Dependency, &InstallEvent) + Send + Sync + 'static,
    ) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Ends a call early, with [`Code::Stopped`](crate::diag::Code::Stopped), once this is requested.
    pub fn stop(self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..self }
    }

    /// Makes the folder ready to plan: installs its modules, and then the providers that they or the state
    /// need. Gives the loaded configuration.
    pub async fn prepare(
        &self,
        options: &LoadOptions,
        state: &State,
    ) -> Result<(Config, InstallReport), Diagnostics> {
        let config = self.install_modules(options).await?;
        let mut required = config.required_providers();
        for (_, object) in state.objects() {
            required.entry(object.provider().source().clone()).or_default();
        }
        if let Some(confinement) = &options.access.confinement {
            required.keys().try_for_each(|source| confinement.check_provider(source))?;
        }
        Ok((config, self.install_providers(&required).await?))
    }

    /// Installs the modules that the folder calls, where `options` look for them, and loads it.
    ///
    /// Under a [confinement](LoadOptions::confine) it fetches only from the allowed sources, and the
    /// `modules` folder within the data folder must be one that may be read.
    ///
    /// If any of them cannot be fetched, all that was installed stays as it was.
    pub async fn install_modules(&self, options: &LoadOptions) -> Result<Config, Diagnostics> {
        let (job, network) = self.begin();
        job.run(Box::pin(self.modules(&job, &network).install(options, self.mode))).await
    }

    /// Installs providers, given with their version constraints, and updates the lock file.
    ///
    /// The lock file is written only if every provider could be installed, and then lists no other.
    pub async fn install_providers(
        &self,
        required: &BTreeMap<ProviderSource, Vec<String>>,
    ) -> Result<InstallReport, Diagnostics> {
        let (job, network) = self.begin();
        job.run(Box::pin(self.providers(&job, &network, required).install())).await
    }

    /// Adds to the lock file the hashes of these providers for these platforms, such as `darwin_arm64`.
    /// Nothing is installed, and other providers keep their entries.
    pub async fn lock_providers(
        &self,
        required: &BTreeMap<ProviderSource, Vec<String>>,
        platforms: &[String],
    ) -> Result<InstallReport, Diagnostics> {
        let (job, network) = self.begin();
        job.run(Box::pin(self.providers(&job, &network, required).lock(platforms))).await
    }

    /// Saves the archives of these providers for these platforms in a folder, which can then serve as a
    /// filesystem mirror or a network mirror. The lock file chooses versions, and is not changed.
    pub async fn mirror_providers(
        &self,
        required: &BTreeMap<ProviderSource, Vec<String>>,
        platforms: &[String],
        dir: &Path,
    ) -> Result<InstallReport, Diagnostics> {
        let (job, network) = self.begin();
        job.run(Box::pin(self.providers(&job, &network, required).mirror(platforms, dir))).await
    }

    /// Copies a module into the folder, which must have no configuration yet, to be its root module.
    /// `source` is as a `module` block takes it.
    pub async fn copy_module(&self, source: &str) -> Result<(), Diagnostics> {
        let (job, network) = self.begin();
        job.run(Box::pin(self.modules(&job, &network).copy_to_root(source))).await
    }

    fn begin(&self) -> (Job, Network) {
        let network = Network::new(Arc::clone(&self.sources.config), self.restrictions.clone());
        (Job::new(&self.stop, self.listener.clone()), network)
    }

    fn modules<'a>(&'a self, job: &'a Job, network: &'a Network) -> Modules<'a> {
        Modules { job, network, root: &self.installed.root, resolver: self.resolver.as_deref() }
    }

    fn providers<'a>(
        &'a self,
        job: &'a Job,
        network: &'a Network,
        required: &BTreeMap<ProviderSource, Vec<String>>,
    ) -> Providers<'a> {
        let mut required = required.clone();
        required.retain(|source, _| !self.skipped.contains(source));
        Providers {
            job,
            network,
            installed: &self.installed,
            sources: &self.sources,
            mode: self.mode,
            required,
        }
    }
}

impl fmt::Debug for Installer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Installer")
            .field("root", &self.installed.root)
            .field("mode", &self.mode)
            .field("restrictions", &self.restrictions)
            .finish_non_exhaustive()
    }
}
