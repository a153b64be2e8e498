//! The changes of the root module's outputs.

use super::diff::Planning;
use crate::addr::Name;
use crate::analysis::BlockId;
use crate::changes::{Action, Changes, Mode, OutputChange};
use crate::collections::Set;
use crate::value::{Type, Value};

/// In name order.
pub(super) fn changes(planning: &Planning, mode: Mode, changes: &Changes) -> Vec<OutputChange> {
    let is_partial = planning.selection.targets.is_partial();
    let stored = &planning.stored.state;
    let declared = &planning.runtime.catalog().config.root().outputs;
    let evaluated = declared.keys().zip(&planning.runtime.values().root.outputs);
    let evaluated = evaluated.filter_map(|(name, slot)| Some((name, slot.ready()?)));

    let mut outputs = Vec::new();
    if mode == Mode::Destroy {
        // The walk evaluates only those that the state lacks.
        let found = evaluated.filter(|(_, value)| value.is_wholly_known() && !value.is_null());
        let all = stored.outputs().chain(found.map(|(name, value)| (&**name, value)));
        outputs.extend(all.map(|(name, before)| delete(name, before)));
        if is_partial {
            let lost = resting_on_deleted(planning, changes);
            outputs.retain(|output| lost.contains(&output.name));
        }
    } else {
        // A refresh will not make what is unknown, so there the stored value stands.
        for (name, after) in
            evaluated.filter(|(_, after)| mode == Mode::Normal || after.is_wholly_known())
        {
            outputs.push(change(name, stored.output(name), after));
        }
        if !is_partial {
            let dropped = stored.outputs().filter(|(name, _)| !declared.contains_key(*name));
            outputs.extend(dropped.map(|(name, before)| delete(name, before)));
        }
    }
    outputs.sort_by(|a, b| a.name.cmp(&b.name));
    outputs
}

fn change(name: &Name, before: Option<&Value>, after: &Value) -> OutputChange {
    let action = match before {
        None if after.is_null() => Action::NoOp,
        None => Action::Create,
        Some(before) if before.marks() == after.marks() && before.equals(after) == Some(true) => {
            Action::NoOp
        }
        Some(_) => Action::Update,
    };
    let before = before.cloned().unwrap_or_else(|| Value::null(Type::Dynamic));
    OutputChange { name: name.clone(), action, before, after: after.clone() }
}

fn delete(name: &str, before: &Value) -> OutputChange {
    OutputChange {
        name: name.into(),
        action: Action::Delete,
        before: before.clone(),
        after: Value::null(Type::Dynamic),
    }
}

/// In a partial destroy, the outputs that rest on a block that loses objects, and on none that keeps some.
fn resting_on_deleted<'a>(planning: &'a Planning, changes: &Changes) -> Set<&'a Name> {
    let catalog = planning.runtime.catalog();
    let references = &planning.runtime.analysis.references;
    let losing: Set<BlockId> = changes
        .all()
        .iter()
        .filter_map(|change| catalog.find_block(change.addr.instance().resource()))
        .collect();
    let keeps_some = |block: BlockId| {
        let mut objects =
            planning.stored.of_block(block).into_iter().flat_map(|group| &group.objects);
        objects.any(|(addr, _)| !planning.wants(Some(block), addr.instance()))
    };
    let keeping: Set<BlockId> = catalog.blocks.ids().filter(|block| keeps_some(*block)).collect();
    let on_losing = references.downstream_of(|block| losing.contains(&block));
    let on_keeping = references.downstream_of(|block| keeping.contains(&block));
    let outputs = catalog.config.root().outputs.keys().enumerate();
    let nodes = outputs.map(|(position, name)| (references.of_root_output(position), name));
    nodes.filter(|(node, _)| on_losing[*node] && !on_keeping[*node]).map(|(_, name)| name).collect()
}
