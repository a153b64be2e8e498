//! Block schemas, the proposed new state, and the checks that a provider kept its word.
#![allow(unused_variables, missing_docs)]

use crate::addr::{Name, ResourceMode};
use crate::diag::Diagnostic;
use crate::value::{Path, Type, Value, ValueError};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// The attributes and nested blocks of a resource, a provider configuration or a nested block.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) version: u64,
    pub(crate) attributes: BTreeMap<Name, Attribute>,
    pub(crate) blocks: BTreeMap<Name, NestedBlock>,
    pub(crate) ty: OnceLock<Type>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// For a nested attribute, the type that its nesting implies.
    pub(crate) ty: Type,
    /// Protocol 6's nested attributes; that schema has no blocks.
    pub(crate) nested: Option<(Nesting, Arc<Schema>)>,
    pub(crate) required: bool,
    pub(crate) optional: bool,
    pub(crate) computed: bool,
    pub(crate) sensitive: bool,
    pub(crate) write_only: bool,
    pub(crate) deprecated: bool,
    /// Only for providers written in Rust: a change replaces the object.
    pub(crate) forces_replacement: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nesting {
    Single,
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Debug)]
pub(crate) struct NestedBlock {
    pub nesting: Nesting,
    pub schema: Arc<Schema>,
    pub min_items: usize,
    /// Zero means no limit.
    pub max_items: usize,
}

impl Attribute {
    pub fn required(ty: Type) -> Self {
        Self { required: true, optional: false, ..Self::optional(ty) }
    }
    pub fn computed(ty: Type) -> Self {
        Self { computed: true, optional: false, ..Self::optional(ty) }
    }
    pub fn optional(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: true,
            computed: false,
            sensitive: false,
            write_only: false,
            deprecated: false,
            forces_replacement: false,
        }
    }
    /// Converts a configured value; attributes that a nested attribute may omit become null.
    pub(crate) fn convert(&self, value: &Value) -> Result<Value, ValueError> {
        todo!()
    }
}

impl NestedBlock {
    pub fn ty(&self) -> Type {
        todo!()
    }
    /// Its value when no block is written.
    pub fn empty_value(&self) -> Value {
        todo!()
    }
}

/// One way in which a provider broke its word. Never quotes a sensitive value.
pub(crate) type Violation = ValueError;

/// `lifecycle.ignore_changes`.
#[derive(Clone, Debug, Default)]
pub(crate) enum Ignored {
    #[default]
    Nothing,
    Paths(Vec<Path>),
    All,
}

// Unless it says otherwise, each method takes and gives unmarked values.
impl Schema {
    pub fn new() -> Self {
        Self::default()
    }
    #[must_use]
    pub fn attribute(mut self, name: &str, attribute: Attribute) -> Self {
        self.ty.take();
        self.attributes.insert(name.into(), attribute);
        self
    }
    /// The object type of its values.
    pub fn ty(&self) -> &Type {
        todo!()
    }
    /// The value of an empty body.
    pub(crate) fn empty_value(&self) -> Value {
        todo!()
    }
    /// Whether a provider's value is of this type.
    pub(crate) fn check_type(&self, value: &Value) -> Result<(), Violation> {
        todo!()
    }
    pub(crate) fn proposed_new(&self, prior: &Value, config: &Value) -> Value {
        todo!()
    }
    /// A data source or ephemeral resource before it is read: computed attributes are unknown.
    pub(crate) fn planned_unread(&self, config: &Value) -> Value {
        todo!()
    }
    pub(crate) fn check_plan(&self, prior: &Value, config: &Value, planned: &Value) -> Vec<Violation> {
        todo!()
    }
    /// Whether `actual` is a valid completion of `planned`. Both may be marked.
    pub(crate) fn check_compatible(&self, planned: &Value, actual: &Value) -> Vec<Violation> {
        todo!()
    }
    /// Null and unknown nested block collections made empty, as a refresh needs.
    pub(crate) fn normalize_blocks(&self, value: &Value) -> Value {
        todo!()
    }
    /// `config` with the ignored parts taken from `prior`. With `All`, computed-only attributes stay null.
    pub(crate) fn ignore_changes(&self, prior: &Value, config: &Value, ignored: &Ignored) -> Value {
        todo!()
    }
    /// The same for the value that a legacy provider planned, where `All` gives `prior` itself.
    pub(crate) fn ignore_planned_changes(&self, prior: &Value, planned: &Value, ignored: &Ignored) -> Value {
        todo!()
    }
    /// Adds the sensitive mark wherever the schema says so. The value may be marked. Quick if there is none.
    pub(crate) fn mark_sensitive(&self, value: &Value) -> Value {
        todo!()
    }
    /// Nulls write-only attributes. The value may be marked. Quick if there is none.
    pub(crate) fn without_write_only(&self, value: &Value) -> Value {
        todo!()
    }
    /// The write-only attributes that are not null in this value.
    pub(crate) fn write_only_paths(&self, value: &Value) -> Vec<Path> {
        todo!()
    }
    /// Whether the path leads to, or into, a write-only attribute.
    pub(crate) fn is_write_only(&self, path: &Path) -> bool {
        todo!()
    }
    /// Checks that a path, such as one in `ignore_changes`, can exist; the message suggests a close name.
    pub(crate) fn check_path(&self, path: &Path) -> Result<(), String> {
        todo!()
    }
    /// Stored attributes without those that the schema no longer has. Borrowed if nothing is to go.
    pub(crate) fn strip_removed<'a>(&self, json: &'a str) -> std::borrow::Cow<'a, str> {
        todo!()
    }
    /// Our own stable JSON form, for saved plans.
    pub(crate) fn write_stored(&self, out: &mut String) {
        todo!()
    }
    pub(crate) fn parse_stored(text: &str) -> Result<Self, ValueError> {
        todo!()
    }
}

/// A parameter of a function.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Name,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
}

/// What a provider's or an embedder's function takes and gives.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) variadic: Option<Parameter>,
    pub(crate) returns: Type,
}

/// Decodes the schema of one type when it is first needed.
pub(crate) type Decode = Box<dyn Fn() -> Result<Schema, Diagnostic> + Send + Sync>;

/// Everything that one provider offers.
#[derive(Default)]
pub struct ProviderSchema {
    pub(crate) config: Arc<Schema>,
    pub(crate) meta: Option<Arc<Schema>>,
    pub(crate) functions: BTreeMap<Name, Signature>,
    /// Whether the provider wants to plan deletes.
    pub(crate) plans_deletes: bool,
    /// Whether its calls are quick and change nothing outside the state, so need no journal entry first.
    pub(crate) effect_free: bool,
}

impl ProviderSchema {
    pub(crate) fn insert(&mut self, mode: ResourceMode, type_name: Name, schema: Schema) {
        todo!()
    }
    pub(crate) fn insert_lazy(&mut self, mode: ResourceMode, type_name: Name, decode: Decode) {
        todo!()
    }
    /// `Ok(None)` if the provider has no such type.
    pub(crate) fn get(&self, mode: ResourceMode, type_name: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        todo!()
    }
    pub(crate) fn type_names(&self, mode: ResourceMode) -> impl Iterator<Item = &str> {
        [].into_iter()
    }
}
