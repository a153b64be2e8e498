//! A destroy or a refresh is not blocked by anything that it does not need.

use crate::support::{Stack, destroy, refresh_only};
use opgraph::provider::sim::Fault;

#[tokio::test(start_paused = true)]
async fn a_destroy_needs_no_lookup() {
    let (stack, text) =
        (Stack::new(), "lookup image {}\nobject server { rev = data.sim_lookup.image.id }");
    stack.cloud.create("image", "");
    stack.apply(text).await;
    stack.cloud.delete("image");
    assert_eq!(stack.apply_with(text, destroy()).await, "delete server#1");
    assert_eq!(stack.stored().await, "");
}

#[tokio::test(start_paused = true)]
async fn a_destroy_is_retried_though_a_for_each_comes_from_a_deleted_object() {
    let base = "object network {}\nobject cert { uses = [@network.id] }";
    let text = format!("{base}\nobject proof {{ for_each = toset([@cert.id]); name = \"proof\" }}");
    let stack = Stack::of(base).await;
    stack.apply(&text).await;
    stack.cloud.inject(Fault::Delete, "network");
    stack.run(&stack.plan_with(&text, destroy()).await).await.unwrap_err();
    stack.cloud.clear_faults();
    assert_eq!(stack.apply_with(&text, destroy()).await, "delete network#1");
}

#[tokio::test(start_paused = true)]
async fn a_destroy_needs_no_count_and_no_variable() {
    let text = r#"
        variable "unset" {}
        object network { value = var.unset }
        object queue {}
        object alarm { count = @queue.echo == "" ? 0 : 1 }"#;
    assert_eq!(
        Stack::of("object network {}").await.apply_with(text, destroy()).await,
        "delete network#1"
    );
}

#[tokio::test(start_paused = true)]
async fn a_refresh_needs_no_instance_that_is_yet_to_be_made() {
    let text = r#"
        token login {}
        object base { value = 1; secret_wo = ephemeral.sim_token.login.token }
        object disk { for_each = toset(["data"]) }
        module "user" { source = "./user"; disks = @disk }
        --- user
        variable "disks" { type = object({ data = object({ id = string }) }) }"#;
    let stack = Stack::of("object base { value = 1 }").await;
    stack.cloud.update("base", "drifted");
    assert_eq!(stack.apply_with(text, refresh_only()).await, "");
    assert!(stack.state().await.to_tfstate().contains("drifted"));
}

#[tokio::test(start_paused = true)]
async fn a_trigger_on_a_block_without_instances_fires_nothing() {
    let text =
        "object agent { count = 0 }\nobject gate { lifecycle { replace_triggered_by = [@agent] } }";
    assert_eq!(Stack::of(text).await.apply(text).await, "");
}

#[tokio::test(start_paused = true)]
async fn enabled_may_come_from_a_deprecated_output() {
    let text = r#"
        module "flags" { source = "./flags" }
        object extra { lifecycle { enabled = module.flags.wanted } }
        --- flags
        output "wanted" { value = true; deprecated = "Use another output." }"#;
    let stack = Stack::new();
    assert_eq!(stack.apply(text).await, "create extra");
    assert_eq!(stack.apply(&text.replace("true", "false")).await, "delete extra#1");
}

#[tokio::test(start_paused = true)]
async fn a_destroy_lists_the_unstored_outputs_that_follow_from_its_objects() {
    let text = r#"
        object a {}
        object never { count = 1 }
        data "sim_lookup" "gone" { name = "gone" }
        output "known" { value = @a.id }
        output "unmade" { value = @never[*].id }
        output "unread" { value = data.sim_lookup.gone.id }"#;
    let plan = Stack::of("object a {}").await.plan_with(text, destroy()).await;
    assert_eq!(
        plan.output_changes().iter().map(|output| output.name()).collect::<Vec<_>>(),
        ["known"]
    );
    assert!(plan.warnings().is_empty());
}
