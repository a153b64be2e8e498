//! Applies: running a plan's graph, and the report of what came of it.

mod changes;
mod changes_by_address;
mod chronicle;
mod deletes;
mod drive;
mod durations;
mod intents;
mod options;
mod report;
mod results;
mod schedule;
mod setup;
mod steps;
mod verdict;

pub use durations::Durations;
pub use options::ApplyOptions;
pub use report::{Outcome, Report, Status, Timing};
pub(crate) use setup::check_fresh;

use crate::diag::{Diagnostic, Diagnostics};
use crate::plan::{Mode, Plan};
use crate::runtime::{Providers, Settings};
use crate::state::Ledger;
use std::sync::Arc;
use steps::Applier;
use tokio::time::Instant;

/// Why an apply did not do all that its plan said.
pub(crate) enum Shortfall {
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
    settings: &Arc<Settings>,
    providers: &Arc<Providers>,
    ledger: &Ledger,
    options: &ApplyOptions,
) -> Result<Report, Shortfall> {
    let run =
        setup::prepare(&plan.0, settings, providers, options).await.map_err(Shortfall::Invalid)?;
    ledger
        .replace(setup::starting_state(&plan.0, &ledger.state()))
        .await
        .map_err(Shortfall::Unrecorded)?;

    let (applier, began) =
        (Arc::new(Applier::new(run, plan.clone(), ledger.clone())), Instant::now());
    let drive::Driven { outcomes, mut errors, was_stopped } =
        applier.run.relaying_abort(drive::drive(&applier, options)).await;
    errors.extend(applier.run.close_leases().await);
    applier.run.release_providers();
    let (elapsed, has_failed) = (began.elapsed(), !errors.is_empty());
    if plan.mode() == Mode::Destroy {
        applier.clear_after_destroy(&outcomes, !has_failed && !was_stopped);
    }

    let mut diagnostics = applier.run.conclude(errors);
    // Writing a large state takes much memory, so all that the steps needed goes first.
    drop(applier);
    let saved = ledger.checkpoint().await;
    if let Err(error) = &saved {
        // The steps that met the same failure add nothing to it.
        diagnostics = diagnostics
            .into_iter()
            .filter(|earlier| earlier.summary() != error.summary())
            .chain([error.clone()])
            .collect();
    } else if was_stopped && !has_failed {
        diagnostics.push(
            Diagnostic::error("The apply was stopped")
                .with_detail("What was done is in the state. Plan again to do the rest."),
        );
    }
    let report = Report { outcomes, diagnostics, state: ledger.state(), elapsed };
    match (saved, has_failed, was_stopped) {
        (Err(_), ..) => Err(Shortfall::StoreFailed(Box::new(report))),
        (_, true, _) => Err(Shortfall::Failed(Box::new(report))),
        (_, _, true) => Err(Shortfall::Stopped(Box::new(report))),
        _ => Ok(report),
    }
}
