//! Several operations under one lock.

use super::{Engine, Error, ErrorKind};
use crate::addr::InstanceAddr;
use crate::apply::{self, ApplyOptions, Report, Shortfall};
use crate::config::Config;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::Stop;
use crate::plan::{self, Plan, PlanOptions};
use crate::runtime::{Providers, Settings};
use crate::state::{Ledger, Operation, State};
use std::path::Path;
use std::sync::Arc;
use tokio::sync::Mutex;
use tracing::Instrument;

/// Holds the state's lock, and keeps providers running from a plan to its apply.
///
/// Dropping it releases both in the background; [`Session::close`] waits for that and reports errors.
pub struct Session {
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    settings: Arc<Settings>,
    has_chosen_store: bool,
    has_chosen_encryption: bool,
    providers: Arc<Providers>,
    ledger: Ledger,
    warnings: Diagnostics,
    /// An operation whose future was dropped runs on for a while, and the next must wait for it.
    turn: Mutex<()>,
}

/// Runs `work` in a task of its own, so that dropping this future only asks it to stop.
pub(super) async fn supervised<T: Send + 'static>(
    stop: &Stop,
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    struct StopOnDrop<'a>(&'a Stop);

    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.request();
        }
    }

    let _guard = StopOnDrop(stop);
    let ended = |error: tokio::task::JoinError| {
        Diagnostic::error("Internal error").with_detail(format!("The run ended early: {error}."))
    };
    tokio::spawn(work.in_current_span())
        .await
        .map_err(|error| Error::new(ErrorKind::Failed, ended(error)))?
}

impl Session {
    pub(super) fn new(engine: &Engine, ledger: Ledger, warnings: Diagnostics) -> Self {
        let (settings, has_chosen_store) = (Arc::clone(&engine.settings), engine.has_chosen_store);
        let providers = Arc::new(Providers::new(Arc::clone(&settings)));
        Self {
            shared: Arc::new(Shared {
                settings,
                has_chosen_store,
                has_chosen_encryption: engine.codec.is_some(),
                providers,
                ledger,
                warnings,
                turn: Mutex::new(()),
            }),
        }
    }

    /// The state as it is now.
    pub fn state(&self) -> State {
        self.shared.ledger.state()
    }

    /// What recovery had to say. Plans repeat these among their warnings.
    pub fn warnings(&self) -> &Diagnostics {
        &self.shared.warnings
    }

    /// Refreshes and plans. Nothing is stored until the plan is applied.
    ///
    /// # Cancel safety
    /// As for [`Engine::plan`]. The session's next operation waits for the stopped one to end.
    pub async fn plan(&mut self, config: &Config, options: PlanOptions) -> Result<Plan, Error> {
        let (shared, config, stop) =
            (Arc::clone(&self.shared), config.clone(), options.stop.child());
        supervised(&stop.clone(), async move { shared.plan(config, options.stop(stop)).await })
            .await
    }

    /// Applies a plan. Unless every change was made the result is an error, which holds the report.
    ///
    /// # Cancel safety
    /// As for [`Engine::apply`]. The session's next operation waits for the stopped one to end.
    pub async fn apply(&mut self, plan: &Plan, options: ApplyOptions) -> Result<Report, Error> {
        let (shared, plan, stop) = (Arc::clone(&self.shared), plan.clone(), options.stop.child());
        supervised(&stop.clone(), async move { shared.apply(plan, options.stop(stop)).await }).await
    }

    /// Binds an existing object to a configured instance, settles any pending create there, and gives the
    /// warnings. Of the options it uses the variables, the stop handle and the events.
    ///
    /// # Cancel safety
    /// If the future is dropped, the object is either imported whole or not at all.
    pub async fn import(
        &mut self,
        config: &Config,
        address: InstanceAddr,
        id: &str,
        options: PlanOptions,
    ) -> Result<Diagnostics, Error> {
        let (shared, config, id, stop) =
            (Arc::clone(&self.shared), config.clone(), id.to_owned(), options.stop.child());
        supervised(&stop.clone(), async move {
            let _turn = shared.turn.lock().await;
            let (object, warnings) =
                plan::import(shared.request(config, options.stop(stop))?, &address, &id).await?;
            let (mut state, address) = (shared.ledger.state(), address.object(None));
            state.retain_pending(|pending| {
                (pending.operation, &pending.address) != (Operation::Create, &address)
            });
            state.set(address, Some(object));
            shared.store(state).await.map(|()| warnings)
        })
        .await
    }

    /// Stores an edited copy of [`Session::state`].
    ///
    /// # Cancel safety
    /// If the future is dropped, the state is either stored whole or not at all.
    pub async fn save(&mut self, state: State) -> Result<(), Error> {
        let _turn = self.shared.turn.lock().await;
        let current = self.state();
        if (state.lineage(), state.serial()) != (current.lineage(), current.serial()) {
            let error = Diagnostic::error("The edited state is out of date")
                .with_detail("It is not a copy of the session's current state.");
            return Err(Error::new(ErrorKind::StalePlan, error));
        }
        self.shared.store(state).await
    }

    /// Stores a state from elsewhere. Unless the stored one is empty, it must be a later one of its lineage.
    ///
    /// # Cancel safety
    /// If the future is dropped, the state is either stored whole or not at all.
    pub async fn push(&mut self, state: State) -> Result<(), Error> {
        let _turn = self.shared.turn.lock().await;
        self.state().check_push(&state)?;
        self.shared.ledger.overwrite(state).await.map_err(Error::store)
    }

    /// Stores a state from elsewhere whatever its lineage and serial, and so loses track of any object that
    /// only the stored one has.
    ///
    /// # Cancel safety
    /// As for [`Session::push`].
    pub async fn force_push(&mut self, state: State) -> Result<(), Error> {
        let _turn = self.shared.turn.lock().await;
        self.shared.ledger.overwrite(state).await.map_err(Error::store)
    }

    /// Shuts the providers down and releases the lock.
    ///
    /// # Cancel safety
    /// If the future is dropped, that is done in the background.
    pub async fn close(self) -> Result<(), Error> {
        let _turn = self.shared.turn.lock().await;
        let ((), closed) =
            futures::join!(self.shared.providers.shut_down(), self.shared.ledger.clone().close());
        closed.map_err(Error::store)
    }

    /// The operation's own error comes before one in closing.
    pub(super) async fn close_after<T>(self, result: Result<T, Error>) -> Result<T, Error> {
        let closed = self.close().await;
        result.and_then(|value| closed.map(|()| value))
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

impl Shared {
    pub(super) async fn plan(&self, config: Config, options: PlanOptions) -> Result<Plan, Error> {
        let (_turn, stop) = (self.turn.lock().await, options.stop.clone());
        let planned = plan::plan(self.request(config, options)?)
            .instrument(tracing::info_span!("plan"))
            .await;
        planned.map_err(|errors| {
            Error::new(
                if stop.is_requested() { ErrorKind::Stopped } else { ErrorKind::Invalid },
                errors,
            )
        })
    }

    pub(super) async fn apply(&self, plan: Plan, options: ApplyOptions) -> Result<Report, Error> {
        let _turn = self.turn.lock().await;
        self.check_store(plan.config())?;
        apply::check_fresh(&plan.0, &self.settings, &self.ledger.state())
            .map_err(|error| Error::new(ErrorKind::StalePlan, error))?;
        let applied = apply::apply(&plan, &self.settings, &self.providers, &self.ledger, &options)
            .instrument(tracing::info_span!("apply"))
            .await;
        self.providers.shut_down().await;
        applied.map_err(|shortfall| match shortfall {
            Shortfall::Invalid(errors) => errors.into(),
            Shortfall::Unrecorded(error) => Error::store(error),
            Shortfall::Failed(report) => Error::with_report(ErrorKind::Failed, *report),
            Shortfall::Stopped(report) => Error::with_report(ErrorKind::Stopped, *report),
            Shortfall::StoreFailed(report) => Error::with_report(ErrorKind::Store, *report),
        })
    }

    fn request(&self, config: Config, options: PlanOptions) -> Result<plan::Request, Error> {
        self.check_store(&config)?;
        let (settings, providers) = (Arc::clone(&self.settings), Arc::clone(&self.providers));
        Ok(plan::Request {
            settings,
            providers,
            config,
            state: self.ledger.state(),
            options,
            warnings: self.warnings.clone(),
        })
    }

    /// A stack that has its state elsewhere must never be run against an empty one by accident.
    fn check_store(&self, config: &Config) -> Result<(), Diagnostic> {
        if let Some(block) = config.root().encryption.first()
            && !self.has_chosen_encryption
        {
            let detail = "The state would be written in the clear. Give the engine a state::Encryption, \
                          which needs the \"encryption\" feature.";
            let error = crate::diag::Code::InvalidBackend.error("No encryption was chosen");
            return Err(error.with_detail(detail).at(&block.span));
        }
        if self.has_chosen_store {
            return Ok(());
        }
        let error = |detail: String| Diagnostic::error("No store was chosen").with_detail(detail);
        let (base_dir, advice) = (
            &self.settings.process.base_dir,
            "Give the engine that store, from state::Backend, or another.",
        );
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

    async fn store(&self, state: State) -> Result<(), Error> {
        self.ledger.replace(state).await.map_err(Error::store)?;
        self.ledger.checkpoint().await.map_err(Error::store)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(runtime) =
            tokio::runtime::Handle::try_current().ok().filter(|_| self.providers.has_any())
        {
            let providers = Arc::clone(&self.providers);
            runtime.spawn(async move { providers.shut_down().await });
        }
    }
}
