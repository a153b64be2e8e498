//! What the tests of several backends share.

use crate::servers::SECRET;
use opgraph::diag::Diagnostic;
use opgraph::state::{Backend, Bytes, LockInfo, State, Store, StoreError, StoreSession};
use opgraph::{ApplyOptions, Config, Engine, Error, PlanOptions};
use serde_json::Value as Json;
use std::sync::Arc;

pub const ODD: &str = "o'd\"d; DROP TABLE é %2F?#&+ --";

pub fn try_backend(
    kind: &str,
    settings: &Json,
    env: &[(&str, &str)],
) -> Result<Backend, Diagnostic> {
    let env = env.iter().chain(&[("AWS_EC2_METADATA_DISABLED", "true")]).copied();
    Backend::new(kind, &settings.into(), ".", env)
}

pub fn store(kind: &str, settings: &Json, workspace: &str) -> Arc<dyn Store> {
    try_backend(kind, settings, &[]).unwrap().store(workspace).unwrap()
}

pub fn with(mut settings: Json, changes: Json) -> Json {
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    settings
}

pub async fn begin(store: &dyn Store) -> Result<Box<dyn StoreSession>, StoreError> {
    let mut session = store.open(Some(LockInfo::new("apply"))).await?;
    session.load().await.map(|_| session)
}

pub fn bytes(text: &str) -> Bytes {
    text.to_owned().into()
}

#[track_caller]
pub fn says(message: impl ToString, cause: &str) {
    let message = message.to_string();
    assert!(message.contains(cause) && !message.contains(SECRET), "{message}");
}

pub async fn check_workspaces(backend: Backend) {
    assert_eq!(backend.workspaces().await.unwrap(), ["default"]);
    for name in [ODD, "b"] {
        backend.create_workspace(name).await.unwrap();
    }
    assert_eq!(backend.workspaces().await.unwrap(), ["default", "b", ODD]);
    let mut session = begin(&backend.store(ODD).unwrap()).await.unwrap();
    session.append(bytes(&"x".repeat(100_000))).await.unwrap();
    says(backend.force_delete_workspace(ODD).await.unwrap_err(), "locked by");
    session.close().await.unwrap();
    backend.force_delete_workspace(ODD).await.unwrap();
    assert_eq!(backend.workspaces().await.unwrap(), ["default", "b"]);
    assert_eq!(backend.store(ODD).unwrap().load().await.unwrap(), Default::default());
}

pub async fn apply(engine: &Engine, config: &str) -> Result<State, Error> {
    let plan = engine.plan(&Config::parse(config).unwrap(), PlanOptions::new()).await?;
    Ok(engine.apply(&plan, ApplyOptions::new()).await?.state().clone())
}
