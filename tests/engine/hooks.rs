//! The host approves, audits and retries each change.

use crate::support::{CREATE_FIRST, Stack, TICK, codes, outcomes, stored};
use opgraph::diag::{Code, Diagnostic};
use opgraph::provider::sim::Fault;
use opgraph::state::MemoryStore;
use opgraph::{
    Activity, ApplyOptions, Decision, Effect, Engine, ErrorKind, FailedCall, Hook, Intent, Stop,
};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

/// Decides by the name of the block.
struct ByName;

impl Hook for ByName {
    async fn before(&self, intent: &Intent) -> Decision {
        match intent.address().instance().name() {
            "skipped" => return Decision::Skip,
            "refused" => return Decision::Fail(Diagnostic::warning("Not on a Friday")),
            "panics" => panic!("in a hook"),
            "slow" => tokio::time::sleep(HOUR).await,
            _ => {}
        }
        Decision::Go
    }

    async fn after(&self, intent: &Intent, _: &Effect) -> Result<(), Diagnostic> {
        match intent.address().instance().name() {
            "unaudited" => return Err(Diagnostic::error("The log is full")),
            "lingers" => tokio::time::sleep(HOUR).await,
            _ => {}
        }
        Ok(())
    }
}

fn hooked() -> Stack {
    Stack::new().with(|engine| engine.hook(ByName))
}

/// Notes each question, and what the store holds by the time of each audit.
#[derive(Clone)]
struct Auditor {
    reader: Engine,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Hook for Auditor {
    async fn before(&self, intent: &Intent) -> Decision {
        let value = intent.after().get("value").and_then(|it| it.as_str()).unwrap_or("-");
        let line = format!("{} {} {value}", intent.activity(), intent.address().instance().name());
        self.lines.lock().unwrap().push(line);
        Decision::Go
    }

    async fn after(&self, _: &Intent, effect: &Effect) -> Result<(), Diagnostic> {
        let state = stored(&self.reader.state().await.unwrap().0);
        let line = format!("{:?}, {} errors: {state}", effect.id(), effect.errors().len());
        self.lines.lock().unwrap().push(line);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_sees_final_values_before_a_change_and_its_durable_outcome_after() {
    let text =
        |rev| format!("object a {{ rev = {rev}; {CREATE_FIRST} }}\nobject b {{ value = @a.id }}");
    let stack = Stack::new().with(|engine| engine.store(MemoryStore::new()));
    stack.apply(&text(1)).await;
    let auditor = Auditor { reader: stack.engine.clone(), lines: Arc::default() };
    let stack = stack.with(|engine| engine.hook(auditor.clone()));
    stack.cloud.inject(Fault::Delete, "a");
    stack.failure(&text(2)).await;
    let lines = auditor.lines.lock().unwrap();
    assert_eq!(
        *lines,
        [
            "create a -",
            "Some(\"a#2\"), 0 errors: a=a#2, a=a#1 deposed, b=b#1",
            "update b a#2",
            "Some(\"b#1\"), 0 errors: a=a#2, a=a#1 deposed, b=b#1",
            "delete a -",
            "None, 1 errors: a=a#2, a=a#1 deposed, b=b#1",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_skip_leaves_out_the_change_and_its_dependents_until_the_plan_is_resumed() {
    let stack = Stack::new();
    let plan = stack
        .plan("object skipped { }\nobject user { uses = [@skipped.id] }\nobject free { }")
        .await;
    let options = ApplyOptions::new().fail_fast(true);
    let error = stack.engine.clone().hook(ByName).apply(&plan, options).await.unwrap_err();
    assert_eq!((error.kind(), codes(&error)), (ErrorKind::Declined, vec![Code::Declined]));
    assert_eq!(
        outcomes(&error),
        "free create succeeded, skipped create declined, user create skipped for skipped"
    );
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create skipped | create user");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_a_panic_and_a_failed_audit_fail_only_their_own_steps() {
    let stack = hooked();
    let text = "object refused { }\nobject panics { }\nobject unaudited { }\nobject free { }";
    let error = stack.failure(text).await;
    assert_eq!(codes(&error), [Code::Hook; 3]);
    assert_eq!(
        outcomes(&error),
        "free create succeeded, panics create failed, refused create failed, unaudited create failed"
    );
    assert_eq!(stack.stored().await, "free=free#1, unaudited=unaudited#1");
}

#[tokio::test(start_paused = true)]
async fn a_forget_is_asked_about_too() {
    let stack = Stack::of("object skipped { }").await.with(|engine| engine.hook(ByName));
    let plan = stack.plan("removed { from = @skipped; lifecycle { destroy = false } }").await;
    assert_eq!(outcomes(&stack.run(&plan).await.unwrap_err()), "skipped forget declined");
    assert_eq!(stack.stored().await, "skipped=skipped#1");
}

#[tokio::test(start_paused = true)]
async fn hooks_that_wait_delay_no_other_step() {
    let stack = hooked().with(|engine| engine.parallelism(2));
    let text = "object slow { count = 2 }\nobject lingers { count = 2 }\nobject z { count = 5 }";
    let report = stack.run(&stack.plan(text).await).await.unwrap();
    for outcome in report.outcomes() {
        let timing = outcome.timing.unwrap();
        match outcome.address.instance().name() {
            "z" => assert!(timing.ended < 10 * TICK),
            "slow" => assert!(timing.started >= HOUR, "the wait is no part of the call"),
            _ => assert!(timing.ended >= HOUR),
        }
    }
    assert_eq!(stack.cloud.peak_concurrency(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_a_wait_for_approval_and_leaves_nothing_pending() {
    let stack = hooked().with(|engine| engine.parallelism(2));
    let plan = stack.plan("object slow { count = 2 }\nobject z { count = 5 }").await;
    let stop = Stop::new();
    let stopping = async {
        tokio::time::sleep(100 * TICK).await;
        stop.request();
    };
    let applying = stack.engine.apply(&plan, ApplyOptions::new().stop(stop.clone()));
    let error = futures::join!(applying, stopping).0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Stopped);
    assert!(error.report().unwrap().elapsed() < HOUR);
    assert!(outcomes(&error).starts_with("slow[0] create stopped, slow[1] create stopped"));
    let state = stack.state().await;
    assert_eq!((state.objects().len(), state.pending().count()), (5, 0));
}

#[tokio::test(start_paused = true)]
async fn a_hook_decides_on_retries() {
    struct OnlyDeletes;
    impl Hook for OnlyDeletes {
        async fn retry(&self, call: &FailedCall) -> Option<Duration> {
            (call.activity == Activity::Delete && call.attempt < 3).then_some(HOUR)
        }
    }
    let stack = Stack::of("object a { }").await.with(|engine| engine.hook(OnlyDeletes));
    stack.cloud.inject(Fault::Delete, "a");
    stack.cloud.inject(Fault::Create, "b");
    stack.failure("object b { }").await;
    assert_eq!(stack.waves(), "create b!, delete a#1! | delete a#1! | delete a#1!");
}

#[tokio::test(start_paused = true)]
async fn each_step_of_a_change_leads_to_it() {
    let plan = Stack::new().plan("object a { }").await;
    let changes = plan.graph().steps().filter_map(|step| plan.change(step.change()?));
    let addresses: Vec<String> = changes.map(|change| change.address().to_string()).collect();
    assert_eq!(addresses, ["sim_object.a"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_unit_that_is_approved_after_its_rollout_has_failed_does_not_start() {
    struct SecondIsSlow;
    impl Hook for SecondIsSlow {
        async fn before(&self, intent: &Intent) -> Decision {
            if intent.address().to_string().ends_with("[1]") {
                tokio::time::sleep(HOUR).await;
            }
            Decision::Go
        }
    }
    let stack = Stack::new().with(|engine| engine.hook(SecondIsSlow));
    let options = opgraph::PlanOptions::new().rolling("sim_object.a".parse().unwrap(), 2);
    let plan = stack.plan_with("object a { count = 2 }", options).await;
    stack.cloud.inject(Fault::Create, "a0");
    let error = stack.run(&plan).await.unwrap_err();
    assert_eq!(outcomes(&error), "a[0] create failed, a[1] create skipped for a[0]");
}

#[tokio::test(start_paused = true)]
async fn resuming_asks_before_it_forgets_a_tainted_object_and_reports_it() {
    let stack = Stack::new();
    let plan = stack.plan("object skipped { lifecycle { destroy = false } }").await;
    stack.cloud.inject(Fault::Partial, "skipped");
    stack.run(&plan).await.unwrap_err();
    stack.cloud.clear_faults();
    let guarded = stack.engine.clone().hook(ByName);
    guarded.apply(&plan, ApplyOptions::new().resume(true)).await.unwrap_err();
    assert_eq!(stack.stored().await, "skipped=skipped#1 tainted");
    let summary = stack.resume(&plan).await.unwrap().summary();
    assert_eq!((summary.forget, summary.add), (1, 1));
}
