//! The steps that are on the threads for computing.
//!
//! They go there in batches, and their results can wait to be read. Two threads that took turns at one
//! queue would spend more on its memory than on the work.

use super::step::{Progress, StepId};
use super::workers::{Job, Workers, new_job};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::Instant;

/// How long free places are kept for urgent steps that are still computing.
const RESERVATION: Duration = Duration::from_millis(5);
const BATCH: usize = 512;

/// `None` in place of the progress means a panic.
pub(super) type Computed<T> = (StepId, Option<Progress<T>>);

/// Keeps less urgent steps from taking the places that the computations' dependents are about to need.
#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub priority: u64,
    pub until: Instant,
}

pub(super) struct Computations<T> {
    workers: Workers,
    unsent: Vec<Job>,
    /// How many results are still to be read.
    awaited: usize,
    /// For as long as any is.
    reservation: Option<Reservation>,
    sender: mpsc::UnboundedSender<Computed<T>>,
    receiver: mpsc::UnboundedReceiver<Computed<T>>,
}

impl<T: Send + 'static> Computations<T> {
    pub fn new(workers: Workers) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { workers, unsent: Vec::new(), awaited: 0, reservation: None, sender, receiver }
    }

    pub fn add(
        &mut self,
        step: StepId,
        priority: u64,
        work: impl FnOnce() -> Progress<T> + Send + 'static,
    ) {
        let new = || Reservation { priority, until: Instant::now() + RESERVATION };
        let reservation = self.reservation.get_or_insert_with(new);
        reservation.priority = reservation.priority.max(priority);
        self.awaited += 1;
        let sender = self.sender.clone();
        // Nobody listens only if the runtime is shutting down.
        self.unsent.push(new_job(work, move |progress| _ = sender.send((step, progress.ok()))));
        if self.unsent.len() >= BATCH {
            self.send();
        }
    }

    pub fn send(&mut self) {
        if !self.unsent.is_empty() {
            self.workers.submit(self.unsent.drain(..));
        }
    }

    /// It may have run out.
    pub fn reservation(&self) -> Option<Reservation> {
        self.reservation
    }

    pub fn try_next(&mut self) -> Option<Computed<T>> {
        let computed = self.receiver.try_recv().ok()?;
        self.note_result();
        Some(computed)
    }

    /// # Cancel safety
    /// No result is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Computed<T>> {
        let computed = self.receiver.recv().await?;
        self.note_result();
        Some(computed)
    }

    fn note_result(&mut self) {
        self.awaited -= 1;
        if self.awaited == 0 {
            self.reservation = None;
        }
    }
}
