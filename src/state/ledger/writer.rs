//! The one task that writes to a store.

use super::{Progress, Request, SharedMemory, compute, rescue};
use crate::addr::Name;
use crate::diag::Diagnostic;
use crate::state::journal::{Entry, Recovered, Tally, encode};
use crate::state::{Operation, State, Store, StoreError, StoreSession};
use bytes::Bytes;
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};

/// How long a record that nobody waits for may stay in memory.
const LINGER: Duration = Duration::from_millis(50);
/// The least time between a change and the fold that puts it in the state file.
const FOLD_INTERVAL: Duration = Duration::from_secs(5);
/// Larger states wait longer, so that folding stays a small share of a run however long it is.
const FOLD_INTERVAL_PER_OBJECT: Duration = Duration::from_micros(25);

/// What the stored journal holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Journal {
    Empty,
    /// Pending operations alone.
    Folded,
    /// Records of ours.
    Growing,
    /// What an interrupted run left, which must be folded before anything is added.
    Inherited,
}

#[derive(Clone)]
enum Write {
    Append(Bytes),
    Checkpoint { state: Option<Bytes>, journal: Bytes },
}

pub(super) struct Writer {
    store: Arc<dyn Store>,
    session: Box<dyn StoreSession>,
    memory: SharedMemory,
    progress: watch::Sender<Progress>,
    rescue_dir: PathBuf,
    /// What the state file and the journal's base hold.
    stored: Tally,
    lineage: Name,
    journal: Journal,
    mended_journal: Option<Bytes>,
    /// Whether the state file must be written even if its objects and outputs are the same.
    is_pushed: bool,
    /// Whether recovering the stored journal would change the state, and so raise its serial.
    has_journaled_change: bool,
    failure: Option<StoreError>,
    /// The last ticket whose changes were saved in a rescue file, and the error that names it.
    rescued: Option<(u64, Diagnostic)>,
    flush_at: Option<Instant>,
    fold_at: Option<Instant>,
    last_fold_took: Duration,
    sync_time: Duration,
}

impl Writer {
    pub fn new(
        store: Arc<dyn Store>,
        session: Box<dyn StoreSession>,
        found: Recovered,
        memory: SharedMemory,
        progress: watch::Sender<Progress>,
        rescue_dir: PathBuf,
    ) -> Self {
        let journal = match (found.needs_fold, found.has_journal) {
            (true, _) => Journal::Inherited,
            (false, true) => Journal::Folded,
            (false, false) => Journal::Empty,
        };
        Self {
            store,
            session,
            memory,
            progress,
            rescue_dir,
            stored: Tally { state: found.stored.with_pending_of(&found.state), ..Tally::default() },
            lineage: found.lineage,
            journal,
            mended_journal: found.mended_journal,
            is_pushed: false,
            has_journaled_change: false,
            failure: None,
            rescued: None,
            flush_at: None,
            fold_at: None,
            last_fold_took: Duration::ZERO,
            sync_time: Duration::ZERO,
        }
    }

    pub async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Request>) {
        let answer = loop {
            let request = match self.flush_at.into_iter().chain(self.fold_at).min() {
                Some(due) if due <= Instant::now() => None,
                Some(due) => timeout_at(due, inbox.recv()).await.ok(),
                None => Some(inbox.recv().await),
            };
            match request {
                None => self.flush().await,
                Some(Some(Request::Queued)) => {
                    _ = self.flush_at.get_or_insert(Instant::now() + LINGER)
                }
                Some(Some(Request::Flush(ticket)))
                    if ticket.0 <= self.progress.borrow().durable => {}
                Some(Some(Request::Flush(_))) => {
                    // Lets the other calls that are ready join this batch.
                    tokio::task::yield_now().await;
                    self.flush().await;
                }
                Some(Some(Request::Checkpoint(answer))) => _ = answer.send(self.checkpoint().await),
                Some(Some(Request::Overwrite(state, answer))) => {
                    _ = answer.send(self.overwrite(state).await)
                }
                Some(Some(Request::Close(answer))) => break Some(answer),
                Some(None) => break None,
            }
        };
        let saved =
            if self.rescue_is_current().is_some() { Ok(()) } else { self.checkpoint().await };
        let has_failed = self.failure.is_some();
        let unlocked = self.unlock().await;
        match (answer, saved.and(if has_failed { Ok(()) } else { unlocked })) {
            (Some(answer), outcome) => _ = answer.send(outcome),
            (None, Err(error)) => tracing::error!(%error, "the state could not be closed"),
            (None, Ok(())) => {}
        }
    }

    pub async fn unlock(self) -> Result<(), Diagnostic> {
        self.session.close().await.map_err(|error| {
            Diagnostic::error("Error releasing the state lock")
                .with_detail(format!("Cannot unlock {}: {error}.", self.store.location()))
        })
    }

    pub async fn fold_recovered(&mut self) -> Result<(), Diagnostic> {
        tracing::info!(
            store = self.store.location(),
            "recovering the journal of an interrupted run"
        );
        self.fold().await.map_err(|error| self.cannot_write(&error))
    }

    /// Makes all that is queued durable, in the journal or, if it is time, in the state file.
    async fn flush(&mut self) {
        self.flush_at = None;
        if self.failure.is_some() {
            return self.memory.lock().queue.clear();
        }
        let folds = self.journal == Journal::Inherited
            || self.fold_at.is_some_and(|at| at <= Instant::now());
        if let Err(error) = if folds { self.fold().await } else { self.append_queue().await } {
            self.fail(error);
        }
    }

    fn take_queue(&self) -> (Vec<Entry>, u64) {
        let mut memory = self.memory.lock();
        memory.requested = memory.issued;
        (std::mem::take(&mut memory.queue), memory.issued)
    }

    async fn append_queue(&mut self) -> Result<(), StoreError> {
        let (entries, ticket) = self.take_queue();
        if !entries.is_empty() {
            self.append(entries).await?;
            let objects =
                u32::try_from(self.memory.lock().tally.state.objects.len()).unwrap_or(u32::MAX);
            let interval =
                (FOLD_INTERVAL + FOLD_INTERVAL_PER_OBJECT * objects).max(self.last_fold_took * 10);
            self.fold_at.get_or_insert(Instant::now() + interval);
        }
        self.progress.send_modify(|progress| {
            (progress.durable, progress.sync_time) = (ticket, self.sync_time)
        });
        Ok(())
    }

    async fn append(&mut self, mut entries: Vec<Entry>) -> Result<(), StoreError> {
        if matches!(self.journal, Journal::Empty | Journal::Folded) {
            let (stored, lineage) = (self.stored.clone(), self.lineage.clone());
            entries.insert(
                0,
                Entry::Base(
                    compute(stored.state.objects.len(), move || stored.base(&lineage)).await,
                ),
            );
            self.journal = Journal::Growing;
        }
        let is_change = entries.iter().any(Entry::changes_state);
        let frame = compute(entries.len(), move || encode(&entries)).await;
        let began = Instant::now();
        self.write(Write::Append(frame)).await?;
        self.sync_time = began.elapsed();
        self.has_journaled_change |= is_change;
        Ok(())
    }

    /// Writes the state file, and leaves in the journal only what that cannot hold.
    async fn fold(&mut self) -> Result<(), StoreError> {
        let started = Instant::now();
        (self.flush_at, self.fold_at) = (None, None);
        let (mut tally, ticket) = {
            let mut memory = self.memory.lock();
            memory.queue = Vec::new();
            memory.requested = memory.issued;
            (memory.tally.clone(), memory.issued)
        };
        // After a failed write, nobody knows which state the store holds.
        let has_changed = self.is_pushed
            || self.failure.is_some()
            || !tally.state.same_content(&self.stored.state);
        if has_changed && !self.is_pushed {
            tally.state.serial = self.stored.state.serial.saturating_add(1);
            tally.state.lineage = self.lineage.clone();
        } else if !has_changed {
            (tally.state.serial, tally.state.lineage) =
                (self.stored.state.serial, self.stored.state.lineage.clone());
        }
        let is_current = matches!(self.journal, Journal::Empty | Journal::Folded)
            && (&tally.state.unsettled, &tally.running)
                == (&self.stored.state.unsettled, &self.stored.running);
        if has_changed || !is_current {
            self.store_tally(&tally, has_changed).await?;
        }
        {
            let state = &mut self.memory.lock().tally.state;
            (state.serial, state.lineage) = (tally.state.serial, tally.state.lineage.clone());
        }
        self.has_journaled_change = false;
        (self.stored, self.is_pushed, self.last_fold_took) = (tally, false, started.elapsed());
        self.progress.send_modify(|progress| progress.durable = ticket);
        Ok(())
    }

    async fn store_tally(&mut self, tally: &Tally, has_changed: bool) -> Result<(), StoreError> {
        let (is_settled, lineage, copy) = (tally.is_settled(), self.lineage.clone(), tally.clone());
        let needs_base = !is_settled || self.journal != Journal::Empty;
        let (state, base) = compute(tally.state.objects.len(), move || {
            let state = has_changed.then(|| copy.state.to_tfstate().into());
            (state, needs_base.then(|| copy.base(&lineage)))
        })
        .await;
        // After a failed write, nobody knows how the journal ends, so nothing can be added to it.
        if let Some(base) = base.clone().filter(|_| has_changed && self.failure.is_none()) {
            if let Some(journal) = self.mended_journal.take() {
                self.journal = if journal.is_empty() { Journal::Empty } else { self.journal };
                self.write(Write::Checkpoint { state: None, journal }).await?;
            }
            self.append(vec![Entry::Fold(base)]).await?;
        }
        let journal = base
            .filter(|_| !is_settled)
            .map_or_else(Bytes::new, |base| encode(&[Entry::Base(base)]));
        self.write(Write::Checkpoint { state, journal }).await?;
        self.journal = if is_settled { Journal::Empty } else { Journal::Folded };
        self.mended_journal = None;
        Ok(())
    }

    /// Tries again for as long as the store's patience lasts.
    async fn write(&mut self, write: Write) -> Result<(), StoreError> {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let attempt = AssertUnwindSafe(async {
                match write.clone() {
                    Write::Append(frame) => self.session.append(frame).await,
                    Write::Checkpoint { state, journal } => {
                        self.session.checkpoint(state, journal).await
                    }
                }
            });
            // An embedder's store that panics must not take what we know down with it.
            let outcome = attempt
                .catch_unwind()
                .await
                .unwrap_or_else(|_| Err(StoreError::failed("it panicked")));
            let Err(error) = outcome else { return Ok(()) };
            if !error.is_temporary()
                || self.failure.is_some()
                || started.elapsed() >= self.store.patience()
            {
                return Err(error);
            }
            tracing::warn!(%error, "the state could not be written; trying again");
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    fn fail(&mut self, error: StoreError) {
        let diagnostic = self.cannot_write(&error);
        self.progress.send_modify(|progress| _ = progress.failure.get_or_insert(diagnostic));
        (self.failure, self.fold_at) = (Some(error), None);
    }

    fn cannot_write(&self, error: &StoreError) -> Diagnostic {
        Diagnostic::error("Cannot write the state")
            .with_detail(format!("Cannot write to {}: {error}.", self.store.location()))
    }

    async fn checkpoint(&mut self) -> Result<(), Diagnostic> {
        let issued = {
            let mut memory = self.memory.lock();
            memory.tally.end_run();
            memory.issued
        };
        if issued == 0 && !self.is_pushed {
            return Ok(());
        }
        // A store that was only out of reach gets one more chance.
        let outcome = match self.failure.clone().filter(|error| !error.is_temporary()) {
            Some(error) => Err(error),
            None => self.fold().await,
        };
        let Err(error) = outcome else { return Ok(()) };
        let diagnostic = self.cannot_write(&error);
        self.fail(error);
        if let Some(reported) = self.rescue_is_current() {
            return Err(reported);
        }
        let mut state = self.memory.lock().tally.state.clone();
        // Just above the serial that recovering the journal will give: a push is accepted after that, and
        // refused once another run has changed the state.
        state.serial =
            self.stored.state.serial.saturating_add(1 + u64::from(self.has_journaled_change));
        state.lineage = self.lineage.clone();
        let diagnostic = rescue::save(state, self.rescue_dir.clone(), diagnostic).await;
        self.rescued = Some((issued, diagnostic.clone()));
        Err(diagnostic)
    }

    fn rescue_is_current(&self) -> Option<Diagnostic> {
        self.rescued
            .clone()
            .filter(|(ticket, _)| *ticket == self.memory.lock().issued)
            .map(|(_, error)| error)
    }

    async fn overwrite(&mut self, pushed: State) -> Result<(), Diagnostic> {
        let ours = self.memory.lock().tally.state.clone();
        let mut pushed = pushed.with_pending_of(&ours);
        if pushed.lineage.is_empty() {
            pushed.lineage = self.lineage.clone();
        }
        if pushed.lineage == ours.lineage && pushed.serial <= ours.serial {
            if pushed.same_content(&ours) {
                return Ok(());
            }
            pushed.serial = ours.serial.saturating_add(1);
        }
        let objects = pushed.objects.clone();
        let is_new = |addr| objects.contains_key(&addr) && ours.get(&addr).is_none();
        pushed.retain_pending(|call| {
            call.operation != Operation::Create || !is_new(call.address.clone())
        });
        (self.lineage, self.is_pushed, self.rescued) = (pushed.lineage.clone(), true, None);
        self.memory.lock().tally.state = pushed;
        self.checkpoint().await
    }
}
