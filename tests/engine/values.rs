//! Which values a plan and a state take, and in what form.

use crate::support::{Stack, assert_mentions};
use opgraph::PlanOptions;
use serde_json::{Value as Json, json};

/// Blocks that would store an infinity, if `local.zero` is zero.
const INFINITE: [&str; 4] = [
    "output \"x\" { value = { each = 100 / local.zero, total = 100 } }",
    "output \"x\" { value = -1 / local.zero }",
    "object b { delay_ms = -1 / local.zero }",
    "resource \"terraform_data\" \"b\" { input = [1 / local.zero] }",
];

#[tokio::test(start_paused = true)]
async fn an_infinity_that_would_be_stored_fails_the_plan() {
    for block in INFINITE {
        let text = format!("locals {{ zero = 0 }}\n{block}");
        assert_mentions(Stack::new().refusal(&text, PlanOptions::new()).await, &["infinite"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_infinity_that_comes_in_the_apply_is_neither_sent_nor_stored() {
    for block in INFINITE {
        let text = format!("object a {{}}\nlocals {{ zero = length(@a.id) - 3 }}\n{block}");
        let stack = Stack::new();
        assert_mentions(stack.failure(&text).await, &["infinite"]);
        assert_eq!(stack.alive(), "a#1");
        assert_eq!(stack.stored().await, "a=a#1");
        assert_eq!(stack.output("x").await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn an_infinity_may_pass_through_a_local_and_a_module() {
    let text = r#"
        locals { most = 1 / 0 }
        module "m" { source = "./m"; given = local.most }
        output "x" { value = min(module.m.back, 3) }
        --- m
        variable "given" {}
        output "back" { value = var.given }"#;
    assert_eq!(Stack::of(text).await.output("x").await, Some(json!(3)));
}

#[tokio::test(start_paused = true)]
async fn an_output_of_try_is_sensitive_only_if_the_value_that_it_takes_is() {
    let text = r#"
        variable "overrides" { type = map(string); default = {}; sensitive = true }
        output "user" { value = try(var.overrides["user"], "admin") }"#;
    let stack = Stack::of(text).await;
    assert_eq!(stack.output("user").await, Some(json!("admin")));
    let options = PlanOptions::new().variable("overrides", json!({ "user": "root" }));
    assert_mentions(stack.refusal(text, options).await, &["Output refers to sensitive values"]);
}

#[tokio::test(start_paused = true)]
async fn the_state_has_the_deprecation_of_an_output_for_as_long_as_the_configuration_does() {
    let stack = Stack::new();
    for (argument, expected) in [("; deprecated = \"use new\"", json!("use new")), ("", Json::Null)]
    {
        stack.apply(&format!("output \"old\" {{ value = 1{argument} }}")).await;
        let state: Json = serde_json::from_str(&stack.state().await.to_tfstate()).unwrap();
        assert_eq!(state["outputs"]["old"]["deprecated"], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_json_plan_has_variables_as_they_were_given() {
    let text = r#"
        variable "disk" {
          type = object({ size = string, kind = optional(string, "ssd") })
        }"#;
    let options = PlanOptions::new().variable("disk", json!({ "size": 10 }));
    let mut bytes = Vec::new();
    Stack::new().plan_with(text, options).await.write_json(&mut bytes).unwrap();
    let plan: Json = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(plan["variables"]["disk"]["value"], json!({ "size": 10 }));
}
