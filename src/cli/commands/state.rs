//! `state`, `taint`, `untaint` and `force-unlock`: the commands that work on the state alone.

use crate::args::{self, EditFlags, ForceUnlock, Taint};
use crate::failure::{Failure, Result};
use crate::flags::{StateFlags, VariableFlags};
use crate::locking::with_session;
use crate::project::Project;
use crate::ui::count;
use crate::ui::prompt::{self, Echo};
use crate::{backend, files};
use opgraph::Session;
use opgraph::addr::{InstanceAddr, ObjectAddr, Target};
use opgraph::diag::{Code, Diagnostic};
use opgraph::state::{Object, Pending, State};
use std::io::Read;
use std::path::Path;

pub async fn run(project: &Project<'_>, command: args::State) -> Result {
    use args::State::{List, Mv, Pending, Pull, Push, ReplaceProvider, Rm, Show};
    match command {
        List { addresses, id, state } => list(project, &addresses, id.as_deref(), &state).await,
        Show { address, state } => show(project, &address, &state).await,
        Pull(flags) => pull(project, &flags).await,
        Push { file, force, edit } => push(project, &file, force, &edit).await,
        Mv { from, to, dry_run, edit } => {
            rename(project, &from, &to, Run::of(dry_run), &edit).await
        }
        Rm { addresses, dry_run, edit } => {
            remove(project, &addresses, Run::of(dry_run), &edit).await
        }
        ReplaceProvider(args) => super::replace_provider::run(project, &args).await,
        Pending { clear, edit } if clear.is_empty() => pending(project, &edit.state).await,
        Pending { clear, edit } => clear_pending(project, &clear, &edit).await,
    }
}

async fn list(
    project: &Project<'_>,
    targets: &[Target],
    id: Option<&str>,
    flags: &StateFlags,
) -> Result {
    let state = project.read_state(&project.state_engine(flags)?).await?;
    if let Some(target) = targets.iter().find(|target| !has_match(state, target)) {
        return Err(Failure::new(
            "No matching objects",
            format!("{target} matches nothing in the state."),
        ));
    }
    let has_id = |object: &Object, id| {
        object
            .attributes()
            .is_ok_and(|attributes| attributes.get("id").and_then(|id| id.as_str()) == Some(id))
    };
    let mut instances: Vec<&InstanceAddr> = (state.objects())
        .filter(|(_, object)| id.is_none_or(|id| has_id(object, id)))
        .map(|(address, _)| address.instance())
        .filter(|address| {
            targets.is_empty() || targets.iter().any(|target| target.contains(address))
        })
        .collect();
    instances.dedup();
    project.ui.list(instances.into_iter().map(InstanceAddr::to_string));
    Ok(())
}

fn has_match(state: &State, target: &Target) -> bool {
    state.objects().any(|(address, _)| target.contains(address.instance()))
}

async fn show(project: &Project<'_>, address: &InstanceAddr, flags: &StateFlags) -> Result {
    let engine = project.with_plugins(project.state_engine(flags)?)?;
    let view = engine.view(project.read_state(&engine).await?).await?;
    let Some(text) = view.instance_text(address) else {
        let summary = format!("The state has no instance {address}");
        return Err(Failure::new(summary, "`opgraph state list` shows those it has."));
    };
    project.ui.say(text.trim_end());
    Ok(())
}

async fn pull(project: &Project<'_>, flags: &StateFlags) -> Result {
    let backend = backend::Block::load(project, &flags.variables)?.last_initialized(project)?;
    let state = project
        .read_state(&project.engine_on(&backend, &project.workspace()?, flags.state.as_deref())?)
        .await?;
    if state.pending().next().is_some() {
        let detail = "A state file has no place for them. `opgraph state pending` lists them.";
        project
            .ui
            .diagnostics(&[Diagnostic::warning("Some operations are pending").with_detail(detail)]);
    }
    if !state.is_empty() || !state.lineage().is_empty() {
        project.ui.data(state.to_tfstate());
    }
    Ok(())
}

async fn push(project: &Project<'_>, file: &Path, force: bool, flags: &EditFlags) -> Result {
    let state = read_file(project, file, &flags.state.variables).await?;
    let objects = count(state.objects().len(), "object");
    let work = async |session: &mut Session| {
        project.ui.diagnostics(session.warnings());
        if force {
            return Ok(session.force_push(state).await?);
        }
        let advice = "Give -force to overwrite the stored state all the same.";
        session.push(state).await.map_err(|error| with_advice_to_force(error.into(), advice))
    };
    with_session(project, project.state_engine(&flags.state)?, &flags.lock, "state push", work)
        .await?;
    project.ui.say(&format!("Stored a state with {objects}."));
    Ok(())
}

/// Adds advice to the errors that `-force` overrides.
pub fn with_advice_to_force(failure: Failure, advice: &str) -> Failure {
    let advise = |error: Diagnostic| {
        if error.code() != Code::InvalidStateEdit || error.detail().is_empty() {
            return error;
        }
        let detail = format!("{} {advice}", error.detail());
        error.with_detail(detail)
    };
    Failure(failure.0.into_iter().map(advise).collect())
}

/// A state file from the command line, where `-` is standard input.
pub async fn read_file(project: &Project<'_>, file: &Path, flags: &VariableFlags) -> Result<State> {
    let mut bytes = Vec::new();
    if file == Path::new("-") {
        std::io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|error| files::error("read", file, &error))?;
    } else {
        bytes = files::read(&project.path(file))?;
    }
    // A failed `state pull > FILE` leaves such a file, which must not pass for an empty state.
    if bytes.trim_ascii().is_empty() {
        return Err(Failure::new("Not a state file", format!("{} is empty.", file.display())));
    }
    backend::encryption::state(project, flags, file, bytes).await
}

/// Whether an edit is stored, or only shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Real,
    Dry,
}

impl Run {
    fn of(dry_run: bool) -> Self {
        if dry_run { Self::Dry } else { Self::Real }
    }
}

/// Changes a copy of the state under the lock, and stores it unless this is a dry run.
async fn edit<T>(
    project: &Project<'_>,
    flags: &EditFlags,
    operation: &str,
    run: Run,
    change: impl FnOnce(&mut State) -> Result<T, Diagnostic>,
) -> Result<T> {
    let work = async |session: &mut Session| {
        project.ui.diagnostics(session.warnings());
        let mut state = session.state();
        let changed = change(&mut state)?;
        if run == Run::Real {
            session.save(state).await?;
        }
        Ok(changed)
    };
    with_session(project, project.state_engine(&flags.state)?, &flags.lock, operation, work).await
}

async fn rename(
    project: &Project<'_>,
    from: &Target,
    to: &Target,
    run: Run,
    flags: &EditFlags,
) -> Result {
    let moves = edit(project, flags, "state mv", run, |state| state.rename(from, to)).await?;
    let verb = if run == Run::Dry { "Would move" } else { "Moved" };
    project.ui.list(moves.iter().map(|(old, new)| format!("{verb} {old} to {new}")));
    Ok(())
}

async fn remove(project: &Project<'_>, targets: &[Target], run: Run, flags: &EditFlags) -> Result {
    let change = |state: &mut State| {
        let before = state.clone();
        let mut removed = Vec::new();
        for target in targets {
            match state.remove(target) {
                Ok(instances) => removed.extend(instances),
                // An earlier address covered this one.
                Err(_) if has_match(&before, target) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(removed)
    };
    let removed = edit(project, flags, "state rm", run, change).await?;
    let verb = if run == Run::Dry { "Would remove" } else { "Removed" };
    project.ui.list(removed.iter().map(|address| format!("{verb} {address}")));
    Ok(())
}

async fn pending(project: &Project<'_>, flags: &StateFlags) -> Result {
    let state = project.read_state(&project.state_engine(flags)?).await?;
    let running = state.running().map(|call| format!("{call} (another run is doing this now)"));
    project.ui.list(state.orphaned().map(Pending::to_string).chain(running));
    Ok(())
}

async fn clear_pending(
    project: &Project<'_>,
    addresses: &[ObjectAddr],
    flags: &EditFlags,
) -> Result {
    let change =
        |state: &mut State| addresses.iter().map(|address| state.clear_pending(address)).collect();
    let cleared: Vec<Vec<Pending>> =
        edit(project, flags, "state pending", Run::Real, change).await?;
    project
        .ui
        .list(cleared.iter().flatten().map(|pending| format!("Cleared the pending {pending}")));
    Ok(())
}

pub async fn set_tainted(project: &Project<'_>, args: &Taint, tainted: bool) -> Result {
    let address = &args.address;
    let change = |state: &mut State| {
        if args.allow_missing && state.object(address).is_none() {
            Ok("is not in the state")
        } else if tainted {
            state.taint(address).map(|()| "is now tainted, so the next plan replaces it")
        } else {
            state.untaint(address).map(|()| "is no longer tainted")
        }
    };
    let operation = if tainted { "taint" } else { "untaint" };
    let outcome = edit(project, &args.edit, operation, Run::Real, change).await?;
    project.ui.say(&format!("{address} {outcome}."));
    Ok(())
}

pub async fn force_unlock(project: &Project<'_>, args: &ForceUnlock) -> Result {
    let store = project.backend(&args.variables)?.store(&project.workspace()?)?;
    if !args.force {
        let question = format!(
            "Do you want to remove the lock on {}?\n  Do so only if the run that holds it is dead. \
             Only 'yes' will be accepted.",
            store.location()
        );
        let may_ask = crate::environment::allows_input(None);
        let answer =
            if may_ask { prompt::ask(project.ui, &question, Echo::On).await } else { None };
        if answer.as_deref().map(str::trim) != Some("yes") {
            return Err(Failure::new(
                "Cancelled",
                "The lock was left alone. Give -force to remove it unasked.",
            ));
        }
    }
    let refused = |error| {
        Failure::new("Cannot remove the lock", format!("At {}, {error}.", store.location()))
    };
    store.force_unlock(&args.id).await.map_err(refused)?;
    project.ui.say("The state has been unlocked.");
    Ok(())
}
