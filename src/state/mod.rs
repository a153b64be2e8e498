//! What is known to exist: objects in memory, tfstate v4, the journal, stores and locks.
#![allow(unused_variables, missing_docs)]

use crate::addr::{BlockAddr, DeposedKey, InstanceAddr, Name, ObjectAddr, ProviderAddr, Target};
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::{Identity, Private, StartRequest};
use crate::value::{Path, Value};
use futures::future::BoxFuture;
use std::sync::Arc;
use std::time::Duration;

/// Sorted by `Ord`, and shared by all objects that have the same.
pub(crate) type Dependencies = Arc<[BlockAddr]>;

/// One stored object.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub(crate) provider: ProviderAddr,
    /// cty's JSON form under the schema of `schema_version`. Compact, so equal text means an equal value.
    pub(crate) attributes: Arc<str>,
    pub(crate) schema_version: u64,
    pub(crate) sensitive_paths: Box<[Path]>,
    pub(crate) private: Private,
    pub(crate) identity: Option<Arc<Identity>>,
    pub(crate) tainted: bool,
    pub(crate) create_before_destroy: bool,
    pub(crate) dependencies: Dependencies,
    pub(crate) extra: Extra,
}

/// Fields that another tool wrote and that we pass on unread.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extra(Option<Arc<()>>);

/// Objects, root outputs and pending operations. Cloning is constant time (copy on write).
#[derive(Clone, Debug, Default)]
pub struct State(Arc<()>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// A call whose outcome is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pending {
    pub operation: Operation,
    pub address: ObjectAddr,
}

impl State {
    /// Zero, with an empty lineage, if nothing was ever stored.
    pub fn serial(&self) -> u64 {
        todo!()
    }
    pub fn lineage(&self) -> &str {
        todo!()
    }
    /// In address order.
    pub fn objects(&self) -> impl Iterator<Item = (&ObjectAddr, &Object)> {
        [].into_iter()
    }
    pub(crate) fn shared_objects(&self) -> impl Iterator<Item = (&ObjectAddr, &Arc<Object>)> {
        [].into_iter()
    }
    pub(crate) fn get(&self, addr: &ObjectAddr) -> Option<&Arc<Object>> {
        todo!()
    }
    /// A sensitive output's value is marked as a whole.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Value)> {
        [].into_iter()
    }
    pub fn output(&self, name: &str) -> Option<&Value> {
        todo!()
    }
    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        [].into_iter()
    }

    /// The same lineage, serial, outputs and pending operations, with just these objects, in any order.
    pub(crate) fn with_objects(&self, objects: Vec<(ObjectAddr, Arc<Object>)>) -> Self {
        todo!()
    }
    pub(crate) fn set(&mut self, addr: ObjectAddr, object: Option<Arc<Object>>) {
        todo!()
    }
    pub(crate) fn set_output(&mut self, name: Name, value: Option<Value>) {
        todo!()
    }
    pub(crate) fn retain_pending(&mut self, keep: impl FnMut(&Pending) -> bool) {
        todo!()
    }
    /// Changes whenever objects or outputs do, even if another tool forgot to raise the serial.
    /// Stable across a write and a read, and across releases, because saved plans hold it.
    pub(crate) fn fingerprint(&self) -> u64 {
        todo!()
    }

    pub fn from_tfstate(bytes: &[u8]) -> Result<Self, Diagnostic> {
        todo!()
    }
    pub fn to_tfstate(&self) -> String {
        todo!()
    }
}

/// One step of an apply, as the journal holds it. Each is atomic.
#[derive(Clone, Debug)]
pub(crate) enum Record {
    /// A provider is about to be called. With `depose`, the current object is first set aside under that key.
    Intent {
        operation: Operation,
        addr: ObjectAddr,
        depose: Option<DeposedKey>,
    },
    /// The object is now this, or gone; settles the intent of this run at that address, if there is one.
    /// A pending create from an earlier run stays: the object that it may have made is still unaccounted for.
    Outcome {
        addr: ObjectAddr,
        object: Option<Arc<Object>>,
    },
    /// A create left nothing: settles its intent, and makes the deposed object current again.
    Restore {
        addr: InstanceAddr,
        key: DeposedKey,
    },
    Output {
        name: Name,
        value: Option<Value>,
    },
}

/// Where state is kept.
pub trait Store: Send + Sync + 'static {}

/// State that lives as long as the value and its clones.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(());
impl MemoryStore {
    pub fn new() -> Self {
        Self::default()
    }
}
impl Store for MemoryStore {}

/// A tfstate file, with its journal beside it.
#[derive(Clone, Debug)]
pub struct FileStore(());
impl FileStore {
    pub fn new(path: impl Into<std::path::PathBuf>) -> Self {
        todo!()
    }
}
impl Store for FileStore {}

/// The recovered state, with any warnings, without taking the lock or writing anything.
pub(crate) async fn read(store: &dyn Store) -> Result<(State, Diagnostics), Diagnostic> {
    todo!()
}

/// For `terraform_remote_state`: the store that a backend type, configuration and workspace name.
pub(crate) fn store_for(
    kind: &str,
    config: &Value,
    workspace: &str,
    run: &StartRequest,
) -> Result<Arc<dyn Store>, Diagnostic> {
    todo!()
}

pub(crate) struct LedgerOptions {
    /// Shown to whoever finds the lock held, such as "apply".
    pub operation: &'static str,
    /// `None` takes no lock.
    pub lock_timeout: Option<Duration>,
    /// Where what is known is saved if the store cannot be written.
    pub rescue_dir: std::path::PathBuf,
}

#[derive(Debug)]
pub(crate) enum OpenError {
    Locked(Diagnostic),
    Unusable(Diagnostic),
}

/// Waits for one record, and all before it, to be durable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(u64);

/// The locked state and its journal. A spawned writer does the I/O. Dropping the last clone without
/// `close` still folds the journal and releases the lock.
#[derive(Clone)]
pub(crate) struct Ledger(Arc<()>);

impl Ledger {
    /// Locks, loads, and folds in what a crash left. Intents with no outcome become pending.
    pub async fn open(
        store: Arc<dyn Store>,
        options: LedgerOptions,
    ) -> Result<(Self, Diagnostics), OpenError> {
        todo!()
    }
    /// Everything recorded so far, durable or not.
    pub fn state(&self) -> State {
        todo!()
    }
    /// Makes this the state, keeping lineage and serial ours, and returns once that is durable.
    /// Writes nothing if nothing differs, and is cheap if little does.
    pub async fn replace(&self, state: State) -> Result<(), Diagnostic> {
        todo!()
    }
    /// Applies a record in memory and queues it for the journal. Never blocks, and works after a failure too.
    pub fn record(&self, record: Record) -> Ticket {
        todo!()
    }
    /// One sync serves all who wait. Once it has failed, it fails for good.
    pub async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        todo!()
    }
    /// Whether the store has failed for good, so that no further change may start.
    pub fn has_failed(&self) -> bool {
        todo!()
    }
    /// Ends a run: folds the journal into the state file, and makes intents with no outcome pending.
    /// If the store cannot be written, saves the state in the rescue folder and names that file in the error.
    pub async fn checkpoint(&self) -> Result<(), Diagnostic> {
        todo!()
    }
    /// Checkpoints if anything is unfolded, and unlocks.
    pub async fn close(self) -> Result<(), Diagnostic> {
        todo!()
    }
}
