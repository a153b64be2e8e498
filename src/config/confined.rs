//! Holding a configuration to a confinement, as far as that takes no evaluation.

use super::{Config, Module, ModuleNode, Snapshot};
use crate::addr::ResourceMode;
use crate::collections::Set;
use crate::confinement::Confinement;
use crate::diag::{Diagnostic, Diagnostics, Span};
use crate::value::{Type, Value};
use std::path::{Component, Path};
use std::sync::Arc;

impl Config {
    /// Refuses the blocks that are forbidden, even those that have no instance.
    pub(crate) fn check_blocks(&self, confinement: &Confinement) -> Diagnostics {
        let mut errors = Diagnostics::new();
        let mut seen = Set::default();
        for node in self.modules().iter().filter(|node| seen.insert(Arc::as_ptr(&node.module))) {
            check_module(&node.module, confinement, &mut errors);
        }
        errors
    }

    /// Refuses the modules that a confined loader would not have read, since this one may not have been.
    pub(crate) fn check_calls(&self, confinement: &Confinement, base_dir: &Path) -> Diagnostics {
        let mut errors = Diagnostics::new();
        for node in self.modules() {
            let Some((caller, position)) = node.parent else { continue };
            let call = &self.module(caller).module.calls[position];
            let checked = self.check_origin(node, &call.source, confinement, base_dir);
            errors.extend(checked.err().map(|error| error.at(&call.source_expr.span)));
        }
        errors
    }

    fn check_origin(
        &self,
        node: &ModuleNode,
        written_source: &str,
        confinement: &Confinement,
        base_dir: &Path,
    ) -> Result<(), Diagnostic> {
        let Snapshot { packages, memory, .. } = self.snapshot();
        let calls: Vec<&str> = node.path.steps().iter().map(|step| &*step.call).collect();
        match packages {
            Some(packages) => {
                if let Some(address) = packages.get(&calls.join(".")) {
                    confinement.check_module_source(address)?;
                }
            }
            None if is_local_source(written_source) => {}
            None => confinement.check_module_source(written_source)?,
        }
        // The loader has followed any links, so a plain path lies within the root module's folder.
        let dir = Path::new(&node.dir);
        let leaves = |part| matches!(part, Component::RootDir | Component::ParentDir);
        if memory.is_some() || !dir.components().any(leaves) {
            return Ok(());
        }
        let checked = confinement.disk(base_dir).check(&base_dir.join(dir));
        checked.map_err(|error| error.diagnostic("this module's folder"))
    }
}

/// Whether a module's source is a path from its caller.
pub(super) fn is_local_source(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix))
}

fn check_module(module: &Module, confinement: &Confinement, errors: &mut Diagnostics) {
    let mut note = |checked: Result<(), Diagnostic>, span: &Span| {
        errors.extend(checked.err().map(|error| error.at(span)));
    };
    for provider in module.required_providers.values() {
        note(confinement.check_provider(&provider.source), &provider.span);
    }
    let of_resources = module.resources.values().flat_map(|it| &it.lifecycle().provisioners);
    let of_removed = module.removed.iter().flat_map(|removed| &removed.provisioners);
    for provisioner in of_resources.chain(of_removed) {
        note(confinement.check_provisioner(), &provisioner.body.span);
    }
    for (name, resource) in &module.resources {
        if name.mode == ResourceMode::Data && &*name.type_name == "terraform_remote_state" {
            // The built-in provider judges the arguments, once they have been evaluated.
            let any = Value::unknown(Type::Dynamic);
            note(confinement.check_remote_state(&any), &resource.body.span);
        }
    }
}
