//! What plans say of drift, and of what earlier applies left behind.

use crate::support::{Stack, explain, json};
use expect_test::expect;
use opgraph::plan::Mode;
use opgraph::provider::sim::Fault;
use opgraph::{ApplyOptions, PlanOptions};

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
              - echo  = "echo:1" -> null
              - id    = "undone#1" -> null
              - name  = "undone" -> null
              - value = "1" -> null
            }

        Note: 1 object that this plan leaves alone changed since the last apply. A refresh-only plan shows how.

        Actions are marked with these symbols:
          + create

        The following actions will be performed:

          # sim_object.undone will be created
          + resource "sim_object" "undone" {
              + echo  = (known after apply)
              + id    = (known after apply)
              + name  = "undone"
              + value = "1"
            }

        Plan: 1 to add, 0 to change, 0 to destroy.
    "#]].assert_eq(&plan.to_string());
    assert_eq!(json(&plan)["resource_drift"].as_array().unwrap().len(), 2);
    expect![[r#"
        Note: objects have changed since the last apply:

          # sim_object.ignored has changed
          ~ resource "sim_object" "ignored" {
              ~ echo  = "echo:" -> "echo:2"
                id    = "ignored#1"
                name  = "ignored"
              + value = "2"
            }

          # sim_object.undone has been deleted
          - resource "sim_object" "undone" {
              - echo  = "echo:1" -> null
              - id    = "undone#1" -> null
              - name  = "undone" -> null
              - value = "1" -> null
            }

        Applying this plan records that in the state, and changes no real object.
    "#]]
    .assert_eq(
        &stack.plan_with(config, PlanOptions::new().mode(Mode::RefreshOnly)).await.to_string(),
    );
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
              - echo = "echo:" -> null
              - id   = "old#1" -> null
              - name = "old" -> null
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
async fn drift_is_shown_where_a_change_refers_to_it() {
    let config = r#"
        resource "sim_object" "source" {
          name  = "source"
          value = "old"
          lifecycle { ignore_changes = [value] }
        }
        resource "sim_object" "copy" {
          name  = "copy"
          value = sim_object.source.value
        }"#;
    let stack = Stack::applied(config).await;
    stack.cloud.update("source", "new");
    let text = stack.plan(config).await.to_string();
    assert!(text.contains("# sim_object.source has changed"), "{text}");
}
