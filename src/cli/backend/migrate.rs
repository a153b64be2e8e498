//! What `init` does about the states in a backend that is no longer the configured one.

use crate::args::Init;
use crate::environment;
use crate::failure::{Failure, Result};
use crate::project::Project;
use crate::ui::prompt::{self, Echo};
use opgraph::state::{Backend, State};

/// A workspace of the old backend that the new one does not have as it is.
struct Left {
    workspace: String,
    from: String,
    /// Whether its state has anything in it.
    is_in_use: bool,
    /// Whether the new backend has some other state in its place.
    is_in_the_way: bool,
}

/// Copies the old backend's states if `init` was asked to, and otherwise refuses to leave any behind.
pub async fn carry_over(
    project: &Project<'_>,
    old: Result<Backend>,
    new: &Backend,
    args: &Init,
) -> Result {
    let old = old.map_err(unreadable)?;
    let left = workspaces_left(project, &old, new).await?;
    let in_use: Vec<&Left> = left.iter().filter(|left| left.is_in_use).collect();
    if !args.migrate_state && !args.force_copy {
        return refuse_to_leave(&in_use);
    }
    // Finds out before the first copy if the new backend cannot hold them all.
    let mut listing = String::new();
    for left in &in_use {
        let over = if left.is_in_the_way { ", over the state that is there" } else { "" };
        listing +=
            &format!("\n  {} to {}{over}", left.from, new.store(&left.workspace)?.location());
    }
    if !in_use.is_empty() && !args.force_copy && !is_approved(project, args, &listing).await? {
        project.ui.say("Nothing was copied.");
        return Ok(());
    }
    let _shield = project.signals.shield();
    let is_locking = args.lock.lock.unwrap_or(true);
    let lock_timeout =
        if is_locking { Some(args.lock.lock_timeout.unwrap_or_default()) } else { None };
    for left in &left {
        if project.signals.is_interrupted() {
            return Err(Failure::new("Interrupted", "Run init again to copy the rest."));
        }
        copy(project, &old, new, left, lock_timeout).await?;
    }
    Ok(())
}

async fn copy(
    project: &Project<'_>,
    old: &Backend,
    new: &Backend,
    left: &Left,
    lock_timeout: Option<std::time::Duration>,
) -> Result {
    let name = &left.workspace;
    if !left.is_in_use {
        // An empty workspace is still one that can be selected, where the new backend has workspaces.
        if new.store(name).is_ok() {
            new.create_workspace(name).await?;
        }
        return Ok(());
    }
    if left.is_in_the_way {
        old.force_copy_workspace(name, new, lock_timeout).await?;
    } else {
        old.copy_workspace(name, new, lock_timeout).await?;
    }
    project.ui.say(&format!(
        "Copied the workspace {name:?}. The original is still at {}, and may hold secrets.",
        left.from
    ));
    Ok(())
}

fn unreadable(failure: Failure) -> Failure {
    let detail = "To take the new backend without looking into the old one, run `opgraph init -reconfigure`.";
    failure.and(Failure::new("The backend has changed, and the old one cannot be read", detail))
}

fn refuse_to_leave(in_use: &[&Left]) -> Result {
    if in_use.is_empty() {
        return Ok(());
    }
    let places: String = in_use.iter().map(|left| format!("\n  {}", left.from)).collect();
    let detail = format!(
        "The new backend would not know of the objects in:{places}\n\nTo copy the state there, run \
         `opgraph init -migrate-state`. To leave it where it is, run `opgraph init -reconfigure`."
    );
    Err(Failure::new("The backend has changed, and the old one holds state", detail))
}

async fn is_approved(project: &Project<'_>, args: &Init, listing: &str) -> Result<bool> {
    let question = format!(
        "Do you want to copy the state to the new backend?{listing}\n  Enter 'yes' to copy, or 'no' to \
         use the new backend as it is."
    );
    let mut answer = None;
    if environment::allows_input(args.input.input) {
        answer = prompt::ask(project.ui, &question, Echo::On).await;
    }
    match answer.as_deref().map(str::trim) {
        Some("yes") => Ok(true),
        Some("no") => Ok(false),
        _ => Err(Failure::new(
            "The state was not copied",
            "Answer yes or no, or give -force-copy to copy it unasked. The backend was left as it was.",
        )),
    }
}

async fn workspaces_left(project: &Project<'_>, old: &Backend, new: &Backend) -> Result<Vec<Left>> {
    let read = async |backend: &Backend, workspace: &str| -> Result<State> {
        Ok(project.engine_on(backend, workspace, None)?.state().await?.0)
    };
    let is_in_use = |state: &State| !state.is_empty() || state.pending().next().is_some();
    let existing = new.workspaces().await?;
    let mut left = Vec::new();
    for workspace in old.workspaces().await.map_err(|error| unreadable(error.into()))? {
        let state = read(old, &workspace).await.map_err(unreadable)?;
        if !is_in_use(&state) && existing.contains(&workspace) {
            continue;
        }
        // A backend that may not be listed can still have the workspace.
        let there = if new.store(&workspace).is_ok() {
            read(new, &workspace).await?
        } else {
            State::default()
        };
        if there.lineage() == state.lineage() && there.serial() > state.serial() {
            project.ui.note(&format!(
                "The new backend has a later state of {workspace:?}, which is kept."
            ));
            continue;
        }
        if there.to_tfstate() != state.to_tfstate() || !there.pending().eq(state.pending()) {
            left.push(Left {
                from: old.store(&workspace)?.location(),
                workspace,
                is_in_use: is_in_use(&state),
                is_in_the_way: is_in_use(&there),
            });
        }
    }
    Ok(left)
}
