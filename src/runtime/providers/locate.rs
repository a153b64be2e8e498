//! Making a provider's message fit to show: it gets its place, and loses any secret that it repeats.

use crate::config::Body;
use crate::diag::{Diagnostic, ToSubject};
use crate::value::{Value, View};
use std::borrow::Cow;

/// Hiding anything shorter would garble a message.
const SHORTEST_SECRET: usize = 4;

/// Gives a diagnostic its line and its subject, and hides the secrets of `value`.
pub(crate) fn locate(
    diagnostic: Diagnostic,
    body: Option<&Body>,
    subject: &impl ToSubject,
    value: &Value,
) -> Diagnostic {
    let diagnostic = redact(diagnostic, value).about(subject);
    let Some(body) = body else { return diagnostic };
    let argument = diagnostic.attribute().and_then(|name| body.argument(name));
    diagnostic.at(argument.map_or(&body.span, |argument| &argument.expr.span))
}

/// Hides the secrets of `value`, also where the message has them in quotes, with some characters escaped.
pub(crate) fn redact(diagnostic: Diagnostic, value: &Value) -> Diagnostic {
    let may_be_escaped = |c: char| c.is_control() || "\"'\\<>&".contains(c);
    let secrets = secrets(value);
    let pieces = secrets.iter().flat_map(|secret| secret.split(may_be_escaped).chain([&**secret]));
    let long_enough: Vec<&str> = pieces.filter(|piece| piece.len() >= SHORTEST_SECRET).collect();
    diagnostic.redacted(&long_enough)
}

/// The strings, numbers and keys under a mark. The names of a resource's own attributes are no secret.
fn secrets(whole: &Value) -> Vec<Cow<'_, str>> {
    let mut found = Vec::new();
    let mut unvisited = vec![(whole, false)];
    while let Some((value, inside_secret)) = unvisited.pop() {
        let is_secret = inside_secret || !value.marks().is_empty();
        match value.view() {
            _ if !is_secret && value.deep_marks().is_empty() => continue,
            View::String(text) => found.push(text.into()),
            View::Number(number) => found.push(number.to_string().into()),
            View::Map(entries) | View::Object(entries)
                if is_secret && !std::ptr::eq(value, whole) =>
            {
                found.extend(entries.keys().iter().map(|key| Cow::from(&**key)));
            }
            _ => {}
        }
        unvisited.extend(value.children().iter().map(|child| (child, is_secret)));
    }
    found
}
