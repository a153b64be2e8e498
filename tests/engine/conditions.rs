//! Conditions, checks, provisioners, and providers that break their word.

use crate::support::{Stack, assert_mentions, destroy, outcomes, summaries};
use opgraph::PlanOptions;
use opgraph::provider::sim::Fault;

/// An object `b` with a condition, between an `a` and a `c`.
fn guarded(kind: &str, condition: &str) -> String {
    format!(
        "object a {{}}
        object c {{ depends_on = [@b] }}
        resource \"sim_object\" \"b\" {{
          name = \"b\"
          lifecycle {{
            {kind} {{ condition = {condition}; error_message = \"Not so.\" }}
          }}
        }}"
    )
}

#[tokio::test(start_paused = true)]
async fn a_condition_that_is_known_fails_the_plan() {
    for (kind, condition) in
        [("precondition", "@a.name == \"\""), ("postcondition", "self.name == \"\"")]
    {
        let refusal = Stack::new().refusal(&guarded(kind, condition), PlanOptions::new()).await;
        assert_mentions(refusal, &[kind, "Not so.", "sim_object.b"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_precondition_that_fails_in_the_apply_prevents_the_change() {
    let error = Stack::new().failure(&guarded("precondition", "@a.id == \"other\"")).await;
    assert_eq!(outcomes(&error), "a create succeeded, b create failed, c create skipped for b");
}

#[tokio::test(start_paused = true)]
async fn a_postcondition_that_fails_keeps_the_object_and_skips_its_dependents() {
    let (stack, text) = (Stack::new(), guarded("postcondition", "self.id == \"other\""));
    assert_mentions(stack.failure(&text).await, &["Not so."]);
    assert_eq!(stack.stored().await, "a=a#1, b=b#1");
    assert_eq!(stack.apply_with(&text, destroy()).await, "delete a#1, delete b#1");
}

#[tokio::test(start_paused = true)]
async fn the_condition_of_an_unchanged_object_is_checked_in_the_apply() {
    let stack = Stack::of("object b {}").await;
    assert_mentions(
        stack.failure(&guarded("precondition", "@a.id == \"other\"")).await,
        &["Not so."],
    );
    assert_eq!(stack.alive(), "a#1 b#1");
}

#[tokio::test(start_paused = true)]
async fn a_validation_of_a_late_value_stops_the_module() {
    let text = r#"
        object a {}
        module "m" { source = "./m"; given = @a.id }
        --- m
        variable "given" {
          validation { condition = var.given == "other"; error_message = "Not so." }
        }
        object b { value = var.given }"#;
    let error = Stack::new().failure(text).await;
    assert_eq!(
        outcomes(&error),
        "a create succeeded, module.m.b create skipped for module.m.var.given"
    );
}

#[tokio::test(start_paused = true)]
async fn a_check_only_warns() {
    let text = r#"
        object a {}
        check "wrong" {
          assert { condition = @a.id == "other"; error_message = "Not so." }
        }
        check "unread" {
          lookup absent {}
          assert { condition = data.sim_lookup.absent.id != ""; error_message = "Never said." }
        }"#;
    let stack = Stack::new();
    let report = stack.run(&stack.plan(text).await).await.unwrap();
    assert_eq!(
        summaries(report.diagnostics()),
        ["Check block assertion failed", "no object is named absent"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_provider_is_held_to_its_plan() {
    let (stack, text) = (Stack::new(), "object a { value = 1 }");
    let plan = stack.plan(text).await;
    stack.cloud.inject(Fault::Waver, "a");
    assert_mentions(stack.run(&plan).await.unwrap_err(), &["fault in the provider", "value"]);
    assert_eq!(stack.alive(), "");
    stack.cloud.clear_faults();
    stack.cloud.inject(Fault::Lie, "a");
    assert_mentions(stack.failure(text).await, &["inconsistent result", "value"]);
    assert_eq!(stack.stored().await, "a=a#1 tainted");
}

#[tokio::test]
async fn provisioners_run_after_a_create_and_before_a_delete() {
    let text = r#"
        resource "sim_object" "a" {
          name = "a"
          rev  = 1
          provisioner "local-exec" { command = "echo made ${self.id} >> log" }
          provisioner "local-exec" { when = destroy; command = "echo gone ${self.id} >> log" }
        }
        object b { uses = [@a.id]; provisioner "local-exec" { command = "echo then b >> log" } }"#;
    let dir = tempfile::tempdir().unwrap();
    let stack = Stack::new().with(|engine| engine.base_dir(dir.path()));
    stack.apply(text).await;
    stack.apply(&text.replace('1', "2")).await;
    stack.apply_with(text, destroy()).await;
    let log = std::fs::read_to_string(dir.path().join("log")).unwrap();
    assert_eq!(log, "made a#1\nthen b\ngone a#1\nmade a#2\ngone a#2\n");
}

#[tokio::test]
async fn a_failed_provisioner_taints_a_new_object_and_keeps_an_old_one() {
    let text = |extra: &str| {
        format!(
            "resource \"sim_object\" \"a\" {{
              name = \"a\"
              provisioner \"local-exec\" {{ command = \"echo oops && exit 3\"; {extra} }}
            }}"
        )
    };
    let stack = Stack::new();
    assert_mentions(stack.failure(&text("when = create")).await, &["oops", "exited with status 3"]);
    assert_eq!(stack.stored().await, "a=a#1 tainted");
    stack.apply(&text("on_failure = continue")).await;
    stack.run(&stack.plan_with(&text("when = destroy"), destroy()).await).await.unwrap_err();
    assert_eq!((&*stack.alive(), &*stack.stored().await), ("a#2", "a=a#2"));
}
