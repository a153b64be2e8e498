//! Whole plans, as text and as JSON.

use crate::support::{Stack, json, plan_edit};
use expect_test::expect;
use opgraph::Plan;
use opgraph::render::Style;

/// One line for each element or member.
fn lines(json: &serde_json::Value) -> String {
    match json {
        serde_json::Value::Object(members) => {
            members.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
        }
        _ => json.as_array().unwrap().iter().map(|element| format!("{element}\n")).collect(),
    }
}

const BEFORE: &str = r#"
    resource "sim_object" "updated" {
      name  = "updated"
      value = "1"
    }
    resource "sim_object" "replaced" { name = "old" }
    resource "sim_object" "swapped" { name = "blue" }
    resource "sim_object" "gone" { name = "gone" }
    resource "sim_object" "kept" { name = "kept" }
    resource "sim_object" "old_name" { name = "moved" }
    output "changed" { value = 1 }
    output "dropped" { value = [true] }
    output "same" { value = "same" }"#;

const AFTER: &str = r#"
    resource "sim_object" "updated" {
      name  = "updated"
      value = "2"
    }
    resource "sim_object" "replaced" { name = "new" }
    resource "sim_object" "swapped" {
      name = "green"
      lifecycle { create_before_destroy = true }
    }
    resource "sim_firewall" "new" {
      name     = "new"
      password = "hunter2"
      rule { port = 443 }
    }
    data "sim_lookup" "late" { name = sim_object.replaced.name }
    removed {
      from = sim_object.kept
      lifecycle { destroy = false }
    }
    moved {
      from = sim_object.old_name
      to   = sim_object.new_name
    }
    resource "sim_object" "new_name" { name = "moved" }
    import {
      to = sim_object.found
      id = "found#1"
    }
    resource "sim_object" "found" {
      name  = "found"
      value = "by hand"
    }
    output "changed" { value = sim_firewall.new.id }
    output "same" { value = "same" }
    output "secret" {
      value     = "hunter2"
      sensitive = true
    }"#;

async fn plan_of_every_action() -> Plan {
    let stack = Stack::applied(BEFORE).await;
    stack.cloud.create("found", "by hand");
    stack.plan(AFTER).await
}

#[tokio::test]
async fn every_action_as_text() {
    let plan = plan_of_every_action().await;
    expect![[r#"
        Actions are marked with these symbols:
          + create
          ~ update in-place
          - destroy
        -/+ destroy and then create replacement
        +/- create replacement and then destroy
         <= read (data resources)
          . forget

        The following actions will be performed:

          # data.sim_lookup.late will be read during apply
          # (because sim_object.replaced has changes pending)
         <= data "sim_lookup" "late" {
              + id   = (known after apply)
              + name = "new"
            }

          # sim_firewall.new will be created
          + resource "sim_firewall" "new" {
              + id       = (known after apply)
              + name     = "new"
              + password = (sensitive value)

              + rule {
                  + port     = 443
                  + protocol = (known after apply)
                }
            }

          # sim_object.found will be imported
          # (imported from "found#1")
            resource "sim_object" "found" {
                echo  = "echo:by hand"
                id    = "found#1"
                name  = "found"
                value = "by hand"
            }

          # sim_object.gone will be destroyed
          # (because sim_object.gone is not in configuration)
          - resource "sim_object" "gone" {
              - echo = "echo:" -> null
              - id   = "gone#1" -> null
              - name = "gone" -> null
            }

          # sim_object.kept will be removed from the state but will not be destroyed
          # (because sim_object.kept is not in configuration)
          . resource "sim_object" "kept" {
                echo = "echo:"
                id   = "kept#1"
                name = "kept"
            }

          # sim_object.old_name has moved to sim_object.new_name
            resource "sim_object" "new_name" {
                id   = "moved#1"
                name = "moved"
                # (1 unchanged attribute hidden)
            }

          # sim_object.replaced must be replaced
        -/+ resource "sim_object" "replaced" {
              ~ echo = "echo:" -> (known after apply)
              ~ id   = "old#1" -> (known after apply)
              ~ name = "old" -> "new" # forces replacement
            }

          # sim_object.swapped must be replaced
        +/- resource "sim_object" "swapped" {
              ~ echo = "echo:" -> (known after apply)
              ~ id   = "blue#1" -> (known after apply)
              ~ name = "blue" -> "green" # forces replacement
            }

          # sim_object.updated will be updated in-place
          ~ resource "sim_object" "updated" {
              ~ echo  = "echo:1" -> (known after apply)
                id    = "updated#1"
                name  = "updated"
              ~ value = "1" -> "2"
            }

        Plan: 1 to import, 3 to add, 1 to change, 3 to destroy, 1 to forget.

        Changes to Outputs:
          ~ changed = 1 -> (known after apply)
          - dropped = [
              - true,
            ] -> null
          + secret  = (sensitive value)
    "#]]
    .assert_eq(&plan.to_string());

    let mut colored = Vec::new();
    plan.write_text(&mut colored, Style::Color).unwrap();
    let colored = String::from_utf8(colored).unwrap();
    assert!(colored.contains("\x1b[32m+\x1b[0m resource"));
    let stripped: String =
        colored.split('\x1b').skip(1).map(|part| part.split_once('m').unwrap().1).collect();
    assert!(plan.to_string().ends_with(&stripped));
}

#[tokio::test]
async fn every_action_as_json() {
    let json = json(&plan_of_every_action().await);
    expect![[r#"
        {"action_reason":"read_because_dependency_pending","address":"data.sim_lookup.late","change":{"actions":["read"],"after":{"name":"new"},"after_sensitive":{},"after_unknown":{"id":true},"before":null,"before_sensitive":false},"mode":"data","name":"late","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_lookup"}
        {"address":"sim_firewall.new","change":{"actions":["create"],"after":{"name":"new","password":"hunter2","peer":[],"rule":[{"port":443}]},"after_sensitive":{"password":true,"peer":[],"rule":[{}]},"after_unknown":{"id":true,"peer":[],"rule":[{"protocol":true}]},"before":null,"before_sensitive":false},"mode":"managed","name":"new","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_firewall"}
        {"address":"sim_object.found","change":{"actions":["no-op"],"after":{"delay_ms":null,"echo":"echo:by hand","id":"found#1","name":"found","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":"by hand"},"after_sensitive":{},"after_unknown":{},"before":{"delay_ms":null,"echo":"echo:by hand","id":"found#1","name":"found","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":"by hand"},"before_sensitive":{},"importing":{"id":"found#1"}},"mode":"managed","name":"found","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"action_reason":"delete_because_no_resource_config","address":"sim_object.gone","change":{"actions":["delete"],"after":null,"after_sensitive":false,"after_unknown":{},"before":{"delay_ms":null,"echo":"echo:","id":"gone#1","name":"gone","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"before_sensitive":{}},"mode":"managed","name":"gone","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"action_reason":"delete_because_no_resource_config","address":"sim_object.kept","change":{"actions":["forget"],"after":null,"after_sensitive":false,"after_unknown":{},"before":{"delay_ms":null,"echo":"echo:","id":"kept#1","name":"kept","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"before_sensitive":{}},"mode":"managed","name":"kept","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"address":"sim_object.new_name","change":{"actions":["no-op"],"after":{"delay_ms":null,"echo":"echo:","id":"moved#1","name":"moved","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"after_sensitive":{},"after_unknown":{},"before":{"delay_ms":null,"echo":"echo:","id":"moved#1","name":"moved","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"before_sensitive":{}},"mode":"managed","name":"new_name","previous_address":"sim_object.old_name","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"action_reason":"replace_because_cannot_update","address":"sim_object.replaced","change":{"actions":["delete","create"],"after":{"delay_ms":null,"name":"new","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"after_sensitive":{},"after_unknown":{"echo":true,"id":true},"before":{"delay_ms":null,"echo":"echo:","id":"old#1","name":"old","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"before_sensitive":{},"replace_paths":[["name"]]},"mode":"managed","name":"replaced","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"action_reason":"replace_because_cannot_update","address":"sim_object.swapped","change":{"actions":["create","delete"],"after":{"delay_ms":null,"name":"green","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"after_sensitive":{},"after_unknown":{"echo":true,"id":true},"before":{"delay_ms":null,"echo":"echo:","id":"blue#1","name":"blue","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":null},"before_sensitive":{},"replace_paths":[["name"]]},"mode":"managed","name":"swapped","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
        {"address":"sim_object.updated","change":{"actions":["update"],"after":{"delay_ms":null,"id":"updated#1","name":"updated","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":"2"},"after_sensitive":{},"after_unknown":{"echo":true},"before":{"delay_ms":null,"echo":"echo:1","id":"updated#1","name":"updated","rev":null,"secret_wo":null,"unique":null,"uses":null,"value":"1"},"before_sensitive":{}},"mode":"managed","name":"updated","provider_name":"registry.opentofu.org/hashicorp/sim","type":"sim_object"}
    "#]].assert_eq(&lines(&json["resource_changes"]));
    expect![[r#"
        changed: {"actions":["update"],"after_sensitive":false,"after_unknown":true,"before":1,"before_sensitive":false}
        dropped: {"actions":["delete"],"after":null,"after_sensitive":false,"after_unknown":false,"before":[true],"before_sensitive":false}
        same: {"actions":["no-op"],"after":"same","after_sensitive":false,"after_unknown":false,"before":"same","before_sensitive":false}
        secret: {"actions":["create"],"after":"hunter2","after_sensitive":true,"after_unknown":false,"before":null,"before_sensitive":true}
    "#]].assert_eq(&lines(&json["output_changes"]));
    expect![[r#"
        changed: {"sensitive":false}
        same: {"sensitive":false,"type":"string","value":"same"}
        secret: {"sensitive":true,"type":"string","value":"hunter2"}
    "#]]
    .assert_eq(&lines(&json["planned_values"]["outputs"]));
    assert_eq!(json["planned_values"]["root_module"]["resources"].as_array().unwrap().len(), 8);
    assert_eq!(
        json["prior_state"]["values"]["root_module"]["resources"].as_array().unwrap().len(),
        7
    );
}

#[tokio::test]
async fn the_configuration_as_json() {
    let config = r#"
        variable "site" {
          type    = object({ name = string, size = optional(number, 2) })
          default = { name = "a" }
        }
        provider "sim" {
          alias = "east"
          zone  = "e${1 + 1}"
        }
        resource "sim_firewall" "wall" {
          count    = var.site.size
          provider = sim.east
          name     = upper("${var.site.name}${count.index}")
          rule { port = 80 }
        }
        output "ids" {
          value      = [sim_firewall.wall[0].id, [for wall in sim_firewall.wall : wall.id]]
          depends_on = [sim_firewall.wall[1]]
        }"#;
    let json = json(&Stack::applied("").await.plan(config).await);
    expect![[r#"
        site: {"value":{"name":"a","size":2}}
        sim: {"full_name":"registry.opentofu.org/hashicorp/sim","name":"sim"}
        sim.east: {"alias":"east","expressions":{"zone":{"constant_value":"e2"}},"full_name":"registry.opentofu.org/hashicorp/sim","name":"sim"}
        outputs: {"ids":{"depends_on":["sim_firewall.wall[1]"],"expression":{"references":["sim_firewall.wall[0].id","sim_firewall.wall[0]","sim_firewall.wall","sim_firewall.wall"]}}}
        resources: [{"address":"sim_firewall.wall","count_expression":{"references":["var.site.size","var.site"]},"expressions":{"name":{"references":["var.site.name","var.site","count.index"]},"rule":[{"port":{"constant_value":80}}]},"mode":"managed","name":"wall","provider_config_key":"sim.east","schema_version":0,"type":"sim_firewall"}]
        variables: {"site":{"default":{"name":"a","size":2},"type":["object",{"name":"string","size":"number"},["size"]]}}
    "#]].assert_eq(&(lines(&json["variables"]) + &lines(&json["configuration"]["provider_config"]) + &lines(&json["configuration"]["root_module"])));
    assert!(json.get("prior_state").is_none(), "nothing is stored, and no output is known yet");
}

#[tokio::test]
async fn a_failing_writer_is_reported() {
    let plan = plan_edit("", "text = 1").await;
    assert!(plan.write_text(&mut &mut [0; 8][..], Style::Plain).is_err());
    assert!(plan.write_json(&mut &mut [0; 8][..]).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_very_long_plan_shows_each_change_once_and_in_order() {
    let stack = Stack::applied("").await;
    let config = "resource \"test_shapes\" \"x\" {\ncount = 5000\ntext = count.index\n}";
    let text = stack.plan(config).await.to_string();
    let changes: Vec<&str> = text.split("  # test_shapes.x").skip(1).collect();
    assert_eq!(changes.len(), 5000);
    for (index, change) in changes.iter().enumerate() {
        let expected = changes[0].replace('0', &index.to_string());
        assert!(change.starts_with(&expected), "{change}");
    }
}
