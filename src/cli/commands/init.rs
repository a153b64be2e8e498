//! `init`: the modules, the backend, and then the providers that the configuration and the state need.
//! `get` is the first of those alone.

use crate::args::{Get, Init};
use crate::backend;
use crate::failure::Result;
use crate::install::{Install, say_report};
use crate::project::Project;
use opgraph::Config;
use opgraph::config::Variables;
use opgraph::install::LockMode;
use opgraph::state::Backend;

pub async fn run(project: &Project<'_>, args: &Init) -> Result {
    let ui = project.ui;
    let mut sources = project.sources()?;
    if !args.plugin_dir.is_empty() {
        sources = sources.only_dirs(args.plugin_dir.iter().map(|dir| project.path(dir)));
    }
    let install = Install::new(project, sources, lock_mode(args));
    if let Some(source) = &args.from_module {
        install.copy_module(source).await?;
    }

    let variables = project.variables(&args.variables)?;
    let options = project.load_options(&variables).allow_empty(true);
    let config = if args.get.unwrap_or(true) {
        install.modules(&options).await?
    } else {
        project.config(&options)?
    };
    ui.diagnostics(config.warnings());

    let mut required = config.required_providers();
    if let Some(backend) = set_up_backend(project, args, config, &variables).await? {
        ui.say(&format!("The state is kept in the {:?} backend.", backend.kind()));
        let engine = project.engine_on(&backend, &project.workspace()?, None)?;
        for (_, object) in project.read_state(&engine).await?.objects() {
            required.entry(object.provider().source().clone()).or_default();
        }
    }
    say_report(ui, &install.providers(&required).await?, "Installed");
    ui.say(
        "\nopgraph has been successfully initialized. Run `opgraph plan` to see what would change.",
    );
    Ok(())
}

pub async fn get(project: &Project<'_>, args: &Get) -> Result {
    let mode = if args.update { LockMode::Upgrade } else { LockMode::Keep };
    let options = project.load_options(&project.variables(&args.variables)?).allow_empty(true);
    let config = Install::new(project, project.sources()?, mode).modules(&options).await?;
    project.ui.diagnostics(config.warnings());
    Ok(())
}

fn lock_mode(args: &Init) -> LockMode {
    if args.upgrade {
        LockMode::Upgrade
    } else if args.lockfile.is_some() {
        LockMode::ReadOnly
    } else {
        LockMode::Keep
    }
}

/// The backend whose state may be read, if there is one.
async fn set_up_backend(
    project: &Project<'_>,
    args: &Init,
    config: &Config,
    variables: &Variables,
) -> Result<Option<Backend>> {
    let block = backend::Block::of(project, config, variables);
    if args.backend.unwrap_or(true) {
        return Ok(Some(block?.initialize(project, args).await?));
    }
    // The lock file should keep what a local state needs, which takes no setting up to read.
    match block.and_then(|block| block.backend(project)) {
        Ok(backend) if backend.kind() == backend::LOCAL => Ok(Some(backend)),
        _ => Ok(None),
    }
}
