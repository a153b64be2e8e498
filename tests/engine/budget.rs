//! Evaluation keeps to its budget, and one engine's evaluation holds up no other engine.

use crate::support::{STUCK, Stack, config};
use opgraph::config::{Files, LoadOptions, Variables};
use opgraph::diag::{Code, Diagnostics};
use opgraph::schema::Signature;
use opgraph::{ApplyOptions, Config, Engine, ErrorKind, Function, Limits, PlanOptions};
use opgraph::{Stop, Type};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

fn steps(evaluation_steps: u64) -> Limits {
    let mut limits = Limits::default();
    limits.evaluation_steps = evaluation_steps;
    limits
}

/// A million million rounds, with no call and no reference, which keep nothing. Each differs from all others.
fn endless() -> String {
    let mut text = (0..12).map(|level| format!("n{level} + ")).collect::<String>() + "0 >= 0";
    for level in 0..12 {
        text = format!("[for n{level} in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] : 0 if !({text})] == []");
    }
    text
}

/// The lines at which the budget ran out, which must be all that went wrong.
#[track_caller]
fn lines(errors: &Diagnostics) -> Vec<usize> {
    for error in errors {
        assert_eq!(error.code(), Code::LimitExceeded, "{errors}");
    }
    errors.iter().map(|error| error.location().unwrap().line).collect()
}

#[tokio::test]
async fn nothing_swallows_the_end_of_the_budget() {
    let engine = Engine::new().input_limits(steps(10_000));
    let endless = endless();
    let expressions = [
        format!("try({endless}, 0)"),
        format!("can({endless})"),
        format!("true ? true : {endless}"),
        format!("try(templatestring(lower(\"$${{{endless}}}\"), {{}}), 0)"),
        format!("try(templatestring(sensitive(\"$${{{endless}}}\"), {{}}), 0)"),
        "try(length(setproduct(range(200), range(200))), 0)".to_owned(),
        "try([for big in [range(1000)] : [for n in range(20) : contains(big, n)]], 0)".to_owned(),
        "try(bcrypt(\"x\", 31), 0)".to_owned(),
    ];
    for expression in expressions {
        let error =
            engine.evaluate(&config(""), &expression, PlanOptions::new()).await.unwrap_err();
        assert_eq!(lines(error.diagnostics()), [1], "{expression}");
    }
    let picking = "[for big in [range(1000)] : [for n in range(100) : element(big, length(big))]]";
    engine.evaluate(&config(""), picking, PlanOptions::new()).await.unwrap();
}

#[tokio::test]
async fn the_budget_is_for_all_of_a_run_and_each_run_has_its_own() {
    let engine = Engine::new().input_limits(steps(20_000));
    let with_count = |count: usize| {
        config(&format!(
            "resource \"terraform_data\" \"a\" {{ count = {count}; input = length(range(1000 - count.index)) }}"
        ))
    };
    for _ in 0..3 {
        let plan = engine.plan(&with_count(10), PlanOptions::new()).await.unwrap();
        engine.apply(&plan, ApplyOptions::new()).await.unwrap();
    }
    let error = engine.plan(&with_count(30), PlanOptions::new()).await.unwrap_err();
    assert!(!lines(error.diagnostics()).is_empty());
}

#[tokio::test]
async fn the_error_names_the_place_where_the_steps_ran_out_once() {
    let engine = Engine::new().input_limits(steps(10_000));
    let text = format!("locals {{\na = 1\nb = {}\nc = 3\nd = 4\n}}", endless());
    let error = engine.plan(&Config::parse(&text).unwrap(), PlanOptions::new()).await.unwrap_err();
    assert_eq!(lines(error.diagnostics()), [3]);
}

#[tokio::test]
async fn the_text_that_decode_tfvars_evaluates_is_bounded_too() {
    let engine = Engine::new().input_limits(steps(10_000));
    let text = format!(
        "terraform {{\nrequired_providers {{ terraform = {{ source = \"terraform.io/builtin/terraform\" }} }}\n}}
         output \"x\" {{ value = provider::terraform::decode_tfvars(\"x = {}\") }}",
        endless()
    );
    let error = engine.plan(&Config::parse(&text).unwrap(), PlanOptions::new()).await.unwrap_err();
    assert!(error.to_string().contains("too many steps"), "{error}");
}

#[test]
fn the_loader_obeys_its_budget_and_its_stop() {
    let stop = Stop::new();
    stop.request();
    let endless = endless();
    let texts = [
        format!("module \"m\" {{ source = \"./${{{endless}}}\" }}"),
        format!("variable \"v\" {{ sensitive = {endless} }}"),
    ];
    for text in texts {
        let options = LoadOptions::new().files(&Files::from_pairs([("main.tf", text)]).unwrap());
        let errors = Config::load_with(".", &options.clone().limits(steps(10_000))).unwrap_err();
        assert_eq!(lines(&errors), [1]);
        let errors = Config::load_with(".", &options.stop(stop.clone())).unwrap_err();
        assert_eq!(errors[0].code(), Code::Stopped);
    }
}

/// An engine whose function `tick` counts its calls and gives false, and a way to await the first.
fn ticking() -> (Engine, Arc<AtomicUsize>, Arc<tokio::sync::Notify>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let begun = Arc::new(tokio::sync::Notify::new());
    let counter = Arc::clone(&calls);
    let bell = Arc::clone(&begun);
    let tick = Function::new(Signature::returning(Type::Bool), move |_| {
        if counter.fetch_add(1, Ordering::SeqCst) == 0 {
            bell.notify_one();
        }
        Ok(false.into())
    });
    (Engine::new().function("tick", tick), calls, begun)
}

const ROUNDS: usize = 5_000_000;
const LOOPS: &str =
    "[for a in range(500) : [for b in range(100) : [for c in range(100) : a + b + c if tick()]]]";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn five_million_rounds_hold_up_no_other_apply_and_end_when_aborted() {
    let mut given = Variables::new();
    given.set_text("v", LOOPS);
    // One plan for each worker. A variable's value is evaluated before the plan's steps begin.
    let requests = [
        (format!("locals {{ heavy = {LOOPS} }}"), PlanOptions::new()),
        ("variable \"v\" { type = list(any) }".to_owned(), PlanOptions::new().variables(given)),
    ];
    let stop = Stop::new();
    let mut plans = Vec::new();
    for (text, options) in requests {
        let (engine, calls, begun) = ticking();
        let options = options.stop(stop.clone());
        let planning = tokio::spawn(async move { engine.plan(&config(&text), options).await });
        tokio::time::timeout(STUCK, begun.notified()).await.unwrap();
        plans.push((planning, calls));
    }

    let other = tokio::spawn(async { Stack::of("object a {}").await.alive() });
    assert_eq!(other.await.unwrap(), "a#1");

    stop.abort();
    let at_abort: Vec<usize> =
        plans.iter().map(|(_, calls)| calls.load(Ordering::SeqCst)).collect();
    for ((planning, calls), at_abort) in plans.into_iter().zip(at_abort) {
        assert!(at_abort < ROUNDS, "the other apply waited for this plan");
        assert_eq!(planning.await.unwrap().unwrap_err().kind(), ErrorKind::Stopped);
        // One call may have been about to start.
        assert!(calls.load(Ordering::SeqCst) <= at_abort + 1);
    }
}
