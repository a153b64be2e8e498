//! A state, and its outputs.

use super::modules::{Tree, write_attributes, write_instance};
use super::values::write_type_and_value;
use crate::addr::ObjectAddr;
use crate::json::Writer;
use crate::render::stored_value;
use crate::runtime::Schemas;
use crate::state::{Object, State};
use crate::value::Value;
use crate::version::COMPATIBLE_WITH;

const FORMAT_VERSION: &str = "1.0";

/// All but the checks, which a plan has beside its prior state.
pub(super) fn write_members(json: &mut Writer<'_>, state: &State, schemas: &Schemas) {
    json.key("format_version").string(FORMAT_VERSION);
    if crate::render::is_empty(state) {
        return;
    }
    json.key("terraform_version").string(COMPATIBLE_WITH);
    json.key("values").object(|json| {
        let outputs = state.outputs().map(|(name, value)| (name, (name, value)));
        json.optional_map("outputs", outputs, |json, (name, value)| {
            json.object(|json| write_output(json, state, name, value));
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
}

/// The members of a stored output.
pub(super) fn write_output(json: &mut Writer<'_>, state: &State, name: &str, value: &Value) {
    json.key("sensitive").bool(value.is_sensitive());
    json.optional_string("deprecated", state.output_deprecation(name));
    write_type_and_value(json, value);
}

fn write_object(json: &mut Writer<'_>, addr: &ObjectAddr, object: &Object, schemas: &Schemas) {
    json.object(|json| {
        write_instance(json, addr.instance(), &object.provider);
        match stored_value(addr, object, schemas) {
            Ok((_, value)) => write_attributes(json, object.schema_version, &value),
            Err(why) => {
                json.key("schema_version").literal(object.schema_version);
                json.key("values_omitted").string(why);
            }
        }
        let mut dependencies: Vec<String> =
            object.dependencies.iter().map(ToString::to_string).collect();
        dependencies.sort();
        json.optional_array("depends_on", &dependencies, |json, dependency| {
            json.string(dependency)
        });
        json.flag("tainted", object.tainted);
        if let Some(key) = addr.deposed() {
            json.key("deposed_key").string_of(key);
        }
    });
}
