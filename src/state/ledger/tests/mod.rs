//! The ledger on a disk in memory, with a paused clock.

mod unanswered;

use super::*;
use crate::addr::ObjectAddr;
use crate::diag::Diagnostics;
use crate::state::store::file::disk::Disk;
use crate::state::store::file::fake_disk::{FakeDisk, Fault, Loss};
use crate::state::{Object, Operation, Pending, Plain, Store, StoreCall, StoreSession, Stored};
use crate::value::{Path, Value};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep};

fn options(lock_timeout: Option<Duration>) -> LedgerOptions {
    LedgerOptions { operation: "test".into(), lock_timeout, rescue_dir: std::env::temp_dir() }
}

async fn try_open(disk: &FakeDisk) -> Result<(Ledger, Diagnostics), OpenError> {
    Ledger::open(Arc::new(disk.store()), Arc::new(Plain), options(Some(Duration::ZERO))).await
}

async fn open(disk: &FakeDisk) -> Ledger {
    try_open(disk).await.unwrap().0
}

fn addr(name: &str) -> ObjectAddr {
    format!("t.{name}").parse().unwrap()
}

fn object(id: &str) -> Arc<Object> {
    Arc::new(Object {
        provider: r#"provider["registry.opentofu.org/hashicorp/t"]"#.parse().unwrap(),
        attributes: format!(r#"{{"id":"{id}"}}"#).into(),
        schema_version: 0,
        tainted: false,
        create_before_destroy: false,
        dependencies: Arc::default(),
        attachments: Default::default(),
    })
}

fn intent(operation: Operation, name: &str) -> Record {
    Record::Intent { operation, addr: addr(name), depose: None }
}

fn outcome(name: &str, id: Option<&str>) -> Record {
    Record::Outcome { addr: addr(name), object: id.map(object) }
}

fn create(ledger: &Ledger, name: &str) -> Ticket {
    ledger.record(intent(Operation::Create, name));
    ledger.record(outcome(name, Some(name)))
}

fn summary(state: &State) -> String {
    let objects = state.objects().map(|(addr, object)| {
        format!("; {addr} = {}", &object.attributes[6..object.attributes.len() - 1])
    });
    let pending = state.pending().map(|call| format!("; pending {call}"));
    format!("serial {}{}", state.serial(), objects.chain(pending).collect::<String>())
}

async fn recovered(disk: &FakeDisk) -> String {
    summary(&read(&disk.store(), &Plain).await.unwrap().0)
}

fn file(disk: &FakeDisk, name: &str) -> Vec<u8> {
    disk.read(name.as_ref()).unwrap().unwrap_or_default()
}

fn put(disk: &FakeDisk, name: &str, bytes: &[u8]) {
    let file = disk.open(name.as_ref()).unwrap();
    file.set_len(0).and(file.write_at(0, bytes)).unwrap();
}

/// A disk on which a run made `a` and `b`, in a frame each, and died while making `c`.
async fn crashed() -> FakeDisk {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    ledger.durable(create(&ledger, "a")).await.unwrap();
    ledger.durable(create(&ledger, "b")).await.unwrap();
    ledger.durable(ledger.record(intent(Operation::Create, "c"))).await.unwrap();
    disk.restart(Loss::Everything)
}

fn write_as_another_tool(disk: &FakeDisk, serial: u64, names: &[&str]) {
    let state = State { serial, lineage: "theirs".into(), ..State::default() };
    let state = state.with_objects(names.iter().map(|name| (addr(name), object(name))).collect());
    put(disk, "state", state.to_tfstate().as_bytes());
}

#[tokio::test(start_paused = true)]
async fn a_run_that_changes_nothing_writes_only_the_lock_note() {
    let disk = crashed().await;
    open(&disk).await.close().await.unwrap();
    let disk = disk.restart(Loss::Everything);
    let ledger = open(&disk).await;
    ledger.replace(ledger.state()).await.unwrap();
    ledger.record(outcome("a", Some("a")));
    ledger.checkpoint().await.unwrap();
    ledger.close().await.unwrap();
    assert!(
        disk.log().iter().all(|step| step.ends_with("lock.info") && !step.starts_with("sync")),
        "{:?}",
        disk.log()
    );
}

#[tokio::test(start_paused = true)]
async fn a_quick_run_costs_four_syncs_and_leaves_one_file() {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    (0..1000).for_each(|index| _ = create(&ledger, &format!("a[{index}]")));
    ledger.close().await.unwrap();
    let syncs: Vec<String> =
        disk.log().into_iter().filter(|step| step.starts_with("sync")).collect();
    assert_eq!(syncs, ["sync state.copy", "sync .", "sync state", "sync ."]);
    assert_eq!(disk.names(), ["state"]);
}

#[tokio::test(start_paused = true)]
async fn one_sync_serves_all_who_wait() {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    let (ledger, names) = (&ledger, (0..100).map(|index| format!("a[{index}]")));
    let waits = names.map(|name| async move { ledger.durable(create(ledger, &name)).await });
    futures::future::try_join_all(waits).await.unwrap();
    assert_eq!(disk.log().iter().filter(|step| *step == "sync state.journal").count(), 1);
    assert_eq!(
        read(&disk.restart(Loss::Everything).store(), &Plain).await.unwrap().0.objects().len(),
        100
    );
}

#[tokio::test(start_paused = true)]
async fn records_reach_the_journal_and_then_the_state_file_unasked() {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    create(&ledger, "a");
    ledger.record(intent(Operation::Create, "slow"));
    let expected = r#"serial 1; t.a = "a"; pending create t.slow"#;
    sleep(Duration::from_millis(100)).await;
    assert_eq!(recovered(&disk.restart(Loss::Everything)).await, expected);
    assert!(file(&disk, "state").is_empty());

    sleep(Duration::from_secs(6)).await;
    assert_eq!(
        summary(&State::from_tfstate(&file(&disk, "state")).unwrap()),
        r#"serial 1; t.a = "a""#
    );
    assert_eq!(recovered(&disk.restart(Loss::Everything)).await, expected);

    ledger.record(outcome("slow", Some("s")));
    drop(ledger);
    sleep(Duration::from_millis(1)).await;
    assert_eq!(recovered(&disk).await, r#"serial 2; t.a = "a"; t.slow = "s""#);
    assert_eq!(disk.names(), ["state"]);
}

#[tokio::test(start_paused = true)]
async fn a_pending_create_lasts_until_it_is_cleared() {
    let disk = crashed().await;
    let seen = read(&disk.store(), &Plain).await.unwrap().0;
    let ledger = open(&disk).await;
    assert_eq!(
        (ledger.state().lineage(), summary(&ledger.state())),
        (seen.lineage(), summary(&seen))
    );
    create(&ledger, "c");
    ledger.close().await.unwrap();
    assert_eq!(
        recovered(&disk).await,
        r#"serial 2; t.a = "a"; t.b = "b"; t.c = "c"; pending create t.c"#
    );

    write_as_another_tool(&disk, 7, &["z"]);
    let (ledger, warnings) = try_open(&disk).await.unwrap();
    assert!(warnings.is_empty());
    let mut state = ledger.state();
    assert_eq!(summary(&state), r#"serial 7; t.z = "z"; pending create t.c"#);
    state.clear_pending(&addr("c")).unwrap();
    ledger.replace(state).await.unwrap();
    ledger.close().await.unwrap();
    assert_eq!(recovered(&disk).await, r#"serial 7; t.z = "z""#);
    assert_eq!(disk.names(), ["state"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_replayed_over_another_tools_work() {
    let disk = crashed().await;
    write_as_another_tool(&disk, 3, &["b", "z"]);
    let theirs = file(&disk, "state");
    for _ in 0..2 {
        let (ledger, warnings) = try_open(&disk).await.unwrap();
        assert!(warnings[0].detail().contains("\n\n  t.a, with id \"a\"\n\n"), "{warnings}");
        let expected = r#"serial 3; t.b = "b"; t.z = "z"; pending create t.a; pending create t.c"#;
        assert_eq!(summary(&ledger.state()), expected);
        ledger.close().await.unwrap();
        assert_eq!(file(&disk, "state"), theirs);
    }
    let mut state = read(&disk.store(), &Plain).await.unwrap().0;
    state.clear_pending(&addr("a")).unwrap();
    assert_eq!(state.unrecorded().count(), 0);
}

fn unpadded_journal(disk: &FakeDisk) -> Vec<u8> {
    let journal = file(disk, "state.journal");
    assert_eq!(journal.last(), Some(&0));
    journal.into_iter().take_while(|byte| *byte != 0).collect()
}

#[tokio::test(start_paused = true)]
async fn a_journal_cut_anywhere_keeps_its_whole_frames() {
    let disk = crashed().await;
    let journal = unpadded_journal(&disk);
    for length in 0..journal.len() {
        let frames = journal[..length].iter().filter(|byte| **byte == b'\n').count();
        for padding in [&[][..], &[0; 500]] {
            let disk = disk.restart(Loss::Nothing);
            put(&disk, "state.journal", &[&journal[..length], padding].concat());
            assert_eq!(open(&disk).await.state().objects().len(), frames);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn damage_before_the_last_frame_is_an_error_that_changes_nothing() {
    let disk = crashed().await;
    let journal = unpadded_journal(&disk);
    let last_frame =
        journal[..journal.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap() + 1;
    for at in 0..last_frame {
        let (disk, mut damaged) = (disk.restart(Loss::Nothing), journal.clone());
        damaged[at] ^= 0x04;
        put(&disk, "state.journal", &damaged);
        let Err(OpenError::Unusable(error)) = try_open(&disk).await else {
            panic!("byte {at} went unnoticed")
        };
        assert!(
            error.detail().contains("damaged") || error.detail().contains("version 6"),
            "{error}"
        );
        assert_eq!((file(&disk, "state.journal"), file(&disk, "state")), (damaged, Vec::new()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_without_the_lock_leaves_a_live_journal_alone() {
    let disk = crashed().await;
    let (ledger, _) =
        Ledger::open(Arc::new(disk.store()), Arc::new(Plain), options(None)).await.unwrap();
    assert_eq!(ledger.state().objects().len(), 2);
    ledger.close().await.unwrap();
    assert_eq!(disk.log(), [""; 0]);

    let (ledger, _) =
        Ledger::open(Arc::new(disk.store()), Arc::new(Plain), options(None)).await.unwrap();
    ledger.durable(ledger.record(outcome("a", None))).await.unwrap();
    assert_eq!(
        recovered(&disk.restart(Loss::Everything)).await,
        r#"serial 1; t.b = "b"; pending create t.c"#
    );
}

#[tokio::test(start_paused = true)]
async fn the_lock_is_waited_for_as_long_as_asked() {
    let disk = FakeDisk::default();
    let wait = |seconds| {
        Ledger::open(
            Arc::new(disk.store()),
            Arc::new(Plain),
            options(Some(Duration::from_secs(seconds))),
        )
    };
    let (holder, started) = (open(&disk).await, Instant::now());
    let Err(OpenError::Locked(error, _)) = wait(10).await else { panic!("the lock was shared") };
    assert!(
        error.detail().contains(&format!("process {}) for test", std::process::id())),
        "{error}"
    );
    assert_eq!(started.elapsed().as_secs(), 10);
    tokio::spawn(async {
        sleep(Duration::from_secs(5)).await;
        holder.close().await
    });
    assert!(wait(10).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_ends_in_a_rescue_file_that_can_be_pushed() {
    let (disk, dir) = (FakeDisk::default(), tempfile::tempdir().unwrap());
    let options = LedgerOptions { rescue_dir: dir.path().into(), ..options(Some(Duration::ZERO)) };
    let (ledger, _) = Ledger::open(Arc::new(disk.store()), Arc::new(Plain), options).await.unwrap();
    create(&ledger, "a");
    ledger.durable(ledger.record(intent(Operation::Create, "b"))).await.unwrap();
    disk.fail(disk.log().len(), Fault::Stop);
    assert!(ledger.durable(ledger.record(outcome("b", Some("b")))).await.is_err());
    assert!(ledger.has_failed());
    let (error, path) =
        (ledger.checkpoint().await.unwrap_err(), dir.path().join("errored.tfstate"));
    assert!(error.detail().contains(path.to_str().unwrap()), "{error}");
    ledger.close().await.unwrap();
    assert_eq!(dir.path().read_dir().unwrap().count(), 1);

    let (disk, rescued) =
        (disk.restart(Loss::Nothing), State::from_tfstate(&std::fs::read(path).unwrap()).unwrap());
    let ledger = open(&disk).await;
    assert_eq!(summary(&ledger.state()), r#"serial 1; t.a = "a"; pending create t.b"#);
    ledger.state().check_push(&rescued).unwrap();
    ledger.overwrite(rescued).await.unwrap();
    assert_eq!(recovered(&disk).await, r#"serial 2; t.a = "a"; t.b = "b""#);
}

#[tokio::test(start_paused = true)]
async fn a_rescue_file_is_refused_once_another_run_has_changed_the_state() {
    let (disk, dir) = (FakeDisk::default(), tempfile::tempdir().unwrap());
    let options = LedgerOptions { rescue_dir: dir.path().into(), ..options(Some(Duration::ZERO)) };
    let (ledger, _) = Ledger::open(Arc::new(disk.store()), Arc::new(Plain), options).await.unwrap();
    ledger.durable(ledger.record(intent(Operation::Create, "a"))).await.unwrap();
    disk.fail(disk.log().len(), Fault::Stop);
    assert!(ledger.durable(ledger.record(outcome("a", Some("a")))).await.is_err());
    ledger.checkpoint().await.unwrap_err();
    ledger.close().await.unwrap();
    let rescued =
        State::from_tfstate(&std::fs::read(dir.path().join("errored.tfstate")).unwrap()).unwrap();

    let disk = disk.restart(Loss::Nothing);
    let ledger = open(&disk).await;
    create(&ledger, "b");
    ledger.checkpoint().await.unwrap();
    assert!(ledger.state().check_push(&rescued).unwrap_err().detail().contains("same serial"));
}

#[tokio::test(start_paused = true)]
async fn a_push_is_checked_and_brings_its_lineage() {
    let disk = FakeDisk::default();
    write_as_another_tool(&disk, 5, &["a"]);
    let ledger = open(&disk).await;
    let ours = ledger.state();
    let other =
        |lineage: &str, serial| State { serial, lineage: lineage.into(), ..State::default() };
    for (pushed, cause) in [
        (other("new", 9), "lineage"),
        (other("theirs", 4), "newer"),
        (other("theirs", 5), "same serial"),
    ] {
        assert!(ours.check_push(&pushed).unwrap_err().detail().contains(cause));
    }
    ours.check_push(&ours).unwrap();
    ledger.overwrite(other("new", 2)).await.unwrap();
    create(&ledger, "b");
    ledger.close().await.unwrap();
    let state = read(&disk.store(), &Plain).await.unwrap().0;
    assert_eq!((state.lineage(), &*summary(&state)), ("new", r#"serial 3; t.b = "b""#));
    assert_eq!(State::from_tfstate(&file(&disk, "state.backup")).unwrap().serial(), 5);
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_entry_keeps_its_stored_form() {
    let disk = FakeDisk::default();
    put(&disk, "state", include_bytes!("../../../../tests/fixtures/tfstate-4.json"));
    let ledger = open(&disk).await;
    let key = "0a1b2c3d".parse().unwrap();
    let secret = Object { tainted: true, ..(*object("x")).clone() }
        .with_sensitive_paths(vec![Path::attribute("id")]);
    ledger.record(Record::Outcome { addr: addr("a[\"é\\n$${\"]"), object: Some(secret.into()) });
    ledger.durable(create(&ledger, "b")).await.unwrap();
    ledger.record(Record::Intent {
        operation: Operation::Create,
        addr: addr("b"),
        depose: Some(key),
    });
    ledger.record(Record::NothingCreated { addr: addr("b").instance, key });
    ledger.record(Record::Output { name: "new".into(), value: Some(Value::from("s").sensitive()) });
    ledger.record(Record::Output { name: "names".into(), value: None });
    ledger.durable(ledger.record(intent(Operation::Delete, "b"))).await.unwrap();

    let journal = String::from_utf8(disk.store().load().await.unwrap().journal).unwrap();
    let fixture = expect_test::expect_file!["../../../../tests/fixtures/journal-2.txt"];
    fixture.assert_eq(&with_heartbeat(&journal, r#""until":1,"machine":"another","process":7"#));
    let state = read(&disk.restart(Loss::Nothing).store(), &Plain).await.unwrap().0;
    assert!(state.same_content(&ledger.state()));
    for stored in [include_str!("../../../../tests/fixtures/journal-1.txt"), &fixture.data()] {
        let disk = disk.restart(Loss::Nothing);
        put(&disk, "state.journal", stored.as_bytes());
        let found = read(&disk.store(), &Plain).await.unwrap().0;
        assert!(found.same_content(&state) && found.orphaned().eq(state.pending()));
    }
    assert_eq!(
        State::from_tfstate(state.to_tfstate().as_bytes()).unwrap().fingerprint(),
        ledger.state().fingerprint()
    );
    assert_eq!(state.pending().map(ToString::to_string).collect::<String>(), "delete t.b");
}

#[tokio::test(start_paused = true)]
async fn a_half_written_state_file_is_repaired_and_another_tools_is_not() {
    check_repairs_from(include_bytes!("../../../../tests/fixtures/state-copy-1.txt")).await;
    check_repairs_from(include_bytes!("../../../../tests/fixtures/state-copy-2.txt")).await;
}

#[tokio::test(start_paused = true)]
async fn a_half_written_first_state_is_undone_and_a_whole_one_is_made_durable() {
    let whole = r#"{"version":4,"serial":1,"lineage":"first"}"#;
    for (found, kept) in [("", ""), (r#"{"version":4,"seri"#, ""), ("\0\0\0", ""), (whole, whole)] {
        let disk = FakeDisk::default();
        put(
            &disk,
            "state.copy",
            include_bytes!("../../../../tests/fixtures/state-copy-2-first.txt"),
        );
        put(&disk, "state", found.as_bytes());
        open(&disk).await.close().await.unwrap();
        assert_eq!(file(&disk, "state"), kept.as_bytes());
        assert_eq!(disk.log().contains(&"sync state".to_owned()), !found.is_empty());
        assert!(!disk.names().contains(&"state.copy".to_owned()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_of_an_unknown_version_is_refused_and_kept() {
    let disk = FakeDisk::default();
    put(&disk, "state", br#"{"version":4,"seri"#);
    put(&disk, "state.copy", b"opgraph-copy v3 whatever\n");
    let refusal = format!("{:?}", try_open(&disk).await.err().unwrap());
    assert!(refusal.contains("format version 3"), "{refusal}");
    assert_eq!(file(&disk, "state.copy"), b"opgraph-copy v3 whatever\n");
}

async fn check_repairs_from(copy: &[u8]) {
    let disk = FakeDisk::default();
    put(&disk, "state.copy", copy);
    for (found, serial) in [
        (r#"{"version":4,"serial":1,"lineage":"old"}"#, 1),
        (r#"{"version":4,"serial":1,"lineage":"new"}"#, 2),
        (r#"{"version":4,"seri"#, 2),
        (r#"{"version":4,"serial":3,"lineage":"old"}"#, 3),
    ] {
        let disk = disk.restart(Loss::Nothing);
        put(&disk, "state", found.as_bytes());
        assert_eq!(recovered(&disk).await, format!("serial {serial}"));
        open(&disk).await.close().await.unwrap();
        assert_eq!(State::from_tfstate(&file(&disk, "state")).unwrap().serial(), serial);
        assert_eq!(disk.names(), ["state"]);
    }
}

#[tokio::test(start_paused = true)]
async fn annotations_are_stored_and_raise_the_serial_only_when_they_change() {
    use crate::state::{CheckResult, CheckStatus, CheckableAddr, ObjectCheck};
    let failed = ObjectCheck { status: CheckStatus::Fail, failure_messages: vec!["small".into()] };
    let check = CheckableAddr::parse("check", "module.m[0].check.c").unwrap();
    let mut results = CheckResults::default();
    results.set(check.clone(), CheckResult::of([(check, failed)]));
    results.set(CheckableAddr::Resource(addr("none").instance), CheckResult::of([]));

    let disk = FakeDisk::default();
    for message in ["use new", "use new", "use other"] {
        let ledger = open(&disk).await;
        ledger.record(Record::Output { name: "old".into(), value: Some(1.into()) });
        ledger.set_output_deprecation(&"old".into(), Some(message));
        ledger.set_output_deprecation(&"absent".into(), Some(message));
        ledger.set_check_results(results.clone());
        ledger.close().await.unwrap();
    }
    let text = String::from_utf8(file(&disk, "state")).unwrap();
    expect_test::expect![[r#"
        {"old":{"value":1,"type":"number","deprecated":"use other"}},"resources":[],"check_results":[{"object_kind":"resource","config_addr":"t.none","status":"pass","objects":null},{"object_kind":"check","config_addr":"module.m.check.c","status":"fail","objects":[{"object_addr":"module.m[0].check.c","status":"fail","failure_messages":["small"]}]}]}
    "#]]
    .assert_eq(text.split_once(r#""outputs":"#).unwrap().1);
    let state = read(&disk.store(), &Plain).await.unwrap().0;
    assert_eq!(state.serial(), 2);
    assert_eq!(state.check_results(), &results);
}

#[test]
fn a_file_keeps_its_identity_when_its_folder_moves() {
    use crate::state::{FileStore, MemoryStore, store_identity};
    let identity = |file: &str, dir: &str| store_identity(&FileStore::new(file), dir.as_ref());
    assert_eq!(identity("/a/./s", "/a"), identity("/b/s", "/b"));
    assert_eq!(identity("s", "."), identity("/b/s", "/b"));
    assert_ne!(identity("/a/s", "/a"), identity("/a/t", "/a"));
    assert_ne!(identity("/a/s", "/c"), identity("/b/s", "/c"));
    assert_eq!(store_identity(&MemoryStore::new(), ".".as_ref()), None);
}

/// A journal whose heartbeats have these fields instead.
fn with_heartbeat(journal: &str, fields: &str) -> String {
    let mut changed = String::new();
    for line in journal.lines() {
        let mut payload = line.splitn(4, ' ').last().unwrap().to_owned();
        if let Some(start) = payload.find(r#""until":"#) {
            let length = payload[start..].find('}').unwrap();
            payload.replace_range(start..start + length, fields);
        }
        changed += std::str::from_utf8(&crate::state::journal::seal(payload)).unwrap();
    }
    changed
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_away_only_during_a_long_call_fails_nothing() {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    ledger.durable(ledger.record(intent(Operation::Create, "a"))).await.unwrap();
    sleep(Duration::from_secs(10)).await;
    disk.fail(disk.log().len(), Fault::Stop);
    sleep(Duration::from_secs(60)).await;
    disk.fail(usize::MAX, Fault::Once);
    ledger.durable(ledger.record(outcome("a", Some("a")))).await.unwrap();
    assert_eq!(recovered(&disk.restart(Loss::Everything)).await, r#"serial 1; t.a = "a""#);
}

#[tokio::test(start_paused = true)]
async fn a_state_with_flatmaps_is_read_but_never_run_on() {
    let text = r#"{"version":4,"serial":1,"lineage":"old","resources":[{"mode":"managed","type":"t",
        "name":"a","provider":"provider.t","instances":[{"attributes_flat":{"id":"a"}}]}]}"#;
    let disk = FakeDisk::default();
    let flat = State::from_tfstate(text.as_bytes()).unwrap();
    let ledger = open(&disk).await;
    assert!(ledger.overwrite(flat).await.unwrap_err().detail().contains("flatmap"));
    ledger.close().await.unwrap();

    put(&disk, "state", text.as_bytes());
    assert_eq!(recovered(&disk).await, r#"serial 1; t.a = "a""#);
    let Err(OpenError::Unusable(error)) = try_open(&disk).await else { panic!("it was opened") };
    assert!(error.detail().starts_with("t.a has its attributes in the flatmap form"), "{error}");
}
