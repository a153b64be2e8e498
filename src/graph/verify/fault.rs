//! The errors of the verifier.

use crate::diag::{Code, Diagnostic};
use crate::graph::op::Op;

pub(super) fn invalid(detail: String) -> Diagnostic {
    Code::InvalidPlan.error("Invalid opcode graph").with_detail(detail)
}

/// `step` is a number in the listing.
pub(in crate::graph) fn fault(step: usize, what: &str) -> Diagnostic {
    invalid(format!("Step %{step} {what}."))
}

pub(in crate::graph) fn cycle<'a>(ops: impl Iterator<Item = &'a Op>) -> Diagnostic {
    let path: Vec<&str> = ops.map(Op::name).collect();
    invalid(format!("These steps wait for each other: {}.", path.join(", ")))
}
