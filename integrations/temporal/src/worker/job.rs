//! What each activity does.

use super::attempt::Attempt;
use super::checkout::Checkout;
use super::halt::Halt;
use super::lock::{lock, unlock};
use super::site::Site;
use crate::protocol::{
    Address, Applied, Approved, Difference, Outcome, Planned, Problem, Proposal, Settle, Tidy,
};
use crate::storage::{Answer, Bundle, Bytes, DocumentName, Kind, SavedPlan};
use crate::{Name, PlanSummary};
use opgraph::addr::ObjectAddr;
use opgraph::diag::printable;
use opgraph::plan::Mode;
use opgraph::state::{Operation, State};
use opgraph::{ApplyOptions, ErrorKind, Plan, PlanOptions, Session};
use ring::digest::{Context, SHA256};
use serde::Serialize;
use std::time::Instant;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

/// Keeps a status small. The rest are named as these are resolved.
const MOST_PENDING_NAMED: usize = 100;

pub(super) struct Job<'a> {
    site: &'a Site,
    stack: &'a Name,
    attempt: Attempt,
}

impl<'a> Job<'a> {
    pub fn new(site: &'a Site, ctx: ActivityContext, stack: &'a Name) -> Self {
        Self { site, stack, attempt: Attempt::begin(ctx) }
    }

    /// Awaits one of the methods below, and turns its end into what Temporal may be told.
    pub async fn run<T>(
        &self,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> Result<Outcome<T>, ActivityError> {
        let began = Instant::now();
        let (end, answer) = match Box::pin(work).await {
            Ok(result) => ("done".into(), Ok(Outcome::Done(result))),
            Err(Halt::Stopped) => ("stopped".into(), Err(ActivityError::cancelled())),
            Err(Halt::Problem { summary, text, tries }) => {
                let problem =
                    Problem { summary: summary.clone(), report: self.explain(text).await };
                (summary, Ok(Outcome::Problem { problem, tries }))
            }
        };
        let info = self.attempt.ctx.info();
        let step = info.activity_type.trim_start_matches("opgraph.");
        let seconds = began.elapsed().as_secs_f32();
        tracing::info!(
            "{}: {step}, attempt {}, {seconds:.2} s: {}",
            self.stack,
            info.attempt,
            printable(&end)
        );
        answer
    }

    pub async fn prepare(&self, bundle: &DocumentName) -> Result<DocumentName, Halt> {
        let checkout = self.check_out(self.site.fleet.storage.read(bundle).await?).await?;
        let (state, _warnings) = checkout.engine.state().await?;
        checkout.install_providers(&state).await?;
        self.write(Kind::Prepared, checkout.bundle().await?).await
    }

    pub async fn plan(&self, bundle: &DocumentName) -> Result<Planned, Halt> {
        let checkout = self.check_out(self.site.fleet.storage.read(bundle).await?).await?;
        let mut session = lock(&checkout, &self.attempt).await?;
        let pending = pending_creates(&session.state());
        if !pending.is_empty() {
            return unlock(session, Ok(Planned::Held(pending))).await;
        }
        let planned = self.make_plan(&checkout, &mut session).await;
        let plan = unlock(session, planned).await?;

        let mut saved = None;
        if plan.has_changes() {
            let bytes = Bytes(checkout.encryption.encrypt_plan(plan.to_bytes()).await?);
            let content = SavedPlan { bundle: checkout.bundle().await?, plan: bytes };
            saved = Some(self.write(Kind::Plan, content).await?);
        }
        Ok(Planned::Plan(Box::new(Proposal {
            summary: PlanSummary::of(&plan),
            saved,
            report: self.write(Kind::Report, diff_text(&plan)).await?,
            deferred_digest: deferred_digest(&plan),
        })))
    }

    /// Runs what is left of the approved plan, which is all of it the first time and nothing once it is done.
    pub async fn apply(&self, approved: &Approved) -> Result<Applied, Halt> {
        let saved: SavedPlan = self.site.fleet.storage.read(&approved.saved).await?;
        let checkout = self.check_out(saved.bundle).await?;
        let plan = Plan::from_bytes(&checkout.encryption.decrypt_plan(saved.plan.0).await?)?;
        if plan.id() != approved.plan {
            let text =
                format!("The plan {} was approved, but {} is saved.", approved.plan, plan.id());
            return Err(Halt::fault("the saved plan is not the approved one", text));
        }
        checkout.install_providers(plan.prior_state()).await?;

        let options = ApplyOptions::new()
            .resume(true)
            .variables(checkout.variables.clone())
            .stop(self.attempt.stop.clone())
            .events(self.attempt.events.clone());
        let mut session = lock(&checkout, &self.attempt).await?;
        let applied = session.apply(&plan, options).await;
        let pending = pending_creates(&session.state());
        let end = match applied {
            Ok(_) => Ok(Applied::Whole),
            Err(error) if error.kind() == ErrorKind::StalePlan => Ok(Applied::Stale),
            Err(error) if error.kind() == ErrorKind::Failed && !pending.is_empty() => {
                let report = self.write(Kind::Report, error.to_string()).await;
                report.map(|report| Applied::Held { pending, report })
            }
            Err(error) => Err(error.into()),
        };
        let end = unlock(session, end).await;
        if let Some(file) = checkout.folder.rescue_state() {
            tracing::warn!(
                "{}: the state could not be stored, and is saved as {file:?}",
                self.stack
            );
        }
        end
    }

    /// Records what a person found of a pending create, and gives those that are left.
    pub async fn settle(&self, settle: &Settle) -> Result<Vec<Address>, Halt> {
        let storage = &self.site.fleet.storage;
        let answer: Answer = storage.read(&settle.answer).await?;
        let checkout = self.check_out(storage.read(&settle.bundle).await?).await?;
        let mut session = lock(&checkout, &self.attempt).await?;
        let recorded = self.record(&checkout, &mut session, &settle.address, answer).await;
        let left = pending_creates(&session.state());
        unlock(session, recorded.map(|()| left)).await
    }

    pub async fn check_drift(&self, bundle: &DocumentName) -> Result<Option<Difference>, Halt> {
        let checkout = self.check_out(self.site.fleet.storage.read(bundle).await?).await?;
        let mut session = lock(&checkout, &self.attempt).await?;
        let planned = self.make_plan(&checkout, &mut session).await;
        let plan = unlock(session, planned).await?;
        if !plan.has_changes() {
            return Ok(None);
        }
        let report = self.write(Kind::Report, diff_text(&plan)).await?;
        Ok(Some(Difference { summary: PlanSummary::of(&plan), report }))
    }

    pub async fn tidy(&self, tidy: &Tidy) -> Result<(), Halt> {
        let fleet = &self.site.fleet;
        let mut names = fleet.storage.list().await?;
        // A late attempt would take the documents of the next submission for rubbish.
        self.attempt.confirm().await?;
        names.retain(|name| name.fleet == fleet.name && name.stack == tidy.stack);
        for name in names {
            // A client writes its document before the workflow hears of it.
            let is_needed = if name.kind == Kind::Input {
                !tidy.spent.contains(&name)
            } else {
                tidy.keep.contains(&name)
            };
            if !is_needed {
                fleet.storage.delete(&name).await?;
            }
        }
        Ok(())
    }

    /// A problem must reach the workflow even if it is the storage that has failed.
    async fn explain(&self, text: String) -> Option<DocumentName> {
        let name = DocumentName::fresh(&self.site.fleet.name, self.stack, Kind::Report);
        if let Err(error) = self.site.fleet.storage.write(&name, text).await {
            tracing::warn!("{}: {}", self.stack, printable(&error.to_string()));
            return None;
        }
        Some(name)
    }

    async fn check_out(&self, bundle: Bundle) -> Result<Checkout, Halt> {
        Checkout::open(self.site, self.stack, bundle, &self.attempt.stop).await
    }

    async fn make_plan(&self, checkout: &Checkout, session: &mut Session) -> Result<Plan, Halt> {
        checkout.install_providers(&session.state()).await?;
        let mode = if checkout.settings.is_destroy { Mode::Destroy } else { Mode::Normal };
        let options = self.plan_options(checkout).mode(mode).allow_deferral(true);
        Ok(session.plan(&checkout.config, options).await?)
    }

    async fn record(
        &self,
        checkout: &Checkout,
        session: &mut Session,
        Address(instance): &Address,
        answer: Answer,
    ) -> Result<(), Halt> {
        let mut state = session.state();
        let object = ObjectAddr::from(instance.clone());
        // An earlier attempt may have done it, or someone with the `opgraph` command.
        if !state
            .pending()
            .any(|call| call.operation == Operation::Create && call.address == object)
        {
            return Ok(());
        }
        if let Some(id) = answer.import_id {
            checkout.install_providers(&state).await?;
            session
                .import(&checkout.config, instance.clone(), &id, self.plan_options(checkout))
                .await?;
        } else {
            state.clear_pending(&object)?;
            session.save(state).await?;
        }
        Ok(())
    }

    fn plan_options(&self, checkout: &Checkout) -> PlanOptions {
        PlanOptions::new()
            .variables(checkout.variables.clone())
            .stop(self.attempt.stop.clone())
            .events(self.attempt.events.clone())
    }

    async fn write(
        &self,
        kind: Kind,
        content: impl Serialize + Send + 'static,
    ) -> Result<DocumentName, Halt> {
        let name = DocumentName::fresh(&self.site.fleet.name, self.stack, kind);
        self.site.fleet.storage.write(&name, content).await?;
        Ok(name)
    }
}

fn pending_creates(state: &State) -> Vec<Address> {
    let creates = state.pending().filter(|call| call.operation == Operation::Create);
    creates.map(|call| Address(call.address.instance().clone())).take(MOST_PENDING_NAMED).collect()
}

fn diff_text(plan: &Plan) -> String {
    if plan.warnings().is_empty() {
        return plan.to_string();
    }
    format!("{plan}\n{}", plan.warnings())
}

fn deferred_digest(plan: &Plan) -> String {
    let mut digest = Context::new(&SHA256);
    for deferred in plan.deferred() {
        digest.update(format!("{deferred}\n").as_bytes());
    }
    hex::encode(&digest.finish().as_ref()[..8])
}
