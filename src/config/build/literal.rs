//! Values and types as HCL text.

use crate::diag::{Code, Diagnostic};
use crate::limits::Limits;
use crate::syntax::{escape_into, is_identifier};
use crate::value::{Entries, Type, Value, View};

/// HCL has literals only for tuples, objects and the untyped null. Other types take function calls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Types {
    Kept,
    Dropped,
}

pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    escape_into(&text.replace("${", "$${").replace("%{", "%%{"), &mut quoted);
    quoted + "\""
}

pub(super) fn text(value: &Value, types: Types) -> Result<String, Diagnostic> {
    if !value.deep_marks().is_empty() || !value.is_wholly_known() {
        return Err(Code::InvalidConfig.error("A sensitive or unknown value cannot be written into a configuration")
            .with_detail("Its text is shown in errors and kept in saved plans. Declare a variable and pass the value in that."));
    }
    if value.depth() > Limits::MOST_NESTING {
        return Err(Code::LimitExceeded.error("The value is nested too deeply"));
    }
    Ok(written(value, types))
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn written(value: &Value, types: Types) -> String {
    let items =
        |items: &[Value]| format!("[{}]", joined(items.iter().map(|item| written(item, types))));
    let entry =
        |(key, value): (&str, &Value)| format!("{} = {}", quoted(key), written(value, types));
    let entries = |entries: Entries<'_>| format!("{{{}}}", joined(entries.iter().map(entry)));
    let (plain, conversion) = match value.view() {
        View::Bool(truth) => return truth.to_string(),
        View::Number(number) if number.is_infinite() => {
            return format!("({} / 0)", number.to_f64().signum());
        }
        View::Number(number) => return number.to_string(),
        View::String(text) => return quoted(text),
        View::Tuple(elements) => return items(elements),
        View::Object(attributes) => return entries(attributes),
        View::List(elements) => (items(elements), "tolist"),
        View::Set(elements) => (items(elements), "toset"),
        View::Map(elements) => (entries(elements), "tomap"),
        View::Null | View::Unknown => ("null".to_owned(), ""),
    };
    match &*plain {
        _ if types == Types::Dropped || value.ty() == Type::Dynamic => plain,
        // These say nothing of their type, but a conditional takes it from its other result.
        "null" | "[]" | "{}" => format!("(true ? {plain} : {})", example(&value.ty())),
        _ => format!("{conversion}({plain})"),
    }
}

/// Some value of the type.
fn example(ty: &Type) -> String {
    match ty {
        Type::Dynamic => "null".into(),
        Type::Bool => "false".into(),
        Type::Number => "0".into(),
        Type::String => "\"\"".into(),
        Type::List(element) => format!("tolist([{}])", example(element)),
        Type::Set(element) => format!("toset([{}])", example(element)),
        Type::Map(element) => format!("tomap({{k = {}}})", example(element)),
        Type::Tuple(elements) => format!("[{}]", joined(elements.iter().map(example))),
        Type::Object(attributes) => {
            format!(
                "{{{}}}",
                joined(attributes.iter().map(|(name, ty)| format!(
                    "{} = {}",
                    quoted(name),
                    example(ty)
                )))
            )
        }
    }
}

/// The type as a `variable` block declares it.
pub(super) fn constraint(ty: &Type) -> String {
    match ty {
        Type::Bool | Type::Number | Type::String => ty.to_string(),
        Type::List(element) => format!("list({})", constraint(element)),
        Type::Set(element) => format!("set({})", constraint(element)),
        Type::Map(element) => format!("map({})", constraint(element)),
        Type::Tuple(elements) => format!("tuple([{}])", joined(elements.iter().map(constraint))),
        Type::Object(attributes)
            if attributes.iter().all(|(name, _)| is_identifier(name) && name != "for") =>
        {
            format!(
                "object({{{}}})",
                joined(attributes.iter().map(|(name, ty)| format!("{name} = {}", constraint(ty))))
            )
        }
        Type::Dynamic | Type::Object(_) => "any".into(),
    }
}
