//! What a plan has decided, as plain data: the changes, and the instances that the configuration has.

mod action;
mod change;
mod deferred;
#[cfg(test)]
pub(crate) mod fixture;
mod keys;
mod layout;
mod output;
mod picks;
mod rollout;
mod set;

pub use action::{Action, Reason};
pub use change::{Change, ChangeRef};
pub(crate) use change::{Common, Details, ImportKey};
pub use deferred::Deferred;
pub(crate) use keys::{Keys, key_of};
pub(crate) use layout::{InstanceTree, Layout, ModuleInstanceId, mismatch};
pub use output::OutputChange;
pub(crate) use picks::{Picks, Reader};
pub use rollout::Rollout;
pub use set::Mode;
pub(crate) use set::{ChangeSet, Changes, Links, Reading};
