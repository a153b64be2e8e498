//! A backend that the host registers, and copying a workspace into it.

use crate::support::*;
use opgraph::config::Variables;
use opgraph::provider::sim::{Cloud, Fault};
use opgraph::state::{Backends, MemoryStore, Store, StoreCall, StoreError, Workspaces};
use opgraph::{Config, Engine, Value};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Default)]
struct InMemory(Arc<Mutex<BTreeMap<String, MemoryStore>>>);

impl Workspaces for InMemory {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(self.0.lock().unwrap().entry(workspace.into()).or_default().clone()))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async { Ok(self.0.lock().unwrap().keys().cloned().collect()) })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        self.0.lock().unwrap().remove(workspace);
        Box::pin(async { Ok(()) })
    }
}

const NO_ENV: [(&str, &str); 0] = [];

fn backends() -> Backends {
    let workspaces = InMemory::default();
    Backends::new().register("ours", move |_, _| Ok(workspaces.clone()))
}

#[tokio::test]
async fn a_block_and_a_remote_state_can_both_name_it() {
    let backends = backends();
    let text = "terraform {\n backend \"ours\" {}\n}\noutput \"o\" { value = 7 }";
    let backend = backends
        .open_config(&Config::parse(text).unwrap(), &Variables::new(), ".", NO_ENV)
        .unwrap();
    apply(&Engine::new().store(backend.store("default").unwrap()), text).await.unwrap();

    let reader = "data \"terraform_remote_state\" \"r\" { backend = \"ours\" }\n\
                  output \"o\" { value = data.terraform_remote_state.r.outputs.o }";
    let state = apply(&Engine::new().backends(backends), reader).await.unwrap();
    assert_eq!(state.output("o"), Some(&Value::from(7)));
    says(apply(&Engine::new(), reader).await.unwrap_err(), "Unsupported backend \"ours\"");
}

#[tokio::test]
async fn a_copy_keeps_pending_operations_and_spares_a_stranger() {
    let dir = tempfile::tempdir().unwrap();
    let backends = backends();
    let local = backends.open("local", &json!({}).into(), &dir, NO_ENV).unwrap();
    let ours = backends.open("ours", &json!({}).into(), &dir, NO_ENV).unwrap();
    let cloud = Cloud::new();
    cloud.inject(Fault::Lost, "b");
    let engine = Engine::new().store(local.store("default").unwrap()).provider("sim", cloud);
    let config = "resource \"sim_object\" \"a\" { name = \"a\" }\n\
                  resource \"sim_object\" \"b\" {\n name = \"b\"\n uses = [sim_object.a.id]\n}";
    apply(&engine, config).await.unwrap_err();
    let original = engine.state().await.unwrap().0;
    assert_eq!((original.objects().len(), original.pending().count()), (1, 1));

    let there = Engine::new().store(ours.store("default").unwrap());
    apply(&there, "output \"o\" { value = 1 }").await.unwrap();
    let wait = Some(Duration::ZERO);
    says(local.copy_workspace("default", &ours, wait).await.unwrap_err(), "lineage");
    local.force_copy_workspace("default", &ours, wait).await.unwrap();
    local.copy_workspace("default", &ours, wait).await.unwrap();
    let copy = there.state().await.unwrap().0;
    assert_eq!(copy.to_tfstate(), original.to_tfstate());
    assert!(copy.pending().eq(original.pending()));
    says(local.copy_workspace("default", &local, wait).await.unwrap_err(), "same place");
}
