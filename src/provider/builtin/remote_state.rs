//! `terraform_remote_state`: the outputs of another state.

use super::RemoteOutputs;
use crate::diag::{Code, Diagnostic};
use crate::schema::{Attribute, Schema};
use crate::value::{Entries, Type, Value};

pub(super) fn schema() -> Schema {
    Schema::new()
        .attribute("backend", Attribute::required(Type::String))
        .attribute("config", Attribute::optional(Type::Dynamic))
        .attribute("defaults", Attribute::optional(Type::Dynamic))
        .attribute("outputs", Attribute::computed(Type::Dynamic))
        .attribute("workspace", Attribute::optional(Type::String))
}

pub(super) fn validate(config: &Value) -> Result<(), Diagnostic> {
    ["config", "defaults"].into_iter().try_for_each(|name| match config.get(name).map(Value::ty) {
        None | Some(Type::Dynamic | Type::Object(_) | Type::Map(_)) => Ok(()),
        Some(other) => Err(Code::InvalidBackend
            .error(format!("Invalid {name} for a remote state"))
            .with_detail(format!("It must be an object, not {other}."))
            .with_attribute(name)),
    })
}

pub(super) async fn read(remote: &RemoteOutputs, config: &Value) -> Result<Value, Diagnostic> {
    let text = |name| config.get(name).and_then(Value::as_str);
    let backend = match text("backend") {
        // An old spelling, which OpenTofu still accepts.
        Some("_local") => "local",
        Some(backend) => backend,
        None => {
            return Err(Code::InvalidBackend
                .error("A remote state needs a backend")
                .with_attribute("backend"));
        }
    };
    let settings = Value::object(entries(config.get("config")));
    let stored =
        remote(backend.into(), settings, text("workspace").unwrap_or("default").into()).await?;
    let outputs = Value::object(entries(config.get("defaults")).chain(entries(Some(&stored))));
    Ok(config.with("outputs", outputs))
}

fn entries(value: Option<&Value>) -> impl Iterator<Item = (&str, Value)> {
    value
        .and_then(Value::entries)
        .into_iter()
        .flat_map(Entries::iter)
        .map(|(key, value)| (key, value.clone()))
}
