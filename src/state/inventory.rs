//! A state made from a list of the objects that exist.

use super::{Attached, Object, State};
use crate::addr::{
    BlockAddr, InstanceAddr, InstanceKey, Name, ProviderAddr, ProviderConfigAddr, ProviderSource,
    ResourceMode,
};
use crate::collections::Set;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::schema::{ProviderSchema, Schema};
use crate::value::{MAX_DEPTH, Marks, Path, Type, Value};
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

type Schemas = BTreeMap<ProviderSource, Arc<ProviderSchema>>;

/// Objects that already exist, to be made into a [`State`] with no call about any of them.
///
/// Mistakes are collected, and reported by [`build`](Self::build).
///
/// ```
/// use opgraph::config::build::Resource;
/// use opgraph::state::{Inventory, InventoryObject, State};
/// use opgraph::{Config, Engine, PlanOptions};
/// use serde_json::json;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let config = Config::builder()
///     .resource(Resource::new("terraform_data", "web").set("triggers_replace", "v1"))
///     .output("version", "v1")
///     .build()?;
/// let engine = Engine::new();
/// let schemas = engine.schemas(&config, &State::default()).await?;
///
/// let web = json!({ "id": "w1", "triggers_replace": "v1" });
/// let state = Inventory::new()
///     .object(InventoryObject::new("terraform_data.web", web))
///     .output("version", "v1")
///     .build(&schemas)?;
///
/// let mut session = engine.lock("adopt").await?;
/// session.push(state).await?;
/// session.close().await?;
/// assert!(!engine.plan(&config, PlanOptions::new()).await?.has_changes());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Inventory {
    objects: Vec<InventoryObject>,
    outputs: Vec<(Name, Value)>,
}

/// One object of an [`Inventory`]. Its `Debug` form leaves out the attributes.
#[derive(Clone)]
#[must_use]
pub struct InventoryObject {
    address: String,
    attributes: Value,
    provider: Option<String>,
    sensitive_paths: Vec<Path>,
    dependencies: Vec<String>,
    schema_version: Option<u64>,
}

impl Inventory {
    /// An inventory with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object.
    pub fn object(mut self, object: InventoryObject) -> Self {
        self.objects.push(object);
        self
    }

    /// Adds an output of the root module. It is sensitive if any part of the value is. As after an apply, a
    /// null is not stored.
    ///
    /// A plan compares types too, so [`convert`](Value::convert) a tuple where the output is a list.
    pub fn output(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.outputs.push((name.into(), value.into()));
        self
    }

    /// Checks each object against its provider's schema, as [`Engine::schemas`](crate::Engine::schemas)
    /// gives them.
    ///
    /// The state has a new lineage, so [`Session::push`](crate::Session::push) takes it only in place of an
    /// empty one.
    pub fn build(
        self,
        schemas: &BTreeMap<ProviderSource, Arc<ProviderSchema>>,
    ) -> Result<State, Diagnostics> {
        let mut state = State::of_new_workspace();
        let mut errors = Diagnostics::new();
        let addresses = self.objects.iter().filter_map(|object| object.address.parse().ok());
        let blocks: Set<BlockAddr> =
            addresses.map(|addr: InstanceAddr| addr.resource().block()).collect();
        for listed in &self.objects {
            if let Err(cause) = listed.add_to(&mut state, schemas, &blocks) {
                errors.push(invalid("object", &listed.address, &cause).about(&listed.address));
            }
        }
        let mut names = Set::default();
        for (name, value) in self.outputs {
            let checked = if names.insert(name.clone()) {
                check_output(&name, &value)
            } else {
                Err(REPEATED.into())
            };
            match checked {
                Ok(()) if value.is_null() => {}
                Ok(()) => state.set_output(name, Some(value)),
                Err(cause) => errors.push(invalid("output", &name, &cause)),
            }
        }
        errors.or_ok(state)
    }
}

impl InventoryObject {
    /// The object at an address such as `module.app.aws_instance.web[0]`.
    ///
    /// The attributes are converted to the schema's types, and a kind of nested block is a list of objects.
    /// Those that are left out are null until a refresh finds them, for which an `id` is often enough.
    /// What is marked as sensitive, here or in the schema, is so in the state.
    pub fn new(address: impl Display, attributes: impl Into<Value>) -> Self {
        Self {
            address: address.to_string(),
            attributes: attributes.into(),
            provider: None,
            sensitive_paths: Vec::new(),
            dependencies: Vec::new(),
            schema_version: None,
        }
    }

    /// Names the provider that manages it: a source such as `acme/cloud`, or a configuration such as
    /// `provider["acme/cloud"].west`. By default it is the one provider that has its type, with no alias.
    pub fn provider(self, provider: impl Display) -> Self {
        Self { provider: Some(provider.to_string()), ..self }
    }

    /// Marks a part of its attributes as sensitive. Where the configuration differs in that, a plan has an
    /// update.
    pub fn sensitive(mut self, path: Path) -> Self {
        self.sensitive_paths.push(path);
        self
    }

    /// Says that it uses a resource, or an instance of one, and so is deleted first even if their blocks are
    /// gone. That must be in the inventory too, unless it is a data source.
    pub fn depends_on(mut self, resource: impl Display) -> Self {
        self.dependencies.push(resource.to_string());
        self
    }

    /// Says that the attributes are those of an earlier version of the schema. They are then stored as plain
    /// JSON, unchecked, for the provider to upgrade. The default is the current version.
    pub fn schema_version(self, version: u64) -> Self {
        Self { schema_version: Some(version), ..self }
    }

    /// `blocks` are those of the whole inventory.
    fn add_to(
        &self,
        state: &mut State,
        schemas: &Schemas,
        blocks: &Set<BlockAddr>,
    ) -> Result<(), String> {
        let addr: InstanceAddr =
            self.address.parse().map_err(|_| "it is not the address of a resource instance")?;
        if addr.mode() == ResourceMode::Ephemeral {
            return Err("an ephemeral resource is never stored".into());
        }
        if state.object(&addr).is_some() {
            return Err(REPEATED.into());
        }
        let provider = match &self.provider {
            Some(text) => parse_provider(text)?,
            None => only_provider(&addr, schemas)?,
        };
        let schema = schema_of(&addr, provider.source(), schemas)?;
        let schema_version = self.schema_version.unwrap_or(schema.version);
        let (attributes, sensitive_paths) = self.encode(&schema, schema_version)?;
        let object = Object {
            provider,
            attributes: attributes.into(),
            schema_version,
            tainted: false,
            create_before_destroy: false,
            dependencies: self.resolve_dependencies(&addr, blocks)?.into(),
            attachments: Attached { sensitive_paths, ..Attached::default() }.into(),
        };
        state.set(addr.object(None), Some(Arc::new(object)));
        Ok(())
    }

    /// The attributes as the state holds them, and the paths of the sensitive ones.
    fn encode(&self, schema: &Schema, version: u64) -> Result<(String, Vec<Path>), String> {
        if self.attributes.entries().is_none() {
            return Err("its attributes must be an object".into());
        }
        let mark = |value: &Value| {
            schema.mark_sensitive(&value.marked_at(&self.sensitive_paths, Marks::SENSITIVE))
        };
        // Marked before the checks, so that no error names a key of a secret.
        let mut value = mark(&self.attributes);
        check_storable(&value)?;
        if version > schema.version {
            return Err(format!(
                "it has schema version {version}, but the provider has only {}",
                schema.version
            ));
        }
        let mut json = String::new();
        if version == schema.version {
            value = mark(&schema.complete(&value).map_err(|error| error.to_string())?);
            if schema.without_write_only(&value) != value {
                return Err(
                    "it has a value for a write-only attribute, which is never stored".into()
                );
            }
            value.write_json(schema.ty(), &mut json).map_err(|error| error.to_string())?;
        } else {
            json = value.to_json_string();
        }
        let leads_nowhere =
            |path: &&Path| value.at(path).is_none() && self.attributes.at(path).is_none();
        if let Some(path) = self.sensitive_paths.iter().find(leads_nowhere) {
            return Err(format!("the sensitive path {path} leads to nothing"));
        }
        Ok((json, value.marked_paths(Marks::SENSITIVE)))
    }

    fn resolve_dependencies(
        &self,
        own: &InstanceAddr,
        blocks: &Set<BlockAddr>,
    ) -> Result<Vec<BlockAddr>, String> {
        let mut dependencies = Vec::new();
        for text in &self.dependencies {
            let addr: InstanceAddr = text
                .parse()
                .map_err(|_| format!("its dependency {text:?} is not the address of a resource"))?;
            let block = addr.resource().block();
            if block == own.resource().block() {
                return Err("it depends on its own resource".into());
            }
            if addr.mode() != ResourceMode::Data && !blocks.contains(&block) {
                return Err(format!("its dependency {block} is not in the inventory"));
            }
            dependencies.push(block);
        }
        dependencies.sort();
        dependencies.dedup();
        Ok(dependencies)
    }
}

impl fmt::Debug for InventoryObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InventoryObject").field("address", &self.address).finish_non_exhaustive()
    }
}

const REPEATED: &str = "it is listed twice";

fn invalid(kind: &str, name: &str, cause: &str) -> Diagnostic {
    let error = Code::InvalidStateEdit.error(format!("Invalid {kind} in the inventory"));
    error.with_detail(format!("Cannot store {name:?}: {cause}."))
}

fn default_provider(source: ProviderSource) -> ProviderAddr {
    ProviderConfigAddr::default_for(source).instance(InstanceKey::None)
}

fn parse_provider(text: &str) -> Result<ProviderAddr, String> {
    let parsed = text.parse().or_else(|_| text.parse().map(default_provider));
    parsed.map_err(|_| format!("{text:?} names no provider"))
}

fn only_provider(addr: &InstanceAddr, schemas: &Schemas) -> Result<ProviderAddr, String> {
    let type_name = addr.type_name();
    let mut offering = schemas
        .iter()
        .filter(|(_, schema)| !matches!(schema.get(addr.mode(), type_name), Ok(None)));
    match (offering.next(), offering.next()) {
        (Some((source, _)), None) => Ok(default_provider(source.clone())),
        (Some((one, _)), Some((other, _))) => {
            Err(format!("both {one} and {other} have the type {type_name}, so name its provider"))
        }
        (None, _) => Err(format!("none of the schemas that were given has the type {type_name}")),
    }
}

fn schema_of(
    addr: &InstanceAddr,
    source: &ProviderSource,
    schemas: &Schemas,
) -> Result<Arc<Schema>, String> {
    let provider =
        schemas.get(source).ok_or_else(|| format!("no schema was given for {source}"))?;
    let schema = provider.get(addr.mode(), addr.type_name());
    let schema = schema.map_err(|error| error.detail().trim_end_matches('.').to_owned())?;
    schema.ok_or_else(|| format!("{source} has no type {}", addr.type_name()))
}

fn check_output(name: &str, value: &Value) -> Result<(), String> {
    if !crate::syntax::is_identifier(name) {
        return Err("its name is not an identifier".into());
    }
    check_storable(value)
}

/// Whether it could be written to a state file, and read back.
fn check_storable(value: &Value) -> Result<(), String> {
    if value.depth() > MAX_DEPTH {
        return Err(format!("it nests more than {MAX_DEPTH} levels deep"));
    }
    if value.deep_marks().has(Marks::EPHEMERAL) {
        return Err("it has an ephemeral value, which is never stored".into());
    }
    let mut json = String::new();
    value.write_json(&Type::Dynamic, &mut json).map_err(|error| error.to_string())?;
    Value::parse_json(&json, &Type::Dynamic)
        .map(drop)
        .map_err(|_| "it could not be read back".into())
}
