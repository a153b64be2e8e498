//! Reads a state file.

use super::checks;
use super::json::{Text, cause, extra, open_struct, text};
use super::read_object::{ObjectReader, RawObject};
use crate::addr::{
    InstanceKey, ModuleAddr, Name, ObjectAddr, ResourceAddr, ResourceMode, ResourceName,
};
use crate::collections::Set;
use crate::diag::{Code, Diagnostic};
use crate::files::text_of;
use crate::state::model::{Annotations, Extras};
use crate::state::objects::Objects;
use crate::state::{Extra, Object, PlanProgress, State};
use crate::value::{Type, Value};
use serde_json::error::Category;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::Arc;

open_struct! {
    struct RawFile<'a> {
        version: &'a RawValue,
        terraform_version: &'a RawValue,
        serial: u64,
        lineage: Text<'a>,
        outputs: BTreeMap<Text<'a>, &'a RawValue>,
        resources: Vec<&'a RawValue>,
        check_results: &'a RawValue,
        opgraph_progress: &'a RawValue,
    }
}

open_struct! {
    struct RawResource<'a> {
        module: Text<'a>,
        mode: Text<'a>,
        r#type: Text<'a>,
        name: Text<'a>,
        each: &'a RawValue,
        provider: Text<'a>,
        instances: Vec<RawObject<'a>>,
    }
}

open_struct! {
    struct RawOutput<'a> {
        value: &'a RawValue,
        r#type: &'a RawValue,
        sensitive: bool,
        deprecated: String,
    }
}

/// `subject` begins the sentence that says what is wrong.
pub(in crate::state) fn parse(bytes: &[u8], subject: &str) -> Result<State, Diagnostic> {
    read_file(bytes).map_err(|fault| {
        Code::StateUnreadable
            .error("Cannot read the state")
            .with_detail(format!("{subject} {fault}."))
    })
}

fn read_file(bytes: &[u8]) -> Result<State, String> {
    let json = text_of(bytes).map_err(|error| format!("is not text: {error}"))?;
    if json.trim_ascii().is_empty() {
        return Ok(State::default());
    }
    let file: RawFile<'_> =
        serde_json::from_str(json).map_err(|error| syntax_fault(json, &error))?;
    if file.unknown.iter().any(|(name, _)| name.0 == "encrypted_data") {
        return Err("is encrypted, and no encryption is configured".into());
    }
    check_version(file.version)?;
    let mut reader = Reader::default();
    reader.extras.file = extra(&file.unknown);
    for resource in file.resources.iter().flatten() {
        reader.resource(resource).map_err(|fault| {
            let offset = resource.get().as_ptr().addr() - json.as_ptr().addr();
            let line = json.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            format!("has an invalid resource at line {line}: {fault}")
        })?;
    }
    let mut outputs = BTreeMap::new();
    let mut deprecations = BTreeMap::new();
    for (name, output) in file.outputs.iter().flatten() {
        let name = Name::from(&*name.0);
        let Output { value, deprecation, extra } = read_output(output)
            .map_err(|fault| format!("has an invalid output {name:?}: {fault}"))?;
        reader.extras.outputs.insert(name.clone(), extra);
        if let Some(message) = deprecation {
            deprecations.insert(name.clone(), message);
        }
        outputs.insert(name, value);
    }
    let mut state = State {
        serial: file.serial.unwrap_or(0),
        lineage: text(&file.lineage).into(),
        objects: without_duplicates(reader.found)?,
        outputs: Arc::new(outputs),
        annotations: Annotations {
            checks: Arc::new(file.check_results.map(checks::read).unwrap_or_default()),
            deprecations: Arc::new(deprecations),
        },
        unsettled: Arc::default(),
        running: Arc::default(),
        progress: None,
        extras: Arc::new(reader.extras),
    };
    if let Some(json) = file.opgraph_progress {
        state.progress = PlanProgress::read(json.get(), Some(state.fingerprint())).map(Arc::new);
    }
    Ok(state)
}

fn syntax_fault(json: &str, error: &serde_json::Error) -> String {
    match error.classify() {
        Category::Eof => format!("is truncated: it ends unexpectedly at line {}", error.line()),
        Category::Data => {
            // Another version may well have other shapes, and then that is the thing to say.
            let fields =
                serde_json::from_str::<BTreeMap<Text<'_>, &RawValue>>(json).unwrap_or_default();
            let version =
                fields.get(&Text("version".into())).map(|version| check_version(Some(version)));
            version.and_then(Result::err).unwrap_or_else(|| format!("is malformed: {error}"))
        }
        _ => format!("has invalid JSON syntax: {error}"),
    }
}

fn check_version(version: Option<&RawValue>) -> Result<(), String> {
    match version.map(|version| version.get().parse::<u64>()) {
        Some(Ok(4)) => Ok(()),
        Some(Ok(old @ ..4)) => Err(format!(
            "has format version {old}, and only 4 is supported; an apply with OpenTofu upgrades it"
        )),
        Some(Ok(new)) => Err(format!("has format version {new}, and only 4 is supported")),
        _ => Err("is not a valid state file: it has no numeric \"version\" field".into()),
    }
}

type Found = Vec<(ObjectAddr, Arc<Object>)>;

fn without_duplicates(mut found: Found) -> Result<Objects, String> {
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    match found.array_windows().find(|[(a, _), (b, _)]| a == b) {
        Some([(addr, _), _]) => {
            Err(format!("has duplicate objects: {addr} appears more than once"))
        }
        None => Ok(found.into_iter().collect()),
    }
}

#[derive(Default)]
struct Reader<'a> {
    objects: ObjectReader<'a>,
    names: Set<Name>,
    last_module: (String, ModuleAddr),
    extras: Extras,
    found: Found,
}

impl<'a> Reader<'a> {
    fn resource(&mut self, json: &'a RawValue) -> Result<(), String> {
        let raw: RawResource<'a> = serde_json::from_str(json.get()).map_err(cause)?;
        let mode = match text(&raw.mode) {
            "managed" => ResourceMode::Managed,
            "data" => ResourceMode::Data,
            "ephemeral" => return Ok(()),
            other => return Err(format!("{other:?} is not a resource mode")),
        };
        let name = ResourceName {
            mode,
            type_name: self.name(text(&raw.r#type))?,
            name: self.name(text(&raw.name))?,
        };
        let resource = ResourceAddr::new(self.module(text(&raw.module))?, name);
        if !raw.unknown.is_empty() {
            self.extras.resources.insert(resource.clone(), extra(&raw.unknown));
        }
        for object in raw.instances.iter().flatten() {
            let addr =
                object_addr(&resource, object).map_err(|fault| format!("{resource} {fault}"))?;
            let object = self
                .objects
                .object(object, text(&raw.provider))
                .map_err(|fault| format!("{addr} {fault}"))?;
            self.found.push((addr, Arc::new(object)));
        }
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<Name, String> {
        if let Some(known) = self.names.get(name) {
            return Ok(known.clone());
        }
        let belongs = |c: char| {
            c.is_ascii_alphanumeric()
                || "_-".contains(c)
                || !(c.is_ascii() || c.is_control() || c.is_whitespace())
        };
        if name.is_empty() || !name.chars().all(belongs) {
            return Err(format!("{name:?} is not a valid resource type or name"));
        }
        let name = Name::from(name);
        self.names.insert(name.clone());
        Ok(name)
    }

    fn module(&mut self, text: &str) -> Result<ModuleAddr, String> {
        if self.last_module.0 != text {
            let module =
                text.parse().map_err(|_| format!("{text:?} is not a valid module address"))?;
            self.last_module = (text.to_owned(), module);
        }
        Ok(self.last_module.1.clone())
    }
}

fn object_addr(resource: &ResourceAddr, raw: &RawObject<'_>) -> Result<ObjectAddr, String> {
    let key = match raw.index_key.map(RawValue::get) {
        None => Some(InstanceKey::None),
        Some(json) if json.starts_with('"') => serde_json::from_str::<Text<'_>>(json)
            .ok()
            .map(|key| InstanceKey::Name((&*key.0).into())),
        Some(json) => json.strip_suffix(".0").unwrap_or(json).parse().ok().map(InstanceKey::Index),
    };
    let key = key.ok_or("has an index_key that is neither a string nor a whole number")?;
    let deposed = match text(&raw.deposed) {
        "" => None,
        key => Some(key.parse().map_err(|_| format!("has the malformed deposed key {key:?}"))?),
    };
    Ok(resource.instance(key).object(deposed))
}

pub(in crate::state) struct Output {
    pub value: Value,
    deprecation: Option<String>,
    extra: Extra,
}

pub(in crate::state) fn read_output(json: &RawValue) -> Result<Output, String> {
    // The parser's own message could quote a sensitive value.
    let raw: RawOutput<'_> = serde_json::from_str(json.get()).map_err(|_| "it is malformed")?;
    let ty = Type::parse_json(raw.r#type.ok_or("it has no type")?.get())
        .map_err(|error| error.to_string())?;
    let value = Value::parse_json(raw.value.map_or("null", RawValue::get), &ty)
        .map_err(|error| error.to_string())?;
    Ok(Output {
        value: if raw.sensitive == Some(true) { value.sensitive() } else { value },
        deprecation: raw.deprecated.filter(|message| !message.is_empty()),
        extra: extra(&raw.unknown),
    })
}
