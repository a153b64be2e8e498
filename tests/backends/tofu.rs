//! Each backend beside a real OpenTofu.

use crate::mock::{Bucket, HttpState};
use crate::servers::{self, Azure, Postgres, S3, Seaweed, s3_settings};
use crate::support::*;
use opgraph::state::{Backend, LockInfo, State};
use serde_json::{Value as Json, json};
use std::process::{Command, Stdio};

async fn take_turns_with_tofu(kind: &str, settings: &Json) {
    take_turns_in(kind, settings, &[]).await;
}

/// Each tool reads what the other wrote, and is kept out by the other's lock.
async fn take_turns_in(kind: &str, settings: &Json, env: &[(&str, String)]) {
    let dir = tempfile::tempdir().unwrap();
    servers::write_backend(dir.path(), kind, settings);
    let config = "resource \"terraform_data\" \"a\" {\n input = { k = sensitive(\"s\") }\n}\n";
    std::fs::write(dir.path().join("main.tf"), config).unwrap();
    let tofu = |arguments: &str| {
        let mut command = Command::new("tofu");
        command
            .args(arguments.split(' '))
            .env("TF_CLI_ARGS", "-no-color")
            .current_dir(&dir)
            .envs(servers::aws_env())
            .env_remove("https_proxy")
            .env("NO_PROXY", "127.0.0.1")
            .envs(env.to_vec());
        command
    };
    let run = |arguments: &str| {
        let output = tofu(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let backend = Backend::new(kind, &settings.into(), dir.path(), env.to_vec()).unwrap();
    let store = backend.store("default").unwrap();
    says(run("init"), "successfully initialized");

    // OpenTofu holds the lock while it waits for approval: first with no state, then with one.
    for (arguments, answer) in [("apply", "yes"), ("destroy", "no")] {
        let mut waiting =
            tofu(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(waiting.stdout.take().unwrap()));
        assert!(lines.any(|line| line.unwrap().contains("Only 'yes'")));
        let refusal = begin(&store).await.err();
        std::io::Write::write_all(
            waiting.stdin.as_mut().unwrap(),
            format!("{answer}\n").as_bytes(),
        )
        .unwrap();
        waiting.wait().unwrap();
        assert!(refusal.is_some_and(|error| error.holder().is_some()));
    }

    let mut session = begin(&store).await.unwrap();
    let mut state = State::from_tfstate(&session.load().await.unwrap().state).unwrap();
    state.taint(&"terraform_data.a".parse().unwrap()).unwrap();
    session.checkpoint(Some(bytes(&state.to_tfstate())), bytes("journal")).await.unwrap();
    says(run("plan"), "Error acquiring the state lock");
    session.close().await.unwrap();
    says(run("plan"), "is tainted");

    // OpenTofu can break a lock that a dead run of ours has left.
    if !["local", "pg"].contains(&kind) {
        drop(begin(&store).await.unwrap());
        let refusal = store.open(Some(LockInfo::new("test"))).await.err().unwrap();
        says(run(&format!("force-unlock -force {}", refusal.holder().unwrap().id())), "unlocked");
    }
    if kind == "http" {
        return;
    }
    begin(&backend.store("ours").unwrap()).await.unwrap().close().await.unwrap();
    backend.create_workspace("made").await.unwrap();
    for workspace in ["ours", "made"] {
        assert!(
            tofu("apply -auto-approve")
                .env("TF_WORKSPACE", workspace)
                .output()
                .unwrap()
                .status
                .success()
        );
        let stored = backend.store(workspace).unwrap().load().await.unwrap();
        assert_eq!(State::from_tfstate(&stored.state).unwrap().objects().len(), 1);
    }
    assert_eq!(backend.workspaces().await.unwrap(), ["default", "made", "ours"]);
}

#[tokio::test]
#[ignore = "needs tofu"]
async fn tofu_shares_a_file() {
    take_turns_with_tofu("local", &json!({})).await;
}

#[tokio::test]
#[ignore = "needs tofu and PostgreSQL"]
async fn tofu_shares_a_database() {
    let server = Postgres::start();
    take_turns_with_tofu("pg", &server.settings()).await;
}

#[tokio::test]
#[ignore = "needs tofu and moto_server"]
async fn tofu_shares_a_bucket() {
    let server = S3::start();
    take_turns_with_tofu("s3", &server.settings("folder/state")).await;
}

#[tokio::test]
#[ignore = "needs tofu and moto_server"]
async fn tofu_shares_a_lock_table_and_its_digest() {
    let server = S3::start();
    server.create_lock_table();
    let changes = json!({"use_lockfile": false, "dynamodb_table": "locks", "acl": "bucket-owner-full-control"});
    take_turns_with_tofu("s3", &with(server.settings("state"), changes)).await;
}

#[tokio::test]
#[ignore = "needs tofu and weed"]
async fn tofu_shares_a_bucket_that_checks_signatures() {
    let server = Seaweed::start();
    take_turns_with_tofu("s3", &s3_settings(server.port, "a b+c=é/100%25 #1?[x]~*/state")).await;
}

#[tokio::test]
#[ignore = "needs tofu"]
async fn tofu_shares_a_document() {
    let server = HttpState::start();
    take_turns_with_tofu("http", &HttpState::settings(&server)).await;
}

#[tokio::test]
#[ignore = "needs tofu"]
async fn tofu_shares_a_bucket_at_google() {
    let server = Bucket::start_gcs();
    take_turns_with_tofu("gcs", &Bucket::gcs_settings(&server)).await;
}

#[tokio::test]
#[ignore = "needs tofu and azurite-blob"]
async fn tofu_shares_a_container() {
    let server = Azure::start();
    take_turns_in("azurerm", &Azure::settings("folder/state"), &server.env()).await;
}
