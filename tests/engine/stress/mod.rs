//! Seeded random configurations, edits, delays and faults, on a multi-threaded runtime.
//!
//! `OPGRAPH_STRESS_SEEDS` sets how many seeds run, and `OPGRAPH_STRESS_FIRST` the first of them.

mod audit;
mod design;
mod finishing;
mod order;

use crate::support::config;
use audit::{Call, Limits};
use design::{Design, name_of, resource_of};
use fastrand::Rng;
use futures::{FutureExt, StreamExt};
use opgraph::addr::ResourceMode;
use opgraph::plan::Mode;
use opgraph::provider::sim::{Cloud, Fault, Operation};
use opgraph::state::{self, State};
use opgraph::{
    ApplyOptions, Config, Engine, Error, ErrorKind, Plan, PlanOptions, Report, Session, Stop,
};
use order::Order;
use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

const FAULTS: [Fault; 11] = {
    use Fault::{Create, Delete, Lost, Open, Panic, Partial, Plan, Read, Update};
    [Create, Create, Update, Delete, Delete, Partial, Lost, Panic, Plan, Open, Read]
};

/// Far beyond what a seed takes on a busy machine.
const HUNG: Duration = Duration::from_secs(120);

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn random_histories_keep_every_promise() {
    let (first, count) = (setting("OPGRAPH_STRESS_FIRST", 0), setting("OPGRAPH_STRESS_SEEDS", 200));
    let runs = futures::stream::iter(first..first + count).map(|seed| tokio::spawn(run(seed)));
    let (mut runs, mut failures, mut cycles) = (runs.buffer_unordered(8), Vec::new(), 0);
    while let Some(result) = runs.next().await.filter(|_| failures.len() < 10) {
        match result.unwrap() {
            Ok(found) => cycles += found,
            Err(failure) => failures.push(failure),
        }
    }
    failures.sort_by_key(|(_, _, story)| story.len());
    if let Some((seed, _, story)) = failures.first() {
        let all: String =
            failures.iter().map(|(seed, why, _)| format!("seed {seed}: {why}\n")).collect();
        panic!(
            "{story}\n{all}Replay the one shown with OPGRAPH_STRESS_FIRST={seed} OPGRAPH_STRESS_SEEDS=1"
        );
    }
    assert!(count < 100 || cycles > 0, "no change had a cycle, so no edge had to yield");
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Gives the number of changes that had a cycle; or the seed, what went wrong, and what led to it.
async fn run(seed: u64) -> Result<usize, (u64, String, String)> {
    let mut history = History::new(seed);
    let why =
        match tokio::time::timeout(HUNG, AssertUnwindSafe(history.play()).catch_unwind()).await {
            Ok(Ok(())) => return Ok(history.cycles),
            Ok(Err(panic)) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default().to_owned()
            }
            Err(_) => "it hung".to_owned(),
        };
    Err((seed, why, history.story))
}

struct History {
    rng: Rng,
    design: Design,
    cloud: Cloud,
    engine: Engine,
    limits: Limits,
    /// The ids of objects that are looked up, or whose create was reported as pending.
    unmanaged: BTreeSet<String>,
    /// Whether the last apply did all of its plan, so that the state lists all that each object uses.
    is_settled: bool,
    cycles: usize,
    story: String,
}

/// What goes wrong in one run.
#[derive(Debug, Default)]
struct Mishaps {
    faults: Vec<(Fault, String)>,
    /// The number of events after which the run is stopped.
    stop_after: Option<usize>,
}

impl Mishaps {
    fn victims(&self) -> Vec<&str> {
        self.faults.iter().map(|(_, name)| &**name).collect()
    }

    /// Whether a call that took effect was reported as a failure.
    fn spoils(&self, call: &Call) -> bool {
        self.faults.iter().filter(|(_, name)| **name == *call.name).any(|(fault, _)| match fault {
            Fault::Lost => call.operation.is_change(),
            Fault::Partial => matches!(call.operation, Operation::Create | Operation::Update),
            _ => false,
        })
    }
}

impl History {
    fn new(seed: u64) -> Self {
        let (mut rng, cloud) = (Rng::with_seed(seed), Cloud::new());
        cloud.set_jitter(seed, Duration::from_millis(rng.choice([0, 1, 1, 2]).unwrap()));
        let (design, limits) = (Design::random(&mut rng), Limits::random(&mut rng));
        let engine = limits.impose(
            Engine::new().provider("sim", cloud.clone()).provider("acme/sim", cloud.clone()),
        );
        let story = format!("{limits:?}\n");
        Self {
            rng,
            design,
            cloud,
            engine,
            limits,
            unmanaged: BTreeSet::new(),
            is_settled: true,
            cycles: 0,
            story,
        }
    }

    async fn play(&mut self) {
        let mut loaded = self.load();
        self.run(&loaded, Mode::Normal, Mishaps::default()).await;
        for _ in 0..2 {
            let mut names = self.design.names();
            (0..self.rng.u8(2..=5)).for_each(|_| self.design.edit(&mut self.rng));
            names.extend(self.design.names());
            loaded = self.load();
            self.drift();
            if self.rng.u8(..4) == 0 {
                self.run_in_part(&loaded).await;
            }
            let mishaps = self.mishaps(&names);
            if self.rng.u8(..8) == 0 {
                self.plan_with(&loaded, &mishaps).await;
            }
            self.run(&loaded, Mode::Normal, mishaps).await;
        }
        // A destroy also has to cope with what a failure left behind.
        if self.rng.u8(..4) > 0 {
            if !self.is_settled {
                self.run(&loaded, Mode::Normal, Mishaps::default()).await;
            }
            let plan = self.engine.plan(&loaded, PlanOptions::new()).await.unwrap();
            assert!(!plan.has_changes(), "a whole apply left changes:\n{plan}");
            self.audit(&[]);
        }
        let mishaps = self.mishaps(&self.design.names());
        self.run(&loaded, Mode::Destroy, mishaps).await;
        if !self.is_settled {
            self.run(&loaded, Mode::Destroy, Mishaps::default()).await;
        }
    }

    fn load(&mut self) -> Config {
        for name in self.design.looked_up() {
            if !self.unmanaged.contains(&format!("{name}#1")) {
                self.unmanaged.insert(self.cloud.create(name, ""));
            }
        }
        let text = self.design.text();
        self.story += &format!("=== configuration\n{text}");
        config(&text)
    }

    fn drift(&mut self) {
        let Some(name) = self.rng.choice(self.design.object_names()) else { return };
        match self.rng.u8(..10) {
            0 if self.cloud.delete(&name) => self.story += &format!("=== {name} vanishes\n"),
            1 if self.cloud.update(&name, "drifted") => {
                self.story += &format!("=== {name} drifts\n")
            }
            _ => {}
        }
    }

    fn mishaps(&mut self, names: &[String]) -> Mishaps {
        let rng = &mut self.rng;
        let faults = 0..rng.choice([0, 0, 2, 4]).unwrap();
        let faults = faults
            .filter_map(|_| Some((rng.choice(FAULTS)?, rng.choice(names)?.clone())))
            .collect();
        Mishaps { faults, stop_after: (rng.u8(..8) == 0).then(|| rng.usize(..8)) }
    }

    /// A plan that fails changes nothing, and leaves nothing open.
    async fn plan_with(&mut self, config: &Config, mishaps: &Mishaps) {
        self.story += &format!("=== only a plan, with {mishaps:?}\n");
        mishaps.faults.iter().for_each(|(fault, name)| self.cloud.inject(*fault, name));
        let (stop, events, watcher) = stopper(mishaps.stop_after);
        let planning = self.engine.plan(config, PlanOptions::new().stop(stop).events(events));
        let (planned, ()) = futures::join!(planning, watcher);
        self.cloud.clear_faults();
        assert!(
            planned.err().is_none_or(|error| matches!(
                error.kind(),
                ErrorKind::Invalid | ErrorKind::Stopped
            ))
        );
        assert!(!self.audit(&mishaps.victims()).iter().any(|call| call.operation.is_change()));
    }

    /// A refresh, or a run that targets or excludes one block.
    async fn run_in_part(&mut self, config: &Config) {
        let Some(address) = self.rng.choice(self.design.addresses()) else { return };
        let (target, is_excluded) = (address.parse().unwrap(), self.rng.bool());
        let mode = self
            .rng
            .choice([Mode::Normal, Mode::Normal, Mode::Destroy, Mode::RefreshOnly])
            .unwrap();
        self.story +=
            &format!("=== {mode:?} {} {address}\n", if is_excluded { "without" } else { "of" });
        let options = PlanOptions::new().mode(mode);
        let options = if is_excluded { options.exclude(target) } else { options.target(target) };
        self.plan_and_apply(config, options, &Mishaps::default()).await;
        self.is_settled = false;
    }

    async fn run(&mut self, config: &Config, mode: Mode, mishaps: Mishaps) {
        self.story += &format!("=== {mode:?} with {mishaps:?}\n");
        self.is_settled =
            self.plan_and_apply(config, PlanOptions::new().mode(mode), &mishaps).await;
        if self.is_settled {
            self.check_settled(&self.state().await, mode);
        }
    }

    /// Says whether all of the plan was done.
    async fn plan_and_apply(
        &mut self,
        config: &Config,
        options: PlanOptions,
        mishaps: &Mishaps,
    ) -> bool {
        let (before, objects) = (self.state().await, self.cloud.objects());
        let (plan, session) = self.plan(config, options).await;
        let order = Order::new(&self.design, &before, &plan);
        mishaps.faults.iter().for_each(|(fault, name)| self.cloud.inject(*fault, name));
        let applied = self.apply(&plan, session, mishaps.stop_after).await;
        self.cloud.clear_faults();
        let (victims, may_stop) = (mishaps.victims(), mishaps.stop_after.is_some());
        if let Err(error) = &applied {
            let is_excused = match error.kind() {
                ErrorKind::Failed => !victims.is_empty(),
                kind => kind == ErrorKind::Stopped && may_stop,
            };
            assert!(is_excused, "{error:?}");
        }
        let calls = self.audit(&victims);
        let has_cycle = order.check(
            &calls,
            &victims,
            |call| mishaps.spoils(call),
            may_stop && applied.is_err(),
        );
        self.cycles += usize::from(has_cycle);
        if self.is_settled && !order.has_warning {
            audit::check_users_go_first(&objects, &calls);
        }
        let after = self.state().await;
        if applied.as_ref().is_err_and(|error| error.report().is_none()) {
            assert_eq!(after.to_tfstate(), before.to_tfstate(), "an apply that never began wrote")
        } else {
            self.check_nothing_is_lost(&after, &calls, mishaps)
        }
        applied.is_ok()
    }

    async fn state(&self) -> State {
        self.engine.state().await.unwrap().0
    }

    /// Half of the plans are saved and loaded, and some keep their lock and providers for the apply.
    async fn plan(&mut self, config: &Config, options: PlanOptions) -> (Plan, Option<Session>) {
        let mut session = self.engine.lock("plan").await.unwrap();
        let mut plan = session.plan(config, options).await.unwrap();
        if self.rng.bool() {
            plan = Plan::from_bytes(&plan.to_bytes()).unwrap();
        }
        if self.rng.u8(..3) == 0 {
            self.audit_calls(&[]);
            return (plan, Some(session));
        }
        session.close().await.unwrap();
        self.audit(&[]);
        (plan, None)
    }

    async fn apply(
        &self,
        plan: &Plan,
        session: Option<Session>,
        stop_after: Option<usize>,
    ) -> Result<Report, Error> {
        let (stop, events, watcher) = stopper(stop_after);
        let options = ApplyOptions::new().stop(stop).events(events);
        let applying = async {
            let Some(mut session) = session else { return self.engine.apply(plan, options).await };
            let applied = session.apply(plan, options).await;
            session.close().await.unwrap();
            applied
        };
        futures::join!(applying, watcher).0
    }

    fn audit_calls(&mut self, victims: &[&str]) -> Vec<Call> {
        let calls = audit::take_calls(&self.cloud);
        for Call { operation, id, name, phase, started, ended, .. } in &calls {
            if !matches!(
                operation,
                Operation::Validate | Operation::Upgrade | Operation::Plan | Operation::Read
            ) {
                self.story += &format!(
                    "{started}..{ended} {operation:?} {} {phase:?}\n",
                    id.as_ref().unwrap_or(name)
                );
            }
        }
        audit::check_calls(&calls, victims);
        self.limits.check(&calls);
        assert_eq!(self.cloud.open_tokens(), [""; 0], "rule 8: tokens are left open");
        calls
    }

    /// Checks a run that has ended.
    fn audit(&mut self, victims: &[&str]) -> Vec<Call> {
        assert_eq!(self.cloud.running_providers(), 0, "rule 7: providers are left running");
        self.audit_calls(victims)
    }

    fn check_nothing_is_lost(&mut self, state: &State, calls: &[Call], mishaps: &Mishaps) {
        let is_pending = |operation, name: &str| {
            let mut pending = state.pending().filter(|pending| pending.operation == operation);
            pending.any(|pending| name_of(&pending.address.instance().to_string()) == name)
        };
        let managed = state
            .objects()
            .filter(|(address, _)| address.instance().mode() == ResourceMode::Managed);
        let id = |object: &state::Object| {
            Some(object.attributes().ok()?.get("id")?.as_str()?.to_owned())
        };
        let mut stored: BTreeSet<String> = managed.map(|(_, object)| id(object).unwrap()).collect();
        for object in self.cloud.objects() {
            if !stored.remove(&*object.id) && self.unmanaged.insert(object.id.to_string()) {
                let is_new = calls.iter().any(|call| call.id.as_ref() == Some(&object.id));
                let is_lost =
                    is_new && mishaps.faults.contains(&(Fault::Lost, object.name.to_string()));
                assert!(
                    is_lost && is_pending(state::Operation::Create, &object.name),
                    "{} is lost",
                    object.id
                );
            }
        }
        let is_deleted = |id: &&String| {
            calls
                .iter()
                .any(|call| call.operation == Operation::Delete && call.id.as_deref() == Some(id))
        };
        for id in stored.iter().filter(is_deleted) {
            let name = id.split('#').next().unwrap();
            assert!(
                is_pending(state::Operation::Delete, name),
                "{id} is deleted, and still stored"
            );
        }
    }

    /// After a whole apply the state holds just the configured objects, with what the configuration says of them.
    fn check_settled(&self, state: &State, mode: Mode) {
        let (reach, create_first) = (self.design.reach(), self.design.create_first());
        let mut wanted =
            if mode == Mode::Destroy { BTreeSet::new() } else { self.design.object_names() };
        for (address, object) in
            state.objects().filter(|(it, _)| it.instance().mode() == ResourceMode::Managed)
        {
            let address = address.to_string();
            assert!(
                wanted.remove(&name_of(&address)) && !object.is_tainted(),
                "{address} should be gone"
            );
            let resource = resource_of(&address);
            assert_eq!(
                order::dependencies(object),
                reach[&resource],
                "the dependencies of {address}"
            );
            // As in OpenTofu, a flag that is only inherited is not always stored.
            let allowed =
                self.design.asks_create_first(&resource)..=create_first.contains(&resource);
            assert!(allowed.contains(&object.create_before_destroy()), "the flag of {address}");
        }
        assert!(wanted.is_empty(), "{wanted:?} should exist");
    }
}

/// A handle and a channel for a run, and a future that stops the run after this many events.
fn stopper(after: Option<usize>) -> (Stop, opgraph::EventSender, impl Future<Output = ()>) {
    let (stop, (sender, events)) = (Stop::new(), opgraph::events());
    let handle = stop.clone();
    let watcher = async move {
        if let Some(after) = after {
            events.take(after).count().await;
            handle.request();
        }
    };
    (stop, sender, watcher)
}
