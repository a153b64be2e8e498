//! A long evaluation holds up nothing else, and obeys a stop.

use crate::support::{STUCK, Stack, config};
use opgraph::schema::Signature;
use opgraph::{ApplyOptions, ErrorKind, Event, Function, PlanOptions, Stop, Type, Value};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// A stack with a function `slow`, which gives its argument back once `work` has succeeded.
fn with_slow(work: impl Fn() -> Result<(), String> + Send + Sync + 'static) -> Stack {
    let signature = Signature::returning(Type::String).parameter("text", Type::String);
    let slow = Function::new(signature, move |arguments| work().map(|()| arguments[0].clone()));
    Stack::new().with(|engine| engine.function("slow", slow))
}

/// Blocks until there is a message, or no sender is left.
fn wait_for(release: &mpsc::Receiver<()>, start: Instant) -> Result<(), String> {
    match release.recv_timeout(STUCK.saturating_sub(start.elapsed())) {
        Err(RecvTimeoutError::Timeout) => Err("it was never released".into()),
        _ => Ok(()),
    }
}

/// The clock runs, because a paused one stands still for as long as any thread is blocked.
#[tokio::test]
async fn a_slow_function_delays_no_unrelated_create() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let start = Instant::now();
    let stack = with_slow(move || wait_for(&released.lock().unwrap(), start));
    // The slow evaluations are under way before `free` can be evaluated.
    let text = "
        object a {}
        object held { count = 8; value = slow(@a.id) }
        object b { uses = [@a.id] }
        object free { uses = [@b.id] }";
    let plan = stack.plan(text).await;
    let (sender, mut events) = opgraph::events();
    let releasing = async {
        while let Some(event) = events.recv().await {
            if let Event::Finished { address, .. } = event
                && address.instance().name() == "free"
            {
                break;
            }
        }
        drop(release);
    };
    let applying = stack.engine.apply(&plan, ApplyOptions::new().events(sender));
    futures::join!(applying, releasing).0.unwrap();
    assert_eq!(stack.attribute("held7#1", "value"), "a#1");
}

/// A stack whose function answers only after a task of this runtime has run.
fn needing_another_task() -> Stack {
    let (ask, mut asked) = tokio::sync::mpsc::unbounded_channel::<mpsc::Sender<()>>();
    tokio::spawn(async move {
        while let Some(release) = asked.recv().await {
            drop(release);
        }
    });
    let start = Instant::now();
    with_slow(move || {
        let (release, released) = mpsc::channel();
        ask.send(release).unwrap();
        wait_for(&released, start)
    })
}

const EVERYWHERE: &str = r#"
    variable "v" {
      default = "v"
      validation { condition = slow(var.v) != ""; error_message = "Not so." }
    }
    provider "sim" { zone = slow("north") }
    locals { early = slow("local") }
    token t { name = slow("t") }
    resource "sim_object" "a" {
      count     = slow(1)
      name      = slow(local.early)
      secret_wo = ephemeral.sim_token.t.token
      lifecycle {
        precondition { condition = slow(local.early) != ""; error_message = "Not so." }
        postcondition { condition = slow(self.id) != ""; error_message = "Not so." }
      }
    }
    lookup a { name = slow(@a[0].name) }
    module "m" { source = "./m"; for_each = toset([slow("x")]); given = slow(@a[0].id) }
    check "c" {
      assert { condition = slow(@a[0].id) != ""; error_message = "Not so." }
    }
    output "x" { value = slow(module.m["x"].back) }
    --- m
    variable "given" {}
    output "back" { value = slow(var.given) }"#;

#[tokio::test(start_paused = true)]
async fn other_tasks_of_a_current_thread_runtime_run_while_a_plan_or_an_apply_evaluates() {
    let stack = needing_another_task();
    stack.apply(EVERYWHERE).await;
    assert_eq!(stack.output("x").await.unwrap(), "local#1");
    assert!(!stack.plan(EVERYWHERE).await.has_changes());
}

#[tokio::test(start_paused = true)]
async fn other_tasks_of_a_current_thread_runtime_run_while_a_validation_or_a_query_evaluates() {
    let stack = needing_another_task();
    let config = config(EVERYWHERE);
    stack.engine.validate(&config).await.unwrap();
    let value = stack.engine.evaluate(&config, "slow(local.early)", PlanOptions::new()).await;
    assert_eq!(value.unwrap(), Value::from("local"));
}

const INTERRUPTS: [fn(&Stop); 2] = [Stop::request, Stop::abort];

/// A stack whose function interrupts the run at its tenth call, and counts its calls.
fn interrupting(interrupt: fn(&Stop), stop: &Stop) -> (Stack, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let stop = stop.clone();
    let stack = with_slow(move || {
        if counter.fetch_add(1, Ordering::SeqCst) + 1 == 10 {
            interrupt(&stop);
        }
        Ok(())
    });
    (stack, calls)
}

/// An expression that makes a thousand calls once `text` is known.
fn long_loop(text: &str) -> String {
    format!("length([for n in range(1000) : slow(\"${{{text}}}${{n}}\")])")
}

#[tokio::test(start_paused = true)]
async fn a_stop_or_an_abort_cuts_an_evaluation_of_the_plan_short() {
    let config = config(&format!("object a {{ value = {} }}", long_loop("1")));
    for interrupt in INTERRUPTS {
        let stop = Stop::new();
        let (stack, calls) = interrupting(interrupt, &stop);
        let error = stack.engine.plan(&config, PlanOptions::new().stop(stop)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Stopped, "{error}");
        assert_eq!(calls.load(Ordering::SeqCst), 10);
        stack.assert_at_rest();
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_or_an_abort_cuts_an_evaluation_of_the_apply_short() {
    let long = long_loop("@a.id");
    // To `try`, a stop must not look like an error that it may replace.
    for value in [format!("try({long}, 0)"), long] {
        for interrupt in INTERRUPTS {
            let stop = Stop::new();
            let (stack, calls) = interrupting(interrupt, &stop);
            let plan = stack.plan(&format!("object a {{}}\nobject b {{ value = {value} }}")).await;
            let error =
                stack.engine.apply(&plan, ApplyOptions::new().stop(stop)).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Stopped, "{error}");
            assert_eq!(calls.load(Ordering::SeqCst), 10);
            assert_eq!(stack.stored().await, "a=a#1");
            stack.assert_at_rest();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_the_postcondition_of_a_change_end_and_an_abort_does_not() {
    let text = format!(
        r#"resource "sim_object" "a" {{
          name = "a"
          lifecycle {{
            postcondition {{ condition = {} > 0; error_message = "Not so." }}
          }}
        }}
        object b {{ uses = [@a.id] }}"#,
        long_loop("self.id")
    );
    // A change that is cut short counts as failed.
    let endings = [(ErrorKind::Stopped, 1000), (ErrorKind::Failed, 10)];
    for (interrupt, (kind, expected)) in INTERRUPTS.into_iter().zip(endings) {
        let stop = Stop::new();
        let (stack, calls) = interrupting(interrupt, &stop);
        let plan = stack.plan(&text).await;
        let error = stack.engine.apply(&plan, ApplyOptions::new().stop(stop)).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_eq!(calls.load(Ordering::SeqCst), expected);
        assert_eq!(stack.stored().await, "a=a#1");
    }
}
