//! Pending operations, stores that fail, and locks.

use crate::support::{CREATE_FIRST, Stack, TICK, assert_mentions, config, stored, summaries};
use opgraph::provider::sim::Fault;
use opgraph::state::{
    Bytes, LockInfo, MemoryStore, State, Store, StoreCall, StoreError, StoreSession, Stored,
};
use opgraph::{ApplyOptions, ErrorKind, Event, PlanOptions};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const WARNING: &str = "A create of sim_object.a may have left an object";

/// A stack whose create of `a` took effect and was never answered.
async fn with_pending_create() -> Stack {
    let stack = Stack::new();
    stack.cloud.inject(Fault::Lost, "a");
    stack.failure("object a {}").await;
    stack.cloud.clear_faults();
    assert_eq!((&*stack.alive(), &*stack.stored().await), ("a#1", "pending create a"));
    stack
}

#[tokio::test(start_paused = true)]
async fn every_plan_warns_of_a_pending_create_until_it_is_cleared() {
    let stack = with_pending_create().await;
    stack.apply("object a {}").await;
    assert_eq!(summaries(stack.plan("object a {}").await.warnings()), [WARNING]);
    assert_eq!(summaries(stack.plan("").await.warnings()), [WARNING]);
    let mut session = stack.engine.lock("clear").await.unwrap();
    let mut state = session.state();
    state.clear_pending(&"sim_object.a".parse().unwrap()).unwrap();
    session.save(state).await.unwrap();
    session.close().await.unwrap();
    assert_eq!(stack.stored().await, "a=a#2");
}

#[tokio::test(start_paused = true)]
async fn an_import_settles_a_pending_create() {
    let stack = with_pending_create().await;
    stack.apply("object a {}\nimport { to = @a; id = \"a#1\" }").await;
    assert_eq!(stack.stored().await, "a=a#1");
    let stack = with_pending_create().await;
    let mut session = stack.engine.lock("import").await.unwrap();
    session
        .import(&config("object a {}"), "sim_object.a".parse().unwrap(), "a#1", PlanOptions::new())
        .await
        .unwrap();
    session.close().await.unwrap();
    assert_eq!(stack.stored().await, "a=a#1");
}

#[tokio::test(start_paused = true)]
async fn a_refresh_settles_a_pending_update_and_delete() {
    let (stack, text) = (Stack::of("object a {}\nobject b {}").await, "object a { value = 2 }");
    for name in ["a", "b"] {
        stack.cloud.inject(Fault::Lost, name);
    }
    stack.failure(text).await;
    assert_eq!(stack.stored().await, "a=a#1, b=b#1, pending update a, pending delete b");
    assert_eq!(stack.plan_with(text, PlanOptions::new().refresh(false)).await.warnings().len(), 2);
    assert_eq!(stack.apply(text).await, "");
    assert_eq!(stack.stored().await, "a=a#1");
}

#[tokio::test(start_paused = true)]
async fn an_old_object_outlives_a_replacement_of_unknown_outcome() {
    let stack = Stack::of("object a {}").await;
    stack.cloud.inject(Fault::Lost, "a");
    stack.failure(&format!("object a {{ rev = 2; {CREATE_FIRST} }}")).await;
    assert_eq!(stack.alive(), "a#1 a#2");
    assert_mentions(stack.stored().await, &["a=a#1", "pending create a"]);
}

/// A store, or a session of one, that takes a number of writes and then no more.
struct Filling<T> {
    inner: T,
    room: Arc<AtomicUsize>,
}

impl Store for Filling<MemoryStore> {
    fn location(&self) -> String {
        "a small disk".into()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        self.inner.load()
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async {
            Ok(Box::new(Filling { inner: self.inner.open(lock).await?, room: self.room.clone() })
                as Box<dyn StoreSession>)
        })
    }
}

impl<T> Filling<T> {
    fn take_room(&self) -> Result<usize, StoreError> {
        let taken =
            self.room.try_update(Ordering::SeqCst, Ordering::SeqCst, |room| room.checked_sub(1));
        taken.map_err(|_| StoreError::failed("the disk is full"))
    }
}

impl StoreSession for Filling<Box<dyn StoreSession>> {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        self.inner.load()
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async {
            self.take_room()?;
            self.inner.append(bytes).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async {
            self.take_room()?;
            self.inner.checkpoint(state, journal).await
        })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        self.inner.close()
    }
}

#[tokio::test(start_paused = true)]
async fn whichever_write_fails_every_object_is_stored_or_pending_and_rescued() {
    let text = "object a {}\nobject b { uses = [@a.id] }\nobject c { uses = [@b.id] }\nobject d { delay_ms = 15 }";
    for writes in 0.. {
        let (dir, room) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(usize::MAX)));
        let store = Filling { inner: MemoryStore::new(), room: room.clone() };
        let stack = Stack::new().with(|engine| engine.store(store).base_dir(dir.path()));
        let plan = stack.plan(text).await;
        room.store(writes, Ordering::SeqCst);
        let Err(error) = stack.run(&plan).await else { return assert!(writes > 5) };
        assert_eq!(error.kind(), ErrorKind::Store, "{error}");
        assert_mentions(&error, &["the disk is full"]);
        let known = stack.stored().await;
        for object in stack.cloud.objects() {
            assert!(
                known.contains(&*object.id)
                    || known.contains(&format!("pending create {}", object.name))
            );
            let rescue = dir.path().join("errored.tfstate");
            assert_mentions(&error, &[&rescue.display().to_string()]);
            assert_mentions(
                stored(&State::from_tfstate(&std::fs::read(rescue).unwrap()).unwrap()),
                &[&object.id],
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn two_runs_exclude_each_other() {
    let (stack, text) = (Stack::new(), "object a { delay_ms = 100 }");
    let (plan, config) = (stack.plan(text).await, config(text));
    let second = async {
        tokio::time::sleep(TICK).await;
        let error = stack.engine.plan(&config, PlanOptions::new()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Locked);
        assert_mentions(error, &["apply"]);
        stack
            .engine
            .clone()
            .lock_timeout(1000 * TICK)
            .apply(&plan, Default::default())
            .await
            .unwrap_err()
            .kind()
    };
    let (first, second) = futures::join!(stack.engine.apply(&plan, Default::default()), second);
    assert_eq!((first.is_ok(), second, &*stack.alive()), (true, ErrorKind::StalePlan, "a#1"));
}

/// A store, or a session of one, whose writes take effect only after a tick.
struct Slow<T>(T);

impl Store for Slow<MemoryStore> {
    fn location(&self) -> String {
        "a slow disk".into()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        self.0.load()
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async { Ok(Box::new(Slow(self.0.open(lock).await?)) as Box<dyn StoreSession>) })
    }
}

impl StoreSession for Slow<Box<dyn StoreSession>> {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        self.0.load()
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async {
            tokio::time::sleep(TICK).await;
            self.0.append(bytes).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async {
            tokio::time::sleep(TICK).await;
            self.0.checkpoint(state, journal).await
        })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        self.0.close()
    }
}

/// Applies one change, and gives what the store held at the moment when it was said to have finished.
async fn state_when_finished(stack: &Stack, text: &str) -> State {
    let plan = stack.plan(text).await;
    let (sender, mut events) = opgraph::events();
    let reading = async {
        while !matches!(events.recv().await.unwrap(), Event::Finished { .. }) {}
        stack.state().await
    };
    let applying = stack.engine.apply(&plan, ApplyOptions::new().events(sender));
    let (applied, state) = futures::join!(applying, reading);
    applied.unwrap();
    state
}

#[tokio::test(start_paused = true)]
async fn a_change_is_said_to_have_finished_only_once_its_outcome_is_stored() {
    let stack = Stack::new().with(|engine| engine.store(Slow(MemoryStore::new())));
    assert_eq!(stored(&state_when_finished(&stack, "object a {}").await), "a=a#1");
    let updated = state_when_finished(&stack, "object a { value = 2 }").await;
    assert_eq!(stored(&updated), "a=a#1");
    assert_mentions(updated.to_tfstate(), &["echo:2"]);
    assert_eq!(stored(&state_when_finished(&stack, "").await), "");
}

#[tokio::test(start_paused = true)]
async fn an_object_is_said_to_be_forgotten_only_once_that_is_stored() {
    let stack = Stack::new().with(|engine| engine.store(Slow(MemoryStore::new())));
    stack.apply("object a {}").await;
    let text = "removed { from = @a; lifecycle { destroy = false } }";
    assert_eq!(stored(&state_when_finished(&stack, text).await), "");
}
