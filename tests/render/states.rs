//! States and outputs, as text and as JSON.

use crate::support::Stack;
use expect_test::expect;
use opgraph::render::{outputs_json, revealed_value_text, value_text};

#[tokio::test]
async fn a_state_and_its_outputs() {
    let config = r#"
        resource "sim_firewall" "wall" {
          name     = "wall"
          password = "hunter2"
          rule { port = 443 }
        }
        output "big" { value = 123456789012345678901234567890.5 }
        output "mixed" {
          value = { list = tolist(["a\nEOT"]), set = toset([1]), map = tomap({}), none = tostring(null) }
        }
        output "secret" {
          value     = sim_firewall.wall.password
          sensitive = true
        }"#;
    let engine = Stack::applied(config).await.engine;
    let (state, _) = engine.state().await.unwrap();
    let view = engine.view(&state).await.unwrap();
    expect![[r##"
        # sim_firewall.wall:
        resource "sim_firewall" "wall" {
            id       = "wall#1"
            name     = "wall"
            password = (sensitive value)

            rule {
                port     = 443
                protocol = "tcp"
            }
        }

        Outputs:

        big = 123456789012345678901234567890.5
        mixed = {
            list = [
                <<-EOT
                    a
                    EOT
                EOT,
            ]
            map  = {}
            set  = [
                1,
            ]
        }
        secret = (sensitive value)
    "##]]
    .assert_eq(&view.to_string());
    assert!(
        view.to_string()
            .starts_with(&view.instance_text(&"sim_firewall.wall".parse().unwrap()).unwrap())
    );
    assert_eq!(view.instance_text(&"sim_firewall.other".parse().unwrap()), None);

    let mut bytes = Vec::new();
    view.write_json(&mut bytes).unwrap();
    expect![[r#"
        {"format_version":"1.0","terraform_version":"1.11.5","values":{"outputs":{"big":{"sensitive":false,"type":"number","value":123456789012345678901234567890.5},"mixed":{"sensitive":false,"type":["object",{"list":["list","string"],"map":["map","dynamic"],"none":"string","set":["set","number"]}],"value":{"list":["a\nEOT"],"map":{},"none":null,"set":[1]}},"secret":{"sensitive":true,"type":"string","value":"hunter2"}},"root_module":{"resources":[{"address":"sim_firewall.wall","mode":"managed","type":"sim_firewall","name":"wall","provider_name":"registry.opentofu.org/hashicorp/sim","schema_version":0,"values":{"id":"wall#1","name":"wall","password":"hunter2","peer":[],"rule":[{"port":443,"protocol":"tcp"}]},"sensitive_values":{"password":true,"peer":[],"rule":[{}]}}]}}}
    "#]].assert_eq(&String::from_utf8(bytes).unwrap());
    assert!(outputs_json(&state).starts_with(
        "{\n  \"big\": {\n    \"sensitive\": false,\n    \"type\": \"number\",\n    \"value\": 123456789012345678901234567890.5\n  },"
    ));

    expect![[r#"
        {
          "list" = tolist([
            <<-EOT_
            a
            EOT
            EOT_,
          ])
          "map" = tomap({})
          "none" = tostring(null)
          "set" = toset([
            1,
          ])
        }"#]]
    .assert_eq(&value_text(state.output("mixed").unwrap()));
    let secret = state.output("secret").unwrap();
    assert_eq!(
        [value_text(secret), revealed_value_text(secret)],
        ["(sensitive value)", "\"hunter2\""]
    );
}
