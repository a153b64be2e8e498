//! JSON, byte for byte as OpenTofu writes it.

use super::args::{
    Args, Outcome, STRING, any, bad, check_bytes, failed, known_prefix, pending,
    pending_with_prefix, string,
};
use super::{Builtin, Returns, builtin};
use crate::eval::Evaluator;
use crate::json::{Escaping, Writer};
use crate::value::{Type, Value, View};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("jsonencode", &[any("val").nullable().unknown()], STRING, encode),
    builtin("jsondecode", &[string("str")], Returns::Computed(decoded_type), decode)
        .may_return_null(),
];

fn encode(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let value = &args[0];
    if value.is_wholly_known() {
        let mut out = String::new();
        write(cx, value, &mut out)?;
        return Ok(out.into());
    }
    if !value.is_known() && !value.refinement().is_some_and(|known| known.not_null) {
        return Ok(pending(Type::String));
    }
    Ok(pending_with_prefix(match value.ty() {
        Type::String => "\"",
        Type::Map(_) | Type::Object(_) => "{",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        _ => "",
    }))
}

/// Writes a wholly known value.
pub(super) fn write(cx: &Evaluator<'_>, value: &Value, out: &mut String) -> Outcome<()> {
    write_value(cx, value, &mut Writer::new(out, Escaping::Go))
}

fn write_value(cx: &Evaluator<'_>, value: &Value, json: &mut Writer<'_>) -> Outcome<()> {
    match value.view() {
        View::Null | View::Unknown => json.null(),
        View::Bool(flag) => json.bool(flag),
        View::Number(number) if number.is_infinite() => {
            return Err(failed("JSON cannot hold an infinity"));
        }
        View::Number(number) => json.literal(number),
        View::String(text) => json.string(text),
        View::List(items) | View::Set(items) | View::Tuple(items) => {
            json.sequence(|json| items.iter().try_for_each(|item| write_value(cx, item, json)))?;
        }
        View::Map(entries) | View::Object(entries) => json.object(|json| {
            entries.iter().try_for_each(|(key, item)| write_value(cx, item, json.key(key)))
        })?,
    }
    check_bytes(cx, json.text_len())
}

fn decoded_type(args: &[Value]) -> Outcome<Type> {
    match known_prefix(&args[0]).trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(c) => Err(bad(0, format!("JSON cannot start with {c:?}"))),
    }
}

fn decode(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    Value::parse_plain_json(args.text(0)?).map_err(|error| bad(0, error.to_string()))
}
