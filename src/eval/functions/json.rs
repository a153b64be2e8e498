//! JSON, byte for byte as OpenTofu writes it.

use super::args::{
    Args, Outcome, STRING, any, bad, check_bytes, failed, known_prefix, pending,
    pending_with_prefix, string,
};
use super::{Builtin, Returns, builtin};
use crate::eval::Evaluator;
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
    match value.view() {
        View::Null | View::Unknown => out.push_str("null"),
        View::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
        View::Number(number) if number.is_infinite() => {
            return Err(failed("JSON cannot hold an infinity"));
        }
        View::Number(number) => out.push_str(&number.to_string()),
        View::String(text) => quote(text, out),
        View::List(items) | View::Set(items) | View::Tuple(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                out.extend((at > 0).then_some(','));
                write(cx, item, out)?;
            }
            out.push(']');
        }
        View::Map(entries) | View::Object(entries) => {
            out.push('{');
            for (at, (key, item)) in entries.iter().enumerate() {
                out.extend((at > 0).then_some(','));
                quote(key, out);
                out.push(':');
                write(cx, item, out)?;
            }
            out.push('}');
        }
    }
    check_bytes(cx, out.len())
}

/// Writes a string, with the characters that matter to HTML escaped too.
pub(super) fn quote(text: &str, out: &mut String) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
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
