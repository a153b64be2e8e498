//! What becomes of each condition's result: in the run, in the JSON plan and in the state.

use crate::support::{Stack, assert_mentions, summaries};
use opgraph::PlanOptions;
use serde_json::{Value as Json, json};

fn check_that(condition: &str) -> String {
    format!(
        r#"object a {{}}
        variable "limits" {{ default = {{ cpu = 2 }} }}
        check "c" {{
          assert {{ condition = {condition}; error_message = "Not so." }}
        }}"#
    )
}

#[tokio::test(start_paused = true)]
async fn a_check_that_cannot_be_evaluated_fails_the_plan() {
    let text = check_that("var.limits[\"memory\"] > 1");
    assert_mentions(Stack::new().refusal(&text, PlanOptions::new()).await, &["memory"]);
    let plan = Stack::new().plan(&check_that("var.limits[\"cpu\"] > 2")).await;
    assert_eq!(summaries(plan.warnings()), ["Check block assertion failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_cannot_be_evaluated_in_the_apply_fails_it_and_loses_nothing() {
    let stack = Stack::new();
    assert_mentions(stack.failure(&check_that("tonumber(@a.id) > 1")).await, &["tonumber"]);
    assert_eq!(stack.stored().await, "a=a#1");
}

const EACH_KIND: &str = r#"
    variable "v" {
      default = 1
      validation { condition = var.v > 0; error_message = "Wrong." }
    }
    resource "sim_object" "a" {
      count = 2
      name  = "a${count.index}"
      lifecycle {
        postcondition { condition = self.id != "other"; error_message = "Wrong." }
      }
    }
    resource "sim_object" "none" {
      count = 0
      name  = "none"
      lifecycle {
        postcondition { condition = self.id != "other"; error_message = "Wrong." }
      }
    }
    output "o" {
      value = 1
      precondition { condition = var.v > 0; error_message = "Wrong." }
    }
    check "late" {
      assert { condition = @a[0].id == "other"; error_message = "Not so." }
    }"#;

/// The entries of a list, sorted by the address at `pointer`, since their order is not promised.
fn sorted(list: &Json, pointer: &str) -> Json {
    let mut entries = list.as_array().cloned().unwrap_or_default();
    entries.sort_by_key(|entry| entry.pointer(pointer).unwrap().to_string());
    entries.into()
}

async fn check_results(stack: &Stack) -> Json {
    let state: Json = serde_json::from_str(&stack.state().await.to_tfstate()).unwrap();
    sorted(&state["check_results"], "/config_addr")
}

#[tokio::test(start_paused = true)]
async fn the_json_plan_has_the_checks_as_far_as_they_are_known() {
    let mut bytes = Vec::new();
    Stack::new().plan(EACH_KIND).await.write_json(&mut bytes).unwrap();
    let plan: Json = serde_json::from_slice(&bytes).unwrap();
    let single = |kind: &str, name: &str, address: &str, status: &str| {
        json!({
            "address": { "kind": kind, "name": name, "to_display": address },
            "status": status,
            "instances": [{ "address": { "to_display": address }, "status": status }],
        })
    };
    let resource = |name: &str| {
        json!({
            "kind": "resource", "mode": "managed", "type": "sim_object", "name": name,
            "to_display": format!("sim_object.{name}"),
        })
    };
    let instances = [0, 1].map(|key| {
        json!({
            "address": { "instance_key": key, "to_display": format!("sim_object.a[{key}]") },
            "status": "unknown",
        })
    });
    let expected = json!([
        single("check", "late", "check.late", "unknown"),
        single("output_value", "o", "output.o", "pass"),
        { "address": resource("a"), "status": "unknown", "instances": instances },
        { "address": resource("none"), "status": "pass" },
        single("var", "v", "var.v", "pass"),
    ]);
    assert_eq!(sorted(&plan["checks"], "/address/to_display"), expected);
}

#[tokio::test(start_paused = true)]
async fn the_state_has_the_results_that_the_apply_found() {
    let passed = |address: &str| json!({ "object_addr": address, "status": "pass" });
    let block = |kind: &str, address: &str, status: &str, objects: Json| json!({ "object_kind": kind, "config_addr": address, "status": status, "objects": objects });
    let failed =
        json!({ "object_addr": "check.late", "status": "fail", "failure_messages": ["Not so."] });
    let instances = ["sim_object.a[0]", "sim_object.a[1]"].map(passed);
    let expected = json!([
        block("check", "check.late", "fail", json!([failed])),
        block("output", "output.o", "pass", json!([passed("output.o")])),
        block("resource", "sim_object.a", "pass", json!(instances)),
        block("resource", "sim_object.none", "pass", Json::Null),
        block("var", "var.v", "pass", json!([passed("var.v")])),
    ]);
    assert_eq!(check_results(&Stack::of(EACH_KIND).await).await, expected);
}

#[tokio::test(start_paused = true)]
async fn an_apply_that_changes_no_object_still_renews_the_results() {
    let stack = Stack::of(&check_that("@a.id == \"other\"")).await;
    assert_eq!(check_results(&stack).await[0]["status"], "fail");
    stack.apply(&check_that("@a.id != \"other\"")).await;
    assert_eq!(check_results(&stack).await[0]["status"], "pass");
    stack.apply("object a {}").await;
    assert_eq!(check_results(&stack).await, json!([]));
}

#[tokio::test(start_paused = true)]
async fn the_state_has_the_postcondition_that_failed_an_apply() {
    let stack = Stack::new();
    stack.failure(&EACH_KIND.replace("self.id != \"other\"", "self.id != \"a1#1\"")).await;
    let result = &check_results(&stack).await[2];
    assert_eq!(result["status"], "fail");
    assert_eq!(result["objects"][0]["status"], "pass");
    assert_eq!(result["objects"][1]["failure_messages"], json!(["Wrong."]));
}
