//! The requests that a provider gets, and its answers. Values in them carry no marks.
#![allow(missing_docs)]

use crate::addr::ResourceMode;
use crate::diag::{Diagnostic, Diagnostics};
use crate::schema::Schema;
use crate::value::{Path, Value};
use std::sync::Arc;
use std::time::SystemTime;

/// A provider's answer: a value, diagnostics, or both.
#[derive(Clone, Debug)]
pub struct Reply<T> {
    pub(crate) value: Option<T>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) outcome_unknown: bool,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self::partial(value, Diagnostics::new())
    }
    /// The call failed and changed nothing.
    pub fn failed(errors: impl Into<Diagnostics>) -> Self {
        Self { value: None, diagnostics: errors.into(), outcome_unknown: false }
    }
    /// A value with warnings, or with errors if the call got only part of the way.
    pub fn partial(value: T, diagnostics: impl Into<Diagnostics>) -> Self {
        Self { value: Some(value), diagnostics: diagnostics.into(), outcome_unknown: false }
    }
    /// Nobody knows whether the call took effect, so a change stays pending.
    pub fn lost(error: Diagnostic) -> Self {
        Self { value: None, diagnostics: error.into(), outcome_unknown: true }
    }
}

impl<T> From<Result<T, Diagnostic>> for Reply<T> {
    fn from(result: Result<T, Diagnostic>) -> Self {
        result.map_or_else(Self::failed, Self::ok)
    }
}

/// Bytes that a provider keeps with an object. The engine never looks inside.
pub type Private = Option<Arc<[u8]>>;

/// A resource identity, kept as the JSON that the state holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub schema_version: u64,
    pub json: Box<str>,
}

/// The type that a call is about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResourceType {
    pub mode: ResourceMode,
    pub name: Arc<str>,
    pub schema: Arc<Schema>,
    /// The module's `provider_meta` block, if it has one for this provider.
    pub meta: Option<Value>,
}

/// An object as a provider sees it. A null value means that there is none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RemoteObject {
    pub value: Value,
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

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StartRequest {
    /// The folder that relative paths start from.
    pub base_dir: Arc<std::path::Path>,
    /// The whole environment of the run.
    pub env: Arc<std::collections::BTreeMap<std::ffi::OsString, std::ffi::OsString>>,
}

/// To validate a block of any mode, read a data source or open an ephemeral resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConfigRequest {
    pub resource: Arc<ResourceType>,
    pub config: Value,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UpgradeRequest {
    pub resource: Arc<ResourceType>,
    /// The schema version that the attributes were stored with.
    pub version: u64,
    pub json: Arc<str>,
}

/// To take over an object of another type, as a `moved` block may ask.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MoveRequest {
    pub resource: Arc<ResourceType>,
    pub from_provider: crate::addr::ProviderSource,
    pub from_type: Arc<str>,
    pub version: u64,
    pub json: Arc<str>,
    pub private: Private,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReadRequest {
    pub resource: Arc<ResourceType>,
    pub prior: RemoteObject,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanRequest {
    pub resource: Arc<ResourceType>,
    /// Null for a create.
    pub prior: RemoteObject,
    /// The configuration merged with the prior object; null for a delete.
    pub proposed: Value,
    pub config: Value,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedObject {
    pub object: RemoteObject,
    /// The attributes whose change forces a replacement.
    pub replace: Vec<Path>,
}

impl From<Value> for PlannedObject {
    fn from(value: Value) -> Self {
        Self { object: value.into(), replace: Vec::new() }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApplyRequest {
    pub resource: Arc<ResourceType>,
    /// Null for a create.
    pub prior: Value,
    /// Null for a delete.
    pub planned: RemoteObject,
    pub config: Value,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportRequest {
    pub resource: Arc<ResourceType>,
    pub id: String,
}

/// What keeps an ephemeral resource open.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lease {
    pub private: Private,
    pub renew_at: Option<SystemTime>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

impl From<Value> for Opened {
    fn from(value: Value) -> Self {
        Self { value, lease: Lease::default() }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeaseRequest {
    pub resource: Arc<ResourceType>,
    pub private: Private,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionRequest {
    pub name: Arc<str>,
    /// Already converted to the signature's types.
    pub arguments: Vec<Value>,
    pub(crate) signature: crate::schema::Signature,
}
