//! The rest of an approved plan runs, and nothing else.

use crate::support::{CREATE_FIRST, Stack, codes, outcomes};
use opgraph::apply::Status;
use opgraph::diag::Code;
use opgraph::provider::sim::Fault;
use opgraph::state::{MemoryStore, State};
use opgraph::{ApplyOptions, ErrorKind, Plan};

const CHAIN: &str = "object a { }
    object b { uses = [@a.id] }
    object c { uses = [@b.id] }
    object free { }
    output \"last\" { value = @c.id }";

async fn failed(fault: Fault) -> (Stack, Plan) {
    let stack = Stack::new();
    let plan = stack.plan(CHAIN).await;
    stack.cloud.inject(fault, "b");
    stack.run(&plan).await.unwrap_err();
    stack.cloud.clear_faults();
    (stack, plan)
}

#[tokio::test(start_paused = true)]
async fn only_what_is_left_runs_and_a_finished_plan_does_nothing() {
    let (stack, plan) = failed(Fault::Create).await;
    assert_eq!(stack.run(&plan).await.unwrap_err().kind(), ErrorKind::StalePlan);
    let report = stack.resume(&plan).await.unwrap();
    assert_eq!((&*stack.waves(), report.summary().add), ("create b | create c", 2));
    assert_eq!(stack.output("last").await, Some("c#1".into()));

    let report = stack.resume(&plan).await.unwrap();
    assert!(report.outcomes().iter().all(|outcome| outcome.status == Status::DoneBefore));
    assert_eq!((stack.cloud.log().len(), report.outcomes().len()), (0, 4));
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_was_never_begun_is_simply_applied() {
    let stack = Stack::new();
    stack.resume(&stack.plan(CHAIN).await).await.unwrap();
    assert_eq!(stack.alive(), "a#1 b#1 c#1 free#1");
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_another_run_has_overtaken_is_refused() {
    let (stack, plan) = failed(Fault::Create).await;
    stack.apply("object a { }").await;
    assert_eq!(stack.resume(&plan).await.unwrap_err().kind(), ErrorKind::StalePlan);
    assert_eq!(stack.waves(), "");
}

#[tokio::test(start_paused = true)]
async fn the_plans_own_tainted_object_is_replaced() {
    let (stack, plan) = failed(Fault::Partial).await;
    assert_eq!(stack.resume(&plan).await.unwrap().summary().destroy, 1);
    assert_eq!(stack.waves(), "delete b#1 | create b | create c");
    assert_eq!(stack.stored().await, "a=a#1, b=b#2, c=c#1, free=free#1");
}

#[tokio::test(start_paused = true)]
async fn a_create_with_no_answer_is_never_repeated_until_it_is_cleared() {
    let (stack, plan) = failed(Fault::Lost).await;
    let error = stack.resume(&plan).await.unwrap_err();
    assert_eq!((codes(&error), &*stack.waves()), (vec![Code::PendingOperation], ""));
    assert!(outcomes(&error).contains("b create held, c create skipped for b"));
    assert!(!error.is_retryable());

    assert!(stack.cloud.delete("b"));
    stack.clear_pending("sim_object.b").await;
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.alive(), "a#1 b#2 c#1 free#1");
}

#[tokio::test(start_paused = true)]
async fn an_ordinary_plan_can_hold_a_pending_create_too() {
    let (stack, _) = failed(Fault::Lost).await;
    let plan = stack.plan(&format!("{CHAIN}\nobject new {{ }}")).await;
    let error = stack.engine.apply(&plan, ApplyOptions::new().hold_pending(true)).await;
    assert_eq!(
        outcomes(&error.unwrap_err()),
        "b create held, c create skipped for b, new create succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_or_a_delete_that_took_effect_unseen_is_not_made_again() {
    let stack = Stack::of("object a { value = 1 }\nobject gone { }").await;
    let plan = stack.plan("object a { value = 2 }").await;
    stack.cloud.inject(Fault::Lost, "a");
    stack.cloud.inject(Fault::Lost, "gone");
    stack.run(&plan).await.unwrap_err();
    stack.cloud.clear_faults();
    stack.resume(&plan).await.unwrap();
    assert_eq!((&*stack.waves(), &*stack.stored().await), ("", "a=a#1"));
}

#[tokio::test(start_paused = true)]
async fn each_half_of_a_replacement_is_made_once() {
    let text = |rev: u32| {
        format!("object late {{ rev = {rev}; {CREATE_FIRST} }}\nobject early {{ rev = {rev} }}")
    };
    let stack = Stack::of(&text(1)).await;
    let plan = stack.plan(&text(2)).await;
    stack.cloud.inject(Fault::Delete, "late");
    stack.cloud.inject(Fault::Create, "early");
    stack.run(&plan).await.unwrap_err();
    stack.cloud.clear_faults();
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create early, delete late#1");
}

#[tokio::test(start_paused = true)]
async fn a_plan_of_version_2_resumes_from_a_stored_state() {
    let plan = Plan::from_bytes(include_bytes!("../fixtures/plan-v2.txt")).unwrap();
    let state = State::from_tfstate(include_bytes!("../fixtures/progress-1.tfstate")).unwrap();
    let stack = Stack::new().with(|engine| engine.store(MemoryStore::from(&state)));
    assert_eq!((plan.rollouts().len(), plan.deferred().len()), (1, 1));
    stack.resume(&plan).await.unwrap();
    assert_eq!(stack.waves(), "create web1 | create web2");
}
