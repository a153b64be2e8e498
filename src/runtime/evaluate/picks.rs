//! Finding the instances that computed keys name, as in `a[count.index]`, once all is planned.

use super::context::{Caller, Context};
use super::pass::Pass;
use crate::addr::{InstanceKey, ResourceMode};
use crate::analysis::{Declaration, Need, NodeId};
use crate::changes::{Keys, Picks, Reader};
use crate::runtime::values::Scope;
use crate::value::Value;
use std::sync::Arc;

pub(crate) fn picks(pass: &Pass<'_>) -> Picks {
    let mut picks = Picks::default();
    for (id, node) in pass.namespace.analysis.references.nodes.iter() {
        if node.needs.iter().any(|need| need.computed_key.is_some()) {
            for scope in pass.namespace.values.scopes(node.module) {
                add_readers(pass, id, &scope, &mut picks);
            }
        }
    }
    picks
}

fn add_readers(pass: &Pass<'_>, id: NodeId, scope: &Arc<Scope>, picks: &mut Picks) {
    let node = &pass.namespace.analysis.references.nodes[id];
    let mut add = |key: &InstanceKey, context: &Context<'_>| {
        for (position, need) in node.needs.iter().enumerate() {
            if let Some(keys) = picked(pass, context, need) {
                let module = scope.addr.clone();
                picks.insert(Reader { node: id, need: position, module, key: key.clone() }, keys);
            }
        }
    };
    match node.declaration {
        Declaration::Resource(block) => {
            for instance in pass.namespace.values.instances_in(scope, block) {
                add(instance.addr.key(), &Context::of_instance(pass.catalog(), &instance));
            }
        }
        Declaration::Variable(_) => {
            if let Some(caller) = Caller::of(pass.catalog(), scope) {
                add(&InstanceKey::None, &caller.context());
            }
        }
        _ => add(&InstanceKey::None, &Context::of(scope)),
    }
}

/// `None` unless the apply is sure to compute the same keys, and each is that of an instance.
fn picked(pass: &Pass<'_>, context: &Context<'_>, need: &Need) -> Option<Vec<InstanceKey>> {
    let computed = need.computed_key.as_ref()?;
    let keys = keys_of(pass, context.scope, need)?;
    let value = pass.expr(context, &computed.expr).ok()?;
    if !value.is_wholly_known() || !value.deep_marks().is_empty() {
        return None;
    }
    let mut indexes: Vec<&Value> = vec![&value];
    for _ in 0..computed.loops {
        indexes = indexes.into_iter().flat_map(Value::children).collect();
    }
    indexes.into_iter().map(|index| keys.select(index)).collect()
}

/// Those of the resource or the module call that is needed.
fn keys_of<'a>(pass: &Pass<'_>, scope: &'a Scope, need: &Need) -> Option<&'a Keys> {
    let catalog = pass.catalog();
    let needed = &pass.namespace.analysis.references.nodes[need.node];
    let declaration = match needed.declaration {
        // Its lease is held for all that use the block.
        Declaration::Resource(block) if catalog.mode(block) == ResourceMode::Ephemeral => {
            return None;
        }
        Declaration::CallEnd(call) => Declaration::CallStart(call),
        Declaration::Output(_) => {
            let (_, call) = catalog.config.module(needed.module).parent?;
            Declaration::CallStart(call)
        }
        resource => resource,
    };
    Some(&pass.namespace.values.expansion(scope, declaration)?.keys)
}
