//! The values of the root module's variables.

use crate::addr::Name;
use crate::config::{Input, ModuleId, Variables, syntax};
use crate::diag::{Diagnostic, Diagnostics, Source, did_you_mean};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::runtime::{Catalog, prepare_variable, settle};
use crate::value::{Type, Value};
use std::collections::BTreeMap;

/// The converted and marked value of each variable that is given one, and warnings.
pub(crate) fn given(
    catalog: &Catalog,
    inputs: &Variables,
    env: &Environment,
) -> Result<(BTreeMap<Name, Value>, Diagnostics), Diagnostics> {
    let declared = &catalog.config.root().variables;
    let (mut values, mut found) = (BTreeMap::new(), Diagnostics::new());
    for (name, input) in inputs.iter() {
        let Some((index, _, variable)) = declared.get_full(name) else {
            let suggestion = did_you_mean(name, declared.keys().map(|name| &**name));
            let undeclared = Diagnostic::error("Value for undeclared variable")
                .with_detail(format!("The root module has no variable {name:?}.{suggestion}"));
            found.extend(match input {
                Input::Env(_) => None,
                Input::File(expr) => Some(undeclared.at(&expr.span).into_warning()),
                Input::Value(_) | Input::Flag(_) => Some(undeclared),
            });
            continue;
        };
        let ty = catalog.variable_type(ModuleId::ROOT, index);
        let is_primitive = ty.constraint.as_ref().is_none_or(|constraint| {
            matches!(constraint.ty(), Type::Bool | Type::Number | Type::String)
        });
        let span = if let Input::File(expr) = input { &expr.span } else { &variable.span };
        let mut value = read(name, input, is_primitive, env);
        if variable.sensitive || variable.ephemeral {
            value = value.map_err(|errors| errors.map(|error| error.in_secret_value(name)));
        }
        let value = value.and_then(|value| {
            Ok(prepare_variable(name, variable, ty, Some(value)).map_err(|error| error.at(span))?)
        });
        match value {
            Ok(value) => drop(values.insert(name.clone(), value)),
            Err(errors) => found.extend(errors),
        }
        let deprecated = |message: &String| {
            Diagnostic::warning(format!("Variable {name:?} is deprecated"))
                .with_detail(message)
                .at(span)
        };
        found.extend(variable.deprecated.as_ref().map(deprecated));
    }
    if found.has_errors() { Err(found) } else { Ok((values, found)) }
}

/// Text is a string for a variable of a primitive type or none, and otherwise an expression.
fn read(
    name: &Name,
    input: &Input,
    is_primitive: bool,
    env: &Environment,
) -> Result<Value, Diagnostics> {
    let constants = Evaluator { env, scope: &NoReferences };
    let value = match input {
        Input::Value(value) => value.clone(),
        Input::Flag(text) | Input::Env(text) if is_primitive => text.as_str().into(),
        Input::Flag(text) | Input::Env(text) => {
            let expr = syntax::parse_expression(
                &Source::secret(format!("<value for var.{name}>"), text),
                &env.limits,
            )?;
            settle(constants.expr(&expr))?
        }
        Input::File(expr) => settle(constants.expr(expr))?,
    };
    let why = match value.is_wholly_known() {
        true if value.depth() <= env.limits.nesting() => return Ok(value),
        true => "is nested too deeply",
        false => "is not wholly known",
    };
    Err(Diagnostic::error("Invalid value for variable")
        .with_detail(format!("The value of var.{name} {why}."))
        .into())
}

/// Adds the defaults, and gives an error for each variable that is left with no value.
pub(super) fn add_defaults(catalog: &Catalog, values: &mut BTreeMap<Name, Value>) -> Diagnostics {
    let mut missing = Diagnostics::new();
    for (index, (name, variable)) in catalog.config.root().variables.iter().enumerate() {
        if !values.contains_key(name) {
            match prepare_variable(
                name,
                variable,
                catalog.variable_type(ModuleId::ROOT, index),
                None,
            ) {
                Ok(default) => drop(values.insert(name.clone(), default)),
                Err(error) => missing.push(error.at(&variable.span)),
            }
        }
    }
    missing
}
