//! OpenTofu's machine-readable messages. Each function gives whole lines.

use super::advice::advised;
use super::progress::{Moment, Notice};
use opgraph::addr::{InstanceAddr, InstanceKey, ObjectAddr, ResourceMode};
use opgraph::diag::{Diagnostic, Severity};
use opgraph::plan::{Action, Change, Mode, Reason};
use opgraph::render::Summary;
use opgraph::{Activity, Event, Plan, Report};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// The OpenTofu release whose behaviour and formats are followed. Clients choose features by it.
pub const TOFU_VERSION: &str = "1.11.5";
pub const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize)]
struct Message<'a, T> {
    #[serde(rename = "@level")]
    level: &'a str,
    #[serde(rename = "@message")]
    message: &'a str,
    #[serde(rename = "@module")]
    module: &'a str,
    #[serde(rename = "@timestamp")]
    timestamp: String,
    #[serde(flatten)]
    body: T,
    #[serde(rename = "type")]
    kind: &'a str,
}

fn line(level: &str, kind: &str, message: &str, body: impl Serialize) -> String {
    let timestamp = format!("{:.6}", jiff::Timestamp::now());
    let message = Message { level, message, module: "tofu.ui", timestamp, body, kind };
    printable_json(serde_json::to_string(&message).unwrap_or_default()) + "\n"
}

fn info(kind: &str, message: &str, body: impl Serialize) -> String {
    line("info", kind, message, body)
}

/// The same JSON, with the control characters that a string may hold raw written as escapes too.
pub fn printable_json(json: String) -> String {
    match opgraph::diag::printable(&json) {
        std::borrow::Cow::Owned(escaped) => escaped,
        std::borrow::Cow::Borrowed(_) => json,
    }
}

pub fn version() -> String {
    let body = json!({"tofu": TOFU_VERSION, "opgraph": OWN_VERSION, "ui": "1.2"});
    info("version", &format!("opgraph {OWN_VERSION}"), body)
}

pub fn log(message: &str) -> String {
    info("log", message, json!({}))
}

/// A diagnostic as an object, which `validate` lists too.
pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let severity = if diagnostic.severity() == Severity::Error { "error" } else { "warning" };
    let mut object = json!({
        "severity": severity,
        "code": diagnostic.code().as_str(),
        "summary": diagnostic.summary(),
        "detail": advised(diagnostic).detail(),
    });
    if let Some(address) = diagnostic.subject() {
        object["address"] = address.into();
    }
    if let Some(place) = diagnostic.location() {
        object["range"] = json!({
            "filename": place.file,
            "start": {"line": place.line, "column": place.column, "byte": place.bytes.start},
            "end": {"line": place.end_line, "column": place.end_column, "byte": place.bytes.end},
        });
    }
    if let Some(snippet) = diagnostic.snippet() {
        object["snippet"] = json!({
            "context": snippet.context,
            "code": snippet.code,
            "start_line": snippet.start_line,
            "highlight_start_offset": snippet.highlight.start,
            "highlight_end_offset": snippet.highlight.end,
            "values": [],
        });
    }
    object
}

pub fn diagnostic_message(said: &Diagnostic) -> String {
    let (level, label) =
        if said.severity() == Severity::Error { ("error", "Error") } else { ("warn", "Warning") };
    line(
        level,
        "diagnostic",
        &format!("{label}: {}", said.summary()),
        json!({"diagnostic": diagnostic(said)}),
    )
}

fn resource(address: &InstanceAddr) -> Value {
    let whole = address.to_string();
    let module = address.module().to_string();
    let key = match address.key() {
        InstanceKey::Index(index) => json!(index),
        InstanceKey::Name(name) => json!(name),
        _ => Value::Null,
    };
    json!({
        "addr": whole,
        "module": module,
        "resource": whole.strip_prefix(&format!("{module}.")).unwrap_or(&whole),
        "implied_provider": address.type_name().split('_').next(),
        "resource_type": address.type_name(),
        "resource_name": address.name(),
        "resource_key": key,
    })
}

/// `None` for a moment that has no message.
pub fn hook(notice: &Notice<'_>) -> Option<String> {
    let mut hook = json!({"resource": resource(notice.address.instance())});
    let action = match notice.activity {
        Activity::Create => Some("create"),
        Activity::Update => Some("update"),
        Activity::Delete => Some("delete"),
        Activity::Read => Some("read"),
        Activity::Forget => Some("remove"),
        _ => None,
    };
    let kind = match (notice.activity, notice.moment) {
        (Activity::Refresh, Moment::Started) => "refresh_start",
        (Activity::Refresh, Moment::Succeeded(..)) => "refresh_complete",
        (Activity::Open | Activity::Close, Moment::Started) => "ephemeral_action_started",
        (Activity::Open | Activity::Close, Moment::Succeeded(..)) => "ephemeral_action_complete",
        _ if action.is_none() => return None,
        (_, Moment::Started) => "apply_start",
        (_, Moment::Running(_)) => "apply_progress",
        (_, Moment::Succeeded(..)) => "apply_complete",
        (_, Moment::Failed(_)) => "apply_errored",
    };
    if let Moment::Succeeded(_, Some(id)) = notice.moment
        && notice.activity != Activity::Delete
    {
        hook["id_key"] = "id".into();
        hook["id_value"] = id.into();
    }
    if let Some(action) = action {
        hook["action"] = action.into();
        if let Moment::Running(elapsed) | Moment::Succeeded(elapsed, _) | Moment::Failed(elapsed) =
            notice.moment
        {
            hook["elapsed_seconds"] = elapsed.as_secs().into();
        }
    }
    if matches!(notice.activity, Activity::Open | Activity::Close) {
        hook["Msg"] = ephemeral_message(notice).into();
    }
    Some(info(kind, &notice.to_string(), json!({"hook": hook})))
}

/// The sentence without its address.
fn ephemeral_message(notice: &Notice<'_>) -> &'static str {
    match (notice.activity, notice.moment) {
        (Activity::Open, Moment::Started) => "Opening...",
        (Activity::Open, _) => "Open complete",
        (_, Moment::Started) => "Closing...",
        _ => "Close complete",
    }
}

pub fn provisioner_output(address: &ObjectAddr, output: &str) -> String {
    let hook = json!({"resource": resource(address.instance()), "provisioner": "local-exec", "output": output});
    info("provision_progress", &format!("{address}: (local-exec): {output}"), json!({"hook": hook}))
}

/// The message for an event that OpenTofu has none like.
pub fn own_event(event: &Event, message: &str) -> String {
    let (kind, body) = match event {
        Event::Retrying { address, activity, attempt, pause, errors, .. } => {
            let errors: Vec<Value> = errors.iter().map(diagnostic).collect();
            let body = json!({
                "resource": resource(address.instance()),
                "action": activity.to_string(),
                "attempt": attempt,
                "pause_seconds": pause.as_secs_f64(),
                "errors": errors,
            });
            ("retry", body)
        }
        Event::Rolling { unit, number, units, .. } => {
            ("rolling", json!({"unit": unit.to_string(), "number": number, "units": units}))
        }
        Event::Resumed { done, left, .. } => ("resumed", json!({"done": done, "left": left})),
        Event::Round { number, .. } => ("round", json!({"number": number})),
        _ => return log(message),
    };
    info(kind, message, json!({kind: body}))
}

pub fn write_plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    for drifted in plan.drift() {
        let message =
            format!("{}: Drift detected ({})", drifted.address().instance(), action_of(drifted));
        out.write_all(info("resource_drift", &message, change(drifted)).as_bytes())?;
    }
    write_changes(out, plan.changes().iter().filter(|change| action_of(change) != "noop"))?;
    for deferred in plan.deferred() {
        let body = json!({"address": deferred.subject().to_string(), "reason": deferred.reason().as_str()});
        out.write_all(
            info("deferred", &deferred.to_string(), json!({"deferred": body})).as_bytes(),
        )?;
    }
    out.write_all(
        summary(plan.summary(), "plan", &format!("Plan: {}.", plan.summary())).as_bytes(),
    )?;
    let outputs = plan.output_changes().iter().map(|output| {
        let is_sensitive = output.before().is_sensitive() || output.after().is_sensitive();
        (output.name(), json!({"sensitive": is_sensitive, "action": action(output.action())}))
    });
    match plan.output_changes() {
        [] => Ok(()),
        _ => out.write_all(outputs_message(outputs.collect()).as_bytes()),
    }
}

/// All that is said of a saved plan before its apply, which leaves out moves and imports.
pub fn write_saved_changes(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    write_changes(out, plan.changes().iter().filter(|change| change.action() != Action::NoOp))
}

fn write_changes<'a>(
    out: &mut dyn Write,
    changes: impl Iterator<Item = &'a Change>,
) -> io::Result<()> {
    for planned in changes {
        let instance = planned.address().instance();
        if planned.action() == Action::Delete && instance.mode() == ResourceMode::Data {
            continue;
        }
        let message = format!("{instance}: Plan to {}", action_of(planned));
        out.write_all(info("planned_change", &message, change(planned)).as_bytes())?;
    }
    Ok(())
}

/// The summary and the outputs that end an apply.
pub fn applied(report: &Report, asked: Mode, message: &str) -> String {
    #[derive(Serialize)]
    struct Output {
        sensitive: bool,
        #[serde(rename = "type")]
        ty: Value,
        /// Raw, so that numbers stay exact.
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<Box<RawValue>>,
    }
    #[derive(serde::Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        ty: Value,
    }
    let state = report.state();
    let mut types: BTreeMap<String, Typed> =
        serde_json::from_str(&opgraph::render::outputs_json(state)).unwrap_or_default();
    let outputs = state.outputs().map(|(name, value)| {
        let sensitive = value.is_sensitive();
        let ty = types.remove(name).map_or_else(|| "dynamic".into(), |typed| typed.ty);
        let value =
            if sensitive { None } else { RawValue::from_string(value.to_json_string()).ok() };
        (name, Output { sensitive, ty, value })
    });
    let operation = if asked == Mode::Destroy { "destroy" } else { "apply" };
    summary(report.summary(), operation, message) + &outputs_message(outputs.collect())
}

fn outputs_message(outputs: BTreeMap<&str, impl Serialize>) -> String {
    info("outputs", &format!("Outputs: {}", outputs.len()), BTreeMap::from([("outputs", outputs)]))
}

fn summary(counts: Summary, operation: &str, message: &str) -> String {
    let changes = json!({
        "add": counts.add,
        "change": counts.change,
        "import": counts.import,
        "remove": counts.destroy,
        "forget": counts.forget,
        "operation": operation,
    });
    info("change_summary", message, json!({"changes": changes}))
}

fn change(change: &Change) -> Value {
    let mut object =
        json!({"resource": resource(change.address().instance()), "action": action_of(change)});
    if let Some(previous) = change.moved_from() {
        object["previous_resource"] = resource(previous);
    }
    if let Some(id) = change.import_id() {
        object["importing"] = json!({"id": id});
    } else if let Some(Ok(identity)) = change.import_identity().map(opgraph::Value::to_json) {
        object["importing"] = json!({"identity": identity});
    }
    if let Some(why) = change.reason() {
        object["reason"] = reason(why).into();
    }
    json!({"change": object})
}

fn action_of(change: &Change) -> &'static str {
    match change.action() {
        Action::NoOp if change.moved_from().is_some() => "move",
        Action::NoOp if change.is_import() => "import",
        other => action(other),
    }
}

fn action(action: Action) -> &'static str {
    match action {
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::Delete => "delete",
        Action::Forget => "remove",
        _ if action.is_replacement() => "replace",
        _ => "noop",
    }
}

fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Tainted => "tainted",
        Reason::CannotUpdate => "cannot_update",
        Reason::Requested => "requested",
        Reason::Triggered => "replace_triggered_by",
        Reason::NoBlock => "delete_because_no_resource_config",
        Reason::NoMoveTarget => "delete_because_no_move_target",
        Reason::NoModule => "delete_because_no_module",
        Reason::WrongRepetition => "delete_because_wrong_repetition",
        Reason::CountIndex => "delete_because_count_index",
        Reason::EachKey => "delete_because_each_key",
        Reason::Disabled => "delete_because_enabled_false",
        Reason::ConfigUnknown => "read_because_config_unknown",
        Reason::DependencyPending => "read_because_dependency_pending",
        Reason::InCheck => "read_because_check_nested",
        _ => "unknown",
    }
}
