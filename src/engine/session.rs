//! Several operations under one lock.

use super::error::{Error, ErrorKind};
use super::rounds::Rounds;
use super::stack::Stack;
use super::supervise::supervised;
use crate::addr::InstanceAddr;
use crate::apply::{self, ApplyError, ApplyOptions, Report};
use crate::config::Config;
use crate::diag::{Code, Diagnostics};
use crate::plan::{self, Plan, PlanOptions};
use crate::runtime::{Services, SessionPool};
use crate::state::{self, Ledger, Operation, State};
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
    stack: Stack,
    providers: Arc<SessionPool>,
    store_identity: Option<String>,
    ledger: Ledger,
    warnings: Diagnostics,
    /// An operation whose future was dropped runs on for a while, and the next must wait for it.
    turn: Mutex<()>,
}

impl Session {
    pub(super) fn new(stack: &Stack, ledger: Ledger, warnings: Diagnostics) -> Self {
        let settings = &stack.settings;
        let store_identity = state::store_identity(&*stack.store, &settings.process.base_dir);
        let providers = Arc::new(SessionPool::new(Arc::clone(settings)));
        Self {
            shared: Arc::new(Shared {
                stack: stack.clone(),
                providers,
                store_identity,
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
    /// As for [`Engine::plan`](crate::Engine::plan). The session's next operation waits for the stopped one to end.
    pub async fn plan(&mut self, config: &Config, options: PlanOptions) -> Result<Plan, Error> {
        let shared = Arc::clone(&self.shared);
        let config = config.clone();
        let stop = options.stop.child();
        supervised(&stop.clone(), async move { shared.plan(config, options.stop(stop)).await })
            .await
    }

    /// Applies a plan. Unless every change was made the result is an error, which holds the report.
    ///
    /// # Cancel safety
    /// As for [`Engine::apply`](crate::Engine::apply). The session's next operation waits for the stopped one to end.
    pub async fn apply(&mut self, plan: &Plan, options: ApplyOptions) -> Result<Report, Error> {
        let shared = Arc::clone(&self.shared);
        let plan = plan.clone();
        let stop = options.stop.child();
        supervised(&stop.clone(), async move { shared.apply(plan, options.stop(stop)).await }).await
    }

    /// Plans and applies, and does so again for as long as the plan [defers](PlanOptions::allow_deferral)
    /// anything. Each round's plan is applied only if `approve` answers true.
    ///
    /// The rounds are one apply, with one report: an instance that they have changed is not changed again,
    /// and a failure ends them. So does a round that brings the end no nearer.
    ///
    /// # Cancel safety
    /// As for [`Engine::apply`](crate::Engine::apply). A stop does not cut `approve` short.
    pub async fn apply_in_rounds<Approval: Future<Output = bool>>(
        &mut self,
        config: &Config,
        plan_options: PlanOptions,
        apply_options: ApplyOptions,
        mut approve: impl FnMut(Plan) -> Approval,
    ) -> Result<Report, Error> {
        let mut rounds = Rounds::default();
        loop {
            let round = async {
                let plan = self.plan(config, rounds.next(&plan_options)).await?;
                rounds.check(&plan)?;
                if !approve(plan.clone()).await {
                    return Err(rounds.declined());
                }
                let report = self.apply(&plan, apply_options.clone()).await?;
                Ok(rounds.add(&plan, report))
            };
            match round.await {
                Ok(Some(report)) => return Ok(report),
                Ok(None) => {}
                Err(error) => return Err(rounds.fail(error)),
            }
        }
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
        let shared = Arc::clone(&self.shared);
        let config = config.clone();
        let id = id.to_owned();
        let stop = options.stop.child();
        supervised(&stop.clone(), async move {
            let _turn = shared.turn.lock().await;
            let (object, warnings) =
                plan::import(shared.request(config, options.stop(stop))?, &address, &id).await?;
            let mut state = shared.ledger.state();
            let address = address.object(None);
            state.settle_pending(|pending| {
                pending.operation == Operation::Create && pending.address == address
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
            let error = Code::InvalidStateEdit
                .error("The edited state is out of date")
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
        let _turn = self.turn.lock().await;
        let stop = options.stop.clone();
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
        self.stack.check_store(plan.config())?;
        plan.check_fresh(
            &self.stack.settings.workspace,
            &self.ledger.state(),
            self.store_identity.clone(),
            options.resume,
        )
        .map_err(|error| Error::new(ErrorKind::StalePlan, error))?;
        let services = Services::new(
            &self.stack.settings,
            &self.providers,
            &options.stop,
            options.events.clone(),
        )
        .admit(plan.config())?;
        let applied = apply::apply(&plan, services, &self.ledger, &options)
            .instrument(tracing::info_span!("apply"))
            .await;
        self.providers.shut_down().await;
        applied.map_err(|error| match error {
            ApplyError::Invalid(errors) => errors.into(),
            ApplyError::Unrecorded(error) => Error::store(error),
            ApplyError::Failed(report) => Error::with_report(ErrorKind::Failed, *report),
            ApplyError::Stopped(report) => Error::with_report(ErrorKind::Stopped, *report),
            ApplyError::Declined(report) => Error::with_report(ErrorKind::Declined, *report),
            ApplyError::StoreFailed(report) => Error::with_report(ErrorKind::Store, *report),
        })
    }

    fn request(&self, config: Config, options: PlanOptions) -> Result<plan::Request, Error> {
        self.stack.check_store(&config)?;
        let services = Services::new(
            &self.stack.settings,
            &self.providers,
            &options.stop,
            options.events.clone(),
        )
        .admit(&config)?;
        services.reporter.warn(self.warnings.clone());
        let store = self.store_identity.clone();
        Ok(plan::Request { services, config, state: self.ledger.state(), store, options })
    }

    /// No plan can be resumed over an edit of its objects.
    async fn store(&self, mut state: State) -> Result<(), Error> {
        if state.progress.is_some() && !state.same_objects(&self.ledger.state()) {
            state.progress = None;
        }
        self.ledger.replace(state).await.map_err(Error::store)?;
        self.ledger.checkpoint().await.map_err(Error::store)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.providers.has_any()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let providers = Arc::clone(&self.providers);
            runtime.spawn(async move { providers.shut_down().await });
        }
    }
}
