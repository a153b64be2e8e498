//! From the environment to a fleet.

use crate::Result;
use opgraph::Value;
use opgraph::state::Backends;
use opgraph_temporal::temporalio_client::{Client, ClientOptions};
use opgraph_temporal::{Fleet, Name, Storage};
use serde_json::{Map, json};
use std::error::Error;
use std::time::Duration;

const STORAGE: &str = "OPGRAPH_FLEET_STORAGE";
const KEY: &str = "OPGRAPH_FLEET_KEY";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// As the `opgraph` command has them.
pub fn backends() -> Backends {
    Backends::new().allow_instance_identity()
}

pub async fn fleet(name: Name) -> Result<Fleet> {
    let storage = storage()?;
    let (mut connection, client) = ClientOptions::load_from_config(Default::default())
        .map_err(|error| format!("Cannot read Temporal's settings: {error}"))?;
    connection.connect_timeout = Some(CONNECT_TIMEOUT);
    let target = &connection.target;
    let server = format!(
        "{}:{}",
        target.host_str().unwrap_or_default(),
        target.port_or_known_default().unwrap_or_default()
    );
    let client = Client::connect(connection, client).await.map_err(|error| {
        format!(
            "Cannot reach Temporal at {server}: {}. Is TEMPORAL_ADDRESS right?",
            root_cause(&error)
        )
    })?;
    Ok(Fleet::new(client, name, storage))
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| format!("Set {name}; --help says to what.").into())
}

fn storage() -> Result<Storage> {
    let (kind, mut settings) = backend_in(&variable(STORAGE)?)?;
    if kind == "pg"
        && let Some(settings) = settings.as_object_mut()
    {
        // In the usual schema, documents would pass for workspaces.
        settings.entry("schema_name").or_insert("opgraph_fleet".into());
    }
    let backend = backends()
        .open(&kind, &Value::from(settings), ".", std::env::vars_os())
        .map_err(|error| format!("{STORAGE} cannot be used.\n{error}"))?;
    Ok(Storage::new(backend, &variable(KEY)?)?)
}

/// No error quotes the text, which may have a password.
fn backend_in(text: &str) -> Result<(String, serde_json::Value)> {
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        return Ok(("pg".into(), json!({"conn_str": text})));
    }
    if text.starts_with('/') {
        return Ok(("local".into(), json!({"workspace_dir": text})));
    }
    let backends: Map<_, _> = serde_json::from_str(text).unwrap_or_default();
    match <[_; 1]>::try_from(Vec::from_iter(backends)) {
        Ok([backend]) => Ok(backend),
        Err(_) => Err(format!(
            "{STORAGE} must be a postgres:// URL, a folder's absolute path, or one backend with its \
             settings in JSON, such as {{\"s3\": {{\"bucket\": \"fleet\", \"key\": \"document\"}}}}."
        )
        .into()),
    }
}
