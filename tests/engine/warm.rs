//! Providers that stay running from one run to the next.

use crate::proxy::Proxy;
use crate::support::{Stack, config};
use opgraph::provider::sim::{Fault, Operation, Phase};
use opgraph::{ApplyOptions, Engine, PlanOptions, ProviderPool};
use std::time::Duration;
use tokio::time::sleep;

const MINUTE: Duration = Duration::from_secs(60);

fn configured() -> ProviderPool {
    ProviderPool::new().keep_configured(10 * MINUTE)
}

fn stack_with(pool: &ProviderPool) -> Stack {
    Stack::new().with(|engine| engine.provider_pool(pool.clone()))
}

/// Plans, and says how many providers that configured.
async fn configures(stack: &Stack, engine: &Engine, text: &str) -> usize {
    stack.cloud.take_log();
    _ = engine.plan(&config(text), PlanOptions::new()).await;
    let log = stack.cloud.log();
    log.iter()
        .filter(|it| (it.operation, it.phase) == (Operation::Configure, Phase::Started))
        .count()
}

/// How many are running once all that can start or end has.
async fn running(stack: &Stack) -> usize {
    sleep(Duration::from_secs(1)).await;
    stack.cloud.running_providers()
}

#[tokio::test(start_paused = true)]
async fn by_default_each_run_gets_a_started_provider_and_configures_it() {
    let pool = ProviderPool::new();
    let stack = stack_with(&pool);
    for _ in 0..3 {
        assert_eq!(configures(&stack, &stack.engine, "object a {}").await, 1);
        assert_eq!(running(&stack).await, 1);
    }
    pool.shut_down().await;
    stack.assert_at_rest();
}

#[tokio::test(start_paused = true)]
async fn a_configured_provider_serves_plans_and_applies_until_its_age() {
    let stack = stack_with(&configured());
    assert_eq!(configures(&stack, &stack.engine, "object a {}").await, 1);
    let plan = stack.engine.plan(&config("object a {}"), PlanOptions::new()).await.unwrap();
    stack.engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    sleep(9 * MINUTE).await;
    assert_eq!(configures(&stack, &stack.engine, "object a {}").await, 0);
    sleep(MINUTE).await;
    stack.assert_at_rest();
    assert_eq!(configures(&stack, &stack.engine, "object a {}").await, 1);
}

#[tokio::test(start_paused = true)]
async fn another_configuration_environment_folder_or_package_gets_another_provider() {
    let folder = tempfile::tempdir().unwrap();
    let stack = stack_with(&configured());
    let engine = stack.engine.clone().base_dir(folder.path());
    let text = |zone| format!("provider \"sim\" {{ zone = \"{zone}\" }}\nobject a {{}}");
    assert_eq!(configures(&stack, &engine, &text("north")).await, 1);
    assert_eq!(configures(&stack, &engine, &text("south")).await, 1);
    for other in [
        engine.clone().env([("TENANT", "other")]),
        engine.clone().base_dir(folder.path().join("..")),
        engine.clone().provider("sim", Proxy::new(&stack.cloud)),
    ] {
        assert_eq!(configures(&stack, &other, &text("north")).await, 1);
    }
    assert_eq!(configures(&stack, &engine.clone().workspace("other"), &text("north")).await, 0);

    let moved = tempfile::tempdir().unwrap();
    std::fs::rename(folder.path(), moved.path().join("old")).unwrap();
    std::fs::create_dir(folder.path()).unwrap();
    assert_eq!(configures(&stack, &engine, &text("north")).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_provider_whose_block_depends_on_a_resource_is_configured_anew() {
    let text = r#"
        object keys {}
        provider "sim" { alias = "inner"; zone = @keys.name }
        object pod { provider = sim.inner }"#;
    let stack = stack_with(&configured());
    assert_eq!(configures(&stack, &stack.engine, text).await, 2);
    assert_eq!(configures(&stack, &stack.engine, text).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_has_failed_or_died_is_not_used_again() {
    let stack = stack_with(&configured());
    let proxy = Proxy::new(&stack.cloud);
    let engine = stack.engine.clone().provider("sim", proxy.clone());
    stack.cloud.inject(Fault::Plan, "a");
    assert_eq!(configures(&stack, &engine, "object a {}").await, 1);
    stack.cloud.clear_faults();
    assert_eq!(configures(&stack, &engine, "object a {}").await, 1);
    assert_eq!(configures(&stack, &engine, "object a {}").await, 0);
    proxy.kill_providers();
    assert_eq!(configures(&stack, &engine, "object a {}").await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_pool_keeps_to_its_capacity_and_ends_what_it_has_when_dropped() {
    let Stack { cloud, engine } = Stack::new();
    let pooled = engine.clone().provider_pool(configured().capacity(2));
    let stack = Stack { cloud, engine };
    for zone in 0..5 {
        let text = format!("provider \"sim\" {{ zone = {zone} }}\nobject a {{}}");
        assert_eq!(configures(&stack, &pooled, &text).await, 1);
    }
    assert_eq!(running(&stack).await, 2);
    drop(pooled);
    assert_eq!(running(&stack).await, 0);
}
