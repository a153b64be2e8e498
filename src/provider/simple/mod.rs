//! Providers that need only a schema and create, read, update and delete.

mod adapt;
mod failure;
mod resource;
mod running;
mod warnings;

pub use failure::Failure;
pub use resource::{DataSource, Resource};
pub use warnings::warn;

use super::{Provider, ProviderFactory, StartRequest};
use crate::addr::{Name, ResourceMode};
use crate::diag::Diagnostic;
use crate::schema::{ProviderSchema, Schema, Signature};
use crate::value::Value;
use adapt::{AnyDataSource, AnyResource};
use futures::future::BoxFuture;
use std::collections::BTreeMap;
use std::sync::Arc;

type Connect<C> =
    dyn Fn(Value, StartRequest) -> BoxFuture<'static, Result<C, Failure>> + Send + Sync;
type Function = dyn Fn(&[Value]) -> Result<Value, Failure> + Send + Sync;

/// A provider made of [`Resource`]s, [`DataSource`]s and functions, whose plans follow from their schemas.
///
/// ```
/// use opgraph::provider::{Failure, Resource, SimpleProvider};
/// use opgraph::schema::{Attribute, Schema};
/// use opgraph::value::{Type, Value};
///
/// struct Note;
///
/// fn path(note: &Value) -> &str {
///     note.get("id").and_then(Value::as_str).unwrap_or_default()
/// }
///
/// impl Resource for Note {
///     fn schema(&self) -> Schema {
///         Schema::new()
///             .attribute("id", Attribute::required(Type::String).forces_replacement())
///             .attribute("text", Attribute::required(Type::String))
///     }
///     async fn create(&self, _: &(), note: Value) -> Result<Value, Failure> {
///         std::fs::write(path(&note), note.get("text").and_then(Value::as_str).unwrap_or_default())?;
///         Ok(note)
///     }
///     async fn read(&self, _: &(), note: Value) -> Result<Option<Value>, Failure> {
///         if !std::fs::exists(path(&note))? {
///             return Ok(None);
///         }
///         Ok(Some(note.with("text", std::fs::read_to_string(path(&note))?)))
///     }
///     async fn update(&self, client: &(), _prior: Value, note: Value) -> Result<Value, Failure> {
///         self.create(client, note).await
///     }
///     async fn delete(&self, _: &(), note: Value) -> Result<(), Failure> {
///         Ok(std::fs::remove_file(path(&note))?)
///     }
/// }
///
/// let provider = SimpleProvider::new().resource("notes_note", Note);
/// ```
pub struct SimpleProvider<C = ()> {
    schema: Arc<ProviderSchema>,
    connect: Arc<Connect<C>>,
    resources: BTreeMap<Name, Arc<dyn AnyResource<C>>>,
    data_sources: BTreeMap<Name, Arc<dyn AnyDataSource<C>>>,
    functions: BTreeMap<Name, Arc<Function>>,
}

impl SimpleProvider {
    /// A provider that takes no configuration and offers nothing yet.
    pub fn new() -> Self {
        Self::configured(Schema::new(), |_| async { Ok(()) })
    }
}

impl Default for SimpleProvider {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Send + Sync + 'static> SimpleProvider<C> {
    /// A provider whose `provider` block has this schema. For each such block in each run, `connect` turns
    /// the arguments into the client that its resources are given.
    ///
    /// While any argument is unknown `connect` is not called: creates can be planned, but nothing can be read.
    pub fn configured<F>(
        schema: Schema,
        connect: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C, Failure>> + Send + 'static,
    {
        Self::configured_with(schema, move |config, _| connect(config))
    }

    /// Like [`configured`](Self::configured), for a `connect` that also needs the run's folder or environment.
    /// That is the engine's, which may not be the process's.
    pub fn configured_with<F>(
        schema: Schema,
        connect: impl Fn(Value, StartRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C, Failure>> + Send + 'static,
    {
        Self {
            schema: Arc::new(ProviderSchema::new().config(schema)),
            connect: Arc::new(move |config, start| Box::pin(connect(config, start))),
            resources: BTreeMap::new(),
            data_sources: BTreeMap::new(),
            functions: BTreeMap::new(),
        }
    }

    /// Adds a type for `resource` blocks. By custom its name starts with the provider's and an underscore.
    #[must_use]
    pub fn resource(mut self, type_name: &str, resource: impl Resource<C>) -> Self {
        Arc::make_mut(&mut self.schema).insert(
            ResourceMode::Managed,
            type_name.into(),
            resource.schema(),
        );
        self.resources.insert(type_name.into(), Arc::new(resource));
        self
    }

    /// Adds a type for `data` blocks.
    #[must_use]
    pub fn data_source(mut self, type_name: &str, source: impl DataSource<C>) -> Self {
        Arc::make_mut(&mut self.schema).insert(
            ResourceMode::Data,
            type_name.into(),
            source.schema(),
        );
        self.data_sources.insert(type_name.into(), Arc::new(source));
        self
    }

    /// Adds a function, which must give the same result for the same arguments.
    #[must_use]
    pub fn function(
        mut self,
        name: &str,
        signature: Signature,
        function: impl Fn(&[Value]) -> Result<Value, Failure> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.schema).functions.insert(name.into(), signature);
        self.functions.insert(name.into(), Arc::new(function));
        self
    }
}

impl<C: Send + Sync + 'static> ProviderFactory for SimpleProvider<C> {
    fn start(&self, request: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async {
            Ok(Arc::new(running::Running::new(self.clone(), request)) as Arc<dyn Provider>)
        })
    }

    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async { Some(self.schema.clone()) })
    }
}

// By hand, since a derive would demand `C: Clone`.
impl<C> Clone for SimpleProvider<C> {
    fn clone(&self) -> Self {
        Self {
            schema: self.schema.clone(),
            connect: self.connect.clone(),
            resources: self.resources.clone(),
            data_sources: self.data_sources.clone(),
            functions: self.functions.clone(),
        }
    }
}

impl<C> std::fmt::Debug for SimpleProvider<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SimpleProvider")
            .field("resources", &self.resources.keys())
            .finish_non_exhaustive()
    }
}
