//! Writes a state file in one pass.

use super::checks;
use super::json::push_string;
use crate::addr::{InstanceKey, Map, ObjectAddr, ProviderAddr, ResourceMode};
use crate::state::{Dependencies, Extra, Object, State};
use crate::value::{Path, PathStep, Value};
use crate::version::COMPATIBLE_WITH;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

pub(super) fn write_state(state: &State) -> String {
    let objects: Vec<(&ObjectAddr, &Object)> = state.objects().collect();
    // Generous, since room that is never written costs no memory, and growing would hold the text twice.
    let room = |object: &Object| 512 + object.attributes.len() + 96 * object.dependencies.len();
    let mut out = String::new();
    _ = out.try_reserve(objects.iter().map(|(_, object)| room(object)).sum());
    _ = write!(
        out,
        r#"{{"version":4,"terraform_version":"{COMPATIBLE_WITH}","serial":{},"lineage":"#,
        state.serial
    );
    push_string(&state.lineage, &mut out);
    out.push_str(r#","outputs":{"#);
    separated(state.outputs.iter(), &mut out, |(name, value), out| {
        push_string(name, out);
        out.push(':');
        out.push('{');
        write_output_value(value, out);
        if let Some(message) = state.output_deprecation(name) {
            out.push_str(r#","deprecated":"#);
            push_string(message, out);
        }
        out.push_str(state.extras.outputs.get(name).map_or("", Extra::members));
        out.push('}');
    });
    out.push_str(r#"},"resources":["#);
    let mut writer = ObjectWriter::default();
    let resources =
        objects.chunk_by(|(a, _), (b, _)| a.instance.resource() == b.instance.resource());
    separated(resources, &mut out, |objects, out| writer.resource(objects, state, out));
    out.push_str(r#"],"check_results":"#);
    out.push_str(&checks::write(state.check_results()));
    out.push_str(state.extras.file.members());
    out.push_str("}\n");
    out
}

fn separated<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    mut write: impl FnMut(T, &mut String),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
}

/// An output with no annotations, as the journal holds it.
pub(in crate::state) fn write_output(value: &Value, out: &mut String) {
    out.push('{');
    write_output_value(value, out);
    out.push('}');
}

fn write_output_value(value: &Value, out: &mut String) {
    let ty = value.ty();
    out.push_str(r#""value":"#);
    let start = out.len();
    if let Err(error) = value.write_json(&ty, out) {
        // Such as an infinity. Refusing to save the objects over an output would be far worse.
        tracing::warn!(%error, "an output has no JSON form, and is stored as null");
        out.truncate(start);
        out.push_str("null");
    }
    out.push_str(r#","type":"#);
    ty.write_json(out);
    if value.is_sensitive() {
        out.push_str(r#","sensitive":true"#);
    }
}

/// Writes objects, and remembers the text of what repeats between them.
#[derive(Default)]
pub(in crate::state) struct ObjectWriter {
    providers: Map<ProviderAddr, String>,
    last_dependencies: (Dependencies, String),
    /// The addresses of one list, end to end, and where each lies.
    addresses: (String, Vec<Range<usize>>),
}

impl ObjectWriter {
    /// An object that names its own provider, as the journal holds it.
    pub fn standalone(&mut self, object: &Object, out: &mut String) {
        out.push('{');
        self.provider("provider", &object.provider, out);
        self.fields(object, out);
    }

    fn resource(&mut self, objects: &[(&ObjectAddr, &Object)], state: &State, out: &mut String) {
        let Some((addr, first)) = objects.first() else { return };
        let resource = addr.instance.resource();
        let config = first.provider.config();
        out.push('{');
        if !resource.module().is_root() {
            out.push_str(r#""module":"#);
            push_string(&resource.module().to_string(), out);
            out.push(',');
        }
        let is_data = resource.name().mode == ResourceMode::Data;
        out.push_str(if is_data {
            r#""mode":"data","type":"#
        } else {
            r#""mode":"managed","type":"#
        });
        push_string(&resource.name().type_name, out);
        out.push_str(r#","name":"#);
        push_string(&resource.name().name, out);
        out.push(',');
        let has_keys = objects.iter().any(|(_, object)| !object.provider.key().is_none());
        if !has_keys {
            self.provider("provider", &first.provider, out);
        }
        out.push_str(r#""instances":["#);
        separated(objects, out, |(addr, object), out| {
            write_place(addr, out);
            if has_keys {
                self.provider("provider", &config.instance(object.provider.key().clone()), out);
            }
            // OpenTofu refuses a resource with two provider configurations, as a change that stopped half
            // way leaves it. It ignores this field, which keeps the truth for us.
            if object.provider.config() != config {
                self.provider("opgraph_provider", &object.provider, out);
            }
            self.fields(object, out);
        });
        out.push(']');
        out.push_str(state.extras.resources.get(resource).map_or("", Extra::members));
        out.push('}');
    }

    fn provider(&mut self, field: &str, provider: &ProviderAddr, out: &mut String) {
        let json = self.providers.entry(provider.clone()).or_insert_with(|| {
            let mut json = String::new();
            push_string(&provider.to_string(), &mut json);
            json
        });
        out.extend(["\"", field, "\":", json, ","]);
    }

    /// All but the object's address and provider, and the closing brace.
    fn fields(&mut self, object: &Object, out: &mut String) {
        if object.tainted {
            out.push_str(r#""status":"tainted","#);
        }
        _ = write!(out, r#""schema_version":{}"#, object.schema_version);
        let field = if object.extra.is_flatmap() { "attributes_flat" } else { "attributes" };
        out.extend([",\"", field, "\":", &object.attributes, r#","sensitive_attributes":["#]);
        separated(&object.sensitive_paths, out, write_path);
        out.push(']');
        if let Some(identity) = &object.identity {
            _ = write!(
                out,
                r#","identity_schema_version":{},"identity":{}"#,
                identity.schema_version, identity.json
            );
        }
        if let Some(private) = object.private.as_ref().filter(|private| !private.is_empty()) {
            out.push_str(r#","private":""#);
            BASE64_STANDARD.encode_string(private, out);
            out.push('"');
        }
        if !object.dependencies.is_empty() {
            out.extend([r#","dependencies":["#, self.dependencies(&object.dependencies), "]"]);
        }
        if object.create_before_destroy {
            out.push_str(r#","create_before_destroy":true"#);
        }
        out.push_str(object.extra.members());
        out.push('}');
    }

    /// In the order of their text, as OpenTofu has them.
    fn dependencies(&mut self, dependencies: &Dependencies) -> &str {
        let (last, json) = &mut self.last_dependencies;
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
            json.clear();
            separated(&*ranges, json, |range, json| push_string(&text[range.clone()], json));
            *last = dependencies.clone();
        }
        json
    }
}

/// The opening brace, and the fields that tell an object from the others of its resource.
fn write_place(addr: &ObjectAddr, out: &mut String) {
    out.push('{');
    match addr.instance.key() {
        InstanceKey::None => {}
        InstanceKey::Index(index) => _ = write!(out, r#""index_key":{index},"#),
        InstanceKey::Name(name) => {
            out.push_str(r#""index_key":"#);
            push_string(name, out);
            out.push(',');
        }
    }
    if let Some(key) = addr.deposed {
        _ = write!(out, r#""deposed":"{key}","#);
    }
}

fn write_path(path: &Path, out: &mut String) {
    out.push('[');
    separated(path.steps(), out, |step, out| match step {
        PathStep::Attribute(name) => {
            out.push_str(r#"{"type":"get_attr","value":"#);
            push_string(name, out);
            out.push('}');
        }
        PathStep::Key(key) => {
            out.push_str(r#"{"type":"index","value":{"value":"#);
            push_string(key, out);
            out.push_str(r#","type":"string"}}"#);
        }
        PathStep::Index(index) => {
            _ = write!(out, r#"{{"type":"index","value":{{"value":{index},"type":"number"}}}}"#);
        }
    });
    out.push(']');
}
