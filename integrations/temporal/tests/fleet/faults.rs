//! Stacks, workers and servers that fail.

use crate::history;
use crate::servers::{Postgres, SECRET, eventually, run};
use crate::site::{CHAIN, Site};
use opgraph_temporal::Phase;
use rustix::process::Signal;

const WHOLE_CHAIN: [&str; 3] = ["web.a", "web.b", "web.c"];

/// Submits `web`, and returns the id of its second object, whose create will not answer until its gate is opened.
fn hold_in_mid_apply(site: &Site, options: &str) -> String {
    site.write_stack("chain", CHAIN);
    site.cloud.close_gate("web.b");
    site.submit("web", "chain", &format!("--var password={SECRET} {options}"));
    site.approve("web");
    site.await_object("web.b")
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_faulty_stack_says_why_and_harms_no_other() {
    let site = Site::start();
    let _worker = site.worker("one", "--stacks 2");
    site.write_stack("syntax", &format!("locals {{\n  key = \"{SECRET}\" +\n}}\n"));
    site.write("stateless/main.tf", CHAIN);
    site.write_stack("unset", "variable \"size\" {}");
    let refused = "variable \"why\" {}\nresource \"record_object\" \"x\" {\n  name = \"x\"\n  error = var.why\n}";
    site.write_stack("refused", refused);
    site.write_stack("chain", CHAIN);
    for stack in ["syntax", "stateless", "unset"] {
        site.submit(stack, stack, "--auto-approve");
    }
    site.submit("refused", "refused", &format!("--auto-approve --var why=\u{1b}[2J{SECRET}"));
    site.submit("web", "chain", "--auto-approve");

    for (stack, problem, detail) in [
        ("syntax", "a syntax error at main.tf:2", "key = "),
        ("stateless", "it has no backend that workers can share", "backend \"pg\""),
        ("unset", "an error (missing variable)", "size"),
        ("refused", "an error from the provider with record_object.x at main.tf:2", SECRET),
    ] {
        let found = site.reaches(stack, Phase::Failed).problem.unwrap();
        assert!(found.starts_with(problem), "{found}");
        assert!(!site.shows(stack, detail).contains('\u{1b}'));
    }
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    history::assert_no_secret(&site);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_killed_worker_parks_the_create_that_it_was_making() {
    let site = Site::start();
    let worker = site.worker("one", "");
    let orphan = hold_in_mid_apply(&site, "");
    let plan = site.status("web").plan.unwrap();
    drop(worker);
    site.cloud.open_gate("web.b");
    let worker = site.worker("two", "");

    site.reaches("web", Phase::Parked);
    site.shows("web", "parked (outcome unknown: create record_object.b)");
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);
    site.fails("resolve web record_object.c --absent", "No create of record_object.c is pending");

    // The same plan goes on with no new approval, and is cut off again at its last object.
    site.cloud.remove(&orphan);
    site.cloud.close_gate("web.c");
    site.succeeds("resolve web record_object.b --absent");
    let orphan = site.await_object("web.c");
    assert_eq!(site.status("web").plan.unwrap(), plan);
    drop(worker);
    site.cloud.open_gate("web.c");
    let _worker = site.worker("three", "");
    site.reaches("web", Phase::Parked);

    // Submitting it again is no way round the question.
    site.succeeds("cancel web");
    site.reaches("web", Phase::Cancelled);
    site.submit("web", "chain", &format!("--var password={SECRET}"));
    site.reaches("web", Phase::Parked);
    site.fails(&format!("resolve web record_object.c --import {SECRET}"), "is still pending");
    site.succeeds(&format!("resolve web record_object.c --import {orphan}"));
    assert_eq!(site.reaches("web", Phase::AwaitingApproval).plan.unwrap().add, 0);
    site.approve("web");
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    assert_eq!(site.cloud.live(), site.tracked("web"));
    history::assert_no_secret(&site);
    history::record(&site, "web", "parked");
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn cancelling_records_the_running_call_and_starts_no_other() {
    let site = Site::start();
    let _worker = site.worker("one", "");
    hold_in_mid_apply(&site, "");
    let running = "1 done, 1 running; create record_object.b";
    site.until("web", |status| status.progress.as_deref() == Some(running));
    site.succeeds("cancel web");
    // Longer than the heartbeat's timeout: the timer must keep the silent call alive.
    std::thread::sleep(std::time::Duration::from_secs(7));
    assert_eq!(site.status("web").phase, Phase::Cancelling);
    site.cloud.open_gate("web.b");

    site.reaches("web", Phase::Cancelled);
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);
    assert_eq!(site.cloud.live(), site.tracked("web"));
    history::record(&site, "web", "cancelled");
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_worker_that_is_shut_down_hands_over_with_nothing_pending() {
    let site = Site::start();
    let mut worker = site.worker("one", "");
    hold_in_mid_apply(&site, "");
    worker.signal(Signal::TERM);
    eventually("it stops", || worker.log().contains("Stopping"));
    std::thread::sleep(std::time::Duration::from_secs(2));
    site.cloud.open_gate("web.b");
    assert!(worker.process.0.wait().unwrap().success(), "{}", worker.log());
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);

    let _worker = site.worker("two", "");
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    assert_eq!(site.cloud.live(), site.tracked("web"));
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_paused_worker_keeps_its_successor_out_until_it_has_recorded_its_call() {
    let site = Site::start();
    let paused = site.worker("one", "");
    hold_in_mid_apply(&site, "");
    paused.signal(Signal::STOP);
    site.cloud.open_gate("web.b");
    let _worker = site.worker("two", "");
    site.until("web", |status| {
        status.problem.as_ref().is_some_and(|it| it.contains("the state is locked"))
    });
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);

    paused.signal(Signal::CONT);
    assert_eq!(site.reaches("web", Phase::Applied).problem, None);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    assert_eq!(site.cloud.live(), site.tracked("web"));
    history::record(&site, "web", "locked");
}

#[test]
#[ignore = "needs temporal, PostgreSQL and moto_server"]
#[cfg(feature = "s3")]
fn on_s3_the_successor_breaks_the_lock_and_the_paused_worker_is_fenced() {
    let s3 = crate::servers::S3::start();
    let mut site = Site::start();
    site.env.insert("AWS_ENDPOINT_URL".into(), s3.url.clone());
    let storage = r#"{"s3": {"bucket": "fleet", "key": "document", "workspace_key_prefix": "documents", "use_path_style": true}}"#;
    site.env.insert("OPGRAPH_FLEET_STORAGE".into(), storage.into());
    let backend = "terraform {\n backend \"s3\" {\n bucket = \"fleet\"\n key = \"state\"\n use_path_style = true\n }\n}\n";
    site.write("chain/backend.tf", backend);
    site.write("chain/main.tf", CHAIN);
    let paused = site.worker("one", "");
    site.submit("web", "chain", "--auto-approve");
    assert_eq!(site.reaches("web", Phase::Failed).problem.unwrap(), "its backend has no lock");

    site.cloud.close_gate("web.b");
    site.submit("web", "chain", "--auto-approve --backend-config use_lockfile=true");
    let orphan = site.await_object("web.b");
    paused.signal(Signal::STOP);
    site.cloud.open_gate("web.b");
    let _worker = site.worker("two", "");
    site.reaches("web", Phase::Parked);

    paused.signal(Signal::CONT);
    eventually("the old attempt ends", || paused.log().contains("web: apply, attempt 1"));
    assert_eq!(site.cloud.names(), ["web.a", "web.b"]);
    site.succeeds(&format!("resolve web record_object.b --import {orphan}"));
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    assert!(site.cloud.deleted().is_empty());
    site.succeeds("forget web");
    history::assert_no_secret(&site);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_lost_state_server_holds_up_only_its_own_stack() {
    let site = Site::start();
    let other = Postgres::start();
    let worker = site.worker("one", "--stacks 1");
    let orphan = hold_in_mid_apply(&site, &format!("--backend-config conn_str={}", other.url()));
    other.halt();
    site.cloud.open_gate("web.b");
    site.until("web", |status| {
        status.problem.as_ref().is_some_and(|it| it.contains("the state cannot be"))
    });
    site.submit("bystander", "chain", "--auto-approve");
    site.reaches("bystander", Phase::Applied);

    let rescued = std::fs::read_dir(site.dir.path().join("one/rescued")).unwrap().next().unwrap();
    assert!(std::fs::read_to_string(rescued.unwrap().path()).unwrap().contains(&orphan));
    assert!(worker.log().contains("is saved as"));
    other.resume();
    site.reaches("web", Phase::Parked);
    site.succeeds(&format!("resolve web record_object.b --import {orphan}"));
    site.approve("web");
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names()[3..], WHOLE_CHAIN);
    history::assert_no_secret(&site);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn an_apply_outlives_a_restart_of_temporal() {
    let mut site = Site::start();
    let _worker = site.worker("one", "");
    hold_in_mid_apply(&site, "");
    site.temporal.halt();
    site.fails("list", "Cannot reach Temporal at 127.0.0.1");
    site.cloud.open_gate("web.b");
    site.await_object("web.c");
    site.temporal.resume();
    site.reaches("web", Phase::Applied);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn an_approval_outlives_an_outage_of_the_storage() {
    let site = Site::start();
    let worker = site.worker("one", "");
    site.write_stack("chain", CHAIN);
    site.submit("web", "chain", "");
    let id = site.reaches("web", Phase::AwaitingApproval).plan.unwrap().id;
    site.postgres.halt();
    site.succeeds(&format!("approve web {id}"));
    site.until("web", |status| status.problem.is_some());
    site.shows("web", "the fleet's storage cannot be used (try ");
    assert!(worker.log().contains("Connection refused"), "{}", worker.log());
    site.postgres.resume();
    assert_eq!(site.reaches("web", Phase::Applied).plan.unwrap().id, id);
    assert_eq!(site.cloud.names(), WHOLE_CHAIN);
    history::assert_no_secret(&site);
}

#[test]
#[ignore = "needs temporal and PostgreSQL"]
fn a_create_that_never_answers_parks_its_stack_and_temporal_can_cancel_that() {
    let site = Site::start();
    let _worker = site.worker("one", "--call-timeout 5s");
    let keyed = r#"
        resource "record_object" "x" {
          for_each = toset(["it's; odd"])
          name     = "hung"
        }"#;
    site.write_stack("keyed", keyed);
    site.cloud.close_gate("hung");
    site.submit("web", "keyed", "--auto-approve");
    site.reaches("web", Phase::Parked);
    site.shows("web", r#"resolve web 'record_object.x["it'\''s; odd"]' --absent"#);

    run(site.temporal.command().args(["workflow", "cancel", "--workflow-id", "opgraph/web"]));
    eventually("it is forgotten", || site.run("show web").1.contains("There is no stack"));
    assert!(site.documents().is_empty());
    assert_eq!(site.state("web").pending().count(), 1);
}
