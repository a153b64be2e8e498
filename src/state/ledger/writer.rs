//! The one task that writes to a store. It decides when to write; [`Storage`] knows what.
//!
//! It is [`Phase::Writing`] until a write fails for good. From then on it writes only when asked for a
//! checkpoint, and saves a rescue file if that fails too.

use super::memory::{Progress, SharedMemory, Ticket};
use super::rescue;
use super::schedule::{Chore, Schedule};
use super::storage::{Numbering, Storage};
use crate::addr::Name;
use crate::diag::Diagnostic;
use crate::state::blocking::compute;
use crate::state::journal::{Entry, Heartbeat, Process};
use crate::state::{Operation, State, StoreError};
use std::path::PathBuf;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout_at};

pub(super) type Answer = oneshot::Sender<Result<(), Diagnostic>>;

pub(super) enum Request {
    /// The queue is no longer empty.
    Queued,
    /// Someone waits for this ticket.
    Flush(Ticket),
    Checkpoint(Answer),
    Overwrite(State, Answer),
    Close(Answer),
}

enum Phase {
    Writing,
    Failed(StoreError),
    /// All up to `ticket` is in a rescue file, which `report` names.
    Rescued {
        error: StoreError,
        ticket: Ticket,
        report: Diagnostic,
    },
}

enum Wakeup {
    Chore(Chore),
    Request(Request),
    /// Every handle has been dropped.
    Abandoned,
}

pub(super) struct Writer {
    storage: Storage,
    memory: SharedMemory,
    progress: watch::Sender<Progress>,
    phase: Phase,
    schedule: Schedule,
    process: Option<Process>,
    rescue_dir: PathBuf,
}

impl Writer {
    pub fn new(
        storage: Storage,
        memory: SharedMemory,
        process: Option<Process>,
        rescue_dir: PathBuf,
    ) -> Self {
        Self {
            storage,
            memory,
            progress: watch::Sender::new(Progress::default()),
            phase: Phase::Writing,
            schedule: Schedule::new(),
            process,
            rescue_dir,
        }
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    /// Merges the journal of an interrupted run into the state file. If that fails, unlocks.
    pub async fn recovered(mut self) -> Result<Self, Diagnostic> {
        let store = self.storage.connection.store.location();
        tracing::info!(store, "recovering the journal of an interrupted run");
        let Err(error) = self.checkpoint(Numbering::Next).await else { return Ok(self) };
        let error = self.storage.connection.cannot_write(&error);
        _ = self.storage.connection.close().await;
        Err(error)
    }

    pub async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Request>) {
        loop {
            match self.wake(&mut inbox).await {
                Wakeup::Chore(chore) => self.attend(chore).await,
                Wakeup::Request(Request::Queued) => self.schedule.queued(),
                Wakeup::Request(Request::Flush(ticket)) => {
                    if ticket > self.progress.borrow().durable {
                        // Lets the other calls that are ready join this batch.
                        tokio::task::yield_now().await;
                        self.attend(Chore::Flush).await;
                    }
                }
                Wakeup::Request(Request::Checkpoint(answer)) => {
                    _ = answer.send(self.end_run().await);
                }
                Wakeup::Request(Request::Overwrite(state, answer)) => {
                    _ = answer.send(self.overwrite(state).await);
                }
                Wakeup::Request(Request::Close(answer)) => {
                    _ = answer.send(self.close().await);
                    return;
                }
                Wakeup::Abandoned => {
                    if let Err(error) = self.close().await {
                        tracing::error!(%error, "the state could not be closed");
                    }
                    return;
                }
            }
        }
    }

    async fn wake(&self, inbox: &mut mpsc::UnboundedReceiver<Request>) -> Wakeup {
        let request = match self.schedule.next() {
            Some((due, chore)) if due <= Instant::now() => return Wakeup::Chore(chore),
            Some((due, chore)) => match timeout_at(due, inbox.recv()).await {
                Ok(request) => request,
                Err(_) => return Wakeup::Chore(chore),
            },
            None => inbox.recv().await,
        };
        request.map_or(Wakeup::Abandoned, Wakeup::Request)
    }

    async fn attend(&mut self, chore: Chore) {
        if self.failure().is_some() {
            self.schedule = Schedule::new();
            self.memory.lock().queue.clear();
            return;
        }
        let outcome = match chore {
            Chore::Flush if self.storage.can_append() => self.flush().await,
            Chore::Flush | Chore::Checkpoint => self.checkpoint(Numbering::Next).await,
            Chore::Heartbeat => self.beat().await,
        };
        if let Err(error) = outcome {
            self.fail(error);
        }
    }

    /// Appends all that is queued to the journal.
    async fn flush(&mut self) -> Result<(), StoreError> {
        self.schedule.flushed();
        let (mut entries, ticket) = self.memory.lock().take_queue();
        if entries.is_empty() {
            self.progress.send_modify(|progress| progress.durable = ticket);
            return Ok(());
        }
        if self.storage.needs_base() {
            entries.insert(0, Entry::Heartbeat(self.heartbeat()));
        }
        self.storage.append(entries, self.patience()).await?;
        self.schedule.appended(self.memory.lock().live.state.objects.len());
        self.progress.send_modify(|progress| progress.durable = ticket);
        Ok(())
    }

    async fn beat(&mut self) -> Result<(), StoreError> {
        if !self.storage.is_in_mid_run() {
            self.schedule.stop_beating();
            return Ok(());
        }
        if self.storage.is_one_document() {
            return self.checkpoint(Numbering::Next).await;
        }
        let entries = vec![Entry::Heartbeat(self.heartbeat())];
        match self.storage.append(entries, self.patience()).await {
            // No record is at stake, and the store may be back by the time that one is.
            Err(error) if error.is_temporary() => Ok(()),
            outcome => outcome,
        }
    }

    fn heartbeat(&mut self) -> Heartbeat {
        Heartbeat::new(self.process.clone(), self.schedule.beat())
    }

    /// Stores all that is recorded in the state file.
    async fn checkpoint(&mut self, numbering: Numbering) -> Result<(), StoreError> {
        let began = Instant::now();
        let (live, (superseded, ticket)) = {
            let mut memory = self.memory.lock();
            // Whoever made another run's calls has now lost the journal to us.
            memory.live.state.running = Default::default();
            (memory.live.clone(), memory.take_queue())
        };
        drop(superseded);
        let heartbeat = self.heartbeat();
        let stored = self.storage.checkpoint(live, numbering, heartbeat, self.patience()).await?;
        {
            let state = &mut self.memory.lock().live.state;
            state.serial = stored.serial;
            state.lineage = stored.lineage;
        }
        if !self.storage.is_in_mid_run() {
            self.schedule.stop_beating();
        }
        self.schedule.checkpointed(began.elapsed());
        self.progress.send_modify(|progress| progress.durable = ticket);
        Ok(())
    }

    fn failure(&self) -> Option<&StoreError> {
        match &self.phase {
            Phase::Writing => None,
            Phase::Failed(error) | Phase::Rescued { error, .. } => Some(error),
        }
    }

    /// A store that has already used up its patience gets single attempts.
    fn patience(&self) -> Duration {
        match self.phase {
            Phase::Writing => self.storage.connection.store.patience(),
            Phase::Failed(_) | Phase::Rescued { .. } => Duration::ZERO,
        }
    }

    fn fail(&mut self, error: StoreError) {
        let diagnostic = self.storage.connection.cannot_write(&error);
        self.progress.send_modify(|progress| _ = progress.failure.get_or_insert(diagnostic));
        self.schedule = Schedule::new();
        self.phase = Phase::Failed(error);
    }

    /// The error that names a rescue file, if one holds all that is recorded.
    fn rescue_report(&self) -> Option<Diagnostic> {
        match &self.phase {
            Phase::Rescued { ticket, report, .. } if *ticket == self.memory.lock().issued => {
                Some(report.clone())
            }
            _ => None,
        }
    }

    /// Makes the calls that have no outcome pending, and stores everything.
    async fn end_run(&mut self) -> Result<(), Diagnostic> {
        let has_recorded = {
            let mut memory = self.memory.lock();
            memory.live.end_run();
            memory.has_issued_any()
        };
        if !has_recorded && !self.storage.wants_checkpoint() {
            return Ok(());
        }
        self.checkpoint_or_rescue(Numbering::Next).await
    }

    async fn checkpoint_or_rescue(&mut self, numbering: Numbering) -> Result<(), Diagnostic> {
        let outcome = match self.failure() {
            Some(error) if !error.is_temporary() => Err(error.clone()),
            // A store that was only out of reach gets one more chance.
            _ => self.checkpoint(numbering).await,
        };
        let Err(error) = outcome else { return Ok(()) };
        if let Some(report) = self.rescue_report() {
            return Err(report);
        }
        self.fail(error.clone());
        let (mut state, ticket) = {
            let memory = self.memory.lock();
            (memory.live.state.clone(), memory.issued)
        };
        state.serial = self.storage.rescue_serial();
        state.lineage = self.storage.lineage().clone();
        let connection = &self.storage.connection;
        let text = connection.encode_state(state.clone()).await;
        let report =
            rescue::save(&state, text, &self.rescue_dir, connection.cannot_write(&error)).await;
        self.phase = Phase::Rescued { error, ticket, report: report.clone() };
        Err(report)
    }

    async fn overwrite(&mut self, pushed: State) -> Result<(), Diagnostic> {
        let ours = {
            let mut memory = self.memory.lock();
            memory.live.end_run();
            memory.live.state.clone()
        };
        let lineage = self.storage.lineage().clone();
        let size = pushed.objects.len();
        let Some(state) = compute(size, move || as_pushed(pushed, &ours, lineage)).await else {
            return Ok(());
        };
        {
            let mut memory = self.memory.lock();
            memory.live.state = state;
            memory.issue();
        }
        self.checkpoint_or_rescue(Numbering::Given).await
    }

    async fn close(mut self) -> Result<(), Diagnostic> {
        // A run that only looked leaves alone a journal that may be another's.
        let has_recorded = self.memory.lock().has_issued_any();
        let mut saved = Ok(());
        if has_recorded && self.rescue_report().is_none() {
            saved = self.end_run().await;
        }
        let has_failed = self.failure().is_some();
        let unlocked = self.storage.connection.close().await;
        // A store that cannot be written has been reported, and is not expected to unlock.
        if has_failed { saved } else { saved.and(unlocked) }
    }
}

/// What a push stores in place of `ours`, or `None` if that is already there.
fn as_pushed(pushed: State, ours: &State, lineage: Name) -> Option<State> {
    let mut state = pushed.with_pending_of(ours);
    if state.lineage.is_empty() {
        state.lineage = lineage;
    }
    if state.lineage == ours.lineage && state.serial <= ours.serial {
        if state.same_content(ours) {
            return None;
        }
        state.serial = ours.serial.saturating_add(1);
    }
    state.settle_pending(|call| {
        let is_new = pushed.get(&call.address).is_some() && ours.get(&call.address).is_none();
        call.operation == Operation::Create && is_new
    });
    Some(state)
}
