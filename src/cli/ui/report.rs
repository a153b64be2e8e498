//! The last words of an apply.

use indexmap::IndexMap;
use opgraph::apply::{Outcome, Status};
use opgraph::plan::Mode;
use opgraph::{Plan, Report};

/// The most entries of one list that are spelled out.
const LISTED: usize = 10;

/// What an apply did, in the line that scripts look for.
pub fn completion(plan: &Plan) -> String {
    let summary = plan.summary();
    if plan.mode() == Mode::Destroy {
        return format!("Destroy complete! Resources: {} destroyed.", summary.destroy);
    }
    let imported = if summary.import > 0 { format!("{} imported, ", summary.import) } else { String::new() };
    let forgotten =
        if summary.forget > 0 { format!(", {} forgotten", summary.forget) } else { String::new() };
    let (add, change, destroy) = (summary.add, summary.change, summary.destroy);
    format!(
        "Apply complete! Resources: {imported}{add} added, {change} changed, {destroy} destroyed{forgotten}."
    )
}

/// What failed, and what was left out because of which failure.
pub fn unfinished(report: &Report) -> String {
    let (mut done, mut failed, mut stopped) = (0, Vec::new(), Vec::new());
    let mut skipped: IndexMap<&str, Vec<&Outcome>> = IndexMap::new();
    for outcome in report.outcomes() {
        match &outcome.status {
            Status::Succeeded => done += 1,
            Status::Failed => failed.push(outcome),
            Status::Skipped { because, .. } => skipped.entry(because).or_default().push(outcome),
            _ => stopped.push(outcome),
        }
    }
    let mut text = String::new();
    list(&mut text, "Failed:", &failed);
    for (because, outcomes) in skipped.iter().take(LISTED) {
        list(&mut text, &format!("Skipped because {because} failed:"), outcomes);
    }
    let unlisted: usize = skipped.values().skip(LISTED).map(Vec::len).sum();
    if unlisted > 0 {
        text += &format!("\nSkipped because of other failures: {unlisted} more.\n");
    }
    list(&mut text, "Not started because the run was stopped:", &stopped);
    let left_out = report.outcomes().len() - done - failed.len();
    text + &format!("\nApply incomplete: {done} done, {} failed, {left_out} not started.", failed.len())
}

fn list(text: &mut String, heading: &str, outcomes: &[&Outcome]) {
    if outcomes.is_empty() {
        return;
    }
    text.extend(["\n", heading, "\n"]);
    for outcome in outcomes.iter().take(LISTED) {
        *text += &format!("  {} {}\n", outcome.activity, outcome.address);
    }
    if outcomes.len() > LISTED {
        *text += &format!("  and {} more\n", outcomes.len() - LISTED);
    }
}
