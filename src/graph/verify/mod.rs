//! What types cannot check. Every graph passes through here, whether it was lowered or loaded.
//!
//! | Part | Holds the graph to | When |
//! |---|---|---|
//! | `shape` | itself | as it is finished |
//! | `changes` | the changes that were approved | the same |
//! | `reads` | the configuration's references | before an apply records anything |

mod changes;
mod fault;
mod reads;
mod shape;
mod writers;

pub(super) use fault::{cycle, fault};
pub(crate) use reads::verify_reads;

use super::step::Graph;
use crate::changes::{Changes, OutputChange};
use crate::diag::Diagnostics;

pub(super) fn verify(
    graph: &Graph,
    approved: &Changes,
    outputs: &[OutputChange],
) -> Result<(), Diagnostics> {
    // The later checks follow operands, so those must be sound first.
    shape::check_operands(graph).or_ok(())?;
    let mut faults = shape::check_uses(graph);
    faults.extend(changes::check(graph, approved, outputs));
    faults.or_ok(())
}
