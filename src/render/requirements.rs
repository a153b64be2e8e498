//! The providers that each module and the state need, as `tofu providers` lists them.

use crate::config::{Config, ModuleNode};
use crate::diag::printable;
use crate::state::State;
use crate::version::Constraints;
use std::collections::{BTreeMap, BTreeSet};

/// A tree of the modules with the providers that each requires, and then the providers of stored objects.
pub fn requirements_text(config: &Config, state: &State) -> String {
    let mut text = String::from("\nProviders required by configuration:\n.\n");
    if let Some(root) = config.modules().first() {
        write_module(config, root, "", &mut text);
    }
    let stored: BTreeSet<_> =
        state.objects().map(|(_, object)| object.provider().source()).collect();
    if !stored.is_empty() {
        text += "\nProviders required by state:\n";
    }
    for source in stored {
        text += &format!("\n    provider[{source}]\n");
    }
    printable(&text).into_owned()
}

/// The depth of module calls is bounded, so this may recurse.
fn write_module(config: &Config, node: &ModuleNode, indent: &str, text: &mut String) {
    let mut providers = BTreeMap::<_, Vec<&str>>::new();
    for required in node.module.required_providers.values() {
        let constraints = required.constraints.iter().map(|constraint| &**constraint);
        providers.entry(&required.source).or_default().extend(constraints);
    }
    let mut lines = Vec::new();
    for (source, constraints) in providers {
        let constraints = Constraints::all(constraints).unwrap_or_default();
        lines.push((format!("provider[{source}] {constraints}"), None));
    }
    for (name, child) in node.module.calls.keys().zip(&node.children) {
        lines.push((format!("module.{name}"), Some(config.module(*child))));
    }
    let count = lines.len();
    for (index, (line, child)) in lines.into_iter().enumerate() {
        let (branch, trunk) =
            if index + 1 == count { ("└── ", "    ") } else { ("├── ", "│   ") };
        *text += &format!("{indent}{branch}{}\n", line.trim_end());
        if let Some(child) = child {
            write_module(config, child, &format!("{indent}{trunk}"), text);
        }
    }
}
