use super::StackWorkflow;
use std::fs;
use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

const HISTORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/histories-1");

async fn replay(json: &str) -> Result<(), String> {
    let options = WorkflowReplayerOptions::new().register_workflow::<StackWorkflow>().unwrap();
    let history = WorkflowHistory::from_json(json.as_bytes()).unwrap();
    let replayer = WorkflowReplayer::new(options.build()).unwrap();
    replayer.replay_workflow(history).await.map(drop).map_err(|error| format!("{error:?}"))
}

/// Running fleets have such histories, and an upgraded worker must be able to go on with them.
#[tokio::test(flavor = "multi_thread")]
async fn recorded_histories_replay() {
    let files: Vec<_> =
        fs::read_dir(HISTORIES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 6);
    for file in files {
        assert_eq!(replay(&fs::read_to_string(&file).unwrap()).await, Ok(()), "{file:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_history_with_another_step_does_not_replay() {
    let json = fs::read_to_string(format!("{HISTORIES}/approvals.json")).unwrap();
    let error = replay(&json.replace("opgraph.apply", "opgraph.other")).await.unwrap_err();
    assert!(error.contains("opgraph.other"), "{error}");
}
