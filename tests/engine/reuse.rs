//! When the provider that made a plan also serves its apply, in one session.

use crate::proxy::Proxy;
use crate::support::{Stack, config};
use opgraph::provider::sim::Operation;
use opgraph::{ApplyOptions, PlanOptions};
use std::time::Duration;
use tokio::time::advance;

/// Plans, awaits `between` and applies. Says whether the provider that planned `pod` also made it.
async fn is_reused(stack: &Stack, text: &str, between: impl Future<Output = ()>) -> bool {
    let provider_of = |operation| stack.cloud.log()[stack.end_of(operation, "pod")].provider;
    let mut session = stack.engine.lock("apply").await.unwrap();
    let plan = session.plan(&config(text), PlanOptions::new()).await.unwrap();
    let planner = provider_of(Operation::Plan);
    between.await;
    session.apply(&plan, ApplyOptions::new()).await.unwrap();
    session.close().await.unwrap();
    stack.assert_at_rest();
    provider_of(Operation::Create) == planner
}

#[tokio::test(start_paused = true)]
async fn a_provider_whose_configuration_is_the_same_is_reused() {
    for text in ["object pod {}", "provider \"sim\" { zone = \"north\" }\nobject pod {}"] {
        assert!(is_reused(&Stack::new(), text, async {}).await, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_whose_configuration_differs_is_not_reused() {
    let text = r#"
        provider "sim" { zone = terraform.applying ? "late" : "early" }
        object pod {}"#;
    let stack = Stack::new();
    assert!(!is_reused(&stack, text, async {}).await);
    assert_eq!(stack.cloud.objects()[0].zone.as_deref(), Some("late"));
}

/// The provider's arguments stay the same, as the name of a file does when the file is rewritten.
#[tokio::test(start_paused = true)]
async fn a_provider_is_not_reused_if_something_that_its_block_depends_on_changes() {
    for zone in ["@keys.name", "local.name", "module.m.name", "@unchanged.name"] {
        let base = format!(
            r#"object keys {{ value = "old" }}
            object unchanged {{ depends_on = [@keys] }}
            locals {{ name = @keys.name }}
            module "m" {{ source = "./m"; name = @keys.name }}
            provider "sim" {{ alias = "inner"; zone = {zone} }}
            --- m
            variable "name" {{}}
            output "name" {{ value = var.name }}"#
        );
        let text = format!("object pod {{ provider = sim.inner }}\n{base}");
        assert!(is_reused(&Stack::of(&base).await, &text, async {}).await, "{zone}");
        let changed = text.replace("old", "new");
        assert!(!is_reused(&Stack::of(&base).await, &changed, async {}).await, "{zone}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_is_not_reused_after_five_idle_seconds() {
    let idle_for = |milliseconds| advance(Duration::from_millis(milliseconds));
    assert!(is_reused(&Stack::new(), "object pod {}", idle_for(4900)).await);
    assert!(!is_reused(&Stack::new(), "object pod {}", idle_for(5100)).await);
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_has_died_is_not_reused() {
    for dies in [false, true] {
        let stack = Stack::new();
        let proxy = Proxy::new(&stack.cloud);
        let stack = stack.with(|engine| engine.provider("sim", proxy.clone()));
        let between = async {
            if dies {
                proxy.kill_providers();
            }
        };
        assert_eq!(is_reused(&stack, "object pod {}", between).await, !dies);
    }
}
