//! Format versions 1 and 2. These types are the format: nothing else may change what is stored.

use crate::addr::ResourceMode;
use crate::changes::{Action, Mode};
use crate::state::Operation;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;

pub(super) type Json = Box<RawValue>;

/// As it is read: the rows of each long list are parsed only as they are needed.
pub(super) type Stored<'a> = File<'a, String, Vec<&'a RawValue>, Vec<&'a RawValue>>;

/// The parameters are for the parts that grow with the plan, which are never all held as rows.
#[derive(Serialize, Deserialize)]
pub(super) struct File<'a, State, Changes, Steps> {
    pub mode: String,
    pub workspace: String,
    /// Seconds and nanoseconds.
    pub timestamp: (i64, i32),
    pub partial: bool,
    /// Lineage, serial and fingerprint.
    pub base: (String, u64, u64),
    pub module_dirs: BTreeMap<String, String>,
    /// By folder: each file's name and text.
    pub sources: BTreeMap<String, Vec<(String, Cow<'a, str>)>>,
    pub variables: BTreeMap<String, Json>,
    pub ephemeral_inputs: Vec<String>,
    /// tfstate v4.
    pub prior_state: State,
    /// Operation and address.
    pub settled: Vec<(String, String)>,
    /// Type, mode, provider and schema.
    pub schemas: Vec<(String, String, String, Json)>,
    pub provider_schemas: BTreeMap<String, Json>,
    /// The tables that changes refer to by position.
    pub providers: Vec<String>,
    pub blocks: Vec<String>,
    pub dependency_lists: Vec<Vec<usize>>,
    /// Each a [`Change`].
    pub changes: Changes,
    pub drift: Changes,
    /// Name, action, before and after.
    pub outputs: Vec<(String, String, Json, Json)>,
    /// Module instance, call and keys.
    pub calls: Vec<(String, String, Keys)>,
    pub resources: Vec<(String, Keys)>,
    /// Each a [`Row`](crate::graph::file::Row).
    pub graph: Steps,
    /// Summary, detail and subject.
    pub warnings: Vec<(String, String, Option<String>)>,
    /// Absent in version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_2: Option<Since2>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Since2 {
    pub id: String,
    /// The identity of the store, if it has one.
    pub store: Option<String>,
    /// By source.
    pub provider_versions: BTreeMap<String, String>,
    pub variables_as_given: BTreeMap<String, Json>,
    /// One for each warning.
    pub warning_codes: Vec<String>,
    /// Null unless deferral was allowed.
    pub deferred: Option<Vec<Deferred>>,
    /// The address, and how many units change at once.
    pub rollouts: Vec<(String, usize)>,
    /// The address of each module that is not local, by its path of calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module_packages: Option<BTreeMap<String, String>>,
    /// Absent unless the configuration was loaded from memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pipelined: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub minimal_refresh: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Memory {
    /// The root module's folder.
    pub root: String,
    /// By path, in base64.
    pub files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Deferred {
    pub subject: String,
    /// A block is spelt as its instance with no key is.
    pub is_block: bool,
    pub reason: String,
    /// Provider and action.
    pub expected: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    pub address: String,
    pub action: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub before: Json,
    pub after: Json,
    pub provider: usize,
    pub dependencies: usize,
    pub create_first: bool,
    pub validated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Details>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Details {
    pub previous: Option<String>,
    pub replace_paths: Vec<Vec<PathStep>>,
    pub import_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import_identity: Option<Json>,
    /// Base64.
    pub delete_private: Option<String>,
    pub cause: Option<String>,
    pub create_first_from: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_under: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_only: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PathStep {
    Attribute(String),
    Key(String),
    Index(usize),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Keys {
    One,
    Disabled,
    Count(usize),
    Names(Vec<String>),
}

pub(super) const MODES: &[(Mode, &str)] =
    &[(Mode::Normal, "normal"), (Mode::Destroy, "destroy"), (Mode::RefreshOnly, "refresh-only")];

pub(super) const RESOURCE_MODES: &[(ResourceMode, &str)] = &[
    (ResourceMode::Managed, "managed"),
    (ResourceMode::Data, "data"),
    (ResourceMode::Ephemeral, "ephemeral"),
];

pub(super) const OPERATIONS: &[(Operation, &str)] =
    &[(Operation::Create, "create"), (Operation::Update, "update"), (Operation::Delete, "delete")];

pub(super) const ACTIONS: &[(Action, &str)] = &[
    (Action::NoOp, "no-op"),
    (Action::Create, "create"),
    (Action::Read, "read"),
    (Action::Update, "update"),
    (Action::Delete, "delete"),
    (Action::DeleteThenCreate, "delete-create"),
    (Action::CreateThenDelete, "create-delete"),
    (Action::Forget, "forget"),
    (Action::ForgetThenCreate, "forget-create"),
];

pub(super) fn name_of<T: PartialEq>(names: &[(T, &str)], value: T) -> String {
    names
        .iter()
        .find(|(named, _)| *named == value)
        .map_or_else(String::new, |(_, name)| (*name).to_owned())
}

pub(super) fn named<T: Copy>(names: &[(T, &str)], name: &str) -> Option<T> {
    names.iter().find(|(_, candidate)| *candidate == name).map(|(value, _)| *value)
}
