//! One call of an installer: its stop, its listener, and its work on other threads.

use super::event::{Dependency, Listener, Reporter};
use crate::Stop;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::install::disk::{self, PathLock};
use futures::future::BoxFuture;
use std::path::PathBuf;
use tokio::sync::{Semaphore, watch};

/// How many dependencies are fetched at once.
const AT_ONCE: usize = 8;

pub(super) struct Job {
    /// Follows the host's, and is also requested when the job is dropped.
    pub stop: Stop,
    listener: Option<Listener>,
    turns: Semaphore,
    /// Each piece of blocking work holds a receiver, so that its end can be waited for.
    workers: watch::Sender<()>,
}

impl Job {
    pub fn new(stop: &Stop, listener: Option<Listener>) -> Self {
        Self {
            stop: stop.child(),
            listener,
            turns: Semaphore::new(AT_ONCE),
            workers: watch::Sender::new(()),
        }
    }

    /// Runs the whole job. After a stop, it returns once nothing is being written any more.
    ///
    /// The work is boxed, since its type is too deep for the compiler to nest in a host's own futures.
    pub async fn run<T>(
        &self,
        work: BoxFuture<'_, Result<T, Diagnostics>>,
    ) -> Result<T, Diagnostics> {
        tokio::select! {
            biased;
            () = self.stop.requested() => {}
            outcome = work => return outcome,
        }
        self.workers.closed().await;
        Err(stopped().into())
    }

    /// Fetches one dependency, once there is room for another.
    pub async fn in_turn<T>(&self, fetch: BoxFuture<'_, T>) -> T {
        let _turn = self.turns.acquire().await;
        fetch.await
    }

    pub fn reporter(&self, dependency: Dependency) -> Reporter {
        Reporter { dependency, listener: self.listener.clone() }
    }

    /// Keeps file operations off the host's async workers.
    pub async fn blocking<T, E>(
        &self,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Diagnostic> + Send + 'static,
    {
        let worker = self.workers.subscribe();
        let task = tokio::task::spawn_blocking(move || {
            let _worker = worker;
            work()
        });
        match task.await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => Err(stopped().into()),
        }
    }

    /// Waits for the sole right to change a path.
    pub async fn lock(&self, path: PathBuf) -> Result<PathLock, Diagnostic> {
        let stop = self.stop.clone();
        self.blocking(move || {
            PathLock::take(&path, &stop).map_err(|error| disk::cannot_write(&path, &error))
        })
        .await
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop.request();
    }
}

fn stopped() -> Diagnostic {
    Code::Stopped.error("The installation was stopped").with_detail("Nothing is half installed.")
}

/// An error from a server or a package, as the reason why a dependency could not be had.
pub(super) fn cannot_install(dependency: &Dependency, cause: Diagnostic) -> Diagnostic {
    let detail = format!("{}. {}", cause.summary(), cause.detail());
    let error = cause.code().error(format!("Cannot install the {dependency}"));
    let error = error.with_detail(detail.trim_end());
    match cause.span() {
        Some(span) => error.at(span),
        None => error,
    }
}
