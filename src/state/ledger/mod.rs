//! The state of a run: held in memory, locked in its store, and kept durable by a writer task.

mod connection;
mod memory;
mod open;
mod rescue;
mod schedule;
mod storage;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use memory::Ticket;
pub(crate) use open::{LedgerOptions, OpenError, read};

use super::blocking::compute;
use super::journal::{Entry, Record, difference};
use super::{CheckResults, Pending, State};
use crate::addr::Name;
use crate::diag::{Code, Diagnostic};
use memory::{Memory, Progress, SharedMemory};
use tokio::sync::{mpsc, oneshot, watch};
use writer::{Answer, Request};

/// The locked state and its journal. A spawned writer does the I/O. Dropping the last clone without
/// `close` still checkpoints and releases the lock.
///
/// Dropping the future of any method only stops the waiting: the writer finishes what was asked.
#[derive(Clone)]
pub(crate) struct Ledger {
    memory: SharedMemory,
    progress: watch::Receiver<Progress>,
    requests: mpsc::UnboundedSender<Request>,
}

impl Ledger {
    /// Everything recorded so far, durable or not. While the result lives, records copy the parts of
    /// the index that they change, so this is not for use once per record.
    pub fn state(&self) -> State {
        self.memory.lock().live.state.clone()
    }

    /// Makes this the state, with its pending operations, keeping lineage and serial ours, and returns
    /// once that is durable. Writes nothing if nothing differs, and is cheap if little does.
    pub async fn replace(&self, state: State) -> Result<(), Diagnostic> {
        loop {
            let (ours, seen) = {
                let memory = self.memory.lock();
                (memory.live.state.clone(), memory.issued)
            };
            let theirs = state.clone();
            let compare = move || {
                let entries = difference(&ours, &theirs);
                let is_same = entries.is_empty() && ours.annotations == theirs.annotations;
                if is_same { None } else { Some(entries) }
            };
            let Some(entries) = compute(state.objects.len(), compare).await else { return Ok(()) };
            if let Some(ticket) = self.replace_unless_changed(seen, &state, entries) {
                return self.durable(ticket).await;
            }
        }
    }

    /// `None` if a record came after the ticket `seen`, in which case the entries are out of date.
    fn replace_unless_changed(
        &self,
        seen: Ticket,
        state: &State,
        entries: Vec<Entry>,
    ) -> Option<Ticket> {
        let mut memory = self.memory.lock();
        if memory.issued != seen {
            return None;
        }
        let ours = &memory.live.state;
        let new = State {
            serial: ours.serial,
            lineage: ours.lineage.clone(),
            extras: ours.extras.clone(),
            ..state.clone()
        };
        let old = std::mem::replace(&mut memory.live.state, new);
        let ticket = self.enqueue(&mut memory, entries);
        // Freeing a large state takes a while.
        drop(memory);
        drop(old);
        Some(ticket)
    }

    /// Applies a record in memory and queues it for the journal. Never blocks, and works after a failure too.
    pub fn record(&self, record: Record) -> Ticket {
        self.record_all([record])
    }

    /// The same for records that a crash must not part.
    pub fn record_all(&self, records: impl IntoIterator<Item = Record> + Clone) -> Ticket {
        let mut memory = self.memory.lock();
        for record in records.clone() {
            memory.live.apply(record);
        }
        self.enqueue(&mut memory, records.into_iter().map(Entry::Record))
    }

    /// Drops a pending call of an earlier run, whose outcome has been found out and recorded.
    pub fn settle(&self, call: &Pending) {
        let mut memory = self.memory.lock();
        memory.live.state.settle_pending(|pending| pending == call);
        let entry = Entry::Unsettled(memory.live.state.unsettled.clone());
        self.enqueue(&mut memory, [entry]);
    }

    /// Replaces the results of conditions. They are stored by the next checkpoint.
    pub fn set_check_results(&self, results: CheckResults) {
        self.annotate(|state| state.set_check_results(results));
    }

    /// Notes why a root output is deprecated, or that it is not. It is stored by the next checkpoint.
    pub fn set_output_deprecation(&self, name: &Name, message: Option<&str>) {
        self.annotate(|state| state.set_output_deprecation(name, message));
    }

    fn annotate(&self, change: impl FnOnce(&mut State)) {
        let mut memory = self.memory.lock();
        change(&mut memory.live.state);
        self.enqueue(&mut memory, []);
    }

    fn enqueue(&self, memory: &mut Memory, entries: impl IntoIterator<Item = Entry>) -> Ticket {
        if memory.queue.is_empty() {
            _ = self.requests.send(Request::Queued);
        }
        memory.queue.extend(entries);
        memory.issue()
    }

    /// One sync serves all who wait. Once it has failed, it fails for good.
    pub async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        {
            let mut memory = self.memory.lock();
            if memory.requested < ticket {
                memory.requested = memory.issued;
                _ = self.requests.send(Request::Flush(memory.issued));
            }
        }
        let mut progress = self.progress.clone();
        let progress =
            progress.wait_for(|now| now.durable >= ticket || now.failure.is_some()).await;
        match &progress.map_err(|_| closed())?.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    /// Whether the store has failed for good, so that no further change may start.
    pub fn has_failed(&self) -> bool {
        self.progress.borrow().failure.is_some()
    }

    /// Ends a run: merges the journal into the state file, and makes intents with no outcome pending.
    /// If the store cannot be written, saves the state in the rescue folder and names that file in the error.
    pub async fn checkpoint(&self) -> Result<(), Diagnostic> {
        self.ask(Request::Checkpoint).await
    }

    /// Stores a pushed state, with its lineage and a serial no lower than its own. Pending operations stay,
    /// but for creates that it accounts for. [`State::check_push`] says whether this is wise.
    pub async fn overwrite(&self, state: State) -> Result<(), Diagnostic> {
        state.check_upgraded()?;
        self.ask(|answer| Request::Overwrite(state, answer)).await
    }

    /// Checkpoints if anything was recorded, and unlocks. A failure that `checkpoint` has reported is not
    /// reported again.
    pub async fn close(self) -> Result<(), Diagnostic> {
        self.ask(Request::Close).await
    }

    async fn ask(&self, request: impl FnOnce(Answer) -> Request) -> Result<(), Diagnostic> {
        let (answer, answered) = oneshot::channel();
        self.requests.send(request(answer)).map_err(|_| closed())?;
        answered.await.map_err(|_| closed())?
    }
}

fn closed() -> Diagnostic {
    Code::StateUnwritable
        .error("Cannot write the state")
        .with_detail("The state has been closed and unlocked.")
}
