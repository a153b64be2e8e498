//! Functions of providers and of the embedder.

use crate::proxy::Proxy;
use crate::support::{STUCK, Stack, TICK, assert_ends, assert_mentions, config, destroy};
use opgraph::provider::sim::{Operation, Phase};
use opgraph::schema::Signature;
use opgraph::{Calls, Engine, ErrorKind, Function, PlanOptions, SharedLimit, Stop, Type, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::time::timeout;

const REQUIRED: &str =
    "terraform {\nrequired_providers { sim = { source = \"hashicorp/sim\" } }\n}";

fn with_shout(implementation: fn(&str) -> Result<Value, String>) -> Stack {
    let signature = Signature::returning(Type::String).parameter("text", Type::String);
    let function =
        Function::new(signature, move |arguments| implementation(arguments[0].as_str().unwrap()));
    Stack::new().with(|engine| engine.function("shout", function))
}

#[tokio::test(start_paused = true)]
async fn a_provider_stays_open_for_a_function_after_its_last_change() {
    let text = format!(
        "{REQUIRED}
        object a {{}}
        resource \"terraform_data\" \"late\" {{ count = 3; input = provider::sim::echo(@a.id) }}
        output \"echo\" {{ value = provider::sim::echo(terraform_data.late[2].output) }}"
    );
    let stack = Stack::of(&text).await;
    assert_eq!(stack.state().await.output("echo"), Some(&"echo:echo:a#1".into()));
    assert!(stack.end_of(Operation::Function, "echo") < stack.end_of(Operation::ShutDown, ""));
}

#[tokio::test]
async fn a_destroy_provisioner_may_call_a_function_of_another_provider() {
    let text = format!(
        "{REQUIRED}
        resource \"terraform_data\" \"a\" {{
          provisioner \"local-exec\" {{ when = destroy; command = \"true ${{provider::sim::echo(self.id)}}\" }}
        }}"
    );
    let stack = Stack::of(&text).await;
    stack.apply_with(&text, destroy()).await;
    assert_eq!(stack.stored().await, "");
}

#[tokio::test(start_paused = true)]
async fn a_function_that_the_provider_lacks_is_named() {
    let text = format!("{REQUIRED}\noutput \"x\" {{ value = provider::sim::ecoh(\"x\") }}");
    assert_mentions(
        Stack::new().refusal(&text, PlanOptions::new()).await,
        &["no function \"ecoh\""],
    );
}

#[tokio::test(start_paused = true)]
async fn an_embedders_function_is_called_once_its_arguments_are_known() {
    let stack = with_shout(|text| Ok(text.to_uppercase().into()));
    stack.apply("object a {}\nobject b { value = shout(@a.id) }").await;
    assert_eq!(stack.attribute("b#1", "value"), "A#1");
}

#[tokio::test(start_paused = true)]
async fn an_embedders_function_that_fails_or_panics_fails_only_its_caller() {
    for stack in [with_shout(|_| Err("too loud".into())), with_shout(|_| panic!("too loud"))] {
        let error = stack
            .failure("object a {}\nobject b { value = shout(@a.id) }\nobject c { uses = [@a.id] }")
            .await;
        assert_mentions(error, &["shout", "too loud"]);
        assert_eq!(stack.stored().await, "a=a#1, c=c#1");
    }
}

/// How often a plan evaluates an expression that makes this many pairs of distinct calls.
async fn passes_for(calls: usize) -> usize {
    let passes = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&passes);
    let tally = Function::new(Signature::returning(Type::String), move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Ok("".into())
    });
    let stack = Stack::new().with(|engine| engine.function("tally", tally));
    let echoes = format!("[for n in range({calls}) : provider::sim::echo(provider::sim::echo(n))]");
    let text = format!("{REQUIRED}\noutput \"x\" {{ value = concat([tally()], {echoes}) }}");
    let plan = stack.plan(&text).await;
    let counted = passes.load(Ordering::SeqCst);
    stack.run(&plan).await.unwrap();
    assert_eq!(stack.output("x").await.unwrap()[calls], format!("echo:echo:{}", calls - 1));
    counted
}

#[tokio::test(start_paused = true)]
async fn more_calls_in_a_loop_take_no_more_passes() {
    let passes = passes_for(1).await;
    assert!(passes > 1, "the tally does not see the passes");
    assert_eq!(passes_for(500).await, passes);
}

/// A stack whose provider takes a tick for each call of a function.
fn with_slow_functions(parallelism: usize) -> Stack {
    let stack = Stack::new();
    let proxy = Proxy::new(&stack.cloud);
    stack.with(|engine| engine.provider("sim", proxy).parallelism(parallelism))
}

/// For each moment at which the provider answered calls of functions, how many it answered.
fn answers_at_once(stack: &Stack) -> Vec<usize> {
    let mut answers = BTreeMap::new();
    for entry in stack.cloud.log() {
        if entry.operation == Operation::Function && entry.phase == Phase::Done {
            *answers.entry(entry.at).or_insert(0) += 1;
        }
    }
    answers.into_values().collect()
}

#[tokio::test(start_paused = true)]
async fn a_call_that_many_instances_make_reaches_the_provider_once() {
    let text = format!(
        "{REQUIRED}\nobject a {{}}\nobject b {{ count = 200; value = provider::sim::echo(@a.id) }}"
    );
    for parallelism in [1, 10] {
        let stack = with_slow_functions(parallelism);
        stack.apply(&text).await;
        assert_eq!(answers_at_once(&stack), [1]);
        assert_eq!(stack.attribute("b199#1", "value"), "echo:a#1");
    }
}

#[tokio::test(start_paused = true)]
async fn distinct_calls_reach_the_parallelism_and_do_not_pass_it() {
    for callers in [
        r#"object b { count = 12; value = provider::sim::echo("${@a.id}${count.index}") }"#,
        r#"output "x" { value = [for n in range(12) : provider::sim::echo("${@a.id}${n}")] }"#,
    ] {
        for parallelism in [1, 3] {
            let stack = with_slow_functions(parallelism);
            stack.apply(&format!("{REQUIRED}\nobject a {{}}\n{callers}")).await;
            let answers = answers_at_once(&stack);
            assert_eq!(answers.iter().sum::<usize>(), 12, "{callers}");
            assert_eq!(answers.iter().max(), Some(&parallelism), "{callers}");
        }
    }
}

#[test]
fn an_argument_that_differs_each_time_is_asked_about_once() {
    assert_ends(async || {
        let text = format!(
            "{REQUIRED}
            object a {{ value = join(\" \", [for n in range(3) : provider::sim::echo(uuid())]) }}"
        );
        let stack = Stack::of(&text).await;
        assert_eq!(answers_at_once(&stack).iter().sum::<usize>(), 3);
        assert_eq!(stack.attribute("a#1", "value").split(' ').collect::<BTreeSet<_>>().len(), 3);
    });
}

const ONE_AT_A_TIME: [fn(Engine) -> Engine; 2] = [
    |engine| engine.parallelism(1),
    |engine| engine.shared_limit(Calls::All, &SharedLimit::new(1)),
];

#[tokio::test(start_paused = true)]
async fn a_postcondition_may_call_a_function_when_only_one_call_can_run() {
    let lifecycle = |attribute: &str| {
        format!(
            r#"lifecycle {{
              postcondition {{ condition = provider::sim::echo("${{self.{attribute}}}!") != ""; error_message = "Not so." }}
            }}"#
        )
    };
    let text = format!(
        r#"{REQUIRED}
        ephemeral "sim_token" "t" {{
          name = "t"
          {}
        }}
        resource "sim_object" "a" {{
          count     = 3
          name      = "a${{count.index}}"
          secret_wo = ephemeral.sim_token.t.token
          {}
        }}
        data "sim_lookup" "a" {{
          name = @a[0].name
          {}
        }}"#,
        lifecycle("token"),
        lifecycle("id"),
        lifecycle("name"),
    );
    for limit in ONE_AT_A_TIME {
        let stack = Stack::new().with(limit);
        timeout(1000 * TICK, stack.apply(&text)).await.expect("the first run is stuck");
        assert_eq!(answers_at_once(&stack).iter().sum::<usize>(), 5);
        timeout(1000 * TICK, stack.apply(&text)).await.expect("the second run is stuck");
    }
}

#[tokio::test]
async fn a_provisioner_may_call_a_function_when_only_one_call_can_run() {
    let text = format!(
        r#"{REQUIRED}
        resource "sim_object" "a" {{
          count = 2
          name  = "a${{count.index}}"
          provisioner "local-exec" {{ command = "true ${{provider::sim::echo(self.id)}}" }}
          provisioner "local-exec" {{ when = destroy; command = "true ${{provider::sim::echo(self.id)}}" }}
        }}"#
    );
    for limit in ONE_AT_A_TIME {
        let stack = Stack::new().with(limit);
        timeout(STUCK, stack.apply(&text)).await.expect("the creates are stuck");
        assert_eq!(stack.stored().await, "a[0]=a0#1, a[1]=a1#1");
        timeout(STUCK, stack.apply_with(&text, destroy())).await.expect("the deletes are stuck");
        assert_eq!(stack.stored().await, "");
    }
}

#[tokio::test(start_paused = true)]
async fn more_imports_that_call_a_function_take_no_more_passes() {
    let passes_for = async |imports: usize| {
        let passes = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&passes);
        let tally = Function::new(Signature::returning(Type::Number), move |_| {
            counter.fetch_add(1, Ordering::SeqCst);
            Ok(0.into())
        });
        let stack = Stack::new().with(|engine| engine.function("tally", tally));
        for n in 0..imports {
            stack.cloud.create(&format!("a{n}"), "");
        }
        let text = format!(
            "{REQUIRED}\nobject a {{ count = {imports} }}
            import {{
              for_each = range(tally(), {imports})
              to       = @a[each.value]
              id       = trimprefix(provider::sim::echo(\"a${{each.value}}#1\"), \"echo:\")
            }}"
        );
        assert_eq!(stack.plan(&text).await.summary().import, imports);
        passes.load(Ordering::SeqCst)
    };
    assert_eq!(passes_for(30).await, passes_for(1).await);
}

#[tokio::test(start_paused = true)]
async fn a_stop_amid_instances_that_need_no_call_fails_the_plan() {
    let stop = Stop::new();
    let own = stop.clone();
    let signature = Signature::returning(Type::Number).parameter("index", Type::Number);
    let stop_at_one = Function::new(signature, move |arguments| {
        if arguments[0] == Value::from(1) {
            own.request();
        }
        Ok(arguments[0].clone())
    });
    let stack = Stack::new().with(|engine| engine.function("stop_at_one", stop_at_one));
    let text = "object a {}
        token t { count = 1000; renew_ms = stop_at_one(count.index) + length(@a.id) }";
    let planned = stack.engine.plan(&config(text), PlanOptions::new().stop(stop)).await;
    assert_eq!(planned.unwrap_err().kind(), ErrorKind::Stopped);
}
