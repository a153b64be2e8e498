//! Variables, locals, outputs and `check` blocks.

use super::conditions::{Conditions, check};
use super::context::{Caller, Context, This};
use super::pass::Pass;
use crate::analysis::{Declaration, declared_marks};
use crate::config::Output;
use crate::diag::{Code, Diagnostic, Diagnostics, Severity};
use crate::eval::Operation;
use crate::runtime::values::Scope;
use crate::state::CheckableAddr;
use crate::value::{Marks, Value};

/// The value of one of these in one module instance. A `check` block has none.
pub(crate) fn declaration(
    pass: &Pass<'_>,
    scope: &Scope,
    declaration: Declaration,
) -> Result<Option<Value>, Diagnostics> {
    let module = pass.catalog().module(scope.module);
    match declaration {
        Declaration::Variable(position) => variable(pass, scope, position).map(Some),
        Declaration::Local(position) => {
            pass.expr(&Context::of(scope), &module.locals[position]).map(Some)
        }
        Declaration::Output(position) => output(pass, scope, position).map(Some),
        Declaration::Check(position) => check_block(pass, scope, position).map(|()| None),
        _ => Ok(None),
    }
}

fn variable(pass: &Pass<'_>, scope: &Scope, position: usize) -> Result<Value, Diagnostics> {
    let catalog = pass.catalog();
    let variables = &catalog.module(scope.module).variables;
    let name = &variables.keys()[position];
    let variable = &variables[position];
    let ty = &catalog.variables[scope.module][position];

    let mut value = if let Some(caller) = Caller::of(catalog, scope) {
        let context = caller.context();
        let arguments = &catalog.module(context.scope.module).calls[caller.call].arguments;
        let expr =
            arguments.iter().find(|argument| argument.name == *name).map(|argument| &argument.expr);
        let given = expr.map(|expr| pass.expr(&context, expr)).transpose()?;
        let span = expr.map_or(&variable.span, |expr| &expr.span);
        let prepared = match &given {
            Some(value) => {
                let convert = || ty.prepare(given.clone());
                pass.namespace.env.share(
                    Operation::Conversion,
                    Some(&variable.span),
                    value,
                    convert,
                )
            }
            None => ty.prepare(None),
        };
        prepared.map_err(|error| error.at(span).about(&scope.addr))?
    } else if let Some(input) = pass.namespace.inputs.get(name) {
        input.clone()
    } else if pass.namespace.is_validating() {
        ty.unknown()
    } else {
        ty.prepare(None).map_err(|error| error.at(&variable.span))?
    };
    // A module must be valid for any input, so validation sees only the type.
    if pass.namespace.hides_variables {
        value = ty.unknown();
    }
    let conditions = Conditions {
        all: &variable.validations,
        summary: "Invalid value for variable",
        severity: Severity::Error,
        are_last: true,
    };
    let context = Context::of(scope).with(This::Variable(position, &value));
    check(pass, &context, &conditions, || {
        CheckableAddr::Variable(scope.addr.clone(), name.clone())
    })?;
    Ok(value)
}

fn output(pass: &Pass<'_>, scope: &Scope, position: usize) -> Result<Value, Diagnostics> {
    let outputs = &pass.catalog().module(scope.module).outputs;
    let name = &outputs.keys()[position];
    let output = &outputs[position];
    let context = Context::of(scope);
    let conditions = Conditions {
        all: &output.preconditions,
        summary: "Output precondition failed",
        severity: Severity::Error,
        are_last: true,
    };
    check(pass, &context, &conditions, || CheckableAddr::Output(scope.addr.clone(), name.clone()))?;

    let mut value = pass.expr(&context, &output.value)?;
    if scope.addr.is_root() {
        check_storable(output, &value).map_err(|error| error.at(&output.span))?;
        value = value.unmarked();
    } else if !output.ephemeral && value.deep_marks().has(Marks::EPHEMERAL) {
        let error =
            not_ephemeral("To pass an ephemeral value on, give the output ephemeral = true.");
        return Err(error.at(&output.span).into());
    }
    Ok(value.marked(declared_marks(output.sensitive, output.ephemeral)))
}

/// A root output goes into the state.
fn check_storable(output: &Output, value: &Value) -> Result<(), Diagnostic> {
    if output.ephemeral || value.deep_marks().has(Marks::EPHEMERAL) {
        return Err(not_ephemeral(
            "A root output is stored in the state, so it cannot be ephemeral.",
        ));
    }
    if !output.sensitive && value.is_sensitive() {
        return Err(Code::InvalidConfig.error("Output refers to sensitive values").with_detail(
            "To export a sensitive value on purpose, give the output sensitive = true.",
        ));
    }
    value.check_finite().map_err(|error| {
        Code::Evaluation.error("Invalid output value").with_detail(format!("{error}."))
    })
}

fn not_ephemeral(detail: &str) -> Diagnostic {
    Code::InvalidConfig.error("Output does not allow ephemeral value").with_detail(detail)
}

/// An assertion that is false only warns. One that cannot be evaluated is an error like any other.
fn check_block(pass: &Pass<'_>, scope: &Scope, position: usize) -> Result<(), Diagnostics> {
    let checks = &pass.catalog().module(scope.module).checks;
    let conditions = Conditions {
        all: &checks[position].asserts,
        summary: "Check block assertion failed",
        severity: Severity::Warning,
        are_last: true,
    };
    let addr = || CheckableAddr::Check(scope.addr.clone(), checks.keys()[position].clone());
    check(pass, &Context::of(scope), &conditions, addr)
}
