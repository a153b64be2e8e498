//! The opcodes, and the typed references between them.

use super::value_addr::ValueAddr;
use crate::addr::{DeposedKey, InstanceAddr, ProviderAddr};
use crate::changes::ChangeRef;
use std::fmt;
use std::marker::PhantomData;

slotmap::new_key_type! {
    pub(crate) struct OpId;
}

/// The kinds of result, as the parameter of a [`ResultRef`].
pub mod yields {
    /// A configured provider.
    pub enum Client {}
    /// An object of the plan's prior state, at an address.
    pub enum Object {}
    /// An object, and the key that it is set aside under.
    pub enum Deposed {}
    /// An instance's evaluated configuration.
    pub enum Desired {}
    /// A provider's plan that agrees with the approved one.
    pub enum FinalPlan {}
    /// An open ephemeral resource.
    pub enum Lease {}
}

/// The result of another opcode, which is of kind `T`.
pub struct ResultRef<T> {
    id: OpId,
    yields: PhantomData<fn() -> T>,
}

impl<T> ResultRef<T> {
    pub(super) fn new(id: OpId) -> Self {
        Self { id, yields: PhantomData }
    }

    pub(crate) fn id(self) -> OpId {
        self.id
    }
}

impl<T> Copy for ResultRef<T> {}

impl<T> Clone for ResultRef<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> fmt::Debug for ResultRef<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ResultRef<{}>",
            std::any::type_name::<T>().rsplit("::").next().unwrap_or_default()
        )
    }
}

/// What one step of a graph does.
///
/// A value that a step yields is no operand. The driver publishes it to the module instance's scope,
/// where the expressions of the steps that wait for this one read it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Op {
    /// Starts and configures a provider. Yields a client.
    #[non_exhaustive]
    OpenProvider {
        /// Which one.
        addr: ProviderAddr,
    },
    /// Ends a provider after its last call.
    #[non_exhaustive]
    CloseProvider {
        /// The provider.
        client: ResultRef<yields::Client>,
    },
    /// Yields the current object that a change starts from, at its address before any move.
    #[non_exhaustive]
    Prior {
        /// That address.
        addr: InstanceAddr,
        /// The change, which holds the object.
        change: ChangeRef,
    },
    /// Yields an object that an earlier run deposed.
    #[non_exhaustive]
    AlreadyDeposed {
        /// Its instance.
        addr: InstanceAddr,
        /// Its key.
        key: DeposedKey,
        /// Its change, which holds the object.
        change: ChangeRef,
    },
    /// Yields the same object at its new address, where the state has had it since the apply began.
    #[non_exhaustive]
    ChangeAddr {
        /// The object.
        object: ResultRef<yields::Object>,
        /// The new address.
        to: InstanceAddr,
    },
    /// Checks an instance's preconditions and yields its configuration, now that what it refers to is final.
    #[non_exhaustive]
    Desired {
        /// The instance.
        addr: InstanceAddr,
        /// Its change. An ephemeral resource has none.
        change: Option<ChangeRef>,
    },
    /// Yields the provider's plan, checked against the change that was approved. A delete has nothing
    /// left to learn, so there the approved plan is the final one.
    #[non_exhaustive]
    FinalPlan {
        /// The provider.
        client: ResultRef<yields::Client>,
        /// Absent for a delete.
        desired: Option<ResultRef<yields::Desired>>,
        /// Absent for a create.
        prior: Option<ResultRef<yields::Object>>,
        /// The change that was approved.
        change: ChangeRef,
    },
    /// Makes a change, with its provisioners and postconditions. Yields the instance's new value,
    /// unless it is a delete.
    #[non_exhaustive]
    Apply {
        /// The provider.
        client: ResultRef<yields::Client>,
        /// The change.
        plan: ResultRef<yields::FinalPlan>,
        /// For a create, the object that is current again if the create leaves nothing.
        /// For a delete, the object to delete.
        deposed: Option<ResultRef<yields::Deposed>>,
    },
    /// Yields an object with the key that it is to be set aside under. The create that follows does
    /// that, in the record of its own outcome.
    #[non_exhaustive]
    Depose {
        /// The object.
        object: ResultRef<yields::Object>,
        /// The key.
        key: DeposedKey,
    },
    /// Drops an object from the state and leaves it alive.
    #[non_exhaustive]
    Forget {
        /// The object.
        object: ResultRef<yields::Object>,
    },
    /// Reads a data source that could not be read while planning. Yields its value.
    #[non_exhaustive]
    ReadData {
        /// The provider.
        client: ResultRef<yields::Client>,
        /// Its configuration.
        desired: ResultRef<yields::Desired>,
    },
    /// Opens an ephemeral resource, which is renewed while it is open. Yields its lease and its value.
    #[non_exhaustive]
    OpenEphemeral {
        /// The provider.
        client: ResultRef<yields::Client>,
        /// Its configuration.
        desired: ResultRef<yields::Desired>,
    },
    /// Closes an ephemeral resource after its last user.
    #[non_exhaustive]
    CloseEphemeral {
        /// The resource.
        lease: ResultRef<yields::Lease>,
    },
    /// Yields the value of a variable, a local, an output, or a block's `for_each`.
    #[non_exhaustive]
    Evaluate {
        /// Which.
        subject: ValueAddr,
    },
    /// Checks the conditions of an unchanged object, or a `check` block.
    #[non_exhaustive]
    Check {
        /// Which.
        subject: ValueAddr,
    },
    /// Does nothing. It is a waiter that several steps share, which makes N+M edges of N×M.
    Wait,
}

impl Op {
    /// The opcode that closes what this one, at `id`, opens.
    pub(crate) fn closer(&self, id: OpId) -> Option<Self> {
        match self {
            Self::OpenProvider { .. } => Some(Self::CloseProvider { client: ResultRef::new(id) }),
            Self::OpenEphemeral { .. } => Some(Self::CloseEphemeral { lease: ResultRef::new(id) }),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn operands(&self) -> impl Iterator<Item = OpId> + use<> {
        // An absent operand comes after all that are present.
        let operands = match *self {
            Self::CloseProvider { client } => [Some(client.id), None, None],
            Self::ChangeAddr { object, .. }
            | Self::Depose { object, .. }
            | Self::Forget { object } => [Some(object.id), None, None],
            Self::FinalPlan { client, desired: None, prior, .. } => {
                [Some(client.id), prior.map(ResultRef::id), None]
            }
            Self::FinalPlan { client, desired: Some(desired), prior, .. } => {
                [Some(client.id), Some(desired.id), prior.map(ResultRef::id)]
            }
            Self::Apply { client, plan, deposed } => {
                [Some(client.id), Some(plan.id), deposed.map(ResultRef::id)]
            }
            Self::ReadData { client, desired } | Self::OpenEphemeral { client, desired } => {
                [Some(client.id), Some(desired.id), None]
            }
            Self::CloseEphemeral { lease } => [Some(lease.id), None, None],
            Self::OpenProvider { .. }
            | Self::Prior { .. }
            | Self::AlreadyDeposed { .. }
            | Self::Desired { .. }
            | Self::Evaluate { .. }
            | Self::Check { .. }
            | Self::Wait => [None; 3],
        };
        operands.into_iter().map_while(|operand| operand)
    }

    /// Its name in the listing.
    pub fn name(&self) -> &'static str {
        match self {
            Self::OpenProvider { .. } => "open_provider",
            Self::CloseProvider { .. } => "close_provider",
            Self::Prior { .. } => "prior",
            Self::AlreadyDeposed { .. } => "already_deposed",
            Self::ChangeAddr { .. } => "change_addr",
            Self::Desired { .. } => "desired",
            Self::FinalPlan { .. } => "final_plan",
            Self::Apply { .. } => "apply",
            Self::Depose { .. } => "depose",
            Self::Forget { .. } => "forget",
            Self::ReadData { .. } => "read_data",
            Self::OpenEphemeral { .. } => "open_ephemeral",
            Self::CloseEphemeral { .. } => "close_ephemeral",
            Self::Evaluate { .. } => "evaluate",
            Self::Check { .. } => "check",
            Self::Wait => "wait",
        }
    }
}
