//! Asking a provider to plan a create or an update, and holding its answer to the protocol.

use super::locate::redact;
use super::object_client::ObjectClient;
use crate::diag::Diagnostics;
use crate::exec::Permit;
use crate::runtime::objects::{Existing, mark_like};
use crate::schema::{Ignored, Violation};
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
    let violations = schema.check_proposal(before, &seen, &remote.value, remote.legacy);
    if !violations.is_empty() {
        return Err(invalid(violations));
    }
    if remote.legacy {
        remote.value = schema.ignore_planned_changes(before, &remote.value, ignored);
    }
    remote.value = schema.without_placeholders(&schema.without_write_only(&remote.value));
    let replace = schema
        .forcing_paths(before, &remote.value, answer.replace)
        .map_err(|violation| invalid(vec![violation]))?;
    let value = mark_like(schema, &remote.value, &effective);
    Ok(Proposal { planned: Existing { remote, value }, replace })
}
