//! The cloud's types: their schemas, their plans and their computed values.

use crate::addr::Name;
use crate::provider::{PlanRequest, PlannedObject};
use crate::schema::{Attribute, Nesting, ProviderSchema, Schema, Signature};
use crate::value::{Type, Value};
use std::time::Duration;

pub(super) const OBJECT: &str = "sim_object";
pub(super) const FIREWALL: &str = "sim_firewall";

/// The `value` that a wavering or lying cloud substitutes.
pub(super) const SURPRISE: &str = "not what was planned";

pub(super) fn schema() -> ProviderSchema {
    let text = || Attribute::optional(Type::String);
    let token = named()
        .attribute("renew_ms", Attribute::optional(Type::Number))
        .attribute("token", Attribute::computed(Type::String));
    ProviderSchema::new()
        .config(Schema::new().attribute("zone", text()).attribute("token", text()))
        .resource(OBJECT, object())
        .resource(FIREWALL, firewall())
        .data_source("sim_lookup", identified())
        .ephemeral("sim_token", token)
        .function("echo", Signature::returning(Type::String).parameter("text", Type::String))
}

fn named() -> Schema {
    Schema::new().attribute("name", Attribute::required(Type::String).forces_replacement())
}

fn identified() -> Schema {
    named().attribute("id", Attribute::computed(Type::String))
}

pub(super) fn object() -> Schema {
    identified()
        .attribute("rev", Attribute::optional(Type::String).forces_replacement())
        .attribute("value", Attribute::optional(Type::String))
        .attribute("uses", Attribute::optional(Type::list(Type::String)))
        .attribute("delay_ms", Attribute::optional(Type::Number))
        .attribute("unique", Attribute::optional(Type::Bool))
        .attribute("secret_wo", Attribute::optional(Type::String).write_only())
        .attribute("echo", Attribute::computed(Type::String))
}

fn firewall() -> Schema {
    let rule = Schema::new()
        .attribute("port", Attribute::required(Type::Number))
        .attribute("protocol", Attribute::optional(Type::String).or_computed());
    let peer = Schema::new()
        .attribute("address", Attribute::required(Type::String))
        .attribute("link", Attribute::computed(Type::String));
    identified()
        .attribute("password", Attribute::optional(Type::String).sensitive())
        .block("rule", Nesting::List, rule)
        .block("peer", Nesting::Set, peer)
}

pub(super) fn text<'a>(object: &'a Value, attribute: &str) -> Option<&'a Name> {
    object.get(attribute)?.as_name()
}

/// Whole milliseconds, kept far from any overflow of a clock.
pub(super) fn milliseconds(object: &Value, attribute: &str) -> Option<Duration> {
    let count = object.get(attribute)?.as_number()?.to_f64();
    Some(Duration::from_millis(u64::from(count as u32)))
}

pub(super) fn uses(object: &Value) -> impl Iterator<Item = &Name> {
    object
        .get("uses")
        .and_then(Value::elements)
        .unwrap_or_default()
        .iter()
        .filter_map(Value::as_name)
}

pub(super) fn echo(text: &str) -> Value {
    format!("echo:{text}").into()
}

pub(super) fn plan(request: &PlanRequest) -> PlannedObject {
    let schema = &request.resource.schema;
    let prior = &request.prior.value;
    let proposed = schema.without_write_only(&request.proposed);
    let mut planned = schema.await_computed(&proposed);
    if !prior.is_null() && prior.get("value") != proposed.get("value") {
        planned = planned.with("echo", Value::unknown(Type::String));
    }
    PlannedObject { object: planned.into(), replace: schema.replacement_paths(prior, &proposed) }
}

/// The planned object with every computed value but its id filled in.
pub(super) fn complete(type_name: &str, planned: &Value) -> Value {
    if type_name == OBJECT {
        return with_echo(planned);
    }
    let with_protocols = fill_blocks(planned, "rule", "protocol", |_| "tcp".into());
    let link =
        |peer: &Value| format!("link:{}", text(peer, "address").map_or("", |address| address));
    fill_blocks(&with_protocols, "peer", "link", link)
}

pub(super) fn with_echo(object: &Value) -> Value {
    object.with("echo", echo(text(object, "value").map_or("", |value| value)))
}

fn fill_blocks(
    object: &Value,
    kind: &str,
    attribute: &str,
    choose: impl Fn(&Value) -> String,
) -> Value {
    let Some((blocks, elements)) =
        object.get(kind).and_then(|blocks| Some((blocks, blocks.elements()?)))
    else {
        return object.clone();
    };
    let fill = |block: &Value| match text(block, attribute) {
        Some(_) => block.clone(),
        None => block.with(attribute, choose(block)),
    };
    object.with(kind, blocks.with_children(elements.iter().map(fill).collect()))
}
