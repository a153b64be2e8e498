//! The ordering rules, one by one. Waves show what did not wait as well as what did.

use crate::support::{CREATE_FIRST, Stack, actions, assert_mentions, config, destroy, outcomes};
use expect_test::expect;
use opgraph::PlanOptions;
use opgraph::provider::sim::{Fault, Operation};

#[tokio::test(start_paused = true)]
async fn rule_1_what_is_referred_to_is_made_first() {
    let text = r#"
        object a {}
        locals { a = @a.id }
        module "m" { source = "./m"; used = local.a }
        object c { uses = [module.m.id] }
        object d { depends_on = [@c] }
        object free {}
        --- m
        variable "used" {}
        object b { uses = [var.used] }
        output "id" { value = @b.id }"#;
    assert_eq!(
        Stack::new().apply(text).await,
        "create a, create free | create b | create c | create d"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_1_holds_through_a_resource_that_does_not_change() {
    let text = "object a { value = 1 }\nobject b { depends_on = [@a] }\nobject c { value = 1; uses = [@b.id] }";
    assert_eq!(Stack::of(text).await.apply(&text.replace('1', "2")).await, "update a | update c");
}

#[tokio::test(start_paused = true)]
async fn rule_1_a_literal_index_waits_for_that_instance_alone() {
    let text = "
        object a { count = 2; delay_ms = count.index * 100 }
        object one { uses = [@a[0].id] }
        object all { uses = [@a[0 + 0].id] }";
    assert_eq!(Stack::new().apply(text).await, "create a0, create a1 | create one | create all");
}

#[tokio::test(start_paused = true)]
async fn rule_1_a_failure_skips_its_dependents_and_nothing_else() {
    let stack = Stack::new();
    stack.cloud.inject(Fault::Create, "a");
    let text =
        "object a {}\nobject b { depends_on = [@a] }\nobject c {}\nobject d { uses = [@c.id] }";
    assert_eq!(
        outcomes(&stack.failure(text).await),
        "a create failed, b create skipped for a, c create succeeded, d create succeeded"
    );
    assert_eq!(stack.stored().await, "c=c#1, d=d#1");
}

#[tokio::test(start_paused = true)]
async fn rule_2_the_delete_comes_first_unless_the_object_is_create_first() {
    let text = format!("object a {{ rev = 1 }}\nobject b {{ rev = 1; {CREATE_FIRST} }}");
    let waves = Stack::of(&text).await.apply(&text.replace('1', "2")).await;
    assert_eq!(waves, "create b, delete a#1 | create a, delete b#1");
}

#[tokio::test(start_paused = true)]
async fn rule_2_a_failed_create_falls_back_and_a_half_made_one_does_not() {
    let (stack, text) =
        (Stack::of("object a {}").await, format!("object a {{ rev = 2; {CREATE_FIRST} }}"));
    stack.cloud.inject(Fault::Create, "a");
    stack.failure(&text).await;
    assert_eq!(stack.stored().await, "a=a#1");
    stack.cloud.clear_faults();
    stack.cloud.inject(Fault::Partial, "a");
    stack.failure(&text).await;
    assert_eq!(stack.stored().await, "a=a#2 tainted, a=a#1 deposed");
    stack.cloud.clear_faults();
    assert_eq!(stack.apply(&text).await, "create a | delete a#1, delete a#2");
}

#[tokio::test(start_paused = true)]
async fn rule_3_users_are_deleted_first_even_when_their_blocks_are_gone() {
    let text =
        "object a {}\nobject b { uses = [@a.id] }\nobject c { depends_on = [@b] }\nobject free {}";
    let expected = "delete c#1, delete free#1 | delete b#1 | delete a#1";
    assert_eq!(Stack::of(text).await.apply_with(text, destroy()).await, expected);
    assert_eq!(Stack::of(text).await.apply("").await, expected);
}

#[tokio::test(start_paused = true)]
async fn rule_4_a_delete_precedes_the_changes_that_it_is_linked_to() {
    let text = "object a {}\nobject b { uses = [@a.id] }";
    assert_eq!(
        Stack::of(text).await.apply("object a { value = 2 }").await,
        "delete b#1 | update a"
    );
    assert_eq!(Stack::of(text).await.apply("object b {}").await, "delete a#1 | update b");
}

#[tokio::test(start_paused = true)]
async fn rule_4_a_create_first_delete_follows_them() {
    let text = format!("object a {{ rev = 1; {CREATE_FIRST} }}\nobject b {{ uses = [@a.id] }}");
    assert_eq!(
        Stack::of(&text).await.apply(&text.replace('1', "2")).await,
        "create a | update b | delete a#1"
    );
    let text = format!("object a {{}}\nobject b {{ uses = [@a.id]; {CREATE_FIRST} }}");
    assert_eq!(
        Stack::of(&text).await.apply("object a { value = 2 }").await,
        "update a | delete b#1"
    );
}

#[tokio::test(start_paused = true)]
async fn create_first_is_inherited_by_what_a_block_reaches() {
    let text = format!("object a {{ rev = 1 }}\nobject b {{ rev = @a.id; {CREATE_FIRST} }}");
    let waves = Stack::of(&text).await.apply(&text.replace('1', "2")).await;
    assert_eq!(waves, "create a | create b | delete b#1 | delete a#1");
}

#[tokio::test(start_paused = true)]
async fn rule_5_instances_of_a_module_do_not_order_each_other() {
    let text = r#"
        module "m" { source = "./m"; count = 2; n = count.index }
        --- m
        variable "n" {}
        object a { name = "a${var.n}"; delay_ms = var.n * 100 }
        object b { name = "b${var.n}"; delay_ms = var.n * 100; uses = [@a.id] }"#;
    let stack = Stack::new();
    assert_eq!(stack.apply(text).await, "create a0, create a1 | create b0 | create b1");
    assert_eq!(
        stack.apply_with(text, destroy()).await,
        "delete b0#1, delete b1#1 | delete a0#1 | delete a1#1"
    );
}

#[tokio::test(start_paused = true)]
async fn rule_6_nothing_is_deleted_whose_replacement_cannot_be_planned() {
    for lifecycle in ["lifecycle {}", CREATE_FIRST, "lifecycle { destroy = false }"] {
        let stack = Stack::of("object a {}").await;
        let plan = stack.plan(&format!("object a {{ rev = 2; {lifecycle} }}")).await;
        stack.cloud.inject(Fault::Plan, "a");
        stack.run(&plan).await.unwrap_err();
        assert_eq!((&*stack.alive(), &*stack.stored().await), ("a#1", "a=a#1"), "{lifecycle}");
    }
}

const INNER: &str = r#"
    object cluster {}
    provider "sim" { alias = "inner"; zone = @cluster.id }
    object pod { provider = sim.inner }"#;

#[tokio::test(start_paused = true)]
async fn rule_7_a_provider_opens_after_its_sources_and_they_go_last() {
    let stack = Stack::new();
    assert_eq!(stack.apply(INNER).await, "create cluster | create pod");
    assert_eq!(stack.cloud.objects()[1].zone.as_deref(), Some("cluster#1"));
    assert_eq!(stack.apply_with(INNER, destroy()).await, "delete pod#1 | delete cluster#1");
    assert_eq!(
        stack.cloud.log()[stack.end_of(Operation::Delete, "pod")].zone.as_deref(),
        Some("cluster#1")
    );
}

#[tokio::test(start_paused = true)]
async fn rule_7_a_provider_closes_after_its_last_call_while_others_work_on() {
    let stack =
        Stack::of(&format!("{INNER}\nobject slow {{ delay_ms = 100; depends_on = [@pod] }}")).await;
    let is_inner_end = |entry: &opgraph::provider::sim::LogEntry| {
        entry.operation == Operation::ShutDown && entry.zone.is_some()
    };
    let closed = stack.cloud.log().iter().position(is_inner_end).unwrap();
    assert!(
        (stack.end_of(Operation::Create, "pod")..stack.end_of(Operation::Create, "slow"))
            .contains(&closed)
    );
}

#[tokio::test(start_paused = true)]
async fn rule_8_a_token_closes_after_its_users_and_before_its_provider() {
    let text = r#"
        token t {}
        provider "sim" { alias = "inner"; token = ephemeral.sim_token.t.token }
        object direct { secret_wo = ephemeral.sim_token.t.token }
        object indirect { provider = sim.inner; delay_ms = 50 }
        object unrelated { delay_ms = 100 }"#;
    for fault in [None, Some(Fault::Create), Some(Fault::Panic)] {
        let stack = Stack::new();
        let plan = stack.plan(text).await;
        if let Some(fault) = fault {
            stack.cloud.inject(fault, "direct");
        }
        assert_eq!(stack.run(&plan).await.is_ok(), fault.is_none());
        let calls = [
            (Operation::Create, "indirect"),
            (Operation::Close, "t"),
            (Operation::Create, "unrelated"),
        ];
        assert!(calls.map(|(operation, name)| stack.end_of(operation, name)).is_sorted());
        assert_mentions(stack.alive(), &["indirect#1"]);
    }
}

#[tokio::test(start_paused = true)]
async fn rule_9_what_nothing_needs_is_pruned() {
    let text = format!(
        "{INNER}\ntoken t {{}}\nlocals {{ unused = @a.id }}\nobject a {{ value = 1 }}
        object b {{ secret_wo = ephemeral.sim_token.t.token }}"
    );
    let stack = Stack::of(&text).await;
    let plan = stack.plan(&text.replace('1', "2")).await;
    assert!(!plan.graph().to_string().contains("local.unused"), "{}", plan.graph());
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.waves(), "update a");
    assert!(
        stack.cloud.log().iter().all(|entry| entry.zone.is_none()),
        "the inner provider was opened"
    );
    stack.cloud.inject(Fault::Open, "t");
    assert_eq!(stack.plan_with(&text, destroy()).await.warnings().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn rule_10_a_read_waits_for_what_it_names_directly() {
    let text = r#"
        object a { value = 1 }
        locals { name = @a.name }
        lookup direct { name = @a.name }
        lookup named { name = "a"; depends_on = [@a] }
        lookup indirect { name = local.name }"#;
    let stack = Stack::of("object a { value = 1 }").await;
    assert_eq!(actions(&stack.plan(text).await), "");
    let plan = stack.plan(&text.replace('1', "2")).await;
    assert_eq!(actions(&plan), "Read data.sim_lookup.direct, Read data.sim_lookup.named, Update a");
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.waves(), "update a | lookup a, lookup a");
}

#[tokio::test(start_paused = true)]
async fn rule_10_reaches_through_a_module_and_defers_a_token() {
    let text = r#"
        object a {}
        token t { depends_on = [@a] }
        object b { secret_wo = ephemeral.sim_token.t.token }
        module "m" { source = "./m"; depends_on = [@b] }
        --- m
        lookup b {}"#;
    let stack = Stack::new();
    stack.engine.plan(&config(text), PlanOptions::new()).await.unwrap();
    assert_eq!(stack.waves(), "");
    assert_eq!(stack.apply(text).await, "create a | open t | create b | lookup b");
}

#[tokio::test(start_paused = true)]
async fn rule_11_checks_run_last_and_no_module_waits_for_them() {
    let text = r#"
        module "first" { source = "./m"; name = "first" }
        module "second" { source = "./m"; name = "second"; depends_on = [module.first] }
        --- m
        variable "name" {}
        object a { name = var.name }
        check "up" {
          lookup status {}
          assert { condition = data.sim_lookup.status.id != ""; error_message = "It is down." }
        }"#;
    let stack = Stack::new();
    stack.cloud.create("status", "");
    assert_eq!(
        stack.apply(text).await,
        "create first | create second | lookup status, lookup status"
    );
}

#[tokio::test(start_paused = true)]
async fn a_cycle_of_references_is_reported_with_its_path() {
    let text = "object a { value = local.x }\nlocals { x = @b.id }\nobject b { depends_on = [@a] }";
    expect![[r#"
        Error: Cycle of references
         --> main.tf:5:14
          |
        5 | locals { x = sim_object.b.id }
          |              ^^^^^^^^^^^^^^^
          Nothing here can come first:
            local.x refers to sim_object.b (main.tf line 5: sim_object.b.id)
            sim_object.b refers to sim_object.a (main.tf line 8: sim_object.a)
            sim_object.a refers to local.x (main.tf line 3: local.x)"#]]
    .assert_eq(&Stack::new().refusal(text, PlanOptions::new()).await);
}

#[tokio::test(start_paused = true)]
async fn a_cycle_is_found_through_modules_and_providers() {
    let through_module = r#"
        module "m" { source = "./m"; given = module.m.back }
        --- m
        variable "given" {}
        output "back" { value = var.given }"#;
    let refusal = Stack::new().refusal(through_module, PlanOptions::new()).await;
    assert_mentions(
        refusal,
        &["Cycle", "module.m.var.given refers to module.m.output.back", "m/main.tf line 2"],
    );
    let through_provider = "provider \"sim\" { zone = @a.id }\nobject a {}";
    assert_mentions(
        Stack::new().refusal(through_provider, PlanOptions::new()).await,
        &["Cycle", "sim_object.a"],
    );
}

#[tokio::test(start_paused = true)]
async fn rule_1_holds_through_a_module_with_no_instances() {
    let text = r#"
        object a {}
        module "m" { source = "./m"; count = 0; used = @a.id }
        object b { value = length(module.m) }
        --- m
        variable "used" {}
        output "id" { value = var.used }"#;
    assert_eq!(Stack::new().apply(text).await, "create a | create b");
}

#[tokio::test(start_paused = true)]
async fn a_destroy_keeps_a_stored_dependency_that_the_configuration_has_reversed() {
    let stack = Stack::of("object a {}\nobject b { depends_on = [@a] }").await;
    let reversed = "object a { depends_on = [@b] }\nobject b {}";
    assert_eq!(stack.apply_with(reversed, destroy()).await, "delete b#1 | delete a#1");
}

#[tokio::test(start_paused = true)]
async fn rule_3_follows_a_dependency_that_has_moved() {
    let stack = Stack::of("object a {}\nobject user { uses = [@a.id] }").await;
    let text = "object b { rev = 2 }\nmoved { from = @a; to = @b }";
    assert_eq!(stack.apply(text).await, "delete user#1 | delete a#1 | create b");
}

#[tokio::test(start_paused = true)]
async fn depends_on_that_names_one_output_waits_for_that_output_alone() {
    for repetition in [r#"; for_each = toset(["only"])"#, "; count = 1", ""] {
        let text = format!(
            r#"object space {{ depends_on = [module.app.role] }}
            module "app" {{ source = "./app"; space = @space.id{repetition} }}
            --- app
            variable "space" {{}}
            object role {{}}
            object release {{ uses = [var.space] }}
            output "role" {{ value = @role.id }}"#
        );
        let waves = Stack::new().apply(&text).await;
        assert_eq!(waves, "create role | create space | create release", "{repetition}");
        let whole = text.replace("module.app.role", "module.app");
        assert_mentions(Stack::new().refusal(&whole, PlanOptions::new()).await, &["Cycle"]);
    }
}

const REVERSED: &str = "
    object db { uses = [@app.id] }
    object app { rev = 2; lifecycle { create_before_destroy = true } }";

/// The deposed `app#1` uses `db#1`, which uses the current `app#2`.
async fn with_reversed_deposed_object() -> Stack {
    let before = format!("object db {{}}\nobject app {{ uses = [@db.id]; {CREATE_FIRST} }}");
    let stack = Stack::of(&before).await;
    stack.cloud.set_refuse_in_use(true);
    stack.cloud.inject(Fault::Delete, "app");
    stack.failure(REVERSED).await;
    stack.cloud.clear_faults();
    assert_eq!(stack.stored().await, "app=app#2, app=app#1 deposed, db=db#1");
    stack
}

#[tokio::test(start_paused = true)]
async fn a_deposed_object_goes_before_what_it_used_though_that_dependency_is_reversed() {
    for (text, options) in [(REVERSED, destroy()), ("", PlanOptions::new())] {
        let waves = with_reversed_deposed_object().await.apply_with(text, options).await;
        assert_eq!(waves, "delete app#1 | delete db#1 | delete app#2", "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deposed_object_with_a_reversed_dependency_goes_in_the_next_apply() {
    assert_eq!(with_reversed_deposed_object().await.apply(REVERSED).await, "delete app#1");
}
