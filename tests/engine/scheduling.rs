//! Which ready call goes first, and the limits on how many run at once.

use crate::support::{Stack, TICK, assert_ends, config};
use futures::future::join_all;
use opgraph::apply::Durations;
use opgraph::{Activity, ApplyOptions, Calls, Engine, PlanOptions, SharedLimit};

const FIREWALL: &str = "resource \"sim_firewall\" \"f\" { name = \"f\" }";

fn objects() -> Calls {
    Calls::ResourceType("sim_object".into())
}

#[tokio::test(start_paused = true)]
async fn the_longest_path_starts_first() {
    let text = "object a { count = 3 }\nobject x {}\nobject y { uses = [@x.id] }\nobject z { uses = [@y.id] }";
    let stack = Stack::new().with(|engine| engine.parallelism(2));
    let report = stack.run(&stack.plan(text).await).await.unwrap();
    assert_eq!(stack.waves(), "create a0, create x | create a1, create y | create a2, create z");
    assert_eq!(report.elapsed(), 3 * TICK);
    assert_eq!(report.longest_call(), TICK);
}

#[tokio::test(start_paused = true)]
async fn the_report_marks_the_chain_that_ended_last() {
    let text =
        "object a {}\nobject x {}\nobject y { uses = [@x.id] }\nobject z { uses = [@a.id, @y.id] }";
    let stack = Stack::new();
    let report = stack.run(&stack.plan(text).await).await.unwrap();
    let critical = report.outcomes().iter().filter(|outcome| outcome.timing.unwrap().critical);
    assert_eq!(
        critical.map(|outcome| outcome.address.instance().name()).collect::<String>(),
        "xyz"
    );
}

#[tokio::test(start_paused = true)]
async fn supplied_durations_say_which_path_is_longest() {
    let text = format!("object a {{}}\nobject b {{ uses = [@a.id] }}\n{FIREWALL}");
    for (ticks, expected) in
        [(1, "create a | create b | create f"), (50, "create f | create a | create b")]
    {
        let (stack, mut durations) =
            (Stack::new().with(|engine| engine.parallelism(1)), Durations::new());
        durations.set("sim_object", Activity::Create, 10 * TICK);
        durations.set("sim_firewall", Activity::Create, ticks * TICK);
        stack
            .engine
            .apply(&stack.plan(&text).await, ApplyOptions::new().durations(durations))
            .await
            .unwrap();
        assert_eq!(stack.waves(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn parallelism_is_reached_and_not_passed_by_an_apply_and_by_a_refresh() {
    let text = "object a { count = 25 }";
    for (stack, limit) in
        [(Stack::new(), 10), (Stack::new().with(|engine| engine.parallelism(0)), 1)]
    {
        stack.apply(text).await;
        assert_eq!(stack.cloud.peak_concurrency(), limit);
        stack.cloud.take_log();
        stack.engine.plan(&config(text), PlanOptions::new()).await.unwrap();
        assert_eq!(stack.cloud.peak_concurrency(), limit);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_one_limit_blocks_nothing_else() {
    let text = format!("object a {{ count = 3 }}\nobject b {{ depends_on = [@a] }}\n{FIREWALL}");
    let limits: [fn(Engine) -> Engine; 2] = [
        |engine| engine.limit(objects(), 1),
        |engine| engine.shared_limit(objects(), &SharedLimit::new(1)),
    ];
    for limit in limits {
        let waves = Stack::new().with(|engine| limit(engine.parallelism(2))).apply(&text).await;
        assert_eq!(waves, "create a0, create f | create a1 | create a2 | create b");
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_a_provider_covers_all_its_configurations() {
    let text =
        "provider \"sim\" { alias = \"other\" }\nobject a {}\nobject b { provider = sim.other }";
    let stack =
        Stack::new().with(|engine| engine.limit(Calls::Provider("sim".parse().unwrap()), 1));
    stack.apply(text).await;
    assert_eq!((stack.cloud.peak_concurrency(), &*stack.alive()), (1, "a#1 b#1"));
}

#[tokio::test(start_paused = true)]
async fn shared_limits_hold_over_several_runs() {
    let (cloud, all, some) = (Stack::new().cloud, SharedLimit::new(3), SharedLimit::new(3));
    let config = config(&format!("object a {{ count = 4 }}\n{FIREWALL}"));
    let runs = (0..6).map(|run| {
        let mut limits = [(Calls::All, &all), (objects(), &some)];
        // Runs that take two limits in opposite orders must not deadlock.
        limits.rotate_left(run % 2);
        let engine = Engine::new().provider("sim", cloud.clone());
        let engine = limits
            .into_iter()
            .fold(engine, |engine, (calls, limit)| engine.shared_limit(calls, limit));
        let config = config.clone();
        async move {
            engine
                .apply(&engine.plan(&config, PlanOptions::new()).await?, ApplyOptions::new())
                .await
        }
    });
    let reports = tokio::time::timeout(1000 * TICK, join_all(runs)).await.unwrap();
    assert!(reports.iter().all(Result::is_ok));
    assert_eq!((cloud.peak_concurrency(), cloud.objects().len()), (3, 30));
}

/// Runs that each make 20 objects under the same two shared limits. Every other run has its pair
/// rearranged by `reverse`.
async fn contend(runs: usize, at_once: usize, reverse: fn(&mut [(Calls, SharedLimit); 2])) {
    let cloud = Stack::new().cloud;
    let config = config("object a { count = 20 }");
    let limits = [Calls::All, Calls::Provider("sim".parse().unwrap())]
        .map(|calls| (calls, SharedLimit::new(at_once)));
    let applies = (0..runs).map(|run| {
        let mut limits = limits.clone();
        if run % 2 == 1 {
            reverse(&mut limits);
        }
        let mut engine = Engine::new().provider("sim", cloud.clone());
        for (calls, limit) in limits {
            engine = engine.shared_limit(calls, &limit);
        }
        let config = &config;
        async move {
            let plan = engine.plan(config, PlanOptions::new()).await.unwrap();
            engine.apply(&plan, ApplyOptions::new()).await.unwrap();
        }
    });
    join_all(applies).await;
    assert_eq!(cloud.objects().len(), 20 * runs);
    assert_eq!(cloud.peak_concurrency(), at_once);
}

#[test]
fn two_shared_limits_in_opposite_orders_let_every_run_end() {
    assert_ends(async || {
        contend(4, 1, |limits| limits.reverse()).await;
        contend(16, 3, |limits| limits.reverse()).await;
    });
}

#[test]
fn two_shared_limits_in_opposite_roles_let_every_run_end() {
    assert_ends(async || {
        contend(4, 1, |[(_, one), (_, other)]| std::mem::swap(one, other)).await;
    });
}
