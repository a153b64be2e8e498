//! A database, three application servers and a load balancer on the simulated cloud, built in Rust.
//!
//! A release replaces the servers with no downtime: each new one is created before the balancer is pointed
//! at it, and the old ones are deleted last. The first try fails on one server, which falls back to its old
//! object while the balancer stays as it was. The second try finishes the job.
//!
//! Run it with `cargo run --example three_tier`.

use opgraph::apply::Status;
use opgraph::config::build::{Resource, Variable, expr, template};
use opgraph::diag::Diagnostics;
use opgraph::provider::sim::{Cloud, Fault};
use opgraph::{ApplyOptions, Config, Engine, Error, PlanOptions, Report, Value};
use std::time::Duration;

fn stack() -> Result<Config, Diagnostics> {
    let database = Resource::new("sim_object", "database").set("name", "database");
    let servers = Resource::new("sim_object", "app")
        .count(3)
        .set("name", template("app-${count.index}"))
        .set("rev", expr("var.release"))
        .set("uses", expr("[sim_object.database.id]"))
        .create_before_destroy();
    let balancer = Resource::new("sim_object", "balancer")
        .set("name", "balancer")
        .set("uses", expr("sim_object.app[*].id"));
    Config::builder()
        .variable(Variable::new("release").ty("string"))
        .resource(database)
        .resource(servers)
        .resource(balancer)
        .output("serving", expr("sim_object.balancer.uses"))
        .build()
}

async fn release(engine: &Engine, config: &Config, name: &str) -> Result<Report, Error> {
    let plan = engine.plan(config, PlanOptions::new().variable("release", name)).await?;
    for change in plan.changes() {
        println!("  planned  {:?} {}", change.action(), change.address());
    }
    engine.apply(&plan, ApplyOptions::new()).await
}

fn print_outcomes(report: &Report) {
    for outcome in report.outcomes() {
        let (activity, address) = (outcome.activity, &outcome.address);
        match &outcome.status {
            Status::Succeeded => println!("  done     {activity:?} {address}"),
            Status::Skipped { because, .. } => {
                println!("  skipped  {activity:?} {address}, for {because}")
            }
            _ => println!("  FAILED   {activity:?} {address}"),
        }
    }
}

/// Asks the cloud, and not the engine, which servers get the traffic, and checks that they all exist.
fn serving(cloud: &Cloud) -> Vec<String> {
    let objects = cloud.objects();
    let balancer = objects.iter().find(|object| &*object.name == "balancer");
    let targets = balancer.and_then(|it| it.attributes.get("uses")?.elements()).unwrap_or_default();
    let ids: Vec<String> = targets.iter().filter_map(Value::as_str).map(String::from).collect();
    assert!(ids.iter().all(|id| objects.iter().any(|object| *object.id == **id)));
    println!("  serving  {}\n", ids.join(", "));
    ids
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let cloud = Cloud::new();
    cloud.set_latency(Duration::from_millis(20));
    cloud.set_refuse_in_use(true);
    let (engine, config) = (Engine::new().provider("sim", cloud.clone()), stack()?);

    println!("Release 1");
    print_outcomes(&release(&engine, &config, "1").await?);
    assert_eq!(serving(&cloud), ["app-0#1", "app-1#1", "app-2#1"]);

    println!("Release 2, while the cloud refuses to create app-1");
    cloud.inject(Fault::Create, "app-1");
    let error = release(&engine, &config, "2").await.expect_err("one create fails");
    let Some(report) = error.report() else { return Err(error) };
    print_outcomes(report);
    let fallback = report.state().object(&"sim_object.app[1]".parse()?);
    let attributes = fallback.and_then(|object| object.attributes().ok());
    assert_eq!(attributes.as_ref().and_then(|it| it.get("id")?.as_str()), Some("app-1#1"));
    println!("  the old object of sim_object.app[1] is its current one again");
    assert_eq!(serving(&cloud), ["app-0#1", "app-1#1", "app-2#1"]);

    println!("Release 2 again");
    cloud.clear_faults();
    print_outcomes(&release(&engine, &config, "2").await?);
    assert_eq!(serving(&cloud), ["app-0#2", "app-1#2", "app-2#2"]);
    assert_eq!(cloud.objects().len(), 5, "every old server is gone");
    Ok(())
}
