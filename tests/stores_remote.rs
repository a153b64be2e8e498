//! The PostgreSQL and S3 stores on real servers, and every store beside a real OpenTofu.
#![cfg(all(feature = "postgres", feature = "s3"))]

#[path = "support/servers.rs"]
mod servers;

use opgraph::diag::Diagnostic;
use opgraph::state::{
    Backend, Bytes, LockInfo, State, Store, StoreError, StoreSession, check_store,
};
use serde_json::{Value as Json, json};
use servers::{Link, Postgres, Relay, S3, SECRET, free_port, s3_settings};
use std::process::{Command, Stdio};
use std::sync::Arc;

const ODD: &str = "o'd\"d; DROP TABLE é %2F?#&+ --";

fn try_backend(kind: &str, settings: &Json, env: &[(&str, &str)]) -> Result<Backend, Diagnostic> {
    let env = env.iter().chain(&[("AWS_EC2_METADATA_DISABLED", "true")]).copied();
    Backend::new(kind, &settings.into(), ".", env)
}

fn store(kind: &str, settings: &Json, workspace: &str) -> Arc<dyn Store> {
    try_backend(kind, settings, &[]).unwrap().store(workspace).unwrap()
}

fn with(mut settings: Json, changes: Json) -> Json {
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    settings
}

async fn begin(store: &dyn Store) -> Result<Box<dyn StoreSession>, StoreError> {
    let mut session = store.open(Some(LockInfo::new("apply"))).await?;
    session.load().await.map(|_| session)
}

fn bytes(text: &str) -> Bytes {
    text.to_owned().into()
}

#[track_caller]
fn says(message: impl ToString, cause: &str) {
    let message = message.to_string();
    assert!(message.contains(cause) && !message.contains(SECRET), "{message}");
}

async fn check_workspaces(backend: Backend) {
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

#[test]
fn bad_settings_are_refused_without_their_secrets() {
    for (conn_str, cause) in [
        (format!("postgres://u:{SECRET}@127.0.0.1:port/db"), "invalid port"),
        (format!("postgres://u:1?{SECRET}=@127.0.0.1/db"), "neither"),
        (format!("host=127.0.0.1 password='{SECRET}"), "neither"),
        (format!("host=127.0.0.1 password={SECRET} gssencmode=require"), "gssencmode"),
        (format!("host=127.0.0.1 password={SECRET} sslmode=maybe"), "sslmode"),
    ] {
        says(try_backend("pg", &json!({"conn_str": conn_str}), &[]).unwrap_err(), cause);
    }
    for (changes, cause) in [
        (json!({"use_lockfile": null, "dynamodb_table": "locks"}), "use_lockfile = true"),
        (json!({"assume_role": {"role_arn": "arn"}}), "assume_role"),
        (json!({"bucket": "a/b"}), "bucket"),
        (json!({"key": "a/../b"}), "key"),
        (json!({"region": null}), "region"),
        (json!({"access_key": null}), "No credentials"),
        (json!({"token": format!("{SECRET}\n")}), "token"),
        (json!({"endpoints": {"s3": format!("http://u:{SECRET}@127.0.0.1")}}), "endpoint"),
    ] {
        says(try_backend("s3", &with(s3_settings(1, "k"), changes), &[]).unwrap_err(), cause);
    }
}

#[test]
fn keys_come_from_the_runs_environment_or_a_profile() {
    let settings = with(s3_settings(1, "k"), json!({"access_key": null, "secret_key": null}));
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".aws")).unwrap();
    let profiles = "[work]\r\naws_access_key_id = testing\r\naws_secret_access_key = s\r\n[half]\naws_access_key_id=a\n";
    std::fs::write(home.path().join(".aws/credentials"), profiles).unwrap();
    let profile = |name| {
        try_backend(
            "s3",
            &settings,
            &[("HOME", home.path().to_str().unwrap()), ("AWS_PROFILE", name)],
        )
    };
    assert!(profile("work").is_ok() && profile("half").is_err() && profile("none").is_err());
    assert!(try_backend("s3", &settings, &servers::aws_env()).is_ok());
}

#[tokio::test]
async fn an_unreachable_server_is_an_error() {
    let port = free_port();
    let postgres = json!({"conn_str": format!("postgres://u:{SECRET}@127.0.0.1:{port}/db")});
    for store in
        [store("pg", &postgres, "default"), store("s3", &s3_settings(port, "k"), "default")]
    {
        says(format!("{} {}", store.location(), store.load().await.unwrap_err()), "refused");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_keeps_the_contract() {
    let server = Postgres::start();
    let settings = with(server.settings(), json!({"schema_name": ODD, "table_name": ODD}));
    check_store(|| store("pg", &settings, ODD)).await.unwrap();
    check_workspaces(try_backend("pg", &server.settings(), &[]).unwrap()).await;

    // Workers that start together on a new database exclude each other only within a workspace.
    let settings = with(server.settings(), json!({"schema_name": "race"}));
    let stores: Vec<_> =
        (0..12).map(|worker| store("pg", &settings, &format!("w{}", worker % 4))).collect();
    let sessions = futures::future::join_all(stores.iter().map(|store| begin(store))).await;
    assert_eq!(sessions.iter().filter(|session| session.is_ok()).count(), 4);
    sessions
        .iter()
        .filter_map(|session| session.as_ref().err())
        .for_each(|error| says(error, "opgraph apply"));

    let skipping =
        with(server.settings(), json!({"schema_name": "new", "skip_table_creation": "true"}));
    says(begin(&store("pg", &skipping, "default")).await.err().unwrap(), "CREATE TABLE");
    let wrong = json!({"conn_str": server.url().replace(SECRET, &SECRET.repeat(2))});
    says(store("pg", &wrong, "default").load().await.unwrap_err(), "authentication failed");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_worker_that_lost_its_connection_writes_nothing_more() {
    let server = Postgres::start();
    let store = store("pg", &server.settings(), "default");
    let mut stale = begin(&store).await.unwrap();
    stale.append(bytes("before")).await.unwrap();
    server.halt();
    server.resume();
    let _next = begin(&store).await.unwrap();
    says(stale.append(bytes("after")).await.unwrap_err(), "connection was lost");
    assert!(stale.checkpoint(Some(bytes("{}")), bytes("")).await.is_err());
    assert_eq!(store.load().await.unwrap().journal, b"before");
}

#[tokio::test]
#[ignore = "needs PostgreSQL and openssl"]
async fn each_sslmode_checks_what_it_should() {
    let (server, authority) = Postgres::start_with_tls();
    let trusted = format!("sslrootcert='{}'", authority.display());
    for (parameters, is_accepted) in [
        ("host=127.0.0.1".into(), true),
        (format!("host=localhost sslmode=verify-full {trusted}"), true),
        (format!("host=127.0.0.1 sslmode=verify-full {trusted}"), false),
        (format!("host=127.0.0.1 sslmode=verify-ca {trusted}"), true),
        ("host=localhost sslmode=verify-ca".into(), false),
    ] {
        let settings =
            json!({"conn_str": format!("{parameters} port={} dbname = postgres", server.port)});
        let backend =
            try_backend("pg", &settings, &[("PGUSER", "tester"), ("PGPASSWORD", SECRET)]).unwrap();
        match backend.workspaces().await {
            Ok(_) => assert!(is_accepted, "{parameters}"),
            Err(error) => {
                assert!(
                    !is_accepted && error.detail().contains("certificate"),
                    "{parameters}: {error}"
                )
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs moto_server"]
async fn s3_keeps_the_contract() {
    let server = S3::start();
    let odd = with(
        server.settings(&format!("folder/{ODD}")),
        json!({"encrypt": true, "workspace_key_prefix": ""}),
    );
    check_store(|| store("s3", &odd, ODD)).await.unwrap();
    let unlocked = with(server.settings("unlocked"), json!({"use_lockfile": false}));
    check_store(|| store("s3", &unlocked, "default")).await.unwrap();
    check_workspaces(try_backend("s3", &server.settings("a/state"), &[]).unwrap()).await;

    let missing = store("s3", &with(server.settings("k"), json!({"bucket": "missing"})), "default");
    says(missing.load().await.unwrap_err(), "NoSuchBucket");
    says(begin(&missing).await.err().unwrap(), "NoSuchBucket");

    server.put("fixture.journal", include_bytes!("fixtures/s3-journal-1.txt"));
    server.put("fixture.journal.d/first", b"first ");
    assert_eq!(
        store("s3", &server.settings("fixture"), "default").load().await.unwrap().journal,
        b"first latest\n"
    );
}

#[tokio::test]
#[ignore = "needs moto_server"]
async fn s3_writes_count_once_and_never_over_a_newer_state() {
    let server = S3::start();
    let relay = Relay::to(server.port);
    let store =
        store("s3", &with(s3_settings(relay.port, "k"), json!({"max_retries": 0})), "default");
    let mut session = begin(&store).await.unwrap();
    for link in [Link::LosesAnswers, Link::Down] {
        relay.set(link);
        assert!(session.append(bytes("once ")).await.is_err());
        relay.set(Link::Up);
        session.append(bytes("once ")).await.unwrap();
    }
    assert_eq!(store.load().await.unwrap().journal, b"once once ");
    relay.set(Link::LosesAnswers);
    assert!(session.checkpoint(Some(bytes("1")), bytes("")).await.is_err());
    relay.set(Link::Up);
    session.checkpoint(Some(bytes("2")), bytes("kept")).await.unwrap();

    let mut unlocked = store.open(None).await.unwrap();
    unlocked.load().await.unwrap();
    unlocked.checkpoint(Some(bytes("newer")), bytes("kept")).await.unwrap();
    says(
        session.checkpoint(Some(bytes("3")), bytes("")).await.unwrap_err(),
        "taken the state over",
    );
    let stored = store.load().await.unwrap();
    assert_eq!((&*stored.state, &*stored.journal), (&b"newer"[..], &b"kept"[..]));
}

/// Each tool reads what the other wrote, and is kept out by the other's lock.
async fn take_turns_with_tofu(kind: &str, settings: &Json) {
    let dir = tempfile::tempdir().unwrap();
    servers::write_backend(dir.path(), kind, settings);
    let config = "resource \"terraform_data\" \"a\" {\n input = { k = sensitive(\"s\") }\n}\n";
    std::fs::write(dir.path().join("main.tf"), config).unwrap();
    let tofu = |arguments: &str| {
        let mut command = Command::new("tofu");
        command
            .args(arguments.split(' '))
            .arg("-no-color")
            .current_dir(&dir)
            .envs(servers::aws_env());
        command
    };
    let run = |arguments: &str| {
        let output = tofu(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let backend =
        Backend::new(kind, &settings.into(), dir.path(), [("AWS_EC2_METADATA_DISABLED", "true")])
            .unwrap();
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
