//! Lowering: changes become opcodes, and the order of the apply becomes edges between them. It does
//! no I/O, and the same input gives the same graph. `docs/ordering.md` states the rules.
//!
//! | Pass | Adds |
//! |---|---|
//! | `needed` | Nothing: it decides what the apply evaluates and opens |
//! | `references` | The steps that evaluate, create, update and read, each after what it refers to |
//! | `siblings` | Waits for the instances that provisioners name |
//! | `add_orphans` | The steps of the objects that no instance wants |
//! | `run_checks_last` | Waits for `check` blocks |
//! | `deletes` | The order of deletes. These edges can close a cycle, and only they may give way. |
//! | `rolling` | Waits between the units of a rollout. A cycle here is an error. |
//! | `closers` | The steps that close providers and ephemeral resources |

mod closers;
mod constraints;
mod deletes;
mod instances;
mod members;
mod needed;
mod references;
mod rolling;
mod siblings;
mod step_sets;
mod subgraph;
#[cfg(test)]
mod tests;
mod waits;

use crate::analysis::Analysis;
use crate::changes::{Action, ChangeSet, InstanceTree};
use crate::diag::{Diagnostic, Diagnostics};
use crate::graph::{Graph, Rule};
use subgraph::Draft;

/// The graph, and warnings of any order that could not be kept.
pub(crate) fn lower(
    analysis: &Analysis,
    set: &ChangeSet,
) -> Result<(Graph, Diagnostics), Diagnostics> {
    let tree = InstanceTree::new(&analysis.catalog.config, &set.layout)?;
    let mut draft = Draft::new(&set.changes);
    references::add_declarations(analysis, set, &tree, &mut draft)?;
    siblings::order(analysis, &set.changes, &tree, &mut draft)?;
    add_orphans(set, &mut draft)?;
    run_checks_last(analysis, set, &mut draft);
    let warnings = deletes::order(analysis, set, &mut draft);
    rolling::order(set, &mut draft)?;
    closers::add(&mut draft.builder);
    Ok((draft.builder.finish(&set.changes, &set.outputs)?, warnings))
}

fn add_orphans(set: &ChangeSet, draft: &mut Draft<'_>) -> Result<(), Diagnostic> {
    for (id, change) in set.changes.iter() {
        match change.action {
            Action::Delete => draft.add_delete(id)?,
            Action::Forget => draft.add_forget(id),
            _ => {}
        }
    }
    Ok(())
}

fn run_checks_last(analysis: &Analysis, set: &ChangeSet, draft: &mut Draft<'_>) {
    if draft.checks.is_empty() {
        return;
    }
    let catalog = &analysis.catalog;
    let mut ends = Vec::new();
    for (id, change) in set.changes.iter() {
        let is_in_check = change.action == Action::Read
            && catalog
                .find_block(change.addr.instance().resource())
                .is_some_and(|block| catalog.resource(block).check.is_some());
        if !is_in_check {
            ends.extend(draft.subgraphs[id].make.map(|make| make.end));
            ends.extend(draft.subgraphs[id].delete);
        }
    }
    let all = match ends[..] {
        [] => return,
        [only] => only,
        _ => {
            let waiter = draft.builder.waiter();
            for end in ends {
                draft.builder.wait(waiter, end, Rule::ChecksLast);
            }
            waiter
        }
    };
    for check in &draft.checks {
        draft.builder.wait(*check, all, Rule::ChecksLast);
    }
}
