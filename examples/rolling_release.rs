//! A rolling release that meets an unhealthy server, stops, and is resumed.
//!
//! Six servers change two at a time, and each has to pass a health check before another takes its turn.
//! One fails it. Once that server has recovered, the same saved plan goes on from there.
//!
//! Run it with `cargo run --example rolling_release`.

use opgraph::config::{Files, LoadOptions};
use opgraph::provider::sim::{Cloud, Fault, Object};
use opgraph::{ApplyOptions, Config, Engine, Error, Plan, PlanOptions, Report};
use std::time::Duration;

const STACK: &str = r#"
variable "release" { type = string }

module "server" {
  source  = "./server"
  count   = 6
  name    = "web-${count.index}"
  release = var.release
}
"#;

const SERVER: &str = r#"
variable "name" { type = string }
variable "release" { type = string }

resource "sim_object" "machine" {
  name  = var.name
  value = var.release
}

# A server that does not answer fails this read, and so its unit.
data "sim_lookup" "health" {
  name       = "${var.name}-health"
  depends_on = [sim_object.machine]

  lifecycle {
    postcondition {
      condition     = self.id != ""
      error_message = "The server is not healthy."
    }
  }
}
"#;

fn stack() -> Result<Config, Error> {
    let files = Files::from_pairs([("main.tf", STACK), ("server/main.tf", SERVER)])?;
    Ok(Config::load_with(".", &LoadOptions::new().files(&files))?)
}

fn print_outcomes(report: &Report) {
    for outcome in report.outcomes() {
        println!("  {:<11} {} {}", outcome.status.as_str(), outcome.activity, outcome.address);
    }
}

/// Asks the cloud, and not the engine, what each server runs.
fn releases(cloud: &Cloud) -> String {
    let servers = cloud.objects().into_iter().filter(|object| !object.name.ends_with("health"));
    let release = |server: Object| Some(server.attributes.get("value")?.as_str()?.to_owned());
    let releases = servers.filter_map(release).collect::<Vec<_>>().join(" ");
    println!("  running {releases}\n");
    releases
}

/// Resuming a plan that was never begun simply applies it, so a worker needs no other call.
async fn run(engine: &Engine, saved: &[u8]) -> Result<Report, Error> {
    engine.apply(&Plan::from_bytes(saved)?, ApplyOptions::new().resume(true)).await
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cloud = Cloud::new();
    cloud.set_latency(Duration::from_millis(20));
    for server in 0..6 {
        cloud.create(&format!("web-{server}-health"), "");
    }
    let engine = Engine::new().provider("sim", cloud.clone());
    let config = stack()?;
    let first = engine.plan(&config, PlanOptions::new().variable("release", "v1")).await?;
    engine.apply(&first, ApplyOptions::new()).await?;

    let options = PlanOptions::new().variable("release", "v2").rolling("module.server".parse()?, 2);
    let saved = engine.plan(&config, options).await?.to_bytes();

    println!("The release meets a server that does not come back:");
    cloud.inject(Fault::Read, "web-2-health");
    let error = run(&engine, &saved).await.err().ok_or("the release should have stopped")?;
    print_outcomes(error.report().ok_or("the release should have begun")?);
    let stopped = releases(&cloud);
    assert!(stopped.starts_with("v2 v2 v2") && stopped.ends_with("v1 v1"));

    println!("The server recovers, and the same plan is resumed:");
    cloud.clear_faults();
    print_outcomes(&run(&engine, &saved).await?);
    assert_eq!(releases(&cloud), "v2 v2 v2 v2 v2 v2");
    Ok(())
}
