//! Checks expressions against what OpenTofu 1.11.5 gave for them.

use crate::diag::Source;
use crate::eval::{Environment, Evaluator, Failure, NoReferences, Phase};
use crate::syntax::parse_expression;
use crate::value::{Type, Value};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// The value of an expression, or the text of its errors.
pub(super) fn evaluate(env: &Environment, text: &str) -> Result<Value, String> {
    let expr = parse_expression(&Source::new("test", text), &env.limits)
        .map_err(|errors| errors.to_string())?;
    Evaluator { env, scope: &NoReferences }.expr(&expr).map_err(|failure| match failure {
        Failure::Errors(errors) => errors.to_string(),
        Failure::Suspended => "suspended".to_owned(),
    })
}

/// A line has `expr`, and then `error`, `unknown`, or `type` and `value`. With `planning`, it was only planned.
fn mismatch(line: &str) -> Option<String> {
    let case: BTreeMap<&str, &RawValue> = serde_json::from_str(line).unwrap();
    let text: String = serde_json::from_str(case["expr"].get()).unwrap();
    let phase = if case.contains_key("planning") { Phase::Plan } else { Phase::Apply };
    let outcome = evaluate(&Environment { phase, ..Environment::default() }, &text);
    let agrees = match (&outcome, case.get("type")) {
        (Err(_), _) => case.contains_key("error"),
        // The cases were recorded as outputs, which must not hold a secret.
        (Ok(value), _) if value.is_sensitive() => case.contains_key("error"),
        (Ok(value), None) => case.contains_key("unknown") && !value.is_wholly_known(),
        (Ok(value), Some(ty)) => {
            let json = |text: &str| Value::parse_plain_json(text).unwrap();
            value.is_wholly_known()
                && value.ty() == Type::parse_json(ty.get()).unwrap()
                && json(&value.to_json_string()) == json(case["value"].get())
        }
    };
    let got = || {
        outcome
            .map(|value| format!("{} {}", value.ty(), value.to_json_string()))
            .unwrap_or_else(|error| error)
    };
    (!agrees).then(|| format!("{line}\n  but got {}\n", got()))
}

/// Calls that 1.11 refused and later releases accept, as the fixtures spell them.
const ACCEPTED_SINCE: [&str; 4] = [
    r#"contains([\"a\", null], tostring(null))"#,
    "contains([null], null)",
    r#"cidrsubnets(\"fd00::/56\", 33)"#,
    "<<: [*x]",
];

fn check(cases: &str) {
    let is_current = |line: &&str| !ACCEPTED_SINCE.iter().any(|call| line.contains(call));
    let mismatches: Vec<String> = cases.lines().filter(is_current).filter_map(mismatch).collect();
    assert!(mismatches.is_empty(), "{} cases differ:\n{}", mismatches.len(), mismatches.concat());
}

#[test]
fn expressions_agree_with_opentofu() {
    check(include_str!("../../../../tests/fixtures/expressions.jsonl"));
}

#[test]
fn edge_cases_of_functions_agree_with_opentofu() {
    check(include_str!("../../../../tests/fixtures/functions.jsonl"));
}
