//! Questions about a configuration that need no plan.

use crate::support::{Stack, assert_mentions, config};
use opgraph::provider::sim::Operation;
use opgraph::render::schemas_json;
use opgraph::state::State;
use opgraph::{PlanOptions, Value};
use serde_json::json;

#[tokio::test(start_paused = true)]
async fn evaluating_takes_no_lock_and_reads_no_object() {
    let text = r#"
        terraform {
          required_providers { sim = { source = "hashicorp/sim" } }
        }
        variable "v" { default = "default" }
        locals { echoed = provider::sim::echo(var.v) }
        object a { value = "stored" }
        lookup l { name = @a.name; depends_on = [@a] }
        token t {}"#;
    let stack = Stack::of(text).await;
    stack.cloud.update("a", "drifted");
    stack.cloud.take_log();
    let session = stack.engine.lock("another run").await.unwrap();
    let expression = "[sim_object.a.value, data.sim_lookup.l.id, local.echoed]";
    let options = PlanOptions::new().variable("v", "given");
    let value = stack.engine.evaluate(&config(text), expression, options).await.unwrap();
    assert_eq!(value.to_json_string(), r#"["stored","a#1","echo:given"]"#);
    let token = "ephemeral.sim_token.t.token";
    let token = stack.engine.evaluate(&config(text), token, PlanOptions::new()).await.unwrap();
    assert!(!token.is_wholly_known());
    session.close().await.unwrap();
    stack.assert_at_rest();
    for entry in stack.cloud.log() {
        use Operation::{Configure, Lookup, Open, Read};
        assert!(!matches!(entry.operation, Configure | Lookup | Open | Read), "{entry:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_declaration_that_fails_matters_only_to_what_reads_it() {
    let stack = Stack::new();
    let config =
        config("variable \"v\" { default = \"x\" }\nlocals { n = tonumber(var.v) }\nobject a {}");
    let evaluate = |expression| stack.engine.evaluate(&config, expression, PlanOptions::new());
    assert_eq!(evaluate("var.v").await.unwrap(), Value::from("x"));
    assert!(!evaluate("sim_object.a.id").await.unwrap().is_wholly_known());
    assert_mentions(evaluate("local.n + 1").await.unwrap_err(), &["tonumber"]);
}

#[tokio::test(start_paused = true)]
async fn dependencies_are_listed_directly_or_not() {
    let text = "token t {}\nobject a { secret_wo = ephemeral.sim_token.t.token }\n\
                lookup l { name = @a.name }\nobject b { value = data.sim_lookup.l.id }";
    let mut lines = Vec::new();
    for (block, dependencies) in Stack::new().engine.dependencies(&config(text)).await.unwrap() {
        let dependencies: Vec<String> = dependencies.iter().map(ToString::to_string).collect();
        lines.push(format!("{block}: [{}]\n", dependencies.join(", ")));
    }
    expect_test::expect![[r#"
        data.sim_lookup.l: [ephemeral.sim_token.t, sim_object.a]
        ephemeral.sim_token.t: []
        sim_object.a: [ephemeral.sim_token.t]
        sim_object.b: [data.sim_lookup.l, ephemeral.sim_token.t, sim_object.a]
    "#]]
    .assert_eq(&lines.concat());
}

#[tokio::test(start_paused = true)]
async fn a_provider_written_in_rust_is_described_as_a_plugin_is() {
    let stack = Stack::new();
    let schemas = stack.engine.schemas(&config("object a {}"), &State::default()).await.unwrap();
    assert_eq!(schemas.len(), 1);
    let described: serde_json::Value =
        serde_json::from_str(&schemas_json(&schemas).unwrap()).unwrap();
    let sim = &described["provider_schemas"]["registry.opentofu.org/hashicorp/sim"];
    let block = |name: &str| &sim["resource_schemas"][name]["block"];
    assert_eq!(
        block("sim_object")["attributes"]["secret_wo"],
        json!({"type": "string", "description_kind": "plain", "optional": true, "write_only": true})
    );
    assert_eq!(block("sim_firewall")["block_types"]["peer"]["nesting_mode"], "set");
    assert_eq!(sim["ephemeral_resource_schemas"]["sim_token"]["version"], 0);
    stack.assert_at_rest();
}
