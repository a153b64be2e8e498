//! Plans and states as text and JSON, and explanations.
#![cfg(feature = "sim")]

use expect_test::expect;
use opgraph::plan::Mode;
use opgraph::provider::sim::{Cloud, Fault};
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::render::{Style, outputs_json, revealed_value_text, value_text};
use opgraph::schema::{Attribute, Nesting, Schema};
use opgraph::{ApplyOptions, Config, Engine, Plan, PlanOptions, Type, Value};

/// A type with every kind of attribute and block, whose objects are whatever was planned.
struct Shapes;

impl Resource for Shapes {
    fn schema(&self) -> Schema {
        let leaf = || Schema::new().attribute("n", Attribute::optional(Type::Number));
        let login = Schema::new().attribute("password", Attribute::optional(Type::String).sensitive());
        Schema::new()
            .attribute("any", Attribute::optional(Type::Dynamic))
            .attribute("list", Attribute::optional(Type::list(Type::String)))
            .attribute("set", Attribute::optional(Type::set(Type::String)))
            .attribute("map", Attribute::optional(Type::map(Type::String)))
            .attribute("text", Attribute::optional(Type::String))
            .attribute("fixed", Attribute::optional(Type::map(Type::String)).forces_replacement())
            .attribute("routes", Attribute::nested(Nesting::Map, leaf()))
            .block("single", Nesting::Single, leaf())
            .block("ordered", Nesting::List, leaf())
            .block("unordered", Nesting::Set, leaf())
            .block("labelled", Nesting::Map, leaf())
            .block("login", Nesting::Set, login)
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

struct Stack {
    cloud: Cloud,
    engine: Engine,
}

impl Stack {
    async fn applied(config: &str) -> Self {
        let cloud = Cloud::new();
        let shapes = SimpleProvider::new().resource("test_shapes", Shapes);
        let stack =
            Self { engine: Engine::new().provider("sim", cloud.clone()).provider("test", shapes), cloud };
        stack.engine.apply(&stack.plan(config).await, ApplyOptions::new()).await.unwrap();
        stack
    }

    async fn plan(&self, config: &str) -> Plan {
        self.plan_with(config, PlanOptions::new()).await
    }

    async fn plan_with(&self, config: &str, options: PlanOptions) -> Plan {
        self.engine.plan(&Config::parse(config).unwrap(), options).await.unwrap()
    }
}

/// The plan that takes one `test_shapes` from one body to another.
async fn plan_edit(before: &str, after: &str) -> Plan {
    let config = |body| format!("resource \"test_shapes\" \"x\" {{\n{body}\n}}");
    Stack::applied(&config(before)).await.plan(&config(after)).await
}

/// Just the block of that plan.
async fn edit(before: &str, after: &str) -> String {
    let text = plan_edit(before, after).await.to_string();
    let lines = text.lines().skip_while(|line| !line.contains("resource \""));
    let block = lines.take_while(|line| !line.starts_with("Plan:"));
    block.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

fn json(plan: &Plan) -> serde_json::Value {
    let mut bytes = Vec::new();
    plan.write_json(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// One line for each element or member.
fn lines(json: &serde_json::Value) -> String {
    match json {
        serde_json::Value::Object(members) => {
            members.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
        }
        _ => json.as_array().unwrap().iter().map(|element| format!("{element}\n")).collect(),
    }
}

fn explain(plan: &Plan, address: &str) -> String {
    plan.explain(&address.parse().unwrap()).unwrap()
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
                echo      = "echo:by hand"
                id        = "found#1"
                name      = "found"
                secret_wo = (write-only attribute)
                value     = "by hand"
            }

          # sim_object.gone will be destroyed
          # (because sim_object.gone is not in configuration)
          - resource "sim_object" "gone" {
              - echo      = "echo:" -> null
              - id        = "gone#1" -> null
              - name      = "gone" -> null
              - secret_wo = (write-only attribute) -> null
            }

          # sim_object.kept will be removed from the state but will not be destroyed
          # (because sim_object.kept is not in configuration)
          . resource "sim_object" "kept" {
                echo      = "echo:"
                id        = "kept#1"
                name      = "kept"
                secret_wo = (write-only attribute)
            }

          # sim_object.old_name has moved to sim_object.new_name
            resource "sim_object" "new_name" {
                id        = "moved#1"
                name      = "moved"
                # (2 unchanged attributes hidden)
            }

          # sim_object.replaced must be replaced
        -/+ resource "sim_object" "replaced" {
              ~ echo      = "echo:" -> (known after apply)
              ~ id        = "old#1" -> (known after apply)
              ~ name      = "old" -> "new" # forces replacement
              ~ secret_wo = (write-only attribute)
            }

          # sim_object.swapped must be replaced
        +/- resource "sim_object" "swapped" {
              ~ echo      = "echo:" -> (known after apply)
              ~ id        = "blue#1" -> (known after apply)
              ~ name      = "blue" -> "green" # forces replacement
              ~ secret_wo = (write-only attribute)
            }

          # sim_object.updated will be updated in-place
          ~ resource "sim_object" "updated" {
              ~ echo      = "echo:1" -> (known after apply)
                id        = "updated#1"
                name      = "updated"
              ~ secret_wo = (write-only attribute)
              ~ value     = "1" -> "2"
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
    assert_eq!(json["prior_state"]["values"]["root_module"]["resources"].as_array().unwrap().len(), 7);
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
async fn collections_fold_what_is_unchanged() {
    let before = r#"
        list = ["a", "b", "c", "d", "e", "f", "g"]
        set  = ["a", "b", "c"]
        map  = { a = 1, b = 2, long = 3 }
        any  = { kind = [1], same = true, "two words" = null, rows = [{ id = 1, v = 1 }] }
        text = "same""#;
    let after = r#"
        list = ["a", "b", "c", "x", "e", "f", "g"]
        set  = ["a", "c", "d"]
        map  = { a = 1, b = 3, c = 4 }
        any  = { kind = "1", same = true, "two words" = 2, rows = [{ id = 1, v = 2 }] }
        text = "same""#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ any  = {
                  ~ kind        = [
                      - 1,
                    ] -> "1"
                  ~ rows        = [
                      ~ {
                            id = 1
                          ~ v  = 1 -> 2
                        },
                    ]
                  ~ "two words" = null -> 2
                    # (1 unchanged attribute hidden)
                }
              ~ list = [
                    # (2 unchanged elements hidden)
                    "c",
                  - "d",
                  + "x",
                    "e",
                    # (2 unchanged elements hidden)
                ]
              ~ map  = {
                  ~ "b"    = "2" -> "3"
                  + "c"    = "4"
                  - "long" = "3" -> null
                    # (1 unchanged element hidden)
                }
              ~ set  = [
                  - "b",
                  + "d",
                    # (2 unchanged elements hidden)
                ]
                # (1 unchanged attribute hidden)
            }
    "#]]
    .assert_eq(&edit(before, after).await);
}

#[tokio::test]
async fn nested_blocks_follow_the_schema() {
    let body = |n| {
        format!(
            "routes = {{ a = {{ n = 0 }}, b = {{ n = {n} }} }}
             single {{ n = {n} }}
             ordered {{ n = 0 }}
             ordered {{ n = {n} }}
             unordered {{ n = 0 }}
             unordered {{ n = {n} }}
             labelled \"k{n}\" {{ n = 0 }}"
        )
    };
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ routes = {
                  ~ "b" = {
                      ~ n = 1 -> 2
                    },
                    # (1 unchanged element hidden)
                }

              - labelled "k1" {
                  - n = 0 -> null
                }
              + labelled "k2" {
                  + n = 0
                }

              ~ ordered {
                  ~ n = 1 -> 2
                }

              ~ single {
                  ~ n = 1 -> 2
                }

              - unordered {
                  - n = 1 -> null
                }
              + unordered {
                  + n = 2
                }

                # (2 unchanged blocks hidden)
            }
    "#]]
    .assert_eq(&edit(&body(1), &body(2)).await);
}

#[tokio::test]
async fn strings_are_compared_inside() {
    let before = r#"
        text = "one\ntwo\nthree\n"
        map  = { json = jsonencode({ a = 1, b = [1, 2] }), spaced = "[1,2]", was = "{}", end = "a\nb" }"#;
    let after = r#"
        text = "one\n2\nthree\n"
        map  = { json = jsonencode({ a = 1, b = [1, 3] }), spaced = "[1, 2]", was = "{", end = "a\nb\n" }"#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ map  = {
                  ~ "end"    = <<-EOT # whitespace changes
                        a
                        b
                    EOT
                  ~ "json"   = jsonencode(
                      ~ {
                          ~ b = [
                                1,
                              - 2,
                              + 3,
                            ]
                            # (1 unchanged attribute hidden)
                        }
                    )
                  ~ "spaced" = jsonencode( # whitespace changes
                        [
                            1,
                            2,
                        ]
                    )
                  ~ "was"    = jsonencode({}) -> "{"
                }
              ~ text = <<-EOT
                    one
                  - two
                  + 2
                    three
                EOT
            }
    "#]]
    .assert_eq(&edit(before, after).await);
}

#[tokio::test]
async fn a_value_that_becomes_or_stops_being_sensitive_is_hidden_on_both_sides() {
    let [plain, marked] = [r#"list = ["a", "hunter2"]"#, r#"list = ["a", sensitive("hunter2")]"#];
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "a",
                    # Warning: this becomes sensitive; its value does not change.
                  ~ (sensitive value),
                ]
            }
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "a",
                    # Warning: this stops being sensitive; its value does not change.
                  ~ (sensitive value),
                ]
            }
    "#]]
    .assert_eq(&(edit(plain, marked).await + &edit(marked, plain).await));

    let [last, first] = [r#"list = ["a", "b", "hunter2"]"#, r#"list = [sensitive("hunter2"), "a", "b"]"#];
    let moves = edit(last, first).await + &edit(first, last).await;
    assert_eq!((moves.matches("(sensitive value)").count(), moves.contains("hunter2")), (4, false));
}

#[tokio::test]
async fn no_edit_shows_a_secret() {
    // Each form with `@` for a secret, and the same form with nothing marked.
    let forms = [
        r#"map = sensitive({ "@" = "@" })"#,
        r#"fixed = sensitive({ "@" = "1" })"#,
        r#"map = { a = sensitive("@") }"#,
        r#"set = ["a", sensitive("@")]"#,
        r#"list = ["a", sensitive("@")]"#,
        r#"text = jsonencode({ a = sensitive("@") })"#,
        r#"text = "one\n${sensitive("@")}\n""#,
        r#"any = [{ a = { b = sensitive(["@"]) } }]"#,
        r#"routes = sensitive({ "@" = { n = 1 } })"#,
        r#"login { password = "@" }"#,
    ];
    for form in forms {
        let [old, new] = ["hunter1", "hunter2"].map(|secret| form.replace('@', secret));
        let [bare_old, bare_new] = [&old, &new].map(|body| body.replace("sensitive(", "("));
        for (before, after) in [("", &*new), (&old, &new), (&old, ""), (&bare_old, &new), (&old, &bare_new)] {
            let plan = plan_edit(before, after).await;
            let said = plan.to_string() + &explain(&plan, "test_shapes.x");
            // An element that is replaced by another has no counterpart, so only the marked one is hidden.
            let is_public = |body: &str, secret| {
                form.starts_with("list") && body.contains(secret) && !body.contains("sensitive")
            };
            assert!(!said.contains("hunter1") || is_public(before, "hunter1"), "{said}");
            assert!(!said.contains("hunter2") || is_public(after, "hunter2"), "{said}");
            assert!(said.contains("sensitive"), "{said}");
        }
    }
}

#[tokio::test]
async fn control_characters_are_escaped_everywhere() {
    let after = r#"
        text = "one\u001b[2J\ntwo\r\u0007"
        map  = { "k\u001b\n" = "v\u009b\u202e" }
        any  = jsonencode({ "k\u001b" = "v\u001b" })"#;
    expect![[r#"
          ~ resource "test_shapes" "x" {
              + any  = jsonencode(
                    {
                      + "k\u001b" = "v\u001b"
                    }
                )
              + map  = {
                  + "k\u001b\n" = "v\u009b\u202e"
                }
              + text = <<-EOT
                    one\u001b[2J
                    two\u000d\u0007
                EOT
            }
    "#]]
    .assert_eq(&edit("", after).await);
}

#[tokio::test]
async fn a_long_list_shows_only_its_edits() {
    let list = |edited| {
        format!(
            r#"list = [for i in flatten([for a in range(100) : range(a * 500, a * 500 + 500)]) : contains({edited}, i) ? "x${{i}}" : i]"#
        )
    };
    expect![[r#"
          ~ resource "test_shapes" "x" {
              ~ list = [
                    "0",
                  - "1",
                  + "x1",
                    "2",
                    # (49994 unchanged elements hidden)
                    "49997",
                  - "49998",
                  + "x49998",
                    "49999",
                ]
            }
    "#]]
    .assert_eq(&edit(&list("[-1]"), &list("[1, 49998]")).await);
}

#[tokio::test]
async fn the_deepest_values_fit_the_stack() {
    let config = "variable \"v\" {}\nresource \"test_shapes\" \"x\" { any = var.v }";
    let document = format!("{}1{}", "[".repeat(60), "]".repeat(60));
    let deep = (0..120).fold(Value::from(document), |inner, _| Value::object([("a", inner)]));
    let plan = Stack::applied("").await.plan_with(config, PlanOptions::new().variable("v", deep)).await;
    assert_eq!(plan.to_string().matches("+ a = {").count(), 119);
    plan.write_json(&mut std::io::sink()).unwrap();
}

#[tokio::test]
async fn drift_is_shown_where_it_matters() {
    let config = r#"
        resource "sim_object" "undone" {
          name  = "undone"
          value = "1"
        }
        resource "sim_object" "ignored" {
          name = "ignored"
          lifecycle { ignore_changes = [value] }
        }"#;
    let stack = Stack::applied(config).await;
    expect![[r#"
        No changes. Your infrastructure matches the configuration.
    "#]]
    .assert_eq(&stack.plan(config).await.to_string());

    stack.cloud.update("ignored", "2");
    stack.cloud.delete("undone");
    let plan = stack.plan(config).await;
    expect![[r#"
        Note: objects have changed since the last apply:

          # sim_object.undone has been deleted
          - resource "sim_object" "undone" {
              - echo      = "echo:1" -> null
              - id        = "undone#1" -> null
              - name      = "undone" -> null
              - secret_wo = (write-only attribute) -> null
              - value     = "1" -> null
            }

        Note: 1 object that this plan leaves alone changed since the last apply. A refresh-only plan shows how.

        Actions are marked with these symbols:
          + create

        The following actions will be performed:

          # sim_object.undone will be created
          + resource "sim_object" "undone" {
              + echo      = (known after apply)
              + id        = (known after apply)
              + name      = "undone"
              + secret_wo = (write-only attribute)
              + value     = "1"
            }

        Plan: 1 to add, 0 to change, 0 to destroy.
    "#]].assert_eq(&plan.to_string());
    assert_eq!(json(&plan)["resource_drift"].as_array().unwrap().len(), 2);
    expect![[r#"
        Note: objects have changed since the last apply:

          # sim_object.ignored has changed
          ~ resource "sim_object" "ignored" {
              ~ echo      = "echo:" -> "echo:2"
                id        = "ignored#1"
                name      = "ignored"
              ~ secret_wo = (write-only attribute)
              + value     = "2"
            }

          # sim_object.undone has been deleted
          - resource "sim_object" "undone" {
              - echo      = "echo:1" -> null
              - id        = "undone#1" -> null
              - name      = "undone" -> null
              - secret_wo = (write-only attribute) -> null
              - value     = "1" -> null
            }

        Applying this plan records that in the state, and changes no real object.
    "#]]
    .assert_eq(&stack.plan_with(config, PlanOptions::new().mode(Mode::RefreshOnly)).await.to_string());
}

#[tokio::test]
async fn a_deposed_object_is_named_by_its_key() {
    let config = |name| {
        format!(
            "resource \"sim_object\" \"a\" {{\nname = \"{name}\"\nlifecycle {{ create_before_destroy = true }}\n}}"
        )
    };
    let stack = Stack::applied(&config("old")).await;
    stack.cloud.inject(Fault::Delete, "old");
    stack.engine.apply(&stack.plan(&config("new")).await, ApplyOptions::new()).await.unwrap_err();

    let plan = stack.plan(&config("new")).await;
    let key = json(&plan)["resource_changes"][1]["deposed"].as_str().unwrap().to_owned();
    expect![[r#"
        Actions are marked with these symbols:
          - destroy

        The following actions will be performed:

          # sim_object.a (deposed object KEY) will be destroyed
          # (because it is left over from a replacement that did not finish)
          - resource "sim_object" "a" {
              - echo      = "echo:" -> null
              - id        = "old#1" -> null
              - name      = "old" -> null
              - secret_wo = (write-only attribute) -> null
            }

        Plan: 0 to add, 0 to change, 1 to destroy.
        sim_object.a does not change.
        sim_object.a (deposed object KEY) will be destroyed.
          That is because it is left over from a replacement that did not finish.
          It is create-first because it is a deposed object.

        delete sim_object.a (deposed object KEY) waits for no other change.
    "#]]
    .assert_eq(&(plan.to_string() + &explain(&plan, "sim_object.a")).replace(&key, "KEY"));
}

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
        view.to_string().starts_with(&view.instance_text(&"sim_firewall.wall".parse().unwrap()).unwrap())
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
    assert_eq!([value_text(secret), revealed_value_text(secret)], ["(sensitive value)", "\"hunter2\""]);
}

#[tokio::test]
async fn explanations_name_causes_waits_and_rules() {
    let config = |rev| {
        format!(
            r#"
            resource "sim_object" "network" {{
              name = "network"
              rev  = {rev}
            }}
            locals {{
              network = sim_object.network.id
              uses    = [local.network]
            }}
            resource "sim_object" "server" {{
              count = 12
              name  = "server${{count.index}}"
              uses  = local.uses
              lifecycle {{
                create_before_destroy = true
                replace_triggered_by  = [sim_object.network.id]
              }}
            }}
            resource "sim_object" "cache" {{
              name = "cache{rev}"
            }}
            resource "sim_object" "dns" {{
              name  = "dns"
              value = local.uses[0]
            }}
            resource "sim_object" "idle" {{ name = "idle" }}"#
        )
    };
    let plan = Stack::applied(&config(1)).await.plan(&config(2)).await;
    expect![[r#"
        sim_object.network must be replaced.
          Cannot be changed in place: rev
          Changed: rev
          Known after apply: echo, id
          It is create-first because sim_object.server has create_before_destroy and depends on it.

        create sim_object.network waits for no other change.

        delete sim_object.network waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            create sim_object.network
          by rule 3 (user-first): what depends on an object is deleted before it
            delete sim_object.server[0]
            delete sim_object.server[1]
            delete sim_object.server[2]
            delete sim_object.server[3]
            delete sim_object.server[4]
            delete sim_object.server[5]
            delete sim_object.server[6]
            delete sim_object.server[7]
            delete sim_object.server[8]
            delete sim_object.server[9]
            and 2 more
          by rule 4 (delete-last): a create-first object is deleted after the changes of those that it is linked to
            update sim_object.dns
            create sim_object.server[0]
            create sim_object.server[1]
            create sim_object.server[2]
            create sim_object.server[3]
            create sim_object.server[4]
            create sim_object.server[5]
            create sim_object.server[6]
            create sim_object.server[7]
            create sim_object.server[8]
            and 3 more
    "#]].assert_eq(&explain(&plan, "sim_object.network"));
    expect![[r#"
        sim_object.server[3] will be replaced due to changes in replace_triggered_by.
          That is because sim_object.network.id changes.
          Changed: uses
          Known after apply: echo, id
          It is create-first because its own block has create_before_destroy.

        create sim_object.server[3] waits for:
          by rule 1 (reference): what it refers to is made first
            create sim_object.network

        delete sim_object.server[3] waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            create sim_object.server[3]
          by rule 4 (delete-last): a create-first object is deleted after the changes of those that it is linked to
            create sim_object.network
    "#]].assert_eq(&explain(&plan, "sim_object.server[3]"));
    expect![[r#"
        sim_object.cache must be replaced.
          Cannot be changed in place: name
          Changed: name
          Known after apply: echo, id

        delete sim_object.cache waits for:
          by rule 6 (planned-first): nothing is deleted before its replacement has been planned
            the plan for the new object

        create sim_object.cache waits for:
          by rule 2 (replacement): one half of a replacement follows the other
            delete sim_object.cache
    "#]]
    .assert_eq(&explain(&plan, "sim_object.cache"));
    expect![[r#"
        sim_object.dns will be updated in-place.
          Known after apply: echo, value

        update sim_object.dns waits for:
          by rule 1 (reference): what it refers to is made first
            create sim_object.network, through local.uses -> local.network
    "#]]
    .assert_eq(&explain(&plan, "sim_object.dns"));
    assert_eq!(explain(&plan, "sim_object.idle"), "sim_object.idle does not change.\n");
    assert_eq!(plan.explain(&"sim_object.absent".parse().unwrap()), None);
}

#[tokio::test]
async fn a_failing_writer_is_reported() {
    let plan = plan_edit("", "text = 1").await;
    assert!(plan.write_text(&mut &mut [0; 8][..], Style::Plain).is_err());
    assert!(plan.write_json(&mut &mut [0; 8][..]).is_err());
}
