//! Events, reports and errors as a user interface gets them.

use crate::support::{Stack, config};
use futures::StreamExt;
use opgraph::provider::sim::Fault;
use opgraph::{ApplyOptions, Error, ErrorKind, Event, PlanOptions};

const TEXT: &str = "object a { }
    object broken { uses = [@a.id] }
    object user { uses = [@broken.id] }
    object early { delay_ms = 20; uses = [@a.id]; lifecycle {; postcondition {; condition = self.id == \"\"; error_message = \"after\"; }; } }
    object never { lifecycle {; precondition {; condition = @early.id == \"\" || @a.id == \"\"; error_message = \"before\"; }; } }
    object unfit { lifecycle {; precondition {; condition = @a.id == \"\"; error_message = \"before\"; }; } }";

async fn failed() -> (Vec<Event>, Error) {
    let stack = Stack::new();
    let plan = stack.plan(TEXT).await;
    stack.cloud.inject(Fault::Create, "broken");
    let (sender, events) = opgraph::events();
    let error = stack.engine.apply(&plan, ApplyOptions::new().events(sender)).await.unwrap_err();
    (events.collect().await, error)
}

#[tokio::test(start_paused = true)]
async fn each_outcome_has_one_final_event_with_its_diagnostics() {
    let (events, error) = failed().await;
    let concluded = events.iter().filter_map(|event| match event {
        Event::Concluded { address, status, diagnostics, .. } => {
            Some((address, status, diagnostics))
        }
        _ => None,
    });
    let outcomes = error.report().unwrap().outcomes();
    assert!(concluded.eq(outcomes.iter().map(|it| (&it.address, &it.status, &it.diagnostics))));

    let mut lines: Vec<String> = outcomes
        .iter()
        .map(|it| {
            let codes: Vec<&str> = it.diagnostics.iter().map(|it| it.code().as_str()).collect();
            format!("{} {} {codes:?}", it.address.instance().name(), it.status.as_str())
        })
        .collect();
    lines.sort();
    assert_eq!(
        lines,
        [
            "a succeeded []",
            "broken failed [\"provider\"]",
            "early failed [\"condition_failed\"]",
            "never skipped []",
            "unfit failed [\"condition_failed\"]",
            "user skipped []",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn the_serialised_form_keeps_its_version() {
    let stack = Stack::new();
    let plan =
        stack.plan("object a { }\nobject b { uses = [@a.id] }\nobject c { uses = [@b.id] }").await;
    stack.cloud.inject(Fault::Create, "b");
    let (sender, events) = opgraph::events();
    let error = stack.engine.apply(&plan, ApplyOptions::new().events(sender)).await.unwrap_err();
    let mut lines: Vec<String> =
        events.map(|event| serde_json::to_string(&event).unwrap()).collect().await;
    lines.push(serde_json::to_string(&error).unwrap());
    expect_test::expect_file!["../fixtures/records-1.jsonl"].assert_eq(&(lines.join("\n") + "\n"));
}

#[tokio::test(start_paused = true)]
async fn an_error_says_whether_trying_again_could_help() {
    let stack = Stack::of("object a { }").await;
    let refusal =
        async |text| stack.engine.plan(&config(text), PlanOptions::new()).await.unwrap_err();
    assert!(!refusal("object a { vaule = 1 }").await.is_retryable());

    stack.cloud.inject(Fault::Read, "a");
    assert!(refusal("object a { }").await.is_retryable());

    let _session = stack.engine.lock("import").await.unwrap();
    let locked = refusal("object a { }").await;
    assert_eq!((locked.kind(), locked.is_retryable()), (ErrorKind::Locked, true));
    assert_eq!(locked.lock_holder().unwrap().operation(), "import");
}
