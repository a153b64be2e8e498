//! Evaluating variables, locals and outputs into their slots.

use super::{Place, Run, Scope, VariableType};
use crate::addr::Name;
use crate::config::Variable;
use crate::diag::{Diagnostic, Diagnostics};
use crate::value::{Marks, Type, Value};

/// Converts a value that was given for a variable, or takes the default, and marks it as declared.
pub(crate) fn prepare_variable(
    name: &Name,
    variable: &Variable,
    ty: &VariableType,
    given: Option<Value>,
) -> Result<Value, Diagnostic> {
    let invalid = |why: String| {
        Diagnostic::error("Invalid value for variable")
            .with_detail(format!("The value of var.{name} {why}."))
    };
    let is_absent = given.is_none();
    let value = match (given.filter(|given| variable.nullable || !given.is_null()), &ty.constraint)
    {
        (Some(given), _) if given.deep_marks().has(Marks::EPHEMERAL) && !variable.ephemeral => {
            return Err(invalid(
                "is ephemeral, but the variable does not have ephemeral = true".into(),
            ));
        }
        (Some(given), Some(constraint)) => constraint.apply(&given).map_err(|error| {
            // The path may hold keys of the value.
            let is_secret =
                variable.sensitive || variable.ephemeral || !given.deep_marks().is_empty();
            invalid(if is_secret {
                format!("is not a {}", constraint.ty())
            } else {
                format!("does not fit its type: {error}")
            })
        })?,
        (Some(given), None) => given,
        (None, _) => ty.default.clone().ok_or_else(|| {
            if is_absent {
                Diagnostic::error("No value for required variable")
                    .with_detail(format!("var.{name} is not set, and has no default."))
            } else {
                invalid("is null, but the variable is not nullable".into())
            }
        })?,
    };
    Ok(value.marked(declared_marks(variable.sensitive, variable.ephemeral)))
}

fn declared_marks(sensitive: bool, ephemeral: bool) -> Marks {
    let mark = |is_declared: bool, mark: Marks| if is_declared { mark } else { Marks::NONE };
    mark(sensitive, Marks::SENSITIVE) | mark(ephemeral, Marks::EPHEMERAL)
}

impl Run {
    pub async fn evaluate_variable(&self, scope: &Scope, index: usize) -> Result<(), Diagnostics> {
        let variables = &self.catalog.module(scope.module).variables;
        let (name, variable) = (&variables.keys()[index], &variables[index]);
        let ty = self.catalog.variable_type(scope.module, index);
        // A module must be valid for any input, so validation sees only the type.
        if self.is_validating() {
            let unknown = Value::unknown(
                ty.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty()),
            );
            scope
                .variables
                .set(index, unknown.marked(declared_marks(variable.sensitive, variable.ephemeral)));
        }
        match (self.caller(scope), self.catalog.config.module(scope.module).parent) {
            (Some((parent, each)), Some((module, call))) => {
                let argument = self.catalog.module(module).calls[call]
                    .arguments
                    .iter()
                    .find(|argument| argument.name == *name);
                let given = match argument {
                    Some(argument) => Some(
                        self.evaluate(&Place { scope: &parent, each, this: None }, &argument.expr)
                            .await?,
                    ),
                    None => None,
                };
                let span = argument.map_or(&variable.span, |argument| &argument.expr.span);
                let value = prepare_variable(name, variable, ty, given)
                    .map_err(|error| error.at(span).about(&scope.addr))?;
                scope.variables.set(index, value);
            }
            _ if self.is_validating() => {}
            _ => {
                let absent = || {
                    prepare_variable(name, variable, ty, None)
                        .map_err(|error| error.at(&variable.span))
                };
                scope.variables.set(index, self.inputs.get(name).cloned().map_or_else(absent, Ok)?);
            }
        }
        self.check(&Place::of(scope), &variable.validations, "Invalid value for variable").await
    }

    pub async fn evaluate_local(&self, scope: &Scope, index: usize) -> Result<(), Diagnostics> {
        let value = self
            .evaluate(&Place::of(scope), &self.catalog.module(scope.module).locals[index])
            .await?;
        scope.locals.set(index, value);
        Ok(())
    }

    pub async fn evaluate_output(&self, scope: &Scope, index: usize) -> Result<(), Diagnostics> {
        let (output, place) = (&self.catalog.module(scope.module).outputs[index], Place::of(scope));
        self.check(&place, &output.preconditions, "Output precondition failed").await?;
        let value = self.evaluate(&place, &output.value).await?;
        let is_root = scope.addr.is_root();
        let (summary, detail) =
            if is_root && (output.ephemeral || value.deep_marks().has(Marks::EPHEMERAL)) {
                (
                    "Output does not allow ephemeral value",
                    "A root output is stored in the state, so it cannot be ephemeral.",
                )
            } else if !output.ephemeral && value.deep_marks().has(Marks::EPHEMERAL) {
                (
                    "Output does not allow ephemeral value",
                    "To pass an ephemeral value on, give the output ephemeral = true.",
                )
            } else if is_root && !output.sensitive && value.is_sensitive() {
                (
                    "Output refers to sensitive values",
                    "To export a sensitive value on purpose, give the output sensitive = true.",
                )
            } else {
                let value = if is_root { value.unmarked() } else { value };
                scope
                    .outputs
                    .set(index, value.marked(declared_marks(output.sensitive, output.ephemeral)));
                return Ok(());
            };
        Err(Diagnostic::error(summary).with_detail(detail).at(&output.span).into())
    }
}
