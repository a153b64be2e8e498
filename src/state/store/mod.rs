//! Places that keep a state and its journal. They move bytes, and understand none of them.

mod contract;
mod error;
pub(super) mod file;
mod lock_info;
mod memory;

pub use contract::check_store;
pub use error::StoreError;
pub use file::FileStore;
pub use lock_info::LockInfo;
pub use memory::MemoryStore;

use super::StateText;
use bytes::Bytes;
use futures::future::BoxFuture;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// A call to a store that is in progress.
pub type StoreCall<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Where one state is kept: a state file, a journal, and a lock on the two.
///
/// Implement it to keep state somewhere else, and test the result with [`check_store`].
///
/// # Cancel safety
///
/// The engine runs every call to its end, except for [`load`](Self::load).
pub trait Store: Send + Sync + 'static {
    /// Names the store in messages, so it must hold no secret.
    fn location(&self) -> String;

    /// Tells this store from every other, so that a plan made for it is refused elsewhere. It is saved
    /// in plans, so it must hold no secret, and be the same in every process and release. `None`, the
    /// default, binds a plan only to the state's content.
    fn identity(&self) -> Option<String> {
        None
    }

    /// Reads the state and the journal without taking the lock or writing anything.
    fn load(&self) -> StoreCall<'_, Stored>;

    /// Takes the lock, without waiting for it, and begins a session. If the lock is held, the error is
    /// [`StoreError::locked`]. With `None`, begins a session that neither takes nor heeds the lock.
    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>>;

    /// Breaks the lock with this id, whose holder has died. That holder's session must fail from then on.
    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        let refusal =
            format!("the lock {id:?} cannot be broken: it ends when the run that holds it does");
        Box::pin(async { Err(StoreError::failed(refusal)) })
    }

    /// Whether the store has a lock. If not, every session is opened with `None`.
    fn can_lock(&self) -> bool {
        true
    }

    /// Whether the state and the journal are one document, so that an append would cost as much as a
    /// checkpoint. The engine then only checkpoints, each time with a state whose serial is higher.
    fn is_one_document(&self) -> bool {
        false
    }

    /// For how long a write that fails with [`StoreError::unavailable`] is tried again.
    fn patience(&self) -> Duration {
        Duration::from_secs(30)
    }
}

/// The right to write to a [`Store`]. Its first call is [`load`](Self::load).
///
/// A write that returns `Ok` must survive a crash or a loss of power. One that fails may have happened in
/// part; it is then repeated with the same bytes, or followed by a checkpoint, and must not count twice.
/// A session that has lost its lock must refuse to write.
pub trait StoreSession: Send + Sync + 'static {
    /// Reads the state and the journal.
    fn load(&mut self) -> StoreCall<'_, Stored>;

    /// Adds a line of UTF-8 text to the end of the journal. A crash may leave any part of it.
    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()>;

    /// Replaces the state, if one is given, and then the journal. A crash may fall between the two, but
    /// must leave each whole, either old or new. The state is UTF-8 text.
    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()>;

    /// The same, with a state that can be written piece by piece. The engine calls this whenever it has a
    /// state to store. By default it gives the whole text to [`checkpoint`](Self::checkpoint).
    fn checkpoint_streamed(&mut self, state: StateText, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async { self.checkpoint(Some(state.into_bytes().await), journal).await })
    }

    /// For a store that keeps a copy of the state from before a session: keep this one instead of the
    /// stored bytes. It is the same state, under the encryption that is to be used from now on.
    fn set_backup(&mut self, state: Bytes) -> StoreCall<'_, ()> {
        drop(state);
        Box::pin(async { Ok(()) })
    }

    /// Releases the lock.
    fn close(self: Box<Self>) -> StoreCall<'static, ()>;
}

/// What a store holds. Both parts are empty at first.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// The state of the last checkpoint.
    pub state: Vec<u8>,
    /// The journal of the last checkpoint, followed by all that was appended since.
    pub journal: Vec<u8>,
    /// Why the journal was left out, if the reader has no right to it.
    pub(crate) journal_denied: Option<StoreError>,
}

impl Stored {
    /// A state and its journal.
    pub fn new(state: Vec<u8>, journal: Vec<u8>) -> Self {
        Self { state, journal, journal_denied: None }
    }

    /// A state whose journal the reader has no right to. It is used, with a warning. A session that loads
    /// this must not write over a journal that it has not seen.
    pub fn without_journal(state: Vec<u8>, cause: StoreError) -> Self {
        Self { state, journal: Vec::new(), journal_denied: Some(cause) }
    }
}

impl fmt::Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stored({} bytes of state, {} of journal)", self.state.len(), self.journal.len())
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn location(&self) -> String {
        S::location(self)
    }

    fn identity(&self) -> Option<String> {
        S::identity(self)
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        S::load(self)
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        S::open(self, lock)
    }

    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        S::force_unlock(self, id)
    }

    fn can_lock(&self) -> bool {
        S::can_lock(self)
    }

    fn is_one_document(&self) -> bool {
        S::is_one_document(self)
    }

    fn patience(&self) -> Duration {
        S::patience(self)
    }
}

/// The identity that a saved plan holds. A file is named from the stack's folder, so that the plan
/// still applies when the whole folder has moved, as it does between the jobs of a pipeline.
pub(crate) fn store_identity(store: &dyn Store, base_dir: &Path) -> Option<String> {
    let identity = store.identity()?;
    Some(file::relative_identity(&identity, base_dir).unwrap_or(identity))
}
