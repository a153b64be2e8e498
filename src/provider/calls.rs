//! The requests that a provider gets, and the values in its answers.
//!
//! Values in them carry no marks, so `Debug` leaves out every value that might be a secret.

use crate::addr::{ProviderSource, ResourceMode};
use crate::diag::{Code, Diagnostic};
use crate::schema::{Schema, Signature};
use crate::value::{Path, Value};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;
use std::time::SystemTime;

/// Bytes that a provider keeps with an object. The engine never looks inside.
pub type Private = Option<Arc<[u8]>>;

/// A resource identity, kept as the JSON that the state holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub schema_version: u64,
    pub json: Box<str>,
}

/// The type that a call is about.
#[derive(Clone)]
#[non_exhaustive]
pub struct ResourceType {
    /// Which kind of block it is for.
    pub mode: ResourceMode,
    /// The type's name, such as `aws_instance`.
    pub name: Arc<str>,
    /// The schema that the provider gave for it.
    pub schema: Arc<Schema>,
    /// The module's `provider_meta` block, if it has one for this provider.
    pub meta: Option<Value>,
}

/// An object as a provider sees it. A null value means that there is none.
#[derive(Clone)]
#[non_exhaustive]
pub struct RemoteObject {
    /// Its attributes, of the schema's type.
    pub value: Value,
    /// Stored with the object, and given back in the next call about it.
    pub private: Private,
    pub(crate) identity: Option<Arc<Identity>>,
    /// Set by plugins on the legacy SDK, whose inconsistencies are tolerated.
    pub(crate) legacy: bool,
}

impl From<Value> for RemoteObject {
    fn from(value: Value) -> Self {
        Self { value, private: None, identity: None, legacy: false }
    }
}

/// To start a provider for one run, in that run's folder and environment.
#[derive(Clone)]
pub struct StartRequest {
    pub(crate) base_dir: Arc<std::path::Path>,
    pub(crate) env: Arc<BTreeMap<OsString, OsString>>,
}

impl StartRequest {
    /// A request of your own, for a test or for a factory that starts another in a different environment.
    pub fn new(
        base_dir: impl AsRef<std::path::Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { base_dir: base_dir.as_ref().into(), env: Arc::new(env.collect()) }
    }

    /// The folder that relative paths start from.
    pub fn base_dir(&self) -> &std::path::Path {
        &self.base_dir
    }

    /// The whole environment of the run.
    pub fn env(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.env.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// One variable of that environment.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }
}

/// To validate a block of any mode, read a data source or open an ephemeral resource.
#[derive(Clone)]
#[non_exhaustive]
pub struct ConfigRequest {
    /// The block's type.
    pub resource: Arc<ResourceType>,
    /// Its arguments. Only while validating may they be unknown.
    pub config: Value,
}

/// To turn a stored object into a value of the current schema.
#[derive(Clone)]
#[non_exhaustive]
pub struct UpgradeRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// The schema version that the attributes were stored with.
    pub version: u64,
    /// The attributes as the state holds them.
    pub json: Arc<str>,
}

impl UpgradeRequest {
    /// Decodes an object that was stored with the current schema version. Attributes that the schema has
    /// since gained are null, and those that it has lost are dropped. Any other version is an error.
    pub fn decode(&self) -> Result<Value, Diagnostic> {
        let ResourceType { name, schema, .. } = &*self.resource;
        if self.version != schema.version {
            return Err(Code::Provider
                .error(format!("Cannot upgrade the stored {name}"))
                .with_detail(format!(
                    "It was stored with schema version {}, and the provider reads only version {}.",
                    self.version, schema.version
                )));
        }
        Value::parse_json(&self.json, schema.ty())
            .or_else(|_| Value::parse_json(&schema.strip_removed(&self.json), schema.ty()))
            .map_err(|error| {
                Code::Provider
                    .error(format!("The stored {name} does not fit its schema"))
                    .with_detail(error.to_string())
            })
    }
}

/// To take over an object of another type, as a `moved` block may ask.
#[derive(Clone)]
#[non_exhaustive]
pub struct MoveRequest {
    /// The type that the object is to have.
    pub resource: Arc<ResourceType>,
    /// The provider that managed it.
    pub from_provider: ProviderSource,
    /// The type that it had.
    pub from_type: Arc<str>,
    /// The version of that type's schema that it was stored with.
    pub version: u64,
    /// Its attributes as the state holds them.
    pub json: Arc<str>,
    /// The bytes that its provider kept with it.
    pub private: Private,
}

/// To find out what has become of an object.
#[derive(Clone)]
#[non_exhaustive]
pub struct ReadRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// The object as it was last seen, or as an import gave it.
    pub prior: RemoteObject,
}

/// To say what a change would make of an object.
#[derive(Clone)]
#[non_exhaustive]
pub struct PlanRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// Null for a create.
    pub prior: RemoteObject,
    /// The configuration merged with the prior object; null for a delete.
    pub proposed: Value,
    /// The arguments as they are written, some of them perhaps unknown; null for a delete.
    pub config: Value,
}

/// What a change would make of an object.
#[derive(Clone)]
#[non_exhaustive]
pub struct PlannedObject {
    /// The object afterwards, unknown wherever only the change itself can tell.
    pub object: RemoteObject,
    /// The attributes whose change forces a replacement.
    pub replace: Vec<Path>,
}

impl From<Value> for PlannedObject {
    fn from(value: Value) -> Self {
        Self { object: value.into(), replace: Vec::new() }
    }
}

/// To create, update or delete an object.
#[derive(Clone)]
#[non_exhaustive]
pub struct ApplyRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// Null for a create.
    pub prior: Value,
    /// Null for a delete.
    pub planned: RemoteObject,
    /// The arguments, all known, with the write-only ones; null for a delete.
    pub config: Value,
}

/// To take charge of an object that already exists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// The text that the user gave to name it.
    pub id: String,
}

/// Asks for an existing object by the attributes that identify it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IdentityImportRequest {
    /// The object's type.
    pub resource: Arc<ResourceType>,
    /// The `identity` of an `import` block: an object or a map, as it was written.
    pub identity: Value,
}

/// What keeps an ephemeral resource open.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Lease {
    /// Given back when the lease is renewed or closed.
    pub private: Private,
    /// When to renew it, if ever.
    pub renew_at: Option<SystemTime>,
}

/// An open ephemeral resource.
#[derive(Clone)]
#[non_exhaustive]
pub struct Opened {
    /// Its attributes, which are never stored.
    pub value: Value,
    /// What keeps it open.
    pub lease: Lease,
}

impl From<Value> for Opened {
    fn from(value: Value) -> Self {
        Self { value, lease: Lease::default() }
    }
}

/// To renew or close an ephemeral resource.
#[derive(Clone)]
#[non_exhaustive]
pub struct LeaseRequest {
    /// The resource's type.
    pub resource: Arc<ResourceType>,
    /// The bytes of its latest [`Lease`].
    pub private: Private,
}

/// To call one of the provider's functions.
#[derive(Clone)]
#[non_exhaustive]
pub struct FunctionRequest {
    /// The function's name, without the provider's.
    pub name: Arc<str>,
    /// Already converted to the signature's types.
    pub arguments: Vec<Value>,
    pub(crate) signature: Signature,
}

macro_rules! debug_showing {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($field), &self.$field))*.finish_non_exhaustive()
            }
        }
    )*};
}

debug_showing! {
    ResourceType { mode, name }
    RemoteObject {}
    StartRequest { base_dir }
    ConfigRequest { resource }
    UpgradeRequest { resource, version }
    MoveRequest { resource, from_provider, from_type, version }
    ReadRequest { resource }
    PlanRequest { resource }
    PlannedObject { replace }
    ApplyRequest { resource }
    Lease { renew_at }
    Opened { lease }
    LeaseRequest { resource }
    FunctionRequest { name }
}
