//! The last words of an apply.

use indexmap::IndexMap;
use opgraph::apply::{Outcome, Status};
use opgraph::plan::Mode;
use opgraph::{ErrorKind, Report};
use std::collections::HashSet;

/// The most entries of one list that are spelled out.
const LISTED: usize = 10;

/// What an apply did, in the line that scripts look for.
pub fn completion(report: &Report, asked: Mode) -> String {
    let summary = report.summary();
    if asked == Mode::Destroy {
        return format!("Destroy complete! Resources: {} destroyed.", summary.destroy);
    }
    let imported =
        if summary.import > 0 { format!("{} imported, ", summary.import) } else { String::new() };
    let forgotten =
        if summary.forget > 0 { format!(", {} forgotten", summary.forget) } else { String::new() };
    let add = summary.add;
    let change = summary.change;
    let destroy = summary.destroy;
    format!(
        "Apply complete! Resources: {imported}{add} added, {change} changed, {destroy} destroyed{forgotten}."
    )
}

/// What failed, and what was left out because of which failure.
pub fn unfinished(report: &Report, kind: ErrorKind) -> String {
    let mut done = 0;
    let mut failed = Vec::new();
    let mut held = Vec::new();
    let mut stopped = Vec::new();
    let mut skipped: IndexMap<&str, Vec<&Outcome>> = IndexMap::new();
    for outcome in report.outcomes() {
        match &outcome.status {
            Status::Succeeded | Status::DoneBefore => done += 1,
            Status::Held => held.push(outcome),
            Status::Failed => failed.push(outcome),
            Status::Skipped { because, .. } => skipped.entry(because).or_default().push(outcome),
            _ => stopped.push(outcome),
        }
    }
    let left_out = report.outcomes().len() - done - failed.len();

    // A cause that is no failed change is a value, a provider, or a change that was made but not recorded.
    let changes: HashSet<String> =
        failed.iter().chain(&held).map(|outcome| outcome.address.to_string()).collect();
    let mut failed = described(&failed);
    let why_stopped = if kind == ErrorKind::Store {
        stopped.extend(
            skipped
                .extract_if(.., |because, _| !changes.contains(*because))
                .flat_map(|(_, held_up)| held_up),
        );
        "the state could not be written"
    } else {
        failed.extend(
            skipped.keys().filter(|because| !changes.contains(**because)).map(ToString::to_string),
        );
        "the run was stopped"
    };

    let mut text = String::new();
    list(&mut text, "Failed:", &failed);
    list(&mut text, "Held, because an earlier create may have left an object:", &described(&held));
    for (because, outcomes) in skipped.iter().take(LISTED) {
        let is_held = held.iter().any(|outcome| outcome.address.to_string() == *because);
        let fate = if is_held { "is held" } else { "failed" };
        list(&mut text, &format!("Skipped because {because} {fate}:"), &described(outcomes));
    }
    let unlisted: usize = skipped.values().skip(LISTED).map(Vec::len).sum();
    if unlisted > 0 {
        text += &format!("\nSkipped because of other failures: {unlisted} more.\n");
    }
    list(&mut text, &format!("Not started because {why_stopped}:"), &described(&stopped));
    text + &format!(
        "\nApply incomplete: {done} done, {} failed, {left_out} not started.",
        failed.len()
    )
}

fn described(outcomes: &[&Outcome]) -> Vec<String> {
    outcomes.iter().map(|outcome| format!("{} {}", outcome.activity, outcome.address)).collect()
}

fn list(text: &mut String, heading: &str, entries: &[String]) {
    if entries.is_empty() {
        return;
    }
    text.extend(["\n", heading, "\n"]);
    for entry in entries.iter().take(LISTED) {
        text.extend(["  ", entry, "\n"]);
    }
    if entries.len() > LISTED {
        *text += &format!("  and {} more\n", entries.len() - LISTED);
    }
}
