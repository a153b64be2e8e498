//! Limits on how often calls start.

use crate::support::{Stack, outcomes};
use opgraph::provider::sim::{Cloud, Operation, Phase};
use opgraph::{ApplyOptions, Calls, ErrorKind, RateLimit, Stop};
use std::time::Duration;

/// When the creates of the objects with this prefix started, in milliseconds from the first of all.
fn starts(cloud: &Cloud, prefix: &str) -> Vec<u128> {
    let mut log = cloud.log();
    log.retain(|it| (it.operation, it.phase) == (Operation::Create, Phase::Started));
    let own = log.iter().filter(|it| it.name.starts_with(prefix));
    own.map(|it| (it.at - log[0].at).as_millis()).collect()
}

fn objects() -> Calls {
    Calls::ResourceType("sim_object".into())
}

#[tokio::test(start_paused = true)]
async fn calls_start_evenly_spaced_and_those_that_wait_hold_up_no_other() {
    let limit = RateLimit::per_second(2);
    let stack = Stack::new().with(|engine| engine.parallelism(1).rate_limit(objects(), &limit));
    let walls = "resource \"sim_firewall\" \"w\" { count = 3; name = \"w${count.index}\" }";
    stack.apply(&format!("object a {{ count = 4 }}\n{walls}")).await;
    let paced = starts(&stack.cloud, "a");
    assert!(paced.windows(2).all(|pair| (500..510).contains(&(pair[1] - pair[0]))), "{paced:?}");
    assert!(starts(&stack.cloud, "w").iter().all(|start| *start < 50));
}

#[tokio::test(start_paused = true)]
async fn engines_share_a_limit_and_the_slowest_of_two_holds() {
    let (slow, fast) = (RateLimit::new(1, Duration::from_secs(2)), RateLimit::per_second(1));
    let first =
        Stack::new().with(|it| it.rate_limit(objects(), &slow).rate_limit(Calls::All, &fast));
    let engine = opgraph::Engine::new().provider("sim", first.cloud.clone());
    let second = engine.rate_limit(Calls::All, &fast).rate_limit(objects(), &slow);
    let text = "object a { count = 3 }";
    let (one, other) = (first.plan(text).await, first.plan(text).await);
    let applied = futures::join!(
        first.engine.apply(&one, ApplyOptions::new()),
        second.apply(&other, ApplyOptions::new())
    );
    assert!(applied.0.is_ok() && applied.1.is_ok(), "{applied:?}");
    let paced = starts(&first.cloud, "a");
    assert_eq!(paced.len(), 6);
    assert!(paced.windows(2).all(|pair| pair[1] - pair[0] >= 2000), "{paced:?}");
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_the_wait_and_leaves_nothing_pending() {
    let limit = RateLimit::new(1, Duration::MAX);
    let stack = Stack::new().with(|engine| engine.parallelism(1).rate_limit(Calls::All, &limit));
    let plan = stack.plan("object a { count = 2 }").await;
    let stop = Stop::new();
    let stopping = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        stop.request();
    };
    let applying = stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone()));
    let error = futures::join!(applying, stopping).0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Stopped);
    assert_eq!(outcomes(&error), "a[0] create succeeded, a[1] create stopped");
    assert_eq!(stack.stored().await, "a[0]=a0#1");
}

#[test]
fn calls_that_wait_now_for_room_and_now_for_a_rate_all_end() {
    crate::support::assert_ends(async || {
        let limit = RateLimit::per_second(50);
        let stack =
            Stack::new().with(|engine| engine.parallelism(1).rate_limit(Calls::All, &limit));
        stack.cloud.set_jitter(7, Duration::from_millis(40));
        let walls = "resource \"sim_firewall\" \"w\" { count = 100; name = \"w${count.index}\" }";
        stack.apply(&format!("object a {{ count = 100 }}\n{walls}")).await;
        let paced = starts(&stack.cloud, "");
        assert_eq!(paced.len(), 200);
        assert!(paced.windows(2).all(|pair| pair[1] - pair[0] >= 20), "{paced:?}");
    });
}
