//! `count`, `for_each` and `enabled`.

use super::context::Context;
use super::pass::Pass;
use crate::addr::{Name, ResourceMode};
use crate::changes::Keys;
use crate::config::Repetition;
use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics};
use crate::runtime::values::{Expansion, Scope};
use crate::value::{Marks, Type, Value, View};
use std::sync::OnceLock;

pub(crate) enum Expanded {
    Known(Expansion),
    /// The argument is valid as far as it is known. This is the error for one who needs the keys now.
    Unknown(Diagnostic),
}

enum Fault {
    Unknown,
    Invalid(String),
}

type Interpret = fn(&Value) -> Result<Expansion, Fault>;

/// `mode` is that of a resource, and `None` for a module call or a provider.
pub(crate) fn expand(
    pass: &Pass<'_>,
    scope: &Scope,
    repetition: &Repetition,
    mode: Option<ResourceMode>,
) -> Result<Expanded, Diagnostics> {
    let (argument, expr, interpret): (&str, _, Interpret) = match repetition {
        Repetition::Once => return Ok(Expanded::Known(Keys::One.into())),
        Repetition::Count(expr) => ("count", expr, count),
        Repetition::ForEach(expr) => ("for_each", expr, for_each),
        Repetition::Enabled(expr) => ("enabled", expr, enabled),
    };
    let error = |code: Code, why: &str| {
        let error = code.error(format!("Invalid {argument} argument"));
        let error = error.with_detail(format!("The value of {argument} {why}.")).at(&expr.span);
        if scope.addr.is_root() { error } else { error.about(&scope.addr) }
    };
    let value = pass.expr(&Context::of(scope), expr)?;
    // A mark on the values of a map says nothing of its keys.
    let interpreted =
        if value.marks().has(Marks::EPHEMERAL) && mode != Some(ResourceMode::Ephemeral) {
            Err(invalid("is ephemeral, but instances are recorded in the plan and the state"))
        } else if value.is_null() {
            Err(invalid("is null"))
        } else {
            interpret(&value)
        };
    match interpreted {
        Ok(expansion) => Ok(Expanded::Known(expansion)),
        Err(Fault::Invalid(why)) => Err(error(Code::Evaluation, &why).into()),
        Err(Fault::Unknown) => {
            let why = "depends on something that will be known only after the apply. Derive it from \
                       values that are known now, or first apply what it depends on";
            let error = error(Code::UnknownInstances, why);
            Ok(Expanded::Unknown(error.deferring(DeferralReason::InstanceCountUnknown)))
        }
    }
}

/// The same, where keys that are not known are an error.
pub(crate) fn expand_known(
    pass: &Pass<'_>,
    scope: &Scope,
    repetition: &Repetition,
    mode: Option<ResourceMode>,
) -> Result<Expansion, Diagnostics> {
    match expand(pass, scope, repetition, mode)? {
        Expanded::Known(expansion) => Ok(expansion),
        Expanded::Unknown(error) => Err(error.into()),
    }
}

fn invalid(why: &str) -> Fault {
    Fault::Invalid(why.to_owned())
}

fn primitive(value: &Value, ty: &Type) -> Result<Value, Fault> {
    let converted =
        value.convert(ty).map_err(|_| invalid(&format!("must be a {ty}, not a {}", value.ty())))?;
    if converted.is_known() { Ok(converted) } else { Err(Fault::Unknown) }
}

fn count(value: &Value) -> Result<Expansion, Fault> {
    match primitive(value, &Type::Number)?.as_i64().map(usize::try_from) {
        Some(Ok(count)) => Ok(Keys::Count(count).into()),
        _ => Err(invalid("must be a whole number of instances, from zero up")),
    }
}

fn enabled(value: &Value) -> Result<Expansion, Fault> {
    if value.is_sensitive() {
        return Err(invalid("is sensitive, and the plan would disclose it"));
    }
    let is_enabled = primitive(value, &Type::Bool)?.as_bool() == Some(true);
    Ok(if is_enabled { Keys::One } else { Keys::Disabled }.into())
}

fn for_each(value: &Value) -> Result<Expansion, Fault> {
    if value.marks().has(Marks::SENSITIVE) {
        return Err(invalid("is sensitive, but its keys would be shown in addresses"));
    }
    let (names, values): (Vec<Name>, &[Value]) = match value.view() {
        View::Map(entries) | View::Object(entries) => (entries.keys().to_vec(), entries.values()),
        View::Set(_) if !value.is_wholly_known() => return Err(Fault::Unknown),
        View::Set(elements) => {
            match elements.iter().map(|element| element.as_name().cloned()).collect() {
                Some(names) => (names, elements),
                None => {
                    return Err(invalid(
                        "is a set that holds a null, or something other than strings",
                    ));
                }
            }
        }
        View::Unknown
            if matches!(
                value.ty(),
                Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_)
            ) =>
        {
            return Err(Fault::Unknown);
        }
        _ => {
            return Err(invalid(&format!(
                "must be a map or a set of strings, not a {}",
                value.ty()
            )));
        }
    };
    let values: Box<[Value]> =
        values.iter().map(|element| element.clone().marked(value.marks())).collect();
    Ok(Expansion { keys: Keys::Names(names.into()), each_values: OnceLock::from(values) })
}
