//! Ephemeral resources and variables: usable in a run, and never stored.

use crate::support::{Stack, assert_mentions, config, destroy};
use opgraph::config::Variables;
use opgraph::provider::sim::{Fault, Operation, Phase};
use opgraph::{ApplyOptions, ErrorKind, Plan, PlanOptions};

const TOKEN: &str = "token t { renew_ms = 50 }\nobject a { secret_wo = ephemeral.sim_token.t.token; delay_ms = 1000 }";

#[tokio::test(start_paused = true)]
async fn a_token_is_renewed_while_it_is_used_and_never_stored() {
    let stack = Stack::new();
    let plan = stack.plan(TOKEN).await;
    stack.run(&plan).await.unwrap();
    assert!(stack.cloud.log().iter().any(|entry| entry.operation == Operation::Renew));
    assert!(!String::from_utf8(plan.to_bytes()).unwrap().contains("token:t"));
    assert!(!stack.state().await.to_tfstate().contains("token:t"));
}

#[tokio::test(start_paused = true)]
async fn nothing_runs_without_its_token() {
    let stack = Stack::new();
    let plan = stack.plan(TOKEN).await;
    stack.cloud.inject(Fault::Open, "t");
    stack.run(&plan).await.unwrap_err();
    assert_eq!(stack.waves(), "open t!");
    assert_mentions(stack.refusal(TOKEN, PlanOptions::new()).await, &["ephemeral.sim_token.t"]);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_opens_the_token_of_a_provider() {
    let text = r#"
        token t {}
        provider "sim" { alias = "inner"; token = ephemeral.sim_token.t.token }
        object a { provider = sim.inner }"#;
    assert_eq!(Stack::of(text).await.apply_with(text, destroy()).await, "open t | delete a#1");
}

#[tokio::test(start_paused = true)]
async fn an_ephemeral_value_is_refused_wherever_it_would_be_stored() {
    for place in [
        "object a { value = local.secret }",
        "object a { count = length(local.secret) }",
        "object a { for_each = toset([local.secret]) }",
        "lookup a { name = local.secret }",
        "output \"a\" { value = [local.secret] }",
        "module \"m\" { source = \"./m\"; given = local.secret }\n--- m\nvariable \"given\" {}",
    ] {
        let text = format!(
            "token t {{}}\nlocals {{ secret = \"x${{ephemeral.sim_token.t.token}}\" }}\n{place}"
        );
        let refusal = Stack::new().refusal(&text, PlanOptions::new()).await;
        assert_mentions(refusal.to_lowercase(), &["ephemeral"]);
        assert!(!refusal.contains("token:t"), "{refusal}");
    }
}

const VARIABLE: &str = r#"
    variable "zone" { ephemeral = true; default = "usual" }
    variable "size" { default = "small" }
    provider "sim" { zone = var.zone }
    object a { value = var.size }"#;

fn given(name: &str, value: &str) -> ApplyOptions {
    ApplyOptions::new().variables(Variables::new().set(name, value).clone())
}

#[tokio::test(start_paused = true)]
async fn an_ephemeral_variable_is_left_out_of_a_saved_plan_and_must_be_given_again() {
    let stack = Stack::new();
    let plan = stack
        .engine
        .plan(&config(VARIABLE), PlanOptions::new().variable("zone", "hunter2"))
        .await
        .unwrap();
    assert!(!String::from_utf8(plan.to_bytes()).unwrap().contains("hunter2"));
    let loaded = Plan::from_bytes(&plan.to_bytes()).unwrap();
    let error = stack.run(&loaded).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_mentions(error, &["var.zone"]);
    stack.engine.apply(&loaded, given("zone", "another")).await.unwrap();
    assert_eq!(stack.cloud.objects()[0].zone.as_deref(), Some("another"));
}

#[tokio::test(start_paused = true)]
async fn an_ephemeral_variable_keeps_its_default_through_a_saved_plan() {
    assert_eq!(Stack::of(VARIABLE).await.cloud.objects()[0].zone.as_deref(), Some("usual"));
}

#[tokio::test(start_paused = true)]
async fn no_other_variable_may_change_after_the_plan() {
    let stack = Stack::new();
    let plan = stack.plan(VARIABLE).await;
    assert_mentions(
        stack.engine.apply(&plan, given("size", "large")).await.unwrap_err(),
        &["var.size"],
    );
    stack.engine.apply(&plan, given("size", "small")).await.unwrap();
}

fn token_that_must(condition: &str) -> String {
    format!(
        r#"ephemeral "sim_token" "t" {{
          name = "t"
          lifecycle {{
            postcondition {{ condition = {condition}; error_message = "Not so." }}
          }}
        }}
        object a {{ secret_wo = ephemeral.sim_token.t.token }}"#
    )
}

#[track_caller]
fn assert_closed_before_its_provider(stack: &Stack) {
    use Operation::{Close, Open, ShutDown};
    let mut ends = Vec::new();
    for entry in stack.cloud.log() {
        if matches!(entry.operation, Open | Close | ShutDown) && entry.phase != Phase::Started {
            ends.push((entry.operation, entry.phase));
        }
    }
    assert_eq!(ends, [Open, Close, ShutDown].map(|operation| (operation, Phase::Done)));
}

#[tokio::test(start_paused = true)]
async fn a_token_whose_postcondition_fails_in_the_apply_is_closed_before_its_provider() {
    let stack = Stack::new();
    assert_mentions(stack.failure(&token_that_must("!terraform.applying")).await, &["Not so."]);
    assert_closed_before_its_provider(&stack);
    assert_eq!(stack.alive(), "");
}

#[tokio::test(start_paused = true)]
async fn a_token_whose_postcondition_fails_in_the_plan_is_closed_before_its_provider() {
    let stack = Stack::new();
    let refusal = stack.refusal(&token_that_must("terraform.applying"), PlanOptions::new()).await;
    assert_mentions(refusal, &["Not so."]);
    assert_closed_before_its_provider(&stack);
}

#[tokio::test(start_paused = true)]
async fn an_ephemeral_value_may_count_an_ephemeral_resource() {
    let text = r#"
        variable "given" { type = string; default = null; ephemeral = true }
        token spare { count = var.given == null ? 1 : 0 }
        object a { secret_wo = coalesce(var.given, one(ephemeral.sim_token.spare[*].token)) }"#;
    assert_eq!(Stack::new().apply(text).await, "open spare0 | create a");

    let stack = Stack::new();
    let plan = stack.plan_with(text, PlanOptions::new().variable("given", "hunter2")).await;
    stack.engine.apply(&plan, given("given", "hunter2")).await.unwrap();
    assert_eq!(stack.waves(), "create a");
}

const LOGINS: &str = r#"
    locals { users = toset(["app", "report"]) }
    token t { for_each = local.users }
    locals {
      logins = { for user in local.users : user => { role = "r-${user}", password = ephemeral.sim_token.t[user].token } }
    }"#;

#[tokio::test(start_paused = true)]
async fn for_each_may_have_ephemeral_values_under_plain_keys() {
    let text = format!(
        "{LOGINS}
        object a {{ for_each = local.logins; value = each.value.role; secret_wo = each.value.password }}"
    );
    let stack = Stack::new();
    let plan = stack.plan(&text).await;
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.waves(), "open tapp, open treport | create aapp, create areport");
    assert_eq!(stack.attribute("aapp#1", "value"), "r-app");
    assert!(!String::from_utf8(plan.to_bytes()).unwrap().contains("token:t"));
    assert!(!stack.state().await.to_tfstate().contains("token:t"));
}

#[tokio::test(start_paused = true)]
async fn a_value_stays_ephemeral_through_for_each() {
    let text =
        format!("{LOGINS}\nobject a {{ for_each = local.logins; value = each.value.password }}");
    let refusal = Stack::new().refusal(&text, PlanOptions::new()).await;
    assert_mentions(&refusal, &["Ephemeral value used in non-ephemeral context"]);
    assert!(!refusal.contains("token:t"), "{refusal}");
}
