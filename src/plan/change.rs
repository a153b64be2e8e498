//! What a plan will do to one object or output.

use crate::addr::{BlockAddr, InstanceAddr, Name, ObjectAddr, ProviderAddr};
use crate::provider::Private;
use crate::schema::Schema;
use crate::state::Dependencies;
use crate::value::{Path, Value};
use std::sync::Arc;

/// What is done to an object or an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// Nothing, though the object may be moved or imported.
    NoOp,
    /// A new object is made.
    Create,
    /// A data source is read during the apply.
    Read,
    /// The object is changed in place.
    Update,
    /// The object is deleted.
    Delete,
    /// The object is deleted, and then its replacement is made.
    DeleteThenCreate,
    /// The replacement is made while the object is set aside, and then the object is deleted.
    CreateThenDelete,
    /// The object is dropped from the state and left alive.
    Forget,
    /// The object is dropped from the state and left alive, and then its replacement is made.
    ForgetThenCreate,
}

impl Action {
    /// Whether a new object takes the place of an old one.
    pub fn is_replacement(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete | Self::ForgetThenCreate)
    }

    pub(crate) fn creates(self) -> bool {
        self == Self::Create || self.is_replacement()
    }

    pub(crate) fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    /// Whether the instance gets its value only during the apply.
    pub(crate) fn makes(self) -> bool {
        self.creates() || matches!(self, Self::Update | Self::Read)
    }
}

/// A few words in lower case, such as "create then delete".
impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::NoOp => "no change",
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::DeleteThenCreate => "delete then create",
            Self::CreateThenDelete => "create then delete",
            Self::Forget => "forget",
            Self::ForgetThenCreate => "forget then create",
        })
    }
}

/// Why an action was chosen, where the difference in values does not show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Replaced because it is tainted.
    Tainted,
    /// Replaced because an attribute cannot be changed in place.
    CannotUpdate,
    /// Replaced on request.
    Requested,
    /// Replaced because of `replace_triggered_by`.
    Triggered,
    /// Deleted because its block is gone.
    NoBlock,
    /// Deleted because it was moved to an address that has no block.
    NoMoveTarget,
    /// Deleted because its module instance is gone.
    NoModule,
    /// Deleted because its key does not fit the block's `count` or `for_each`, or lack of one.
    WrongRepetition,
    /// Deleted because its index is beyond `count`.
    CountIndex,
    /// Deleted because its key is not in `for_each`.
    EachKey,
    /// Deleted because `enabled` is false.
    Disabled,
    /// Read during the apply because its configuration is not known yet.
    ConfigUnknown,
    /// Read during the apply because something that it depends on has a change pending.
    DependencyPending,
    /// Read again during the apply because it belongs to a `check` block.
    InCheck,
}

impl Reason {
    /// With the names that OpenTofu's JSON plan gives them, which saved plans use too.
    pub(crate) const NAMES: [(Self, &str); 14] = [
        (Self::Tainted, "replace_because_tainted"),
        (Self::CannotUpdate, "replace_because_cannot_update"),
        (Self::Requested, "replace_by_request"),
        (Self::Triggered, "replace_by_triggers"),
        (Self::NoBlock, "delete_because_no_resource_config"),
        (Self::NoMoveTarget, "delete_because_no_move_target"),
        (Self::NoModule, "delete_because_no_module"),
        (Self::WrongRepetition, "delete_because_wrong_repetition"),
        (Self::CountIndex, "delete_because_count_index"),
        (Self::EachKey, "delete_because_each_key"),
        (Self::Disabled, "delete_because_enabled_false"),
        (Self::ConfigUnknown, "read_because_config_unknown"),
        (Self::DependencyPending, "read_because_dependency_pending"),
        (Self::InCheck, "read_because_check_nested"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(reason, _)| *reason == self).map_or("", |(_, name)| name)
    }
}

/// The planned change of one object.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) addr: ObjectAddr,
    pub(crate) action: Action,
    pub(crate) reason: Option<Reason>,
    pub(crate) before: Value,
    pub(crate) after: Value,
    pub(crate) provider: ProviderAddr,
    pub(crate) schema: Arc<Schema>,
    /// What a make stores with the object.
    pub(crate) dependencies: Dependencies,
    pub(crate) create_first: bool,
    /// Whether the provider has validated the very configuration that the apply will have.
    pub(crate) is_validated: bool,
    /// Apart, because most changes have none, or the same as their neighbours.
    pub(crate) details: Option<Arc<Details>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    pub previous: Option<InstanceAddr>,
    pub replace_paths: Vec<Path>,
    pub import_id: Option<String>,
    /// What the provider attached to its plan for the delete.
    pub delete_private: Private,
    /// The entry of `replace_triggered_by` that fired, or the pending dependency that deferred a read.
    pub cause: Option<String>,
    /// The block with `create_before_destroy` that passed it on to this one.
    pub create_first_from: Option<BlockAddr>,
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
        &self.before
    }

    /// The object as it will be, as far as that is known; null if there will be none.
    pub fn after(&self) -> &Value {
        &self.after
    }

    /// The provider that makes the change.
    pub fn provider(&self) -> &ProviderAddr {
        &self.provider
    }

    /// The address that the object is moved from.
    pub fn moved_from(&self) -> Option<&InstanceAddr> {
        self.details.as_ref()?.previous.as_ref()
    }

    /// The id that the object is imported by.
    pub fn import_id(&self) -> Option<&str> {
        self.details.as_ref()?.import_id.as_deref()
    }

    /// The attributes that force a replacement.
    pub fn replace_paths(&self) -> &[Path] {
        self.details.as_ref().map_or(&[], |details| &details.replace_paths)
    }

    pub(crate) fn details_mut(&mut self) -> &mut Details {
        Arc::make_mut(self.details.get_or_insert_default())
    }
}

/// The planned change of one root output.
#[derive(Clone, Debug)]
pub struct OutputChange {
    pub(crate) name: Name,
    pub(crate) action: Action,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

impl OutputChange {
    /// The output's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `NoOp`, `Create`, `Update` or `Delete`.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The stored value, or null. A sensitive output is marked as a whole.
    pub fn before(&self) -> &Value {
        &self.before
    }

    /// The planned value, or null. A sensitive output is marked as a whole.
    pub fn after(&self) -> &Value {
        &self.after
    }
}
