//! Reading HCL files that hold only constants.

use crate::config::{Body, Expr, ExprKind};
use crate::diag::{Diagnostic, Span};
use crate::limits::Limits;
use std::io::{self, Read};
use std::path::Path;

/// The text of a file; `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    let (mut text, limit) = (String::new(), Limits::default().file_size);
    let why = match std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_string(&mut text))
    {
        Ok(length) if length as u64 <= limit => return Ok(Some(text)),
        Ok(_) => format!("It is larger than {limit} bytes."),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => error.to_string(),
    };
    Err(Diagnostic::error(format!("Cannot read {}", path.display())).with_detail(why))
}

pub(super) fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(format!("Invalid content in {}", span.source().name))
        .with_detail(detail)
        .at(span)
}

pub(super) fn string(expr: &Expr) -> Result<&str, Diagnostic> {
    let text = match &expr.kind {
        ExprKind::Literal(value) => value.as_str(),
        _ => None,
    };
    text.ok_or_else(|| invalid(&expr.span, "A plain string is required here."))
}

pub(super) fn required<'a>(body: &'a Body, name: &str) -> Result<&'a Expr, Diagnostic> {
    let argument = body.argument(name).map(|argument| &argument.expr);
    argument.ok_or_else(|| invalid(&body.span, format!("The argument {name:?} is required.")))
}

/// The elements of a list that may be left out.
pub(super) fn list<'a>(body: &'a Body, name: &str) -> Result<&'a [Expr], Diagnostic> {
    match body.argument(name).map(|argument| &argument.expr) {
        None => Ok(&[]),
        Some(Expr { kind: ExprKind::Tuple(elements), .. }) => Ok(elements),
        Some(other) => Err(invalid(&other.span, "A list of strings is required here.")),
    }
}

/// Refuses any nested block, and any argument but these.
pub(super) fn only_arguments(body: &Body, allowed: &[&str]) -> Result<(), Diagnostic> {
    let arguments = body.arguments.iter().filter(|argument| !allowed.contains(&&*argument.name));
    let blocks = body.blocks.iter().map(|block| (&block.kind, &block.body.span));
    match arguments.map(|argument| (&argument.name, &argument.name_span)).chain(blocks).next() {
        Some((name, span)) => Err(invalid(span, format!("{name:?} is not expected here."))),
        None => Ok(()),
    }
}
