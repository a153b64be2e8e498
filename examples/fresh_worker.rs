//! A worker that has neither `tofu` nor any plugin takes a stack from an empty folder to an applied state.
//!
//! Run it with `cargo run --example fresh_worker -- PROGRAM`, where `PROGRAM` is the path of a
//! `terraform-provider-random`. A mock registry on loopback serves that provider, a module and the stack
//! itself, so nothing public is reached. `work` is all that a real worker needs.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/install/download/mock.rs"]
mod mock;

use mock::{Registry, Reply};
use opgraph::config::LoadOptions;
use opgraph::install::{InstallEvent, Installed, Installer, Sources};
use opgraph::render::value_text;
use opgraph::state::{FileStore, State};
use opgraph::{ApplyOptions, Engine, Error, PlanOptions};
use std::fs;
use std::path::{Path, PathBuf};

const STACK: &str = r#"
module "name" {
  source  = "acme/name/random"
  version = "~> 1.0"
}

output "name" { value = module.name.name }
"#;

const MODULE: &str = r#"
resource "random_pet" "this" { prefix = "web" }

output "name" { value = random_pet.this.id }
"#;

/// Fetches the stack at `source` into an empty folder, and applies it. `env` is all that it knows of its host.
async fn work(source: &str, dir: &Path, env: &[(&str, PathBuf)]) -> Result<State, Error> {
    let installed = Installed::new(dir, dir.join(".terraform"));
    let engine = Engine::new()
        .base_dir(dir)
        .env(env.to_vec())
        .store(FileStore::new(dir.join("terraform.tfstate")))
        .plugins(installed.clone());
    let installer = Installer::new(&installed, &Sources::from_env(dir, env.to_vec())?)
        .allow_hosts(["127.0.0.1"])
        .on_event(|dependency, event| {
            if let InstallEvent::Started { from, .. } = event {
                println!("Fetching {dependency} from {from}");
            }
        });

    installer.copy_module(source).await?;
    let (state, _warnings) = engine.state().await?;
    let (config, report) = installer.prepare(&LoadOptions::new(), &state).await?;
    eprint!("{}", report.warnings);

    let plan = engine.plan(&config, PlanOptions::new()).await?;
    Ok(engine.apply(&plan, ApplyOptions::new()).await?.state().clone())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = std::env::args_os().nth(1).ok_or("give the path of terraform-provider-random")?;
    let registry = Registry::start();
    let provider = mock::zip(&[("terraform-provider-random", &fs::read(program)?)]);
    registry.add_provider("hashicorp/random", "3.0.0", &provider);
    let serve = |path, text: &str| {
        registry.files.serve(path, Reply::ok(mock::zip(&[("main.tf", text.as_bytes())])))
    };
    registry.add_module("acme/name/random", "1.2.0", &serve("/name.zip", MODULE));

    let home = tempfile::tempdir()?;
    let settings = home.path().join("cli.tfrc");
    let authority = home.path().join("authority.pem");
    fs::write(&settings, registry.standing_in_for("registry.opentofu.org"))?;
    fs::write(&authority, &registry.authority)?;
    let env = [("TF_CLI_CONFIG_FILE", settings), ("SSL_CERT_FILE", authority)];

    let dir = tempfile::tempdir()?;
    let state = work(&serve("/stack.zip", STACK), dir.path(), &env).await?;
    let name = value_text(state.output("name").ok_or("the state has no output")?);
    assert!(name.starts_with("\"web-"));
    println!("name = {name}");
    Ok(())
}
