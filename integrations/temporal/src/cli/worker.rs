//! The `worker` command.

use crate::{Result, args, connect, text};
use opgraph::{Calls, Engine, Retry, SharedLimit};
use opgraph_temporal::{Fleet, Worker};
use std::path::PathBuf;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub async fn run(fleet: &Fleet, args: args::Worker) -> Result<()> {
    let mut pattern = Engine::new().parallelism(args.parallelism.get().into());
    if let Some(calls) = args.calls {
        pattern = pattern.shared_limit(Calls::All, &SharedLimit::new(calls.get().into()));
    }
    if let Some(timeout) = args.call_timeout {
        pattern = pattern.call_timeout(timeout);
    }
    if !args.retry.is_empty() {
        pattern = pattern.retry(Retry::matching(&args.retry)?);
    }
    let work_dir = match args.work_dir {
        Some(dir) => dir,
        None => default_work_dir().ok_or("There is no home folder, so give --work-dir.")?,
    };
    let worker = Worker::new(fleet, pattern, work_dir)
        .stacks_at_once(args.stacks.into())
        .warm_providers(args.warm_providers.into())
        .backends(connect::backends());

    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let mut next_signal = async || {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
    };
    let (shut_down, shutdown) = oneshot::channel();
    let signals = async {
        next_signal().await;
        tracing::info!(
            "Stopping once the running calls are recorded. A second signal stops at once."
        );
        _ = shut_down.send(());
        next_signal().await;
    };
    start_log();
    tracing::info!("Working");
    tokio::select! {
        ended = worker.run(async { _ = shutdown.await }) => Ok(ended?),
        () = signals => {
            text::complain("Stopped at once. Creates that were running will park their stacks.");
            // Returning would wait for the runtime's blocking tasks.
            std::process::exit(1)
        }
    }
}

fn default_work_dir() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".cache/opgraph-temporal"))
}

fn start_log() {
    let targets =
        Targets::new().with_target("opgraph_temporal", Level::INFO).with_default(Level::WARN);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines.with_target(false).with_ansi(false))
        .with(targets)
        .init();
}
