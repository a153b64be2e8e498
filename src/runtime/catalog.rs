//! A configuration joined to its providers: which one serves each block, and with what schema.

use super::{Providers, Schemas, settle};
use crate::addr::{
    BlockAddr, Map, Name, OrderedMap, ProviderConfigAddr, ProviderSource, ResourceAddr,
    ResourceMode, ResourceName,
};
use crate::config::{Config, LocalProvider, Module, ModuleId, ProviderBlock, Resource, Variable};
use crate::diag::{Diagnostic, Diagnostics, did_you_mean};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::exec::Stop;
use crate::provider::ResourceType;
use crate::schema::ProviderSchema;
use crate::value::{Constraint, Value};
use futures::future::join_all;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A resource block. They are numbered module by module, so those under one call are contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProviderId(pub usize);

pub(crate) struct Block {
    pub addr: BlockAddr,
    pub module: ModuleId,
    /// Its position among its module's resources.
    pub index: usize,
    pub binding: Binding,
    pub kind: Arc<ResourceType>,
}

/// The provider configuration that a name stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub provider: ProviderId,
    /// The module whose call picks the provider's instance, and the entry of `providers` that does.
    pub keyed_by_call: Option<(ModuleId, usize)>,
}

pub(crate) struct ProviderConfig {
    pub module: ModuleId,
    /// Its position among its module's `provider` blocks; `None` if it is only implied.
    block: Option<usize>,
    pub schema: Arc<ProviderSchema>,
    /// An implied provider that only serves functions is not configured, and so needs no credentials.
    pub serves_resources: bool,
}

pub(crate) struct VariableType {
    pub constraint: Option<Constraint>,
    pub default: Option<Value>,
}

pub(crate) struct Catalog {
    pub config: Config,
    pub providers: OrderedMap<ProviderConfigAddr, ProviderConfig>,
    blocks: Vec<Block>,
    first_blocks: Vec<usize>,
    variables: Vec<Vec<VariableType>>,
}

impl Catalog {
    /// `stored` names the providers of the objects in the state, which the configuration may have dropped.
    pub async fn new(
        config: &Config,
        stored: BTreeSet<ProviderSource>,
        providers: &Providers,
        env: &Environment,
        stop: &Stop,
    ) -> Result<Self, Diagnostics> {
        let schemas = tokio::select! {
            biased;
            schemas = load_schemas(config, &stored, providers) => schemas?,
            () = stop.aborted() => return Err(Diagnostic::error("Aborted while a provider was starting").into()),
        };
        let mut catalog = Self {
            config: config.clone(),
            providers: OrderedMap::default(),
            blocks: Vec::new(),
            first_blocks: Vec::new(),
            variables: Vec::new(),
        };
        catalog.add_providers(&schemas, &stored);
        let mut errors = Diagnostics::new();
        let constants = Evaluator { env, scope: &NoReferences };
        for (id, node) in config.modules().iter().enumerate() {
            catalog.add_blocks(ModuleId(id), constants, &mut errors);
            let types = node.module.variables.iter().map(|(name, variable)| {
                variable_type(name, variable, constants).unwrap_or_else(|found| {
                    errors.extend(found);
                    VariableType { constraint: None, default: None }
                })
            });
            catalog.variables.push(types.collect());
        }
        errors.or_ok(catalog)
    }

    fn add_providers(
        &mut self,
        schemas: &BTreeMap<ProviderSource, Arc<ProviderSchema>>,
        stored: &BTreeSet<ProviderSource>,
    ) {
        for (id, node) in self.config.modules().iter().enumerate() {
            for (index, local) in node.module.providers.keys().enumerate() {
                let source = source_of(&node.module, &local.name);
                let Some(schema) = schemas.get(&source).cloned() else { continue };
                let addr = ProviderConfigAddr {
                    module: node.path.clone(),
                    source,
                    alias: local.alias.clone(),
                };
                let config = ProviderConfig {
                    module: ModuleId(id),
                    block: Some(index),
                    schema,
                    serves_resources: true,
                };
                self.providers.insert(addr, config);
            }
        }
        for (source, schema) in schemas {
            self.providers.entry(ProviderConfigAddr::default_for(source.clone())).or_insert_with(
                || ProviderConfig {
                    module: ModuleId::ROOT,
                    block: None,
                    schema: Arc::clone(schema),
                    serves_resources: stored.contains(source),
                },
            );
        }
    }

    fn add_blocks(&mut self, id: ModuleId, constants: Evaluator<'_>, errors: &mut Diagnostics) {
        let config = self.config.clone();
        let node = config.module(id);
        let mut known: Map<(&LocalProvider, ResourceMode, &Name), (Binding, Arc<ResourceType>)> =
            Map::default();
        self.first_blocks.push(self.blocks.len());
        for (index, (name, resource)) in node.module.resources.iter().enumerate() {
            let key = (&resource.provider.provider, name.mode, &name.type_name);
            let resolved = known
                .get(&key)
                .cloned()
                .map_or_else(|| self.resolve(id, name, resource, constants), Ok);
            match resolved {
                Ok((binding, kind)) => {
                    known.entry(key).or_insert_with(|| (binding, Arc::clone(&kind)));
                    self.providers[binding.provider.0].serves_resources = true;
                    let addr = ResourceAddr::new(node.path.clone(), name.clone()).block();
                    self.blocks.push(Block { addr, module: id, index, binding, kind });
                }
                Err(found) => errors.extend(found.map(|error| error.at(&resource.body.span))),
            }
        }
    }

    fn resolve(
        &self,
        id: ModuleId,
        name: &ResourceName,
        resource: &Resource,
        constants: Evaluator<'_>,
    ) -> Result<(Binding, Arc<ResourceType>), Diagnostics> {
        let local = &resource.provider.provider;
        let binding = self.bind(id, local)?;
        let mut kind = self.resource_type(binding.provider, name)?;
        let meta_schema = self.providers[binding.provider.0].schema.meta.as_ref();
        kind.meta = match (self.module(id).provider_metas.get(&local.name), meta_schema) {
            (Some(body), Some(schema)) => Some(settle(constants.body(body, schema))?.unmarked()),
            (Some(body), None) => {
                let error = Diagnostic::error(format!(
                    "Provider {} does not take a provider_meta block",
                    local.name
                ));
                return Err(error.at(&body.span).into());
            }
            (None, _) => None,
        };
        Ok((binding, Arc::new(kind)))
    }

    /// Follows `providers` maps and inheritance up to the configuration that a module's name stands for.
    pub fn bind(&self, mut id: ModuleId, local: &LocalProvider) -> Result<Binding, Diagnostic> {
        let source = source_of(self.module(id), &local.name);
        let mut addr = ProviderConfigAddr {
            module: self.config.module(id).path.clone(),
            source,
            alias: local.alias.clone(),
        };
        let mut keyed_by_call = None;
        loop {
            let node = self.config.module(id);
            let passed = node.parent.and_then(|(parent, call)| {
                let is_ours = |inner: &LocalProvider| {
                    inner.alias == addr.alias && source_of(&node.module, &inner.name) == addr.source
                };
                self.module(parent).calls[call]
                    .providers
                    .iter()
                    .enumerate()
                    .find(|(_, (inner, _))| is_ours(inner))
            });
            if let Some(provider) = self.providers.get_index_of(&addr).filter(|_| passed.is_none())
            {
                return Ok(Binding { provider: ProviderId(provider), keyed_by_call });
            }
            let Some((parent, _)) =
                node.parent.filter(|_| passed.is_some() || addr.alias.is_none())
            else {
                return Err(Diagnostic::error("Provider configuration not present").with_detail(
                    format!("No provider block declares {addr}, and no module call passes it in."),
                ));
            };
            if let Some((entry, (_, outer))) = passed {
                addr.alias = outer.provider.alias.clone();
                keyed_by_call = outer.key.as_ref().map(|_| (id, entry)).or(keyed_by_call);
            }
            id = parent;
            addr.module = self.config.module(id).path.clone();
        }
    }

    /// A type without any `provider_meta`.
    pub fn resource_type(
        &self,
        provider: ProviderId,
        name: &ResourceName,
    ) -> Result<ResourceType, Diagnostic> {
        let (addr, config) = self.provider(provider);
        let schema = config.schema.get(name.mode, &name.type_name)?.ok_or_else(|| {
            let kind = match name.mode {
                ResourceMode::Managed => "resource type",
                ResourceMode::Data => "data source",
                ResourceMode::Ephemeral => "ephemeral resource type",
            };
            let suggestion = did_you_mean(&name.type_name, config.schema.type_names(name.mode));
            Diagnostic::error(format!("Invalid {kind}")).with_detail(format!(
                "The provider {} has no {kind} {:?}.{suggestion}",
                addr.source, name.type_name
            ))
        })?;
        Ok(ResourceType { mode: name.mode, name: name.type_name.clone(), schema, meta: None })
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.config.module(id).module
    }

    pub fn blocks(&self) -> impl ExactSizeIterator<Item = (BlockId, &Block)> {
        self.blocks.iter().enumerate().map(|(index, block)| (BlockId(index as u32), block))
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }

    pub fn resource(&self, id: BlockId) -> &Resource {
        let block = self.block(id);
        &self.module(block.module).resources[block.index]
    }

    pub fn block_id(&self, module: ModuleId, index: usize) -> BlockId {
        BlockId((self.first_blocks[module.0] + index) as u32)
    }

    pub fn find_block(&self, addr: &ResourceAddr) -> Option<BlockId> {
        let module = self.config.find(addr.module())?;
        Some(self.block_id(module, self.module(module).resources.get_index_of(addr.name())?))
    }

    pub fn provider(&self, id: ProviderId) -> (&ProviderConfigAddr, &ProviderConfig) {
        entry(&self.providers, id.0)
    }

    pub fn find_provider(&self, addr: &ProviderConfigAddr) -> Option<ProviderId> {
        self.providers.get_index_of(addr).map(ProviderId)
    }

    pub fn provider_block(&self, id: ProviderId) -> Option<&ProviderBlock> {
        let config = &self.providers[id.0];
        config.block.map(|index| &self.module(config.module).providers[index])
    }

    pub fn variable_type(&self, module: ModuleId, index: usize) -> &VariableType {
        &self.variables[module.0][index]
    }

    /// Those of the configuration's blocks and providers.
    pub fn schemas(&self) -> Schemas {
        let mut schemas = Schemas::default();
        for blocks in self.blocks.chunk_by(|a, b| Arc::ptr_eq(&a.kind, &b.kind)) {
            let Block { kind, binding, .. } = &blocks[0];
            let source = self.provider(binding.provider).0.source.clone();
            schemas.types.insert((kind.name.clone(), kind.mode, source), Arc::clone(&kind.schema));
        }
        let configs = self
            .providers
            .iter()
            .map(|(addr, config)| (addr.source.clone(), Arc::clone(&config.schema.config)));
        schemas.providers.extend(configs);
        schemas
    }
}

/// Ids are positions that this catalog gave out.
fn entry<K, V>(map: &OrderedMap<K, V>, index: usize) -> (&K, &V) {
    map.get_index(index).unwrap_or_else(|| unreachable!("no provider has the id {index}"))
}

fn source_of(module: &Module, local_name: &str) -> ProviderSource {
    module
        .required_providers
        .get(local_name)
        .map_or_else(|| ProviderSource::implied(local_name), |entry| entry.source.clone())
}

async fn load_schemas(
    config: &Config,
    stored: &BTreeSet<ProviderSource>,
    providers: &Providers,
) -> Result<BTreeMap<ProviderSource, Arc<ProviderSchema>>, Diagnostics> {
    let mut wanted = config.required_providers();
    for source in stored.iter().cloned().chain([ProviderSource::builtin()]) {
        wanted.entry(source).or_default();
    }
    let loaded =
        join_all(wanted.iter().map(|(source, constraints)| providers.schema(source, constraints)))
            .await;
    let (mut schemas, mut errors) = (BTreeMap::new(), Diagnostics::new());
    for (source, loaded) in wanted.into_keys().zip(loaded) {
        let mut entries =
            config.modules().iter().flat_map(|node| node.module.required_providers.values());
        match (loaded, entries.find(|entry| entry.source == source)) {
            (Ok(schema), _) => drop(schemas.insert(source, schema)),
            (Err(found), Some(entry)) => errors.extend(found.map(|error| error.at(&entry.span))),
            (Err(found), None) => errors.extend(found),
        }
    }
    errors.or_ok(schemas)
}

fn variable_type(
    name: &Name,
    variable: &Variable,
    constants: Evaluator<'_>,
) -> Result<VariableType, Diagnostics> {
    let constraint =
        variable.constraint.as_ref().map(|ty| settle(constants.constraint(ty))).transpose()?;
    let Some(expr) = &variable.default else {
        return Ok(VariableType { constraint, default: None });
    };
    let invalid = |why: String| {
        let error = Diagnostic::error("Invalid default value for variable")
            .with_detail(format!("The default of var.{name} {why}."));
        error.at(&variable.span)
    };
    let mut default = settle(constants.expr(expr))?;
    if let Some(constraint) = &constraint {
        default = constraint
            .apply(&default)
            .map_err(|error| invalid(format!("does not fit its type: {}", error.message)))?;
    }
    if default.is_null() && !variable.nullable {
        return Err(invalid("is null, but the variable is not nullable".into()).into());
    }
    Ok(VariableType { constraint, default: Some(default) })
}
