//! Lowering: changes become opcodes, and the order of the apply becomes edges between them.
//!
//! Edges that can never close a cycle (rules 1, 2, 6, 7, 8 and 11) go straight into the graph. Those of
//! rules 3 and 4 are gathered as constraints first, so that the weakest can yield where they would.

mod closers;
mod cohorts;
mod constraints;
mod deletes;
mod makes;
mod subgraph;

use super::OutputChange;
use super::planner::{Item, Planner};
use crate::addr::{OrderedMap, ProviderAddr};
use crate::diag::Diagnostics;
use crate::graph::yields::Client;
use crate::graph::{Builder, Graph, OpId, ResultRef, Rule};
use crate::state::State;
use subgraph::Subgraph;
pub(super) use subgraph::check;

struct Lowering<'a> {
    planner: &'a Planner,
    /// In address order.
    items: &'a [Item],
    builder: Builder,
    clients: OrderedMap<ProviderAddr, ResultRef<Client>>,
    /// By item.
    subgraphs: Vec<Subgraph>,
    /// The first steps of `check` blocks.
    checks: Vec<OpId>,
}

pub(super) fn lower(
    planner: &Planner,
    items: &[Item],
    prior: &State,
    outputs: &[OutputChange],
) -> Result<Graph, Diagnostics> {
    let mut lowering = Lowering {
        planner,
        items,
        builder: Builder::default(),
        clients: OrderedMap::default(),
        subgraphs: vec![Subgraph::default(); items.len()],
        checks: Vec::new(),
    };
    lowering.add_makes(outputs)?;
    lowering.add_leftovers()?;
    lowering.run_checks_last();
    lowering.order_deletes(prior);
    lowering.add_closers();
    lowering.builder.finish()
}

impl Lowering<'_> {
    /// Rule 11.
    fn run_checks_last(&mut self) {
        if self.checks.is_empty() {
            return;
        }
        let changes =
            self.items.iter().zip(&self.subgraphs).filter(|(item, _)| !self.is_in_check(item));
        let changes: Vec<OpId> = changes
            .flat_map(|(_, subgraph)| [subgraph.make.map(|make| make.end), subgraph.delete])
            .flatten()
            .collect();
        if let Some(all) = self.builder.fixed_waiter(&changes, Rule::ChecksLast) {
            self.checks.iter().for_each(|check| self.builder.wait(*check, all, Rule::ChecksLast));
        }
    }

    fn is_in_check(&self, item: &Item) -> bool {
        item.slot.is_some_and(|slot| self.planner.run.catalog.resource(slot.block).check.is_some())
    }
}
