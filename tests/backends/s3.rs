//! The `s3` backend: on real servers, and on a mock with the faults that real ones have.

use crate::mock::{Answer, Bucket, Mock, Request};
use crate::servers::{Link, Relay, S3, Seaweed, s3_settings};
use crate::support::*;
use opgraph::state::{LockInfo, Store, check_store};
use opgraph::{Config, Engine, PlanOptions};
use serde_json::json;
use std::collections::BTreeSet;

/// `fault` may answer a request before the bucket does.
fn faulty(mut fault: impl FnMut(&Request, &mut Bucket) -> Option<Answer> + Send + 'static) -> Mock {
    let mut bucket = Bucket::default();
    Mock::start(move |request| fault(request, &mut bucket).unwrap_or_else(|| bucket.s3(request)))
}

async fn keeps_the_contract(server: &Mock) {
    check_store(|| store("s3", &s3_settings(server.port, "k"), "default")).await.unwrap();
}

#[tokio::test]
async fn a_conflict_is_not_taken_for_an_object_that_exists() {
    for code in ["ConditionalRequestConflict", "SomeOtherConflict"] {
        let mut seen = BTreeSet::new();
        let server = faulty(move |request, _| {
            let is_first = request.method == "PUT" && seen.insert(request.path.clone());
            is_first.then(|| Answer::refusal(409, code))
        });
        keeps_the_contract(&server).await;
    }
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_counts_once() {
    let mut writes = 0;
    let server = faulty(move |request, bucket| {
        writes += usize::from(request.method == "PUT");
        if request.method != "PUT" || writes % 3 != 0 {
            return None;
        }
        bucket.s3(request);
        Some(Answer::new(0, ""))
    });
    keeps_the_contract(&server).await;
}

#[tokio::test]
async fn a_server_that_never_matches_a_quoted_etag_works() {
    let server = faulty(|request, _| {
        request.header("if-match").contains('"').then(|| Answer::refusal(412, "PreconditionFailed"))
    });
    keeps_the_contract(&server).await;
}

#[tokio::test]
async fn a_busy_server_is_asked_again_when_locking_loading_and_unlocking() {
    let mut refusals = [("PUT", 4), ("GET", 4), ("DELETE", 4)];
    let server = faulty(move |request, _| {
        let (_, left) =
            refusals.iter_mut().find(|(method, left)| *method == request.method && *left > 0)?;
        *left -= 1;
        Some(Answer::refusal(503, "SlowDown"))
    });
    let store = store("s3", &s3_settings(server.port, "k"), "default");
    for _ in 0..2 {
        begin(&store).await.unwrap().close().await.unwrap();
    }
}

#[tokio::test]
async fn a_server_that_ignores_conditions_is_refused_before_the_state_is_touched() {
    let server = faulty(|request, bucket| {
        let key = request.path.strip_prefix("/states/")?;
        let is_write = request.method == "PUT";
        is_write.then(|| Answer::new(200, "").with("etag", bucket.put(key, &request.body)))
    });
    let locking = store("s3", &s3_settings(server.port, "k"), "default");
    for _ in 0..2 {
        says(
            begin(&locking).await.err().unwrap(),
            "ignores conditional writes, as it did for s3://states/k.tflock",
        );
    }
    let mut session = locking.open(None).await.unwrap();
    session.load().await.unwrap();
    says(
        session.checkpoint(Some(bytes("{}")), bytes("")).await.unwrap_err(),
        "ignores conditional",
    );
    assert!(locking.load().await.unwrap().state.is_empty());
}

#[tokio::test]
async fn opentofus_rights_are_enough_to_read_and_plan_and_an_apply_names_what_it_lacks() {
    let server = faulty(|request, bucket| {
        bucket
            .objects
            .entry("k".into())
            .or_insert((include_bytes!("../fixtures/tfstate-4.json").into(), 1));
        let is_allowed = ["/states/k", "/states/k.tflock"].contains(&request.path.as_str());
        (!is_allowed).then(|| Answer::refusal(403, "AccessDenied"))
    });
    let backend = try_backend("s3", &s3_settings(server.port, "k"), &[]).unwrap();
    assert_eq!(backend.workspaces().await.unwrap(), ["default"]);
    let store = backend.store("default").unwrap();
    let engine = Engine::new().store(store.clone());
    let (state, warnings) = engine.state().await.unwrap();
    assert_eq!(state.serial(), 12);
    says(warnings, "reading s3://states/k.journal failed");
    engine.lock("plan").await.unwrap().close().await.unwrap();

    let mut session = begin(&store).await.unwrap();
    says(
        session.checkpoint(Some(bytes("{}")), bytes("")).await.unwrap_err(),
        "writing s3://states/k.journal",
    );
    assert_eq!(engine.state().await.unwrap().0.serial(), 12);
}

#[tokio::test]
async fn a_lock_can_be_broken_although_the_journal_has_lost_a_batch() {
    let server = faulty(|request, _| {
        (request.method == "GET" && request.path.contains(".d/"))
            .then(|| Answer::refusal(404, "NoSuchKey"))
    });
    let store = store("s3", &s3_settings(server.port, "k"), "default");
    let lock = LockInfo::new("apply");
    let mut session = store.open(Some(lock.clone())).await.unwrap();
    session.load().await.unwrap();
    session.append(bytes(&"x".repeat(40_000))).await.unwrap();
    store.force_unlock(lock.id()).await.unwrap();
}

#[tokio::test]
async fn keys_keep_their_dots_and_other_peoples_objects_are_passed_over() {
    let server = faulty(|_, bucket| {
        for foreign in ["env:/dev/other//state", "env:/a/./b", "env:/x"] {
            bucket.put(foreign, b"");
        }
        None
    });
    let backend = try_backend("s3", &s3_settings(server.port, "./state"), &[]).unwrap();
    backend.store("default").unwrap().load().await.unwrap();
    assert_eq!(server.take_requests()[1].path, "/states/./state");
    check_workspaces(backend).await;
    assert!(server.take_requests().iter().any(|request| request.path == "/states/env:/b/state"));
}

#[tokio::test]
async fn each_setting_of_a_write_becomes_its_header() {
    let server = faulty(|_, _| None);
    let writes = async |key: &str, changes| {
        let store = store("s3", &with(s3_settings(server.port, key), changes), "default");
        apply(&Engine::new().store(store), "output \"o\" { value = 1 }").await.unwrap();
        server.take_requests()
    };
    let changes = json!({
        "acl": "private", "encrypt": true, "kms_key_id": "arn:k",
        "state_tags": {"a b": "c&d"}, "lock_tags": {"lock": "yes"},
    });
    for write in writes("kms", changes).await.iter().filter(|request| request.method == "PUT") {
        let tags = if write.path.ends_with("tflock") { "lock=yes" } else { "a%20b=c%26d" };
        let names = ["x-amz-tagging", "x-amz-acl", "x-amz-server-side-encryption-aws-kms-key-id"];
        assert_eq!(names.map(|name| write.header(name)), [tags, "private", "arn:k"]);
        assert_eq!(write.header("x-amz-checksum-sha256").len(), 44);
    }
    let key = "A".repeat(43) + "=";
    let changes = json!({"encrypt": true, "sse_customer_key": key, "skip_s3_checksum": true});
    for request in writes("own", changes).await.iter().filter(|request| request.method != "DELETE")
    {
        assert_eq!(request.header("x-amz-server-side-encryption-customer-key"), key);
        assert_eq!(request.header("x-amz-checksum-sha256"), "");
    }
}

#[tokio::test]
async fn a_remote_state_is_read_without_its_lock() {
    let server = faulty(|_, _| None);
    let settings = s3_settings(server.port, "k");
    apply(&Engine::new().store(store("s3", &settings, "default")), "output \"o\" { value = 7 }")
        .await
        .unwrap();
    server.take_requests();
    let config = format!(
        "data \"terraform_remote_state\" \"r\" {{\n backend = \"s3\"\n config = {settings}\n}}\n\
         output \"o\" {{ value = data.terraform_remote_state.r.outputs.o }}"
    );
    let engine = Engine::new().env([("AWS_EC2_METADATA_DISABLED", "true")]);
    let plan = engine.plan(&Config::parse(&config).unwrap(), PlanOptions::new()).await.unwrap();
    assert!(plan.to_string().contains("o = 7"), "{plan}");
    assert!(server.take_requests().iter().all(|request| request.method == "GET"));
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

    server.put("fixture.journal", include_bytes!("../fixtures/s3-journal-1.txt"));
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
    session.append(bytes("")).await.unwrap();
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

#[tokio::test]
#[ignore = "needs weed"]
async fn a_server_that_checks_signatures_keeps_the_contract() {
    let server = Seaweed::start();
    check_store(|| store("s3", &s3_settings(server.port, &format!("folder/{ODD}")), "default"))
        .await
        .unwrap();
    check_workspaces(try_backend("s3", &s3_settings(server.port, "state"), &[]).unwrap()).await;
    let wrong = with(s3_settings(server.port, "k"), json!({"secret_key": "wrong"}));
    says(store("s3", &wrong, "default").load().await.unwrap_err(), "SignatureDoesNotMatch");
}

#[tokio::test]
#[ignore = "needs moto_server"]
async fn a_lock_table_keeps_the_contract_and_guards_the_state() {
    let server = S3::start();
    server.create_lock_table();
    let locked = |key, uses_file| {
        with(server.settings(key), json!({"dynamodb_table": "locks", "use_lockfile": uses_file}))
    };
    check_store(|| store("s3", &locked("both", true), "default")).await.unwrap();
    check_store(|| store("s3", &locked("table", false), "default")).await.unwrap();
    check_workspaces(try_backend("s3", &locked("spaces", false), &[]).unwrap()).await;

    let store = store("s3", &locked("table", false), "default");
    server.put("table", b"{}");
    says(store.load().await.unwrap_err(), "the item \"states/table-md5\"");

    // The first release wrote states and left their digests as they were.
    server.put("table.journal", b"{\"version\":1,\"writer\":\"w\",\"write\":1,\"batches\":[]}\n");
    begin(&store).await.unwrap().close().await.unwrap();
    assert_eq!(store.load().await.unwrap().state, b"{}");
}
