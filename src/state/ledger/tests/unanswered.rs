//! Calls with no outcome, and whether their run is still alive.

use super::*;

fn listed<'a>(calls: impl Iterator<Item = &'a Pending>) -> Vec<String> {
    calls.map(Pending::to_string).collect()
}

/// The disk after a crash in a create of `a`.
async fn crash_in_create(disk: &FakeDisk, depose: Option<&str>, after: Duration) -> FakeDisk {
    let ledger = open(disk).await;
    let depose = depose.map(|key| key.parse().unwrap());
    let intent = Record::Intent { operation: Operation::Create, addr: addr("a"), depose };
    ledger.durable(ledger.record(intent)).await.unwrap();
    sleep(after).await;
    disk.restart(Loss::Everything)
}

#[tokio::test(start_paused = true)]
async fn each_create_that_was_cut_off_has_its_own_entry() {
    let mut disk = FakeDisk::default();
    for _ in 0..3 {
        disk = crash_in_create(&disk, None, Duration::ZERO).await;
    }
    let ledger = open(&disk).await;
    let mut state = ledger.state();
    assert_eq!(listed(state.pending()), ["create t.a"; 3]);
    state.settle_pending(|_| true);
    ledger.replace(state).await.unwrap();
    ledger.close().await.unwrap();

    let mut state = read(&disk.store(), &Plain).await.unwrap().0;
    assert_eq!(listed(state.pending()), ["create t.a"; 2]);
    assert_eq!(state.clear_pending(&addr("a")).unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_intent_does_not_hide_an_unanswered_one_before_it() {
    let disk = FakeDisk::default();
    let ledger = open(&disk).await;
    ledger.record(intent(Operation::Create, "a"));
    ledger.durable(create(&ledger, "a")).await.unwrap();
    assert_eq!(recovered(&disk).await, r#"serial 1; t.a = "a"; pending create t.a"#);
}

#[tokio::test(start_paused = true)]
async fn the_old_object_is_current_until_its_replacement_exists() {
    let disk = FakeDisk::default();
    write_as_another_tool(&disk, 1, &["a"]);
    let disk = disk.restart(Loss::Nothing);
    open(&disk).await.close().await.unwrap();
    disk.sync_dir(".".as_ref()).and(disk.open("state".as_ref()).unwrap().sync()).unwrap();
    for seconds in [0, 6, 60] {
        let before = disk.restart(Loss::Nothing);
        let after = crash_in_create(&before, Some("0a1b2c3d"), Duration::from_secs(seconds)).await;
        assert_eq!(recovered(&after).await, r#"serial 1; t.a = "a"; pending create t.a"#);
    }

    // The key outlives a checkpoint in mid-call.
    let ledger = open(&disk).await;
    let depose = Some("0a1b2c3d".parse().unwrap());
    ledger.record(Record::Intent { operation: Operation::Create, addr: addr("a"), depose });
    sleep(Duration::from_secs(6)).await;
    ledger.durable(ledger.record(outcome("a", Some("new")))).await.unwrap();
    assert_eq!(
        recovered(&disk.restart(Loss::Everything)).await,
        r#"serial 2; t.a = "new"; t.a (deposed object 0a1b2c3d) = "a""#
    );
}

/// The same disk, as if the journal's run had been on another machine and its heartbeat lasted until then.
async fn from_elsewhere(disk: &FakeDisk, until: i64) -> FakeDisk {
    let disk = disk.restart(Loss::Nothing);
    let journal = String::from_utf8(disk.store().load().await.unwrap().journal).unwrap();
    let fields = format!(r#""until":{until},"machine":"another","process":1"#);
    put(&disk, "state.journal", with_heartbeat(&journal, &fields).as_bytes());
    disk
}

#[tokio::test(start_paused = true)]
async fn a_reader_tells_a_running_call_from_an_orphaned_one() {
    let disk = crashed().await;
    let ledger = open(&disk).await;
    assert_eq!(ledger.state().running().count(), 0);
    ledger.record(intent(Operation::Create, "c"));
    ledger.record(intent(Operation::Delete, "a"));
    // In the journal, after a checkpoint, and after heartbeats.
    for seconds in [1, 6, 3600] {
        sleep(Duration::from_secs(seconds)).await;
        let state = read(&disk.store(), &Plain).await.unwrap().0;
        assert_eq!(listed(state.running()), ["delete t.a", "create t.c"]);
        assert_eq!(listed(state.orphaned()), ["create t.c"]);
    }
    for (until, running) in [(i64::MAX, 2), (1, 0)] {
        let state = read(&from_elsewhere(&disk, until).await.store(), &Plain).await.unwrap().0;
        assert_eq!((state.running().count(), state.pending().count()), (running, 3));
    }
    ledger.checkpoint().await.unwrap();
    assert_eq!(read(&disk.store(), &Plain).await.unwrap().0.orphaned().count(), 3);
}

struct WithoutLock(crate::state::FileStore);

impl Store for WithoutLock {
    fn location(&self) -> String {
        self.0.location()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        self.0.load()
    }

    fn open(&self, _: Option<crate::state::LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        self.0.open(None)
    }

    fn can_lock(&self) -> bool {
        false
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_without_a_lock_hands_over_once_the_run_is_dead_or_an_apply_comes() {
    let crashed = crashed().await;
    for (until, applies, in_state_file) in
        [(1, false, 2), (i64::MAX, false, 0), (i64::MAX, true, 2)]
    {
        let disk = from_elsewhere(&crashed, until).await;
        let store = Arc::new(WithoutLock(disk.store()));
        let (ledger, _) =
            Ledger::open(store, Arc::new(Plain), options(Some(Duration::ZERO))).await.unwrap();
        if applies {
            ledger.checkpoint().await.unwrap();
        }
        ledger.close().await.unwrap();
        let stored = State::from_tfstate(&file(&disk, "state")).unwrap();
        assert_eq!(stored.objects().len(), in_state_file, "{until} {applies}");
    }
}
