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
use opgraph::addr::Target;
use opgraph::apply::Durations;
use opgraph::config::Variables;
use opgraph::diag::Code;
use opgraph::plan::Mode;
use opgraph::{ApplyOptions, Error, EventSender, Plan, Report, Session};
use std::cell::Cell;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Durations are worth a file only if some call took this long.
const NOTICEABLE: Duration = Duration::from_millis(100);

/// With this many changes, an apply that needs no approval does not wait for its plan to be printed.
const SLOW_TO_SHOW: usize = 10_000;

/// What came of an apply.
type Applied = &'static Result<Report, Error>;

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
        let (progress, events) = Progress::new(project.ui, args.run.concise);
        let refusal = Cell::new(None);
        let approve = async |plan: Plan| {
            progress.pause();
            let approved = show_and_ask(project, args, &progress, crate::keep(plan)).await;
            approved.map(|plan| progress.applying(plan)).map_err(|it| refusal.set(Some(it))).is_ok()
        };
        let planning = planner.options.clone().events(events.clone());
        // A plan that is not saved cannot be resumed.
        let applying = options(project, args, planner.variables.clone(), events).resumable(false);
        let run = session.apply_in_rounds(planner.config, planning, applying, &approve);
        let result = progress.during(run).await;
        match (refusal.take(), &result) {
            (Some(refusal), Err(error)) if error.report().is_none() => Err(refusal),
            (refusal, _) => {
                *applied = Some(crate::keep(result));
                refusal.map_or(Ok(()), Err)
            }
        }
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
        let (progress, events) = Progress::new(project.ui, flags.concise);
        progress.applying(plan);
        let run = session.apply(plan, options(project, args, variables, events));
        *applied = Some(crate::keep(progress.during(run).await));
        Ok(())
    };
    with_session(project, engine, &flags.lock, "apply", work).await
}

/// Refuses flags that ask for something other than what the saved plan does.
fn check_goal(goal: &GoalFlags, plan: &Plan) -> Result {
    // Wrappers often repeat the mode, and `-refresh`, which asks nothing of an apply.
    let is_planned = |(address, at_once): &&(Target, NonZeroUsize)| {
        plan.rollouts().iter().any(|it| it.address() == address && it.at_once() == at_once.get())
    };
    let harmless = GoalFlags {
        destroy: goal.destroy && plan.mode() == Mode::Destroy,
        refresh_only: goal.refresh_only && plan.mode() == Mode::RefreshOnly,
        refresh: goal.refresh,
        minimal_refresh: goal.minimal_refresh,
        allow_deferral: goal.allow_deferral,
        pipeline: goal.pipeline && plan.is_pipelined(),
        rolling: goal.rolling.iter().filter(is_planned).cloned().collect(),
        ..GoalFlags::default()
    };
    if *goal == harmless {
        return Ok(());
    }
    let detail = "Give -destroy, -refresh-only, -replace, -rolling, -pipeline, -target and -exclude to `opgraph plan` instead.";
    Err(Failure::coded(Code::InvalidOption, "A saved plan cannot be changed", detail))
}

async fn show_and_ask<'a>(
    project: &Project<'_>,
    args: &Apply,
    progress: &Progress<'a>,
    plan: &'a Plan,
) -> Result<&'a Plan> {
    if args.auto_approve && plan.changes().len() >= SLOW_TO_SHOW {
        progress.show_meanwhile(plan);
    } else {
        project.ui.plan(plan);
    }
    warn_of_idle_limits(project, &args.run, plan)?;
    if !args.auto_approve && plan.has_changes() {
        get_approval(project, args, plan).await?;
    }
    Ok(plan)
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
        Some(_) => Err(Failure::coded(Code::Stopped, "Cancelled", "This plan was not applied.")),
        None => Err(unanswerable("Standard input ended without an answer.")),
    }
}

fn options(
    project: &Project<'_>,
    args: &Apply,
    variables: Variables,
    events: EventSender,
) -> ApplyOptions {
    ApplyOptions::new()
        .variables(variables)
        .resume(args.resume)
        .hold_pending(args.hold_pending)
        .fail_fast(args.fail_fast)
        .durations(durations(project))
        .events(events)
        .stop(project.signals.stop())
}

/// Says how it went. `closed` is the result of releasing the lock.
fn conclude(project: &Project<'_>, args: &Apply, result: Applied, closed: Result) -> Result {
    let (diagnostics, report) = match result {
        Ok(report) => (report.diagnostics(), Some(report)),
        Err(error) => (error.diagnostics(), error.report()),
    };
    // A refusal has been put into words where it was made.
    let said = diagnostics.iter().filter(|diagnostic| diagnostic.code() != Code::Declined);
    project.ui.diagnostics(&said.cloned().collect::<Vec<_>>());
    let failed = if result.is_ok() { Ok(()) } else { Err(Failure::default()) };
    let Some(report) = report else { return both(failed, closed) };
    let asked = if args.run.goal.destroy { Mode::Destroy } else { Mode::Normal };
    match result {
        Ok(_) => project.ui.applied(report, asked),
        Err(error) => project.ui.unfinished(report, error.kind()),
    }
    if let (Some(path), Err(_)) = (&args.plan, result) {
        let file = files::as_argument(path);
        project.ui.note(&format!("To go on with this plan, run: opgraph apply -resume {file}"));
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
    if report.longest_call() >= NOTICEABLE && project.data_dir.is_dir() {
        let mut durations = durations(project);
        durations.learn(report);
        if let Err(error) = files::write_private(&durations_file(project), &durations.to_json()) {
            tracing::debug!(%error, "the durations of calls could not be kept");
        }
    }
}
