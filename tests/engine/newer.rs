//! A computed `prevent_destroy`, imports in child modules, and imports by identity.

use crate::support::{Stack, actions, assert_mentions, destroy};
use opgraph::{PlanOptions, Value};

const REFUSED: &str = "Instance cannot be destroyed";

fn guarded(arguments: &str, guard: &str) -> String {
    format!(
        "variable \"keep\" {{ default = true }}\n\
         object a {{ {arguments}; lifecycle {{ prevent_destroy = {guard} }} }}"
    )
}

#[tokio::test(start_paused = true)]
async fn a_variable_decides_whether_an_object_may_be_destroyed() {
    let text = |arguments| guarded(arguments, "local.keep") + "\nlocals { keep = var.keep }";
    let stack = Stack::of(&text("count = 2")).await;
    for (arguments, options, allowed) in [
        ("count = 1", PlanOptions::new(), "Delete a[1]"),
        ("count = 2", PlanOptions::new().replace("sim_object.a[0]".parse().unwrap()), "a[0]"),
        ("count = 2; rev = 2", PlanOptions::new(), "a[1]"),
        ("count = 2", destroy(), "Delete a[0], Delete a[1]"),
        ("count = 2", destroy().target("sim_object.a[1]".parse().unwrap()), "Delete a[1]"),
    ] {
        assert_mentions(stack.refusal(&text(arguments), options.clone()).await, &[REFUSED]);
        let plan = stack.plan_with(&text(arguments), options.variable("keep", false)).await;
        assert_mentions(actions(&plan), &[allowed]);
    }
    stack.apply_with(&text("count = 2"), destroy().variable("keep", false)).await;
    assert_eq!(stack.alive(), "");
}

#[tokio::test(start_paused = true)]
async fn each_instance_of_a_module_has_its_own_guard() {
    let text = |count: usize| {
        let call = format!("source = \"./m\"; count = {count}; keep = count.index == 0");
        format!("module \"m\" {{ {call} }}\n--- m\n{}", guarded("rev = 1", "var.keep"))
    };
    let stack = Stack::of(&text(2)).await;
    let refusal = stack.refusal(&text(2), destroy()).await;
    assert_mentions(&refusal, &[REFUSED, "module.m[0]"]);
    assert!(!refusal.contains("module.m[1]"), "{refusal}");
    let second = destroy().target("module.m[1]".parse().unwrap());
    assert_eq!(actions(&stack.plan_with(&text(2), second).await), "Delete module.m[1].a");
    let refusal = stack.refusal(&text(1), PlanOptions::new()).await;
    assert_mentions(refusal, &["module instance is gone"]);
}

#[tokio::test(start_paused = true)]
async fn a_guard_may_read_another_resource() {
    let text = |value| {
        guarded("rev = 1", "@b.value == \"keep\"") + &format!("\nobject b {{ value = {value:?} }}")
    };
    let stack = Stack::of(&text("keep")).await;
    assert_mentions(stack.refusal(&text("keep"), destroy()).await, &[REFUSED]);
    stack.apply(&text("drop")).await;
    stack.apply_with(&text("drop"), destroy()).await;
    assert_eq!(stack.alive(), "");
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_is_not_plainly_true_or_false_refuses_the_delete() {
    let stack = Stack::of("object a {}").await;
    for (guard, cause) in [
        ("sensitive(!var.keep)", "It is sensitive"),
        ("@b.id == \"\"", "known while planning"),
        ("[var.keep]", "true or false"),
    ] {
        let text = guarded("rev = 2", guard) + "\nobject b {}";
        let refusal = stack.refusal(&text, PlanOptions::new()).await;
        assert_mentions(refusal, &["Invalid value for prevent_destroy", cause]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_instance_of_a_module_imports_its_own_objects() {
    let stack = Stack::new();
    for name in ["x", "y", "x-inner", "y-inner"] {
        stack.cloud.create(name, "old");
    }
    let text = r#"
        module "m" { source = "./m"; for_each = toset(["x", "y"]); name = each.key }
        --- m
        variable "name" {}
        object a { name = var.name; value = "old" }
        import { to = @a; id = "${var.name}#1" }
        module "n" { source = "../n"; name = "${var.name}-inner" }
        import { for_each = [0]; to = module.n.@b[each.value]; id = "${var.name}-inner#1" }
        --- n
        variable "name" {}
        object b { count = 1; name = var.name; value = "new" }"#;
    assert_eq!(stack.apply(text).await, "update x-inner, update y-inner");
    expect_test::expect![[r#"module.m["x"].a=x#1, module.m["x"].module.n.b[0]=x-inner#1, module.m["y"].a=y#1, module.m["y"].module.n.b[0]=y-inner#1"#]].assert_eq(&stack.stored().await);
    assert!(!stack.plan(text).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn an_import_in_a_module_counts_only_where_the_module_is() {
    let stack = Stack::new();
    stack.cloud.create("a", "");
    let module = "\n--- m\nobject a {}\nimport { to = @a; id = \"a#1\" }";
    let absent = format!("module \"m\" {{ source = \"./m\"; count = 0 }}{module}");
    assert!(!stack.plan(&absent).await.has_changes());
    let twice = format!(
        "module \"m\" {{ source = \"./m\" }}\nimport {{ to = module.m.@a; id = \"a#1\" }}{module}"
    );
    assert_mentions(stack.refusal(&twice, PlanOptions::new()).await, &["Duplicate import"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_is_imported_by_its_identity() {
    let stack = Stack::new();
    stack.cloud.create("a", "old");
    let text = r#"
        locals { name = "a" }
        object a { value = "new" }
        import { to = @a; identity = { name = local.name } }"#;
    let plan = stack.plan(text).await;
    let change = &plan.changes()[0];
    assert_eq!(change.import_id(), None);
    assert_eq!(change.import_identity(), Some(&Value::object([("name", Value::from("a"))])));
    assert_mentions(&plan, &["1 to import"]);
    let mut json = Vec::new();
    plan.write_json(&mut json).unwrap();
    assert_mentions(
        String::from_utf8(json).unwrap(),
        &[r#""importing":{"identity":{"name":"a"}}"#],
    );

    stack.run(&plan).await.unwrap();
    assert_eq!((&*stack.waves(), &*stack.stored().await), ("update a", "a=a#1"));
    assert!(!stack.plan(text).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn a_bad_identity_is_refused() {
    let stack = Stack::new();
    stack.cloud.create("a", "");
    for (identity, cause) in [
        ("{ name = \"other\" }", "non-existent"),
        ("\"a\"", "must be an object"),
        ("{ name = @b.id }", "must be known"),
        ("{ name = sensitive(\"a\") }", "sensitive"),
    ] {
        let text =
            format!("object a {{}}\nobject b {{}}\nimport {{ to = @a; identity = {identity} }}");
        assert_mentions(stack.refusal(&text, PlanOptions::new()).await, &[cause]);
    }
    let both = "import {\nto = sim_object.a\nid = \"a\"\nidentity = {}\n}";
    assert_mentions(opgraph::Config::parse(both).unwrap_err(), &["identity"]);
}
