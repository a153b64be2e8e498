//! `terraform_data`: a value kept in the state, with a resource's lifecycle.

use crate::addr::Name;
use crate::diag::{Code, Diagnostic};
use crate::provider::{MoveRequest, PlannedObject, RemoteObject};
use crate::schema::{Attribute, Schema};
use crate::value::{Path, Refinement, Type, Value};
use std::sync::LazyLock;

static UNKNOWN_ID: LazyLock<Value> =
    LazyLock::new(|| Value::refined(Type::String, Refinement::NOT_NULL));

pub(super) fn schema() -> Schema {
    Schema::new()
        .attribute("id", Attribute::computed(Type::String))
        .attribute("input", Attribute::optional(Type::Dynamic))
        .attribute("output", Attribute::computed(Type::Dynamic))
        .attribute("triggers_replace", Attribute::optional(Type::Dynamic))
}

/// `id`, `input`, `output` and `triggers_replace`; `None` if there is no object.
fn attributes(object: &Value) -> Option<&[Value; 4]> {
    object.entries()?.values().try_into().ok()
}

pub(super) fn validate(config: &Value) -> Result<(), Diagnostic> {
    let Some([id, _, output, _]) = attributes(config) else { return Ok(()) };
    match [("id", id), ("output", output)].into_iter().find(|(_, value)| !value.is_null()) {
        Some((name, _)) => Err(Code::Provider
            .error(format!("The attribute {name:?} is read-only"))
            .with_attribute(name)),
        None => Ok(()),
    }
}

pub(super) fn plan(prior: &Value, proposed: Value) -> PlannedObject {
    let Some([id, input, _, triggers]) = attributes(&proposed) else { return proposed.into() };
    let planned =
        |id, output| proposed.with_children(vec![id, input.clone(), output, triggers.clone()]);
    let fresh = || {
        planned(
            UNKNOWN_ID.clone(),
            if input.is_null() { input.clone() } else { Value::unknown(input.ty()) },
        )
    };
    match attributes(prior) {
        None => fresh().into(),
        Some([.., prior_triggers]) if prior_triggers != triggers => PlannedObject {
            object: fresh().into(),
            replace: vec![Path::attribute("triggers_replace")],
        },
        Some([_, prior_input, ..]) if prior_input != input => {
            planned(id.clone(), Value::unknown(input.ty())).into()
        }
        Some(_) => proposed.into(),
    }
}

pub(super) fn apply(planned: Value) -> Value {
    let Some([id, input, output, triggers]) = attributes(&planned) else { return planned };
    let id = if id.is_known() { id.clone() } else { random_id() };
    let output = if output.is_known() { output } else { input };
    planned.with_children(vec![id, input.clone(), output.clone(), triggers.clone()])
}

/// Ids need only differ, so they are not worth a call to the operating system each.
fn random_id() -> Value {
    let id = uuid::Uuid::from_u128(fastrand::u128(..));
    Value::from(&*id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// Takes over a `null_resource`, whose `triggers` become `triggers_replace`.
pub(super) fn take_over(request: MoveRequest) -> Result<RemoteObject, Diagnostic> {
    let refusal = |detail: String| {
        Code::Provider
            .error(format!("Cannot move {} to terraform_data", request.from_type))
            .with_detail(detail)
    };
    if &*request.from_type != "null_resource" {
        return Err(refusal("Only a null_resource can become a terraform_data.".into()));
    }
    let stored = Type::object([("id", Type::String), ("triggers", Type::map(Type::String))]);
    let old =
        Value::parse_json(&request.json, &stored).map_err(|error| refusal(error.to_string()))?;
    let mut value = request.resource.schema.empty_value();
    if let Some(id) = old.get("id") {
        value = value.with("id", id.clone());
    }
    if let Some(triggers) = old.get("triggers").and_then(Value::entries) {
        let triggers = triggers.iter().map(|(key, value)| (Name::from(key), value.clone()));
        value = value.with("triggers_replace", Value::object(triggers));
    }
    Ok(RemoteObject { private: request.private, ..value.into() })
}
