//! What types cannot check. Every graph passes through here, whether it was lowered or loaded.
//!
//! | Part | Holds the graph to | When |
//! |---|---|---|
//! | `shape` | itself | as it is finished |
//! | `changes` | the changes that were approved | the same |
//! | `reads` | the configuration's references | before an apply records anything |
//! | `conditions` | the configuration's conditions | the same |

mod changes;
mod conditions;
mod fault;
mod reads;
mod shape;
mod writers;

pub(super) use fault::{cycle, fault};

use super::step::Graph;
use crate::analysis::Analysis;
use crate::changes::{Changes, InstanceTree, Layout, OutputChange};
use crate::diag::Diagnostics;
use writers::Writers;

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

/// What kind of plan a graph is for.
#[derive(Clone, Copy)]
pub(crate) struct Expectations {
    /// For a normal plan that neither targets nor defers.
    pub is_whole: bool,
    /// Only evaluation can tell which instances a computed key names, so those waits are taken on trust.
    pub is_pipelined: bool,
}

#[cfg(test)]
impl Expectations {
    pub const PLAIN: Self = Self { is_whole: true, is_pipelined: false };
}

pub(crate) fn verify_against_config(
    graph: &Graph,
    analysis: &Analysis,
    layout: &Layout,
    Expectations { is_whole, is_pipelined }: Expectations,
) -> Result<(), Diagnostics> {
    let tree = InstanceTree::new(&analysis.catalog.config, layout)?;
    let writers = Writers::new(graph, analysis, &tree)?;
    reads::check(graph, analysis, &tree, &writers, is_pipelined)?;
    if is_whole {
        conditions::check(graph, analysis, &tree, &writers)?;
    }
    Ok(())
}
