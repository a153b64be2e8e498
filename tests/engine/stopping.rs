//! Ending a run early, and providers and readers that misbehave.

use crate::support::{Stack, TICK, assert_mentions, config, outcomes};
use futures::StreamExt;
use futures::future::BoxFuture;
use opgraph::diag::Diagnostic;
use opgraph::provider::sim::Fault;
use opgraph::provider::{Provider, ProviderFactory, StartRequest};
use opgraph::{
    ApplyOptions, Config, Engine, Error, ErrorKind, Event, Plan, PlanOptions, Session, Stop,
};
use std::sync::Arc;
use tokio::time::{sleep, timeout};

/// The token takes one tick to open, and `a` ten more to be made.
const SLOW: &str = "
    token t {}
    object a { delay_ms = 90; secret_wo = ephemeral.sim_token.t.token }
    object b { uses = [@a.id] }";

/// Applies `SLOW`, and interrupts it while `a` is being made.
async fn interrupted(stack: &Stack, interrupt: fn(&Stop)) -> Error {
    let (plan, stop) = (stack.plan(SLOW).await, Stop::new());
    let interrupting = async {
        sleep(5 * TICK).await;
        interrupt(&stop);
    };
    let (applied, ()) = futures::join!(
        stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone())),
        interrupting
    );
    stack.assert_at_rest();
    applied.unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_running_calls_end_and_records_them() {
    let stack = Stack::new();
    let error = interrupted(&stack, Stop::request).await;
    assert_eq!(
        (error.kind(), &*outcomes(&error)),
        (ErrorKind::Stopped, "a create succeeded, b create stopped")
    );
    assert_eq!(stack.apply(SLOW).await, "create b");
}

#[tokio::test(start_paused = true)]
async fn an_abort_cuts_a_hung_call_short() {
    let stack = Stack::new();
    stack.cloud.inject(Fault::Hang, "a");
    assert_mentions(interrupted(&stack, Stop::abort).await, &["aborted"]);
    assert_eq!((&*stack.alive(), &*stack.stored().await), ("", ""));
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_came_first_starts_nothing() {
    let (stack, stop) = (Stack::new(), Stop::new());
    let plan = stack.plan(SLOW).await;
    stop.request();
    let planned = stack.engine.plan(&config(SLOW), PlanOptions::new().stop(stop.clone())).await;
    let applied = stack.engine.apply(&plan, ApplyOptions::new().stop(stop)).await;
    assert_eq!([planned.unwrap_err().kind(), applied.unwrap_err().kind()], [ErrorKind::Stopped; 2]);
    assert_eq!(stack.cloud.log(), []);
}

#[tokio::test(start_paused = true)]
async fn dropping_an_apply_stops_it_and_loses_nothing() {
    let (stack, stop) = (Stack::new(), Stop::new());
    let plan = stack.plan(SLOW).await;
    timeout(5 * TICK, stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone())))
        .await
        .unwrap_err();
    assert!(!stop.is_requested(), "the caller's handle may serve other runs");
    sleep(100 * TICK).await;
    stack.assert_at_rest();
    assert_eq!((&*stack.alive(), &*stack.stored().await), ("a#1", "a=a#1"));
    assert_eq!(stack.apply(SLOW).await, "create b");
}

#[tokio::test(start_paused = true)]
async fn dropping_a_plan_or_a_session_closes_what_it_opened() {
    let stack = Stack::of(SLOW).await;
    timeout(TICK + TICK / 2, stack.engine.plan(&config(SLOW), PlanOptions::new()))
        .await
        .unwrap_err();
    sleep(100 * TICK).await;
    stack.assert_at_rest();
    stack.engine.lock("plan").await.unwrap().plan(&config(SLOW), PlanOptions::new()).await.unwrap();
    sleep(100 * TICK).await;
    stack.assert_at_rest();
    assert!(!stack.plan(SLOW).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn fail_fast_starts_nothing_after_the_first_failure() {
    let stack = Stack::new();
    stack.cloud.inject(Fault::Create, "bad");
    let plan =
        stack.plan("object bad {}\nobject a { delay_ms = 50 }\nobject b { uses = [@a.id] }").await;
    let error = stack.engine.apply(&plan, ApplyOptions::new().fail_fast(true)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Failed);
    assert_eq!(outcomes(&error), "a create succeeded, b create stopped, bad create failed");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_hangs_or_panics_stays_pending_and_harms_no_other() {
    for (fault, why) in [(Fault::Hang, "deadline"), (Fault::Panic, "panicked")] {
        let stack = Stack::new().with(|engine| engine.call_timeout(50 * TICK).parallelism(1));
        stack.cloud.inject(fault, "a");
        let error = stack.failure(&format!("{SLOW}\nobject free {{}}")).await;
        assert_eq!(
            outcomes(&error),
            "a create failed, b create skipped for a, free create succeeded"
        );
        assert_mentions(error, &[why, "sim_object.a"]);
        assert_eq!(stack.stored().await, "free=free#1, pending create a");
    }
}

struct NeverStarts {
    panics: bool,
}

impl ProviderFactory for NeverStarts {
    fn start(&self, _: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        assert!(!self.panics, "it cannot start");
        Box::pin(std::future::pending())
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_never_starts_fails_the_plan() {
    for panics in [true, false] {
        let stack = Stack::new()
            .with(|engine| engine.provider("sim", NeverStarts { panics }).call_timeout(TICK));
        let refusal =
            timeout(100_000 * TICK, stack.refusal("object a {}", PlanOptions::new())).await;
        assert_mentions(refusal.expect("the deadline was not kept"), &["sim", "starting"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_abort_gives_up_on_a_provider_that_never_starts() {
    let (engine, stop) =
        (Engine::new().provider("sim", NeverStarts { panics: false }), Stop::new());
    let config = config("object a {}");
    let aborting = async {
        sleep(TICK).await;
        stop.abort();
    };
    let planning =
        timeout(100_000 * TICK, engine.plan(&config, PlanOptions::new().stop(stop.clone())));
    let (planned, ()) = futures::join!(planning, aborting);
    assert_eq!(planned.expect("the abort was not heeded").unwrap_err().kind(), ErrorKind::Stopped);
}

#[tokio::test(start_paused = true)]
async fn events_that_nobody_reads_hold_nothing_up() {
    let (stack, (sender, events)) = (Stack::new(), opgraph::events());
    stack.engine.apply(&stack.plan(SLOW).await, ApplyOptions::new().events(sender)).await.unwrap();
    let describe = |event| match event {
        Event::Started { address, activity, .. } => {
            format!("{activity:?} {}", address.instance().name())
        }
        Event::Finished { succeeded: true, id, .. } => format!("done {}", id.unwrap_or_default()),
        Event::Concluded { status, .. } => status.as_str().to_owned(),
        other => format!("{other:?}"),
    };
    let events: Vec<String> = events.map(describe).collect().await;
    assert_eq!(
        events.join(", "),
        "Open t, done , Create a, done a#1, succeeded, Create b, done b#1, succeeded, Close t, done "
    );
    let unheard = ApplyOptions::new().events(opgraph::events().0);
    stack.engine.apply(&stack.plan("").await, unheard).await.unwrap();
    assert_eq!(stack.alive(), "");
}

/// Fails to compile unless a run can be spawned on a multi-threaded runtime.
const _: fn(&Engine, &mut Session, &Config, &Plan) = |engine, session, config, plan| {
    fn send(_: impl Send) {}
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(
        Engine,
        Session,
        Config,
        Plan,
        opgraph::Report,
        Error,
        Stop,
        PlanOptions,
        ApplyOptions,
    )>();
    send((
        engine.validate(config),
        engine.plan(config, PlanOptions::new()),
        engine.state(),
        engine.lock(""),
    ));
    send((engine.apply(plan, ApplyOptions::new()), engine.view(plan.prior_state())));
    send(session.plan(config, PlanOptions::new()));
    send(session.apply(plan, ApplyOptions::new()));
    send(session.import(config, "a_b.c".parse().unwrap(), "", PlanOptions::new()));
    send(session.save(plan.prior_state().clone()));
};
