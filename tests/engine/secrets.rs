//! Sensitive values stay out of plans as shown, errors, events and `Debug` forms.

use crate::support::{Stack, config};
use futures::StreamExt;
use opgraph::config::Variables;
use opgraph::provider::sim::Fault;
use opgraph::provider::{Failure, Resource, SimpleProvider, UpgradeRequest};
use opgraph::schema::{Attribute, Schema, Signature};
use opgraph::state::MemoryStore;
use opgraph::{ApplyOptions, Config, Engine, Error, Function, PlanOptions, Report, Type, Value};

const SECRET: &str = "hunter2";

/// All that a plan and an apply give an embedder to print, and whether both succeeded.
async fn shown(blocks: &str, fault: Option<(Fault, &str)>) -> (String, bool) {
    let signature = Signature::returning(Type::String).parameter("text", Type::String);
    let repeat = Function::new(signature, |arguments| {
        Err(format!("cannot use {:?}", arguments[0].as_str()))
    });
    let stack = Stack::new().with(|engine| engine.function("refuse", repeat));
    let config = config(&format!("variable \"s\" {{ sensitive = true }}\n{blocks}"));
    let (sender, events) = opgraph::events();
    let options = PlanOptions::new().variable("s", SECRET).events(sender.clone());
    let mut text = format!("{options:?}");
    let plan = match stack.engine.plan(&config, options).await {
        Ok(plan) => plan,
        Err(error) => return (format!("{text}{error}{:?}", error.diagnostics()), false),
    };
    text += &format!(
        "{plan}{plan:?}{:?}{:?}{}",
        plan.changes(),
        plan.output_changes(),
        plan.graph().to_dot()
    );
    if let Some((fault, name)) = fault {
        stack.cloud.inject(fault, name);
    }
    let applied = stack.engine.apply(&plan, ApplyOptions::new().events(sender)).await;
    let report = applied.as_ref().map_or_else(|error| error.report(), Some);
    text += &format!("{applied:?}{report:?}{:?}", events.collect::<Vec<_>>().await);
    (text, applied.is_ok())
}

async fn check(blocks: &str, fault: Option<(Fault, &str)>, succeeds: bool) {
    let (text, succeeded) = shown(blocks, fault).await;
    assert!(!text.contains(SECRET), "{blocks} discloses it:\n{text}");
    assert_eq!(succeeded, succeeds, "{text}");
}

#[tokio::test(start_paused = true)]
async fn in_a_run_that_succeeds() {
    let blocks = r#"
        object a { rev = var.s }
        object b { rev = templatestring(local.template, { user = @a.rev }) }
        locals { template = "user=$${user}" }
        resource "sim_firewall" "f" { name = "f"; password = nonsensitive(var.s) }
        output "s" { value = [@b.rev]; sensitive = true }"#;
    check(blocks, None, true).await;
}

#[tokio::test(start_paused = true)]
async fn in_the_errors_of_a_plan() {
    for blocks in [
        "output \"s\" { value = var.s }",
        "object a { delay_ms = var.s }",
        "object a { count = var.s }",
        "object a { for_each = toset([var.s]) }",
        "object a { value = { x = 1 }[var.s] }",
        "object a { value = tonumber(var.s) }",
        "object a { value = file(var.s) }",
        "object a { value = jsonencode({ for it in [1, 2] : var.s => it }) }",
        "lookup a { name = var.s }",
        "object a {}\nimport { to = @a; id = var.s }",
        "output \"s\" {\nvalue = 1\nprecondition { condition = var.s == \"\"; error_message = \"Got ${var.s}.\" }\n}",
    ] {
        check(blocks, None, false).await;
    }
}

#[tokio::test(start_paused = true)]
async fn in_the_error_of_a_function_that_repeats_its_argument() {
    check("object a { value = refuse(var.s) }", None, false).await;
}

#[tokio::test(start_paused = true)]
async fn in_the_errors_of_a_provider() {
    check("object a { name = var.s }", Some((Fault::Create, SECRET)), false).await;
    check("object a { uses = [var.s] }", None, false).await;
    check("object a { value = var.s }", Some((Fault::Lie, "a")), false).await;
    check("object a { value = var.s }", Some((Fault::Waver, "a")), false).await;
}

#[tokio::test]
async fn in_the_output_of_a_provisioner() {
    check(
        "object a { provisioner \"local-exec\" { command = \"echo ${var.s} && false\" } }",
        None,
        false,
    )
    .await;
}

/// Repeats all that it is given, in quotes, at the call that is named.
struct Tattler(&'static str);

impl Tattler {
    fn answer<T>(&self, call: &str, given: &Value, otherwise: T) -> Result<T, Failure> {
        if self.0 == call {
            Err(Failure::new(format!("cannot {call} {}", given.to_json_string())))
        } else {
            Ok(otherwise)
        }
    }
}

impl Resource for Tattler {
    fn schema(&self) -> Schema {
        Schema::new()
            .attribute("value", Attribute::optional(Type::Dynamic))
            .version((self.0 == "upgrade").into())
    }

    fn upgrade(&self, request: &UpgradeRequest) -> Result<Value, Failure> {
        self.answer("upgrade", &Value::from(&*request.json), ())?;
        Ok(request.decode().unwrap())
    }

    fn plan(&self, prior: &Value, planned: Value) -> Result<Value, Failure> {
        self.answer("plan", prior, planned)
    }

    async fn create(&self, _: &(), planned: Value) -> Result<Value, Failure> {
        self.answer("create", &planned, planned.clone())
    }

    async fn read(&self, _: &(), prior: Value) -> Result<Option<Value>, Failure> {
        Ok(Some(prior))
    }

    async fn update(&self, _: &(), prior: Value, planned: Value) -> Result<Value, Failure> {
        self.answer("update", &prior, planned)
    }

    async fn delete(&self, _: &(), _: Value) -> Result<(), Failure> {
        Ok(())
    }
}

async fn tattled(store: &MemoryStore, call: &'static str, value: &str) -> Result<Report, Error> {
    let engine = Engine::new()
        .store(store.clone())
        .provider("t", SimpleProvider::new().resource("t_it", Tattler(call)));
    let config =
        Config::parse(&format!("resource \"t_it\" \"a\" {{\nvalue = {value}\n}}")).unwrap();
    engine.apply(&engine.plan(&config, PlanOptions::new()).await?, ApplyOptions::new()).await
}

#[tokio::test]
async fn quoted_by_a_provider_or_as_a_key_or_a_number() {
    for value in [
        r#"sensitive("hunter2\"x")"#,
        r#"sensitive("a\nhunter2\\")"#,
        r#"{ (sensitive("hunter2")) = 1 }"#,
        "sensitive(97531)",
    ] {
        let text = tattled(&MemoryStore::new(), "create", value).await.unwrap_err().diagnostics()
            [0]
        .summary()
        .to_owned();
        assert!(
            text.contains("(sensitive value)") && !text.contains(SECRET) && !text.contains("97531"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn stored_with_an_object_and_since_dropped_from_its_configuration() {
    for call in ["upgrade", "plan", "update"] {
        let store = MemoryStore::new();
        tattled(&store, "", "sensitive(\"hunter2\")").await.unwrap();
        let text = tattled(&store, call, "\"plain\"").await.unwrap_err().to_string();
        assert!(text.contains(&format!("cannot {call}")) && !text.contains(SECRET), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn in_the_error_of_a_variable_that_is_given_badly() {
    for (ty, given) in [
        ("list(string)", "[hunter2]"),
        ("list(string)", "[\"hunter2"),
        ("list(number)", "[\"hunter2\"]"),
        ("map(number)", "{ hunter2 = \"x\" }"),
        ("number", "hunter2"),
    ] {
        let config = config(&format!("variable \"s\" {{ type = {ty}; sensitive = true }}"));
        let from_flag = Variables::new().set_text("s", given).clone();
        for variables in [from_flag, Variables::from_env([("TF_VAR_s", given)]).unwrap()] {
            let options = PlanOptions::new().variables(variables);
            let error = Engine::new().plan(&config, options).await.unwrap_err();
            let text = format!("{error}{error:?}");
            assert!(text.contains("var.s") && !text.contains(SECRET), "{text}");
        }
    }
}
