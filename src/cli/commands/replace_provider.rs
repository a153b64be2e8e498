//! `state replace-provider`.

use crate::args::ReplaceProvider;
use crate::failure::{Failure, Result};
use crate::locking::with_session;
use crate::project::Project;
use crate::ui::count;
use crate::ui::prompt::{self, Echo};
use opgraph::Session;
use opgraph::diag::Code;

pub async fn run(project: &Project<'_>, args: &ReplaceProvider) -> Result {
    let ui = project.ui;
    let work = async |session: &mut Session| {
        ui.diagnostics(session.warnings());
        let mut state = session.state();
        let replaced = state.replace_provider(&args.from, &args.to);
        if replaced.is_empty() {
            ui.say(&format!("No object has the provider {}.", args.from));
            return Ok(());
        }
        ui.say(&format!("These objects pass from {} to {}:", args.from, args.to));
        ui.list(replaced.iter().map(|address| format!("  {address}")));
        if !args.auto_approve {
            confirm(project).await?;
        }
        session.save(state).await?;
        ui.say(&format!("Replaced the provider of {}.", count(replaced.len(), "object")));
        Ok(())
    };
    let engine = project.state_engine(&args.edit.state)?;
    with_session(project, engine, &args.edit.lock, "state replace-provider", work).await
}

async fn confirm(project: &Project<'_>) -> Result {
    if !crate::environment::allows_input(None) {
        return Err(Failure::coded(
            Code::InvalidOption,
            "Approval is needed",
            "Give -auto-approve, since TF_INPUT is off.",
        ));
    }
    let question = prompt::ask(project.ui, "Make this change? Only \"yes\" will do.", Echo::On);
    match project.signals.unless_interrupted(question).await {
        Some(Some(answer)) if answer.trim() == "yes" => Ok(()),
        Some(_) => Err(Failure::coded(
            Code::Stopped,
            "The change was not approved",
            "Nothing was changed.",
        )),
        None => Err(Failure::interrupted()),
    }
}
