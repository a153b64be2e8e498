//! Diffs as data.

use crate::support::{Stack, plan_edit};
use expect_test::expect;
use opgraph::diff::{Diff, Edit, Side};
use opgraph::plan::Mode;
use opgraph::provider::{Failure, Resource, SimpleProvider};
use opgraph::schema::{Attribute, Nesting, Schema};
use opgraph::{ApplyOptions, Config, Engine, PlanOptions, Type, Value};
use serde_json::json;

async fn diff(before: &str, after: &str) -> Diff {
    plan_edit(before, after).await.changes()[0].diff()
}

#[tokio::test]
async fn a_diff_lists_each_element_that_differs() {
    let before = r#"
        list   = ["a", "b", "c", "d"]
        set    = ["a", "b", "c"]
        map    = { a = 1, b = 2, "k\u001b" = 3 }
        any    = { kind = [1, sensitive(2)], same = true, none = null }
        text   = jsonencode({ a = 1 })
        routes = { a = { n = 0 }, b = { n = 1 } }
        ordered { n = 0 }
        ordered { n = 1 }
        unordered { n = 1 }
        labelled "old" { n = 0 }"#;
    let after = r#"
        list   = ["b", "c", "d", "e\n"]
        set    = ["a", "c", "d"]
        map    = { a = 1, b = 3, c = 4 }
        any    = { kind = "1", same = true, none = 2, empty = [] }
        text   = jsonencode({ a = 2 })
        routes = { a = { n = 0 }, b = { n = 2 } }
        single {}
        ordered { n = 0 }
        ordered { n = 2 }
        unordered { n = 2 }
        labelled "new" { n = 0 }"#;
    expect![[r#"
        + any.empty = []
        ~ any.kind = [1, (sensitive value)] -> "1"
        ~ any.none = null -> 2
        - list[0] = "a"
        + list[3] = "e\n"
        ~ map["b"] = "2" -> "3"
        + map["c"] = "4"
        - map["k\u001b"] = "3"
        ~ routes["b"].n = 1 -> 2
        - set[1] = "b"
        + set[2] = "d"
        ~ text = "{\"a\":1}" -> "{\"a\":2}"
        + labelled["new"].n = 0
        - labelled["old"].n = 0
        ~ ordered[1].n = 1 -> 2
        + single = {}
        - unordered[0].n = 1
        + unordered[0].n = 2
    "#]]
    .assert_eq(&diff(before, after).await.to_string());
    assert!(diff(after, after).await.is_empty());
}

#[tokio::test]
async fn what_forces_a_replacement_says_so_in_each_form() {
    let before = "fixed = { a = 1, b = 1 }\nordered { n = 1 }\ntext = sensitive(1)";
    let diff = diff(before, "fixed = { a = 1, b = 2 }\nordered { n = 1.5 }").await;
    expect![[r#"
        ~ fixed["b"] = "1" -> "2" # forces replacement
        - text = (sensitive value)
        ~ ordered[0].n = 1 -> 1.5
    "#]]
    .assert_eq(&diff.to_string());
    let forcing = &diff.attributes()[0];
    assert_eq!((forcing.edit(), forcing.forces_replacement()), (Edit::Change, true));
    assert_eq!(forcing.before(), &Side::Shown("1".into()));
    expect![[r#"
        {"version":1,"attributes":[{"path":"fixed[\"b\"]","steps":["fixed","b"],"edit":"change","before":{"kind":"shown","value":"1"},"after":{"kind":"shown","value":"2"},"forces_replacement":true},
        {"path":"text","steps":["text"],"edit":"remove","before":{"kind":"sensitive"},"after":{"kind":"absent"},"forces_replacement":false},
        {"path":"ordered[0].n","steps":["ordered",0,"n"],"edit":"change","before":{"kind":"shown","value":1},"after":{"kind":"shown","value":1.5},"forces_replacement":false}]}"#]].assert_eq(&serde_json::to_string(&diff).unwrap().replace("},{", "},\n{"));
}

#[tokio::test]
async fn creates_deletes_unknowns_and_outputs_have_diffs() {
    let before = r#"
        resource "test_shapes" "gone" { list = ["a"] }
        resource "test_shapes" "forgotten" { list = ["a"] }
        resource "test_shapes" "x" {
          map = { a = 1, b = sensitive(2) }
          ordered { n = 1 }
        }
        output "gone" { value = 1 }
        output "same" { value = 1 }
        output "retyped" { value = ["a"] }
        output "edited" { value = { a = 1, b = 1 } }"#;
    let after = r#"
        removed {
          from = test_shapes.forgotten
          lifecycle { destroy = false }
        }
        resource "terraform_data" "new" {}
        resource "test_shapes" "x" {
          map = jsondecode(terraform_data.new.id)
          dynamic "ordered" {
            for_each = jsondecode(terraform_data.new.id)
            content {}
          }
        }
        output "same" { value = 1 }
        output "retyped" { value = tolist(["a"]) }
        output "edited" { value = { a = 1, b = 2 } }
        output "secret" {
          value     = { a = 1 }
          sensitive = true
        }"#;
    let plan = Stack::applied(before).await.plan(after).await;
    let changes = plan.changes().iter().map(|it| format!("{}\n{}", it.address(), it.diff()));
    let outputs = plan.output_changes().iter().map(|output| output.diff().to_string());
    expect![[r#"
        terraform_data.new
        + id = (known after apply)
        test_shapes.forgotten
        test_shapes.gone
        - list[0] = "a"
        test_shapes.x
        ~ map = { a = "1", b = (sensitive value) } -> (known after apply)
        - ordered[0].n = 1
        + ordered = (known after apply)
        ~ edited.b = 1 -> 2
        - gone = 1
        ~ retyped = ["a"]
        + secret = (sensitive value)
    "#]]
    .assert_eq(&changes.chain(outputs).collect::<String>());
}

#[tokio::test]
async fn a_write_only_value_is_named_and_never_shown() {
    let config = "resource \"sim_object\" \"a\" {\nname = \"a\"\nsecret_wo = \"hunter2\"\n}";
    let diff = Stack::applied("").await.plan(config).await.changes()[0].diff();
    let secret = diff.attributes().iter().find(|it| it.path().to_string() == "secret_wo").unwrap();
    assert_eq!((secret.before(), secret.after()), (&Side::Absent, &Side::WriteOnly));
    assert!(!format!("{diff:?}").contains("hunter2"));
    assert!(Stack::applied(config).await.plan(config).await.changes()[0].diff().is_empty());
}

/// Its reads give whatever its argument `found` spells.
struct Drifting;

impl Resource for Drifting {
    fn schema(&self) -> Schema {
        let names = || Attribute::optional(Type::list(Type::String));
        Schema::new()
            .attribute("found", Attribute::required(Type::String))
            .attribute("names", names())
            .attribute("secrets", names().sensitive())
            .attribute("text", Attribute::optional(Type::String))
            .attribute("tags", Attribute::optional(Type::map(Type::String)))
            .block("rule", Nesting::Set, Schema::new().attribute("names", names()))
    }
    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }
    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        let found = prior.get("found").and_then(Value::as_str).unwrap();
        Ok(serde_json::from_str::<Option<serde_json::Value>>(found)?.map(Value::from))
    }
    async fn update(&self, _: &(), _: Value, planned: Value) -> Result<Value, Failure> {
        Ok(planned)
    }
    async fn delete(&self, _: &(), _: Value) -> Result<(), Failure> {
        Ok(())
    }
}

#[tokio::test]
async fn drift_from_null_to_empty_is_noise() {
    let cases = [
        (json!({ "names": [], "tags": {}, "text": "", "secrets": [] }), true),
        (json!({ "rule": [{ "names": [] }] }), true),
        (json!({ "names": [], "text": "edited" }), false),
        (json!({ "names": [""] }), false),
        (json!({ "tags": { "a": "" } }), false),
        (json!({ "rule": [] }), false),
        (json!(null), false),
    ];
    for (found, is_noise) in cases {
        let engine =
            Engine::new().provider("test", SimpleProvider::new().resource("test_it", Drifting));
        let text = format!(
            "resource \"test_it\" \"x\" {{\nfound = {:?}\nrule {{}}\n}}",
            found.to_string()
        );
        let config = Config::parse(&text).unwrap();
        let plan = engine.plan(&config, PlanOptions::new()).await.unwrap();
        engine.apply(&plan, ApplyOptions::new()).await.unwrap();

        let plan = engine.plan(&config, PlanOptions::new().mode(Mode::RefreshOnly)).await.unwrap();
        assert_eq!(plan.drift()[0].is_noise(), is_noise, "{found}");
        assert!(!plan.drift()[0].diff().is_empty(), "{found}");
    }
}

#[test]
fn redacted_json_keeps_nothing_of_a_marked_part() {
    let value = Value::object([
        ("keys", Value::object([("hunter2", Value::from(1))]).sensitive()),
        ("list", Value::tuple([Value::from("a"), Value::from("hunter2").sensitive()])),
        ("later", Value::unknown(Type::String)),
        ("plain", json!([1, 1.5, true, null]).into()),
    ]);
    let redacted = json!({
        "keys": "(sensitive value)",
        "list": ["a", "(sensitive value)"],
        "later": "(known after apply)",
        "plain": [1, 1.5, true, null],
    });
    assert_eq!(value.to_redacted_json(), redacted);
}
