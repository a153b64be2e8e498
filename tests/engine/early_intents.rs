//! Calls that are quicker than the store's syncs.

use crate::support::{Stack, TICK};
use opgraph::provider::sim::Cloud;
use opgraph::state::{
    Bytes, LockInfo, MemoryStore, Store, StoreCall, StoreError, StoreSession, Stored,
};
use opgraph::{ApplyOptions, Engine, ErrorKind, Stop};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const SYNC: Duration = Duration::from_millis(200);
const TEXT: &str = "object a { count = 120 }";
const PARALLELISM: usize = 4;

/// A store whose appends are slow, and that notes what a crash just before each would have left.
#[derive(Clone)]
struct Slow {
    store: MemoryStore,
    cloud: Cloud,
    crashes: Arc<Mutex<Vec<Crash>>>,
    room: usize,
}

struct Crash {
    pending: usize,
    lost: usize,
}

impl Slow {
    fn stack(latency: Duration, room: usize) -> (Stack, Self) {
        let stack = Stack::new();
        stack.cloud.set_latency(latency);
        let slow = Self {
            store: MemoryStore::new(),
            cloud: stack.cloud.clone(),
            crashes: Arc::default(),
            room,
        };
        (stack.with(|engine| engine.store(slow.clone()).parallelism(PARALLELISM)), slow)
    }

    async fn crash(&self) -> Crash {
        let (state, _) = Engine::new().store(self.store.clone()).state().await.unwrap();
        let known: Vec<_> = state
            .objects()
            .map(|(at, _)| at)
            .chain(state.pending().map(|it| &it.address))
            .collect();
        let is_known = |name: &str| {
            known.iter().any(|at| at.instance().key().to_string() == format!("[{}]", &name[1..]))
        };
        let lost = self.cloud.objects().iter().filter(|object| !is_known(&object.name)).count();
        Crash { pending: state.pending().count(), lost }
    }

    /// The number of appends, and the most that was pending at any of them.
    fn summary(&self) -> (usize, usize) {
        let crashes = self.crashes.lock().unwrap();
        assert!(crashes.iter().all(|crash| crash.lost == 0));
        (crashes.len(), crashes.iter().map(|crash| crash.pending).max().unwrap())
    }
}

impl Store for Slow {
    fn location(&self) -> String {
        "a slow disk".into()
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        self.store.load()
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async {
            Ok(Box::new(Session(self.clone(), self.store.open(lock).await?))
                as Box<dyn StoreSession>)
        })
    }
}

struct Session(Slow, Box<dyn StoreSession>);

impl StoreSession for Session {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        self.1.load()
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async {
            tokio::time::sleep(SYNC).await;
            let crash = self.0.crash().await;
            self.0.crashes.lock().unwrap().push(crash);
            if self.0.summary().0 > self.0.room {
                return Err(StoreError::failed("the disk is full"));
            }
            self.1.append(bytes).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        self.1.checkpoint(state, journal)
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        self.1.close()
    }
}

#[tokio::test(start_paused = true)]
async fn one_sync_serves_more_quick_calls_than_may_run_at_once() {
    let (stack, slow) = Slow::stack(TICK, usize::MAX);
    stack.apply(TEXT).await;
    let (appends, pending) = slow.summary();
    assert!(appends < 120 / PARALLELISM, "{appends}");
    assert_eq!((pending, stack.cloud.peak_concurrency()), (3 * PARALLELISM, PARALLELISM));
    assert_eq!(stack.state().await.objects().len(), 120);
}

#[tokio::test(start_paused = true)]
async fn only_running_calls_are_pending_if_they_are_slow() {
    let (stack, slow) = Slow::stack(2 * SYNC, usize::MAX);
    stack.apply("object a { count = 30 }").await;
    assert_eq!(slow.summary().1, PARALLELISM);
}

#[tokio::test(start_paused = true)]
async fn a_stop_takes_early_intents_back() {
    for ticks in (60..160).step_by(7) {
        let ((stack, _), stop) = (Slow::stack(TICK, usize::MAX), Stop::new());
        let plan = stack.plan(TEXT).await;
        let (applied, ()) = futures::join!(
            stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone())),
            async {
                tokio::time::sleep(ticks * TICK).await;
                stop.request();
            }
        );
        assert_eq!(applied.unwrap_err().kind(), ErrorKind::Stopped);
        let state = stack.state().await;
        assert_eq!(
            (state.pending().count(), state.objects().len()),
            (0, stack.cloud.objects().len())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_fails_among_early_intents_loses_nothing() {
    for room in 3..9 {
        let ((stack, slow), dir) = (Slow::stack(TICK, room), tempfile::tempdir().unwrap());
        let stack = stack.with(|engine| engine.base_dir(dir.path()));
        assert_eq!(stack.run(&stack.plan(TEXT).await).await.unwrap_err().kind(), ErrorKind::Store);
        assert_eq!(slow.crash().await.lost, 0);
    }
}
