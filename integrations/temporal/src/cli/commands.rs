//! The commands that steer stacks.

use crate::args::{Args, Command, Submit};
use crate::text::{self, say};
use crate::{Result, connect, worker};
use opgraph_temporal::{Fleet, Name, Phase, Resolution, Status, Submission};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

/// Not 2, which is for a wrong command line.
const NEEDS_PERSON: u8 = 3;

pub async fn run(args: Args) -> Result<ExitCode> {
    let fleet = connect::fleet(args.fleet).await?;
    match args.command {
        Command::Worker(args) => worker::run(&fleet, args).await?,
        Command::Submit(args) => {
            fleet.submit(&args.stack, submission(&args)?).await?;
            say(&format!("Submitted {}.", args.stack))?;
        }
        Command::List { json: true } => {
            for status in fleet.list().await? {
                text::say_json(&status)?;
            }
        }
        Command::List { json: false } => say(&text::table(&fleet.list().await?))?,
        Command::Show { stack, json: true } => text::say_json(&fleet.status(&stack).await?)?,
        Command::Show { stack, json: false } => show(&fleet, &stack).await?,
        Command::Wait { stack, timeout } => return wait(&fleet, &stack, timeout).await,
        Command::Approve { stack, plan } => {
            fleet.approve(&stack, &plan).await?;
            say(&format!("Approved the plan {plan} of {stack}."))?;
        }
        Command::Reject { stack, plan } => {
            fleet.reject(&stack, &plan).await?;
            say(&format!("Rejected the plan {plan} of {stack}."))?;
        }
        Command::Cancel { stack } => {
            fleet.cancel(&stack).await?;
            say(&text::line(&fleet.status(&stack).await?))?;
        }
        Command::Resolve(args) => {
            let resolution = args.import.map_or(Resolution::Absent, Resolution::Exists);
            fleet.resolve(&args.stack, &args.address, resolution).await?;
            let status = resolved(&fleet, &args.stack).await?;
            if status.pending().any(|address| *address == args.address) {
                show(&fleet, &args.stack).await?;
                return Err(format!("The create of {} is still pending.", args.address).into());
            }
            say(&text::line(&status))?;
        }
        Command::Forget { stack } => {
            fleet.forget(&stack).await?;
            say(&format!("Forgot {stack}. Its state and its objects are as they were."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn submission(args: &Submit) -> Result<Submission> {
    let mut submission = if is_address(&args.source) {
        Submission::address(&args.source)
    } else {
        Submission::folder(&args.source)
    };
    submission = submission
        .dir(args.dir.clone().unwrap_or_default())
        .workspace(&args.workspace)
        .auto_approve(args.auto_approve)
        .destroy(args.destroy)
        .heartbeat_timeout(args.heartbeat_timeout);
    if let Some(interval) = args.drift_every {
        submission = submission.check_drift_every(interval);
    }
    for stack in &args.after {
        submission = submission.after(stack.clone());
    }
    for file in &args.var_file {
        submission = submission.variable_file(file);
    }
    // The errors do not quote the argument, which may be a secret.
    for setting in &args.var {
        let (name, value) = setting.split_once('=').ok_or("Each --var must be NAME=VALUE.")?;
        submission = submission.variable(name, value);
    }
    for setting in &args.backend_config {
        let (name, value) =
            setting.split_once('=').ok_or("Each --backend-config must be NAME=VALUE.")?;
        submission = submission.backend_config(name, value);
    }
    Ok(submission)
}

/// A mistyped folder must not be looked up in a registry.
fn is_address(source: &str) -> bool {
    let is_hosted = ["github.com/", "bitbucket.org/"].iter().any(|host| source.starts_with(host));
    (source.contains(':') || is_hosted) && !Path::new(source).is_dir()
}

async fn show(fleet: &Fleet, stack: &Name) -> Result<()> {
    let mut status = fleet.status(stack).await?;
    let mut parts = reports(fleet, &status).await;
    if parts.is_err() {
        // A report is deleted once a newer status no longer names it.
        status = fleet.status(stack).await?;
        parts = reports(fleet, &status).await;
    }
    say(&text::line(&status))?;
    for part in parts?.into_iter().flatten() {
        say(&format!("\n{}", part.trim()))?;
    }
    Ok(())
}

async fn reports(fleet: &Fleet, status: &Status) -> Result<[Option<String>; 4]> {
    Ok([
        fleet.report(status).await?,
        status.drift.as_ref().map(text::drift_heading),
        fleet.drift_report(status).await?,
        text::advice(fleet.name(), status),
    ])
}

async fn wait(fleet: &Fleet, stack: &Name, timeout: Option<Duration>) -> Result<ExitCode> {
    let waiting = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), fleet.wait(stack));
    let Ok(status) = waiting.await else {
        return Err(format!("The time is up. {}", text::line(&fleet.status(stack).await?)).into());
    };
    let status = status?;
    say(&text::line(&status))?;
    Ok(match status.phase {
        Phase::Applied | Phase::Destroyed => ExitCode::SUCCESS,
        Phase::AwaitingApproval | Phase::Parked => NEEDS_PERSON.into(),
        _ => ExitCode::FAILURE,
    })
}

async fn resolved(fleet: &Fleet, stack: &Name) -> Result<Status> {
    loop {
        let status = fleet.status(stack).await?;
        if status.phase != Phase::Resolving {
            return Ok(status);
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
