//! One apply, from its first record to its report.

use super::applying::Applying;
use super::driver::{Driven, drive};
use super::options::ApplyOptions;
use super::report::{Outcome, Report, Status};
use super::setup;
use crate::addr::ResourceMode;
use crate::analysis::BlockId;
use crate::changes::Mode;
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::plan::Plan;
use crate::runtime::Services;
use crate::state::{Ledger, Record};
use std::sync::Arc;
use tokio::time::Instant;

/// Why an apply did not do all that its plan said.
pub(crate) enum ApplyError {
    /// It could not begin.
    Invalid(Diagnostics),
    /// The starting state could not be stored, so it did not begin.
    Unrecorded(Diagnostic),
    Failed(Box<Report>),
    Stopped(Box<Report>),
    StoreFailed(Box<Report>),
}

/// Runs a plan that is known to be fresh. Dropping this future would lose outcomes, so a task must own it.
pub(crate) async fn apply(
    plan: &Plan,
    services: Services,
    ledger: &Ledger,
    options: &ApplyOptions,
) -> Result<Report, ApplyError> {
    let runtime =
        setup::prepare(plan, services, &options.variables).await.map_err(ApplyError::Invalid)?;
    ledger
        .replace(setup::starting_state(&plan.0, &ledger.state()))
        .await
        .map_err(ApplyError::Unrecorded)?;

    let began = Instant::now();
    let applying = Arc::new(Applying { runtime, plan: plan.clone(), ledger: ledger.clone() });
    let Driven { outcomes, mut errors, was_stopped } =
        applying.runtime.clients.relaying_abort(drive(&applying, options)).await;
    errors.extend(applying.runtime.close().await);
    let elapsed = began.elapsed();
    let has_failed = !errors.is_empty();

    match plan.mode() {
        Mode::Destroy if has_failed || was_stopped => drop_outputs_of_deleted(&applying, &outcomes),
        Mode::Destroy => drop_outputs_and_readings(&applying),
        Mode::Normal | Mode::RefreshOnly => {
            for (name, output) in &plan.config().root().outputs {
                ledger.set_output_deprecation(name, output.deprecated.as_deref());
            }
        }
    }
    ledger.set_check_results(
        applying.runtime.evaluations.checks.update(plan.prior_state().check_results()),
    );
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
    let report = Report { outcomes, diagnostics, state: ledger.state(), elapsed };
    if saved.is_err() {
        Err(ApplyError::StoreFailed(Box::new(report)))
    } else if has_failed {
        Err(ApplyError::Failed(Box::new(report)))
    } else if was_stopped {
        Err(ApplyError::Stopped(Box::new(report)))
    } else {
        Ok(report)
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
fn drop_outputs_of_deleted(Applying { runtime, plan, ledger }: &Applying, outcomes: &[Outcome]) {
    let succeeded = outcomes.iter().filter(|outcome| outcome.status == Status::Succeeded);
    let emptied: Set<BlockId> = succeeded
        .filter_map(|outcome| runtime.catalog().find_block(outcome.address.instance().resource()))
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
