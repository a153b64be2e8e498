//! The schemas of the resource types that a plan or a state uses.

use super::providers::SessionPool;
use crate::addr::{InstanceAddr, Name, ProviderSource, ResourceMode, ResourceName};
use crate::analysis::Catalog;
use crate::diag::Diagnostics;
use crate::schema::{ProviderSchema, Schema};
use crate::state::{Object, State};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub(crate) struct Schemas {
    pub types: BTreeMap<(Name, ResourceMode, ProviderSource), Arc<Schema>>,
    /// Of the providers' own configurations.
    pub providers: BTreeMap<ProviderSource, Arc<Schema>>,
}

impl Schemas {
    /// Those of a configuration's blocks and providers.
    pub fn of_catalog(catalog: &Catalog) -> Self {
        let mut schemas = Self::default();
        for alike in catalog.blocks.values().chunk_by(|a, b| Arc::ptr_eq(&a.kind, &b.kind)) {
            let block = &alike[0];
            let source = &catalog.provider(block.binding.provider).addr.source;
            schemas.insert(source, block.addr.name(), Arc::clone(&block.kind.schema));
        }
        for (source, schema) in &catalog.providers.schemas {
            schemas.providers.insert(source.clone(), Arc::clone(&schema.config));
        }
        schemas
    }

    /// Those of a state's objects. A data source whose provider is gone is left out.
    pub async fn of_state(state: &State, pool: &SessionPool) -> Result<Self, Diagnostics> {
        let mut schemas = Self::default();
        let mut providers = BTreeMap::new();
        for (addr, object) in state.objects() {
            let name = addr.instance().resource().name();
            let source = object.provider.source();
            if schemas.get(source, name).is_some() {
                continue;
            }
            if !providers.contains_key(source) {
                providers.insert(source, stored_provider(source, pool).await);
            }
            match &providers[source] {
                Ok(provider) => {
                    if let Some(schema) = provider.get(name.mode, &name.type_name)? {
                        schemas.insert(source, name, schema);
                    }
                }
                Err(_) if name.mode == ResourceMode::Data => {}
                Err(errors) => return Err(errors.clone()),
            }
        }
        Ok(schemas)
    }

    pub fn insert(
        &mut self,
        source: &ProviderSource,
        resource: &ResourceName,
        schema: Arc<Schema>,
    ) {
        self.types.insert((resource.type_name.clone(), resource.mode, source.clone()), schema);
    }

    pub fn get(&self, source: &ProviderSource, resource: &ResourceName) -> Option<&Arc<Schema>> {
        self.types.get(&(resource.type_name.clone(), resource.mode, source.clone()))
    }

    pub fn of_object(&self, addr: &InstanceAddr, object: &Object) -> Option<&Arc<Schema>> {
        self.get(object.provider.source(), addr.resource().name())
    }
}

/// A provider that Terraform recorded under its own registry may be installed under ours.
async fn stored_provider(
    source: &ProviderSource,
    pool: &SessionPool,
) -> Result<Arc<ProviderSchema>, Diagnostics> {
    match pool.schema(source, &[]).await {
        Err(errors) if source.host() == ProviderSource::TERRAFORM_HOST => {
            pool.schema(&source.under_default_host(), &[]).await.or(Err(errors))
        }
        found => found,
    }
}
