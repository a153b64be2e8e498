//! The rules on provisioners, providers, module sources, remote states and stores.

use super::{Tenants, refusals};
use crate::support::{Stack, config};
use opgraph::config::{LoadOptions, Variables};
use opgraph::diag::Code;
use opgraph::state::{Backend, FileStore};
use opgraph::{ApplyOptions, Config, Confinement, Engine, ErrorKind, Plan, PlanOptions, Value};

const NO_ENV: [(&str, &str); 0] = [];

const PROVISIONERS: &str = r#"resource "terraform_data" "a" {
      provisioner "local-exec" { command = "touch ran" }
    }
    resource "terraform_data" "none" {
      count = 0
      provisioner "local-exec" {
        when    = destroy
        command = "touch ran"
      }
    }
    removed {
      from = terraform_data.gone
      lifecycle { destroy = true }
      provisioner "local-exec" {
        when    = destroy
        command = "touch ran"
      }
    }"#;

#[tokio::test]
async fn provisioners_run_only_if_allowed_whoever_made_the_plan() {
    let tenants = Tenants::new();
    let all = "provisioners at main.tf:2, provisioners at main.tf:6, provisioners at main.tf:14";
    assert_eq!(refusals(&tenants.load(PROVISIONERS).unwrap_err()), all);

    let config = Config::parse(PROVISIONERS).unwrap();
    let engine = tenants.engine().env(std::env::vars_os());
    assert_eq!(refusals(engine.validate(&config).await.unwrap_err().diagnostics()), all);
    let error = engine.plan(&config, PlanOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), all);

    let plan = tenants.free_engine().plan(&config, PlanOptions::new()).await.unwrap();
    let plan = Plan::from_bytes(&plan.to_bytes()).unwrap();
    let error = engine.apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_eq!(refusals(error.diagnostics()), all);
    assert!(!tenants.path("a/ran").exists());

    let engine = engine.confine(&Confinement::new().allow_provisioners());
    engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    assert!(tenants.path("a/ran").exists());
}

#[tokio::test]
async fn a_provider_is_not_started_unless_allowed_even_for_the_state_alone() {
    let stack = Stack::new();
    let plan = stack.plan("object a {}").await;
    let confined = stack.engine.clone().confine(&Confinement::new());
    let error = confined.plan(&config("object a {}"), PlanOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "providers at main.tf:1");
    let error = confined.apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "providers at main.tf:1");
    assert!(stack.cloud.log().is_empty());

    let allowed =
        confined.clone().confine(&Confinement::new().allow_provider("sim".parse().unwrap()));
    allowed.apply(&plan, ApplyOptions::new()).await.unwrap();
    stack.cloud.take_log();
    let error = confined.plan(&config(""), PlanOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "providers");
    let error = confined.view(&stack.state().await).await.err().unwrap();
    assert_eq!(refusals(error.diagnostics()), "providers");
    assert!(stack.cloud.log().is_empty());
}

#[test]
fn a_module_source_must_lie_below_an_allowed_one() {
    let tenants = Tenants::new();
    let confinement = tenants
        .confinement()
        .allow_module_source("registry.opentofu.org/acme")
        .allow_module_source("git::https://git.test/acme/")
        .allow_module_source("https://files.test")
        .allow_module_source("git::https://git.test/pinned.git?ref=v1");
    let code = |source: &str| {
        tenants.write("a/main.tf", &format!("module \"m\" {{ source = {source:?} }}"));
        let options = LoadOptions::new().confine(&confinement);
        Config::load_with(tenants.path("a"), &options).unwrap_err()[0].code()
    };
    let allowed = [
        "acme/net/aws",
        "acme/net/aws//sub",
        "git::https://git.test/acme/net.git//sub?ref=v1",
        "https://files.test/net.zip",
        "git::https://git.test/pinned.git?ref=v1",
    ];
    for source in allowed {
        assert_eq!(code(source), Code::ModuleNotInstalled, "{source}");
    }
    let refused = [
        "acme-rival/net/aws",
        "other.test/acme/net/aws",
        "git::https://git.test/acme/../rival/net.git",
        "git::https://git.test/acme/%2e%2e/rival/net.git",
        "https://files.test.rival.test/net.zip",
        "https://files.test@rival.test/net.zip",
        "git::https://git.test/pinned.git?ref=v1/other",
        &tenants.path("b").display().to_string(),
    ];
    for source in refused {
        assert_eq!(code(source), Code::Confined, "{source}");
    }
}

#[tokio::test]
async fn a_saved_plan_remembers_a_computed_module_source() {
    let tenants = Tenants::new();
    let manifest =
        r#"{"Modules": [{"Key": "m", "Source": "acme/net/aws", "Dir": ".terraform/m"}]}"#;
    tenants.write("a/.terraform/modules/modules.json", manifest);
    tenants.write("a/.terraform/m/main.tf", "");
    tenants.write("a/main.tf", r#"module "m" { source = "${lower("ACME")}/net/aws" }"#);
    let config = Config::load(tenants.path("a")).unwrap();
    let plan = tenants.free_engine().plan(&config, PlanOptions::new()).await.unwrap();
    let plan = Plan::from_bytes(&plan.to_bytes()).unwrap();
    let error = tenants.engine().apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "module sources at main.tf:1");
    let confinement = Confinement::new().allow_module_source("registry.opentofu.org/acme");
    tenants.engine().confine(&confinement).apply(&plan, ApplyOptions::new()).await.unwrap();
}

/// An engine that may read the state `common.tfstate`, and not that of `b`.
async fn beside_two_states(tenants: &Tenants) -> Engine {
    for (path, word) in [("common.tfstate", "hello"), ("b/terraform.tfstate", "hunter2")] {
        let engine = Engine::new().store(FileStore::new(tenants.path(path)));
        let config = config(&format!("output \"said\" {{ value = {word:?} }}"));
        let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
        engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    }
    let settings = Value::object([("path", "../common.tfstate".into())]);
    tenants
        .engine()
        .confine(&tenants.confinement().allow_remote_state("local", settings, "default"))
}

fn reading(arguments: &str) -> Config {
    config(&format!(
        r#"data "terraform_remote_state" "r" {{ backend = "local"; {arguments} }}
        output "said" {{ value = data.terraform_remote_state.r.outputs.said }}
        resource "terraform_data" "common" {{ input = "../common.tfstate" }}
        resource "terraform_data" "other" {{ input = "../b/terraform.tfstate" }}"#
    ))
}

#[tokio::test]
async fn only_the_very_state_that_is_allowed_is_read() {
    let tenants = Tenants::new();
    let engine = beside_two_states(&tenants).await;
    let common = reading(r#"config = { path = "../common.tfstate", workspace_dir = null }"#);
    engine.plan(&common, PlanOptions::new()).await.unwrap();
    let error = tenants.engine().validate(&common).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "remote states at main.tf:1");

    let refused = [
        r#"config = { path = "../b/terraform.tfstate" }"#,
        r#"config = { path = "../nobody/terraform.tfstate" }"#,
        r#"config = { path = "../common.tfstate", workspace_dir = ".." }"#,
        r#"config = { path = "../common.tfstate" }; workspace = "b""#,
        r#"config = { path = terraform_data.common.output }; workspace = "b""#,
        "config = {}",
    ];
    for arguments in refused {
        let error = engine.plan(&reading(arguments), PlanOptions::new()).await.unwrap_err();
        assert_eq!(refusals(error.diagnostics()), "remote states at main.tf:1", "{arguments}");
    }
}

#[tokio::test]
async fn a_remote_state_that_only_the_apply_can_name_is_judged_then() {
    let tenants = Tenants::new();
    let engine = beside_two_states(&tenants).await;
    let config = reading("config = { path = terraform_data.other.output }");
    let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
    let error = engine.apply(&plan, ApplyOptions::new()).await.unwrap_err();
    assert_eq!(refusals(error.diagnostics()), "remote states at main.tf:1");

    let engine = beside_two_states(&tenants).await;
    let config = reading("config = { path = terraform_data.common.output }");
    let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
    let report = engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    assert_eq!(report.state().output("said"), Some(&Value::from("hello")));
}

#[test]
fn a_confined_configuration_does_not_choose_its_store() {
    let tenants = Tenants::new();
    let block = "terraform {\nbackend \"local\" { path = \"../b/terraform.tfstate\" }\n}";
    for (text, expected) in [(block, "stores at main.tf:2"), ("", "stores")] {
        let config = tenants.load(text).unwrap();
        let opened = Backend::from_config(&config, &Variables::new(), tenants.path("a"), NO_ENV);
        assert_eq!(refusals(&opened.unwrap_err()), expected);
    }
}

#[cfg(feature = "encryption")]
#[test]
fn an_encryption_block_reads_no_file_outside_and_names_no_credentials() {
    use opgraph::state::{Backends, Encryption};
    let tenants = Tenants::new();
    let refusal = |kind: &str, argument: &str| {
        let text = format!(
            "terraform {{\nencryption {{\nkey_provider {kind:?} \"k\" {{ {argument} }}
             method \"aes_gcm\" \"m\" {{ keys = key_provider.{kind}.k }}
             state {{ method = method.aes_gcm.m }}\n}}\n}}"
        );
        let config = tenants.load(&text).unwrap();
        let dir = tenants.path("a");
        let made =
            Encryption::from_config(&config, &Variables::new(), &Backends::new(), dir, NO_ENV);
        refusals(&made.unwrap_err())
    };
    assert_eq!(refusal("pbkdf2", r#"passphrase = file("../b/secret")"#), "folders at main.tf:3");
    assert_eq!(refusal("aws_kms", r#"common_config_files = ["own.txt"]"#), "stores at main.tf:3");
}
