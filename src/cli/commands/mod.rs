//! One function for each command.

mod apply;
mod console;
mod import;
mod init;
mod inspect;
mod output;
mod plan;
mod providers;
mod replace_provider;
mod state;
mod validate;
mod version;
mod workspace;

use crate::Status;
use crate::args::{Cli, Command};
use crate::failure::Result;
use crate::project::Project;
use clap::CommandFactory;
use opgraph::plan::Mode;

/// Whether all that the command says, errors included, is JSON messages.
pub fn streams_json(command: &Command) -> bool {
    match command {
        Command::Init(init) => init.json,
        Command::Get(get) => get.json,
        Command::Plan(plan) => plan.run.json,
        Command::Apply(apply) | Command::Destroy(apply) | Command::Refresh(apply) => apply.run.json,
        _ => false,
    }
}

pub async fn run(command: Command, project: &Project<'_>) -> Result<Status> {
    match command {
        Command::Init(args) => init::run(project, &args).await?,
        Command::Get(args) => init::get(project, &args).await?,
        Command::Providers(args) => providers::run(project, args).await?,
        Command::Validate(args) => validate::run(project, &args).await?,
        Command::Plan(args) => return plan::run(project, &args).await,
        Command::Apply(args) => apply::run(project, &args).await?,
        Command::Destroy(args) => {
            apply::run(project, &apply::in_mode(args, Mode::Destroy)?).await?
        }
        Command::Refresh(args) => {
            apply::run(project, &apply::in_mode(args, Mode::RefreshOnly)?).await?
        }
        Command::Show(args) => inspect::show(project, args).await?,
        Command::Output(args) => output::run(project, &args).await?,
        Command::Explain(args) => inspect::explain(project, &args).await?,
        Command::Console(flags) => console::run(project, &flags).await?,
        Command::Graph(args) => inspect::graph(project, &args).await?,
        Command::State(command) => state::run(project, command).await?,
        Command::Import(args) => import::run(project, &args).await?,
        Command::Taint(args) => state::set_tainted(project, &args, true).await?,
        Command::Untaint(args) => state::set_tainted(project, &args, false).await?,
        Command::Workspace(command) => workspace::run(project, command).await?,
        Command::ForceUnlock(args) => state::force_unlock(project, &args).await?,
        Command::Completions { shell } => project.ui.stream(|out| {
            clap_complete::generate(shell, &mut Cli::command(), "opgraph", out);
            Ok(())
        }),
        Command::Version { json: true } => version::print_json(project),
        Command::Version { json: false } => version::print(project),
    }
    Ok(Status::Success)
}
