//! These tests play the engine's part one request at a time, and hold providers to its checks.

mod builtin;
#[cfg(feature = "sim")]
mod sim;
mod simple;

use super::*;
use crate::addr::ResourceMode;
use crate::schema::ProviderSchema;
use crate::value::Value;
use serde_json::{Value as Json, json};
use std::sync::Arc;

#[derive(Clone)]
struct Driver {
    provider: Arc<dyn Provider>,
    schema: Arc<ProviderSchema>,
    resource: Arc<ResourceType>,
}

#[track_caller]
fn ok<T>(reply: Reply<T>) -> T {
    assert_eq!(reply.diagnostics().len(), 0, "{:?}", reply.diagnostics());
    reply.value.expect("a value")
}

/// The first error's summary.
#[track_caller]
fn error<T>(reply: &Reply<T>) -> &str {
    reply.diagnostics().first().expect("an error").summary()
}

fn resource_type(provider: &ProviderSchema, name: &str) -> Arc<ResourceType> {
    let modes = [ResourceMode::Managed, ResourceMode::Data, ResourceMode::Ephemeral];
    let found = modes.into_iter().find_map(|mode| Some((mode, provider.get(mode, name).unwrap()?)));
    let (mode, schema) = found.expect("a type");
    Arc::new(ResourceType { mode, name: name.into(), schema, meta: None })
}

impl Driver {
    async fn start(factory: &dyn ProviderFactory, config: Json, type_name: &str) -> Self {
        let request =
            StartRequest { base_dir: std::path::Path::new(".").into(), env: Arc::default() };
        let provider = factory.start(request).await.unwrap();
        let schema = factory.known_schema().await.unwrap();
        ok(provider.configure(crate::schema::tests::value(&schema.config, config)).await);
        Self { provider, resource: resource_type(&schema, type_name), schema }
    }

    fn of(&self, type_name: &str) -> Self {
        Self { resource: resource_type(&self.schema, type_name), ..self.clone() }
    }

    fn value(&self, json: Json) -> Value {
        crate::schema::tests::value(&self.resource.schema, json)
    }

    fn none(&self) -> Value {
        self.value(json!(null))
    }

    fn block(&self, config: Json) -> ConfigRequest {
        ConfigRequest { resource: self.resource.clone(), config: self.value(config) }
    }

    async fn try_plan(&self, prior: &Value, config: Json) -> Reply<PlannedObject> {
        let ConfigRequest { resource, config } = self.block(config);
        let proposed = if config.is_null() {
            config.clone()
        } else {
            resource.schema.proposed_new(prior, &config)
        };
        self.provider
            .plan(PlanRequest { resource, prior: prior.clone().into(), proposed, config })
            .await
    }

    async fn plan(&self, prior: &Value, config: Json) -> PlannedObject {
        let planned = ok(self.try_plan(prior, config.clone()).await);
        let schema = &self.resource.schema;
        let value = &planned.object.value;
        assert_eq!(schema.check_type(value), Ok(()));
        assert_eq!(schema.check_plan(prior, &self.value(config), value), []);
        assert_eq!(schema.without_write_only(value), *value);
        planned
    }

    async fn try_apply(&self, prior: &Value, config: Json) -> Reply<Value> {
        let planned = self.plan(prior, config.clone()).await.object;
        let ConfigRequest { resource, config } = self.block(config);
        let request = ApplyRequest { resource, prior: prior.clone(), planned, config };
        self.provider.apply(request).await.map(|object| object.value)
    }

    async fn apply(&self, prior: &Value, config: Json) -> Value {
        let planned = self.plan(prior, config.clone()).await.object.value;
        let object = ok(self.try_apply(prior, config).await);
        assert_eq!(self.resource.schema.check_type(&object), Ok(()));
        assert_eq!(self.resource.schema.check_compatible(&planned, &object), []);
        assert!(object.is_wholly_known());
        object
    }

    async fn create(&self, config: Json) -> Value {
        self.apply(&self.none(), config).await
    }

    async fn try_create(&self, config: Json) -> Reply<Value> {
        self.try_apply(&self.none(), config).await
    }

    async fn read(&self, prior: &Value) -> Reply<Value> {
        let request = ReadRequest { resource: self.resource.clone(), prior: prior.clone().into() };
        self.provider.read(request).await.map(|object| object.value)
    }

    async fn import(&self, id: &str) -> Value {
        let stub = ok(self
            .provider
            .import(ImportRequest { resource: self.resource.clone(), id: id.into() })
            .await);
        ok(self.read(&stub.value).await)
    }

    async fn upgrade(&self, version: u64, json: &str) -> Reply<Value> {
        self.provider
            .upgrade(UpgradeRequest { resource: self.resource.clone(), version, json: json.into() })
            .await
    }

    async fn call(&self, name: &str, argument: Json) -> Reply<Value> {
        let signature = self.schema.functions[name].clone();
        let arguments = vec![argument.into()];
        self.provider
            .call_function(FunctionRequest { name: name.into(), arguments, signature })
            .await
    }
}
