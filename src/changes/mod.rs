//! What a plan has decided, as plain data: the changes, and the instances that the configuration has.

mod action;
mod change;
#[cfg(test)]
pub(crate) mod fixture;
mod keys;
mod layout;
mod output;
mod set;

pub use action::{Action, Reason};
pub use change::{Change, ChangeRef};
pub(crate) use change::{Details, ImportKey};
pub(crate) use keys::{Keys, key_of};
pub(crate) use layout::{InstanceTree, Layout, ModuleInstanceId, mismatch};
pub use output::OutputChange;
pub use set::Mode;
pub(crate) use set::{ChangeSet, Changes, Links, Reading};
