//! Single calls are made again, where that is safe.

use crate::support::{Stack, config};
use opgraph::provider::sim::{Fault, Operation, Phase};
use opgraph::{ApplyOptions, PlanOptions, Retry, Stop};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Its faults pass once they have caused this many errors.
fn passing_after(stack: Stack, errors: u32) -> Stack {
    let (cloud, seen) = (stack.cloud.clone(), AtomicU32::new(0));
    let retry = Retry::when(move |_| {
        if seen.fetch_add(1, Ordering::SeqCst) + 1 == errors {
            cloud.clear_faults();
        }
        true
    });
    stack.with(|engine| engine.retry(retry))
}

#[tokio::test(start_paused = true)]
async fn a_create_with_no_effect_is_repeated_with_growing_pauses_that_hold_no_limit() {
    let stack = passing_after(Stack::new(), 2).with(|engine| engine.parallelism(1));
    let plan = stack.plan("object a { }\nobject b { uses = [@a.id] }\nobject free { }").await;
    stack.cloud.inject(Fault::Create, "a");
    let report = stack.run(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create a! | create free | create a! | create a | create b");
    let pauses = report.outcomes().iter().flat_map(|it| &it.retries);
    let seconds: Vec<f64> = pauses.map(|it| (it.end - it.start).as_secs_f64()).collect();
    assert!(matches!(seconds[..], [0.75..=1.25, 1.5..=2.5]), "{seconds:?}");
}

#[tokio::test(start_paused = true)]
async fn attempts_run_out_and_other_errors_get_none() {
    for (pattern, calls) in [("create fault", 3), ("throttled", 1)] {
        let retry = Retry::matching([pattern]).unwrap().attempts(3);
        let stack = Stack::new().with(|engine| engine.retry(retry));
        stack.cloud.inject(Fault::Create, "a");
        stack.failure("object a { }").await;
        assert_eq!(stack.waves(), vec!["create a!"; calls].join(" | "));
    }
    assert!(Retry::matching(["(unclosed"]).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_create_that_may_have_left_an_object_is_never_repeated() {
    for fault in [Fault::Partial, Fault::Lost, Fault::Panic] {
        let stack = passing_after(Stack::new(), 1);
        stack.cloud.inject(fault, "a");
        stack.failure("object a { }").await;
        let log = stack.cloud.log();
        let creates = log.iter().filter(|it| it.operation == Operation::Create);
        assert_eq!(creates.filter(|it| it.phase == Phase::Started).count(), 1, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn reads_plans_updates_and_deletes_are_repeated() {
    let faults = [(Fault::Read, "a"), (Fault::Plan, "a"), (Fault::Update, "a")];
    for (fault, name) in faults.into_iter().chain([(Fault::Partial, "a"), (Fault::Delete, "b")]) {
        let stack = passing_after(Stack::of("object a { value = 1 }\nobject b { }").await, 1);
        stack.cloud.inject(fault, name);
        stack.apply("object a { value = 2 }").await;
        assert_eq!((&*stack.alive(), &*stack.attribute("a#1", "value")), ("a#1", "2"), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_the_pause_and_leaves_nothing_pending() {
    let stack = passing_after(Stack::new(), 99);
    let plan = stack.engine.plan(&config("object a { }"), PlanOptions::new()).await.unwrap();
    stack.cloud.inject(Fault::Create, "a");
    let stop = Stop::new();
    let stopping = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        stop.request();
    };
    let applying = stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone()));
    assert!(futures::join!(applying, stopping).0.is_err());
    assert_eq!((&*stack.waves(), &*stack.stored().await), ("create a!", ""));
}
