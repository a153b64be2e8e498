//! One submission: wait, prepare, and then plan, approve and apply, round after round.

use super::commands::Decision;
use super::steps::{End, Steps};
use super::{StackWorkflow, edit, publish, read};
use crate::protocol::{
    Address, Applied, Approved, Planned, Problem, Proposal, Request, Settle, Watch, workflow_id,
};
use crate::storage::DocumentName;
use crate::worker::Activities;
use crate::{Name, Phase, Status};

/// Each round changes something new, so only a configuration that keeps naming new instances gets here.
const MOST_PLANS: u32 = 100;
/// A round may defer what the last one did, if that one's effects gave it more to do. But not for long.
const MOST_ALIKE: usize = 3;

pub(super) struct Run<'a> {
    pub steps: Steps<'a>,
    pub request: &'a Request,
}

impl Run<'_> {
    /// Gives the prepared bundle that is now applied.
    pub async fn go(&self) -> Result<DocumentName, End> {
        self.wait_for_others().await?;
        self.enter(Phase::Preparing, |_| {})?;
        let submitted = self.request.bundle.clone();
        let bundle = self.steps.persistently(|| Activities::prepare, submitted).await?;

        let mut deferrals = Vec::new();
        let mut note = None;
        for _ in 0..MOST_PLANS {
            let proposal = self.plan(&bundle).await?;
            let is_last = proposal.summary.deferred == 0;
            let alike = deferrals.iter().rev().take_while(|it| **it == proposal.deferred_digest);
            if !is_last && (proposal.saved.is_none() || alike.count() + 1 >= MOST_ALIKE) {
                let summary = "the rounds come no nearer to planning what is deferred".into();
                return Err(End::Failed(Problem { summary, report: Some(proposal.report) }));
            }
            let Some(saved) = proposal.saved else { return Ok(bundle) };

            self.wait_for_approval(note.take()).await?;
            let approved = Approved { plan: proposal.summary.id, saved };
            if !self.apply(&bundle, approved, proposal.report).await? {
                note = Some("the state changed after the last plan was made, so this is a new one");
            } else if is_last {
                return Ok(bundle);
            } else {
                deferrals.push(proposal.deferred_digest);
                edit(self.steps.ctx, |stack| stack.record.status.round += 1);
            }
        }
        Err(End::Failed(Problem::new(format!("{MOST_PLANS} plans have not brought it to an end"))))
    }

    fn enter(&self, phase: Phase, change: impl FnOnce(&mut Status)) -> Result<(), End> {
        self.steps.check_cancelled()?;
        publish(self.steps.ctx, |status| {
            status.phase = phase;
            status.problem = None;
            change(status);
        });
        Ok(())
    }

    async fn wait_for_others(&self) -> Result<(), End> {
        let ctx = self.steps.ctx;
        let gone = |name: &Name| End::Failed(Problem::new(format!("the stack {name} is gone")));
        if self.request.after.is_empty() {
            return Ok(());
        }
        self.enter(Phase::Waiting, |status| status.waiting_for.clone_from(&self.request.after))?;
        for name in &self.request.after {
            let other = ctx.external_workflow(workflow_id(ctx.task_queue(), name), None);
            let watch = Watch { submission: self.request.bundle.clone() };
            let sent = other.signal(StackWorkflow::watch, watch, Default::default()).await;
            self.steps.check_cancelled()?;
            sent.map_err(|_| gone(name))?;
        }
        while read(ctx, |stack| !stack.record.status.waiting_for.is_empty()) {
            self.steps.until(|stack| !stack.notices.is_empty()).await?;
            for notice in edit(ctx, |stack| std::mem::take(&mut stack.notices)) {
                if notice.submission != self.request.bundle {
                    continue;
                }
                if !notice.is_applied {
                    return Err(gone(&notice.from));
                }
                publish(ctx, |status| status.waiting_for.retain(|name| *name != notice.from));
            }
        }
        Ok(())
    }

    async fn plan(&self, bundle: &DocumentName) -> Result<Proposal, End> {
        loop {
            self.enter(Phase::Planning, |status| {
                status.plan = None;
                status.report = None;
            })?;
            match self.steps.persistently(|| Activities::plan, bundle.clone()).await? {
                Planned::Held(pending) => self.park(bundle, pending, None).await?,
                Planned::Plan(proposal) => {
                    edit(self.steps.ctx, |stack| {
                        stack.record.status.plan = Some(proposal.summary.clone());
                        stack.record.status.report = Some(proposal.report.clone());
                    });
                    return Ok(*proposal);
                }
            }
        }
    }

    async fn wait_for_approval(&self, note: Option<&str>) -> Result<(), End> {
        if self.request.is_auto_approved {
            return Ok(());
        }
        self.enter(Phase::AwaitingApproval, |status| status.problem = note.map(str::to_owned))?;
        match self.decision().await? {
            Some(Decision::Approved) => Ok(()),
            _ => Err(End::Rejected),
        }
    }

    /// Says whether the plan was applied whole. Otherwise it has gone stale.
    async fn apply(
        &self,
        bundle: &DocumentName,
        approved: Approved,
        diff: DocumentName,
    ) -> Result<bool, End> {
        loop {
            self.enter(Phase::Applying, |status| status.report = Some(diff.clone()))?;
            match self.steps.persistently(|| Activities::apply, approved.clone()).await? {
                Applied::Whole => return Ok(true),
                Applied::Stale => return Ok(false),
                Applied::Held { pending, report } => {
                    self.park(bundle, pending, Some(report)).await?
                }
            }
        }
    }

    /// Waits until a person has settled each create whose outcome is unknown.
    async fn park(
        &self,
        bundle: &DocumentName,
        pending: Vec<Address>,
        report: Option<DocumentName>,
    ) -> Result<(), End> {
        let ctx = self.steps.ctx;
        // This stays in the status if the submission is cancelled.
        edit(ctx, |stack| stack.record.status.pending = pending);
        let mut setback: Option<Problem> = None;
        while read(ctx, |stack| !stack.record.status.pending.is_empty()) {
            self.enter(Phase::Parked, |status| {
                status.report.clone_from(&report);
                if let Some(problem) = setback.take() {
                    status.problem = Some(problem.summary);
                    status.report = problem.report;
                }
            })?;
            let Some(Decision::Resolved { address, answer }) = self.decision().await? else {
                continue;
            };
            let settle = Settle { bundle: bundle.clone(), address, answer };
            match self.steps.persistently(|| Activities::settle, settle).await {
                Ok(left) => edit(ctx, |stack| stack.record.status.pending = left),
                // A wrong id must not end the submission.
                Err(End::Failed(problem)) => setback = Some(problem),
                Err(end) => return Err(end),
            }
        }
        Ok(())
    }

    async fn decision(&self) -> Result<Option<Decision>, End> {
        self.steps.until(|stack| stack.decision.is_some()).await?;
        Ok(edit(self.steps.ctx, |stack| stack.decision.take()))
    }
}
