//! `providers`, and its `lock`, `mirror` and `schema`.

use crate::args::{Providers, ProvidersCommand, ProvidersLock, ProvidersMirror};
use crate::backend;
use crate::failure::{Failure, Result};
use crate::flags::VariableFlags;
use crate::install::{Install, Required, say_report};
use crate::project::Project;
use opgraph::Config;
use opgraph::config::{LoadOptions, Variables};
use opgraph::diag::Code;
use opgraph::install::{LockMode, Sources, platform};
use opgraph::state::State;

pub async fn run(project: &Project<'_>, args: Providers) -> Result {
    match args.command {
        None => {
            let variables = project.variables(&args.variables)?;
            let options = project.load_options(&variables);
            let (config, state) = config_and_state(project, &options, &variables).await?;
            project.ui.say(opgraph::render::requirements_text(config, state).trim_end());
            Ok(())
        }
        Some(ProvidersCommand::Lock(args)) => lock(project, args).await,
        Some(ProvidersCommand::Mirror(args)) => mirror(project, args).await,
        Some(ProvidersCommand::Schema(args)) => schema(project, &args.variables).await,
    }
}

async fn schema(project: &Project<'_>, flags: &VariableFlags) -> Result {
    let variables = project.variables(flags)?;
    let options = project.load_options(&variables).allow_empty(true);
    let (config, state) = config_and_state(project, &options, &variables).await?;
    let schemas = project.with_plugins(project.engine())?.schemas(config, state).await?;
    project.ui.data(opgraph::render::schemas_json(&schemas)? + "\n");
    Ok(())
}

async fn config_and_state(
    project: &Project<'_>,
    options: &LoadOptions,
    variables: &Variables,
) -> Result<(&'static Config, &'static State)> {
    let config = project.config(options)?;
    let backend = backend::Block::of(project, config, variables)?.backend(project)?;
    let engine = project.engine_on(&backend, &project.workspace()?, None)?;
    Ok((config, project.read_state(&engine).await?))
}

fn required(project: &Project<'_>, flags: &VariableFlags) -> Result<Required> {
    let variables = project.variables(flags)?;
    Ok(project.config(&project.load_options(&variables))?.required_providers())
}

async fn lock(project: &Project<'_>, args: ProvidersLock) -> Result {
    let mut required = required(project, &args.variables)?;
    if let Some(unneeded) = args.providers.iter().find(|source| !required.contains_key(source)) {
        let detail = format!("The configuration does not need {unneeded}.");
        return Err(Failure::coded(Code::InvalidOption, "No such provider", detail));
    }
    if !args.providers.is_empty() {
        required.retain(|source, _| args.providers.contains(source));
    }
    let sources = match &args.fs_mirror {
        Some(dir) => project.sources()?.only_dirs([project.path(dir)]),
        None => remote_sources(project, args.net_mirror)?,
    };
    let install = Install::new(project, sources, LockMode::Keep);
    let report = install.lock(&required, &platforms(args.platform)).await?;
    say_report(project.ui, &report, "Locked");
    if !report.lock_file_changed {
        project.ui.say("The lock file needs no change.");
    }
    Ok(())
}

async fn mirror(project: &Project<'_>, args: ProvidersMirror) -> Result {
    let required = required(project, &args.variables)?;
    let install = Install::new(project, remote_sources(project, None)?, LockMode::Keep);
    let report =
        install.mirror(&required, &platforms(args.platform), &project.path(args.dir)).await?;
    say_report(project.ui, &report, "Mirrored");
    Ok(())
}

/// Not the configured mirrors, since these commands are how a mirror is filled and checked.
#[cfg(feature = "download")]
fn remote_sources(project: &Project<'_>, network_mirror: Option<String>) -> Result<Sources> {
    let sources = project.sources()?;
    Ok(match network_mirror {
        Some(url) => sources.only_network_mirror(url),
        None => sources.only_registries(),
    })
}

#[cfg(not(feature = "download"))]
fn remote_sources(_: &Project<'_>, _network_mirror: Option<String>) -> Result<Sources> {
    Ok(Sources::default())
}

fn platforms(named: Vec<String>) -> Vec<String> {
    if named.is_empty() { vec![platform()] } else { named }
}
