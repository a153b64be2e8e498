//! HCL's syntax tree, and the parsers of its native and JSON forms. Both bound the depth of what they build.

mod ast;
mod body;
mod cursor;
mod expression;
mod file;
pub(crate) mod json;
mod reference;
mod template;
mod term;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use ast::*;
pub(crate) use cursor::is_identifier;
#[cfg_attr(not(feature = "hcl"), allow(unused_imports))]
pub(crate) use file::read_source;
pub(crate) use reference::*;
pub(crate) use template::escape_into;
pub(crate) use types::{AttributeTypeExpr, TypeExpr};

use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::limits::Limits;
use cursor::Parser;
use std::sync::Arc;

type Parsed<T> = Result<T, Diagnostic>;

/// A whole file of arguments and blocks.
pub(crate) fn parse_body(source: &Arc<Source>, limits: &Limits) -> Result<Body, Diagnostics> {
    Parser::new(source, limits).file()
}

/// One expression, which may span several lines.
pub(crate) fn parse_expression(source: &Arc<Source>, limits: &Limits) -> Result<Expr, Diagnostics> {
    Ok(Parser::new(source, limits).lone_expression()?)
}

/// A bare template, as `templatefile` reads it.
pub(crate) fn parse_template(source: &Arc<Source>, limits: &Limits) -> Result<Expr, Diagnostics> {
    Ok(Parser::new(source, limits).bare_template()?)
}

/// A bare template, rewritten as a quoted one.
pub(crate) fn quote_template(source: &Arc<Source>, limits: &Limits) -> Result<String, Diagnostics> {
    Ok(Parser::new(source, limits).quote_bare_template()?)
}
