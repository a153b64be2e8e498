//! Computing on tokio's blocking threads, so that it holds up neither a driver nor the host's tasks.
//!
//! Most jobs take microseconds, far less than waking a thread. So one thread works through a queue,
//! and another joins it only when the queue has stood still behind a slow job.

use super::lock::lock;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// How long the queue may stand still before a thread is added.
const STALL: Duration = Duration::from_millis(1);
/// One run leaves the rest of the host's blocking pool to others.
const MOST_THREADS: usize = 32;
/// How many items may share a job.
const BATCH: usize = 128;
/// How many batches may be computed before their reader wants them.
const BATCHES_AHEAD: usize = 4;

pub(super) type Job = Box<dyn FnOnce() + Send>;

/// `deliver` gets the work's result, or its panic, on the same thread.
pub(super) fn new_job<T>(
    work: impl FnOnce() -> T + Send + 'static,
    deliver: impl FnOnce(std::thread::Result<T>) + Send + 'static,
) -> Job {
    Box::new(move || deliver(catch_unwind(AssertUnwindSafe(work))))
}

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
    /// Runs a job and gives its result. If it panics, so does the future.
    ///
    /// # Cancel safety
    /// The job is queued at once, and runs whether or not the future is ever polled.
    pub fn run<T: Send + 'static, J: FnOnce() -> T + Send + 'static>(
        &self,
        job: J,
    ) -> impl Future<Output = T> + use<T, J> {
        let (sender, receiver) = oneshot::channel();
        self.submit([new_job(job, |result| drop(sender.send(result)))]);
        async {
            match receiver.await {
                Ok(result) => result.unwrap_or_else(|panic| resume_unwind(panic)),
                // The runtime is shutting down, and is about to drop this task too.
                Err(_) => std::future::pending().await,
            }
        }
    }

    /// Runs a job on each item, and gives the results in order. It keeps a little ahead of its reader.
    pub fn run_each<I: Send + 'static, T: Send + 'static>(
        &self,
        items: Vec<I>,
        job: impl Fn(I) -> T + Clone + Send + 'static,
    ) -> BoxStream<'static, T> {
        let workers = self.clone();
        let mut items = items.into_iter();
        let batches = std::iter::from_fn(move || {
            let batch: Vec<I> = items.by_ref().take(BATCH).collect();
            if batch.is_empty() {
                None
            } else {
                Some(workers.clone().run_batch(batch, job.clone()))
            }
        });
        stream::iter(batches).buffered(BATCHES_AHEAD).flatten().boxed()
    }

    /// Quick items share one job. Once that has taken long, the rest get one each, and so can run at once.
    fn run_batch<I: Send + 'static, T: Send + 'static>(
        self,
        batch: Vec<I>,
        job: impl Fn(I) -> T + Clone + Send + 'static,
    ) -> impl Future<Output = impl Stream<Item = T>> {
        let own = job.clone();
        let while_quick = move || {
            let began = Instant::now();
            let mut done = Vec::with_capacity(batch.len());
            let mut rest = batch.into_iter();
            while began.elapsed() < STALL
                && let Some(item) = rest.next()
            {
                done.push(own(item));
            }
            (done, rest)
        };
        let begun = self.run(while_quick);
        let alone = move |item| {
            let job = job.clone();
            self.run(move || job(item))
        };
        async {
            let (done, rest) = begun.await;
            stream::iter(done).chain(stream::iter(rest).map(alone).buffered(BATCH))
        }
    }

    pub(super) fn submit(&self, jobs: impl IntoIterator<Item = Job>) {
        let mut pool = lock(&self.0);
        pool.jobs.extend(jobs);
        let is_idle = pool.threads == 0;
        if is_idle {
            self.add_thread(&mut pool);
        }
        if pool.jobs.len() > usize::from(is_idle) && !pool.is_watched {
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
