//! The serialised form of events, reports, errors and diagnostics. `docs/hosting.md` describes it.
//!
//! Each carries the version where it stands alone, and not where it is part of another.

use crate::apply::{Outcome, Report, Status};
use crate::diag::{Diagnostic, Diagnostics, Severity};
use crate::engine::{Error, ErrorKind};
use crate::runtime::Event;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

/// Fields and kinds may be added within a version; none is removed or changes its meaning.
const VERSION: u32 = 1;

fn versioned<S: Serializer>(mut record: Json, serializer: S) -> Result<S::Ok, S::Error> {
    record["version"] = VERSION.into();
    record.serialize(serializer)
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        versioned(diagnostic(self), serializer)
    }
}

impl Serialize for Diagnostics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        versioned(event(self), serializer)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        versioned(report(self), serializer)
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        versioned(error(self), serializer)
    }
}

/// It has the place but not the text there, which may hold a secret.
fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let location = diagnostic.location().map(|place| {
        json!({
            "file": place.file,
            "line": place.line,
            "column": place.column,
            "end_line": place.end_line,
            "end_column": place.end_column,
        })
    });
    let severity = match diagnostic.severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
    };
    json!({
        "severity": severity,
        "code": diagnostic.code().as_str(),
        "summary": diagnostic.summary(),
        "detail": diagnostic.detail(),
        "subject": diagnostic.subject(),
        "location": location,
        "retryable": diagnostic.is_retryable(),
    })
}

fn diagnostics(diagnostics: &Diagnostics) -> Json {
    diagnostics.iter().map(diagnostic).collect()
}

fn because(status: &Status) -> Option<&str> {
    match status {
        Status::Skipped { because } => Some(because),
        _ => None,
    }
}

fn event(event: &Event) -> Json {
    match event {
        Event::Started { address, activity } => {
            json!({"type": "started", "address": address.to_string(), "activity": activity.name()})
        }
        Event::Finished { address, activity, succeeded, elapsed, id } => json!({
            "type": "finished",
            "address": address.to_string(),
            "activity": activity.name(),
            "succeeded": succeeded,
            "elapsed_seconds": elapsed.as_secs_f64(),
            "id": id,
        }),
        Event::Concluded { address, activity, status, diagnostics: own } => json!({
            "type": "concluded",
            "address": address.to_string(),
            "activity": activity.name(),
            "status": status.as_str(),
            "because": because(status),
            "diagnostics": diagnostics(own),
        }),
        Event::Output { address, line } => {
            json!({"type": "output", "address": address.to_string(), "line": line})
        }
        Event::Retrying { address, activity, attempt, pause, errors } => json!({
            "type": "retrying",
            "address": address.to_string(),
            "activity": activity.name(),
            "attempt": attempt,
            "pause_seconds": pause.as_secs_f64(),
            "diagnostics": diagnostics(errors),
        }),
        Event::Rolling { unit, number, units } => {
            json!({"type": "rolling", "unit": unit.to_string(), "number": number, "units": units})
        }
        Event::Resumed { done, left } => json!({"type": "resumed", "done": done, "left": left}),
        Event::Round { number } => json!({"type": "round", "number": number}),
    }
}

fn outcome(outcome: &Outcome) -> Json {
    json!({
        "address": outcome.address.to_string(),
        "activity": outcome.activity.name(),
        "status": outcome.status.as_str(),
        "because": because(&outcome.status),
        "diagnostics": diagnostics(&outcome.diagnostics),
        "round": outcome.round,
        "retries": outcome.retries.len(),
        "started_seconds": outcome.timing.map(|timing| timing.started.as_secs_f64()),
        "ended_seconds": outcome.timing.map(|timing| timing.ended.as_secs_f64()),
    })
}

/// It leaves out the state, which holds secrets.
fn report(report: &Report) -> Json {
    let summary = report.summary();
    json!({
        "summary": {
            "added": summary.add,
            "changed": summary.change,
            "destroyed": summary.destroy,
            "imported": summary.import,
            "forgotten": summary.forget,
        },
        "elapsed_seconds": report.elapsed().as_secs_f64(),
        "outcomes": report.outcomes().iter().map(outcome).collect::<Json>(),
        "diagnostics": diagnostics(report.diagnostics()),
    })
}

fn error(error: &Error) -> Json {
    let kind = match error.kind() {
        ErrorKind::Invalid => "invalid",
        ErrorKind::Locked => "locked",
        ErrorKind::Store => "store",
        ErrorKind::StalePlan => "stale_plan",
        ErrorKind::Failed => "failed",
        ErrorKind::Stopped => "stopped",
        ErrorKind::Declined => "declined",
    };
    json!({
        "kind": kind,
        "retryable": error.is_retryable(),
        "diagnostics": diagnostics(error.diagnostics()),
        "report": error.report().map(report),
    })
}
