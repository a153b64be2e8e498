//! `removed` blocks.

use crate::addr::{ModuleStep, ResourceAddr, ResourceName};
use crate::config::{Config, ModuleId, Removed};
use crate::diag::{Code, Diagnostics};

/// The `removed` block that covers a resource, and the module that declares it. The innermost wins,
/// and there one that names the resource wins over one that names a module around it.
pub(crate) fn removed_block<'a>(
    config: &'a Config,
    addr: &ResourceAddr,
) -> Option<(ModuleId, &'a Removed)> {
    let steps = addr.module().steps();
    (0..=steps.len()).rev().find_map(|depth| {
        let module = config.find(&addr.module().prefix(depth))?;
        let blocks = config.module(module).module.removed.iter();
        let covering = blocks.filter(|removed| covers(removed, &steps[depth..], addr.name()));
        Some((module, covering.max_by_key(|removed| removed.from.resource.is_some())?))
    })
}

/// `path` leads from the block's module to the resource's.
fn covers(removed: &Removed, path: &[ModuleStep], name: &ResourceName) -> bool {
    let named = removed.from.module.steps();
    let is_inside =
        named.len() <= path.len() && named.iter().zip(path).all(|(a, b)| a.call == b.call);
    match &removed.from.resource {
        Some((resource, _)) => is_inside && named.len() == path.len() && resource == name,
        None => is_inside,
    }
}

/// An error for each block that names something which the configuration still has.
pub(super) fn still_declared(config: &Config) -> Diagnostics {
    let mut errors = Diagnostics::new();
    for (index, node) in config.modules().iter().enumerate() {
        for Removed { from, span, .. } in &node.module.removed {
            let Some(module) = config.find_from(ModuleId(index), &from.module) else { continue };
            let resources = &config.module(module).module.resources;
            if from.resource.as_ref().is_none_or(|(name, _)| resources.contains_key(name)) {
                let detail = format!(
                    "The configuration still declares {from}. Take out that block, or this one."
                );
                let error = Code::InvalidMove.error("Removed object still exists");
                errors.push(error.with_detail(detail).at(span));
            }
        }
    }
    errors
}
