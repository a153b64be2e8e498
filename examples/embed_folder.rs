//! What `opgraph apply -auto-approve` does, as a library call: loads a folder with its variables, its
//! backend and its installed plugins, plans, and applies with progress.
//!
//! Run it with `cargo run --example embed_folder -- examples/folder`. It changes what the folder manages
//! without asking. A folder that uses plugins needs `opgraph init` or `tofu init` first.

use opgraph::config::{LoadOptions, Variables};
use opgraph::diag::Diagnostic;
use opgraph::install::Installed;
use opgraph::render::value_text;
use opgraph::state::Backend;
use opgraph::{ApplyOptions, Config, Engine, Error, Event, Events, PlanOptions};
use std::path::{Path, PathBuf};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let usage = || Diagnostic::error("Give the folder to apply, such as examples/folder");
    let dir = PathBuf::from(std::env::args_os().nth(1).ok_or_else(usage)?);

    let mut variables = Variables::from_env(std::env::vars_os())?;
    variables.add_auto_files(&dir)?;
    let config = Config::load_with(&dir, &LoadOptions::new().variables(variables.clone()))?;
    let engine = engine_for(&dir, &config, &variables)?;

    // A session holds the lock, and keeps the providers running, from the plan to its apply.
    let mut session = engine.lock("apply").await?;
    let plan = session.plan(&config, PlanOptions::new().variables(variables)).await?;
    eprint!("{}", plan.warnings());
    println!("{plan}");

    let (sender, events) = opgraph::events();
    let applying = session.apply(&plan, ApplyOptions::new().events(sender));
    let (report, ()) = tokio::join!(applying, print_progress(events));
    let closed = session.close().await;

    for (name, value) in report?.state().outputs() {
        println!("{name} = {}", value_text(value));
    }
    closed
}

fn engine_for(dir: &Path, config: &Config, variables: &Variables) -> Result<Engine, Error> {
    let backend = Backend::from_config(config, variables, dir, std::env::vars_os())?;
    Ok(Engine::new()
        .base_dir(dir)
        .store(backend.store("default")?)
        .plugins(Installed::new(dir, dir.join(".terraform"))))
}

async fn print_progress(mut events: Events) {
    while let Some(event) = events.recv().await {
        match event {
            Event::Started { address, activity, .. } => println!("{address}: {activity:?}..."),
            Event::Finished { address, succeeded, elapsed, .. } => {
                println!(
                    "{address}: {} after {elapsed:.0?}",
                    if succeeded { "done" } else { "failed" }
                );
            }
            _ => {}
        }
    }
}
