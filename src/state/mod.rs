//! What is known to exist: objects in memory, tfstate v4, the journal, stores and locks.
//!
//! A [`State`] is a value. It is kept in a [`Store`], as an ordinary tfstate file with a journal beside
//! it, and a [`Backend`] finds the store that a configuration names.

mod backend;
mod checks;
#[cfg(all(test, feature = "hcl", feature = "sim"))]
mod crash_tests;
mod edit;
mod fingerprint;
mod journal;
mod ledger;
mod model;
mod object;
mod objects;
mod pending;
mod store;
mod tfstate;

pub(crate) use backend::store_for;
pub use backend::{Backend, BackendBlock};
/// Shared bytes, as a [`StoreSession`] is given them.
pub use bytes::Bytes;
pub(crate) use checks::{CheckResult, CheckResults, CheckStatus, CheckableAddr, ObjectCheck};
pub(crate) use journal::Record;
pub(crate) use ledger::{Ledger, LedgerOptions, OpenError, Ticket, read};
pub use model::State;
pub use object::Object;
pub(crate) use object::{Dependencies, Extra};
pub use pending::{Operation, Pending};
#[allow(unused_imports)] // CORE
pub(crate) use store::store_identity;
pub use store::{
    FileStore, LockInfo, MemoryStore, Store, StoreCall, StoreError, StoreSession, Stored,
    check_store,
};
