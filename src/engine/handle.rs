//! The engine: its settings, and then its operations.

use super::error::{Error, ErrorKind};
use super::session::Session;
use super::stack::Stack;
use super::supervise::supervised;
use crate::addr::{ProviderSource, Target};
use crate::apply::{ApplyOptions, Report};
use crate::config::Config;
use crate::confinement::Confinement;
use crate::diag::{Code, Diagnostics};
use crate::eval::Function;
use crate::exec::{RateLimit, SharedLimit, Stop};
use crate::limits::Limits;
use crate::plan::{self, Plan, PlanOptions};
use crate::provider::{ProviderFactory, StartRequest};
use crate::render::StateView;
use crate::runtime::{
    Calls, Hook, Limit, ProviderPool, Retry, Schemas, Services, SessionPool, Settings,
};
use crate::schema::ProviderSchema;
use crate::state::{self, Backends, Ledger, LedgerOptions, State, Store};
use crate::value::Value;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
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
    stack: Stack,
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
            .field("base_dir", &self.stack.settings.process.base_dir)
            .field("workspace", &self.stack.settings.workspace)
            .finish_non_exhaustive()
    }
}

impl Engine {
    /// An engine with state in memory, the current folder, a copy of the process's environment, and only
    /// the built-in provider.
    pub fn new() -> Self {
        Self { stack: Stack::in_memory(), lock_timeout: Duration::ZERO, is_locking: true }
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.stack.settings));
        self
    }

    /// Keeps the state in this store, whatever `backend` block a configuration has.
    pub fn store(mut self, store: impl Store) -> Self {
        self.stack.store = Arc::new(store);
        self.stack.has_chosen_store = true;
        self
    }

    /// The backends that `terraform_remote_state` may read from, in place of the built-in ones alone.
    pub fn backends(self, backends: Backends) -> Self {
        self.with(|settings| settings.remote_states.backends = backends)
    }

    /// Encrypts the state, its journal and any rescue file, and decrypts what `terraform_remote_state`
    /// reads. A configuration with an `encryption` block is refused without this.
    #[cfg(feature = "encryption")]
    pub fn encryption(mut self, encryption: &crate::state::Encryption) -> Self {
        self.stack.codec = Some(encryption.state_codec());
        self.with(|settings| settings.remote_states.codec = encryption.remote_state_codec())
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

    /// Takes running providers from this pool, and leaves them there after each run.
    pub fn provider_pool(self, pool: ProviderPool) -> Self {
        self.with(|settings| settings.provider_pool = Some(pool))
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

    /// A limit on how often some calls start, shared by every run with a clone of `limit`. It counts those
    /// that reach for an object: reads, imports, creates, updates, deletes and the opening of ephemeral
    /// resources. A call that waits for it holds up no other.
    pub fn rate_limit(self, calls: Calls, limit: &RateLimit) -> Self {
        self.with(|settings| settings.rate_limits.push((calls, limit.clone())))
    }

    /// Adds a hook, which is asked after those that were added before it.
    pub fn hook(self, hook: impl Hook) -> Self {
        self.with(|settings| settings.hooks.push(hook))
    }

    /// Gives up a provider call or provisioner after this long. A change that is given up stays pending.
    pub fn call_timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.call_timeout = Some(timeout))
    }

    /// Repeats the calls of plans and applies that fail as this rule says. By default none is repeated.
    pub fn retry(self, retry: Retry) -> Self {
        self.with(|settings| settings.retry = Some(retry))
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

    /// Holds every run to this confinement, also the apply of a plan that was made without it.
    ///
    /// The engine cannot undo what the loader has read, so give the loader the same one.
    pub fn confine(self, confinement: &Confinement) -> Self {
        self.with(|settings| settings.confinement = Some(confinement.clone()))
    }

    /// Checks a configuration against its providers for any input, and gives the warnings. It needs no
    /// state, variables or credentials.
    ///
    /// # Cancel safety
    /// If the future is dropped, the check ends in the background and its providers are shut down.
    pub async fn validate(&self, config: &Config) -> Result<Diagnostics, Error> {
        let config = config.clone();
        self.with_providers(Stop::new(), |services| async move {
            plan::validate(&services.admit(&config)?, &config).await
        })
        .await
    }

    /// Locks the state, plans, and unlocks it. To keep the lock until the apply, use [`Engine::lock`].
    ///
    /// # Cancel safety
    /// Dropping the future stops the planning; what it opened is closed in the background.
    pub async fn plan(&self, config: &Config, options: PlanOptions) -> Result<Plan, Error> {
        let engine = self.clone();
        let config = config.clone();
        let stop = options.stop.child();
        supervised(&stop.clone(), async move {
            let session = engine.lock_unless(&stop, "plan").await?;
            let plan = session.shared.plan(config, options.stop(stop)).await;
            session.close_after(plan).await
        })
        .await
    }

    /// Locks the state, applies a plan, and unlocks it. Unless every change was made the result is an
    /// error, which holds the [report](Error::report).
    ///
    /// # Cancel safety
    /// Dropping the future is the same as [`Stop::request`]: a task of its own starts nothing new, records
    /// the running calls, closes everything and unlocks. If the runtime ends first, those calls stay pending.
    pub async fn apply(&self, plan: &Plan, options: ApplyOptions) -> Result<Report, Error> {
        let engine = self.clone();
        let plan = plan.clone();
        let stop = options.stop.child();
        supervised(&stop.clone(), async move {
            let session = engine.lock_unless(&stop, "apply").await?;
            let report = session.shared.apply(plan, options.stop(stop)).await;
            session.close_after(report).await
        })
        .await
    }

    /// The state as a run would find it, with what a crash left in the journal, and any warnings. It takes
    /// no lock and writes nothing.
    ///
    /// # Cancel safety
    /// Dropping the future has no effect.
    pub async fn state(&self) -> Result<(State, Diagnostics), Error> {
        state::read(&*self.stack.store, &*self.stack.codec()).await.map_err(Error::store)
    }

    /// Joins a state to the schemas of its providers, which say how to show it and what to hide.
    ///
    /// # Cancel safety
    /// If the future is dropped, any provider that it started is shut down in the background.
    pub async fn view(&self, state: &State) -> Result<StateView, Error> {
        let state = state.clone();
        self.with_providers(Stop::new(), |services| async move {
            let schemas = Schemas::of_state(&state, &services.pool).await?;
            Ok(StateView { state, schemas })
        })
        .await
    }

    /// The value of an expression in the root module, as the state stands. It takes no lock, reads no
    /// object and writes nothing. What has no value yet, such as a variable that is not set, is unknown.
    /// Of the options it uses the variables and the stop handle.
    ///
    /// # Cancel safety
    /// As for [`Engine::validate`].
    pub async fn evaluate(
        &self,
        config: &Config,
        expression: &str,
        options: PlanOptions,
    ) -> Result<Value, Error> {
        self.stack.check_store(config)?;
        let (state, _) = self.state().await?;
        let config = config.clone();
        let expression = expression.to_owned();
        self.with_providers(options.stop.child(), |services| async move {
            let services = services.admit(&config)?;
            let request = plan::Request { services, config, state, store: None, options };
            plan::evaluate(request, &expression).await
        })
        .await
    }

    /// The schemas of the providers that a configuration requires, and of those that this state uses.
    ///
    /// # Cancel safety
    /// As for [`Engine::validate`].
    pub async fn schemas(
        &self,
        config: &Config,
        state: &State,
    ) -> Result<BTreeMap<ProviderSource, Arc<ProviderSchema>>, Error> {
        let config = config.clone();
        let state = state.clone();
        self.with_providers(Stop::new(), |services| async move {
            plan::schemas(&services.admit(&config)?, &config, state).await
        })
        .await
    }

    /// Each `resource`, `data` and `ephemeral` block in address order, with all the blocks that it depends
    /// on, directly or not. It needs no state and no variables. If the lists together would have millions
    /// of entries, each stops at the first block on each path.
    ///
    /// # Cancel safety
    /// As for [`Engine::validate`].
    pub async fn dependencies(&self, config: &Config) -> Result<Vec<(Target, Vec<Target>)>, Error> {
        let config = config.clone();
        self.with_providers(Stop::new(), |services| async move {
            plan::dependencies(&services.admit(&config)?, &config).await
        })
        .await
    }

    /// Runs work that needs providers and no lock, and then shuts them down.
    async fn with_providers<T, Work>(
        &self,
        stop: Stop,
        work: impl FnOnce(Services) -> Work,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Diagnostics>> + Send + 'static,
    {
        self.stack.settings.faults.clone().or_ok(())?;
        let pool = Arc::new(SessionPool::new(Arc::clone(&self.stack.settings)));
        let work = work(Services::new(&self.stack.settings, &pool, &stop, None));
        supervised(&stop, async move {
            let result = work.await;
            pool.shut_down().await;
            Ok(result?)
        })
        .await
    }

    /// Takes the state's lock and recovers from any crash. `operation`, such as "apply", is shown to
    /// whoever finds the lock held.
    ///
    /// # Cancel safety
    /// Dropping the future gives up waiting, and releases the lock if it had been taken.
    pub async fn lock(&self, operation: &str) -> Result<Session, Error> {
        self.stack.settings.faults.clone().or_ok(())?;
        let lock_timeout = self.is_locking.then_some(self.lock_timeout);
        let options = LedgerOptions {
            operation: operation.into(),
            lock_timeout,
            rescue_dir: self.stack.settings.process.base_dir.to_path_buf(),
        };
        let (ledger, warnings) =
            Ledger::open(Arc::clone(&self.stack.store), self.stack.codec(), options).await?;
        Ok(Session::new(&self.stack, ledger, warnings))
    }

    async fn lock_unless(&self, stop: &Stop, operation: &str) -> Result<Session, Error> {
        // A lock that is given up half taken is released only later, and the caller's next run would meet it.
        if self.lock_timeout.is_zero() && !stop.is_requested() {
            return self.lock(operation).await;
        }
        tokio::select! {
            biased;
            () = stop.requested() => Err(Error::new(ErrorKind::Stopped, Code::Stopped.error("Stopped before the state was locked"))),
            session = self.lock(operation) => session,
        }
    }
}
