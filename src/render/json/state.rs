//! A state, and its outputs.

use super::modules::Tree;
use super::writer::Json;
use crate::addr::ObjectAddr;
use crate::runtime::{Schemas, decode};
use crate::state::{Object, State};
use crate::value::{Marks, Type, Value};
use crate::version::COMPATIBLE_WITH;

const FORMAT_VERSION: &str = "1.0";

pub(super) fn write(json: &mut Json<'_>, state: &State, schemas: &Schemas) {
    json.object(|json| {
        json.key("format_version").string(FORMAT_VERSION);
        if crate::render::is_empty(state) {
            return;
        }
        json.key("terraform_version").string(COMPATIBLE_WITH);
        json.key("values").object(|json| {
            json.optional_map("outputs", state.outputs(), |json, value| {
                json.output(value, value.is_sensitive())
            });
            let tree = Tree::<(&ObjectAddr, &Object)> {
                address: |(addr, _)| addr.instance(),
                resources: &|json, objects| {
                    json.optional_array("resources", objects, |json, (addr, object)| {
                        write_object(json, addr, object, schemas);
                    });
                },
            };
            tree.write_root(json, &state.objects().collect::<Vec<_>>());
        });
    });
}

fn write_object(json: &mut Json<'_>, addr: &ObjectAddr, object: &Object, schemas: &Schemas) {
    json.object(|json| {
        json.instance(addr.instance(), &object.provider);
        json.attributes(object.schema_version, &value_of(addr, object, schemas));
        let mut dependencies: Vec<String> = object.dependencies.iter().map(ToString::to_string).collect();
        dependencies.sort();
        json.optional_array("depends_on", &dependencies, |json, dependency| json.string(dependency));
        json.flag("tainted", object.tainted);
        if let Some(key) = addr.deposed() {
            json.key("deposed_key").string_of(key);
        }
    });
}

/// An object that its schema does not fit, such as one that targets kept from being upgraded, is given as stored.
fn value_of(addr: &ObjectAddr, object: &Object, schemas: &Schemas) -> Value {
    let decoded = schemas.of_object(addr.instance(), object).and_then(|schema| decode(object, schema).ok());
    decoded.unwrap_or_else(|| match Value::parse_plain_json(&object.attributes) {
        Ok(stored) => stored.marked_at(&object.sensitive_paths, Marks::SENSITIVE),
        Err(_) => Value::null(Type::Dynamic),
    })
}
