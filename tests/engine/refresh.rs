//! A minimal refresh reads only the objects that would change.

use crate::support::{Stack, actions, assert_mentions, config, destroy, refresh_only};
use opgraph::provider::sim::{Fault, Operation, Phase};
use opgraph::{Plan, PlanOptions};

fn minimal() -> PlanOptions {
    PlanOptions::new().minimal_refresh(true)
}

/// The plan, and the names of the objects that it read.
async fn plan(stack: &Stack, text: &str, options: PlanOptions) -> (Plan, String) {
    stack.cloud.take_log();
    let plan = stack.engine.plan(&config(text), options).await.unwrap();
    let mut log = stack.cloud.take_log();
    log.retain(|entry| (entry.operation, entry.phase) == (Operation::Read, Phase::Started));
    let mut names: Vec<_> = log.iter().map(|entry| &*entry.name).collect();
    names.sort_unstable();
    (Plan::from_bytes(&plan.to_bytes()).unwrap(), names.join(" "))
}

#[tokio::test(start_paused = true)]
async fn what_would_change_is_read_and_planned_again() {
    let text = |value| {
        format!(
            "object same {{ value = \"x\" }}
            object gone {{ value = \"{value}\" }}
            object mended {{ value = \"{value}\" }}
            object edited {{ value = \"{value}\" }}
            object user {{ value = @edited.name }}"
        )
    };
    let stack = Stack::of(&format!("{}\nobject orphan {{}}", text("old"))).await;
    assert!(stack.cloud.update("same", "drifted"));
    assert!(stack.cloud.delete("gone"));
    assert!(stack.cloud.update("mended", "new"));

    let (plan, read) = plan(&stack, &text("new"), minimal()).await;
    assert_eq!(read, "edited gone mended");
    assert_eq!(actions(&plan), "Update edited, Create gone, Delete orphan");
    assert_mentions(&plan, &["Drift elsewhere was not looked for."]);
    stack.run(&plan).await.unwrap();
    assert_eq!(actions(&stack.plan(&text("new")).await), "Update same");
}

#[tokio::test(start_paused = true)]
async fn an_empty_plan_does_not_claim_that_the_objects_match() {
    let stack = Stack::of("object a {}").await;
    let (plan, read) = plan(&stack, "object a {}", minimal()).await;
    assert_eq!(read, "");
    assert_eq!(
        plan.to_string(),
        "No changes. The state matches the configuration.\n\n\
         Note: only the objects that would change were read. Drift elsewhere was not looked for.\n"
    );
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_is_asked_for_is_read_and_a_destroy_is_not() {
    let stack = Stack::of("object a {}\nobject b {}").await;
    let replacing = minimal().replace("sim_object.b".parse().unwrap());
    assert_eq!(plan(&stack, "object a {}\nobject b {}", replacing).await.1, "b");
    assert_eq!(
        plan(&stack, "object a {}\nobject b {}", destroy().minimal_refresh(true)).await.1,
        ""
    );
}

#[tokio::test(start_paused = true)]
async fn an_object_with_a_pending_change_is_read() {
    let stack = Stack::of("object a { value = 1 }").await;
    stack.cloud.inject(Fault::Lost, "a");
    stack.failure("object a { value = 2 }").await;
    stack.cloud.clear_faults();

    let (plan, read) = plan(&stack, "object a { value = 1 }", minimal()).await;
    assert_eq!((&*read, &*actions(&plan)), ("a", "Update a"));
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.stored().await, "a=a#1");
}

#[tokio::test(start_paused = true)]
async fn it_goes_with_no_other_choice_of_refresh() {
    for options in [minimal().refresh(false), refresh_only().minimal_refresh(true)] {
        assert_mentions(Stack::new().refusal("object a {}", options).await, &["minimal refresh"]);
    }
}
