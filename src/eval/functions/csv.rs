//! CSV. Stray quotes must be errors, which the `csv` crate would let pass.

use super::args::{ANY, Args, Outcome, bad, check_elements, string};
use super::{Builtin, builtin};
use crate::collections::Set;
use crate::eval::Evaluator;
use crate::value::{Type, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[builtin("csvdecode", &[string("str")], ANY, decode)];

fn decode(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let text = args.text(0)?.replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let mut rest = text;
    let fault = |rest: &str, message: &str| {
        let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
        bad(0, format!("on line {line}, {message}"))
    };
    let header = record(&mut rest).map_err(|message| fault(rest, message))?;
    let header = header.ok_or_else(|| bad(0, "there is no header line"))?;
    let mut seen = Set::default();
    if let Some(name) = header.iter().find(|name| !seen.insert(*name)) {
        return Err(bad(0, format!("the column {name:?} is named twice")));
    }
    let mut rows = Vec::new();
    while let Some(fields) = record(&mut rest).map_err(|message| fault(rest, message))? {
        if fields.len() != header.len() {
            return Err(fault(
                rest,
                &format!("there are {} fields, not {}", fields.len(), header.len()),
            ));
        }
        check_elements(cx, rows.len() + 1)?;
        rows.push(Value::object(
            header.iter().map(String::as_str).zip(fields.into_iter().map(Value::from)),
        ));
    }
    Ok(Value::list(Type::object(header.into_iter().map(|name| (name, Type::String))), rows))
}

/// Reads the next record, after any empty lines, and stops before its line break.
fn record(rest: &mut &str) -> Result<Option<Vec<String>>, &'static str> {
    *rest = rest.trim_start_matches('\n');
    if rest.is_empty() {
        return Ok(None);
    }
    let mut fields = vec![field(rest)?];
    while let Some(after) = rest.strip_prefix(',') {
        *rest = after;
        fields.push(field(rest)?);
    }
    Ok(Some(fields))
}

fn field(rest: &mut &str) -> Result<String, &'static str> {
    let mut field = String::new();
    if rest.starts_with('"') {
        while let Some(inside) = rest.strip_prefix('"') {
            let (part, after) = inside.split_once('"').ok_or("a quoted field is never closed")?;
            field.push_str(part);
            if after.starts_with('"') {
                field.push('"');
            }
            *rest = after;
        }
    } else {
        let (part, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
        field.push_str(part);
        *rest = after;
    }
    if rest.is_empty() || rest.starts_with([',', '\n']) {
        Ok(field)
    } else {
        Err("a quote must enclose a whole field, or be doubled inside one")
    }
}
