//! The same random configurations, applied in rounds, rolling, with retries, and resumed after each fault
//! or stop. A twin that nothing disturbs says where each history has to end.

use super::audit::{Call, Limits, take_calls};
use super::design::{Design, name_of};
use super::{FAULTS, setting, stopper};
use crate::support::config;
use fastrand::Rng;
use opgraph::diag::Code;
use opgraph::plan::Action;
use opgraph::provider::sim::{Cloud, Fault, Operation, Phase};
use opgraph::{ApplyOptions, Config, Engine, ErrorKind, Plan, PlanOptions, Retry, state};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

#[tokio::test(start_paused = true)]
async fn random_histories_end_where_undisturbed_ones_do() {
    let first = setting("OPGRAPH_STRESS_FIRST", 0);
    let count = setting("OPGRAPH_STRESS_SEEDS", 30);
    let mut seen = Seen::default();
    for seed in first..first + count {
        println!("OPGRAPH_STRESS_FIRST={seed}");
        play(seed, &mut seen).await;
    }
    let counts = [seen.rounds, seen.resumes, seen.retries, seen.rollouts, seen.holds];
    assert!(count < 30 || !counts.contains(&0), "something was never tried: {counts:?}");
}

#[derive(Default)]
struct Seen {
    rounds: usize,
    resumes: usize,
    retries: usize,
    rollouts: usize,
    holds: usize,
}

struct World {
    cloud: Cloud,
    engine: Engine,
    /// What the creates that were reported as pending have left.
    strays: BTreeSet<String>,
}

impl World {
    fn new() -> Self {
        let cloud = Cloud::new();
        let engine =
            Engine::new().provider("sim", cloud.clone()).provider("acme/sim", cloud.clone());
        Self { cloud, engine, strays: BTreeSet::new() }
    }

    fn provide(&self, design: &Design) {
        for name in design.looked_up() {
            if !self.cloud.objects().iter().any(|object| *object.name == *name) {
                self.cloud.create(name, "");
            }
        }
    }

    /// The cloud and the state, without ids, which count how often a create was tried.
    async fn end(&self) -> (Vec<String>, Vec<String>) {
        let mut objects = self.cloud.objects();
        objects.retain(|object| !self.strays.contains(&*object.id));
        let state = self.engine.state().await.unwrap().0;
        let stored = state.objects().map(|(address, it)| format!("{address} {}", it.is_tainted()));
        let pending = state.pending().map(ToString::to_string);
        (objects.iter().map(|it| it.name.to_string()).collect(), stored.chain(pending).collect())
    }
}

/// Two blocks whose instances are known only after each new `seed`.
fn late_blocks(release: usize) -> String {
    format!(
        "object seed {{ rev = {release} }}
        object late {{ name = \"late-${{count.index}}\"; count = length(@seed.id) > 0 ? {} : 0; value = @seed.id }}
        object last {{ name = \"last-${{count.index}}\"; count = length(@late); rev = {release} }}
        ",
        [3, 4, 2][release]
    )
}

async fn play(seed: u64, seen: &mut Seen) {
    let mut rng = Rng::with_seed(seed);
    let (mut design, mut world, calm) = (Design::random(&mut rng), World::new(), World::new());
    world.cloud.set_jitter(seed, std::time::Duration::from_millis(20));
    let (cloud, dice) = (world.cloud.clone(), Mutex::new(rng.fork()));
    let sometimes_passes = move |_: &_| {
        if dice.lock().unwrap().u8(..3) == 0 {
            cloud.clear_faults();
        }
        true
    };
    world.engine = Limits::random(&mut rng)
        .impose(world.engine)
        .retry(Retry::when(sometimes_passes).attempts(rng.u32(1..=3)));

    for release in 0..3 {
        let loaded = config(&(late_blocks(release) + &design.text()));
        let options = PlanOptions::new().allow_deferral(true);
        calm.provide(&design);
        let mut session = calm.engine.lock("apply").await.unwrap();
        let approve = |_| async { true };
        session.apply_in_rounds(&loaded, options, ApplyOptions::new(), approve).await.unwrap();
        session.close().await.unwrap();

        world.provide(&design);
        loop {
            let plan = plan(&world, &loaded, &design, &mut rng).await;
            seen.rollouts += plan.rollouts().len();
            finish(&mut world, &plan, &mut rng, seen).await;
            if plan.deferred().is_empty() {
                break;
            }
            seen.rounds += 1;
        }
        assert_eq!(world.end().await, calm.end().await);
        let plan = world.engine.plan(&loaded, PlanOptions::new()).await.unwrap();
        assert!(!plan.has_changes(), "a whole apply left changes:\n{plan}");
        (0..rng.u8(2..=5)).for_each(|_| design.edit(&mut rng));
    }
}

/// Rolls one block, unless its dependencies forbid that.
async fn plan(world: &World, config: &Config, design: &Design, rng: &mut Rng) -> Plan {
    let options = PlanOptions::new().allow_deferral(true).pipeline(rng.bool());
    let mut addresses = design.addresses();
    addresses.extend(["sim_object.late".into(), "sim_object.last".into()]);
    let address = rng.choice(addresses).unwrap().parse().unwrap();
    let rolling = options.clone().rolling(address, rng.usize(1..=2));
    let plan = match world.engine.plan(config, rolling).await {
        Err(error) if error.diagnostics().iter().any(|it| it.code() == Code::Cycle) => {
            world.engine.plan(config, options).await
        }
        planned => planned,
    };
    Plan::from_bytes(&plan.unwrap().to_bytes()).unwrap()
}

/// Resumes the plan, with fewer mishaps each time, until it is done.
async fn finish(world: &mut World, plan: &Plan, rng: &mut Rng, seen: &mut Seen) {
    let actions: BTreeMap<String, Vec<Action>> =
        plan.changes().iter().fold(BTreeMap::new(), |mut actions, change| {
            let name = name_of(&change.address().instance().to_string());
            actions.entry(name).or_default().push(change.action());
            actions
        });
    let mut made = BTreeSet::new();
    for mishaps in [3, 2, 1, 0, 0] {
        let mut spoiled = BTreeSet::new();
        for name in (0..mishaps).filter_map(|_| rng.choice(actions.keys())).collect::<Vec<_>>() {
            let fault = rng.choice(FAULTS).unwrap();
            world.cloud.inject(fault, name);
            if matches!(fault, Fault::Partial | Fault::Lost) {
                spoiled.insert(name.as_str());
            }
        }
        let (stop, events, watcher) = stopper((rng.u8(..6) < mishaps).then(|| rng.usize(..20)));
        let held = pending_creates(world).await;
        world.cloud.take_log();
        let options = ApplyOptions::new().resume(true).stop(stop).events(events);
        let applied = futures::join!(world.engine.apply(plan, options), watcher).0;
        world.cloud.clear_faults();

        let calls = take_calls(&world.cloud);
        check_approved(&calls, &actions);
        check_rollouts(&calls, plan);
        for call in calls.iter().filter(|call| call.operation == Operation::Create) {
            assert!(!held.iter().any(|it| name_of(it) == *call.name), "it was pending: {call:?}");
            if call.phase == Phase::Done {
                assert!(!made.contains(&call.name), "made twice: {call:?}");
                // A spoiled create leaves a tainted or a stray object, and is made again.
                if !spoiled.contains(&*call.name) {
                    made.insert(call.name.clone());
                }
            }
        }
        let error = match applied {
            Ok(_) => return,
            Err(error) => error,
        };
        assert!(matches!(error.kind(), ErrorKind::Failed | ErrorKind::Stopped), "{error:?}");
        assert!(mishaps > 0 || !held.is_empty(), "{error:?}");
        let outcomes = error.report().map_or(&[][..], |report| report.outcomes());
        seen.retries += outcomes.iter().map(|outcome| outcome.retries.len()).sum::<usize>();
        seen.holds += held.len();
        seen.resumes += 1;
        settle(world, &calls, &held).await;
    }
    panic!("the plan never finished");
}

async fn pending_creates(world: &World) -> Vec<String> {
    let state = world.engine.state().await.unwrap().0;
    let creates = state.pending().filter(|call| call.operation == state::Operation::Create);
    creates.map(|call| call.address.to_string()).collect()
}

/// Checks that each new object is stored or pending, and clears the entries that have held a run back.
async fn settle(world: &mut World, calls: &[Call], held: &[String]) {
    let pending = pending_creates(world).await;
    let mut session = world.engine.lock("edit").await.unwrap();
    let mut state = session.state();
    let ids: BTreeSet<String> = state
        .objects()
        .filter_map(|(_, it)| Some(it.attributes().ok()?.get("id")?.as_str()?.to_owned()))
        .collect();
    let creates = calls.iter().filter(|call| call.operation == Operation::Create);
    for call in creates.filter(|call| call.phase == Phase::Done) {
        let id = call.id.as_deref().unwrap();
        if !ids.contains(id) {
            assert!(pending.iter().any(|it| name_of(it) == *call.name), "{id} is lost");
            world.strays.insert(id.to_owned());
        }
    }
    for address in held {
        state.clear_pending(&address.parse().unwrap()).unwrap();
    }
    session.save(state).await.unwrap();
    session.close().await.unwrap();
}

fn check_approved(calls: &[Call], actions: &BTreeMap<String, Vec<Action>>) {
    use Action::{Create, CreateThenDelete, Delete, DeleteThenCreate, Update};
    for call in calls.iter().filter(|call| call.operation.is_change()) {
        let allowing: &[Action] = match call.operation {
            Operation::Create => &[Create, CreateThenDelete, DeleteThenCreate],
            Operation::Update => &[Update],
            // What a create of this plan left tainted is deleted too.
            _ => &[Create, CreateThenDelete, DeleteThenCreate, Delete],
        };
        let planned = actions.get(&*call.name).map_or(&[][..], Vec::as_slice);
        assert!(planned.iter().any(|it| allowing.contains(it)), "not approved: {call:?}");
    }
}

/// The late delete of a create-first object may fall outside its unit.
fn check_rollouts(calls: &[Call], plan: &Plan) {
    for rollout in plan.rollouts() {
        let mut spans = Vec::new();
        for unit in rollout.units().map(ToString::to_string) {
            let mut own = Vec::new();
            for change in plan.changes() {
                let address = change.address().instance().to_string();
                if address != unit && !address.starts_with(&format!("{unit}.")) {
                    continue;
                }
                let counts = |call: &&Call| match call.operation {
                    Operation::Delete => change.action() == Action::DeleteThenCreate,
                    operation => operation.is_change(),
                };
                own.extend(calls.iter().filter(counts).filter(|it| *it.name == name_of(&address)));
            }
            let (first, last) =
                (own.iter().map(|it| it.started).min(), own.iter().map(|it| it.ended).max());
            spans.extend(first.zip(last).map(|(first, last)| first..last));
        }
        for span in &spans {
            let at_once = spans.iter().filter(|other| other.contains(&span.start)).count();
            assert!(at_once <= rollout.at_once(), "{at_once} units of {}", rollout.address());
        }
    }
}
