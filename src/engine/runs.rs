//! An engine's operations that need no session, or that make their own.

use super::session::supervised;
use super::{Engine, Error, ErrorKind, Session};
use crate::apply::{ApplyOptions, Report};
use crate::config::Config;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::Stop;
use crate::plan::{self, Plan, PlanOptions};
use crate::render::StateView;
use crate::runtime::{Providers, Schemas};
use crate::state::{self, Ledger, LedgerOptions, State};
use std::sync::Arc;

impl Engine {
    /// Checks a configuration against its providers for any input, and gives the warnings. It needs no
    /// state, variables or credentials.
    ///
    /// # Cancel safety
    /// If the future is dropped, the check ends in the background and its providers are shut down.
    pub async fn validate(&self, config: &Config) -> Result<Diagnostics, Error> {
        self.settings.faults.clone().or_ok(())?;
        let (settings, config) = (Arc::clone(&self.settings), config.clone());
        supervised(&Stop::new(), async move {
            let providers = Arc::new(Providers::new(Arc::clone(&settings)));
            let found = plan::validate(&settings, &providers, &config).await;
            providers.shut_down().await;
            Ok(found?)
        })
        .await
    }

    /// Locks the state, plans, and unlocks it. To keep the lock until the apply, use [`Engine::lock`].
    ///
    /// # Cancel safety
    /// Dropping the future stops the planning; what it opened is closed in the background.
    pub async fn plan(&self, config: &Config, options: PlanOptions) -> Result<Plan, Error> {
        let (engine, config, stop) = (self.clone(), config.clone(), options.stop.child());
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
        let (engine, plan, stop) = (self.clone(), plan.clone(), options.stop.child());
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
        state::read_with(&*self.store, &*self.codec()).await.map_err(Error::store)
    }

    /// Joins a state to the schemas of its providers, which say how to show it and what to hide.
    ///
    /// # Cancel safety
    /// If the future is dropped, any provider that it started is shut down in the background.
    pub async fn view(&self, state: &State) -> Result<StateView, Error> {
        let (settings, state) = (Arc::clone(&self.settings), state.clone());
        supervised(&Stop::new(), async move {
            let providers = Providers::new(settings);
            let schemas = Schemas::of_state(&state, &providers).await;
            providers.shut_down().await;
            Ok(StateView { state, schemas: schemas? })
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
            Ledger::open_with(Arc::clone(&self.store), self.codec(), options).await?;
        Ok(Session::new(self, ledger, warnings))
    }

    async fn lock_unless(&self, stop: &Stop, operation: &str) -> Result<Session, Error> {
        // A lock that is given up half taken is released only later, and the caller's next run would meet it.
        if self.lock_timeout.is_zero() && !stop.is_requested() {
            return self.lock(operation).await;
        }
        tokio::select! {
            biased;
            () = stop.requested() => Err(Error::new(ErrorKind::Stopped, Diagnostic::error("Stopped before the state was locked"))),
            session = self.lock(operation) => session,
        }
    }
}
