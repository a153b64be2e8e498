//! One stored object.

use crate::addr::{BlockAddr, ProviderAddr, Target};
use crate::provider::{Identity, Private};
use crate::value::{Marks, Path, PathStep, Value, ValueError};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// Sorted by `Ord`, and shared by all objects that have the same.
pub(crate) type Dependencies = Arc<[BlockAddr]>;

/// What the state knows of one object. Its `Debug` form leaves out the attributes.
#[derive(Clone, PartialEq, Eq)]
pub struct Object {
    pub(crate) provider: ProviderAddr,
    /// cty's JSON form under the schema of `schema_version`. Compact, so equal text means an equal value.
    pub(crate) attributes: Box<str>,
    pub(crate) schema_version: u64,
    pub(crate) tainted: bool,
    pub(crate) create_before_destroy: bool,
    pub(crate) dependencies: Dependencies,
    pub(crate) attachments: Attachments,
}

/// What only some objects have. It takes no room in the others.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Attachments(Option<Box<Attached>>);

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Attached {
    pub sensitive_paths: Vec<Path>,
    pub private: Private,
    pub identity: Option<Arc<Identity>>,
    pub extra: Extra,
}

static NOTHING: Attached =
    Attached { sensitive_paths: Vec::new(), private: None, identity: None, extra: Extra(None) };

impl From<Attached> for Attachments {
    fn from(attached: Attached) -> Self {
        if attached == NOTHING { Self(None) } else { Self(Some(Box::new(attached))) }
    }
}

impl Deref for Attachments {
    type Target = Attached;

    fn deref(&self) -> &Attached {
        self.0.as_deref().unwrap_or(&NOTHING)
    }
}

/// What another tool wrote of something, and that we pass on unread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extra(Option<Arc<Unread>>);

#[derive(Debug, PartialEq, Eq)]
struct Unread {
    /// Each field's name, and its value as JSON.
    members: Vec<(String, String)>,
    is_flatmap: bool,
}

impl Extra {
    pub(super) fn new(members: Vec<(String, String)>) -> Self {
        if members.is_empty() {
            return Self(None);
        }
        Self(Some(Arc::new(Unread { members, is_flatmap: false })))
    }

    /// Notes that an object's attributes are the flat map of strings that Terraform 0.11 kept.
    pub(super) fn of_flatmap(self) -> Self {
        Self(Some(Arc::new(Unread { members: self.members().to_owned(), is_flatmap: true })))
    }

    pub(super) fn members(&self) -> &[(String, String)] {
        self.0.as_ref().map_or(&[], |unread| &unread.members)
    }

    pub(super) fn is_flatmap(&self) -> bool {
        self.0.as_ref().is_some_and(|unread| unread.is_flatmap)
    }
}

impl Object {
    /// What its provider has now found, with all that only we know of it.
    pub(crate) fn refreshed(&self, found: Self) -> Self {
        Self {
            tainted: self.tainted,
            create_before_destroy: self.create_before_destroy,
            dependencies: Arc::clone(&self.dependencies),
            ..found.with_extra_of(self)
        }
    }

    pub(crate) fn with_extra_of(self, other: &Self) -> Self {
        let extra = other.attachments.extra.clone();
        Self {
            attachments: Attached { extra, ..Attached::clone(&self.attachments) }.into(),
            ..self
        }
    }

    pub(crate) fn with_sensitive_paths(self, sensitive_paths: Vec<Path>) -> Self {
        let attached = Attached { sensitive_paths, ..Attached::clone(&self.attachments) };
        Self { attachments: attached.into(), ..self }
    }

    /// The provider configuration that manages it.
    pub fn provider(&self) -> &ProviderAddr {
        &self.provider
    }

    /// The attributes, with the sensitive ones marked.
    ///
    /// They are read without the provider's schema, so collections come as tuples and objects, and an
    /// attribute that may have any type comes as an object of its `value` and its `type`.
    pub fn attributes(&self) -> Result<Value, ValueError> {
        let value = Value::parse_plain_json(&self.attributes)?;
        let paths: Vec<Path> =
            self.attachments.sensitive_paths.iter().map(|path| reachable(&value, path)).collect();
        Ok(value.marked_at(&paths, Marks::SENSITIVE))
    }

    /// Whether the next plan replaces it, because its creation failed part of the way or someone asked.
    pub fn is_tainted(&self) -> bool {
        self.tainted
    }

    /// Whether it is deleted only after its replacement, and what uses it, have been made.
    pub fn create_before_destroy(&self) -> bool {
        self.create_before_destroy
    }

    /// The resources that it depended on when it was last applied. Their addresses have no keys.
    pub fn dependencies(&self) -> impl ExactSizeIterator<Item = Target> {
        self.dependencies.iter().map(|block| Target {
            module: block.module().clone(),
            resource: Some((block.name().clone(), Default::default())),
        })
    }
}

/// As much of the path as can be followed without a schema. Marking that hides too much, never too little.
fn reachable(mut value: &Value, path: &Path) -> Path {
    let is_typed_wrapper = |value: &Value| {
        value
            .entries()
            .is_some_and(|e| e.len() == 2 && e.get("type").is_some() && e.get("value").is_some())
    };
    let mut steps = Vec::new();
    for step in path.steps() {
        let inner = match step {
            _ if !steps.is_empty() && is_typed_wrapper(value) => None,
            PathStep::Attribute(name) | PathStep::Key(name) => value.get(name),
            PathStep::Index(index) => value.elements().and_then(|elements| elements.get(*index)),
        };
        let Some(inner) = inner else {
            // An attribute that the object does not have holds no secret.
            return if steps.is_empty() { path.clone() } else { steps.into_iter().collect() };
        };
        value = inner;
        steps.push(step.clone());
    }
    path.clone()
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object")
            .field("provider", &self.provider)
            .field("tainted", &self.tainted)
            .field("dependencies", &self.dependencies)
            .finish_non_exhaustive()
    }
}
