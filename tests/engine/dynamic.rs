//! `dynamic` blocks whose `for_each` is known only in the apply.

use crate::support::{Stack, actions};
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Schema};
use opgraph::{Type, Value};
use serde_json::json;

/// A security group as the legacy SDK has it: `ingress`, of this type, may be written as blocks, and if it
/// is unknown it is taken for unset, so the old rules stay.
struct Group(Type);

impl Resource for Group {
    fn schema(&self) -> Schema {
        Schema::new().attribute("ingress", Attribute::optional(self.0.clone()).or_computed())
    }

    fn plan(&self, prior: &Value, planned: Value) -> Result<Value, Failure> {
        let is_unset = !planned.get("ingress").unwrap().is_known();
        Ok(if is_unset && !prior.is_null() { prior.clone() } else { planned })
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(Some(prior))
    }

    async fn update(&self, _: &(), _: Value, planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }

    async fn delete(&self, _: &(), _: Value) -> Result<(), Failure> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_for_each_hides_no_update_of_an_attribute_that_is_written_as_blocks() {
    let text = r#"
        resource "terraform_data" "allowed" { input = ALLOWED }
        resource "legacy_group" "g" {
          dynamic "ingress" {
            for_each = terraform_data.allowed.output
            content { cidr = ingress.value }
          }
        }
        output "open_to" { value = sort(legacy_group.g.ingress[*].cidr) }"#;
    let rule = Type::object([("cidr", Type::String)]);
    for ty in [Type::set(rule.clone()), Type::list(rule)] {
        let provider = SimpleProvider::new().resource("legacy_group", Group(ty));
        let stack = Stack::new().with(|engine| engine.provider("legacy", provider));
        for allowed in [
            json!(["10.1.0.0/16", "10.2.0.0/16"]),
            json!(["0.0.0.0/0"]),
            json!(["10.3.0.0/16"]),
            json!(["10.4.0.0/16", "10.5.0.0/16", "10.6.0.0/16"]),
        ] {
            let text = text.replace("ALLOWED", &allowed.to_string());
            stack.apply(&text).await;
            assert_eq!(stack.output("open_to").await, Some(allowed));
            assert_eq!(actions(&stack.plan(&text).await), "");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_for_each_hides_no_update_of_a_list_or_a_set_of_blocks() {
    let text = r#"
        resource "terraform_data" "ports" { input = PORTS }
        resource "sim_firewall" "f" {
          name = "f"
          dynamic "rule" {
            for_each = terraform_data.ports.output
            content { port = rule.value }
          }
          dynamic "peer" {
            for_each = terraform_data.ports.output
            content { address = peer.value }
          }
        }
        output "ports" { value = sim_firewall.f.rule[*].port }
        output "peers" { value = [for peer in sim_firewall.f.peer : tonumber(peer.address)] }"#;
    let stack = Stack::new();
    for (ports, waves) in [
        (json!([22]), "create f"),
        (json!([23]), "update f"),
        (json!([24, 25]), "update f"),
        (json!([]), "update f"),
    ] {
        assert_eq!(stack.apply(&text.replace("PORTS", &ports.to_string())).await, waves);
        assert_eq!(stack.output("ports").await.unwrap(), ports);
        assert_eq!(stack.output("peers").await.unwrap(), ports);
    }
}
