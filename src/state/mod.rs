//! What is known to exist: objects in memory, tfstate v4, the journal, stores and locks.
//!
//! A [`State`] is a value. It is kept in a [`Store`], as an ordinary tfstate file with a journal beside
//! it, and a [`Backend`] finds the store that a configuration names. An [`Inventory`] makes a state of
//! objects that already exist.

mod backoff;
mod blocking;
mod checks;
mod codec;
mod edit;
mod fingerprint;
mod index;
mod inventory;
mod journal;
mod ledger;
mod model;
mod object;
mod objects;
mod pending;
mod progress;
mod replace_provider;
mod store;
#[cfg(all(test, feature = "hcl", feature = "sim"))]
mod tests;
mod text;
mod tfstate;

pub use crate::backend::{Backend, BackendBlock, Backends, Workspaces};
#[cfg(feature = "encryption")]
pub use crate::backend::{DataKey, Encryption, KeyProvider};
/// Shared bytes, as a [`StoreSession`] is given them.
pub use bytes::Bytes;
pub use inventory::{Inventory, InventoryObject};
pub use model::State;
pub use object::Object;
pub use pending::{Operation, Pending};
pub use store::{
    FileStore, LockInfo, MemoryStore, Store, StoreCall, StoreError, StoreSession, Stored,
    check_store,
};
pub use text::StateText;

pub(crate) use backoff::Backoff;
pub(crate) use blocking::blocking;
pub(crate) use checks::{CheckResult, CheckResults, CheckStatus, CheckableAddr, ObjectCheck};
#[cfg(feature = "encryption")]
pub(crate) use codec::Decoded;
pub(crate) use codec::{Codec, Encoder, Plain};
pub(crate) use journal::Record;
pub(crate) use ledger::{Ledger, LedgerOptions, OpenError, Ticket, read};
pub(crate) use object::{Attached, Dependencies, Extra};
pub(crate) use progress::{Done, Made, Mark, PlanProgress};
pub(crate) use store::store_identity;
