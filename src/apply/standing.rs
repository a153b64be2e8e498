//! Creates whose approved plan stands as their final one.
//!
//! The built-in provider plans a create from its configuration alone. If that has stayed as it was, so
//! has the answer, and the provider is not asked again.

use super::applying::Applying;
use crate::changes::{Action, Change, ChangeRef};
use crate::graph::{Op, Step};
use crate::runtime::mark_like;
use crate::value::Value;

/// Whether a step is a final plan that is expected to need no call.
pub(super) fn is_expected(applying: &Applying, step: Step<'_>) -> bool {
    match *step.op() {
        Op::FinalPlan { desired: Some(_), change, .. } => {
            may_stand(applying, applying.change(change))
        }
        _ => false,
    }
}

/// The planned value, if it stands for the configuration as the apply has found it.
pub(super) fn planned(applying: &Applying, change: ChangeRef, config: &Value) -> Option<Value> {
    let approved = applying.change(change);
    if !may_stand(applying, approved) {
        return None;
    }
    let schema = approved.schema();
    let planned = approved.after.unmarked();
    let violations = schema.check_plan(schema.null(), &config.unmarked(), &planned);
    violations.is_empty().then(|| mark_like(schema, &planned, config))
}

fn may_stand(applying: &Applying, change: &Change) -> bool {
    let schemas = &applying.runtime.catalog().providers.schemas;
    change.is_validated
        && !matches!(change.action, Action::Update | Action::Read)
        && !applying.earlier.is_resumed()
        && schemas.get(change.provider().source()).is_some_and(|schema| schema.effect_free)
}
