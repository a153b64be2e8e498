//! Evaluating `count`, `for_each` and `enabled`.

use super::{Expansion, Keys, Place, Run, Scope};
use crate::addr::Name;
use crate::config::Repetition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::value::{Marks, Type, Value, View};
use std::sync::OnceLock;

enum Fault {
    Unknown,
    Invalid(String),
}

type Interpret = fn(&Value) -> Result<Expansion, Fault>;

fn invalid<T>(why: &str) -> Result<T, Fault> {
    Err(Fault::Invalid(why.to_owned()))
}

impl Run {
    /// While validating, a repeated block has [`Keys::Unknown`] whatever its argument says.
    pub async fn expand(
        &self,
        scope: &Scope,
        repetition: &Repetition,
    ) -> Result<Expansion, Diagnostics> {
        let (argument, expr, interpret): (&str, _, Interpret) = match repetition {
            Repetition::Once => return Ok(Keys::One.into()),
            Repetition::Count(expr) => ("count", expr, count),
            Repetition::ForEach(expr) => ("for_each", expr, for_each),
            Repetition::Enabled(expr) => ("enabled", expr, enabled),
        };
        let value = self.evaluate(&Place::of(scope), expr).await?;
        let interpreted = match value.deep_marks().has(Marks::EPHEMERAL) {
            true => invalid("is ephemeral, but instances are recorded in the plan and the state"),
            false if value.is_null() => invalid("is null"),
            false => interpret(&value),
        };
        let why = match interpreted {
            Ok(_) | Err(Fault::Unknown) if self.is_validating() => return Ok(Keys::Unknown.into()),
            Ok(expansion) => return Ok(expansion),
            Err(Fault::Invalid(why)) => why,
            Err(Fault::Unknown) => {
                "depends on something that will be known only after the apply. Derive it from \
                values that are known now, or first apply what it depends on with -target"
                    .to_owned()
            }
        };
        let error = Diagnostic::error(format!("Invalid {argument} argument"))
            .with_detail(format!("The value of {argument} {why}."));
        let error = error.at(&expr.span);
        Err(if scope.addr.is_root() { error } else { error.about(&scope.addr) }.into())
    }
}

fn primitive(value: &Value, ty: &Type) -> Result<Value, Fault> {
    let converted =
        value.convert(ty).or_else(|_| invalid(&format!("must be a {ty}, not a {}", value.ty())))?;
    if converted.is_known() { Ok(converted) } else { Err(Fault::Unknown) }
}

fn count(value: &Value) -> Result<Expansion, Fault> {
    match primitive(value, &Type::Number)?.as_i64().map(usize::try_from) {
        Some(Ok(count)) => Ok(Keys::Count(count).into()),
        _ => invalid("must be a whole number of instances, from zero up"),
    }
}

fn enabled(value: &Value) -> Result<Expansion, Fault> {
    if value.is_sensitive() {
        return invalid("is sensitive, and the plan would disclose it");
    }
    let is_enabled = primitive(value, &Type::Bool)?.as_bool() == Some(true);
    Ok(if is_enabled { Keys::One } else { Keys::Disabled }.into())
}

fn for_each(value: &Value) -> Result<Expansion, Fault> {
    if value.marks().has(Marks::SENSITIVE) {
        return invalid("is sensitive, but its keys would be shown in addresses");
    }
    let (names, values): (Vec<Name>, &[Value]) = match value.view() {
        View::Map(entries) | View::Object(entries) => (entries.keys().to_vec(), entries.values()),
        View::Set(_) if !value.is_wholly_known() => return Err(Fault::Unknown),
        View::Set(elements) => {
            match elements.iter().map(|element| element.as_name().cloned()).collect() {
                Some(names) => (names, elements),
                None => {
                    return invalid("is a set that holds a null, or something other than strings");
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
        _ => return invalid(&format!("must be a map or a set of strings, not a {}", value.ty())),
    };
    Ok(Expansion {
        keys: Keys::Names(names.into()),
        each_values: OnceLock::from(Box::<[Value]>::from(values)),
    })
}
