//! The kinds of error and warning, for programs to tell apart.

use super::Diagnostic;

/// What a [`Diagnostic`] is about. Wording may change between releases, but a fault keeps its code,
/// unless that is [`Code::Other`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// A fault that has no code of its own.
    Other,
    /// A fault in opgraph itself.
    Internal,
    /// Something that opgraph does not do, or was built without.
    Unsupported,
    /// Input that passes one of the [`Limits`](crate::Limits).
    LimitExceeded,
    /// The run was asked to stop.
    Stopped,
    /// A plan or a change that was not approved.
    Declined,
    /// A file or folder could not be read or written.
    Io,
    /// Options or flags that are malformed, or do not go together.
    InvalidOption,
    /// An address that does not parse, or that names nothing.
    InvalidAddress,
    /// Text that does not parse.
    Syntax,
    /// A configuration that parses, but breaks a rule of the language.
    InvalidConfig,
    /// A reference to something that is not declared, or may not be used there.
    InvalidReference,
    /// Things that each need the other first.
    Cycle,
    /// An expression that cannot be evaluated.
    Evaluation,
    /// A required variable that has no value.
    MissingVariable,
    /// A value that does not suit its variable.
    InvalidVariable,
    /// A value for a variable that is not declared.
    UndeclaredVariable,
    /// A `count`, `for_each`, `enabled` or import id that is known only after an apply.
    UnknownInstances,
    /// Something deferred that no further round could plan.
    NeverKnown,
    /// A precondition, postcondition, validation or assertion that is false.
    ConditionFailed,
    /// The use of something that is deprecated.
    Deprecated,
    /// A `moved` or `removed` block that cannot be followed.
    InvalidMove,
    /// An instance that has moved, and that the targets leave out.
    MoveNotTargeted,
    /// An import that cannot be made.
    InvalidImport,
    /// A delete that `prevent_destroy` forbids.
    DestroyPrevented,
    /// A plan that leaves out part of the configuration.
    PartialPlan,
    /// An ordering that had to be dropped, or that is not stored.
    OrderRelaxed,
    /// A plan that is damaged, or does not fit what it is applied with.
    InvalidPlan,
    /// A plan that was made for another state, or has been used.
    StalePlan,
    /// A module that is not installed, or not as the configuration asks.
    ModuleNotInstalled,
    /// A provider that is not installed, or not as the lock file says.
    ProviderNotInstalled,
    /// A version in the lock file that the configuration no longer allows.
    LockedVersion,
    /// A package that has none of the checksums in the lock file.
    LockMismatch,
    /// A lock file that needs a change, and may not be written.
    LockFileOutdated,
    /// A lock file or a CLI configuration whose content cannot be used.
    InvalidSettings,
    /// A provider that `dev_overrides` replaces.
    ProviderOverridden,
    /// A registry, mirror or source that fails, or that lacks what was asked for.
    Download,
    /// A host that cannot be connected to, or that stays silent.
    Unreachable,
    /// A server that wants credentials, or other ones.
    Unauthorized,
    /// Something that the host does not allow, or that is never safe.
    Forbidden,
    /// Something that a [`Confinement`](crate::Confinement) does not allow, or a path that leads out of a
    /// configuration from memory.
    Confined,
    /// A checksum, signature or archive that cannot be trusted.
    Verification,
    /// A provider configuration that is needed, and is not there.
    MissingProviderConfig,
    /// What a provider itself reported.
    Provider,
    /// A provider that did not start, or gave no answer.
    ProviderUnavailable,
    /// A call that a provider wants to put off until a later run.
    ProviderDeferred,
    /// A provider's answer that breaks the protocol, or its own plan.
    ProviderContract,
    /// A provisioner that failed.
    Provisioner,
    /// A [hook](crate::Hook) that refused a change, failed or panicked.
    Hook,
    /// A call whose outcome is not known.
    PendingOperation,
    /// A state that another run holds.
    StateLocked,
    /// A state or journal that cannot be read, decrypted or understood.
    StateUnreadable,
    /// A state or journal that cannot be written.
    StateUnwritable,
    /// An edit, push or workspace operation that does not fit the state.
    InvalidStateEdit,
    /// Settings of a backend, or of encryption, that cannot be used.
    InvalidBackend,
}

/// The codes that a plan's warnings can have.
const SAVED: [Code; 18] = [
    Code::Unsupported,
    Code::InvalidOption,
    Code::InvalidAddress,
    Code::InvalidConfig,
    Code::Evaluation,
    Code::UndeclaredVariable,
    Code::ConditionFailed,
    Code::Deprecated,
    Code::InvalidMove,
    Code::PartialPlan,
    Code::OrderRelaxed,
    Code::ProviderOverridden,
    Code::Provider,
    Code::ProviderContract,
    Code::PendingOperation,
    Code::StateUnreadable,
    Code::LimitExceeded,
    Code::Confined,
];

impl Diagnostic {
    /// The error for what one rule of a confinement forbids.
    pub(crate) fn refusal(rule: &str, detail: impl Into<String>) -> Self {
        Code::Confined.error(format!("Refused by the rule on {rule}")).with_detail(detail)
    }
}

impl Code {
    /// The code's name in JSON, such as `"unknown_instances"`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Other => "other",
            Self::Internal => "internal",
            Self::Unsupported => "unsupported",
            Self::LimitExceeded => "limit_exceeded",
            Self::Stopped => "stopped",
            Self::Declined => "declined",
            Self::Io => "io",
            Self::InvalidOption => "invalid_option",
            Self::InvalidAddress => "invalid_address",
            Self::Syntax => "syntax",
            Self::InvalidConfig => "invalid_config",
            Self::InvalidReference => "invalid_reference",
            Self::Cycle => "cycle",
            Self::Evaluation => "evaluation",
            Self::MissingVariable => "missing_variable",
            Self::InvalidVariable => "invalid_variable",
            Self::UndeclaredVariable => "undeclared_variable",
            Self::UnknownInstances => "unknown_instances",
            Self::NeverKnown => "never_known",
            Self::ConditionFailed => "condition_failed",
            Self::Deprecated => "deprecated",
            Self::InvalidMove => "invalid_move",
            Self::MoveNotTargeted => "move_not_targeted",
            Self::InvalidImport => "invalid_import",
            Self::DestroyPrevented => "destroy_prevented",
            Self::PartialPlan => "partial_plan",
            Self::OrderRelaxed => "order_relaxed",
            Self::InvalidPlan => "invalid_plan",
            Self::StalePlan => "stale_plan",
            Self::ModuleNotInstalled => "module_not_installed",
            Self::ProviderNotInstalled => "provider_not_installed",
            Self::LockedVersion => "locked_version",
            Self::LockMismatch => "lock_mismatch",
            Self::LockFileOutdated => "lock_file_outdated",
            Self::InvalidSettings => "invalid_settings",
            Self::ProviderOverridden => "provider_overridden",
            Self::Download => "download",
            Self::Unreachable => "unreachable",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::Confined => "confined",
            Self::Verification => "verification",
            Self::MissingProviderConfig => "missing_provider_config",
            Self::Provider => "provider",
            Self::ProviderUnavailable => "provider_unavailable",
            Self::ProviderDeferred => "provider_deferred",
            Self::ProviderContract => "provider_contract",
            Self::Provisioner => "provisioner",
            Self::Hook => "hook",
            Self::PendingOperation => "pending_operation",
            Self::StateLocked => "state_locked",
            Self::StateUnreadable => "state_unreadable",
            Self::StateUnwritable => "state_unwritable",
            Self::InvalidStateEdit => "invalid_state_edit",
            Self::InvalidBackend => "invalid_backend",
        }
    }

    /// Whether a fault of this kind may pass by itself, where nothing more is known of it.
    pub(super) fn may_pass(self) -> bool {
        matches!(
            self,
            Self::Stopped
                | Self::Download
                | Self::Unreachable
                | Self::Provider
                | Self::ProviderUnavailable
                | Self::Provisioner
                | Self::StateLocked
                | Self::StateUnwritable
        )
    }

    /// The code of a warning that was saved by name. Any other is [`Code::Other`].
    pub(crate) fn named(name: &str) -> Self {
        SAVED.into_iter().find(|code| code.as_str() == name).unwrap_or(Self::Other)
    }

    /// An error of this kind.
    pub(crate) fn error(self, summary: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary).with_code(self)
    }

    /// A warning of this kind.
    pub(crate) fn warning(self, summary: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(summary).with_code(self)
    }
}
