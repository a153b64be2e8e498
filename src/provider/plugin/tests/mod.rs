//! Single calls to plugins. Only the engine can make requests, so these tests are inside the crate.
//!
//! The plugin's process is a shell script. Where it has to answer calls, its handshake points to a server
//! in the test's own process, so that the test can see both ends.

mod processes;
mod published;
mod scripted;
#[cfg(feature = "sim")]
mod served;
#[cfg(feature = "sim")]
mod tls;

use super::Plugin;
use crate::addr::ResourceMode;
use crate::diag::Diagnostic;
use crate::provider::{
    ApplyRequest, PlanRequest, Provider, ProviderFactory, RemoteObject, Reply, ResourceType,
    StartRequest,
};
use crate::value::Value;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

/// A folder in which plugins run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir_in("/tmp").unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn script(&self, commands: &str) -> Plugin {
        let path = self.path("terraform-provider-my-cloud_v1");
        std::fs::write(&path, format!("#!/bin/sh\n{commands}\n")).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        Plugin::new(path).named(&"example")
    }

    fn request(&self, env: &[(&str, &str)]) -> StartRequest {
        let env = env
            .iter()
            .chain(&[("PATH", "/usr/bin:/bin")])
            .map(|(name, value)| (name.into(), value.into()));
        StartRequest { base_dir: self.0.path().into(), env: Arc::new(env.collect()) }
    }

    async fn start(&self, plugin: &Plugin) -> Arc<dyn Provider> {
        plugin.start(self.request(&[])).await.unwrap()
    }
}

fn text(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|it| format!("{}: {}\n", it.summary(), it.detail())).collect()
}

#[track_caller]
fn ok<T>(reply: Reply<T>) -> T {
    assert!(!reply.diagnostics.has_errors(), "{}", text(&reply.diagnostics));
    reply.value.unwrap()
}

async fn type_of(provider: &dyn Provider, mode: ResourceMode, name: &str) -> Arc<ResourceType> {
    let schema = ok(provider.schema().await).get(mode, name).unwrap().unwrap();
    Arc::new(ResourceType { mode, name: name.into(), schema, meta: None })
}

fn null(resource: &ResourceType) -> Value {
    Value::null(resource.schema.ty().clone())
}

fn config(resource: &ResourceType, arguments: &[(&str, Value)]) -> Value {
    arguments.iter().fold(resource.schema.empty_value(), |config, (name, value)| {
        config.with(name, value.clone())
    })
}

fn plan_request(resource: &Arc<ResourceType>, prior: RemoteObject, config: Value) -> PlanRequest {
    let proposed = if config.is_null() {
        config.clone()
    } else {
        resource.schema.proposed_new(&prior.value, &config)
    };
    PlanRequest { resource: Arc::clone(resource), prior, proposed, config }
}

/// Plans a change and applies it.
async fn change(
    provider: &dyn Provider,
    resource: &Arc<ResourceType>,
    prior: Value,
    config: Value,
) -> Reply<RemoteObject> {
    let planned =
        ok(provider.plan(plan_request(resource, prior.clone().into(), config.clone())).await)
            .object;
    provider.apply(ApplyRequest { resource: Arc::clone(resource), prior, planned, config }).await
}
