//! Imports, moves and removals.

use crate::support::{CREATE_FIRST, Stack, actions, assert_mentions, config, summaries};
use opgraph::PlanOptions;
use opgraph::provider::sim::Fault;

fn moved(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(from, to)| format!("\nmoved {{ from = @{from}; to = @{to} }}")).collect()
}

#[tokio::test(start_paused = true)]
async fn an_import_block_adopts_an_object_once() {
    let (stack, text) =
        (Stack::new(), "object a { value = \"new\" }\nimport { to = @a; id = \"a#1\" }");
    stack.cloud.create("a", "old");
    let plan = stack.plan(text).await;
    assert_eq!((plan.changes()[0].import_id(), &*stack.stored().await), (Some("a#1"), ""));
    stack.cloud.inject(Fault::Update, "a");
    stack.run(&plan).await.unwrap_err();
    assert_eq!(stack.stored().await, "a=a#1", "the import is recorded before the change");
    stack.cloud.clear_faults();
    assert_eq!(stack.apply(text).await, "update a");
    assert!(!stack.plan(text).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn bad_imports_are_refused_before_any_change() {
    let stack = Stack::new();
    stack.cloud.create("a", "");
    for (imports, error) in [
        ("import { to = @a[0]; id = \"a#9\" }", "non-existent"),
        ("import { to = @a[1]; id = \"a#1\" }", "no instance sim_object.a[1]"),
        ("import { to = @a[0]; id = @b.id }", "must be known"),
        ("import { for_each = [0, 0]; to = @a[each.value]; id = \"a#1\" }", "Duplicate import"),
    ] {
        let text = format!("object a {{ count = 1 }}\nobject b {{}}\n{imports}");
        assert_mentions(stack.refusal(&text, PlanOptions::new()).await, &[error]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_imports_only_to_a_free_configured_address() {
    let (stack, config) = (Stack::new(), config("object a {}"));
    stack.cloud.create("a", "");
    let mut session = stack.engine.lock("import").await.unwrap();
    let mut import = async |address: &str| {
        session.import(&config, address.parse().unwrap(), "a#1", PlanOptions::new()).await
    };
    assert_mentions(import("sim_object.b").await.unwrap_err(), &["no instance sim_object.b"]);
    import("sim_object.a").await.unwrap();
    assert_mentions(import("sim_object.a").await.unwrap_err(), &["already"]);
    session.close().await.unwrap();
    stack.assert_at_rest();
    assert_eq!(stack.stored().await, "a=a#1");
}

#[tokio::test(start_paused = true)]
async fn moves_chain_and_adding_count_implies_one() {
    let stack = Stack::of("object a {}\nobject n { name = \"n0\" }").await;
    let text = format!(
        "object c {{ name = \"a\" }}\nobject n {{ count = 1 }}{}",
        moved(&[("b", "c"), ("a", "b")])
    );
    assert_eq!(stack.apply(&text).await, "");
    assert_eq!(stack.stored().await, "c=a#1, n[0]=n0#1");
}

#[tokio::test(start_paused = true)]
async fn a_chain_of_moves_stops_at_an_address_that_is_taken() {
    let stack = Stack::of("object a {}\nobject b {}").await;
    let text = format!("object c {{ name = \"b\" }}{}", moved(&[("a", "b"), ("b", "c")]));
    assert_eq!(stack.apply(&text).await, "delete a#1");
    assert_eq!(stack.stored().await, "c=b#1");
}

#[tokio::test(start_paused = true)]
async fn a_move_is_recorded_though_the_change_fails_and_takes_deposed_objects_along() {
    let stack = Stack::of("object a {}").await;
    stack.cloud.inject(Fault::Delete, "a");
    stack.failure(&format!("object a {{ rev = 2; {CREATE_FIRST} }}")).await;
    stack.cloud.inject(Fault::Update, "a");
    let text = r#"
        module "m" { source = "./m" }
        moved { from = @a; to = module.m.@a }
        --- m
        object a { rev = 2; value = 2 }"#;
    stack.failure(text).await;
    assert_eq!(stack.stored().await, "module.m.a=a#2, module.m.a=a#1 deposed");
}

#[tokio::test(start_paused = true)]
async fn a_move_to_an_address_that_is_taken_warns() {
    let plan = Stack::of("object a {}\nobject b {}")
        .await
        .plan(&format!("object b {{}}{}", moved(&[("a", "b")])))
        .await;
    assert_eq!(summaries(plan.warnings()), ["Unresolved resource instance address change"]);
    assert_eq!(actions(&plan), "Delete a");
}

#[tokio::test(start_paused = true)]
async fn conflicting_moves_are_refused() {
    let stack = Stack::of("object a {}").await;
    for (pairs, error) in [
        (&[("a", "b"), ("a", "c")][..], "Ambiguous move"),
        (&[("a", "b"), ("c", "b")], "Ambiguous move"),
        (&[("a", "c"), ("c", "a")], "Cyclic moves"),
        (&[("b", "c")], "still declares sim_object.b"),
    ] {
        assert_mentions(
            stack.refusal(&format!("object b {{}}{}", moved(pairs)), PlanOptions::new()).await,
            &[error],
        );
    }
    let half = PlanOptions::new().target("sim_object.b".parse().unwrap());
    assert_mentions(
        stack.refusal(&format!("object b {{}}{}", moved(&[("a", "b")])), half).await,
        &["Both ends"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_removed_block_forgets_an_object_or_a_whole_module() {
    let stack =
        Stack::of("object a {}\nmodule \"m\" { source = \"./m\"; count = 2 }\n--- m\nobject b {}")
            .await;
    let forget = |from| format!("removed {{ from = {from}; lifecycle {{ destroy = false }} }}\n");
    stack.apply(&["@a", "module.m"].map(forget).concat()).await;
    assert_eq!((&*stack.alive(), &*stack.stored().await), ("a#1 b#1 b#2", ""));
}

#[tokio::test(start_paused = true)]
async fn a_resource_moves_as_a_whole_or_not_at_all_and_an_instance_by_itself() {
    let before = "object a { count = 2; name = \"x\" }\nobject b { count = 1; name = \"x\" }";
    let stack = Stack::of(before).await;
    for (pairs, expected) in [
        (&[("a", "b")][..], "Delete a[0], Delete a[1], Create b[1]"),
        (&[("a[0]", "b[0]"), ("a[1]", "b[1]")], "Delete a[0]"),
    ] {
        let text = format!("object b {{ count = 2; name = \"x\" }}{}", moved(pairs));
        let plan = stack.plan(&text).await;
        assert_eq!(actions(&plan), expected);
        assert_mentions(plan.warnings(), &["Unresolved resource instance address change"]);
    }
}

#[tokio::test]
async fn path_module_in_a_removed_block_is_the_module_of_the_object() {
    let call = "module \"db\" { source = \"./db\" }";
    let removed = |from: &str| {
        format!(
            r#"removed {{
              from = {from}
              lifecycle {{ destroy = true }}
              provisioner "local-exec" {{ when = destroy; command = "echo ${{path.module}} > log" }}
            }}"#
        )
    };
    for text in [
        format!("{call}\n{}\n--- db", removed("module.db.@seed")),
        format!("{call}\n--- db\n{}", removed("@seed")),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let stack = Stack::new().with(|engine| engine.base_dir(dir.path()));
        stack.apply(&format!("{call}\n--- db\nobject seed {{}}")).await;
        assert_eq!(stack.apply(&text).await, "delete seed#1");
        assert_eq!(std::fs::read_to_string(dir.path().join("log")).unwrap(), "db\n", "{text}");
    }
}
