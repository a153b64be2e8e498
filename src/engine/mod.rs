//! The public front: an engine for one stack, and sessions that hold its lock.

mod error;
mod runs;
mod session;

pub use error::{Error, ErrorKind};
pub use session::Session;

use crate::addr::ProviderSource;
use crate::config::Config;
use crate::diag::{Code, Diagnostic};
use crate::eval::Function;
use crate::exec::SharedLimit;
use crate::limits::Limits;
use crate::provider::{ProviderFactory, StartRequest};
use crate::runtime::{Calls, Limit, Settings};
use crate::state::{Backends, Codec, MemoryStore, Plain, Store};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// One stack: its store, folder, environment, providers and limits.
///
/// It is cheap to clone, and a clone can be given other settings, so one engine can serve as the pattern
/// for a fleet. Its operations need a tokio runtime with the timer enabled, and for plugins and
/// provisioners the I/O driver too.
#[derive(Clone)]
#[must_use]
pub struct Engine {
    settings: Arc<Settings>,
    store: Arc<dyn Store>,
    /// Whether the embedder named the store, and so has dealt with any `backend` block.
    has_chosen_store: bool,
    /// `None` until the embedder has dealt with any `encryption` block.
    codec: Option<Arc<dyn Codec>>,
    lock_timeout: Duration,
    is_locking: bool,
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine")
            .field("base_dir", &self.settings.process.base_dir)
            .field("workspace", &self.settings.workspace)
            .finish_non_exhaustive()
    }
}

impl Engine {
    /// An engine with state in memory, the current folder, a copy of the process's environment, and only
    /// the built-in provider.
    pub fn new() -> Self {
        let store = Arc::new(MemoryStore::new());
        Self {
            settings: Arc::default(),
            store,
            has_chosen_store: false,
            codec: None,
            lock_timeout: Duration::ZERO,
            is_locking: true,
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.settings));
        self
    }

    /// Keeps the state in this store, whatever `backend` block a configuration has.
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Arc::new(store), has_chosen_store: true, ..self }
    }

    /// The backends that `terraform_remote_state` may read from, in place of the built-in ones alone.
    pub fn backends(self, backends: Backends) -> Self {
        self.with(|settings| settings.remote_states.backends = backends)
    }

    /// Encrypts the state, its journal and any rescue file, and decrypts what `terraform_remote_state`
    /// reads. A configuration with an `encryption` block is refused without this.
    #[cfg(feature = "encryption")]
    pub fn encryption(self, encryption: &crate::state::Encryption) -> Self {
        Self { codec: Some(encryption.state_codec()), ..self }
            .with(|settings| settings.remote_states.codec = encryption.remote_state_codec())
    }

    /// A stack that has its state elsewhere must never be run against an empty one by accident.
    fn check_store(&self, config: &Config) -> Result<(), Diagnostic> {
        if let Some(block) = config.root().encryption.first()
            && self.codec.is_none()
        {
            let detail = "The state would be written in the clear. Give the engine a state::Encryption, \
                          which needs the \"encryption\" feature.";
            let error = Code::InvalidBackend.error("No encryption was chosen");
            return Err(error.with_detail(detail).at(&block.span));
        }
        if self.has_chosen_store {
            return Ok(());
        }
        let error =
            |detail: String| Code::InvalidBackend.error("No store was chosen").with_detail(detail);
        let base_dir = &self.settings.process.base_dir;
        let advice = "Give the engine that store, from state::Backend, or another.";
        let local = base_dir.join("terraform.tfstate");
        match &config.root().backend {
            Some(backend) => {
                Err(error(format!("The state is in a {:?} backend. {advice}", backend.kind))
                    .at(&backend.body.span))
            }
            None if **base_dir != *Path::new(".") && local.exists() => {
                Err(error(format!("There is a state in {}. {advice}", local.display())))
            }
            None => Ok(()),
        }
    }

    fn codec(&self) -> Arc<dyn Codec> {
        self.codec.clone().unwrap_or_else(|| Arc::new(Plain))
    }

    /// Registers a provider, ahead of any plugin of that name. `source` is as `required_providers` spells
    /// it, such as `sim` or `acme/cloud`; if it is malformed, every operation says so.
    pub fn provider(self, source: &str, factory: impl ProviderFactory) -> Self {
        self.with(|settings| match source.parse::<ProviderSource>() {
            Ok(source) => drop(settings.factories.insert(source, Arc::new(factory))),
            Err(error) => settings.faults.push(error),
        })
    }

    /// Takes the providers that are not registered from these installed plugins.
    #[cfg(feature = "plugin")]
    pub fn plugins(self, installed: crate::install::Installed) -> Self {
        self.with(|settings| settings.installed = Some(installed))
    }

    /// Lets expressions call a function by this name, ahead of any built-in one. It must be pure.
    pub fn function(self, name: &str, function: Function) -> Self {
        self.with(|settings| {
            drop(Arc::make_mut(&mut settings.functions).insert(name.into(), function))
        })
    }

    /// The root module's folder. File functions, plugins and provisioners start from it.
    pub fn base_dir(self, dir: impl Into<PathBuf>) -> Self {
        self.with(|settings| settings.process.base_dir = dir.into().into())
    }

    /// What `path.cwd` gives, if that is not the base folder.
    pub fn path_cwd(self, dir: impl Into<PathBuf>) -> Self {
        self.with(|settings| settings.original_dir = Some(dir.into()))
    }

    /// The whole environment of plugins and provisioners, in place of the process's.
    pub fn env(
        self,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.with(|settings| settings.process = StartRequest::new(&settings.process.base_dir, env))
    }

    /// What `terraform.workspace` gives. It does not choose the store.
    pub fn workspace(self, name: &str) -> Self {
        self.with(|settings| settings.workspace = name.into())
    }

    /// How many provider calls one run makes at once. The default is 10; zero is taken as one.
    pub fn parallelism(self, calls: usize) -> Self {
        self.with(|settings| settings.parallelism = calls.max(1))
    }

    /// A further limit on some of one run's calls. A call that waits for it holds up no other.
    pub fn limit(self, calls: Calls, at_once: usize) -> Self {
        self.with(|settings| settings.call_limits.push((calls, Limit::Own(at_once))))
    }

    /// A limit on some calls that every run with a clone of `limit` counts against.
    pub fn shared_limit(self, calls: Calls, limit: &SharedLimit) -> Self {
        self.with(|settings| settings.call_limits.push((calls, Limit::Shared(limit.clone()))))
    }

    /// Gives up a provider call or provisioner after this long. A change that is given up stays pending.
    pub fn call_timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.call_timeout = Some(timeout))
    }

    /// How long to keep trying for a lock that is held. The default is not to wait.
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// Whether to lock the state. Without the lock, two runs at once can lose each other's objects.
    pub fn locking(self, is_locking: bool) -> Self {
        Self { is_locking, ..self }
    }

    /// Bounds on what evaluating a configuration may ask for.
    pub fn input_limits(self, limits: Limits) -> Self {
        self.with(|settings| settings.input_limits = limits)
    }
}
