//! `workspace`.

use crate::args::Workspace;
use crate::failure::{Failure, Result};
use crate::flags::LockFlags;
use crate::locking::with_session;
use crate::project::Project;
use crate::{environment, files};
use opgraph::Session;
use opgraph::state::{Backend, State};

pub async fn run(project: &Project<'_>, command: Workspace) -> Result {
    match command {
        Workspace::Show(_) => project.ui.say(&project.workspace()?),
        Workspace::List(variables) => {
            let names = project.backend(&variables)?.workspaces().await?;
            let selected = project.workspace()?;
            let mark = |name: &String| if *name == selected { '*' } else { ' ' };
            project.ui.list(names.iter().map(|name| format!("{} {name}", mark(name))));
        }
        Workspace::New { name, state, variables, lock } => {
            let seed = match state {
                Some(file) => Some(super::state::read_file(project, &file, &variables).await?),
                None => None,
            };
            create(project, &project.backend(&variables)?, &name, seed, &lock).await?;
        }
        Workspace::Select { name, or_create, variables } => {
            select(project, &project.backend(&variables)?, &name, or_create).await?;
        }
        Workspace::Delete { name, force, variables } => {
            delete(project, &project.backend(&variables)?, &name, force).await?;
        }
    }
    Ok(())
}

async fn create(
    project: &Project<'_>,
    backend: &Backend,
    name: &str,
    seed: Option<State>,
    lock: &LockFlags,
) -> Result {
    check_selectable(name)?;
    let _shield = project.signals.shield();
    backend.create_workspace(name).await?;
    if let Some(state) = seed {
        let work = async |session: &mut Session| Ok(session.push(state).await?);
        with_session(project, project.engine_on(backend, name, None)?, lock, "workspace new", work)
            .await?;
    }
    files::write_private(&project.workspace_file(), name)?;
    project.ui.say(&format!("Created and switched to workspace {name:?}."));
    Ok(())
}

async fn select(project: &Project<'_>, backend: &Backend, name: &str, or_create: bool) -> Result {
    check_selectable(name)?;
    if backend.workspaces().await?.iter().any(|known| known == name) {
        files::write_private(&project.workspace_file(), name)?;
        project.ui.say(&format!("Switched to workspace {name:?}."));
        Ok(())
    } else if or_create {
        create(project, backend, name, None, &LockFlags::default()).await
    } else {
        // Clients look for these words.
        let summary = format!("Workspace {name:?} doesn't exist");
        Err(Failure::new(summary, "Create it with `opgraph workspace new`, or give -or-create."))
    }
}

async fn delete(project: &Project<'_>, backend: &Backend, name: &str, force: bool) -> Result {
    if project.workspace()? == name {
        return Err(Failure::new(
            format!("Workspace {name:?} is selected"),
            "Select another one first.",
        ));
    }
    let _shield = project.signals.shield();
    if force {
        backend.force_delete_workspace(name).await?;
    } else {
        let advice = "Destroy them first, or give -force.";
        let deleted = backend.delete_workspace(name).await;
        deleted.map_err(|error| super::state::with_advice_to_force(error.into(), advice))?;
    }
    project.ui.say(&format!("Deleted workspace {name:?}."));
    Ok(())
}

fn check_selectable(name: &str) -> Result {
    if name != name.trim() {
        return Err(Failure::new(
            "Invalid workspace name",
            "It may not begin or end with white space.",
        ));
    }
    match environment::text("TF_WORKSPACE")? {
        Some(forced) if forced != name => Err(Failure::new(
            format!("TF_WORKSPACE selects {forced:?}"),
            "Unset it to select another workspace.",
        )),
        _ => Ok(()),
    }
}
