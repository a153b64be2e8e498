//! The `check_results` of a state file.

use crate::state::{CheckResult, CheckResults, CheckStatus, CheckableAddr, ObjectCheck};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Serialize, Deserialize)]
struct RawResult {
    object_kind: String,
    config_addr: String,
    #[serde(default)]
    status: String,
    objects: Option<Vec<RawObject>>,
}

#[derive(Serialize, Deserialize)]
struct RawObject {
    object_addr: String,
    #[serde(default)]
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_messages: Option<Vec<String>>,
}

/// Leaves out what it does not understand, such as a later release's kinds. The next apply finds every
/// result anew, so none is worth refusing a state for.
pub(super) fn read(json: &RawValue) -> CheckResults {
    let entries: Vec<&RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
    let mut results = CheckResults::default();
    for (block, result) in entries.into_iter().filter_map(read_result) {
        results.set(block, result);
    }
    results
}

fn read_result(json: &RawValue) -> Option<(CheckableAddr, CheckResult)> {
    let raw: RawResult = serde_json::from_str(json.get()).ok()?;
    let block = CheckableAddr::parse(&raw.object_kind, &raw.config_addr)?;
    let mut result =
        CheckResult { status: CheckStatus::named(&raw.status), objects: Default::default() };
    for object in raw.objects.unwrap_or_default() {
        let check = ObjectCheck {
            status: CheckStatus::named(&object.status),
            failure_messages: object.failure_messages.unwrap_or_default(),
        };
        result.objects.insert(CheckableAddr::parse(&raw.object_kind, &object.object_addr)?, check);
    }
    Some((block, result))
}

pub(super) fn write(results: &CheckResults) -> String {
    if results.is_empty() {
        return "null".into();
    }
    let entries: Vec<RawResult> = results.iter().map(raw_result).collect();
    // Only strings and lists, which always have a JSON form.
    serde_json::to_string(&entries).unwrap_or_else(|_| "null".into())
}

fn raw_result((block, result): (&CheckableAddr, &CheckResult)) -> RawResult {
    let objects = result.objects.iter().map(|(addr, object)| RawObject {
        object_addr: addr.to_string(),
        status: object.status.name().into(),
        failure_messages: unless_empty(object.failure_messages.clone()),
    });
    RawResult {
        object_kind: block.kind().into(),
        config_addr: block.to_string(),
        status: result.status.name().into(),
        objects: unless_empty(objects.collect()),
    }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    if list.is_empty() { None } else { Some(list) }
}
