//! Dropping an object from the state, and leaving it alive.

use super::applying::Applying;
use super::final_plan::Prior;
use super::gate::Gate;
use super::shortfall::Shortfall;
use crate::changes::ChangeRef;
use crate::diag::Diagnostics;
use crate::runtime::Activity;
use crate::state::{Mark, Record};
use crate::value::Value;

/// `mark` says how far that takes the change.
pub(super) async fn forget(
    applying: &Applying,
    change: ChangeRef,
    prior: &Prior,
    mark: Mark,
) -> Result<(), Shortfall> {
    let reporter = applying.runtime.reporter();
    let gate = Gate::of(applying, change, &prior.addr, Activity::Forget, Some(&prior.value), None);
    if let Some(gate) = &gate {
        gate.approve().await?;
    }
    applying.rollouts.enter(change, reporter)?;

    let begun = reporter.begin(&prior.addr, Activity::Forget);
    let record = Record::Outcome { addr: prior.addr.clone(), object: None };
    let recorded = applying.durable(applying.record(record, change, Some(mark))).await;
    if let Err(error) = &recorded {
        reporter.warn(error.clone());
    }
    begun.end(&Ok::<(), ()>(()), Some(&prior.value));
    if let Some(gate) = &gate {
        let gone = Value::null(prior.value.ty().clone());
        gate.audit(recorded.map(|()| &gone).map_err(Diagnostics::from)).await.or_ok(())?;
    }
    Ok(())
}
