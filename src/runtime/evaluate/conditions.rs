//! Validations, preconditions, postconditions and the assertions of `check` blocks.

use super::context::Context;
use super::pass::Pass;
use crate::config::Condition;
use crate::diag::{Code, Diagnostic, Diagnostics, Severity};
use crate::runtime::checks::CheckNote;
use crate::state::{CheckStatus, CheckableAddr, ObjectCheck};
use crate::value::{Type, Value};

/// Some conditions of one object.
pub(super) struct Conditions<'a> {
    pub all: &'a [Condition],
    /// Of the diagnostic for one that does not hold.
    pub summary: &'a str,
    pub severity: Severity,
    /// Whether the object has none that come later.
    pub are_last: bool,
}

enum Finding {
    Holds,
    /// It passes for now, and the apply checks it again.
    Unknown,
    Fails(String),
}

pub(super) fn check(
    pass: &Pass<'_>,
    context: &Context<'_>,
    conditions: &Conditions<'_>,
    object: impl FnOnce() -> CheckableAddr,
) -> Result<(), Diagnostics> {
    if conditions.all.is_empty() {
        return Ok(());
    }
    let addr = object();
    let mut check = ObjectCheck { status: CheckStatus::Pass, failure_messages: Vec::new() };
    let mut found = Diagnostics::new();
    for condition in conditions.all {
        let status = match examine(pass, context, condition) {
            Ok(Finding::Holds) => CheckStatus::Pass,
            Ok(Finding::Unknown) => CheckStatus::Unknown,
            Ok(Finding::Fails(message)) => {
                let failure = Code::ConditionFailed.error(conditions.summary).with_detail(&message);
                let failure = failure.at(&condition.condition.span);
                found.push(with_severity(failure, conditions.severity));
                check.failure_messages.push(message);
                CheckStatus::Fail
            }
            Err(errors) => {
                found.extend(errors);
                CheckStatus::Error
            }
        };
        check.status = check.status.max(status);
    }
    let mut errors = Diagnostics::new();
    for diagnostic in found {
        let diagnostic = match &addr {
            CheckableAddr::Resource(instance) => diagnostic.about_instead(instance),
            _ if context.scope.addr.is_root() => diagnostic,
            _ => diagnostic.about(&context.scope.addr),
        };
        let diagnostic = with_severity(diagnostic, pass.namespace.failed_condition);
        if diagnostic.is_error() {
            errors.push(diagnostic);
        } else {
            pass.warnings.borrow_mut().push(diagnostic);
        }
    }
    pass.checks.borrow_mut().push(CheckNote { addr, check, is_last: conditions.are_last });
    errors.or_ok(())
}

/// A stop is never a mere warning.
fn with_severity(diagnostic: Diagnostic, severity: Severity) -> Diagnostic {
    if severity == Severity::Warning && diagnostic.code() != Code::Stopped {
        diagnostic.into_warning()
    } else {
        diagnostic
    }
}

fn examine(
    pass: &Pass<'_>,
    context: &Context<'_>,
    condition: &Condition,
) -> Result<Finding, Diagnostics> {
    let holds = match pass.expr(context, &condition.condition)?.convert(&Type::Bool) {
        Ok(holds) if !holds.is_null() => holds.as_bool(),
        _ => {
            let error = Code::Evaluation.error("Invalid condition result");
            let error = error.with_detail("A condition must be true or false.");
            return Err(error.at(&condition.condition.span).into());
        }
    };
    // Validation looks for mistakes in the message too, and leaves the verdict to the plan.
    if pass.namespace.is_validating() {
        return pass.expr(context, &condition.error_message).map(|_| Finding::Unknown);
    }
    Ok(match holds {
        None => Finding::Unknown,
        Some(true) => Finding::Holds,
        Some(false) => Finding::Fails(message(&pass.expr(context, &condition.error_message)?)),
    })
}

fn message(value: &Value) -> String {
    if !value.deep_marks().is_empty() {
        return "The message is withheld, because it holds a sensitive or ephemeral value.".into();
    }
    let text = value.convert(&Type::String).ok();
    text.as_ref().and_then(Value::as_str).map_or("The condition does not hold.", str::trim).into()
}
