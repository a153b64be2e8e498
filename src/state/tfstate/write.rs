//! Writes a state file in one pass.

use super::checks;
use crate::addr::{InstanceKey, Name, ObjectAddr, ProviderAddr, ResourceMode};
use crate::json::{Escaping, Writer};
use crate::state::{Dependencies, Extra, Object, State};
use crate::value::{Path, PathStep, Value};
use crate::version::COMPATIBLE_WITH;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::ops::Range;
use std::sync::Arc;

pub(super) fn state_text(state: &State) -> String {
    // Generous, since room that is never written costs no memory, and growing would hold the text twice.
    let room = |object: &Object| 512 + object.attributes.len() + 96 * object.dependencies.len();
    let mut text = String::new();
    _ = text.try_reserve(state.objects().map(|(_, object)| room(object)).sum());
    write_state(state, &mut Writer::new(&mut text, Escaping::Go));
    text.push('\n');
    text
}

pub(super) fn write_state(state: &State, json: &mut Writer<'_>) {
    let objects: Vec<(&ObjectAddr, &Object)> = state.objects().collect();
    let mut writer = ObjectWriter::default();
    let resources =
        objects.chunk_by(|(a, _), (b, _)| a.instance.resource() == b.instance.resource());
    json.object(|json| {
        json.field("version").literal(4);
        json.field("terraform_version").string(COMPATIBLE_WITH);
        json.field("serial").literal(state.serial);
        json.field("lineage").string(&state.lineage);
        json.field("outputs").object(|json| {
            for (name, value) in state.outputs.iter() {
                write_annotated_output(name, value, state, json);
            }
        });
        json.field("resources")
            .array(resources, |json, objects| writer.resource(objects, state, json));
        json.field("check_results").raw(&checks::write(state.check_results()));
        if let Some(progress) = &state.progress {
            progress.write(Some(state.fingerprint()), json.field("opgraph_progress"));
        }
        write_extra(Some(&state.extras.file), json);
    });
}

fn write_extra(extra: Option<&Extra>, json: &mut Writer<'_>) {
    for (name, value) in extra.map(Extra::members).unwrap_or_default() {
        json.key(name).raw(value);
    }
}

fn write_annotated_output(name: &Name, value: &Value, state: &State, json: &mut Writer<'_>) {
    json.key(name).object(|json| {
        write_output_value(value, json);
        json.optional_string("deprecated", state.output_deprecation(name));
        write_extra(state.extras.outputs.get(name), json);
    });
}

/// An output with no annotations, as the journal holds it.
pub(in crate::state) fn write_output(value: &Value, json: &mut Writer<'_>) {
    json.object(|json| write_output_value(value, json));
}

fn write_output_value(value: &Value, json: &mut Writer<'_>) {
    let ty = value.ty();
    let mut text = String::new();
    if let Err(error) = value.write_json(&ty, &mut text) {
        // Such as an infinity. Refusing to save the objects over an output would be far worse.
        tracing::warn!(%error, "an output has no JSON form, and is stored as null");
        text = "null".into();
    }
    json.field("value").raw(&text);
    ty.write_to(json.field("type"));
    json.flag("sensitive", value.is_sensitive());
}

/// Writes objects, and remembers the text of what repeats between them.
#[derive(Default)]
pub(in crate::state) struct ObjectWriter {
    last_provider: Option<(ProviderAddr, String)>,
    last_dependencies: (Dependencies, String),
    /// The addresses of one list, end to end, and where each lies.
    addresses: (String, Vec<Range<usize>>),
}

impl ObjectWriter {
    /// An object that names its own provider, as the journal holds it.
    pub fn standalone(&mut self, object: &Object, json: &mut Writer<'_>) {
        json.object(|json| {
            self.provider(&object.provider, json.field("provider"));
            self.fields(object, json);
        });
    }

    fn resource(
        &mut self,
        objects: &[(&ObjectAddr, &Object)],
        state: &State,
        json: &mut Writer<'_>,
    ) {
        let Some((addr, first)) = objects.first() else { return };
        let resource = addr.instance.resource();
        let config = first.provider.config();
        let is_data = resource.name().mode == ResourceMode::Data;
        let has_keys = objects.iter().any(|(_, object)| !object.provider.key().is_none());
        json.object(|json| {
            if !resource.module().is_root() {
                json.field("module").string_of(resource.module());
            }
            json.field("mode").string(if is_data { "data" } else { "managed" });
            json.field("type").string(&resource.name().type_name);
            json.field("name").string(&resource.name().name);
            if !has_keys {
                self.provider(&first.provider, json.field("provider"));
            }
            json.field("instances").array(objects, |json, (addr, object)| {
                json.object(|json| {
                    write_place(addr, json);
                    if has_keys {
                        let provider = config.instance(object.provider.key().clone());
                        self.provider(&provider, json.field("provider"));
                    }
                    // OpenTofu refuses a resource with two provider configurations, as a change that
                    // stopped half way leaves it. It ignores this field, which keeps the truth for us.
                    if object.provider.config() != config {
                        self.provider(&object.provider, json.field("opgraph_provider"));
                    }
                    self.fields(object, json);
                });
            });
            write_extra(state.extras.resources.get(resource), json);
        });
    }

    fn provider(&mut self, provider: &ProviderAddr, json: &mut Writer<'_>) {
        self.last_provider.take_if(|(last, _)| last != provider);
        let (_, text) = self.last_provider.get_or_insert_with(|| {
            let mut text = String::new();
            Writer::new(&mut text, Escaping::Go).string_of(provider);
            (provider.clone(), text)
        });
        json.raw(text);
    }

    /// All but the object's address and provider.
    fn fields(&mut self, object: &Object, json: &mut Writer<'_>) {
        if object.tainted {
            json.field("status").string("tainted");
        }
        json.field("schema_version").integer(object.schema_version);
        let field =
            if object.attachments.extra.is_flatmap() { "attributes_flat" } else { "attributes" };
        json.field(field).raw(&object.attributes);
        json.field("sensitive_attributes").array(&object.attachments.sensitive_paths, write_path);
        if let Some(identity) = &object.attachments.identity {
            json.field("identity_schema_version").literal(identity.schema_version);
            json.field("identity").raw(&identity.json);
        }
        if let Some(private) = &object.attachments.private {
            json.optional_string("private", Some(&BASE64_STANDARD.encode(private)));
        }
        if !object.dependencies.is_empty() {
            json.field("dependencies").raw(self.dependencies(&object.dependencies));
        }
        json.flag("create_before_destroy", object.create_before_destroy);
        write_extra(Some(&object.attachments.extra), json);
    }

    /// In the order of their text, as OpenTofu has them.
    fn dependencies(&mut self, dependencies: &Dependencies) -> &str {
        let (last, list) = &mut self.last_dependencies;
        if !Arc::ptr_eq(last, dependencies) && last != dependencies {
            let (text, ranges) = &mut self.addresses;
            text.clear();
            ranges.clear();
            for block in dependencies.iter() {
                let start = text.len();
                block.push_to(text);
                ranges.push(start..text.len());
            }
            ranges.sort_by_key(|range| &text[range.clone()]);
            list.clear();
            Writer::new(list, Escaping::Go)
                .array(&*ranges, |json, range| json.string(&text[range.clone()]));
            *last = dependencies.clone();
        }
        list
    }
}

/// The fields that tell an object from the others of its resource.
fn write_place(addr: &ObjectAddr, json: &mut Writer<'_>) {
    match addr.instance.key() {
        InstanceKey::None => {}
        InstanceKey::Index(index) => json.field("index_key").integer(*index),
        InstanceKey::Name(name) => json.field("index_key").string(name),
    }
    if let Some(key) = addr.deposed {
        json.field("deposed").string_of(key);
    }
}

fn write_path(json: &mut Writer<'_>, path: &Path) {
    json.array(path.steps(), |json, step| json.object(|json| write_step(step, json)));
}

fn write_step(step: &PathStep, json: &mut Writer<'_>) {
    match step {
        PathStep::Attribute(name) => {
            json.field("type").string("get_attr");
            json.field("value").string(name);
        }
        PathStep::Key(key) => write_index("string", json, |json| json.string(key)),
        PathStep::Index(index) => write_index("number", json, |json| json.literal(index)),
    }
}

fn write_index(ty: &str, json: &mut Writer<'_>, write_key: impl FnOnce(&mut Writer<'_>)) {
    json.field("type").string("index");
    json.field("value").object(|json| {
        write_key(json.field("value"));
        json.field("type").string(ty);
    });
}
