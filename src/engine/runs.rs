//! An engine's operations that need no session, or that make their own.

use super::session::supervised;
use super::{Engine, Error, ErrorKind, Session};
use crate::addr::{ProviderSource, Target};
use crate::apply::{ApplyOptions, Report};
use crate::config::Config;
use crate::diag::{Code, Diagnostics};
use crate::exec::Stop;
use crate::plan::{self, Plan, PlanOptions};
use crate::render::StateView;
use crate::runtime::{ProviderPool, Schemas, Services};
use crate::schema::ProviderSchema;
use crate::state::{self, Ledger, LedgerOptions, State};
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

impl Engine {
    /// Checks a configuration against its providers for any input, and gives the warnings. It needs no
    /// state, variables or credentials.
    ///
    /// # Cancel safety
    /// If the future is dropped, the check ends in the background and its providers are shut down.
    pub async fn validate(&self, config: &Config) -> Result<Diagnostics, Error> {
        let config = config.clone();
        self.with_providers(Stop::new(), |services| async move {
            plan::validate(&services, &config).await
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
        state::read(&*self.store, &*self.codec()).await.map_err(Error::store)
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
        self.check_store(config)?;
        let (state, _) = self.state().await?;
        let config = config.clone();
        let expression = expression.to_owned();
        self.with_providers(options.stop.child(), |services| async move {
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
            plan::schemas(&services, &config, state).await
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
            plan::dependencies(&services, &config).await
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
        self.settings.faults.clone().or_ok(())?;
        let pool = Arc::new(ProviderPool::new(Arc::clone(&self.settings)));
        let work = work(Services::new(&self.settings, &pool, &stop, None));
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
        self.settings.faults.clone().or_ok(())?;
        let lock_timeout = self.is_locking.then_some(self.lock_timeout);
        let options = LedgerOptions {
            operation: operation.into(),
            lock_timeout,
            rescue_dir: self.settings.process.base_dir.to_path_buf(),
        };
        let (ledger, warnings) =
            Ledger::open(Arc::clone(&self.store), self.codec(), options).await?;
        Ok(Session::new(self, ledger, warnings))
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
