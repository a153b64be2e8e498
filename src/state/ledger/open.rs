//! Locks and loads a store.

use super::connection::Connection;
use super::memory::SharedMemory;
use super::storage::Storage;
use super::writer::Writer;
use super::{Ledger, closed};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::state::journal::{LiveState, Process, Recovered, recover};
use crate::state::{
    Backoff, Codec, Encoder, LockInfo, State, Store, StoreError, StoreSession, blocking,
};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

/// How often, and after how long, a reader without the lock looks again at what seems wrong.
const REREADS: usize = 2;
const REREAD_PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct LedgerOptions {
    /// Shown to whoever finds the lock held, such as "apply".
    pub operation: String,
    /// `None` takes no lock.
    pub lock_timeout: Option<Duration>,
    /// Where what is known is saved if the store cannot be written.
    pub rescue_dir: PathBuf,
}

#[derive(Debug)]
pub(crate) enum OpenError {
    Locked(Diagnostic, Option<Box<LockInfo>>),
    Unusable(Diagnostic),
}

impl From<Diagnostic> for OpenError {
    fn from(error: Diagnostic) -> Self {
        Self::Unusable(error)
    }
}

type Opened = Result<(Ledger, Diagnostics), OpenError>;

impl Ledger {
    /// Locks, loads, and merges in what a crash left. Intents with no outcome become pending.
    pub async fn open(
        store: Arc<dyn Store>,
        codec: Arc<dyn Codec>,
        options: LedgerOptions,
    ) -> Opened {
        // In a task, so that a lock taken for a caller who has gone is still released.
        let (answer, answered) = oneshot::channel();
        tokio::spawn(async move {
            let opened = open(store, &*codec, options, || answer.is_closed()).await;
            _ = answer.send(opened);
        });
        answered.await.map_err(|_| closed())?
    }
}

async fn open(
    store: Arc<dyn Store>,
    codec: &dyn Codec,
    options: LedgerOptions,
    is_abandoned: impl Fn() -> bool,
) -> Opened {
    let LedgerOptions { operation, lock_timeout, rescue_dir } = options;
    let (note, process) = blocking(move || (LockInfo::new(&operation), Process::current())).await;
    let mut session = match lock_timeout {
        Some(timeout) if store.can_lock() => lock(&*store, note, timeout, is_abandoned).await?,
        _ => store.open(None).await.map_err(|error| cannot_open(&*store, &error))?,
    };
    let (mut recovered, encoder) = match load(&*store, &mut *session, codec).await {
        Ok(loaded) => loaded,
        Err(error) => {
            _ = session.close().await;
            return Err(error.into());
        }
    };
    // Where there is no lock, only its heartbeat says whether the journal's run is over.
    let takes_over = recovered.is_unfinished
        && lock_timeout.is_some()
        && (store.can_lock() || !recovered.is_alive);
    let warnings = std::mem::take(&mut recovered.warnings);
    let memory = SharedMemory::new(LiveState::new(recovered.state.clone()));
    let storage = Storage::new(Connection { store, session, encoder }, recovered);
    let mut writer = Writer::new(storage, memory.clone(), process, rescue_dir);
    if takes_over {
        writer = writer.recovered().await?;
    }
    let progress = writer.progress();
    let (requests, inbox) = mpsc::unbounded_channel();
    tokio::spawn(writer.serve(inbox));
    Ok((Ledger { memory, progress, requests }, warnings))
}

async fn lock(
    store: &dyn Store,
    note: LockInfo,
    timeout: Duration,
    is_abandoned: impl Fn() -> bool,
) -> Result<Box<dyn StoreSession>, OpenError> {
    let mut backoff = Backoff::new(timeout);
    loop {
        let error = match store.open(Some(note.dated_now())).await {
            Ok(session) => return Ok(session),
            Err(error) if error.is_locked() => error,
            Err(error) => return Err(cannot_open(store, &error).into()),
        };
        if is_abandoned() || !backoff.wait().await {
            let locked = Code::StateLocked.error("Error acquiring the state lock");
            let detail = format!("Cannot use {}: {error}.", store.location());
            let holder = error.holder().cloned().map(Box::new);
            return Err(OpenError::Locked(locked.with_detail(detail), holder));
        }
    }
}

async fn load(
    store: &dyn Store,
    session: &mut dyn StoreSession,
    codec: &dyn Codec,
) -> Result<(Recovered, Arc<dyn Encoder>), Diagnostic> {
    let found = session.load().await.map_err(|error| cannot_open(store, &error))?;
    let recovered = recover(found, codec, store.location()).await?;
    recovered.state.check_upgraded()?;
    Ok((recovered, codec.encoder().await?))
}

fn cannot_open(store: &dyn Store, error: &StoreError) -> Diagnostic {
    Code::StateUnreadable
        .error("Cannot open the state")
        .with_detail(format!("Cannot use {}: {error}.", store.location()))
        .retryable(error.is_temporary())
}

/// The recovered state, with any warnings, without taking the lock or writing anything.
pub(crate) async fn read(
    store: &dyn Store,
    codec: &dyn Codec,
) -> Result<(State, Diagnostics), Diagnostic> {
    let mut rereads = 0;
    loop {
        let found = store.load().await.map_err(|error| cannot_open(store, &error))?;
        let outcome = recover(found, codec, store.location()).await;
        // A checkpoint between the store's two reads looks like damage, or like another tool.
        let is_sound = outcome.as_ref().is_ok_and(|recovered| !recovered.is_overtaken);
        if is_sound || rereads == REREADS {
            return outcome.map(|recovered| (recovered.state, recovered.warnings));
        }
        rereads += 1;
        sleep(REREAD_PAUSE).await;
    }
}
