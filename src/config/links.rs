//! The checks that involve more than one module.

use super::{
    Config, Import, LocalProvider, Module, ModuleCall, ModuleId, ProviderBlock, Removed, Repetition,
};
use crate::addr::ProviderSource;
use crate::collections::Map;
use crate::diag::{Code, Diagnostic, Diagnostics, MOST_SUGGESTIONS, Span, did_you_mean};

fn error(span: &Span, summary: &str, detail: String) -> Diagnostic {
    Code::InvalidConfig.error(summary).with_detail(detail).at(span)
}

/// The call's place, if the modules under it may not configure providers of their own.
pub(super) fn forbids_provider_blocks(call: &ModuleCall) -> Option<&Span> {
    if matches!(call.repetition, Repetition::Once) && call.depends_on.is_empty() {
        return None;
    }
    Some(&call.span)
}

pub(super) fn check_call(
    caller: &Module,
    call: &ModuleCall,
    callee: &Module,
    restricted_by: Option<&Span>,
    found: &mut Diagnostics,
) {
    check_arguments(call, callee, found);
    for (inner, outer) in &call.providers {
        found.extend(
            passing_problem(caller, &outer.provider, callee, inner)
                .map(|problem| problem.at(&call.span)),
        );
    }
    check_aliases(call, callee, found);
    for (name, block) in &callee.providers {
        let place = &block.body.span;
        if !configures(block) {
            let detail = "To say that the module needs a provider, list it in required_providers.";
            found.push(
                Diagnostic::warning("Redundant empty provider block").with_detail(detail).at(place),
            );
        } else if let Some(restricted_by) = restricted_by {
            let detail = format!(
                "{name} is configured at {place}. Configure it in the caller and pass it in."
            );
            let summary = "Module is incompatible with count, for_each, enabled and depends_on";
            found.push(error(restricted_by, summary, detail));
        }
    }
}

/// An empty block is the old way to declare that the caller passes a provider in.
fn configures(ProviderBlock { body, .. }: &ProviderBlock) -> bool {
    !body.arguments.is_empty() || !body.blocks.is_empty()
}

fn check_arguments(call: &ModuleCall, callee: &Module, found: &mut Diagnostics) {
    let mut given = Map::default();
    for argument in &call.arguments {
        found.extend(
            given.insert(&argument.name, argument).map(|earlier| argument.repeats(earlier)),
        );
        if !callee.variables.contains_key(&argument.name) {
            let declared = callee.variables.keys().take_while(|_| found.len() < MOST_SUGGESTIONS);
            let suggestion = did_you_mean(&argument.name, declared.map(|name| &**name));
            let detail =
                format!("The module has no variable named {:?}.{suggestion}", argument.name);
            found.push(error(&argument.name_span, "Unsupported argument", detail));
        }
    }
    for (name, variable) in &callee.variables {
        if variable.default.is_none() && !given.contains_key(name) {
            let detail =
                format!("The module's variable {name:?} has no default, so the call must set it.");
            found.push(error(&call.span, "Missing required argument", detail));
        }
    }
}

fn check_aliases(call: &ModuleCall, callee: &Module, found: &mut Diagnostics) {
    for (name, required) in &callee.required_providers {
        for alias in &required.configuration_aliases {
            let wanted = LocalProvider { name: name.clone(), alias: Some(alias.clone()) };
            let is_passed = call.providers.iter().any(|(inner, _)| *inner == wanted);
            if !is_passed && !callee.providers.get(&wanted).is_some_and(configures) {
                let detail =
                    format!("The module needs {wanted}. Pass it in the \"providers\" argument.");
                found.push(error(&call.span, "Missing required provider configuration", detail));
            }
        }
    }
}

fn passing_problem(
    caller: &Module,
    outer: &LocalProvider,
    callee: &Module,
    inner: &LocalProvider,
) -> Option<Diagnostic> {
    let source =
        |module: &Module, local: &LocalProvider| match module.required_providers.get(&local.name) {
            Some(required) => required.source.clone(),
            None => ProviderSource::implied(&local.name),
        };
    let given = source(caller, outer);
    let wanted = source(callee, inner);
    let required = callee.required_providers.get(&inner.name);
    let is_declared = callee.providers.contains_key(inner)
        || required.is_some_and(|required| {
            inner.alias.iter().all(|alias| required.configuration_aliases.contains(alias))
        });
    if callee.providers.get(inner).is_some_and(configures) {
        let detail =
            format!("The module configures {inner} itself, so it cannot also be passed in.");
        Some(Diagnostic::error("Cannot override provider configuration").with_detail(detail))
    } else if given != wanted {
        let detail = format!(
            "{outer} is a configuration of {given}, but the module's {inner} stands for {wanted}."
        );
        Some(Diagnostic::error("Provider type mismatch").with_detail(detail))
    } else if !is_declared {
        let detail = format!("The module does not declare {inner} in its required_providers.");
        Some(Diagnostic::warning("Reference to undefined provider").with_detail(detail))
    } else {
        None
    }
}

/// Checks that what is imported is declared, and that what is removed is not.
pub(super) fn check_targets(config: &Config) -> Diagnostics {
    let mut found = Diagnostics::new();
    for (index, node) in config.modules().iter().enumerate() {
        for import in &node.module.imports {
            found.extend(import_problem(config, ModuleId(index), import));
        }
        for Removed { from, span, .. } in &node.module.removed {
            let module =
                config.find_from(ModuleId(index), &from.module).map(|id| &config.module(id).module);
            if module.is_some_and(|module| {
                from.resource.iter().all(|(name, _)| module.resources.contains_key(name))
            }) {
                let detail = format!(
                    "{from} is said to be removed, but the configuration still declares it."
                );
                found.push(error(span, "Removed block still exists", detail));
            }
        }
    }
    found
}

fn import_problem(
    config: &Config,
    holder: ModuleId,
    Import { block, provider, span, .. }: &Import,
) -> Option<Diagnostic> {
    let module = config.find_from(holder, block.module()).map(|id| &config.module(id).module);
    let Some(resource) = module.and_then(|module| module.resources.get(block.name())) else {
        let detail =
            format!("{block} is not declared. Write its resource block, then import into it.");
        return Some(error(span, "Configuration for import target does not exist", detail));
    };
    let provider = provider.as_ref()?;
    if block.module().is_root() && *provider == resource.provider.provider {
        return None;
    }
    let detail = "It is allowed only for a resource of the same module, and must be the same as that resource's.";
    Some(error(span, "Invalid import provider argument", detail.into()))
}
