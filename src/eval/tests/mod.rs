mod bodies;
mod calls;
mod expressions;

use super::*;
use crate::diag::Source;
use crate::syntax::parse_expression;
use crate::value::{Marks, Type, View};
use std::cell::RefCell;

/// A few unknown locals, and a provider whose `twice` answers only what it was asked in an earlier pass.
#[derive(Default)]
struct Fixture {
    asked: RefCell<Vec<Value>>,
    answered: Vec<Value>,
    replay: Replay,
}

impl Scope for Fixture {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let name = if let Reference::Local(name) = reference { name } else { "" };
        Ok(match name {
            "string" => Value::unknown(Type::String),
            "bool" => Value::unknown(Type::Bool),
            "number" => Value::unknown(Type::Number),
            "any" => Value::unknown(Type::Dynamic),
            "list" => Value::unknown(Type::list(Type::String)).not_null(),
            "object" => Value::unknown(Type::object([("a", Type::String)])).not_null(),
            "ephemeral" => Value::from("hush").marked(Marks::EPHEMERAL),
            _ => return Err(Diagnostic::error("Undeclared")),
        })
    }

    fn replay(&self) -> Option<&Replay> {
        Some(&self.replay)
    }

    fn instance(&self, of: &Reference, key: &Value) -> Option<Value> {
        let is_first = matches!(of, Reference::Resource { .. }) && key.as_i64() == Some(0);
        is_first.then(|| Value::object([("id", Value::from("first"))]))
    }

    fn signature(&self, provider: &LocalProvider, _: &Name) -> Evaluated<Option<Signature>> {
        Ok((&*provider.name == "ready")
            .then(|| Signature::returning(Type::Number).parameter("n", Type::Number)))
    }

    fn call(&self, _: &LocalProvider, _: &Name, arguments: Vec<Value>) -> Evaluated {
        if !self.answered.contains(&arguments[0]) {
            self.asked.borrow_mut().extend(arguments);
            return Err(Failure::Suspended);
        }
        let number = arguments[0]
            .as_i64()
            .ok_or_else(|| Diagnostic::error(format!("{} is not whole", arguments[0])))?;
        Ok((2 * number).into())
    }
}

fn parse(text: &str) -> Expr {
    parse_expression(&Source::new("main.tf", text), &Limits::default()).unwrap()
}

fn evaluate_in(env: &Environment, text: &str) -> Evaluated {
    Evaluator { env, scope: &Fixture::default() }.expr(&parse(text))
}

fn evaluate(text: &str) -> Evaluated {
    evaluate_in(&Environment::default(), text)
}

/// Like HCL, but with the kinds of collections, marks and all that is known of unknowns.
fn show(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    let elements = || list(value.children().iter().map(show).collect());
    let entries = || {
        list(
            value
                .entries()
                .unwrap()
                .iter()
                .map(|(key, value)| format!("{key} = {}", show(value)))
                .collect(),
        )
    };
    let text = match value.view() {
        View::List(_) => format!("list[{}]", elements()),
        View::Set(_) => format!("set[{}]", elements()),
        View::Tuple(_) => format!("[{}]", elements()),
        View::Map(_) => format!("map{{{}}}", entries()),
        View::Object(_) => format!("{{{}}}", entries()),
        View::Unknown => {
            let known = value.refinement().cloned().unwrap_or_default();
            let facts = [
                Some(value.ty().to_string()),
                known.not_null.then(|| "not null".into()),
                known.prefix.map(|prefix| format!("{prefix}…")),
                known.min.zip(known.max).map(|(min, max)| format!("{} to {}", min.0, max.0)),
                known.max_length.map(|max| format!("length {} to {max}", known.min_length)),
            ];
            format!("?({})", list(facts.into_iter().flatten().collect()))
        }
        _ => value.unmarked().to_string(),
    };
    let marks = [(Marks::SENSITIVE, "sensitive"), (Marks::EPHEMERAL, "ephemeral")];
    marks
        .iter()
        .filter(|(mark, _)| value.marks().has(*mark))
        .fold(text, |text, (_, name)| format!("{name}({text})"))
}

fn describe(outcome: Evaluated) -> String {
    match outcome {
        Ok(value) => show(&value),
        Err(Failure::Suspended) => "suspended".into(),
        Err(Failure::Errors(errors)) => {
            let line = |error: &Diagnostic| {
                format!(
                    "{} at `{}`. {}",
                    error.summary(),
                    error.span().unwrap().text(),
                    error.detail()
                )
            };
            errors
                .iter()
                .map(|error| line(error).trim_end().to_owned())
                .collect::<Vec<_>>()
                .join("\n  and ")
        }
    }
}

/// Checks lines of `expression => outcome`.
#[track_caller]
fn check_in(env: &Environment, table: expect_test::Expect) {
    let data = table.data().lines().map(str::trim);
    let expressions = data.filter_map(|line| Some(line.split_once("  =>")?.0));
    let lines =
        expressions.map(|text| format!("{text}  =>  {}\n", describe(evaluate_in(env, text))));
    table.assert_eq(&lines.collect::<String>());
}

#[track_caller]
fn check(table: expect_test::Expect) {
    check_in(&Environment::default(), table);
}
