//! The HCL parser.
#![allow(unused_variables)]

use super::{Body, Expr};
use crate::diag::{Diagnostics, Source};
use crate::limits::Limits;
use std::sync::Arc;

pub(crate) fn parse_body(source: &Arc<Source>, limits: &Limits) -> Result<Body, Diagnostics> {
    todo!()
}
pub(crate) fn parse_expression(source: &Arc<Source>, limits: &Limits) -> Result<Expr, Diagnostics> {
    todo!()
}
/// A bare template, as `templatefile` reads it.
pub(crate) fn parse_template(source: &Arc<Source>, limits: &Limits) -> Result<Expr, Diagnostics> {
    todo!()
}
