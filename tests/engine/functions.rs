//! Functions of providers and of the embedder.

use crate::support::{Stack, assert_mentions, destroy};
use opgraph::provider::sim::Operation;
use opgraph::schema::Signature;
use opgraph::{Function, PlanOptions, Type, Value};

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
