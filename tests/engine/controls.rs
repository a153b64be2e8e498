//! Options and lifecycle settings that change what a plan does.

use crate::support::{Stack, actions, assert_mentions, destroy, refresh_only, summaries};
use opgraph::PlanOptions;
use opgraph::addr::Target;
use opgraph::plan::Reason;
use serde_json::json;

const CHAIN: &str = r#"
    object a {}
    object b { uses = [@a.id] }
    object c { uses = [@b.id] }
    object free { count = 2 }
    output "a" { value = @a.id }
    output "c" { value = @c.id }"#;

fn target(address: &str) -> Target {
    format!("sim_object.{address}").parse().unwrap()
}

async fn outputs(stack: &Stack) -> Vec<String> {
    stack.state().await.outputs().map(|(name, _)| name.to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_target_brings_in_what_it_depends_on() {
    let stack = Stack::new();
    let plan = stack
        .plan_with(CHAIN, PlanOptions::new().target(target("b")).target(target("free[1]")))
        .await;
    assert_eq!(summaries(plan.warnings()), ["The plan is partial"]);
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create a, create free1 | create b");
    assert_eq!(outputs(&stack).await, ["a"]);
    assert_eq!(stack.apply(CHAIN).await, "create c, create free0");
}

#[tokio::test(start_paused = true)]
async fn a_targeted_destroy_brings_in_what_depends_on_it() {
    let stack = Stack::of(CHAIN).await;
    assert_eq!(
        stack.apply_with(CHAIN, destroy().target(target("b"))).await,
        "delete c#1 | delete b#1"
    );
    assert_eq!(stack.stored().await, "a=a#1, free[0]=free0#1, free[1]=free1#1");
}

#[tokio::test(start_paused = true)]
async fn an_exclusion_takes_its_dependents_with_it() {
    let waves = Stack::new()
        .apply_with(CHAIN, PlanOptions::new().exclude(target("b")).exclude(target("free[0]")))
        .await;
    assert_eq!(waves, "create a, create free1");
}

#[tokio::test(start_paused = true)]
async fn an_exclusion_from_a_destroy_keeps_what_it_depends_on() {
    let stack = Stack::of(CHAIN).await;
    stack.apply_with(CHAIN, destroy().exclude(target("b"))).await;
    assert_eq!(stack.alive(), "a#1 b#1");
}

#[tokio::test(start_paused = true)]
async fn a_target_leaves_other_orphans_alone() {
    let stack = Stack::of("object a {}\nobject b {}").await;
    assert_eq!(stack.apply_with("", PlanOptions::new().target(target("a"))).await, "delete a#1");
    assert_eq!(stack.stored().await, "b=b#1");
}

#[tokio::test(start_paused = true)]
async fn options_that_contradict_each_other_are_refused() {
    let a = || "sim_object.a".parse().unwrap();
    let both = PlanOptions::new().target(target("a")).exclude(target("b"));
    for options in [both, destroy().replace(a()), refresh_only().refresh(false)] {
        assert_mentions(Stack::new().refusal(CHAIN, options).await, &["Incompatible plan options"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_is_replaced_on_request() {
    let stack = Stack::of(CHAIN).await;
    let replace = |address: &str| PlanOptions::new().replace(address.parse().unwrap());
    let plan = stack.plan_with(CHAIN, replace("sim_object.a")).await;
    assert_eq!(actions(&plan), "DeleteThenCreate a, Update b");
    assert_eq!(plan.changes()[0].reason(), Some(Reason::Requested));
    let plan = stack.plan_with(CHAIN, replace("sim_object.free")).await;
    assert_eq!((&*actions(&plan), summaries(plan.warnings())), ("", vec!["Nothing to replace"]));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_only_plan_records_drift_and_changes_no_object() {
    let text = "object a { value = 1 }\nobject b {}\noutput \"a\" { value = @a.value }";
    let stack = Stack::of(text).await;
    assert!(stack.cloud.update("a", "drifted") && stack.cloud.delete("b"));
    assert!(!stack.plan_with(text, PlanOptions::new().refresh(false)).await.has_changes());
    assert_eq!(actions(&stack.plan(text).await), "Update a, Create b");
    let plan = stack.plan_with(text, refresh_only()).await;
    assert_eq!((plan.drift().len(), plan.has_changes()), (2, true));
    assert_eq!(stack.stored().await, "a=a#1, b=b#1", "planning stores nothing");
    let report = stack.run(&plan).await.unwrap();
    assert_eq!((&*stack.waves(), &*stack.stored().await), ("", "a=a#1"));
    assert_eq!(report.state().output("a"), Some(&"drifted".into()));
}

#[tokio::test(start_paused = true)]
async fn prevent_destroy_refuses_a_delete_and_a_replacement() {
    let text = "object a { rev = 1; lifecycle { prevent_destroy = true } }";
    let stack = Stack::of(text).await;
    assert_mentions(stack.refusal(text, destroy()).await, &["prevent_destroy", "sim_object.a"]);
    assert_mentions(
        stack.refusal(&text.replace('1', "2"), PlanOptions::new()).await,
        &["prevent_destroy"],
    );
}

#[tokio::test(start_paused = true)]
async fn ignored_changes_are_kept_through_an_update() {
    let text = "object a { rev = 1; value = 1; lifecycle { ignore_changes = [rev] } }";
    let stack = Stack::of(text).await;
    assert_eq!(stack.apply(&text.replace('1', "2")).await, "update a");
    assert_eq!([stack.attribute("a#1", "rev"), stack.attribute("a#1", "value")], ["1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_trigger_fires_on_what_it_names() {
    let text = "
        object a { value = 1 }
        object any { lifecycle { replace_triggered_by = [@a] } }
        object by_id { lifecycle { replace_triggered_by = [@a.id] } }";
    let plan = Stack::of(text).await.plan(&text.replace('1', "2")).await;
    assert_eq!(actions(&plan), "Update a, DeleteThenCreate any");
}

#[tokio::test(start_paused = true)]
async fn for_each_values_may_be_unknown_but_its_keys_may_not() {
    let text = r#"
        object a {}
        object b { for_each = { x = @a.id }; value = each.value }
        module "m" { source = "./m"; for_each = { x = @a.id }; given = each.value }
        --- m
        variable "given" {}
        object c { value = var.given }"#;
    let stack = Stack::new();
    let refusal =
        stack.refusal(&text.replace("{ x = @a.id }", "toset([@a.id])"), PlanOptions::new()).await;
    assert_mentions(refusal, &["Invalid for_each argument", "known only after the apply"]);
    stack.apply(text).await;
    assert_eq!([stack.attribute("bx#1", "value"), stack.attribute("c#1", "value")], ["a#1", "a#1"]);
}

#[tokio::test(start_paused = true)]
async fn a_provider_instance_must_outlast_its_objects() {
    let text = |zones: &str, used: &str| {
        format!(
            "provider \"sim\" {{ alias = \"by\"; for_each = toset({zones}); zone = each.key }}
            object a {{ for_each = {used}; provider = sim.by[each.key] }}"
        )
    };
    let stack = Stack::of(&text(r#"["x", "y"]"#, "{ x = 1, y = 1 }")).await;
    assert_eq!(stack.cloud.objects()[1].zone.as_deref(), Some("y"));
    let refusal = stack.refusal(&text(r#"["x"]"#, "{ x = 1 }"), PlanOptions::new()).await;
    assert_mentions(refusal, &["Provider instance not present", "sim_object.a[\"y\"]"]);
    assert_eq!(stack.apply(&text(r#"["x", "y"]"#, "{ x = 1 }")).await, "delete ay#1");
}

#[tokio::test(start_paused = true)]
async fn instances_that_a_target_leaves_out_and_that_do_not_exist_are_no_part_of_their_block() {
    let text = r#"
        object a { count = 3 }
        object b { for_each = toset(["x", "y"]) }
        output "length" { value = length(@a[*].id) }
        output "keys" { value = keys(@b) }"#;
    // An instance before the targeted one keeps its place.
    for (address, length) in [("a[0]", 1), ("a[1]", 2)] {
        let stack = Stack::new();
        let options = PlanOptions::new().target(target(address)).target(target("b[\"y\"]"));
        stack.apply_with(text, options).await;
        assert_eq!(stack.output("length").await, Some(json!(length)));
        assert_eq!(stack.output("keys").await, Some(json!(["y"])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_splat_has_the_stored_values_of_instances_that_a_target_leaves_out() {
    let text = "object a { count = 2; value = \"old\" }\noutput \"all\" { value = @a[*].echo }";
    let stack = Stack::new();
    let first = || PlanOptions::new().target(target("a[0]"));
    stack.apply_with(text, first()).await;
    assert_eq!(stack.output("all").await, Some(json!(["echo:old"])));
    stack.apply(text).await;
    stack.apply_with(&text.replace("old", "new"), first()).await;
    assert_eq!(stack.output("all").await, Some(json!(["echo:new", "echo:old"])));
}

#[tokio::test(start_paused = true)]
async fn ignoring_a_list_of_blocks_by_a_name_ignores_the_whole_list() {
    let text = r#"
        resource "sim_firewall" "f" {
          name = "f"
          rule { port = 22 }
          lifecycle { ignore_changes = [rule["port"]] }
        }"#;
    assert_eq!(Stack::of(text).await.apply(&text.replace("22", "80")).await, "");
}
