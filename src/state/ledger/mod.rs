//! The state of a run: held in memory, locked in its store, and kept durable by a writer task.

mod open;
mod rescue;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use open::{LedgerOptions, OpenError, read};

use super::journal::{Entry, Record, Tally, difference};
use super::{CheckResults, State};
use crate::addr::{Name, ObjectAddr};
use crate::diag::Diagnostic;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot, watch};

/// Waits for one record, and all before it, to be durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// The locked state and its journal. A spawned writer does the I/O. Dropping the last clone without
/// `close` still folds the journal and releases the lock.
///
/// Dropping the future of any method only stops the waiting: the writer finishes what was asked.
#[derive(Clone)]
pub(crate) struct Ledger {
    memory: SharedMemory,
    progress: watch::Receiver<Progress>,
    requests: mpsc::UnboundedSender<Request>,
}

#[derive(Clone)]
struct SharedMemory(Arc<Mutex<Memory>>);

impl SharedMemory {
    fn lock(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Memory {
    tally: Tally,
    /// In the tally, and not yet taken by the writer.
    queue: Vec<Entry>,
    /// The number of the last ticket.
    issued: u64,
    /// The highest ticket that the writer has taken, or been asked to flush.
    requested: u64,
}

#[derive(Default)]
struct Progress {
    durable: u64,
    failure: Option<Diagnostic>,
    sync_time: Duration,
}

type Answer = oneshot::Sender<Result<(), Diagnostic>>;

enum Request {
    /// The queue is no longer empty.
    Queued,
    /// Someone waits for this ticket.
    Flush(Ticket),
    Checkpoint(Answer),
    Overwrite(State, Answer),
    Close(Answer),
}

impl Ledger {
    /// Everything recorded so far, durable or not. While the result lives, the next record copies the
    /// index of objects, so this is not for use once per record.
    pub fn state(&self) -> State {
        self.memory.lock().tally.state.clone()
    }

    /// Makes this the state, with its pending operations, keeping lineage and serial ours, and returns
    /// once that is durable. Writes nothing if nothing differs, and is cheap if little does.
    pub async fn replace(&self, state: State) -> Result<(), Diagnostic> {
        let ticket = {
            let mut memory = self.memory.lock();
            let ours = &mut memory.tally.state;
            let entries = difference(ours, &state);
            if entries.is_empty() && ours.annotations == state.annotations {
                return Ok(());
            }
            (ours.objects, ours.outputs, ours.unsettled) =
                (state.objects, state.outputs, state.unsettled);
            ours.annotations = state.annotations;
            self.enqueue(&mut memory, entries)
        };
        self.durable(ticket).await
    }

    /// Applies a record in memory and queues it for the journal. Never blocks, and works after a failure too.
    pub fn record(&self, record: Record) -> Ticket {
        let mut memory = self.memory.lock();
        memory.tally.apply(record.clone());
        self.enqueue(&mut memory, [Entry::Record(record)])
    }

    /// Replaces the results of conditions. They are stored by the next checkpoint.
    #[allow(dead_code)] // CORE
    pub fn set_check_results(&self, results: CheckResults) {
        self.annotate(|state| state.set_check_results(results));
    }

    /// Notes why a root output is deprecated, or that it is not. It is stored by the next checkpoint.
    #[allow(dead_code)] // CORE
    pub fn set_output_deprecation(&self, name: &Name, message: Option<&str>) {
        self.annotate(|state| state.set_output_deprecation(name, message));
    }

    fn annotate(&self, change: impl FnOnce(&mut State)) {
        let mut memory = self.memory.lock();
        change(&mut memory.tally.state);
        self.enqueue(&mut memory, []);
    }

    /// Settles an intent whose call was never made.
    pub fn withdraw(&self, addr: &ObjectAddr) {
        let object = self.memory.lock().tally.state.get(addr).cloned();
        self.record(Record::Outcome { addr: addr.clone(), object });
    }

    fn enqueue(&self, memory: &mut Memory, entries: impl IntoIterator<Item = Entry>) -> Ticket {
        if memory.queue.is_empty() {
            _ = self.requests.send(Request::Queued);
        }
        memory.queue.extend(entries);
        memory.issued += 1;
        Ticket(memory.issued)
    }

    /// One sync serves all who wait. Once it has failed, it fails for good.
    pub async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        {
            let mut memory = self.memory.lock();
            if memory.requested < ticket.0 {
                memory.requested = memory.issued;
                _ = self.requests.send(Request::Flush(Ticket(memory.issued)));
            }
        }
        let mut progress = self.progress.clone();
        let progress =
            progress.wait_for(|now| now.durable >= ticket.0 || now.failure.is_some()).await;
        progress.map_err(|_| closed())?.failure.clone().map_or(Ok(()), Err)
    }

    /// The last ticket that is durable.
    pub fn durable_so_far(&self) -> Ticket {
        Ticket(self.progress.borrow().durable)
    }

    /// How long the store took over the last append.
    pub fn sync_time(&self) -> Duration {
        self.progress.borrow().sync_time
    }

    /// Whether the store has failed for good, so that no further change may start.
    pub fn has_failed(&self) -> bool {
        self.progress.borrow().failure.is_some()
    }

    /// Ends a run: folds the journal into the state file, and makes intents with no outcome pending.
    /// If the store cannot be written, saves the state in the rescue folder and names that file in the error.
    pub async fn checkpoint(&self) -> Result<(), Diagnostic> {
        self.ask(Request::Checkpoint).await.unwrap_or_else(|| Err(closed()))
    }

    /// Stores a pushed state, with its lineage and a serial no lower than its own. Pending operations stay,
    /// but for creates that it accounts for. [`State::check_push`] says whether this is wise.
    pub async fn overwrite(&self, state: State) -> Result<(), Diagnostic> {
        self.ask(|answer| Request::Overwrite(state, answer)).await.unwrap_or_else(|| Err(closed()))
    }

    /// Checkpoints if anything is unfolded, and unlocks. A failure that `checkpoint` has reported is not
    /// reported again.
    pub async fn close(self) -> Result<(), Diagnostic> {
        self.ask(Request::Close).await.unwrap_or_else(|| Err(closed()))
    }

    async fn ask(&self, request: impl FnOnce(Answer) -> Request) -> Option<Result<(), Diagnostic>> {
        let (answer, answered) = oneshot::channel();
        self.requests.send(request(answer)).ok()?;
        answered.await.ok()
    }
}

fn closed() -> Diagnostic {
    Diagnostic::error("Cannot write the state")
        .with_detail("The state has been closed and unlocked.")
}

/// Runs work whose cost grows with `size` on the blocking pool, unless it is too small to be worth the trip.
async fn compute<T: Send + 'static>(size: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if size <= 2_000 { work() } else { super::store::blocking(work).await }
}
