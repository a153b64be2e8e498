//! Locks and loads a store.

use super::writer::Writer;
use super::{Ledger, Memory, Progress, SharedMemory, closed, compute};
use crate::diag::{Diagnostic, Diagnostics};
use crate::state::journal::{Recovered, Tally, recover};
use crate::state::{LockInfo, State, Store, StoreError, StoreSession, Stored};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep};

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
    Locked(Diagnostic),
    Unusable(Diagnostic),
}

type Opened = Result<(Ledger, Diagnostics), OpenError>;

impl Ledger {
    /// Locks, loads, and folds in what a crash left. Intents with no outcome become pending.
    pub async fn open(store: Arc<dyn Store>, options: LedgerOptions) -> Opened {
        // In a task, so that a lock taken for a caller who has gone is still released.
        let (answer, answered) = oneshot::channel();
        tokio::spawn(async move {
            let opened = open(store, options, || answer.is_closed()).await;
            _ = answer.send(opened);
        });
        answered.await.unwrap_or_else(|_| Err(OpenError::Unusable(closed())))
    }
}

async fn open(
    store: Arc<dyn Store>,
    options: LedgerOptions,
    is_abandoned: impl Fn() -> bool,
) -> Opened {
    let timeout = options.lock_timeout.filter(|_| store.can_lock());
    let mut session = match timeout {
        Some(timeout) => lock(&*store, &options.operation, timeout, is_abandoned).await?,
        None => store
            .open(None)
            .await
            .map_err(|error| OpenError::Unusable(cannot_open(&*store, &error)))?,
    };
    let mut recovered = match interpret(&*store, session.load().await).await {
        Ok(recovered) => recovered,
        Err(error) => {
            _ = session.close().await;
            return Err(OpenError::Unusable(error));
        }
    };
    let warnings = std::mem::take(&mut recovered.warnings);
    // Without the lock, the journal may be that of a run that is still going.
    let folds_now = recovered.needs_fold && timeout.is_some();
    let tally = Tally { state: recovered.state.clone(), ..Tally::default() };
    let memory = SharedMemory(Arc::new(Mutex::new(Memory { tally, ..Memory::default() })));
    let (progress_out, progress) = watch::channel(Progress::default());
    let mut writer =
        Writer::new(store, session, recovered, memory.clone(), progress_out, options.rescue_dir);
    if folds_now && let Err(error) = writer.fold_recovered().await {
        _ = writer.unlock().await;
        return Err(OpenError::Unusable(error));
    }
    let (requests, inbox) = mpsc::unbounded_channel();
    tokio::spawn(writer.serve(inbox));
    Ok((Ledger { memory, progress, requests }, warnings))
}

async fn lock(
    store: &dyn Store,
    operation: &str,
    timeout: Duration,
    is_abandoned: impl Fn() -> bool,
) -> Result<Box<dyn StoreSession>, OpenError> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(20));
    loop {
        let error = match store.open(Some(LockInfo::new(operation))).await {
            Ok(session) => return Ok(session),
            Err(error) if error.is_locked() => error,
            Err(error) => return Err(OpenError::Unusable(cannot_open(store, &error))),
        };
        let left = timeout.saturating_sub(started.elapsed());
        if left.is_zero() || is_abandoned() {
            return Err(OpenError::Locked(Diagnostic::error("Error acquiring the state lock").with_detail(format!(
                "Cannot use {}: {error}.\n\nWait for that run to end, or let -lock-timeout=DURATION do the waiting. \
                     If it has died and left its lock behind, run \"opgraph force-unlock ID\".",
                store.location()
            ))));
        }
        sleep(pause.mul_f64(0.5 + fastrand::f64()).min(left)).await;
        pause = (pause * 2).min(Duration::from_secs(1));
    }
}

fn cannot_open(store: &dyn Store, error: &StoreError) -> Diagnostic {
    Diagnostic::error("Cannot open the state")
        .with_detail(format!("Cannot use {}: {error}.", store.location()))
}

async fn interpret(
    store: &dyn Store,
    loaded: Result<Stored, StoreError>,
) -> Result<Recovered, Diagnostic> {
    const BYTES_PER_OBJECT: usize = 300;
    let (found, location) = (loaded.map_err(|error| cannot_open(store, &error))?, store.location());
    compute((found.state.len() + found.journal.len()) / BYTES_PER_OBJECT, move || {
        recover(&found, &location)
    })
    .await
}

/// The recovered state, with any warnings, without taking the lock or writing anything.
pub(crate) async fn read(store: &dyn Store) -> Result<(State, Diagnostics), Diagnostic> {
    let mut outcome =
        interpret(store, Ok(store.load().await.map_err(|e| cannot_open(store, &e))?)).await;
    // A run that folds its journal between our two reads looks like damage, or like another tool.
    for _ in 0..2 {
        if outcome.as_ref().is_ok_and(|recovered| !recovered.is_overtaken) {
            break;
        }
        sleep(Duration::from_millis(20)).await;
        outcome = interpret(store, store.load().await).await;
    }
    outcome.map(|recovered| (recovered.state, recovered.warnings))
}
