//! What instances have in common is evaluated once, and what they do not is never taken for the same.

use crate::support::{Stack, assert_mentions, config};
use opgraph::{ApplyOptions, Engine, Limits, PlanOptions};
use serde_json::{Value as Json, json};

const SIZE: usize = 400;

fn with_big(text: &str) -> String {
    format!(
        r#"locals {{ map = {{ for n in range({SIZE}) : "k${{n}}" => {{ name = "k${{n}}", tags = {{ a = n }} }} }} }}
        locals {{ set = toset(keys(local.map)) }}
        locals {{ numbers = range({SIZE}) }}
        {text}"#
    )
}

async fn output(text: &str) -> Json {
    Stack::of(&with_big(text)).await.output("o").await.unwrap()
}

/// The budget counts steps, so it shows growth without a clock. The square would be 160,000.
#[tokio::test]
async fn the_steps_grow_with_the_instances_and_not_with_their_square() {
    let mut limits = Limits::default();
    limits.evaluation_steps = 200 * SIZE as u64;
    for input in [
        r#"(count.index >= 0 ? local.map : {})["k0"].name"#,
        "element(count.index >= 0 ? terraform_data.a[*].id : [], count.index)",
        r#"element(concat(terraform_data.a.*.id, [""]), count.index)"#,
        "tolist(local.set)[count.index]",
        "sort(keys(local.map))[count.index]",
        r#"merge(local.map, { z = 1 })["k0"].name"#,
        r#"(values(local.map)[*].tags["a"])[count.index]"#,
        r#"[for key, it in local.map : upper(it.name) if key != ""][count.index]"#,
        "flatten([local.numbers, [local.numbers]])[count.index]",
        r#"jsondecode(" ${jsonencode(local.map)}")["k${count.index}"]"#,
        "keys([local.map, local.map][count.index % 2])[count.index]",
        "keys([local.map, merge(local.map)][min(1, floor(count.index / 5))])[count.index]",
    ] {
        let text = with_big(&format!(
            "resource \"terraform_data\" \"a\" {{ count = {SIZE} }}
            resource \"terraform_data\" \"b\" {{ count = {SIZE}; input = length([{input}]) }}"
        ));
        let engine = Engine::new().input_limits(limits.clone());
        let plan = engine.plan(&config(&text), PlanOptions::new()).await;
        let plan = plan.unwrap_or_else(|error| panic!("{input}: {error}"));
        let applied = engine.apply(&plan, ApplyOptions::new()).await;
        applied.unwrap_or_else(|error| panic!("{input}: {error}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_serves_only_the_same_operands() {
    for (each, expected) in [
        ("concat(local.numbers, [n])[400]", json!([0, 1, 2, 3])),
        ("[for m in local.numbers : m + n][5]", json!([5, 6, 7, 8])),
        ("(n % 2 == 0 ? local.numbers : reverse(local.numbers))[0]", json!([0, 399, 0, 399])),
        ("([for m in local.numbers : [m, 1, 2, 3]][*][n])[9]", json!([9, 1, 2, 3])),
        (
            "issensitive(concat(local.numbers, [[0, 0, 0, sensitive(0)][n]])[400])",
            json!([false, false, false, true]),
        ),
        ("try(concat(local.numbers, [[], [], [], 1][n])[0], -1)", json!([0, 0, 0, -1])),
        (
            "index(concat([for m in local.numbers : m], [2, \"2\", true]), [2, \"2\", true, 0][n])",
            json!([2, 401, 402, 0]),
        ),
        ("contains(local.set, [\"k7\", \"k\", 7, \"k399\"][n])", json!([true, false, false, true])),
    ] {
        let text = format!("output \"o\" {{ value = [for n in range(4) : {each}] }}");
        assert_eq!(output(&text).await, expected, "{each}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_module_instance_has_its_own_names_and_its_own_conversion() {
    let text = r#"
        module "m" { source = "./m"; count = 4; n = count.index; all = count.index < 3 ? local.map : merge(local.map, { k0 = { name = "own", tags = { a = 0 } } }) }
        output "o" { value = module.m[*].o }
        --- m
        variable "n" {}
        variable "all" { type = map(object({ name = string, size = optional(number, 1) })) }
        output "o" { value = [for it in var.all : "${it.name}-${it.size + var.n}"][0] }"#;
    assert_eq!(output(text).await, json!(["k0-1", "k0-2", "k0-3", "own-4"]));
}

#[tokio::test(start_paused = true)]
async fn what_is_impure_is_evaluated_each_time() {
    for uuid in ["uuid()", r#"templatestring(lower("$${uuid()}"), { all = local.numbers })"#] {
        let each = format!("[for m in local.numbers : m == 0 ? {uuid} : \"\"][0]");
        let text =
            format!("output \"o\" {{ value = length(toset([for n in range(5) : {each}])) }}");
        assert_eq!(output(&text).await, json!(5), "{uuid}");
    }
}

#[tokio::test]
async fn an_apply_reads_a_file_again_for_each_instance() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"
        resource "terraform_data" "a" {
          count = 4
          provisioner "local-exec" { command = "printf ${count.index} >last" }
          lifecycle {
            postcondition {
              condition = self.id == "" ? false : file(self.id == "" ? "" : "last") == tostring(count.index)
              error_message = "The file is out of date."
            }
          }
        }"#;
    let engine = Engine::new().base_dir(folder.path());
    let in_turn = PlanOptions::new().rolling("terraform_data.a".parse().unwrap(), 1);
    let plan = engine.plan(&config(text), in_turn).await.unwrap();
    engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("last")).unwrap(), "3");
}

#[tokio::test(start_paused = true)]
async fn a_long_chain_of_conditionals_is_not_deep() {
    let arms: String = (0..2000).map(|arm| format!("n == {arm} ? {} : ", arm * 2)).collect();
    let text = format!("output \"o\" {{ value = [for n in [0, 1999, 2000] : {arms}\"none\"] }}");
    assert_eq!(output(&text).await, json!(["0", "3998", "none"]));

    let after_the_choice = "output \"o\" { value = true ? 1 : [][0] ? [][1] : 2 }";
    assert_eq!(output(after_the_choice).await, json!(1));
    let reached = "output \"o\" { value = false ? 1 : true ? [][1] : 2 }";
    assert_mentions(Stack::new().refusal(reached, PlanOptions::new()).await, &["Invalid index"]);
}
