//! A stack from its first submission until it is forgotten.

use super::record::Schedule;
use super::run::Run;
use super::steps::{End, Steps};
use super::{Context, StackWorkflow, edit, publish, read};
use crate::protocol::{Notice, Outcome, Request, Tidy, workflow_id};
use crate::worker::Activities;
use crate::{Drift, Phase};
use std::time::{Duration, UNIX_EPOCH};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    CancellableFuture, ContinueAsNewOptions, SignalWorkflowOptions, WorkflowCancellationToken,
    WorkflowResult, WorkflowTermination,
};

/// Past this many events an idle workflow continues as new, which keeps replaying it cheap.
const LONG_HISTORY: u32 = 200;
const TIDY_HEARTBEAT_SECONDS: u32 = 10;

pub(super) async fn live(ctx: &Context) -> WorkflowResult<()> {
    loop {
        if ctx.cancellation_token().is_cancelled() {
            leave(ctx).await;
            return Err(WorkflowTermination::cancelled());
        }
        if read(ctx, |stack| stack.is_leaving) {
            leave(ctx).await;
            return Ok(());
        }
        let due = read(ctx, |stack| stack.record.schedule.as_ref().map(|schedule| schedule.due));
        if read(ctx, |stack| stack.record.owes_notices()) {
            send_notices(ctx, true).await;
        } else if ctx.history_length() > LONG_HISTORY {
            let record = read(ctx, |stack| stack.record.clone());
            let options = ContinueAsNewOptions::builder().memo(record.memo()).build();
            ctx.continue_as_new(record, options)?;
        } else if let Some(request) = edit(ctx, |stack| stack.record.next.take()) {
            carry_out(ctx, request).await;
        } else if due.is_some_and(|due| due <= now(ctx)) {
            check_drift(ctx).await;
        } else {
            rest(ctx, due).await;
        }
    }
}

fn now(ctx: &Context) -> u64 {
    let time = ctx.workflow_time().unwrap_or(UNIX_EPOCH);
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Steps that a command can cancel.
fn begin_work(ctx: &Context, heartbeat_seconds: u32) -> Steps<'_> {
    let token = ctx.cancellation_token().child_token();
    edit(ctx, |stack| {
        stack.work = token.clone();
        stack.decision = None;
    });
    Steps { ctx, token, heartbeat_seconds }
}

async fn carry_out(ctx: &Context, request: Request) {
    let steps = begin_work(ctx, request.heartbeat_seconds);
    let end = Run { steps, request: &request }.go().await;
    edit(ctx, |stack| stack.record.spent.push(request.bundle.clone()));
    if let Ok(bundle) = &end {
        let schedule = request.drift_seconds.map(|interval_seconds| Schedule {
            bundle: bundle.clone(),
            interval_seconds,
            heartbeat_seconds: request.heartbeat_seconds,
            due: now(ctx) + u64::from(interval_seconds),
        });
        edit(ctx, |stack| stack.record.schedule = schedule);
    }
    publish(ctx, |status| {
        status.waiting_for.clear();
        status.problem = None;
        match end {
            Ok(_) => {
                status.phase = if request.is_destroy { Phase::Destroyed } else { Phase::Applied };
                status.drift = None;
            }
            Err(End::Rejected) => status.phase = Phase::Rejected,
            Err(End::Cancelled) => status.phase = Phase::Cancelled,
            Err(End::Failed(problem)) => {
                status.phase = Phase::Failed;
                status.problem = Some(problem.summary);
                status.report = problem.report;
            }
        }
    });
    if read(ctx, |stack| stack.record.owes_notices()) {
        send_notices(ctx, true).await;
    }
    tidy(ctx, read(ctx, |stack| stack.record.tidy())).await;
}

async fn check_drift(ctx: &Context) {
    let Some(schedule) = read(ctx, |stack| stack.record.schedule.clone()) else { return };
    let steps = begin_work(ctx, schedule.heartbeat_seconds);
    let checked = steps.once(Activities::check_drift, schedule.bundle.clone()).await;
    let checked_at = now(ctx);
    let due = checked_at + u64::from(schedule.interval_seconds);
    edit(ctx, |stack| stack.record.schedule = Some(Schedule { due, ..schedule }));

    let mut drift = Drift { checked_at, plan: None, problem: None, report: None };
    match checked {
        Ok(Outcome::Done(None)) => {}
        Ok(Outcome::Done(Some(difference))) => {
            drift.plan = Some(difference.summary);
            drift.report = Some(difference.report);
        }
        Ok(Outcome::Problem { problem, .. }) | Err(End::Failed(problem)) => {
            drift.problem = Some(problem.summary);
            drift.report = problem.report;
        }
        Err(End::Cancelled | End::Rejected) => return,
    }
    let earlier = read(ctx, |stack| stack.record.status.drift.clone());
    publish(ctx, |status| status.drift = Some(drift));
    if earlier.is_some_and(|earlier| earlier.report.is_some()) {
        tidy(ctx, read(ctx, |stack| stack.record.tidy())).await;
    }
}

/// Waits until there is something to do.
async fn rest(ctx: &Context, due: Option<u64>) {
    let mut woken = std::pin::pin!(ctx.wait_condition(|StackWorkflow { stack }| {
        stack.is_leaving || stack.record.next.is_some() || stack.record.owes_notices()
    }));
    let Some(due) = due else {
        _ = woken.await;
        return;
    };
    let mut timer = std::pin::pin!(ctx.timer(Duration::from_secs(due.saturating_sub(now(ctx)))));
    select! {
        _ = woken => timer.cancel(),
        _ = timer => {}
    }
}

async fn send_notices(ctx: &Context, is_applied: bool) {
    let from = read(ctx, |stack| stack.record.status.stack.clone());
    let watches = edit(ctx, |stack| std::mem::take(&mut stack.record.watches));
    for watch in watches {
        let id = workflow_id(ctx.task_queue(), &watch.submission.stack);
        let notice = Notice { submission: watch.submission, from: from.clone(), is_applied };
        let options = SignalWorkflowOptions::builder()
            .cancellation_token(WorkflowCancellationToken::new())
            .build();
        // A stack that is gone waits for nothing.
        _ = ctx.external_workflow(id, None).signal(StackWorkflow::notice, notice, options).await;
    }
}

/// What cannot be deleted now is deleted the next time.
async fn tidy(ctx: &Context, tidy: Tidy) {
    let spent = tidy.spent.clone();
    let token = WorkflowCancellationToken::new();
    let steps = Steps { ctx, token, heartbeat_seconds: TIDY_HEARTBEAT_SECONDS };
    if let Ok(Outcome::Done(())) = steps.once(Activities::tidy, tidy).await {
        edit(ctx, |stack| stack.record.spent.retain(|name| !spent.contains(name)));
    }
}

async fn leave(ctx: &Context) {
    let everything = edit(ctx, |stack| {
        stack.is_leaving = true;
        stack.record.spent.extend(stack.record.next.take().map(|request| request.bundle));
        Tidy { keep: Vec::new(), ..stack.record.tidy() }
    });
    tidy(ctx, everything).await;
    while read(ctx, |stack| !stack.record.watches.is_empty()) {
        send_notices(ctx, false).await;
    }
}
