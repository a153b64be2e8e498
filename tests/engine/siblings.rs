//! Provisioners that name instances of their own block.
//!
//! Commands are real processes, so the clock runs. A delay only makes a missing wait show.

use crate::support::{Stack, assert_mentions};
use opgraph::PlanOptions;
use serde_json::json;

/// A block `n` with these arguments, whose provisioner logs these words.
fn nodes(arguments: &str, words: &str) -> String {
    format!(
        r#"object n {{ {arguments}; provisioner "local-exec" {{ command = "echo {words} >> log" }} }}
        output "ids" {{ value = [for node in @n : node.id] }}"#
    )
}

/// Applies each configuration in turn, and gives the lines that were logged.
async fn logged(texts: &[&str]) -> (Stack, Vec<String>) {
    let dir = tempfile::tempdir().unwrap();
    let stack = Stack::new().with(|engine| engine.base_dir(dir.path()));
    for text in texts {
        stack.apply(text).await;
    }
    let log = std::fs::read_to_string(dir.path().join("log")).unwrap();
    (stack, log.lines().map(str::to_owned).collect())
}

#[tokio::test]
async fn a_provisioner_waits_for_the_sibling_that_it_names_by_index() {
    let text =
        nodes("count = 2; delay_ms = count.index == 0 ? 100 : 0", "${self.id} joins ${@n[0].id}");
    let (stack, lines) = logged(&[&text]).await;
    assert_eq!(lines, ["n0#1 joins n0#1", "n1#1 joins n0#1"]);
    assert_eq!(stack.output("ids").await, Some(json!(["n0#1", "n1#1"])));
}

#[tokio::test]
async fn a_provisioner_waits_for_the_sibling_that_it_names_by_key() {
    let text = nodes(
        r#"for_each = toset(["a", "b", "lead"]); delay_ms = each.key == "lead" ? 100 : 0"#,
        r#"${each.key} joins ${@n["lead"].id}"#,
    );
    let (_, mut lines) = logged(&[&text]).await;
    lines[1..].sort();
    assert_eq!(lines, ["lead joins nlead#1", "a joins nlead#1", "b joins nlead#1"]);
}

#[tokio::test]
async fn a_provisioner_sees_a_sibling_that_is_unchanged_or_updated() {
    let words = "${self.id} joins ${@n[0].echo}";
    for value in [1, 2] {
        let grown = nodes(&format!("count = 2; value = {value}"), words);
        let (_, lines) = logged(&[&nodes("count = 1; value = 1", words), &grown]).await;
        assert_eq!(lines, ["n0#1 joins echo:1", &format!("n1#1 joins echo:{value}")]);
    }
}

#[tokio::test]
async fn a_splat_is_whole_though_a_provisioner_read_the_block_before_it_was() {
    let block = nodes("count = 2; delay_ms = count.index * 100", r#"${try(@n[2].id, "none")}"#);
    let (stack, lines) =
        logged(&[&format!("{block}\noutput \"all\" {{ value = @n[*].id }}")]).await;
    assert_eq!(lines, ["none", "none"]);
    assert_eq!(stack.output("all").await, Some(json!(["n0#1", "n1#1"])));
}

#[tokio::test(start_paused = true)]
async fn provisioners_that_need_each_other_are_refused_by_the_plan() {
    for text in [
        nodes("count = 2", "${@n[0].id} ${@n[1].id}"),
        nodes("count = 2", "${@n[1 - count.index].id}"),
        nodes("count = 2", r#"${join(" ", @n[*].id)}"#),
        nodes(r#"for_each = toset(["a", "b"])"#, r#"${@n["a"].id} ${@n["b"].id}"#),
    ] {
        let refusal = Stack::new().refusal(&text, PlanOptions::new()).await;
        assert_mentions(refusal, &["Cycle", "sim_object.n"]);
    }
}

#[tokio::test]
async fn an_index_that_is_written_as_a_string_names_a_sibling_too() {
    let text = nodes("count = 2; delay_ms = count.index == 0 ? 100 : 0", r#"${@n["0"].id}"#);
    assert_eq!(logged(&[&text]).await.1, ["n0#1", "n0#1"]);
}
