//! The provider configurations of all modules, under the keys that resources name them by.

use super::expressions::Expressions;
use crate::addr::ProviderSource;
use crate::collections::Map;
use crate::config::{Config, LocalProvider, ModuleNode};
use crate::json::Writer;
use crate::runtime::Schemas;
use crate::version::Constraints;

#[derive(Default)]
pub(super) struct Providers<'a> {
    entries: Map<String, Entry<'a>>,
}

struct Entry<'a> {
    node: &'a ModuleNode,
    local: LocalProvider,
    source: ProviderSource,
    /// The key of the configuration that this one only stands for.
    origin: Option<String>,
}

impl<'a> Providers<'a> {
    pub fn of(config: &'a Config) -> Self {
        let mut providers = Self::default();
        for node in config.modules() {
            providers.add_module(config, node);
        }
        providers
    }

    /// Its caller must have been added.
    fn add_module(&mut self, config: &'a Config, node: &'a ModuleNode) {
        let caller = node.parent.map(|(id, position)| (config.module(id), position));
        if let Some((caller, position)) = caller {
            for (inner, outer) in &caller.module.calls[position].providers {
                self.add(node, inner.clone(), Some(key(caller, &outer.provider)));
            }
        }
        for local in node.module.providers.keys() {
            self.entries.remove(&key(node, local));
            self.add(node, local.clone(), None);
        }
        for (name, required) in &node.module.required_providers {
            for alias in &required.configuration_aliases {
                self.add(
                    node,
                    LocalProvider { name: name.clone(), alias: Some(alias.clone()) },
                    None,
                );
            }
            let default = LocalProvider { name: name.clone(), alias: None };
            let inherited = caller.map(|(caller, _)| key(caller, &default));
            self.add(node, default, inherited);
        }
    }

    fn add(&mut self, node: &'a ModuleNode, local: LocalProvider, from: Option<String>) {
        let source = source(node, &local);
        let origin = from.and_then(|from| {
            let outer = self.entries.get(&from).filter(|outer| outer.source == source)?;
            Some(outer.origin.clone().unwrap_or(from))
        });
        self.entries.entry(key(node, &local)).or_insert(Entry { node, local, source, origin });
    }

    /// The key of the configuration that a module means by this name.
    pub fn resolve(&self, node: &ModuleNode, local: &LocalProvider) -> String {
        let key = key(node, local);
        self.entries.get(&key).and_then(|entry| entry.origin.clone()).unwrap_or(key)
    }

    pub fn write(&self, json: &mut Writer<'_>, expressions: &Expressions, schemas: &Schemas) {
        let entries = self.entries.iter().filter(|(_, entry)| entry.origin.is_none());
        json.optional_map(
            "provider_config",
            entries.map(|(key, entry)| (&**key, entry)),
            |json, entry| {
                json.object(|json| entry.write(json, expressions, schemas));
            },
        );
    }
}

impl Entry<'_> {
    fn write(&self, json: &mut Writer<'_>, expressions: &Expressions, schemas: &Schemas) {
        let module = &self.node.module;
        let block = module.providers.get(&self.local);
        json.key("name").string(&self.local.name);
        json.key("full_name").string_of(&self.source);
        json.optional_string("alias", block.and(self.local.alias.as_deref()));

        let required =
            module.required_providers.values().filter(|required| required.source == self.source);
        let constraints = Constraints::all(
            required.flat_map(|required| &required.constraints).map(|text| &**text),
        );
        json.optional_string(
            "version_constraint",
            constraints.ok().map(|all| all.to_string()).as_deref(),
        );
        json.optional_string("module_address", Some(&self.node.path.to_string()));
        if let Some(block) = block {
            expressions.write_body(
                json,
                &block.body,
                schemas.providers.get(&self.source).map(|schema| &**schema),
            );
        }
    }
}

pub(super) fn source(node: &ModuleNode, local: &LocalProvider) -> ProviderSource {
    let required = node.module.required_providers.get(&local.name);
    required
        .map_or_else(|| ProviderSource::implied(&local.name), |required| required.source.clone())
}

fn key(node: &ModuleNode, local: &LocalProvider) -> String {
    let colon = if node.path.is_root() { "" } else { ":" };
    match &local.alias {
        Some(alias) => format!("{}{colon}{}.{alias}", node.path, local.name),
        None => format!("{}{colon}{}", node.path, local.name),
    }
}
