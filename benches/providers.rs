//! opgraph against the `tofu` on `PATH`, on real providers: `cargo bench --bench providers -- NAME`.
//!
//! | Name | What it runs | Needs |
//! |---|---|---|
//! | `warm` | a plan of 20 new queues: cold, from a pool, and with a configured provider | `aws` |
//! | `refresh` | one changed attribute among 500 parameters | `aws`, and `moto_server` on `PATH` |
//! | `pipeline` | four layers of 40 slow calls, with a different slow instance in each layer | `time` |
//! | `instances` | a plan with 250 provider instances | `null` |
//!
//! The providers come from wherever the CLI configuration says. All calls to AWS go to the loopback address,
//! with made-up credentials.

mod support;

use opgraph::install::Installed;
use opgraph::state::FileStore;
use opgraph::{Config, Engine, PlanOptions, ProviderPool};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::{Duration, Instant};
use support::command::{Folder, Result, opgraph};

const USAGE: &str = "usage: cargo bench --bench providers -- warm|refresh|pipeline|instances";
const RUNS: usize = 5;

fn main() -> Result {
    let arguments = support::arguments();
    let Some(name) = arguments.first().filter(|_| support::is_measuring()) else {
        println!("{USAGE}");
        return Ok(());
    };
    match name.as_str() {
        "warm" => support::runtime().block_on(warm()),
        "refresh" => support::runtime().block_on(refresh()),
        "pipeline" => pipeline(),
        "instances" => instances(),
        _ => Err(USAGE.into()),
    }
}

const AWS: &str = r#"provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "fake"
  secret_key                  = "fake"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}
"#;

/// The address is in the environment, since the provider takes seconds to check an `endpoints` block,
/// which few real stacks have.
fn on_aws(port: u16, resources: &str) -> Result<Folder> {
    let mut folder = initialised(&format!("{AWS}{resources}"))?;
    folder.env.push(("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")));
    folder.env.push(("AWS_EC2_METADATA_DISABLED", "true".to_owned()));
    Ok(folder)
}

fn initialised(text: &str) -> Result<Folder> {
    let folder = Folder::new()?;
    folder.write("main.tf", text)?;
    folder.run("tofu", "init")?;
    Ok(folder)
}

fn engine(folder: &Folder) -> Engine {
    let dir = folder.path();
    let plugins = Installed::new(dir, dir.join(".terraform"));
    let added = folder.env.iter().map(|(name, value)| (name.into(), value.into()));
    Engine::new()
        .base_dir(dir)
        .env(std::env::vars_os().chain(added))
        .plugins(plugins)
        .store(FileStore::new(dir.join("terraform.tfstate")))
}

fn keeping_configured() -> ProviderPool {
    ProviderPool::new().keep_configured(Duration::from_secs(600))
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn command_seconds(folder: &Folder, program: &str, arguments: &str) -> Result<f64> {
    let runs = (0..RUNS).map(|_| Ok(folder.run(program, arguments)?.seconds));
    Ok(median(runs.collect::<Result<_>>()?))
}

/// Loads the folder and plans, after a first plan that is not counted. A service rests between its plans,
/// which is when a pool starts its providers.
async fn plan_seconds(
    folder: &Folder,
    engine: Engine,
    options: &PlanOptions,
    changes: usize,
) -> Result<f64> {
    let mut seconds = Vec::new();
    for _ in 0..=RUNS {
        let began = Instant::now();
        let plan = engine.plan(&Config::load(folder.path())?, options.clone()).await?;
        seconds.push(began.elapsed().as_secs_f64());
        assert_eq!(plan.summary().add + plan.summary().change, changes);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(median(seconds.split_off(1)))
}

async fn warm() -> Result {
    // Nothing is asked of it, since none of the queues exists.
    let nobody = TcpListener::bind("127.0.0.1:0")?;
    let queues = "resource \"aws_sqs_queue\" \"q\" {\ncount = 20\nname = \"q${count.index}\"\n}";
    let folder = on_aws(nobody.local_addr()?.port(), queues)?;
    let options = PlanOptions::new();
    let tofu = command_seconds(&folder, "tofu", "plan")?;
    let cold = plan_seconds(&folder, engine(&folder), &options, 20).await?;
    println!("{tofu:>8.4} s  tofu plan");
    println!("{cold:>8.4} s  no pool, {:.1} times tofu", tofu / cold);
    for (name, pool) in [("a pool", ProviderPool::new()), ("configured", keeping_configured())] {
        let engine = engine(&folder).provider_pool(pool.clone());
        let warm = plan_seconds(&folder, engine, &options, 20).await?;
        pool.shut_down().await;
        println!(
            "{warm:>8.4} s  {name}, {:.1} times no pool, {:.1} times tofu",
            cold / warm,
            tofu / warm
        );
    }
    Ok(())
}

async fn refresh() -> Result {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut moto = tokio::process::Command::new("moto_server");
    moto.args(["-H", "127.0.0.1", "-p", &port.to_string()]).kill_on_drop(true);
    let mut moto = moto.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        if let Some(status) = moto.try_wait()? {
            return Err(format!("moto_server ended with {status}").into());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let parameters = r#"
        variable "v" { default = "old" }
        resource "aws_ssm_parameter" "p" {
          count = 500
          name  = "p${count.index}"
          type  = "String"
          value = count.index == 7 ? var.v : "same"
        }"#;
    let folder = on_aws(port, parameters)?;
    folder.run(&opgraph(), "apply -auto-approve")?;

    let pool = keeping_configured();
    let options = PlanOptions::new().variable("v", "new").minimal_refresh(true);
    let warm =
        plan_seconds(&folder, engine(&folder).provider_pool(pool.clone()), &options, 1).await?;
    pool.shut_down().await;
    println!("{warm:>8.3} s  warm, with a minimal refresh");
    for (program, arguments) in [
        (&*opgraph(), "plan -var v=new -minimal-refresh"),
        ("tofu", "plan -var v=new -refresh=false"),
        ("tofu", "plan -var v=new"),
    ] {
        let seconds = command_seconds(&folder, program, arguments)?;
        let name = if program == "tofu" { program } else { "opgraph" };
        println!("{seconds:>8.3} s  {name} {arguments}, {:.1} times as long", seconds / warm);
    }
    Ok(())
}

fn pipeline() -> Result {
    const QUICK: f64 = 0.5;
    const SLOW: f64 = 6.0;
    let layer = |n: usize| {
        let before = match n {
            0 => "\"\"".to_owned(),
            _ => format!("time_sleep.l{}[count.index].id", n - 1),
        };
        format!(
            "resource \"time_sleep\" \"l{n}\" {{\ncount = 40\ntriggers = {{ before = {before} }}\n\
             create_duration = count.index == {n} ? \"{SLOW}s\" : \"{QUICK}s\"\n}}\n"
        )
    };
    let apply = |program: &str, flags: &str| -> Result<f64> {
        let folder = initialised(&(0..4).map(layer).collect::<String>())?;
        Ok(folder.run(program, &format!("apply -auto-approve -parallelism=160{flags}"))?.seconds)
    };
    let chain = SLOW + 3.0 * QUICK;
    let pipelined = apply(&opgraph(), " -pipeline")?;
    println!(
        "{pipelined:>6.2} s  -pipeline, {:.3} times the longest chain of {chain} s",
        pipelined / chain
    );
    for (name, program) in [("opgraph", &*opgraph()), ("tofu", "tofu")] {
        let seconds = apply(program, "")?;
        println!("{seconds:>6.2} s  {name} apply, {:.2} times as long", seconds / pipelined);
    }
    Ok(())
}

fn instances() -> Result {
    let folder = initialised(&support::provider_instances(250))?;
    let ours = command_seconds(&folder, &opgraph(), "plan")?;
    let tofu = command_seconds(&folder, "tofu", "plan")?;
    println!(
        "{ours:>6.2} s  opgraph plan\n{tofu:>6.2} s  tofu plan, {:.1} times as long",
        tofu / ours
    );
    Ok(())
}
