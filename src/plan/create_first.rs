//! Which objects are stored with an inherited `create_before_destroy`.

use crate::analysis::{Analysis, BlockId};
use crate::changes::{Action, Change};

/// As in OpenTofu, an object that is made keeps an inherited flag only if it is replaced, or if what
/// passes the flag on takes part in the apply. The next plan sets the flag again in any case.
pub(super) fn narrow(analysis: &Analysis, changes: &mut [Change]) {
    let Analysis { catalog, references, .. } = analysis;
    let mut passing_on = references.set_of(|_| false);
    for change in changes.iter().filter(|change| change.create_first) {
        if let Some(block) = block_of_instance(analysis, change) {
            let lifecycle = catalog.resource(block).lifecycle();
            let takes_part = change.action.makes() || lifecycle.has_conditions();
            if change.action == Action::CreateThenDelete
                || (lifecycle.create_before_destroy && takes_part)
            {
                passing_on[references.of_block(block)] = true;
            }
        } else if let Some(provider) = catalog.providers.find(change.provider().config()) {
            passing_on[references.of_provider(provider)] = true;
        }
    }
    let mut inheriting = references.set_of(|_| false);
    for (_, node) in references.nodes.iter().filter(|(id, _)| passing_on[*id]) {
        for need in &node.needs {
            inheriting[need.node] = true;
        }
    }
    references.add_upstream(&mut inheriting, |_, _| true);
    for change in changes.iter_mut().filter(|change| change.create_first) {
        if change.action != Action::CreateThenDelete
            && let Some(block) = block_of_instance(analysis, change)
        {
            change.create_first = catalog.resource(block).lifecycle().create_before_destroy
                || inheriting[references.of_block(block)];
        }
    }
}

/// `None` for an object that no instance wants.
fn block_of_instance(analysis: &Analysis, change: &Change) -> Option<BlockId> {
    match change.action {
        Action::Delete | Action::Forget => None,
        _ => analysis.catalog.find_block(change.addr.instance().resource()),
    }
}
