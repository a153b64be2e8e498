//! Values here are written as JSON, where `"?"` is unknown and what is left out is null or empty.

mod checks;
mod edits;
mod forms;
mod propose;

use super::{Attribute, Nesting, Schema};
use crate::value::{Path, PathStep, Type, Value};
use serde_json::Value as Json;

pub(crate) fn value(schema: &Schema, json: Json) -> Value {
    let Json::Object(given) = json else { return typed(schema.ty(), json) };
    given.into_iter().fold(schema.empty_value(), |object, (name, json)| {
        let member = schema.layout().member(&name).expect("a member");
        let element = |schema: &Schema, json| value(schema, json);
        let child = match (member.nested(), json) {
            (Some((nesting, schema)), json) if nesting.is_single() => element(schema, json),
            (Some((_, schema)), Json::Array(all)) => {
                Value::tuple(all.into_iter().map(|it| element(schema, it)))
            }
            (Some((_, schema)), Json::Object(all)) => {
                Value::object(all.into_iter().map(|(key, it)| (key, element(schema, it))))
            }
            (_, json) => typed(&member.attribute.ty, json),
        };
        object.with(&name, child.convert(&member.attribute.ty).expect("the member's type"))
    })
}

fn typed(ty: &Type, json: Json) -> Value {
    fn loose(json: Json) -> Value {
        match json {
            Json::Array(all) => Value::tuple(all.into_iter().map(loose)),
            Json::Object(all) => Value::object(all.into_iter().map(|(key, it)| (key, loose(it)))),
            json if json == "?" => Value::unknown(Type::Dynamic),
            json => json.into(),
        }
    }
    loose(json).convert(ty).expect("a value of the type")
}

/// From `rule.0.port` or `tags.[key`.
fn path(text: &str) -> Path {
    let step = |step: &str| match (step.parse(), step.strip_prefix('[')) {
        (Ok(index), _) => PathStep::Index(index),
        (_, Some(key)) => PathStep::Key(key.into()),
        _ => PathStep::Attribute(step.into()),
    };
    text.split('.').map(step).collect()
}

fn text() -> Attribute {
    Attribute::optional(Type::String)
}

/// `arg` is optional, `out` computed and `both` either.
fn leaf() -> Schema {
    Schema::new()
        .attribute("arg", text())
        .attribute("both", text().or_computed())
        .attribute("out", Attribute::computed(Type::String))
}

/// One schema with `inner` as the block `b`, and one with it as the nested attribute `b`.
fn both_kinds(nesting: Nesting, inner: Schema) -> [Schema; 2] {
    let as_block = Schema::new().block("b", nesting, inner.clone());
    [as_block, Schema::new().attribute("b", Attribute::nested(nesting, inner))]
}
