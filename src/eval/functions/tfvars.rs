//! The built-in provider's `decode_tfvars`, which needs the parser and the evaluator.

use crate::diag::{Code, Diagnostic, Diagnostics, Source};
use crate::eval::{Environment, Evaluator, Failure, NoReferences};
use crate::exec::Stop;
use crate::limits::Limits;
use crate::syntax::parse_body;
use crate::syntax::{Expr, ExprKind};
use crate::value::Value;

/// Enough for any text that has no loops within loops.
const STEPS_PER_BYTE: u64 = 8;

/// The variables in the text of a `.tfvars` file, as an object. The text may be secret, so an error
/// names only the line.
pub(crate) fn decode_tfvars(text: &str, limits: &Limits, stop: &Stop) -> Result<Value, Diagnostic> {
    let invalid = |detail: String| {
        Code::Syntax.error("The text is not a valid .tfvars file").with_detail(detail)
    };
    let first = |errors: Diagnostics| {
        let describe = |error: Diagnostic| match error.location() {
            Some(_) if error.code() == Code::LimitExceeded => format!("{}.", error.summary()),
            Some(location) => format!("There is an error on its line {}.", location.line),
            None => String::new(),
        };
        invalid(errors.into_iter().next().map(describe).unwrap_or_default())
    };
    let body = parse_body(&Source::secret("<tfvars>", text), limits).map_err(first)?;
    if !body.blocks.is_empty() {
        return Err(invalid("It may hold only assignments, not blocks.".to_owned()));
    }
    if let Some(argument) = body.arguments.iter().find(|argument| has_call(&argument.expr)) {
        return Err(invalid(format!(
            "Its line {} calls a function.",
            argument.name_span.location().line
        )));
    }
    let mut env =
        Environment { limits: limits.clone(), stop: Some(stop.clone()), ..Environment::default() };
    // A provider cannot draw on the run's budget, which has paid for the length of the text.
    if limits.evaluation_steps != u64::MAX {
        env.limits.evaluation_steps =
            limits.evaluation_steps.min(STEPS_PER_BYTE * text.len() as u64);
    }
    let evaluator = Evaluator { env: &env, scope: &NoReferences };
    let variables = body.arguments.iter().map(|argument| match evaluator.expr(&argument.expr) {
        Ok(value) => Ok((argument.name.clone(), value)),
        Err(Failure::Errors(errors)) => Err(first(errors)),
        Err(Failure::Suspended) => Err(invalid("It may not use a provider.".to_owned())),
    });
    variables.collect::<Result<Vec<_>, _>>().map(Value::object)
}

fn has_call(expr: &Expr) -> bool {
    let mut found = matches!(expr.kind, ExprKind::Call(_) | ExprKind::Convert(..));
    expr.for_each_child(&mut |child| found = found || has_call(child));
    found
}
