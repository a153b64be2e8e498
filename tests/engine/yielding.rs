//! Changes whose ordering rules form a cycle. Each class of edge yields in its turn, and only there.

use crate::support::{CREATE_FIRST, Stack, summaries};
use opgraph::provider::sim::Fault;

/// The waves of a change that gives no warning, on a cloud that refuses to delete what is in use.
async fn change(before: &str, after: &str) -> String {
    let stack = Stack::of(before).await;
    stack.cloud.set_refuse_in_use(true);
    let plan = stack.plan(after).await;
    assert_eq!(summaries(plan.warnings()), [""; 0]);
    stack.run(&plan).await.unwrap();
    let waves = stack.waves();
    assert!(!stack.plan(after).await.has_changes());
    waves
}

#[tokio::test(start_paused = true)]
async fn rule_6_yields_when_the_replacement_waits_for_another_change() {
    let text = "object a { rev = 1 }\nobject b { rev = @a.id; uses = [@a.id] }";
    assert_eq!(
        change(text, &text.replace('1', "2")).await,
        "delete b#1 | delete a#1 | create a | create b"
    );
}

#[tokio::test(start_paused = true)]
async fn a_new_dependency_yields_to_a_stored_one() {
    let before = "object a {}\nobject b { uses = [@a.id] }";
    let after = "object a { rev = 2; uses = [@b.id] }\nobject b { rev = 2 }";
    assert_eq!(change(before, after).await, "delete b#1 | delete a#1 | create b | create a");
}

#[tokio::test(start_paused = true)]
async fn a_new_dependency_holds_where_it_closes_no_cycle() {
    let after = "object a { rev = 2 }\nobject b { rev = 2; uses = [@a.id] }";
    assert_eq!(
        change("object a {}\nobject b {}", after).await,
        "delete b#1 | delete a#1 | create a | create b"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_4_yields_across_providers() {
    let kept =
        "object cluster { value = 1 }\nprovider \"sim\" { alias = \"inner\"; zone = @cluster.id }";
    let before = format!(
        "{kept}\nobject pod {{ provider = sim.inner }}\nobject disk {{ uses = [@cluster.id] }}"
    );
    // The delete of the disk is on no cycle, so it still comes before the update.
    assert_eq!(
        change(&before, &kept.replace('1', "2")).await,
        "delete disk#1 | update cluster | delete pod#1"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_4_yields_to_rule_3_across_providers() {
    let kept =
        "object cluster { value = 1 }\nprovider \"sim\" { alias = \"inner\"; zone = @cluster.id }";
    let before = format!(
        "{kept}\nobject node {{ uses = [@cluster.id] }}\nobject pod {{ provider = sim.inner; uses = [@node.id] }}"
    );
    assert_eq!(
        change(&before, &kept.replace('1', "2")).await,
        "update cluster | delete pod#1 | delete node#1"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_4_yields_when_create_first_is_added_and_a_dependency_removed() {
    let before = "object firewall {}\nobject pool { uses = [@firewall.id] }";
    let after = format!("object pool {{ rev = 2; {CREATE_FIRST} }}");
    assert_eq!(change(before, &after).await, "create pool | delete pool#1 | delete firewall#1");
}

#[tokio::test(start_paused = true)]
async fn rule_4_yields_when_a_create_first_user_goes_and_its_base_is_replaced() {
    let before =
        format!("object cert {{}}\nobject listener {{ uses = [@cert.id]; {CREATE_FIRST} }}");
    assert_eq!(
        change(&before, "object cert { rev = 2 }").await,
        "delete listener#1 | delete cert#1 | create cert"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_3_yields_last_and_with_a_warning() {
    let stack =
        Stack::of("object a {}\nobject b { uses = [@a.id] }\nobject c { uses = [@b.id] }").await;
    // A reversal that fails leaves each of the two with the other among its stored dependencies.
    stack.cloud.inject(Fault::Delete, "b");
    stack.failure("object a { rev = 2; uses = [@b.id] }\nobject b { rev = 2 }\nobject c {}").await;
    stack.cloud.clear_faults();
    let plan = stack.plan("").await;
    assert_eq!(
        summaries(plan.warnings()),
        ["An object may be deleted before one that depends on it"]
    );
    stack.run(&plan).await.unwrap();
    let either = ["delete c#1 | delete b#1 | delete a#1", "delete c#1 | delete a#1 | delete b#1"];
    assert!(either.contains(&&*stack.waves()), "{}", stack.waves());
}

#[tokio::test(start_paused = true)]
async fn a_module_may_be_given_its_own_output() {
    let text = r#"
        module "m" { source = "./m"; for_each = toset(["a", "b"]); key = each.key; target = module.m[each.key].group }
        --- m
        variable "key" {}
        variable "target" {}
        object group { name = "group-${var.key}" }
        object user { name = "user-${var.key}"; uses = [var.target] }
        output "group" { value = @group.id }"#;
    assert_eq!(
        change("", text).await,
        "create group-a, create group-b | create user-a, create user-b"
    );
}
