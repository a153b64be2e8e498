//! Fails each file operation of a real apply in turn, and checks that no object of the cloud is lost.
//!
//! Each recovery is crashed too: for one kind of loss at each point, or, if `OPGRAPH_CRASH_SEEDS` is set, for
//! every kind. That variable also says in how many ways each power cut tears what was not synced.

use super::store::file::fake_disk::{FakeDisk, Fault, Loss};
use super::{Operation, State};
use crate::config::Config;
use crate::provider::sim::{self, Cloud};
use crate::{ApplyOptions, Engine, Plan, PlanOptions, Retry};
use std::collections::BTreeSet;

/// Version 2 has every kind of change. `slow` outlasts the timer, so the journal gets a checkpoint in mid-run.
const CONFIG: &str = r#"
variable "v" { type = number }
resource "sim_object" "first" {
  count = 2
  name  = "first[${count.index}]"
  rev   = var.v
  lifecycle { create_before_destroy = true }
}
resource "sim_object" "user" {
  name  = "user"
  uses  = sim_object.first[*].id
  value = var.v
}
resource "sim_object" "slow" {
  name     = "slow"
  rev      = var.v
  delay_ms = 6000
}
resource "sim_object" "only" {
  for_each = toset(["in${var.v}"])
  name     = "only[\"${each.key}\"]"
  uses     = [sim_object.slow.id]
}
resource "sim_object" "fails" {
  name = "fails"
  rev  = var.v
  lifecycle { create_before_destroy = true }
}
output "slow" { value = sim_object.slow.id }
"#;

struct Bench {
    config: Config,
    rescue_dir: tempfile::TempDir,
}

impl Bench {
    fn engine(&self, disk: &FakeDisk) -> Engine {
        Engine::new().store(disk.store()).base_dir(self.rescue_dir.path())
    }

    /// Whether the apply succeeded.
    async fn apply(&self, disk: &FakeDisk, cloud: &Cloud, version: i64) -> bool {
        let Ok(mut session) = self.engine(disk).provider("sim", cloud.clone()).lock("apply").await
        else {
            return false;
        };
        let applied =
            match session.plan(&self.config, PlanOptions::new().variable("v", version)).await {
                Ok(plan) => session.apply(&plan, ApplyOptions::new()).await.is_ok(),
                Err(_) => false,
            };
        session.close().await.is_ok() && applied
    }

    /// The disk and the cloud after applying the versions up to `last`, with a fault in that one.
    async fn run(&self, last: i64, fault: Option<(usize, Fault)>) -> (FakeDisk, Cloud) {
        let (mut disk, cloud) = (FakeDisk::default(), Cloud::new());
        if last == 2 {
            assert!(self.apply(&disk, &cloud, 1).await);
            disk = disk.restart(Loss::Everything);
            cloud.inject(sim::Fault::Create, "fails");
        }
        if let Some((step, fault)) = fault {
            disk.fail(step, fault);
        }
        self.apply(&disk, &cloud, last).await;
        cloud.clear_faults();
        (disk, cloud)
    }

    async fn recover(&self, disk: &FakeDisk) {
        if let Ok(session) = self.engine(disk).lock("recover").await {
            _ = session.close().await;
        }
    }
}

/// The recovered state, once it is seen to account for every object.
async fn check(disk: &FakeDisk, cloud: &Cloud, case: &str) -> State {
    let (state, _) = super::read(&disk.store(), &super::Plain)
        .await
        .unwrap_or_else(|error| panic!("{case}: {error}"));
    let id =
        |object: &super::Object| Some(object.attributes().ok()?.get("id")?.as_str()?.to_owned());
    let known: BTreeSet<String> = state.objects().filter_map(|(_, object)| id(object)).collect();
    let creates = state.pending().filter(|call| call.operation == Operation::Create);
    let mut pending: BTreeSet<String> = creates.map(|call| call.address.to_string()).collect();
    let live = cloud.objects();
    for object in live.iter().filter(|object| !known.contains(&*object.id)) {
        assert!(
            pending.remove(&format!("sim_object.{}", object.name)),
            "{case}: {} is lost",
            object.id
        );
        let uses = live.iter().filter_map(|user| user.attributes.get("uses")?.elements()).flatten();
        let is_used = uses.filter_map(|id| id.as_str()).any(|id| *id == *object.id);
        assert!(!is_used, "{case}: {} was used before it was recorded", object.id);
    }
    assert_eq!(state.unrecorded().count(), 0, "{case}: our own write passed for another tool's");
    state
}

/// Returns the number of crash points in the apply, and the number of crashes tried.
async fn crash_everywhere(version: i64) -> (usize, usize) {
    let bench =
        Bench { config: Config::parse(CONFIG).unwrap(), rescue_dir: tempfile::tempdir().unwrap() };
    let seeds: Option<u64> =
        std::env::var("OPGRAPH_CRASH_SEEDS").ok().map(|seeds| seeds.parse().unwrap());
    let (steps, mut crashes) = (bench.run(version, None).await.0.log(), 0);
    assert!(
        steps.iter().any(|step| step.starts_with("rename")),
        "no checkpoint in mid-run: {steps:#?}"
    );
    // One step past the end is a power cut just after the run.
    for step in 0..=steps.len() {
        let (disk, cloud) = bench.run(version, Some((step, Fault::Once))).await;
        let state =
            check(&disk.restart(Loss::Everything), &cloud, &format!("step {step} fails once"))
                .await;
        assert_eq!(
            (state.objects().len(), state.pending().count()),
            (cloud.objects().len(), 0),
            "step {step}"
        );

        let (disk, cloud) = bench.run(version, Some((step, Fault::Stop))).await;
        let torn = (0..seeds.unwrap_or(1)).map(|seed| Loss::Torn(seed << 16 | step as u64));
        for (kind, loss) in [Loss::Nothing, Loss::Everything].into_iter().chain(torn).enumerate() {
            let case = format!("{loss:?} at step {step} ({:?})", disk.log().get(step));
            let crashed = disk.restart(loss);
            check(&crashed, &cloud, &case).await;
            crashes += 1;
            if seeds.is_some() || kind == step % 3 {
                crashes += crash_in_recovery(&bench, &crashed, &cloud, &case, crashes as u64).await;
            }
        }
        let resumed = disk.restart(Loss::Torn(step as u64));
        assert!(bench.apply(&resumed, &cloud, version).await, "no resume after step {step}");
        check(&resumed.restart(Loss::Everything), &cloud, &format!("resumed after step {step}"))
            .await;
    }
    (steps.len(), crashes)
}

async fn crash_in_recovery(
    bench: &Bench,
    crashed: &FakeDisk,
    cloud: &Cloud,
    case: &str,
    seed: u64,
) -> usize {
    let (seen, whole) = (check(crashed, cloud, case).await, crashed.restart(Loss::Nothing));
    bench.recover(&whole).await;
    let recovered = check(&whole, cloud, case).await;
    assert!(recovered.same_content(&seen) && recovered.unsettled == seen.unsettled, "{case}");
    let steps = whole.log();
    let points = steps.iter().enumerate().filter(|(_, step)| !step.ends_with("lock.info"));
    let mut crashes = 0;
    for (step, name) in points {
        let disk = crashed.restart(Loss::Nothing);
        disk.fail(step, Fault::Stop);
        bench.recover(&disk).await;
        for loss in [Loss::Everything, Loss::Torn(seed + step as u64)] {
            check(&disk.restart(loss), cloud, &format!("{case}, then {loss:?} at {step} ({name})"))
                .await;
            crashes += 1;
        }
    }
    crashes
}

#[tokio::test(start_paused = true)]
async fn no_crash_in_a_first_apply_loses_an_object() {
    let (points, crashes) = crash_everywhere(1).await;
    println!("{points} crash points, {crashes} crashes");
}

#[tokio::test(start_paused = true)]
async fn no_crash_while_replacing_loses_an_object() {
    let (points, crashes) = crash_everywhere(2).await;
    println!("{points} crash points, {crashes} crashes");
}

/// Its instances are known only once `slow` has been replaced.
const LATE: &str = r#"
resource "sim_object" "late" {
  count = length(sim_object.slow.id) > 0 ? 1 : 0
  name  = "late[${count.index}]"
}
"#;

/// A disk and a cloud with version 1, and the first round of a rolling change to version 2.
async fn rolling_round(bench: &Bench, late: &Config) -> (FakeDisk, Cloud, Plan) {
    let (disk, cloud) = bench.run(1, None).await;
    let options = PlanOptions::new().variable("v", 2).allow_deferral(true);
    let options = options.rolling("sim_object.first".parse().unwrap(), 1);
    let plan = bench.engine(&disk).provider("sim", cloud.clone()).plan(late, options).await;
    (disk.restart(Loss::Nothing), cloud, plan.unwrap())
}

/// The first create of `fails` is refused, and retried.
async fn resume(bench: &Bench, disk: &FakeDisk, cloud: &Cloud, plan: &Plan) -> bool {
    cloud.inject(sim::Fault::Create, "fails");
    let flaky = cloud.clone();
    let retry = Retry::when(move |_| {
        flaky.clear_faults();
        true
    });
    let engine = bench.engine(disk).provider("sim", cloud.clone()).retry(retry);
    let has_succeeded = engine.apply(plan, ApplyOptions::new().resume(true)).await.is_ok();
    cloud.clear_faults();
    has_succeeded
}

/// Clears the pending creates, as an operator does. Gives the names of those that had left an object.
async fn clear_pending(bench: &Bench, disk: &FakeDisk, cloud: &Cloud) -> Vec<String> {
    let mut session = bench.engine(disk).lock("edit").await.unwrap();
    let mut state = session.state();
    let text = state.to_tfstate();
    let unknown = cloud.objects().into_iter().filter(|it| !text.contains(&format!("{:?}", it.id)));
    let strays = unknown.map(|object| object.name.to_string()).collect();
    for call in session.state().pending().filter(|call| call.operation == Operation::Create) {
        state.clear_pending(&call.address).unwrap();
    }
    session.save(state).await.unwrap();
    session.close().await.unwrap();
    strays
}

#[tokio::test(start_paused = true)]
async fn a_round_that_crashes_anywhere_is_resumed_and_makes_nothing_twice() {
    let bench =
        Bench { config: Config::parse(CONFIG).unwrap(), rescue_dir: tempfile::tempdir().unwrap() };
    let late = Config::parse(&format!("{CONFIG}{LATE}")).unwrap();
    let names = |cloud: &Cloud| -> Vec<String> {
        cloud.objects().iter().map(|object| object.name.to_string()).collect()
    };
    let (disk, calm, plan) = rolling_round(&bench, &late).await;
    assert!(resume(&bench, &disk, &calm, &plan).await && plan.deferred().len() == 1);

    for step in 0..=disk.log().len() {
        let (disk, cloud, plan) = rolling_round(&bench, &late).await;
        disk.fail(step, Fault::Stop);
        resume(&bench, &disk, &cloud, &plan).await;
        let loss = [Loss::Nothing, Loss::Everything, Loss::Torn(step as u64)][step % 3];
        let disk = disk.restart(loss);
        let case = format!("{loss:?} at step {step}");

        let mut wanted = names(&calm);
        if !resume(&bench, &disk, &cloud, &plan).await {
            // It would fail on a second object for one pending create.
            assert!(check(&disk, &cloud, &case).await.pending().count() > 0, "{case}");
            wanted.extend(clear_pending(&bench, &disk, &cloud).await);
            wanted.sort();
            assert!(resume(&bench, &disk, &cloud, &plan).await, "{case}");
        }
        assert_eq!(names(&cloud), wanted, "{case}");
        let engine = bench.engine(&disk).provider("sim", cloud.clone());
        let next = engine.plan(&late, PlanOptions::new().variable("v", 2)).await.unwrap();
        assert_eq!(next.summary().to_string(), "1 to add, 0 to change, 0 to destroy", "{case}");
    }
}
