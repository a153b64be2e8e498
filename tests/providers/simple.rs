//! A simple provider under an engine.

use crate::support::{acme, lines};
use expect_test::expect;
use opgraph::state::{Inventory, InventoryObject, State};
use opgraph::{ApplyOptions, Config, Engine, Plan, PlanOptions};
use serde_json::json;

fn engine() -> Engine {
    Engine::new().provider("acme", acme()).env([("ACME_OWNER", "ada")])
}

async fn plan(engine: &Engine, text: &str) -> Plan {
    engine.plan(&Config::parse(text).unwrap(), PlanOptions::new()).await.unwrap()
}

#[tokio::test]
async fn defaults_hold_whenever_an_argument_is_not_set() {
    let unset = "mount { path = \"/a\" }\nmount { path = \"/b\" }";
    let set = "size = 20\nbackup = { days = 1 }\nmount { path = \"/a\" }\nmount {\npath = \"/b\"\nmode = \"ro\"\n}";
    let engine = engine();
    let mut diffs = String::new();
    for body in [unset, set, unset] {
        let text = format!("resource \"acme_disk\" \"x\" {{\nname = \"x\"\n{body}\n}}");
        let changing = plan(&engine, &text).await;
        diffs += &format!("{}--\n", changing.changes()[0].diff());
        engine.apply(&changing, ApplyOptions::new()).await.unwrap();
        assert!(!plan(&engine, &text).await.has_changes());
    }
    expect![[r#"
        + backup.days = 7
        + id = (known after apply)
        + is_sized = false
        + name = "x"
        + size = 10
        + mount[0].mode = "rw"
        + mount[0].path = "/a"
        + mount[1].mode = "rw"
        + mount[1].path = "/b"
        --
        ~ backup.days = 7 -> 1
        ~ is_sized = false -> true
        ~ size = 10 -> 20
        - mount[1].mode = "rw"
        - mount[1].path = "/b"
        + mount[0].mode = "ro"
        + mount[0].path = "/b"
        --
        ~ backup.days = 1 -> 7
        ~ is_sized = true -> false
        ~ size = 20 -> 10
        - mount[0].mode = "ro"
        - mount[0].path = "/b"
        + mount[1].mode = "rw"
        + mount[1].path = "/b"
        --
    "#]]
    .assert_eq(&diffs);
}

#[tokio::test]
async fn an_unknown_argument_that_turns_out_null_gets_its_default() {
    let text = r#"
        resource "terraform_data" "first" {}
        resource "acme_disk" "x" {
          name = "x"
          size = terraform_data.first.id == "" ? 5 : null
        }
        data "acme_image" "x" {}
        output "all" { value = [acme_disk.x.id, acme_disk.x.size, data.acme_image.x.tag] }"#;
    let engine = engine();
    let report = engine.apply(&plan(&engine, text).await, ApplyOptions::new()).await.unwrap();
    assert_eq!(
        report.state().output("all").unwrap().to_string(),
        r#"["ada/west/x", 10, "latest"]"#
    );
}

#[tokio::test]
async fn warnings_reach_the_plan_and_the_report_each_about_its_own_object() {
    let text = r#"
        provider "acme" { region = "old" }
        resource "acme_disk" "x" {
          for_each = { a = 1, b = 5, c = 10 }
          name     = each.key
          size     = each.value
        }"#;
    let engine = engine();
    let plan = plan(&engine, text).await;
    expect![[r#"
        Warning: This region is closing.
        Warning: That is tiny.
    "#]]
    .assert_eq(&lines(plan.warnings()));
    let report = engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    for name in ["a", "b"] {
        let summary = format!("{name} is nearly full");
        let warning = report.diagnostics().iter().find(|it| it.summary() == summary).unwrap();
        assert_eq!(warning.subject().unwrap(), format!("acme_disk.x[{name:?}]"));
    }
}

#[tokio::test]
async fn an_inventory_of_an_earlier_schema_version_goes_to_the_provider() {
    let engine = engine();
    let config = Config::parse(r#"resource "acme_disk" "x" { name = "x" }"#).unwrap();
    let schemas = engine.schemas(&config, &State::default()).await.unwrap();
    let old = InventoryObject::new("acme_disk.x", json!({ "label": "x" })).schema_version(0);
    let mut session = engine.lock("adopt").await.unwrap();
    session.push(Inventory::new().object(old).build(&schemas).unwrap()).await.unwrap();
    let plan = session.plan(&config, PlanOptions::new()).await.unwrap();
    assert_eq!(plan.changes()[0].before().get("name"), Some(&"x".into()));
}
