//! A configuration joined to its providers: which one serves each block, and with what schema.

use super::providers::{Binding, ProviderConfig, ProviderConfigs, ProviderId, ProviderSchemas};
use super::variables::VariableType;
use crate::addr::{BlockAddr, Name, ProviderConfigAddr, ResourceAddr, ResourceMode, ResourceName};
use crate::collections::Map;
use crate::config::{Config, Import, LocalProvider, Module, ModuleId, Resource};
use crate::diag::{Code, Diagnostics};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::ids::{Id, IdVec, id_type};
use crate::provider::ResourceType;
use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

id_type! {
    /// A resource block. They are numbered module by module, so those under one call are contiguous.
    pub(crate) struct BlockId;
}

impl Id for ModuleId {
    fn new(index: usize) -> Self {
        Self(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

pub(crate) struct Block {
    pub addr: BlockAddr,
    pub module: ModuleId,
    /// Its position among its module's resources.
    pub position: usize,
    pub binding: Binding,
    pub kind: Arc<ResourceType>,
}

pub(crate) struct Catalog {
    pub config: Config,
    pub providers: ProviderConfigs,
    pub blocks: IdVec<BlockId, Block>,
    /// In the order of each module's `variable` blocks.
    pub variables: IdVec<ModuleId, Vec<VariableType>>,
    first_blocks: IdVec<ModuleId, BlockId>,
}

/// Where an `import` block is, and the block that it imports into.
#[derive(Clone, Copy)]
pub(crate) struct ImportSite {
    pub module: ModuleId,
    position: usize,
    pub target: BlockId,
}

impl Catalog {
    pub(super) fn new(
        config: &Config,
        schemas: ProviderSchemas,
        stored: &BTreeSet<ProviderConfigAddr>,
        env: &Environment,
    ) -> Result<Self, Diagnostics> {
        let mut catalog = Self {
            config: config.clone(),
            providers: ProviderConfigs::new(config, schemas, stored),
            blocks: IdVec::default(),
            variables: IdVec::default(),
            first_blocks: IdVec::default(),
        };
        let constants = Evaluator { env, scope: &NoReferences };
        let mut errors = Diagnostics::new();
        for (index, node) in config.modules().iter().enumerate() {
            catalog.add_blocks(ModuleId(index), constants, &mut errors);
            let mut types = Vec::new();
            for (name, variable) in &node.module.variables {
                match VariableType::new(name, variable, constants) {
                    Ok(ty) => types.push(ty),
                    Err(found) => errors.extend(found),
                }
            }
            catalog.variables.push(types);
        }
        errors.or_ok(catalog)
    }

    fn add_blocks(&mut self, module: ModuleId, constants: Evaluator<'_>, errors: &mut Diagnostics) {
        let config = self.config.clone();
        let node = config.module(module);
        // Generated configurations have thousands of blocks of one type.
        let mut known: Map<(&LocalProvider, ResourceMode, &Name), (Binding, Arc<ResourceType>)> =
            Map::default();
        self.first_blocks.push(BlockId::new(self.blocks.len()));
        for (position, (name, resource)) in node.module.resources.iter().enumerate() {
            let key = (&resource.provider.provider, name.mode, &name.type_name);
            if let Entry::Vacant(entry) = known.entry(key) {
                match self.resolve(module, name, resource, constants) {
                    Ok(resolved) => drop(entry.insert(resolved)),
                    Err(found) => errors.extend(found.map(|error| error.at(&resource.body.span))),
                }
            }
            if let Some((binding, kind)) = known.get(&key).cloned() {
                self.providers.all[binding.provider].serves_resources = true;
                let addr = ResourceAddr::new(node.path.clone(), name.clone()).block();
                self.blocks.push(Block { addr, module, position, binding, kind });
            }
        }
    }

    fn resolve(
        &self,
        module: ModuleId,
        name: &ResourceName,
        resource: &Resource,
        constants: Evaluator<'_>,
    ) -> Result<(Binding, Arc<ResourceType>), Diagnostics> {
        let local = &resource.provider.provider;
        let binding = self.providers.bind(&self.config, module, local)?;
        let provider = self.provider(binding.provider);
        let mut kind = provider.resource_type(name)?;
        if let Some(body) = self.module(module).provider_metas.get(&local.name) {
            let Some(schema) = &provider.schema.meta else {
                let summary =
                    format!("Provider {} does not take a provider_meta block", local.name);
                return Err(Code::InvalidConfig.error(summary).at(&body.span).into());
            };
            kind.meta = Some(constants.body(body, schema)?.unmarked());
        }
        Ok((binding, Arc::new(kind)))
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.config.module(id).module
    }

    pub fn provider(&self, id: ProviderId) -> &ProviderConfig {
        &self.providers.all[id]
    }

    pub fn resource(&self, id: BlockId) -> &Resource {
        let block = &self.blocks[id];
        &self.module(block.module).resources[block.position]
    }

    pub fn mode(&self, id: BlockId) -> ResourceMode {
        self.blocks[id].kind.mode
    }

    /// The block at this position among a module's resources.
    pub fn block_at(&self, module: ModuleId, position: usize) -> BlockId {
        BlockId::new(self.first_blocks[module].index() + position)
    }

    pub fn block_named(&self, module: ModuleId, name: &ResourceName) -> Option<BlockId> {
        Some(self.block_at(module, self.module(module).resources.get_index_of(name)?))
    }

    /// Every `import` block. Loading has made sure that their targets are declared.
    pub fn imports(&self) -> Vec<ImportSite> {
        let mut sites = Vec::new();
        for module in (0..self.config.modules().len()).map(ModuleId) {
            for (position, import) in self.module(module).imports.iter().enumerate() {
                let home = self.config.find_from(module, import.block.module());
                let target = home.and_then(|home| self.block_named(home, import.block.name()));
                sites.extend(target.map(|target| ImportSite { module, position, target }));
            }
        }
        sites
    }

    pub fn import(&self, site: ImportSite) -> &Import {
        &self.module(site.module).imports[site.position]
    }

    pub fn find_block(&self, addr: &ResourceAddr) -> Option<BlockId> {
        self.block_named(self.config.find(addr.module())?, addr.name())
    }
}
