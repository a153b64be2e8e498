//! The scheduler against a model, on random graphs with random limits, failures and stops.

use super::{
    Cause, Ending, LimitSet, OwnLimit, Scheduler, SharedLimit, StepId, Stop, Task, Turn, Vacancies,
    Workers,
};
use crate::ids::{Id, IdVec};
use fastrand::Rng;
use futures::StreamExt;
use std::cell::Cell;
use std::sync::{Arc, Barrier};
use std::time::Duration;

const OWN_LIMIT: usize = 3;
const NARROW_LIMIT: usize = 1;
const SHARED_LIMITS: [usize; 2] = [2, 3];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Modelled {
    Waiting,
    Running,
    Finishing,
    Ended { has_succeeded: bool },
}

/// The limits that a step counts against. Each kind has those of the one before it too.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    Free,
    Call,
    NarrowCall,
}

struct Model {
    kinds: IdVec<StepId, Kind>,
    closers: IdVec<StepId, bool>,
    edges: Vec<(StepId, StepId)>,
    states: IdVec<StepId, Modelled>,
}

impl Model {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(1..30);
        let kinds: IdVec<StepId, Kind> = (0..count)
            .map(|_| rng.choice([Kind::Free, Kind::Call, Kind::NarrowCall]).unwrap())
            .collect();
        let closers: IdVec<StepId, bool> =
            kinds.values().iter().map(|kind| *kind == Kind::Free && rng.bool()).collect();
        let mut edges = Vec::new();
        for step in kinds.ids().skip(1) {
            for _ in 0..rng.usize(..3) {
                edges.push((StepId::new(rng.usize(..step.index())), step));
            }
        }
        Self { kinds, closers, edges, states: IdVec::filled(Modelled::Waiting, count) }
    }

    fn scheduler(&self, rng: &mut Rng, shared: &[SharedLimit], stop: &Stop) -> Scheduler<()> {
        let vacancies = Vacancies::default();
        let own = OwnLimit::new(OWN_LIMIT);
        let set = |own: Vec<OwnLimit>| LimitSet::new(own, shared.to_vec(), vacancies.clone());
        let broad = set(vec![own.clone()]);
        let narrow = set(vec![OwnLimit::new(NARROW_LIMIT), own]);
        let tasks = self.kinds.iter().map(|(step, kind)| Task {
            kind: match kind {
                _ if self.closers[step] => super::Kind::Closer,
                Kind::Free if rng.bool() => super::Kind::Feeder(broad.clone()),
                Kind::Free => super::Kind::Plain,
                Kind::Call => super::Kind::Call(broad.clone()),
                Kind::NarrowCall => super::Kind::Call(narrow.clone()),
            },
            priority: rng.u64(..4),
        });
        Scheduler::new(tasks, &self.edges, Workers::default(), vacancies.clone(), stop.clone())
    }

    /// Whether a step may start, once all that it waits for has ended.
    fn is_unblocked(&self, step: StepId) -> bool {
        let mut is_unblocked = true;
        for (before, _) in self.edges.iter().filter(|edge| edge.1 == step) {
            let Modelled::Ended { has_succeeded } = self.states[*before] else {
                panic!("{step:?} did not wait for {before:?}");
            };
            is_unblocked &= has_succeeded || self.closers[step];
        }
        is_unblocked
    }

    fn change(&mut self, step: StepId, from: Modelled, to: Modelled) {
        assert_eq!(std::mem::replace(&mut self.states[step], to), from);
    }

    fn running(&self, kind: Kind) -> usize {
        let running = self.states.iter().filter(|(_, state)| **state == Modelled::Running);
        running.filter(|(step, _)| self.kinds[*step] >= kind).count()
    }
}

/// `all_calls` counts the running calls of every run that shares the limits.
async fn run(seed: u64, shared: &[SharedLimit], all_calls: &Cell<usize>) {
    let mut rng = Rng::with_seed(seed);
    let mut model = Model::random(&mut rng);
    let stop = Stop::new();
    let mut scheduler = model.scheduler(&mut rng, shared, &stop);
    let mut places = std::collections::BTreeMap::new();
    loop {
        match scheduler.next().await {
            Turn::Start { step, admitted } => {
                assert!(model.is_unblocked(step));
                assert!(!stop.is_requested() || model.closers[step]);
                assert_eq!(admitted.is_some(), model.kinds[step] != Kind::Free);
                model.change(step, Modelled::Waiting, Modelled::Running);
                all_calls.set(all_calls.get() + usize::from(admitted.is_some()));
                assert!(model.running(Kind::Call) <= OWN_LIMIT);
                assert!(model.running(Kind::NarrowCall) <= NARROW_LIMIT);
                assert!(shared.is_empty() || all_calls.get() <= SHARED_LIMITS[0]);
                places.insert(step, admitted);
                scheduler.spawn(step, tokio::time::sleep(Duration::from_millis(rng.u64(..5))));
            }
            // Its call is over, and it goes on without its place, as if waiting for the disk.
            Turn::Returned(step, _) if model.states[step] == Modelled::Running => {
                let place = places.remove(&step).unwrap();
                all_calls.set(all_calls.get() - usize::from(place.is_some()));
                model.change(step, Modelled::Running, Modelled::Finishing);
                drop(place);
                scheduler.spawn(step, tokio::time::sleep(Duration::from_millis(rng.u64(..3))));
            }
            Turn::Returned(step, _) => {
                let has_succeeded = rng.u8(..10) > 0;
                model.change(step, Modelled::Finishing, Modelled::Ended { has_succeeded });
                scheduler
                    .finish(step, if has_succeeded { Ending::Succeeded } else { Ending::Failed });
                if rng.u8(..40) == 0 {
                    stop.request();
                }
            }
            Turn::Skipped(step, cause) => {
                assert!(!model.closers[step]);
                match cause {
                    Cause::Failed(_) => assert!(!model.is_unblocked(step)),
                    Cause::Stopped => assert!(stop.is_requested()),
                }
                model.change(step, Modelled::Waiting, Modelled::Ended { has_succeeded: false });
            }
            Turn::Stuck(step) => panic!("{step:?} is stuck"),
            Turn::Finished => break,
        }
    }
    assert!(model.states.values().iter().all(|state| matches!(state, Modelled::Ended { .. })));
}

#[tokio::test(start_paused = true)]
async fn each_step_ends_once_in_order_and_within_its_limits() {
    for seed in 0..500 {
        run(seed, &[], &Cell::new(0)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn runs_that_list_shared_limits_in_any_order_all_end() {
    for seed in 0..100 {
        let forwards = SHARED_LIMITS.map(SharedLimit::new);
        let backwards = [forwards[1].clone(), forwards[0].clone()];
        let all_calls = Cell::new(0);
        let orders = [&forwards, &backwards, &forwards, &backwards];
        let runs =
            orders.into_iter().zip(seed * 4..).map(|(shared, seed)| run(seed, shared, &all_calls));
        let ending = tokio::time::timeout(Duration::from_secs(60), futures::future::join_all(runs));
        assert!(ending.await.is_ok(), "seed {seed}");
    }
}

#[tokio::test]
async fn a_cycle_is_never_taken_for_success() {
    let [a, b] = [0, 1].map(StepId::new);
    let tasks = [Task::default(), Task::default()].into_iter();
    let edges = [(a, b), (b, a)];
    let mut scheduler: Scheduler<()> =
        Scheduler::new(tasks, &edges, Workers::default(), Vacancies::default(), Stop::new());
    assert!(matches!(scheduler.next().await, Turn::Stuck(_)));
}

/// Each even step feeds the odd one after it. The last pair has limits of its own, and the one before is urgent.
#[tokio::test]
async fn feeders_wait_for_their_own_backlog_alone_and_the_most_urgent_goes_first() {
    const PAIRS: usize = 5000;
    let vacancies = Vacancies::default();
    let [common, own] =
        [(); 2].map(|()| LimitSet::new(vec![OwnLimit::new(1)], Vec::new(), vacancies.clone()));
    let tasks = (0..PAIRS * 2).map(|step| {
        let limits = if step / 2 == PAIRS - 1 { own.clone() } else { common.clone() };
        let kind = if step % 2 == 0 { super::Kind::Feeder } else { super::Kind::Call };
        Task { kind: kind(limits), priority: u64::from(step / 2 == PAIRS - 2) }
    });
    let edge = |pair: usize| (StepId::new(pair * 2), StepId::new(pair * 2 + 1));
    let mut scheduler: Scheduler<()> = Scheduler::new(
        tasks,
        &Vec::from_iter((0..PAIRS).map(edge)),
        Workers::default(),
        vacancies,
        Stop::new(),
    );

    let mut fed = 0;
    let mut most_waiting = 0;
    let mut calls = Vec::new();
    let mut held_place = None;
    loop {
        match scheduler.next().await {
            Turn::Start { step, admitted: None } => {
                fed += 1;
                scheduler.spawn(step, async {});
            }
            Turn::Start { step, admitted: Some((place, _)) } => {
                calls.push(step.index() / 2);
                // The first call keeps its place until the one with other limits has had its turn.
                held_place = (calls.len() == 1).then_some(place);
                scheduler.finish(step, Ending::Succeeded);
            }
            Turn::Returned(step, _) => scheduler.finish(step, Ending::Succeeded),
            _ => break,
        }
        most_waiting = most_waiting.max(fed - calls.len());
    }
    assert!(held_place.is_none());
    assert_eq!(calls.len(), PAIRS);
    assert!(calls[..3].contains(&(PAIRS - 2)) && calls[..3].contains(&(PAIRS - 1)));
    assert!(most_waiting < 1100, "{most_waiting}");
}

/// Two of the items end only if they run at the same time.
#[tokio::test]
async fn the_items_behind_a_slow_one_run_at_once_and_keep_their_order() {
    let meeting = Arc::new(Barrier::new(2));
    let job = move |item: usize| {
        let began = std::time::Instant::now();
        while item == 200 && began.elapsed() < Duration::from_millis(2) {}
        if item == 201 || item == 202 {
            meeting.wait();
        }
        item
    };
    let items: Vec<usize> = (0..1000).collect();
    assert_eq!(Workers::default().run_each(items.clone(), job).collect::<Vec<_>>().await, items);
}

#[tokio::test(start_paused = true)]
async fn later_items_are_computed_while_their_reader_is_busy() {
    let (sender, computed) = tokio::sync::mpsc::unbounded_channel();
    let job = move |item: usize| sender.send(item).unwrap();
    let mut results = Workers::default().run_each((0..10_000).collect(), job);
    for read in 0..5_000 {
        results.next().await;
        // The paused clock moves only once the threads for computing are idle.
        if read % 128 == 0 {
            tokio::time::sleep(Duration::from_secs(1)).await;
            assert!((read + 129..read + 1000).contains(&computed.len()), "{read}");
        }
    }
}
