//! Asking a provider to plan a create or an update, and holding its answer to the protocol.

use super::locate::redact;
use super::object_client::ObjectClient;
use crate::diag::Diagnostics;
use crate::exec::Permit;
use crate::runtime::objects::{Existing, mark_like};
use crate::schema::{Ignored, Schema, Violation};
use crate::value::{Path, Value};

/// What a provider would make of a configuration.
pub(crate) struct Proposal {
    pub planned: Existing,
    /// The attributes that force a replacement.
    pub replace: Vec<Path>,
}

pub(crate) async fn propose(
    object: ObjectClient<'_>,
    permit: &mut Permit,
    config: &Value,
    prior: &Existing,
    ignore_changes: &Ignored,
) -> Result<Proposal, Diagnostics> {
    let schema = &object.kind.schema;
    let before = &prior.remote.value;
    let ignored = if before.is_null() { &Ignored::Nothing } else { ignore_changes };
    let invalid = |violations: Vec<Violation>| -> Diagnostics {
        let error =
            |violation| object.violation("Provider produced invalid plan", violation, config);
        violations.iter().map(|violation| redact(error(violation), &prior.value)).collect()
    };

    // An ignored argument keeps its stored value, and with it its stored sensitivity.
    let effective = schema.ignore_changes(&prior.value, config, ignored);
    let seen = effective.unmarked();
    let answer = object.plan(permit, prior, &effective, schema.proposed_new(before, &seen)).await?;

    let mut remote = answer.object;
    schema.check_type(&remote.value).map_err(|violation| invalid(vec![violation]))?;
    if remote.value.is_null() || !remote.value.is_known() {
        return Err(invalid(vec![Violation::new("it planned no object")]));
    }
    if remote.legacy {
        remote.value = schema.ignore_planned_changes(before, &remote.value, ignored);
    } else {
        let mut violations = schema.check_plan(before, &seen, &remote.value);
        if schema.without_write_only(&remote.value) != remote.value {
            violations.push(Violation::new("it planned to store a write-only value"));
        }
        if !violations.is_empty() {
            return Err(invalid(violations));
        }
    }
    remote.value = schema.without_placeholders(&schema.without_write_only(&remote.value));
    let replace = forcing_paths(schema, before, &remote.value, answer.replace)
        .map_err(|violation| invalid(vec![violation]))?;
    let value = mark_like(schema, &remote.value, &effective);
    Ok(Proposal { planned: Existing { remote, value }, replace })
}

/// Providers name attributes that would force a replacement, whether or not they changed.
fn forcing_paths(
    schema: &Schema,
    before: &Value,
    after: &Value,
    named: Vec<Path>,
) -> Result<Vec<Path>, Violation> {
    let mut forcing = Vec::new();
    if before.is_null() {
        return Ok(forcing);
    }
    for path in named {
        let is_same = match (before.at(&path), after.at(&path)) {
            (Some(before), Some(after)) => before.equals(after) == Some(true),
            (Some(only), None) => only.is_null() && !leads_into_unknown(after, &path),
            (None, Some(only)) => only.is_null(),
            (None, None) if leads_into_unknown(after, &path) => false,
            (None, None) => {
                let why = "it requires a replacement because of an attribute that does not exist";
                return Err(Violation::new(why));
            }
        };
        if !is_same || schema.is_write_only(&path) {
            forcing.push(path);
        }
    }
    forcing.sort();
    forcing.dedup();
    forcing.shrink_to_fit();
    Ok(forcing)
}

fn leads_into_unknown(value: &Value, path: &Path) -> bool {
    let prefix = |length: usize| -> Path { path.steps()[..length].iter().cloned().collect() };
    (0..path.steps().len()).filter_map(|length| value.at(&prefix(length))).any(|it| !it.is_known())
}
