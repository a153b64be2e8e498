//! `show`, `graph` and `explain`.

use crate::args::{Explain, Graph, GraphFormat, Show};
use crate::backend::encryption;
use crate::failure::{Failure, Result};
use crate::files;
use crate::flags::{StateFlags, VariableFlags};
use crate::project::Project;
use opgraph::Plan;
use opgraph::diag::Code;

pub async fn show(project: &Project<'_>, args: Show) -> Result {
    if let Some(path) = &args.plan {
        show_plan(project, project.saved_plan(path, &args.variables).await?, args.json);
        return Ok(());
    }
    let state = match &args.file {
        Some(path) => {
            let bytes = files::read(&project.path(path))?;
            if encryption::is_plan(&bytes) {
                show_plan(
                    project,
                    crate::keep(encryption::plan(project, &args.variables, bytes).await?),
                    args.json,
                );
                return Ok(());
            }
            crate::keep(encryption::state(project, &args.variables, path, bytes).await?)
        }
        None => {
            let flags = StateFlags { variables: args.variables, state: None };
            project.read_state(&project.state_engine(&flags)?).await?
        }
    };
    let view = project.with_plugins(project.engine())?.view(state).await?;
    if args.json {
        project.ui.stream(|out| view.write_json(out));
        project.ui.diagnostics(&view.warnings());
    } else {
        project.ui.say(view.to_string().trim_end())
    }
    Ok(())
}

fn show_plan(project: &Project<'_>, plan: &Plan, json: bool) {
    if json { project.ui.stream(|out| plan.write_json(out)) } else { project.ui.plan(plan) }
}

pub async fn graph(project: &Project<'_>, args: &Graph) -> Result {
    let Some(path) = &args.plan else { return resource_graph(project, &args.variables).await };
    let graph = project.saved_plan(path, &args.variables).await?.graph();
    project.ui.data(match args.format {
        GraphFormat::Dot => graph.to_dot(),
        GraphFormat::Listing => graph.to_string(),
    });
    Ok(())
}

async fn resource_graph(project: &Project<'_>, flags: &VariableFlags) -> Result {
    let options = project.load_options(&project.variables(flags)?).allow_empty(true);
    let config = project.config(&options)?;
    let dependencies = project.with_plugins(project.engine())?.dependencies(config).await?;
    project.ui.data(opgraph::render::dependencies_dot(&dependencies));
    Ok(())
}

pub async fn explain(project: &Project<'_>, args: &Explain) -> Result {
    let plan = project.saved_plan(&args.plan, &VariableFlags::default()).await?;
    let address = &args.address;
    let Some(explanation) = plan.explain(address) else {
        let resource = opgraph::addr::Target::from(address.clone());
        let sibling =
            plan.changes().iter().find(|change| resource.contains(change.address().instance()));
        let advice = match sibling {
            Some(change) => {
                format!("Name one of its instances, such as {}.", change.address().instance())
            }
            None => format!("`opgraph show {}` lists what it changes.", args.plan.display()),
        };
        return Err(Failure::coded(
            Code::InvalidAddress,
            format!("The plan has no instance {address}"),
            advice,
        ));
    };
    project.ui.say(explanation.trim_end());
    Ok(())
}
