//! A provisioner that names another instance of its own block, as when nodes join the first of them,
//! waits for that instance.

use super::subgraph::Draft;
use crate::addr::InstanceKey;
use crate::analysis::Analysis;
use crate::changes::{ChangeRef, Changes, InstanceTree};
use crate::diag::{Code, Diagnostic};
use crate::graph::Rule;

pub(super) fn order(
    analysis: &Analysis,
    changes: &Changes,
    tree: &InstanceTree<'_>,
    draft: &mut Draft<'_>,
) -> Result<(), Diagnostic> {
    for (id, block) in analysis.catalog.blocks.iter() {
        let named_keys = analysis.references.named_siblings(id);
        if named_keys.is_empty() {
            continue;
        }
        for instance in tree.instances_of(block.module) {
            let Some((addr, keys)) = tree[*instance].resources[block.position] else { continue };
            let change_at = |key: InstanceKey| changes.find(&addr.instance(key).object(None));
            // Only a create runs provisioners.
            let creates = |change: &ChangeRef| changes[*change].action.creates();
            let mut named: Vec<ChangeRef> =
                named_keys.iter().filter_map(|key| change_at(keys.convert(key)?)).collect();
            named.sort_by_key(|change| change.index());
            named.dedup();

            let mut named_creates = named.iter().copied().filter(creates);
            if let (Some(first), Some(second)) = (named_creates.next(), named_creates.next()) {
                let detail = format!(
                    "The provisioners of {} and of {} each refer to the other, so neither can come first.",
                    changes[first].addr, changes[second].addr
                );
                let error = Code::Cycle.error("Cycle of references").with_detail(detail);
                return Err(error.at(&analysis.catalog.resource(id).body.span));
            }
            for create in keys.iter().filter_map(change_at).filter(creates) {
                for sibling in named.iter().filter(|sibling| **sibling != create) {
                    if let (Some(ours), Some(theirs)) =
                        (draft.subgraphs[create].make, draft.subgraphs[*sibling].make)
                    {
                        draft.builder.wait(ours.end, theirs.end, Rule::Reference);
                    }
                }
            }
        }
    }
    Ok(())
}
