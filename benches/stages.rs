//! The cost of each stage, for each shape, at three sizes: `cargo bench --bench stages [FILTER]`.
//!
//! `OPGRAPH_BENCH_SIZE` sets the smallest size, 100 by default, rounded up to a multiple of 20. Each of the others is ten times the last.

mod support;

use divan::Bencher;
use divan::counter::ItemsCount;
use opgraph::config::build::expr;
use opgraph::provider::Resource;
use opgraph::render::Style;
use opgraph::state::FileStore;
use opgraph::{ApplyOptions, Config, Engine, Plan, PlanOptions, Value};
use std::fmt;
use std::sync::{Arc, LazyLock};
use support::{InstantObject, Shape};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(support::runtime);

fn main() {
    divan::Divan::default().sample_count(5).sample_size(1).config_with_args().main();
}

fn sizes() -> Vec<usize> {
    if !support::is_measuring() {
        return vec![20];
    }
    let set = std::env::var("OPGRAPH_BENCH_SIZE").ok();
    let smallest: usize =
        set.map_or(100, |size| size.parse().expect("OPGRAPH_BENCH_SIZE is a number"));
    let smallest = smallest.max(1).next_multiple_of(20);
    vec![smallest, smallest * 10, smallest * 100]
}

#[derive(Clone, Copy)]
struct Case {
    shape: Shape,
    size: usize,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.shape.name(), self.size)
    }
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        Shape::ALL
            .into_iter()
            .flat_map(|shape| sizes().into_iter().map(move |size| Self { shape, size }))
    }

    fn config(self) -> Config {
        self.shape.config(self.size)
    }

    fn plan(self) -> Plan {
        plan(&support::engine(), &self.config())
    }

    fn apply(self, engine: &Engine, plan: &Plan) {
        let report = RUNTIME.block_on(engine.apply(plan, ApplyOptions::new())).unwrap();
        assert_eq!(report.outcomes().len(), self.size);
    }
}

fn plan(engine: &Engine, config: &Config) -> Plan {
    RUNTIME.block_on(engine.plan(config, PlanOptions::new())).unwrap()
}

/// Expanding, diffing, lowering to opcodes and verifying, from an empty state.
#[divan::bench(args = Case::all())]
fn lowering(bencher: Bencher, case: Case) {
    let (engine, config) = (support::engine(), case.config());
    bencher.counter(ItemsCount::new(case.size)).bench_local(|| plan(&engine, &config));
}

/// Reading the state, refreshing and evaluating every instance, to find that nothing changes.
#[divan::bench(args = Case::all())]
fn evaluation(bencher: Bencher, case: Case) {
    let (engine, config) = (support::engine(), case.config());
    case.apply(&engine, &plan(&engine, &config));
    bencher
        .counter(ItemsCount::new(case.size))
        .bench_local(|| assert!(!plan(&engine, &config).has_changes()));
}

/// The evaluator with no resources: loops, templates, conditionals and calls over a collection.
#[divan::bench(args = sizes())]
fn expressions(bencher: Bencher, size: usize) {
    let hosts = r#"{ for n in local.numbers : "host-${n}" => { zone = n % 3, big = n % 2 == 0 } }"#;
    let names = r#"[for name, host in local.hosts : "${name}.${host.big ? max(host.zone, 1) : host.zone}"]"#;
    let config = Config::builder()
        .local("numbers", expr(&format!("{:?}", Vec::from_iter(0..size))))
        .local("hosts", expr(hosts))
        .output("names", expr(names))
        .build()
        .unwrap();
    let engine = Engine::new();
    bencher.counter(ItemsCount::new(size)).bench_local(|| plan(&engine, &config));
}

/// An apply, with the journal and the state in memory.
#[divan::bench(args = Case::all())]
fn execution(bencher: Bencher, case: Case) {
    let plan = case.plan();
    bencher
        .counter(ItemsCount::new(case.size))
        .with_inputs(support::engine)
        .bench_local_refs(|engine| case.apply(engine, &plan));
}

/// The same apply, with the journal and the state synced to files under `target`.
#[divan::bench(args = Case::all())]
fn journal(bencher: Bencher, case: Case) {
    let plan = case.plan();
    let on_disk = || {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        (support::engine().store(FileStore::new(dir.path().join("terraform.tfstate"))), dir)
    };
    bencher
        .counter(ItemsCount::new(case.size))
        .with_inputs(on_disk)
        .bench_local_refs(|(engine, _)| case.apply(engine, &plan));
}

#[divan::bench(args = Case::all())]
fn plan_save(bencher: Bencher, case: Case) {
    let plan = case.plan();
    bencher.counter(ItemsCount::new(case.size)).bench_local(|| plan.to_bytes());
}

/// The plan as text, and as JSON.
#[divan::bench(args = Case::all())]
fn rendering(bencher: Bencher, case: Case) {
    let plan = case.plan();
    bencher.counter(ItemsCount::new(case.size)).bench_local(|| {
        plan.write_text(&mut std::io::sink(), Style::Plain).unwrap();
        plan.write_json(&mut std::io::sink()).unwrap();
    });
}

/// This includes parsing the configuration and verifying the graph again.
#[divan::bench(args = Case::all())]
fn plan_load(bencher: Bencher, case: Case) {
    let bytes = case.plan().to_bytes();
    bencher.counter(ItemsCount::new(case.size)).bench_local(|| Plan::from_bytes(&bytes).unwrap());
}

/// The baseline for `execution`: the same creates in the same order, a tokio task each, with nothing
/// planned, checked, limited or recorded.
#[divan::bench(args = Case::all())]
fn bare_tasks(bencher: Bencher, case: Case) {
    let depth = match case.shape {
        Shape::Wide => 1,
        Shape::Deep => case.size,
        Shape::Layered => 4,
        Shape::Modules => 10,
    };
    let provider = Arc::new(InstantObject::default());
    let create = move |input: &Value| {
        let (provider, planned) =
            (Arc::clone(&provider), Value::object([("input", input.clone())]));
        tokio::spawn(async move {
            provider.create(&(), planned).await.unwrap().get("id").unwrap().clone()
        })
    };
    bencher.counter(ItemsCount::new(case.size)).bench_local(|| {
        let create = create.clone();
        let layers = async move {
            let mut ids = vec![Value::from("first"); case.size / depth];
            for _ in 0..depth {
                ids = futures::future::try_join_all(ids.iter().map(&create)).await.unwrap();
            }
            ids
        };
        RUNTIME.block_on(RUNTIME.spawn(layers)).unwrap()
    });
}
