//! One apply, from its first record to its report.

use super::applying::Applying;
use super::driver::{Driven, all_done_before, drive};
use super::options::ApplyOptions;
use super::outcome_list::OutcomeList;
use super::report::Report;
use super::rolling::Rollouts;
use super::setup;
use crate::addr::ResourceMode;
use crate::analysis::BlockId;
use crate::changes::Mode;
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::plan::Plan;
use crate::runtime::{Services, Status};
use crate::state::{Ledger, PlanProgress, Record};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

/// Why an apply did not do all that its plan said.
pub(crate) enum ApplyError {
    /// It could not begin.
    Invalid(Diagnostics),
    /// The starting state could not be stored, so it did not begin.
    Unrecorded(Diagnostic),
    Failed(Box<Report>),
    Stopped(Box<Report>),
    Declined(Box<Report>),
    StoreFailed(Box<Report>),
}

/// Runs a plan that is known to be fresh, or to have been begun. Dropping this future would lose outcomes, so a task must own it.
pub(crate) async fn apply(
    plan: &Plan,
    services: Services,
    ledger: &Ledger,
    options: &ApplyOptions,
) -> Result<Report, ApplyError> {
    let state = ledger.state();
    if plan.progress_in(&state).is_some_and(|progress| progress.is_finished()) {
        let outcomes = all_done_before(plan.graph(), &services.reporter);
        return Ok(Report {
            outcomes,
            diagnostics: Diagnostics::new(),
            state,
            elapsed: Duration::ZERO,
            imported: 0,
            rollouts: plan.rollouts().to_vec(),
        });
    }
    let workers = services.workers.clone();
    let (runtime, earlier) = setup::prepare(plan, services, state.clone(), options)
        .await
        .map_err(ApplyError::Invalid)?;
    let mut imported = 0;
    if !earlier.is_resumed() {
        imported = plan.changes().iter().filter(|change| change.is_import()).count();
        let own = plan.clone();
        let is_resumable = !options.is_untracked;
        let starting = workers.run(move || setup::starting_state(&own, &state, is_resumable)).await;
        ledger.replace(starting).await.map_err(ApplyError::Unrecorded)?;
    }
    let is_resumable = plan.progress_in(&ledger.state()).is_some();

    let began = Instant::now();
    let applying = Arc::new(Applying {
        runtime,
        plan: plan.clone(),
        ledger: ledger.clone(),
        earlier,
        rollouts: Rollouts::new(plan),
        discards: Mutex::default(),
        is_resumable,
    });
    let Driven { outcomes, mut errors, was_stopped } =
        applying.runtime.clients.relaying_abort(drive(&applying, options)).await;
    errors.extend(applying.runtime.close().await);
    let elapsed = began.elapsed();
    let has_failed = !errors.is_empty();

    let declined = declined(&outcomes);
    let was_declined = declined.is_some();
    errors.extend(declined);

    record_end(&applying, &outcomes, errors.is_empty() && !was_stopped);
    let mut diagnostics = applying.runtime.reporter().conclude(errors);
    // Writing a large state takes much memory, so all that the steps needed goes first.
    drop(applying);

    let saved = ledger.checkpoint().await;
    if let Err(error) = &saved {
        // The steps that met the same failure add nothing to it.
        let others = diagnostics.into_iter().filter(|earlier| earlier.code() != error.code());
        diagnostics = others.chain([error.clone()]).collect();
    } else if was_stopped && !has_failed {
        let stopped = Code::Stopped.error("The apply was stopped");
        diagnostics
            .push(stopped.with_detail("What was done is in the state. Plan again to do the rest."));
    }
    let rollouts = plan.rollouts().to_vec();
    let state = ledger.state();
    let report = Report { outcomes, diagnostics, state, elapsed, imported, rollouts };
    if saved.is_err() {
        Err(ApplyError::StoreFailed(Box::new(report)))
    } else if has_failed {
        Err(ApplyError::Failed(Box::new(report)))
    } else if was_stopped {
        Err(ApplyError::Stopped(Box::new(report)))
    } else if was_declined {
        Err(ApplyError::Declined(Box::new(report)))
    } else {
        Ok(report)
    }
}

/// The error of an apply whose hooks have skipped something.
fn declined(outcomes: &OutcomeList) -> Option<Diagnostic> {
    let mut skipped = outcomes.statuses().filter(|(.., status)| **status == Status::Declined);
    let (address, activity, _) = skipped.next()?;
    let others = match skipped.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let detail = format!("A hook skipped the {activity} of {address}{others}.");
    Some(Code::Declined.error("Not every change was approved").with_detail(detail))
}

/// What is stored only once it is clear how far the apply has got.
fn record_end(applying: &Applying, outcomes: &OutcomeList, is_complete: bool) {
    let Applying { runtime, plan, ledger, .. } = applying;
    match plan.mode() {
        Mode::Destroy if is_complete => drop_outputs_and_readings(applying),
        Mode::Destroy => drop_outputs_of_deleted(applying, outcomes),
        Mode::Normal | Mode::RefreshOnly => {
            for (name, output) in &plan.config().root().outputs {
                ledger.set_output_deprecation(name, output.deprecated.as_deref());
            }
        }
    }
    ledger.set_check_results(runtime.evaluations.checks.update(plan.prior_state().check_results()));
    if applying.is_resumable && is_complete {
        ledger.record(Record::Progress(Some(Arc::new(PlanProgress::finished(plan.0.id.clone())))));
    }
}

/// After a destroy that has done all it was to do.
fn drop_outputs_and_readings(Applying { plan, ledger, .. }: &Applying) {
    for output in plan.output_changes() {
        ledger.record(Record::Output { name: output.name.clone(), value: None });
    }
    if plan.0.is_partial {
        return;
    }
    for (addr, _) in plan
        .prior_state()
        .objects()
        .filter(|(addr, _)| addr.instance().mode() == ResourceMode::Data)
    {
        ledger.record(Record::Outcome { addr: addr.clone(), object: None });
    }
}

/// After a destroy that fell short, an output goes only if it rests on an object that is gone.
fn drop_outputs_of_deleted(
    Applying { runtime, plan, ledger, .. }: &Applying,
    outcomes: &OutcomeList,
) {
    let succeeded = outcomes
        .statuses()
        .filter(|(.., status)| matches!(status, Status::Succeeded | Status::DoneBefore));
    let emptied: Set<BlockId> = succeeded
        .filter_map(|(address, ..)| runtime.catalog().find_block(address.instance().resource()))
        .collect();
    let references = &runtime.analysis.references;
    let resting = references.downstream_of(|block| emptied.contains(&block));
    for output in plan.output_changes() {
        let position = plan.config().root().outputs.get_index_of(&output.name);
        if position.is_some_and(|position| resting[references.of_root_output(position)]) {
            ledger.record(Record::Output { name: output.name.clone(), value: None });
        }
    }
}
