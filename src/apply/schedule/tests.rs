//! The order in which the steps of a listing are handed out, one call at a time.

use super::schedule;
use crate::apply::Durations;
use crate::changes::fixture::changes;
use crate::exec::{Ending, Scheduler, Stop, Turn, Workers};
use crate::graph::parse::parse;
use crate::ids::Id;
use crate::runtime::{CallLimits, Settings};

const GRAPH: &str = "
    %0 = open_provider t
    %1 = prior t_x.alone
    %2 = final_plan(%0, %1)
    %3 = apply(%0, %2)
    %4 = prior t_x.user
    %5 = final_plan(%0, %4)
    %6 = apply(%0, %5)
    %7 = prior t_x.used
    %8 = final_plan(%0, %7)
    %9 = apply(%0, %8) after %6 [user-first]
    %10 = close_provider(%0) after %3 [provider], %6 [provider], %9 [provider]";

/// The calls and the closer, as they start or are skipped. `end` says how each step ends.
async fn trace(end: impl Fn(usize, &Stop) -> Ending) -> String {
    let changes = changes("delete t_x.alone\ndelete t_x.user\ndelete t_x.used");
    let graph = parse(GRAPH, &changes).unwrap();
    let limits = CallLimits::new(&Settings { parallelism: 1, ..Settings::default() });
    let stop = Stop::new();
    let mut scheduler: Scheduler<()> = schedule(
        &graph,
        &changes,
        |_| true,
        &limits,
        &Durations::new(),
        &Workers::default(),
        &stop,
    );
    let mut trace = Vec::new();
    loop {
        match scheduler.next().await {
            Turn::Start { step, admitted } => {
                if admitted.is_some() || step.index() == 10 {
                    trace.push(format!("%{}", step.index()));
                }
                scheduler.finish(step, end(step.index(), &stop));
            }
            Turn::Skipped(step, _) => trace.push(format!("skip %{}", step.index())),
            _ => return trace.join(", "),
        }
    }
}

#[tokio::test]
async fn the_longest_path_starts_first() {
    assert_eq!(trace(|_, _| Ending::Succeeded).await, "%6, %3, %9, %10");
}

#[tokio::test]
async fn a_failure_skips_its_dependents_but_no_closer() {
    let end = |step, _: &Stop| if step == 6 { Ending::Failed } else { Ending::Succeeded };
    assert_eq!(trace(end).await, "%6, skip %9, %3, %10");
}

#[tokio::test]
async fn after_a_stop_only_closers_start() {
    let end = |step, stop: &Stop| {
        if step == 6 {
            stop.request();
        }
        Ending::Succeeded
    };
    assert_eq!(trace(end).await, "%6, skip %9, skip %3, %10");
}
