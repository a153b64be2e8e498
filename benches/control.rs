//! What resuming, rolling and hooks cost: `cargo bench --bench control -- NAME [SIZE]`.
//!
//! | Name | What it runs | Target |
//! |---|---|---|
//! | `resume` | the last 1% of a plan of 100,000 instances | only those calls |
//! | `rolling` | a plan of 10,000 instances, and one of a tenth as many | edges in proportion |
//! | `hooks` | 100,000 creates, with and without a hook that says "go" | under a tenth more |

mod support;

use opgraph::provider::sim::{Cloud, Fault, Phase};
use opgraph::{ApplyOptions, Config, Decision, Engine, Hook, Intent, Plan, PlanOptions};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use support::Shape;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: cargo bench --bench control -- resume|rolling|hooks [SIZE]";

fn main() -> Result {
    let arguments = support::arguments();
    let Some(name) = arguments.first().filter(|_| support::is_measuring()) else {
        println!("{USAGE}");
        return Ok(());
    };
    let size = arguments.get(1).map(|size| size.parse()).transpose().map_err(|_| USAGE)?;
    support::runtime().block_on(async {
        match name.as_str() {
            "resume" => resume(size.unwrap_or(100_000)).await,
            "rolling" => rolling(size.unwrap_or(10_000)).await,
            "hooks" => hooks(size.unwrap_or(100_000)).await,
            _ => Err(USAGE.into()),
        }
    })
}

async fn resume(size: usize) -> Result {
    let config = Config::parse(&format!(
        "resource \"sim_object\" \"a\" {{\n count = {size}\n name = \"a${{count.index}}\"\n}}"
    ))?;
    let cloud = Cloud::new();
    cloud.set_logging(false);
    let engine = Engine::new().provider("sim", cloud.clone());
    let plan = engine.plan(&config, PlanOptions::new()).await?;
    for index in size - size / 100..size {
        cloud.inject(Fault::Create, &format!("a{index}"));
    }
    let began = Instant::now();
    assert!(engine.apply(&plan, ApplyOptions::new()).await.is_err());
    println!("{} of {size} made in {:.3?}", cloud.objects().len(), began.elapsed());

    cloud.clear_faults();
    cloud.set_logging(true);
    let began = Instant::now();
    engine.apply(&plan, ApplyOptions::new().resume(true)).await?;
    let elapsed = began.elapsed();
    let mut calls: BTreeMap<String, usize> = BTreeMap::new();
    for call in cloud.log().iter().filter(|entry| entry.phase == Phase::Started) {
        *calls.entry(format!("{:?}", call.operation)).or_default() += 1;
    }
    println!("resumed in {elapsed:.3?}, with these calls: {calls:?}");
    assert_eq!(cloud.objects().len(), size);
    Ok(())
}

async fn rolling(size: usize) -> Result {
    let edges = |plan: &Plan| plan.graph().steps().flat_map(|step| step.waits_for()).count();
    for size in [size / 10, size] {
        let config = Shape::Wide.config(size);
        let plain = edges(&support::engine().plan(&config, PlanOptions::new()).await?);
        for at_once in [1, size / 10] {
            let options = PlanOptions::new().rolling("instant_object.r0".parse()?, at_once);
            let began = Instant::now();
            let plan = support::engine().plan(&config, options).await?;
            let added = edges(&plan) - plain;
            println!(
                "{size} instances, {at_once} at once: {added} more edges, planned in {:.3?}",
                began.elapsed()
            );
        }
    }
    Ok(())
}

struct AlwaysGo;

impl Hook for AlwaysGo {
    async fn before(&self, _: &Intent) -> Decision {
        Decision::Go
    }
}

async fn hooks(size: usize) -> Result {
    let config = Shape::Wide.config(size);
    let timed = async |engine: Engine| -> Result<Duration> {
        let plan = engine.plan(&config, PlanOptions::new()).await?;
        let began = Instant::now();
        engine.apply(&plan, ApplyOptions::new()).await?;
        Ok(began.elapsed())
    };
    let (mut plain, mut hooked) = (Duration::MAX, Duration::MAX);
    for _ in 0..7 {
        plain = plain.min(timed(support::engine()).await?);
        hooked = hooked.min(timed(support::engine().hook(AlwaysGo)).await?);
    }
    let ratio = hooked.as_secs_f64() / plain.as_secs_f64();
    println!(
        "{size} creates, best of 7: {plain:.3?}, and {hooked:.3?} with a hook: {ratio:.3} times"
    );
    Ok(())
}
