//! What is done to an object, and why.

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
