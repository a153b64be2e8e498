//! Single large runs, which print their seconds and peak memory: `cargo bench --bench scale -- NAME [SIZE]`.
//!
//! | Name | What it runs | Target |
//! |---|---|---|
//! | `million` | 1,000,000 instances planned and applied, with the journal in a file | 30 s and 3 GiB |
//! | `executor` | the scheduler alone, against bare tokio tasks | 3 times their cost |
//! | `chain` | 100,000 resources that each refer to the one before | no stack overflows |
//! | `fleet` | 1,000 stacks of 20 resources, all in mid-apply at once | 500 MiB |
//! | `journal` | 1,000 creates on each store | |
//!
//! `million` takes a shape after its size: `wide`, `layered` or `modules`. `journal` also measures the
//! backends whose settings, as JSON, are in `OPGRAPH_BENCH_PG` and `OPGRAPH_BENCH_S3`, each in a workspace
//! that it makes and deletes. Peak memory is the whole process's, so each run takes one name.
//! `OPGRAPH_BENCH_PARALLELISM` sets the parallelism of `million` and `chain`, which is otherwise 10.

#[allow(dead_code, unused_imports, reason = "only the scheduler is measured")]
#[path = "../src/collections.rs"]
mod collections;
#[allow(dead_code, reason = "only the scheduler is measured")]
#[path = "../src/digraph.rs"]
mod digraph;
#[allow(dead_code, unused_imports, reason = "only the scheduler is measured")]
#[path = "../src/exec/mod.rs"]
mod exec;
#[allow(dead_code, reason = "only the scheduler is measured")]
#[path = "../src/ids.rs"]
mod ids;
mod support;

use exec::{Ending, Kind, LimitSet, OwnLimit, Scheduler, Task, Turn, Vacancies};
use opgraph::state::{Backend, FileStore};
use opgraph::{ApplyOptions, Config, Engine, PlanOptions, Value};
use std::collections::VecDeque;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use support::{InstantObject, Shape};
use tempfile::TempDir;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str =
    "usage: cargo bench --bench scale -- million|executor|chain|fleet|journal [SIZE] [SHAPE]";

fn main() -> Result {
    let arguments = support::arguments();
    let Some(name) = arguments.first().filter(|_| support::is_measuring()) else {
        println!("{USAGE}");
        return Ok(());
    };
    let size = arguments.get(1).map(|size| size.parse()).transpose().map_err(|_| USAGE)?;
    let shape = arguments.get(2).map_or("wide", String::as_str);
    let shape = Shape::ALL.into_iter().find(|known| known.name() == shape).ok_or(USAGE)?;
    support::runtime().block_on(async {
        match name.as_str() {
            "million" => one_stack(shape, size.unwrap_or(1_000_000), Some(scratch_dir()?)).await,
            "executor" => executor(size.unwrap_or(1_000_000)).await,
            "chain" => one_stack(Shape::Deep, size.unwrap_or(100_000), None).await,
            "fleet" => fleet(size.unwrap_or(1_000)).await,
            "journal" => journal(size.unwrap_or(1_000)).await,
            _ => Err(USAGE.into()),
        }
    })
}

/// Under `target`, since the system's temporary folder is often in memory, where a sync costs nothing.
fn scratch_dir() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

fn file_store(dir: &TempDir) -> FileStore {
    FileStore::new(dir.path().join("terraform.tfstate"))
}

fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    field
        .and_then(|kib| kib.parse::<u64>().ok())
        .map_or("unknown".into(), |kib| format!("{} MiB", kib / 1024))
}

fn print_stage(stage: &str, elapsed: Duration) {
    println!("{stage:<10} {:>8.3} s   peak {}", elapsed.as_secs_f64(), peak_memory());
}

async fn one_stack(shape: Shape, size: usize, dir: Option<TempDir>) -> Result {
    let parallelism =
        std::env::var("OPGRAPH_BENCH_PARALLELISM").map_or(Ok(10), |calls| calls.parse())?;
    println!(
        "{size} instances, {}, parallelism {parallelism}, journal in {}",
        shape.name(),
        if dir.is_some() { "a file" } else { "memory" }
    );
    let engine = dir.iter().fold(support::engine(), |engine, dir| engine.store(file_store(dir)));
    let engine = engine.parallelism(parallelism);
    let began = Instant::now();
    let config = shape.config(size);
    let built = Instant::now();
    print_stage("build", built - began);
    let plan = engine.plan(&config, PlanOptions::new()).await?;
    let planned = Instant::now();
    print_stage("plan", planned - built);
    let report = engine.apply(&plan, ApplyOptions::new()).await?;
    print_stage("apply", planned.elapsed());
    print_stage("total", began.elapsed());
    assert_eq!(report.state().objects().len(), size);
    Ok(())
}

async fn executor(calls: usize) -> Result {
    println!("{calls} calls, best of 5");
    for at_once in [1, 10, calls] {
        let (mut bare, mut scheduled) = (Duration::MAX, Duration::MAX);
        for _ in 0..5 {
            bare = bare.min(timed_task(bare_tasks(calls, at_once)).await?);
            scheduled = scheduled.min(timed_task(scheduled_tasks(calls, at_once)).await?);
        }
        let per_call = |elapsed: Duration| elapsed.as_secs_f64() * 1e9 / calls as f64;
        let (bare, scheduled) = (per_call(bare), per_call(scheduled));
        let ratio = scheduled / bare;
        println!(
            "{at_once:>8} at once: spawn and join {bare:>6.0} ns, scheduler {scheduled:>6.0} ns, {ratio:.2} times"
        );
    }
    println!("peak {}", peak_memory());
    Ok(())
}

/// Runs on a worker thread, as an apply's supervisor does.
async fn timed_task(work: impl Future<Output = Result> + Send + 'static) -> Result<Duration> {
    let began = Instant::now();
    tokio::spawn(work).await??;
    Ok(began.elapsed())
}

async fn bare_tasks(calls: usize, at_once: usize) -> Result {
    let mut running = VecDeque::new();
    for call in 0..calls {
        running.push_back(tokio::spawn(async move { black_box(call) }));
        if running.len() >= at_once
            && let Some(oldest) = running.pop_front()
        {
            oldest.await?;
        }
    }
    for task in running {
        task.await?;
    }
    Ok(())
}

async fn scheduled_tasks(calls: usize, at_once: usize) -> Result {
    let vacancies = Vacancies::default();
    let limits = LimitSet::new(vec![OwnLimit::new(at_once)], Vec::new(), vacancies.clone());
    let tasks = (0..calls).map(|_| Task { kind: Kind::Call(limits.clone()), priority: 0 });
    let mut scheduler =
        Scheduler::new(tasks, &[], exec::Workers::default(), vacancies, exec::Stop::new());
    let mut returned = 0;
    loop {
        match scheduler.next().await {
            Turn::Start { step, admitted } => {
                scheduler.spawn(step, async move { drop(black_box(admitted)) });
            }
            Turn::Returned(step, _) => {
                returned += 1;
                scheduler.finish(step, Ending::Succeeded);
            }
            Turn::Skipped(..) | Turn::Stuck(_) => return Err("a call did not run".into()),
            Turn::Finished => break,
        }
    }
    assert_eq!(returned, calls);
    Ok(())
}

/// Each stack has its own configuration, engine, provider and store, and all keep their reports to the end.
async fn fleet(stacks: usize) -> Result {
    const RESOURCES: usize = 20;
    println!("{stacks} stacks of {RESOURCES} resource blocks");
    let (began, all_applying) = (Instant::now(), Arc::new(tokio::sync::Barrier::new(stacks)));
    let runs = (0..stacks).map(|_| {
        let engine = InstantObject::meeting_at(Arc::clone(&all_applying)).into_engine();
        let run = tokio::spawn(async move {
            let plan = engine.plan(&Shape::Deep.config(RESOURCES), PlanOptions::new()).await?;
            engine.apply(&plan, ApplyOptions::new()).await
        });
        async { Result::Ok(run.await??) }
    });
    let reports = futures::future::try_join_all(runs).await?;
    print_stage("total", began.elapsed());
    assert!(reports.iter().all(|report| report.state().objects().len() == RESOURCES));
    Ok(())
}

async fn journal(size: usize) -> Result {
    println!(
        "{size} creates: microseconds of apply for each, with locking and the final state included"
    );
    let config = Shape::Wide.config(size);
    for parallelism in [1, 10, 100] {
        let engine = support::engine().parallelism(parallelism);
        let print = |store: &str, elapsed: Duration| {
            let each = elapsed.as_secs_f64() * 1e6 / size as f64;
            println!(
                "{store:<7} parallelism {parallelism:<3} {each:>9.1} µs   {:.3} s",
                elapsed.as_secs_f64()
            );
        };
        print("memory", timed_apply(engine.clone(), &config).await?);
        let dir = scratch_dir()?;
        print("file", timed_apply(engine.clone().store(file_store(&dir)), &config).await?);
        for backend in configured_backends()? {
            let workspace = format!("bench-{}", uuid::Uuid::new_v4());
            let elapsed =
                timed_apply(engine.clone().store(backend.store(&workspace)?), &config).await?;
            backend.force_delete_workspace(&workspace).await?;
            print(backend.kind(), elapsed);
        }
    }
    println!("peak {}", peak_memory());
    Ok(())
}

fn configured_backends() -> Result<Vec<Backend>> {
    let mut backends = Vec::new();
    for (kind, variable) in [("pg", "OPGRAPH_BENCH_PG"), ("s3", "OPGRAPH_BENCH_S3")] {
        let Ok(settings) = std::env::var(variable) else { continue };
        let settings = Value::from(serde_json::from_str::<serde_json::Value>(&settings)?);
        backends.push(Backend::new(kind, &settings, Path::new("."), std::env::vars_os())?);
    }
    Ok(backends)
}

async fn timed_apply(engine: Engine, config: &Config) -> Result<Duration> {
    let plan = engine.plan(config, PlanOptions::new()).await?;
    let began = Instant::now();
    engine.apply(&plan, ApplyOptions::new()).await?;
    Ok(began.elapsed())
}
