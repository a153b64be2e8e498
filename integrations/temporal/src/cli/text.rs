//! What the command prints.

use crate::args::DEFAULT_FLEET;
use opgraph::diag::printable;
use opgraph_temporal::{Drift, Name, Phase, Status};
use std::error::Error;
use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

/// The last second that RFC 3339 can name.
const END_OF_9999: u64 = 253_402_300_799;

/// Escapes whatever a terminal would obey.
pub fn say(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    text.split('\n').try_for_each(|line| writeln!(out, "{}", printable(line)))
}

pub fn say_json(status: &Status) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(status)?)
}

pub fn complain(text: &str) {
    for line in text.lines() {
        _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

pub fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn line(status: &Status) -> String {
    let details = details(status);
    if details.is_empty() {
        return format!("{}: {}", status.stack, status.phase);
    }
    format!("{}: {} ({details})", status.stack, status.phase)
}

pub fn table(stacks: &[Status]) -> String {
    if stacks.is_empty() {
        return "The fleet has no stacks.".into();
    }
    let width =
        stacks.iter().map(|status| status.stack.as_str().len()).fold("STACK".len(), usize::max);
    let mut lines = vec![format!("{:width$}  {:17}  DETAILS", "STACK", "STATUS")];
    for status in stacks {
        let line = format!("{:width$}  {:17}  {}", status.stack, status.phase, details(status));
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

fn details(status: &Status) -> String {
    let mut parts = Vec::new();
    if !status.waiting_for.is_empty() {
        let names: Vec<&str> = status.waiting_for.iter().map(|name| name.as_str()).collect();
        parts.push(format!("for {}", names.join(", ")));
    }
    if status.round > 1 {
        parts.push(format!("round {}", status.round));
    }
    if let (Some(plan), Phase::AwaitingApproval | Phase::Applying | Phase::Rejected) =
        (&status.plan, status.phase)
    {
        parts.push(format!("plan {}: {plan}", plan.id));
    }
    let pending: Vec<String> = status.pending().map(ToString::to_string).collect();
    if !pending.is_empty() {
        parts.push(format!("outcome unknown: create {}", pending.join(", ")));
    }
    parts.extend(status.problem.clone());
    parts.extend(status.progress.clone());
    match &status.drift {
        Some(Drift { plan: Some(plan), .. }) => parts.push(format!("drifted: {plan}")),
        Some(Drift { problem: Some(problem), .. }) => {
            parts.push(format!("drift unknown: {problem}"))
        }
        Some(_) => parts.push("no drift".into()),
        None => {}
    }
    printable(&parts.join("; ")).replace('\n', " ")
}

pub fn drift_heading(drift: &Drift) -> String {
    let time = UNIX_EPOCH + Duration::from_secs(drift.checked_at.min(END_OF_9999));
    format!("Checked for drift at {}.", humantime::format_rfc3339_seconds(time))
}

/// The commands that let a stack go on.
pub fn advice(fleet: &Name, status: &Status) -> Option<String> {
    let mut program = "opgraph-temporal".to_owned();
    if fleet.as_str() != DEFAULT_FLEET {
        program.push_str(&format!(" --fleet {fleet}"));
    }
    let stack = &status.stack;
    match status.phase {
        Phase::AwaitingApproval => {
            let id = &status.plan.as_ref()?.id;
            Some(format!("To apply this plan: {program} approve {stack} {}", quoted(id)))
        }
        Phase::Parked => {
            let address = quoted(&status.pending().next()?.to_string());
            Some(format!(
                "Look for the object of each pending create, and say what you found:\n  \
                 {program} resolve {stack} {address} --absent\n  \
                 {program} resolve {stack} {address} --import ID"
            ))
        }
        _ => None,
    }
}

/// As one word of a shell command. An instance's key can hold any text.
fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
