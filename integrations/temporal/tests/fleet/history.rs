//! Looking through all that Temporal has stored.

use crate::servers::SECRET;
use crate::site::Site;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::TryStreamExt;
use opgraph_temporal::temporalio_client::WorkflowExecutionInfo;
use serde_json::Value;
use std::fs;
use std::path::Path;

/// The history of each run, oldest first, with the id of its workflow.
pub fn all(site: &Site) -> Vec<(String, Value)> {
    site.runtime.block_on(async {
        let listed = site.client.list_workflows("", Default::default());
        let mut runs: Vec<_> = listed.try_collect().await.unwrap();
        runs.sort_by_key(|run| run.start_time());
        let mut histories = Vec::new();
        for run in runs {
            let info = WorkflowExecutionInfo::builder().namespace("default").workflow_id(run.id());
            let handle = info.run_id(run.run_id()).build().bind_untyped(site.client.clone());
            let json = handle.fetch_history(Default::default()).to_json().await.unwrap();
            histories.push((run.id().to_owned(), serde_json::from_slice(&json).unwrap()));
        }
        histories
    })
}

/// Searches the histories, and also the server's files, which have heartbeats and retries' failures too.
/// Gives the number of runs.
pub fn assert_no_secret(site: &Site) -> usize {
    let histories = all(site);
    let mut text = String::new();
    for (_, history) in &histories {
        gather(history, &mut text);
    }
    let mut files = String::new();
    for entry in fs::read_dir(&site.temporal.dir).unwrap() {
        files += &String::from_utf8_lossy(&fs::read(entry.unwrap().path()).unwrap_or_default());
    }
    for stored in [text, files] {
        assert!(stored.contains("heartbeat_seconds"), "The search does not see into payloads.");
        // An id has a tilde, so it stands for any value of a plan or a state.
        for forbidden in [SECRET, ".a~", "terraform_version", "resource \""] {
            assert!(!stored.contains(forbidden), "Temporal has stored {forbidden:?}.");
        }
    }
    histories.len()
}

fn gather(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => {
            text.push_str(string);
            text.push_str(&String::from_utf8_lossy(
                &BASE64_STANDARD.decode(string).unwrap_or_default(),
            ));
        }
        Value::Array(items) => {
            for item in items {
                gather(item, text);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                gather(field, text);
            }
        }
        _ => {}
    }
}

/// With `RECORD_HISTORIES=DIR`, saves a stack's first run there, to become a fixture.
pub fn record(site: &Site, stack: &str, name: &str) {
    let Some(dir) = std::env::var_os("RECORD_HISTORIES") else { return };
    let histories = all(site);
    let (_, history) = histories.iter().find(|(id, _)| *id == format!("opgraph/{stack}")).unwrap();
    fs::write(Path::new(&dir).join(format!("{name}.json")), format!("{history}\n")).unwrap();
}
