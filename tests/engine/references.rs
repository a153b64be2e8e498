//! Mistaken references that stop nothing, because they are never evaluated.

use crate::support::{Stack, assert_mentions, config};
use opgraph::PlanOptions;
use serde_json::json;

#[tokio::test(start_paused = true)]
async fn a_stale_reference_in_a_dynamic_block_matters_only_once_it_has_an_element() {
    for stale in ["local.gone", "var.gone", "@gone.id", "@a.gone", "module.gone.port"] {
        let text = format!(
            r#"variable "rules" {{ default = [] }}
            object a {{}}
            resource "sim_firewall" "f" {{
              name = "f"
              dynamic "rule" {{
                for_each = var.rules
                content {{ port = {stale} }}
              }}
            }}"#
        );
        let stack = Stack::new();
        stack.engine.validate(&config(&text)).await.unwrap();
        stack.apply(&text).await;
        assert_eq!(stack.alive(), "a#1 f#1");
        let options = PlanOptions::new().variable("rules", json!(["x"]));
        assert_mentions(stack.refusal(&text, options).await, &["gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_reference_in_a_provider_block_matters_only_once_that_is_used() {
    for (unused, user) in [
        ("provider \"sim\" { zone = var.gone }", "object b {}"),
        (
            "provider \"sim\" { alias = \"old\"; zone = local.gone }\nobject a {}",
            "object b { provider = sim.old }",
        ),
    ] {
        let text = format!("{unused}\nresource \"terraform_data\" \"x\" {{}}");
        let stack = Stack::of(&text).await;
        let refusal = stack.refusal(&format!("{text}\n{user}"), PlanOptions::new()).await;
        assert_mentions(refusal, &["gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_attribute_after_a_splat_is_looked_for_only_in_the_instances() {
    for (count, value, expected) in [
        (0, "join(\"\", @a.*.arn)", json!("")),
        (0, "@a[*].arn", json!([])),
        (1, "try(@a[*].arn, \"none\")", json!("none")),
        (1, "can(@a.*.arn)", json!(false)),
    ] {
        let text = format!("object a {{ count = {count} }}\noutput \"x\" {{ value = {value} }}");
        assert_eq!(Stack::of(&text).await.output("x").await, Some(expected), "{value}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_attribute_is_refused_in_a_bare_splat_and_after_an_index() {
    for value in ["@a[*].arn", "try(@a[0].arn, \"none\")"] {
        let text = format!("object a {{ count = 1 }}\noutput \"x\" {{ value = {value} }}");
        assert_mentions(Stack::new().refusal(&text, PlanOptions::new()).await, &["arn"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_module_with_configuration_aliases_can_be_validated_by_itself_but_not_planned() {
    let text = r#"
        terraform {
          required_providers {
            sim = { source = "hashicorp/sim", configuration_aliases = [sim.replica] }
          }
        }
        object copy { provider = sim.replica }"#;
    let stack = Stack::new();
    stack.engine.validate(&config(text)).await.unwrap();
    let mistaken = config(&format!("{text}\nobject b {{ provider = sim.replica; colour = 1 }}"));
    assert_mentions(stack.engine.validate(&mistaken).await.unwrap_err(), &["colour"]);
    assert_mentions(stack.refusal(text, PlanOptions::new()).await, &["replica"]);
}
