//! `apply`, `destroy` and `refresh`.

use super::plan::{Planner, may_ask, warn_of_idle_limits};
use crate::args::Apply;
use crate::failure::{Failure, Result, both};
use crate::flags::GoalFlags;
use crate::locking::with_session;
use crate::project::{DEFAULT_WORKSPACE, Project, with_call_flags};
use crate::ui::Progress;
use crate::ui::prompt::{self, Echo};
use crate::{backend, files};
use opgraph::apply::Durations;
use opgraph::config::Variables;
use opgraph::diag::Code;
use opgraph::plan::Mode;
use opgraph::{ApplyOptions, Error, Plan, Report, Session};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Durations are worth a file only if some call took this long.
const NOTICEABLE: Duration = Duration::from_millis(100);

/// A plan, and what came of applying it.
type Applied = (&'static Plan, &'static Result<Report, Error>);

/// The flags of `destroy` or `refresh`, as those of the `apply` that it is short for.
pub fn in_mode(mut args: Apply, mode: Mode) -> Result<Apply> {
    let goal = &mut args.run.goal;
    if args.plan.is_some() || goal.destroy || goal.refresh_only || !goal.replace.is_empty() {
        let detail = "A saved plan, -destroy, -refresh-only and -replace are for `opgraph apply`.";
        return Err(Failure::coded(Code::InvalidOption, "Invalid command line", detail));
    }
    goal.destroy = mode == Mode::Destroy;
    goal.refresh_only = mode == Mode::RefreshOnly;
    args.auto_approve |= mode == Mode::RefreshOnly;
    Ok(args)
}

pub async fn run(project: &Project<'_>, args: &Apply) -> Result {
    args.timeline.iter().try_for_each(|path| files::check_output(&project.path(path)))?;
    // The report outlives a failure to unlock, since it is needed most then.
    let mut applied = None;
    let closed = match &args.plan {
        Some(path) => apply_saved(project, args, path, &mut applied).await,
        None => plan_and_apply(project, args, &mut applied).await,
    };
    match applied {
        Some(applied) => conclude(project, args, applied, closed),
        None => closed,
    }
}

async fn plan_and_apply(
    project: &Project<'_>,
    args: &Apply,
    applied: &mut Option<Applied>,
) -> Result {
    if args.run.json && !args.auto_approve {
        return Err(Failure::coded(
            Code::InvalidOption,
            "-json cannot ask for approval",
            "Give -auto-approve, or a saved plan.",
        ));
    }
    let planner = Planner::new(project, &args.run).await?;
    let work = async |session: &mut Session| {
        let plan = planner.plan(session).await?;
        project.ui.plan(plan);
        warn_of_idle_limits(project, &args.run, plan)?;
        if !args.auto_approve && plan.has_changes() {
            get_approval(project, args, plan).await?;
        }
        *applied = Some(apply(project, args, session, plan, planner.variables.clone()).await);
        Ok(())
    };
    with_session(project, planner.engine.clone(), &args.run.lock, "apply", work).await
}

async fn apply_saved(
    project: &Project<'_>,
    args: &Apply,
    path: &Path,
    applied: &mut Option<Applied>,
) -> Result {
    let flags = &args.run;
    let plan = project.saved_plan(path, &flags.state.variables).await?;
    check_goal(&flags.goal, plan)?;
    if plan.workspace() != project.workspace()? {
        project
            .ui
            .note(&format!("The plan is applied in its own workspace, {:?}.", plan.workspace()));
    }
    let backend = backend::of_saved_plan(project, plan.config(), &flags.state.variables)?;
    let engine = project.engine_on(&backend, plan.workspace(), flags.state.state.as_deref())?;
    let engine = with_call_flags(project.with_plugins(engine)?, &flags.calls, plan.config())?;
    warn_of_idle_limits(project, flags, plan)?;
    let mut variables = project.variables(&flags.state.variables)?;
    if may_ask(flags) {
        project
            .ask_for_missing(plan.config(), &mut variables, |variable| variable.is_ephemeral())
            .await;
    }
    project.ui.saved_plan(plan);
    let work = async |session: &mut Session| {
        project.ui.diagnostics(session.warnings());
        *applied = Some(apply(project, args, session, plan, variables).await);
        Ok(())
    };
    with_session(project, engine, &flags.lock, "apply", work).await
}

/// Refuses flags that ask for something other than what the saved plan does.
fn check_goal(goal: &GoalFlags, plan: &Plan) -> Result {
    // Wrappers often repeat the mode, and `-refresh`, which asks nothing of an apply.
    let harmless = GoalFlags {
        destroy: goal.destroy && plan.mode() == Mode::Destroy,
        refresh_only: goal.refresh_only && plan.mode() == Mode::RefreshOnly,
        refresh: goal.refresh,
        ..GoalFlags::default()
    };
    if *goal == harmless {
        return Ok(());
    }
    let detail =
        "Give -destroy, -refresh-only, -replace, -target and -exclude to `opgraph plan` instead.";
    Err(Failure::coded(Code::InvalidOption, "A saved plan cannot be changed", detail))
}

async fn get_approval(project: &Project<'_>, args: &Apply, plan: &Plan) -> Result {
    let unanswerable = |why: &str| {
        Failure::coded(
            Code::InvalidOption,
            "Cannot ask for approval",
            format!("{why} Give -auto-approve, or apply a saved plan."),
        )
    };
    if !may_ask(&args.run) {
        return Err(unanswerable("Input is turned off by -input=false or TF_INPUT."));
    }
    let deed = match plan.mode() {
        Mode::Destroy => "destroy all these objects",
        Mode::RefreshOnly => "record these changes in the state",
        _ => "perform these actions",
    };
    let place = match plan.workspace() {
        DEFAULT_WORKSPACE => String::new(),
        workspace => format!(" in the workspace {workspace:?}"),
    };
    let question = format!("Do you want to {deed}{place}?\n  Only 'yes' will be accepted.");
    let answer =
        project.signals.unless_interrupted(prompt::ask(project.ui, &question, Echo::On)).await;
    match answer.ok_or_else(Failure::interrupted)?.as_deref().map(str::trim) {
        Some("yes") => Ok(()),
        Some(_) => Err(Failure::coded(Code::Stopped, "Cancelled", "Nothing was changed.")),
        None => Err(unanswerable("Standard input ended without an answer.")),
    }
}

async fn apply(
    project: &Project<'_>,
    args: &Apply,
    session: &mut Session,
    plan: &'static Plan,
    variables: Variables,
) -> Applied {
    let (progress, events) = Progress::new(project.ui, Some(plan), args.run.concise);
    let options = ApplyOptions::new().variables(variables).fail_fast(args.fail_fast).events(events);
    let options = options.durations(durations(project)).stop(project.signals.stop());
    (plan, crate::keep(progress.during(session.apply(plan, options)).await))
}

/// Says how it went. `closed` is the result of releasing the lock.
fn conclude(
    project: &Project<'_>,
    args: &Apply,
    (plan, result): Applied,
    closed: Result,
) -> Result {
    let (diagnostics, report) = match result {
        Ok(report) => (report.diagnostics(), Some(report)),
        Err(error) => (error.diagnostics(), error.report()),
    };
    project.ui.diagnostics(diagnostics);
    let failed = if result.is_ok() { Ok(()) } else { Err(Failure::default()) };
    let Some(report) = report else { return both(failed, closed) };
    let asked = if args.run.goal.destroy { Mode::Destroy } else { Mode::Normal };
    match result {
        Ok(_) => project.ui.applied(plan, asked, report.state()),
        Err(error) => project.ui.unfinished(report, error.kind()),
    }
    remember_durations(project, report);
    let drawn =
        args.timeline.as_ref().map_or(Ok(()), |path| write_timeline(&project.path(path), report));
    both(both(failed, closed), drawn)
}

fn write_timeline(path: &Path, report: &Report) -> Result {
    // The apply may have put a state there.
    files::check_output(path)?;
    let written = File::create(path).map(BufWriter::new).and_then(|mut out| {
        report.write_timeline(&mut out)?;
        out.flush()
    });
    Ok(written.map_err(|error| files::error("write", path, &error))?)
}

fn durations_file(project: &Project<'_>) -> PathBuf {
    project.data_dir.join("opgraph/durations.json")
}

/// They only steer the scheduler, so a file that cannot be read counts as none.
fn durations(project: &Project<'_>) -> Durations {
    let text = std::fs::read_to_string(durations_file(project)).ok();
    text.and_then(|text| Durations::from_json(&text).ok()).unwrap_or_default()
}

fn remember_durations(project: &Project<'_>, report: &Report) {
    let mut timings = report.outcomes().iter().filter_map(|outcome| outcome.timing);
    if timings.any(|timing| timing.ended.saturating_sub(timing.started) >= NOTICEABLE)
        && project.data_dir.is_dir()
    {
        let mut durations = durations(project);
        durations.learn(report);
        if let Err(error) = files::write_private(&durations_file(project), &durations.to_json()) {
            tracing::debug!(%error, "the durations of calls could not be kept");
        }
    }
}
