//! A worker that brings many stacks up to date in one process, with their states in PostgreSQL.
//!
//! ```sh
//! export PG_CONN_STR='postgres://opgraph@localhost/states?sslmode=disable' FLEET_STACKS=stacks
//! cargo run --example fleet_worker
//! ```
//!
//! Each folder in `FLEET_STACKS` is a stack, and its name is its workspace. One that uses plugins must have
//! had `opgraph init`. Start any number of workers: each waits for the stacks that another has locked, and
//! if that one dies, carries on from its journal.

use futures::future::join_all;
use opgraph::config::Variables;
use opgraph::install::Installed;
use opgraph::provider::plugin::SchemaCache;
use opgraph::state::Backend;
use opgraph::{
    ApplyOptions, Calls, Config, Engine, ErrorKind, PlanOptions, Session, SharedLimit, Value,
};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use tokio::sync::Semaphore;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each running stack takes one connection to the database, and its own plugin processes.
const STACKS_AT_ONCE: usize = 16;
/// For all stacks together, so that the worker stays inside one API quota.
const CALLS_AT_ONCE: usize = 32;
const PAUSE_WHEN_LOCKED: Duration = Duration::from_secs(1);

/// Ends when every stack has been brought up to date once, or has failed.
#[tokio::main]
pub async fn main() -> ExitCode {
    match reconcile_all().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn reconcile_all() -> Result<()> {
    let root = PathBuf::from(
        std::env::var_os("FLEET_STACKS").ok_or("Set FLEET_STACKS to a folder of stacks.")?,
    );
    let no_settings = Value::from(serde_json::json!({}));
    let worker = Worker {
        backend: Backend::new("pg", &no_settings, &root, std::env::vars_os())?,
        pattern: Engine::new().shared_limit(Calls::All, &SharedLimit::new(CALLS_AT_ONCE)),
        schemas: SchemaCache::new(),
        places: Semaphore::new(STACKS_AT_ONCE),
    };
    let stacks =
        find_stacks(&root).map_err(|error| format!("Cannot read {}: {error}.", root.display()))?;
    let runs = stacks.iter().map(async |(name, dir)| {
        let outcome = worker.reconcile(name, dir).await;
        match &outcome {
            Ok(changes) => println!("{name:?}: up to date after {changes} changes"),
            Err(error) => eprintln!("{name:?}: {error}"),
        }
        outcome
    });
    match join_all(runs).await.iter().filter(|run| run.is_err()).count() {
        0 => Ok(()),
        failed => Err(format!("{failed} of {} stacks failed.", stacks.len()).into()),
    }
}

fn find_stacks(root: &Path) -> std::io::Result<Vec<(String, PathBuf)>> {
    let mut stacks = Vec::new();
    for entry in std::fs::read_dir(std::path::absolute(root)?)? {
        let (name, dir) =
            entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        if dir.is_dir() && !name.starts_with('.') {
            stacks.push((name, dir));
        }
    }
    stacks.sort();
    Ok(stacks)
}

/// What the stacks share. Each has its own folder, variables, store and plugin processes.
struct Worker {
    backend: Backend,
    pattern: Engine,
    schemas: SchemaCache,
    places: Semaphore,
}

impl Worker {
    async fn reconcile(&self, name: &str, dir: &Path) -> Result<usize> {
        let plugins = Installed::new(dir, dir.join(".terraform")).schema_cache(&self.schemas);
        let engine = self.pattern.clone().base_dir(dir).plugins(plugins);
        let engine = engine.workspace(name).store(self.backend.store(name)?);
        let mut is_waiting = false;
        loop {
            let place = self.places.acquire().await?;
            match engine.lock("apply").await {
                Ok(mut session) => {
                    let changes = plan_and_apply(&mut session, name, dir).await;
                    let closed = session.close().await;
                    return changes.and_then(|changes| Ok(closed.map(|()| changes)?));
                }
                Err(error) if error.kind() != ErrorKind::Locked => return Err(error.into()),
                Err(_) if is_waiting => {}
                Err(_) => println!("{name:?}: waiting for another worker"),
            }
            // A stack that waits gives its place to one that can run.
            drop(place);
            is_waiting = true;
            tokio::time::sleep(PAUSE_WHEN_LOCKED).await;
        }
    }
}

/// Taking the lock has already folded any journal that a dead worker left.
async fn plan_and_apply(session: &mut Session, name: &str, dir: &Path) -> Result<usize> {
    for call in session.state().pending() {
        println!("{name:?}: outcome unknown: {call}");
    }
    let mut variables = Variables::new();
    variables.add_auto_files(dir)?;
    let plan = session.plan(&Config::load(dir)?, PlanOptions::new().variables(variables)).await?;
    Ok(session.apply(&plan, ApplyOptions::new()).await?.outcomes().len())
}
