//! Computing on tokio's blocking threads, so that it holds up neither a driver nor the host's tasks.
//!
//! Most jobs take microseconds, far less than waking a thread. So one thread works through a queue,
//! and another joins it only when the queue has stood still behind a slow job.

use super::lock::lock;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::oneshot;

/// How long the queue may stand still before a thread is added.
const STALL: Duration = Duration::from_millis(1);
/// One run leaves the rest of the host's blocking pool to others.
const MOST_THREADS: usize = 32;

type Job = Box<dyn FnOnce() + Send>;

/// The computing threads of one run. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Workers(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    /// How many jobs have been taken, which shows whether the queue moves.
    taken: u64,
    is_watched: bool,
}

impl Workers {
    /// Runs a job and gives its result. If it panics, so does this future.
    ///
    /// # Cancel safety
    /// If the future is dropped, the job still runs.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, receiver) = oneshot::channel();
        self.submit(job, |result| drop(sender.send(result)));
        match receiver.await {
            Ok(result) => result.unwrap_or_else(|panic| resume_unwind(panic)),
            // The runtime is shutting down, and is about to drop this task too.
            Err(_) => std::future::pending().await,
        }
    }

    /// Queues a job. `deliver` gets its result, or its panic, on the same thread.
    pub(super) fn submit<T>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
        deliver: impl FnOnce(std::thread::Result<T>) + Send + 'static,
    ) {
        let job = Box::new(move || deliver(catch_unwind(AssertUnwindSafe(job))));
        let mut pool = lock(&self.0);
        pool.jobs.push_back(job);
        if pool.threads == 0 {
            self.add_thread(&mut pool);
        } else if !pool.is_watched {
            pool.is_watched = true;
            tokio::spawn(self.clone().watch(pool.taken));
        }
    }

    fn add_thread(&self, pool: &mut Pool) {
        pool.threads += 1;
        let workers = self.clone();
        tokio::task::spawn_blocking(move || {
            while let Some(job) = workers.take_job() {
                job();
            }
        });
    }

    /// A thread that finds no job ends at once: tokio's paused clock stands still while one runs.
    fn take_job(&self) -> Option<Job> {
        let mut pool = lock(&self.0);
        let job = pool.jobs.pop_front();
        match job {
            Some(_) => pool.taken += 1,
            None => pool.threads -= 1,
        }
        job
    }

    /// Adds a thread whenever the queue stands still, until it is empty.
    async fn watch(self, mut taken_before: u64) {
        loop {
            tokio::time::sleep(STALL).await;
            let mut pool = lock(&self.0);
            if pool.jobs.is_empty() {
                pool.is_watched = false;
                return;
            }
            if pool.taken == taken_before && pool.threads < MOST_THREADS {
                self.add_thread(&mut pool);
            }
            taken_before = pool.taken;
        }
    }
}
