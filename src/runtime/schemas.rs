//! The schemas of the resource types that a plan or a state uses.

use super::Providers;
use crate::addr::{InstanceAddr, Name, ProviderAddr, ProviderSource, ResourceMode, ResourceName};
use crate::diag::Diagnostics;
use crate::provider::RemoteObject;
use crate::schema::Schema;
use crate::state::{Extra, Object, State};
use crate::value::{Marks, Value, ValueError};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub(crate) struct Schemas {
    pub types: BTreeMap<(Name, ResourceMode, ProviderSource), Arc<Schema>>,
    /// Of the providers' own configurations.
    pub providers: BTreeMap<ProviderSource, Arc<Schema>>,
}

impl Schemas {
    pub fn get(&self, source: &ProviderSource, resource: &ResourceName) -> Option<&Arc<Schema>> {
        self.types.get(&(resource.type_name.clone(), resource.mode, source.clone()))
    }

    /// Those of a state's objects. A data source whose provider is gone is left out.
    pub async fn of_state(state: &State, providers: &Providers) -> Result<Self, Diagnostics> {
        let mut schemas = Self::default();
        for (addr, object) in state.objects() {
            let (name, source) = (addr.instance().resource().name(), object.provider.source());
            if schemas.get(source, name).is_some() {
                continue;
            }
            let provider = match providers.schema(source, &[]).await {
                Err(errors) if source.host() == ProviderSource::TERRAFORM_HOST => {
                    providers.schema(&source.under_default_host(), &[]).await.or(Err(errors))
                }
                found => found,
            };
            let schema = match provider {
                Err(_) if name.mode == ResourceMode::Data => None,
                provider => provider?.get(name.mode, &name.type_name)?,
            };
            schemas.types.extend(
                schema.map(|schema| ((name.type_name.clone(), name.mode, source.clone()), schema)),
            );
        }
        Ok(schemas)
    }

    pub fn of_object(&self, addr: &InstanceAddr, object: &Object) -> Option<&Arc<Schema>> {
        self.get(object.provider.source(), addr.resource().name())
    }
}

/// A stored object's value, marked sensitive where the state or the schema says so.
pub(crate) fn decode(object: &Object, schema: &Schema) -> Result<Value, ValueError> {
    let value = Value::parse_json(&object.attributes, schema.ty())
        .or_else(|_| Value::parse_json(&schema.strip_removed(&object.attributes), schema.ty()))?;
    Ok(schema.mark_sensitive(&value.marked_at(&object.sensitive_paths, Marks::SENSITIVE)))
}

/// The stored form of a known value, which is `remote`'s with its marks. It has no dependencies or flags yet.
pub(crate) fn encode(
    provider: &ProviderAddr,
    schema: &Schema,
    remote: &RemoteObject,
    value: &Value,
) -> Result<Object, ValueError> {
    let mut attributes = String::with_capacity(256);
    schema.without_write_only(value).write_json(schema.ty(), &mut attributes)?;
    Ok(Object {
        provider: provider.clone(),
        attributes: attributes.into(),
        schema_version: schema.version,
        sensitive_paths: value.marked_paths(Marks::SENSITIVE).into(),
        private: remote.private.clone(),
        identity: remote.identity.clone(),
        tainted: false,
        create_before_destroy: false,
        dependencies: Arc::default(),
        extra: Extra::default(),
    })
}
