//! `init`: the backend, and then the providers that the configuration and the state need.

use crate::args::Init;
use crate::backend;
use crate::failure::Result;
use crate::project::Project;
use opgraph::install::{LockMode, Sources};

pub async fn run(project: &Project<'_>, args: &Init) -> Result {
    let ui = project.ui;
    let variables = project.variables(&args.variables)?;
    let config = project.config(&project.load_options(&variables).allow_empty(true))?;
    ui.diagnostics(config.warnings());
    let mut required = config.required_providers();
    let block = backend::Block::of(project, config, &variables);
    let backend = if args.backend.unwrap_or(true) {
        Some(block?.initialize(project, &args.backend_config, args.reconfigure).await?)
    } else {
        block
            .and_then(|block| block.backend(project))
            .ok()
            .filter(|backend| backend.kind() == backend::LOCAL)
    };
    if let Some(backend) = backend {
        ui.say(&format!("The state is kept in the {:?} backend.", backend.kind()));
        let state =
            project.read_state(&project.engine_on(&backend, &project.workspace()?, None)?).await?;
        for (_, object) in state.objects() {
            required.entry(object.provider().source().clone()).or_default();
        }
    }

    let sources = match args.plugin_dir.as_slice() {
        [] => project.sources()?,
        dirs => Sources::from_dirs(dirs.iter().map(|dir| project.path(dir))),
    };
    let mode = match (args.upgrade, &args.lockfile) {
        (true, _) => LockMode::Upgrade,
        (false, Some(_)) => LockMode::ReadOnly,
        (false, None) => LockMode::Keep,
    };
    let report = project.installed().install(&required, &sources, mode)?;
    ui.list(report.providers.iter().map(|provider| {
        format!(
            "{} {} {}",
            if provider.reused { "Kept" } else { "Installed" },
            provider.source,
            provider.version
        )
    }));
    if report.lock_file_changed {
        ui.say(
            "The versions are recorded in .terraform.lock.hcl, which belongs in version control.",
        );
    }
    ui.diagnostics(&report.warnings);
    ui.say(
        "\nopgraph has been successfully initialized. Run `opgraph plan` to see what would change.",
    );
    Ok(())
}
