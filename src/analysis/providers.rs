//! The provider configurations of a module tree, and which one each module's names stand for.

use crate::addr::{ProviderConfigAddr, ProviderSource, ResourceMode, ResourceName};
use crate::collections::Map;
use crate::config::{Config, LocalProvider, Module, ModuleId, ProviderBlock};
use crate::diag::{Code, Diagnostic, did_you_mean};
use crate::ids::{IdVec, id_type};
use crate::provider::ResourceType;
use crate::schema::ProviderSchema;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

id_type! {
    /// A provider configuration, whatever its instances.
    pub(crate) struct ProviderId;
}

pub(crate) type ProviderSchemas = BTreeMap<ProviderSource, Arc<ProviderSchema>>;

pub(crate) struct ProviderConfig {
    pub addr: ProviderConfigAddr,
    pub module: ModuleId,
    pub schema: Arc<ProviderSchema>,
    /// Whether a block or a stored object needs it. One that only serves functions and has no block
    /// is not configured, and so needs no credentials.
    pub serves_resources: bool,
    /// Its position among its module's `provider` blocks; `None` if it is only implied.
    position: Option<usize>,
}

impl ProviderConfig {
    pub fn block<'a>(&self, config: &'a Config) -> Option<&'a ProviderBlock> {
        Some(&config.module(self.module).module.providers[self.position?])
    }

    /// One of its types, without any `provider_meta`.
    pub fn resource_type(&self, name: &ResourceName) -> Result<ResourceType, Diagnostic> {
        if let Some(schema) = self.schema.get(name.mode, &name.type_name)? {
            return Ok(ResourceType {
                mode: name.mode,
                name: name.type_name.clone(),
                schema,
                meta: None,
            });
        }
        let kind = match name.mode {
            ResourceMode::Managed => "resource type",
            ResourceMode::Data => "data source",
            ResourceMode::Ephemeral => "ephemeral resource type",
        };
        let suggestion = did_you_mean(&name.type_name, self.schema.type_names(name.mode));
        Err(Code::InvalidConfig.error(format!("Invalid {kind}")).with_detail(format!(
            "The provider {} has no {kind} {:?}.{suggestion}",
            self.addr.source, name.type_name
        )))
    }
}

/// The provider configuration that a name stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub provider: ProviderId,
    /// The module whose call picks the provider's instance, and the entry of `providers` that does.
    pub keyed_by_call: Option<(ModuleId, usize)>,
}

pub(crate) struct ProviderConfigs {
    pub all: IdVec<ProviderId, ProviderConfig>,
    pub schemas: ProviderSchemas,
    by_address: Map<ProviderConfigAddr, ProviderId>,
}

impl ProviderConfigs {
    pub(super) fn new(
        config: &Config,
        schemas: ProviderSchemas,
        stored: &BTreeSet<ProviderConfigAddr>,
    ) -> Self {
        let mut providers = Self { all: IdVec::default(), schemas, by_address: Map::default() };
        for (index, node) in config.modules().iter().enumerate() {
            for (position, local) in node.module.providers.keys().enumerate() {
                let addr = address_in(config, ModuleId(index), local);
                providers.add(addr, ModuleId(index), Some(position));
            }
        }
        let mut implied: Vec<ProviderConfigAddr> =
            providers.schemas.keys().cloned().map(ProviderConfigAddr::default_for).collect();
        // A module that is meant to be called can be validated by itself, with nothing passed in.
        for required in config.root().required_providers.values() {
            implied.extend(required.configuration_aliases.iter().map(|alias| ProviderConfigAddr {
                alias: Some(alias.clone()),
                ..ProviderConfigAddr::default_for(required.source.clone())
            }));
        }
        for addr in implied {
            providers.add(addr, ModuleId::ROOT, None);
        }
        for addr in stored {
            if let Some(id) = providers.find(addr) {
                providers.all[id].serves_resources = true;
            }
        }
        providers
    }

    fn add(&mut self, addr: ProviderConfigAddr, module: ModuleId, position: Option<usize>) {
        let Some(schema) = self.schemas.get(&addr.source).cloned() else { return };
        self.by_address.entry(addr.clone()).or_insert_with(|| {
            self.all.push(ProviderConfig {
                addr,
                module,
                schema,
                serves_resources: false,
                position,
            })
        });
    }

    pub fn find(&self, addr: &ProviderConfigAddr) -> Option<ProviderId> {
        self.by_address.get(addr).copied()
    }

    /// Follows `providers` maps and inheritance up to the configuration that a module's name stands for.
    pub fn bind(
        &self,
        config: &Config,
        mut module: ModuleId,
        local: &LocalProvider,
    ) -> Result<Binding, Diagnostic> {
        let mut addr = address_in(config, module, local);
        let mut keyed_by_call = None;
        loop {
            let node = config.module(module);
            let passed = node.parent.and_then(|(parent, call)| {
                let entries = config.module(parent).module.calls[call].providers.iter();
                entries.enumerate().find(|(_, (inner, _))| {
                    inner.alias == addr.alias && source_of(&node.module, &inner.name) == addr.source
                })
            });
            if let Some((entry, (_, outer))) = passed {
                addr.alias = outer.provider.alias.clone();
                if outer.key.is_some() {
                    keyed_by_call = Some((module, entry));
                }
            } else if let Some(provider) = self.find(&addr) {
                return Ok(Binding { provider, keyed_by_call });
            }
            // Only a default configuration is inherited.
            match node.parent {
                Some((parent, _)) if passed.is_some() || addr.alias.is_none() => module = parent,
                _ => return Err(not_declared(&addr)),
            }
            addr.module = config.module(module).path.clone();
        }
    }
}

pub(crate) fn not_declared(addr: &ProviderConfigAddr) -> Diagnostic {
    Code::MissingProviderConfig
        .error("Provider configuration not present")
        .with_detail(format!("No provider block declares {addr}, and no module call passes it in."))
}

fn address_in(config: &Config, module: ModuleId, local: &LocalProvider) -> ProviderConfigAddr {
    let node = config.module(module);
    ProviderConfigAddr {
        module: node.path.clone(),
        source: source_of(&node.module, &local.name),
        alias: local.alias.clone(),
    }
}

fn source_of(module: &Module, local_name: &str) -> ProviderSource {
    match module.required_providers.get(local_name) {
        Some(required) => required.source.clone(),
        None => ProviderSource::implied(local_name),
    }
}
