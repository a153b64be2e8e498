//! Reading files that hold only constants: the lock file and the CLI configuration.

use crate::diag::{Code, Diagnostic, Span};
use crate::files;
use crate::limits::Limits;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Type, Value};
use std::path::Path;

/// The text of a file; `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    match files::read_text(path, Limits::default().file_size) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(error.diagnostic(path.display())),
    }
}

pub(super) fn invalid(span: &Span, detail: impl Into<String>) -> Diagnostic {
    Code::InvalidSettings
        .error(format!("Invalid content in {}", span.source().name))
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

pub(super) fn converted(expr: &Expr, ty: &Type) -> Option<Value> {
    let ExprKind::Literal(value) = &expr.kind else { return None };
    value.convert(ty).ok()
}

/// The elements of a list that may be left out.
pub(super) fn list(expr: Option<&Expr>) -> Result<&[Expr], Diagnostic> {
    match expr {
        None => Ok(&[]),
        Some(Expr { kind: ExprKind::Tuple(elements), .. }) => Ok(elements),
        Some(other) => Err(invalid(&other.span, "A list of strings is required here.")),
    }
}
