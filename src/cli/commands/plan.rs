//! `plan`, and the planning that `apply` begins with.

use crate::args;
use crate::failure::{Failure, Result};
use crate::flags::{GoalFlags, RunFlags};
use crate::locking::with_session;
use crate::project::{Project, limited_calls, with_call_flags};
use crate::ui::Progress;
use crate::{Status, backend, environment, files};
use opgraph::addr::Target;
use opgraph::config::Variables;
use opgraph::diag::{Code, Diagnostic};
use opgraph::plan::{Change, Mode};
use opgraph::{Calls, Config, Engine, Plan, PlanOptions, Session};
use std::path::PathBuf;

pub async fn run(project: &Project<'_>, args: &args::Plan) -> Result<Status> {
    args.out.iter().try_for_each(|path| files::check_output(&project.path(path)))?;
    let planner = Planner::new(project, &args.run).await?;
    let work = async |session: &mut Session| planner.plan(session).await;
    let plan = with_session(project, planner.engine.clone(), &args.run.lock, "plan", work).await?;
    project.ui.plan(plan);
    warn_of_idle_limits(project, &args.run, plan)?;
    if let Some(path) = &args.out {
        backend::encryption::save_plan(plan, &planner.encryption, &project.path(path)).await?;
        if !args.run.json && plan.has_changes() {
            let quoted = files::as_argument(path);
            project.ui.say(&format!(
                "\nSaved the plan. To apply exactly this, run: opgraph apply {quoted}"
            ));
        }
    }
    Ok(if args.detailed_exitcode && plan.has_changes() { Status::Changes } else { Status::Success })
}

/// All that a plan needs, gathered before the lock is taken.
pub struct Planner<'a> {
    pub engine: Engine,
    pub variables: Variables,
    encryption: opgraph::state::Encryption,
    project: &'a Project<'a>,
    pub config: &'a Config,
    pub options: PlanOptions,
    concise: bool,
}

impl<'a> Planner<'a> {
    pub async fn new(project: &'a Project<'a>, flags: &RunFlags) -> Result<Self> {
        let options = options(project, &flags.goal)?;
        let mut variables = project.variables(&flags.state.variables)?;
        let config =
            project.config(&project.load_options(&variables).allow_empty(flags.goal.destroy))?;
        let backend = backend::Block::of(project, config, &variables)?.backend(project)?;
        let engine =
            project.engine_on(&backend, &project.workspace()?, flags.state.state.as_deref())?;
        let engine = with_call_flags(project.with_plugins(engine)?, &flags.calls, config)?;
        if may_ask(flags) {
            project.ask_for_missing(config, &mut variables, |_| true).await;
        }
        let encryption = backend.encryption().clone();
        let options = options.variables(variables.clone());
        Ok(Self { engine, variables, encryption, project, config, options, concise: flags.concise })
    }

    pub async fn plan(&self, session: &mut Session) -> Result<&'static Plan> {
        let (progress, events) = Progress::new(self.project.ui, self.concise);
        let options = self.options.clone().events(events);
        Ok(crate::keep(progress.during(session.plan(self.config, options)).await?))
    }
}

pub fn may_ask(flags: &RunFlags) -> bool {
    !flags.json && environment::allows_input(flags.input.input)
}

/// A misspelt `-limit` would otherwise limit nothing, unnoticed.
pub fn warn_of_idle_limits(project: &Project<'_>, flags: &RunFlags, plan: &Plan) -> Result {
    for (name, _) in &flags.calls.limit {
        let limited = limited_calls(name, plan.config())?;
        let is_limited = |change: &Change| {
            limited.iter().any(|calls| match calls {
                Calls::Provider(source) => change.provider().source() == source,
                _ => change.address().instance().type_name() == name,
            })
        };
        if !plan.changes().iter().any(is_limited) {
            let detail = "It names neither the provider nor the type of any resource in the plan.";
            let warning = Diagnostic::warning(format!("The limit on {name} applies to no change"));
            project.ui.diagnostics(&[warning.with_detail(detail).with_code(Code::InvalidOption)]);
        }
    }
    Ok(())
}

fn options(project: &Project<'_>, flags: &GoalFlags) -> Result<PlanOptions> {
    let refresh = flags.refresh.unwrap_or(true);
    let mode = match (flags.destroy, flags.refresh_only) {
        (true, _) => Mode::Destroy,
        (false, true) if refresh => Mode::RefreshOnly,
        (false, true) => {
            return Err(Failure::coded(
                Code::InvalidOption,
                "Nothing to plan",
                "-refresh-only needs the refresh.",
            ));
        }
        (false, false) => Mode::Normal,
    };
    let mut options = PlanOptions::new().mode(mode).refresh(refresh).stop(project.signals.stop());
    options = options.allow_deferral(flags.allow_deferral);
    options = options.minimal_refresh(flags.minimal_refresh).pipeline(flags.pipeline);
    for (address, at_once) in &flags.rolling {
        options = options.rolling(address.clone(), at_once.get());
    }
    options = flags.replace.iter().cloned().fold(options, PlanOptions::replace);
    options = addresses(project, &flags.target, &flags.target_file)?
        .into_iter()
        .fold(options, PlanOptions::target);
    Ok(addresses(project, &flags.exclude, &flags.exclude_file)?
        .into_iter()
        .fold(options, PlanOptions::exclude))
}

/// The addresses that are given, and those in files. Blank lines and those that begin with `#` are skipped.
fn addresses(project: &Project<'_>, given: &[Target], paths: &[PathBuf]) -> Result<Vec<Target>> {
    let mut all = given.to_vec();
    for path in paths {
        let text = files::read_text(&project.path(path))?;
        let lines = text.lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            all.push(line.parse().map_err(|error: Diagnostic| {
                Failure::coded(
                    Code::InvalidAddress,
                    format!("Invalid address in {} line {number}", path.display()),
                    error.detail(),
                )
            })?);
        }
    }
    Ok(all)
}
