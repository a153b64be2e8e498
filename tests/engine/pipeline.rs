//! An instance waits for the instances that it reads.

use crate::support::{CREATE_FIRST, Stack, assert_mentions, outcomes};
use opgraph::PlanOptions;
use opgraph::provider::sim::{Fault, Operation};

fn pipelined() -> PlanOptions {
    PlanOptions::new().pipeline(true)
}

/// The second disk is slow.
const DISKS: &str = "object disk { count = 2; delay_ms = count.index * 500 }\n";
const IN_LANES: &str = "create disk0, create disk1 | create host0 | create host1";
const AFTER_ALL: &str = "create disk0, create disk1 | create host0, create host1";

async fn waves(arguments: &str) -> String {
    let text = format!("{DISKS}object host {{ count = 2; {arguments} }}");
    Stack::new().apply_with(&text, pipelined()).await
}

#[tokio::test(start_paused = true)]
async fn a_known_key_means_one_instance() {
    for uses in [
        "[@disk[count.index].id]",
        "[@disk[tostring(count.index)].id]",
        "[try(@disk[count.index].id, \"none\")]",
        "[for n in [count.index] : @disk[n].id]",
        "flatten([for row in [[count.index]] : [for n in row : @disk[n].id]])",
        "[for n in [7] : @disk[count.index].id]",
    ] {
        assert_eq!(waves(&format!("uses = {uses}")).await, IN_LANES, "{uses}");
    }
}

#[tokio::test(start_paused = true)]
async fn all_else_means_the_whole() {
    for arguments in [
        "uses = [element(@disk[*].id, count.index)]",
        "uses = [@disk[count.index].id]; depends_on = [@disk]",
        "uses = [@disk[@disk[0].id == \"\" ? 1 : count.index].id]",
        "uses = [@disk[sensitive(count.index)].id]",
        "uses = [try(@disk[count.index + 2].id, @disk[0].id)]",
        "uses = [for n in (@disk[0].id == \"\" ? [] : [count.index]) : @disk[n].id]",
    ] {
        assert_eq!(waves(arguments).await, AFTER_ALL, "{arguments}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_off_unless_asked_for() {
    let text = format!("{DISKS}object host {{ count = 2; uses = [@disk[count.index].id] }}");
    assert_eq!(Stack::new().apply(&text).await, AFTER_ALL);
    assert_mentions(Stack::new().plan_with(&text, pipelined()).await, &["Pipelined:"]);
}

#[tokio::test(start_paused = true)]
async fn a_lane_passes_through_the_arguments_and_outputs_of_modules() {
    let text = r#"
        locals { delays = { a = 0, b = 500 } }
        object disk { for_each = local.delays; delay_ms = each.value }
        module "host" { source = "./m"; for_each = local.delays; key = each.key; disk = @disk[each.key].id }
        object record { for_each = local.delays; uses = [module.host[each.key].id] }
        --- m
        variable "key" {}
        variable "disk" {}
        object host { name = "host${var.key}"; uses = [var.disk] }
        output "id" { value = @host.id }"#;
    assert_eq!(
        Stack::new().apply_with(text, pipelined()).await,
        "create diska, create diskb | create hosta | create recorda | create hostb | create recordb"
    );
}

#[tokio::test(start_paused = true)]
async fn order_passes_through_an_instance_that_does_not_change() {
    let text = |value: u32| {
        format!(
            "object disk {{ count = 2; value = {value}; delay_ms = count.index * 500 }}
            object mount {{ count = 2; value = @disk[count.index].name }}
            object host {{ count = 2; value = \"{value}${{@mount[count.index].name}}\" }}
            object all {{ value = {value}; depends_on = [@mount] }}"
        )
    };
    let stack = Stack::of(&text(1)).await;
    assert_eq!(
        stack.apply_with(&text(2), pipelined()).await,
        "update disk0, update disk1 | update host0 | update all, update host1"
    );
}

#[tokio::test(start_paused = true)]
async fn what_only_the_apply_evaluates_is_waited_for_too() {
    let text = format!(
        "{DISKS}object spare {{ count = 2; delay_ms = 900 }}
        object host {{ count = 2; value = try(tonumber(@disk[count.index].id), @spare[count.index].id) }}"
    );
    let stack = Stack::new();
    stack.apply_with(&text, pipelined()).await;
    assert_eq!(stack.attribute("host0#1", "value"), "spare0#1");
}

#[tokio::test(start_paused = true)]
async fn a_failure_stops_one_lane_and_resuming_finishes_it() {
    let text = format!("{DISKS}object host {{ count = 2; uses = [@disk[count.index].id] }}");
    let stack = Stack::new();
    let plan = stack.plan_with(&text, pipelined()).await;
    stack.cloud.inject(Fault::Create, "disk0");
    assert_eq!(
        outcomes(&stack.run(&plan).await.unwrap_err()),
        "disk[0] create failed, disk[1] create succeeded, \
         host[0] create skipped for disk[0], host[1] create succeeded"
    );
    stack.cloud.clear_faults();
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create disk0 | create host0");
}

#[tokio::test(start_paused = true)]
async fn deletes_keep_their_order() {
    for lifecycle in ["value = null", CREATE_FIRST] {
        let text = |rev: u32| {
            format!(
                "object disk {{ count = 2; rev = {rev}; {lifecycle} }}
                object host {{ count = 2; rev = @disk[count.index].id; delay_ms = count.index * 500; {lifecycle} }}"
            )
        };
        let stack = Stack::of(&text(1)).await;
        stack.apply_with(&text(2), pipelined()).await;
        let last_host = stack.end_of(Operation::Delete, "host1");
        assert!(last_host < stack.end_of(Operation::Delete, "disk0"), "{}", stack.waves());
    }
}

/// Random lanes between random blocks, of which a random part changes.
#[tokio::test(start_paused = true)]
async fn a_pipelined_apply_ends_where_a_plain_one_does() {
    for seed in 0..40 {
        let text = |release: u64| {
            let mut shape = fastrand::Rng::with_seed(seed);
            let mut edits = fastrand::Rng::with_seed(seed * 2 + release);
            let mut text = String::new();
            for block in 0..5 {
                let mut uses = Vec::new();
                for earlier in (0..block).filter(|_| shape.bool()).collect::<Vec<_>>() {
                    uses.push(match shape.u8(..4) {
                        0 => format!("@b{earlier}x[count.index].id"),
                        1 => format!("@b{earlier}x[(count.index + 1) % 3].id"),
                        2 => format!("[for n in range(count.index) : @b{earlier}x[n].id]"),
                        _ => format!("@b{earlier}x[*].id"),
                    });
                }
                text += &format!(
                    "object b{block}x {{ count = 3; rev = [{}, {}, 0][count.index]; uses = flatten([{}]); {} }}\n",
                    edits.u8(..2),
                    edits.u8(..2),
                    uses.join(", "),
                    if shape.u8(..4) == 0 { CREATE_FIRST } else { "value = null" },
                );
            }
            text
        };
        let plain = Stack::of(&text(0)).await;
        plain.apply(&text(1)).await;
        let lanes = Stack::new();
        lanes.cloud.set_jitter(seed, std::time::Duration::from_millis(50));
        for release in 0..2 {
            lanes.apply_with(&text(release), pipelined()).await;
        }
        assert_eq!(lanes.stored().await, plain.stored().await, "seed {seed}");
        assert!(!lanes.plan(&text(1)).await.has_changes(), "seed {seed}");
    }
}
