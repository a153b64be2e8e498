//! The opcodes that each kind of change is lowered to.

use crate::support::{CREATE_FIRST, Stack, config};
use expect_test::{Expect, expect};
use opgraph::provider::sim::Fault;
use opgraph::{Plan, PlanOptions};

fn listing(plan: &Plan) -> String {
    let text = plan
        .graph()
        .to_string()
        .replace("provider[\"registry.opentofu.org/hashicorp/sim\"]", "sim");
    let keys = plan.changes().iter().filter_map(|change| change.address().deposed());
    keys.fold(text, |text, key| text.replace(&key.to_string(), "KEY"))
}

/// Also checks that saving keeps the listing, and that the graph runs and leaves nothing to do.
async fn check_on(stack: Stack, text: &str, expected: Expect) {
    let plan = stack.engine.plan(&config(text), PlanOptions::new()).await.unwrap();
    expected.assert_eq(&listing(&plan));
    assert_eq!(listing(&Plan::from_bytes(&plan.to_bytes()).unwrap()), listing(&plan));
    stack.run(&plan).await.unwrap();
    assert!(!stack.plan(text).await.has_changes());
}

async fn check(before: &str, after: &str, expected: Expect) {
    check_on(Stack::of(before).await, after, expected).await;
}

#[tokio::test(start_paused = true)]
async fn no_change() {
    check("object a {}", "object a {}", expect![""]).await;
}

#[tokio::test(start_paused = true)]
async fn create() {
    check(
        "",
        "object a {}",
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; create sim_object.a
        %4 = close_provider(%0) after %3 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn update() {
    check(
        "object a {}",
        "object a { value = 2 }",
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = prior sim_object.a
        %3 = final_plan(%0, %1, %2)
        %4 = apply(%0, %3)  ; update sim_object.a
        %5 = close_provider(%0) after %4 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn delete() {
    check(
        "object a {}",
        "",
        expect![[r#"
        %0 = open_provider sim
        %1 = prior sim_object.a
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; delete sim_object.a
        %4 = close_provider(%0) after %3 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn delete_then_create() {
    check(
        "object a {}",
        "object a { rev = 2 }",
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = prior sim_object.a
        %3 = final_plan(%0, %1)
        %4 = final_plan(%0, %2)
        %5 = apply(%0, %4) after %3 [planned-first]  ; delete sim_object.a
        %6 = apply(%0, %3) after %5 [replacement]  ; create sim_object.a
        %7 = close_provider(%0) after %5 [provider], %6 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn create_then_delete() {
    check(
        "object a {}",
        &format!("object a {{ rev = 2; {CREATE_FIRST} }}"),
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = prior sim_object.a
        %3 = final_plan(%0, %1)
        %4 = final_plan(%0, %2)
        %5 = depose(%2) after %3 [planned-first], %4 [planned-first]
        %6 = apply(%0, %3, %5)  ; create sim_object.a
        %7 = apply(%0, %4, %5) after %6 [replacement]  ; delete sim_object.a
        %8 = close_provider(%0) after %6 [provider], %7 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn forget() {
    let after = "removed { from = @a; lifecycle { destroy = false } }";
    check(
        "object a {}",
        after,
        expect![[r#"
        %0 = prior sim_object.a
        %1 = forget(%0)
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn forget_then_create() {
    check(
        "object a {}",
        "object a { rev = 2; lifecycle { destroy = false } }",
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = prior sim_object.a
        %3 = final_plan(%0, %1)
        %4 = forget(%2) after %3 [planned-first]
        %5 = apply(%0, %3) after %4 [replacement]  ; create sim_object.a
        %6 = close_provider(%0) after %5 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn move_alone() {
    let after = "object b { name = \"a\" }\nmoved { from = @a; to = @b }";
    check(
        "object a {}",
        after,
        expect![[r#"
        %0 = prior sim_object.a
        %1 = change_addr(%0) sim_object.b
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn move_and_update() {
    let after = "object b { name = \"a\"; value = 2 }\nmoved { from = @a; to = @b }";
    check(
        "object a {}",
        after,
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.b
        %2 = prior sim_object.a
        %3 = change_addr(%2) sim_object.b
        %4 = final_plan(%0, %1, %3)
        %5 = apply(%0, %4)  ; update sim_object.b
        %6 = close_provider(%0) after %5 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn already_deposed() {
    let (stack, text) =
        (Stack::of("object a {}").await, format!("object a {{ rev = 2; {CREATE_FIRST} }}"));
    stack.cloud.inject(Fault::Delete, "a");
    stack.failure(&text).await;
    stack.cloud.clear_faults();
    check_on(
        stack,
        &text,
        expect![[r#"
        %0 = open_provider sim
        %1 = already_deposed sim_object.a (deposed object KEY)
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; delete sim_object.a (deposed object KEY)
        %4 = close_provider(%0) after %3 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn deferred_read() {
    let text =
        "object a {}\nlookup a { name = @a.name }\noutput \"id\" { value = data.sim_lookup.a.id }";
    check(
        "",
        text,
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; create sim_object.a
        %4 = desired data.sim_lookup.a after %3 [reference]
        %5 = read_data(%0, %4)
        %6 = evaluate output.id after %5 [reference]
        %7 = close_provider(%0) after %3 [provider], %5 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn ephemeral() {
    let text = "token t {}\nobject a { secret_wo = ephemeral.sim_token.t.token }";
    check(
        "",
        text,
        expect![[r#"
        %0 = open_provider sim
        %1 = desired ephemeral.sim_token.t
        %2 = open_ephemeral(%0, %1)
        %3 = desired sim_object.a after %2 [reference]
        %4 = final_plan(%0, %3)
        %5 = apply(%0, %4)  ; create sim_object.a
        %6 = wait after %4 [lease], %5 [lease]
        %7 = wait after %3 [lease], %6 [lease]
        %8 = close_ephemeral(%2) after %7 [lease]
        %9 = close_provider(%0) after %5 [provider], %8 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn counted_resources_share_one_waiter() {
    check(
        "",
        "object a { count = 2 }\nobject b { count = 2; uses = @a[*].id }",
        expect![[r#"
        %0 = open_provider sim
        %1 = desired sim_object.a[0]
        %2 = final_plan(%0, %1)
        %3 = apply(%0, %2)  ; create sim_object.a[0]
        %4 = desired sim_object.a[1]
        %5 = final_plan(%0, %4)
        %6 = apply(%0, %5)  ; create sim_object.a[1]
        %7 = wait after %3 [reference], %6 [reference]
        %8 = desired sim_object.b[0] after %7 [reference]
        %9 = final_plan(%0, %8)
        %10 = apply(%0, %9)  ; create sim_object.b[0]
        %11 = desired sim_object.b[1] after %7 [reference]
        %12 = final_plan(%0, %11)
        %13 = apply(%0, %12)  ; create sim_object.b[1]
        %14 = close_provider(%0) after %3 [provider], %6 [provider], %10 [provider], %13 [provider]
    "#]],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn edges_grow_with_the_sum_of_two_counts() {
    let text = |count: usize, rev: u8| {
        format!(
            "object a {{ count = {count}; rev = {rev} }}\nobject b {{ count = {count}; rev = {rev}; depends_on = [@a] }}"
        )
    };
    let mut edges = Vec::new();
    for count in [10, 20, 30] {
        let plan = Stack::of(&text(count, 1)).await.plan(&text(count, 2)).await;
        edges.push(plan.graph().steps().map(|step| step.waits_for().count()).sum::<usize>());
    }
    assert_eq!(edges[2] - edges[1], edges[1] - edges[0], "{edges:?}");
}
