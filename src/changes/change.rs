//! What a plan will do to one object.

use super::action::{Action, Reason};
use crate::addr::{
    BlockAddr, DeposedKey, InstanceAddr, Name, ObjectAddr, ProviderAddr, ResourceMode,
};
use crate::diag::{Code, Diagnostic};
use crate::diff::{self, Diff};
use crate::ids::Id;
use crate::provider::Private;
use crate::schema::Schema;
use crate::state::{Dependencies, Object};
use crate::value::{Path, Value};
use std::sync::Arc;

/// One of a plan's changes, as the operand of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChangeRef(u32);

impl ChangeRef {
    /// Its position in [`Plan::changes`](crate::Plan::changes).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Id for ChangeRef {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The planned change of one object.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) addr: ObjectAddr,
    pub(crate) action: Action,
    pub(crate) reason: Option<Reason>,
    /// Absent if it is null, as for every create.
    pub(crate) before: Option<Box<Value>>,
    pub(crate) after: Value,
    pub(crate) common: Arc<Common>,
    /// The object in the plan's prior state, which `before` is the value of.
    pub(crate) object: Option<Arc<Object>>,
    /// Stored with the object that a create or an update leaves.
    pub(crate) create_first: bool,
    /// Whether the provider has validated the very configuration that the apply will have.
    pub(crate) is_validated: bool,
    /// Apart, because most changes have none, or the same as their neighbours.
    pub(crate) details: Option<Arc<Details>>,
}

/// What the changes of one block mostly have in common.
#[derive(Clone, Debug)]
pub(crate) struct Common {
    pub provider: ProviderAddr,
    pub schema: Arc<Schema>,
    /// Stored with the object that a create or an update leaves.
    pub dependencies: Dependencies,
}

impl Common {
    fn is_same(&self, other: &Self) -> bool {
        self.provider == other.provider
            && Arc::ptr_eq(&self.schema, &other.schema)
            && Arc::ptr_eq(&self.dependencies, &other.dependencies)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    pub previous: Option<InstanceAddr>,
    pub replace_paths: Vec<Path>,
    pub import_key: Option<ImportKey>,
    /// What the provider attached to its plan for the delete.
    pub delete_private: Private,
    /// The entry of `replace_triggered_by` that fired, or the pending dependency that put a read off.
    pub cause: Option<String>,
    /// The block with `create_before_destroy` that passed it on to this one.
    pub create_first_from: Option<BlockAddr>,
    /// The key of the old object of a create-first replacement that leaves its delete to a later round.
    pub kept_under: Option<DeposedKey>,
    /// The names of the write-only attributes that the configuration sets, at any depth.
    pub write_only: Vec<Name>,
}

/// What a provider finds an existing object by.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ImportKey {
    Id(String),
    /// An object that is wholly known, and not marked.
    Identity(Value),
}

impl std::fmt::Display for ImportKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => write!(f, "the id {id:?}"),
            Self::Identity(identity) => write!(f, "the identity {}", identity.to_json_string()),
        }
    }
}

impl Change {
    /// The object's address once the plan is applied.
    pub fn address(&self) -> &ObjectAddr {
        &self.addr
    }

    /// What is done.
    pub fn action(&self) -> Action {
        self.action
    }

    /// Why.
    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    /// The object as it is; null if there is none.
    pub fn before(&self) -> &Value {
        self.before.as_deref().unwrap_or(self.schema().null())
    }

    /// The object as it will be, as far as that is known; null if there will be none.
    pub fn after(&self) -> &Value {
        &self.after
    }

    /// The attributes that differ, as the plan's text shows them, and so with no secret.
    pub fn diff(&self) -> Diff {
        self.diff_between(self.before(), self.remains())
    }

    /// The same for other values of its object.
    pub(crate) fn diff_between(&self, before: &Value, after: &Value) -> Diff {
        Diff::of_object(self.schema(), before, after, self.replace_paths(), self.write_only())
    }

    pub(crate) fn write_only(&self) -> &[Name] {
        self.details.as_ref().map_or(&[], |details| &details.write_only)
    }

    /// Whether it is an update in which attributes only go from null to an empty string or collection, or
    /// back. Many providers report such [drift](crate::Plan::drift) straight after a clean apply.
    pub fn is_noise(&self) -> bool {
        self.action == Action::Update && diff::is_noise(self.before(), &self.after)
    }

    /// What the real object will be. One that is forgotten stays as it is.
    pub(crate) fn remains(&self) -> &Value {
        if self.action == Action::Forget { self.before() } else { &self.after }
    }

    /// The provider that makes the change.
    pub fn provider(&self) -> &ProviderAddr {
        &self.common.provider
    }

    pub(crate) fn schema(&self) -> &Arc<Schema> {
        &self.common.schema
    }

    pub(crate) fn dependencies(&self) -> &Dependencies {
        &self.common.dependencies
    }

    /// The address that the object is moved from.
    pub fn moved_from(&self) -> Option<&InstanceAddr> {
        self.details.as_ref()?.previous.as_ref()
    }

    /// The id that the object is imported by.
    pub fn import_id(&self) -> Option<&str> {
        match self.import_key()? {
            ImportKey::Id(id) => Some(id),
            ImportKey::Identity(_) => None,
        }
    }

    /// The identity that the object is imported by, in place of an id.
    pub fn import_identity(&self) -> Option<&Value> {
        match self.import_key()? {
            ImportKey::Id(_) => None,
            ImportKey::Identity(identity) => Some(identity),
        }
    }

    /// Whether the object is imported, in either way.
    pub fn is_import(&self) -> bool {
        self.import_key().is_some()
    }

    pub(crate) fn import_key(&self) -> Option<&ImportKey> {
        self.details.as_ref()?.import_key.as_ref()
    }

    /// Whether it only deletes an object, and does so after the changes of that object's users.
    pub(crate) fn is_late_delete(&self) -> bool {
        self.action == Action::Delete && self.create_first
    }

    pub(crate) fn keeps_deposed(&self) -> bool {
        self.details.as_ref().is_some_and(|details| details.kept_under.is_some())
    }

    /// The attributes that force a replacement.
    pub fn replace_paths(&self) -> &[Path] {
        self.details.as_ref().map_or(&[], |details| &details.replace_paths)
    }

    /// Refuses a change that makes no sense, whether the planner or a file gave it.
    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        let has_before = !self.before().is_null();
        let has_after = !self.after.is_null();
        let is_managed = self.addr.instance().mode() == ResourceMode::Managed;
        let fault = match self.action {
            _ if has_before != self.object.is_some() => "does not match the stored object",
            Action::Delete | Action::Forget if !has_before || has_after => {
                "needs an object before, and none after"
            }
            Action::Delete | Action::Forget if is_managed => return Ok(()),
            _ if self.addr.deposed.is_some() => "is not something to do to a deposed object",
            Action::NoOp => return Ok(()),
            action if (action == Action::Read) == is_managed => {
                "does not suit this kind of resource"
            }
            Action::Create | Action::Read if has_before || !has_after => {
                "needs no object before, and one after"
            }
            Action::Create | Action::Read => return Ok(()),
            _ if !has_before || !has_after => "needs an object both before and after",
            _ => return Ok(()),
        };
        let detail = format!("{:?} {fault}.", self.action);
        Err(Code::InvalidPlan.error("Invalid change").with_detail(detail).about(&self.addr))
    }

    /// Lets go of its own copy of whatever another change has just the same.
    pub(crate) fn share_with(&mut self, other: &Self) {
        if self.common.is_same(&other.common) {
            self.common = Arc::clone(&other.common);
        }
        if self.details == other.details {
            self.details.clone_from(&other.details);
        }
    }

    pub(crate) fn details_mut(&mut self) -> &mut Details {
        Arc::make_mut(self.details.get_or_insert_default())
    }
}
