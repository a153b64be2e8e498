//! Calls one provider as an engine would, for that provider's own tests.

mod calls;
mod transcript;

use super::{PlannedObject, Provider, ProviderFactory, RemoteObject, Reply, StartRequest};
use crate::schema::ProviderSchema;
use crate::value::Value;
use calls::Calls;
use std::sync::Arc;
use transcript::Transcript;

/// A started provider, to be tested one call at a time with no engine, configuration or state.
///
/// It makes the requests that an engine would, and holds the provider to the same promises: a broken one is
/// an error with [`Code::ProviderContract`](crate::diag::Code::ProviderContract). Each reply has the
/// warnings of all the calls that went into it.
///
/// A block's arguments are an object that may leave out attributes, and has a list of objects for each
/// kind of nested block. Values come back without sensitive marks, as the provider gave them.
///
/// ```
/// use opgraph::provider::{Failure, Harness, Resource, SimpleProvider, StartRequest};
/// use opgraph::schema::{Attribute, Schema};
/// use opgraph::{Type, Value};
/// use serde_json::json;
///
/// struct Disk;
///
/// impl Resource for Disk {
///     fn schema(&self) -> Schema {
///         let size = Attribute::optional(Type::Number).or_default(10).forces_replacement();
///         Schema::new().attribute("id", Attribute::computed(Type::String)).attribute("size", size)
///     }
///     async fn create(&self, _: &(), disk: Value) -> Result<Value, Failure> {
///         Ok(disk.with("id", "d1"))
///     }
///     // ...
/// #   async fn read(&self, _: &(), disk: Value) -> Result<Option<Value>, Failure> { Ok(Some(disk)) }
/// #   async fn update(&self, _: &(), _: Value, disk: Value) -> Result<Value, Failure> { Ok(disk) }
/// #   async fn delete(&self, _: &(), _: Value) -> Result<(), Failure> { Ok(()) }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let provider = SimpleProvider::new().resource("acme_disk", Disk);
/// let start = StartRequest::new(".", [("ACME_TOKEN", "test")]);
/// let acme = Harness::start(&provider, start, json!({})).await.into_result()?;
///
/// let disk = acme.apply("acme_disk", None, json!({})).await.into_result()?;
/// assert_eq!(disk.value.to_json()?, json!({ "id": "d1", "size": 10 }));
///
/// let plan = acme.plan("acme_disk", Some(&disk), json!({ "size": 20 })).await.into_result()?;
/// assert_eq!(plan.replace[0].to_string(), "size");
/// # Ok(())
/// # }
/// ```
///
/// # Cancel safety
///
/// Nothing is recorded, so dropping the future of a change loses its outcome. There are no deadlines, and a
/// provider's panic reaches the test.
#[derive(Clone)]
pub struct Harness {
    provider: Arc<dyn Provider>,
    schema: Arc<ProviderSchema>,
}

impl Harness {
    /// Starts a provider, and configures it with the arguments of a `provider` block.
    pub async fn start(
        factory: &dyn ProviderFactory,
        request: StartRequest,
        config: impl Into<Value>,
    ) -> Reply<Self> {
        let provider = match factory.start(request).await {
            Ok(provider) => provider,
            Err(error) => return Reply::failed(error),
        };
        let mut transcript = Transcript::default();
        let schema = calls::configure(&*provider, config.into(), &mut transcript).await;
        if schema.is_err() {
            provider.shut_down().await;
        }
        transcript.reply(schema.map(|schema| Self { provider, schema }))
    }

    /// All that the provider offers.
    pub fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    /// Validates a `resource` block, whose arguments may be unknown, and plans a create or an update.
    pub async fn plan(
        &self,
        type_name: &str,
        prior: Option<&RemoteObject>,
        config: impl Into<Value>,
    ) -> Reply<PlannedObject> {
        let mut calls = Calls::new(self);
        let planned = calls.validate_and_plan(type_name, prior, config.into()).await;
        calls.transcript.reply(planned)
    }

    /// Plans, and does what the plan says: a create, an update, a delete and then a create, or nothing.
    ///
    /// After a failure, the reply has any object that the failed call left.
    pub async fn apply(
        &self,
        type_name: &str,
        prior: Option<&RemoteObject>,
        config: impl Into<Value>,
    ) -> Reply<RemoteObject> {
        let mut calls = Calls::new(self);
        let object = calls.converge(type_name, prior, config.into()).await;
        let mut reply = calls.transcript.reply(object);
        reply.value = reply.value.or(calls.leftover);
        reply
    }

    /// Deletes an object.
    pub async fn delete(&self, type_name: &str, prior: &RemoteObject) -> Reply<()> {
        let mut calls = Calls::new(self);
        let deleted = calls.delete(type_name, prior).await;
        calls.transcript.reply(deleted)
    }

    /// The object as it is now, or `None` if it is gone.
    pub async fn read(&self, type_name: &str, prior: &RemoteObject) -> Reply<Option<RemoteObject>> {
        let mut calls = Calls::new(self);
        let found = calls.read(type_name, prior).await;
        calls.transcript.reply(found)
    }

    /// Imports an object and reads it. `None` if there is none with this id.
    pub async fn import(&self, type_name: &str, id: &str) -> Reply<Option<RemoteObject>> {
        let mut calls = Calls::new(self);
        let found = calls.import(type_name, id).await;
        calls.transcript.reply(found)
    }

    /// Decodes attributes that were stored as this JSON, under this version of the schema.
    pub async fn upgrade(&self, type_name: &str, version: u64, json: &str) -> Reply<Value> {
        let mut calls = Calls::new(self);
        let upgraded = calls.upgrade(type_name, version, json).await;
        calls.transcript.reply(upgraded)
    }

    /// Validates a `data` block, and reads it.
    pub async fn read_data(&self, type_name: &str, config: impl Into<Value>) -> Reply<Value> {
        let mut calls = Calls::new(self);
        let found = calls.read_data(type_name, config.into()).await;
        calls.transcript.reply(found)
    }

    /// Calls a function of the schema, with arguments that are converted to its parameters' types.
    pub async fn call_function(&self, name: &str, arguments: &[Value]) -> Reply<Value> {
        match calls::function_request(&self.schema, name, arguments) {
            Ok(request) => self.provider.call_function(request).await,
            Err(error) => Reply::failed(error),
        }
    }

    /// Makes the provider's last call.
    pub async fn shut_down(self) {
        self.provider.shut_down().await;
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").field("schema", &self.schema).finish_non_exhaustive()
    }
}
