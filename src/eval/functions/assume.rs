//! Promises about values that are not known yet. Each is checked once its value is known.

use super::args::{ANY, Args, Outcome, STRING, any, bad, converted, known_prefix, number, string};
use super::{Builtin, Kind, Param, Problem, builtin, param};
use crate::eval::Evaluator;
use crate::value::{Refinement, Type, Value};

const fn subject(kind: Kind) -> Param {
    param("value", kind).nullable().unknown()
}

const LIST: Param = subject(Kind::List(&Kind::Any));
const SET: Param = subject(Kind::Set(&Kind::Any));
const MAP: Param = subject(Kind::Map(&Kind::Any));
const MIN: Param = number("min_length");
const MAX: Param = number("max_length");
const COMPARED: &[Param] = &[
    any("actual_value").nullable().unknown().marked(),
    any("expected_value").nullable().unknown().marked(),
];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("assumeequal", COMPARED, ANY, equal).may_return_null(),
    builtin("assumenotnull", &[subject(Kind::Any)], ANY, not_null),
    builtin("assumestringprefix", &[subject(Kind::String), string("prefix")], STRING, prefix)
        .may_return_null(),
    builtin("assumelistlength", &[LIST, MIN, MAX], ANY, between).may_return_null(),
    builtin("assumelistlengthmin", &[LIST, MIN], ANY, at_least).may_return_null(),
    builtin("assumelistlengthmax", &[LIST, MAX], ANY, at_most).may_return_null(),
    builtin("assumesetlength", &[SET, MIN, MAX], ANY, between).may_return_null(),
    builtin("assumesetlengthmin", &[SET, MIN], ANY, at_least).may_return_null(),
    builtin("assumesetlengthmax", &[SET, MAX], ANY, at_most).may_return_null(),
    builtin("assumemaplength", &[MAP, MIN, MAX], ANY, between).may_return_null(),
    builtin("assumemaplengthmin", &[MAP, MIN], ANY, at_least).may_return_null(),
    builtin("assumemaplengthmax", &[MAP, MAX], ANY, at_most).may_return_null(),
];

fn broken() -> Problem {
    bad(0, "it is not as assumed")
}

/// The result is the expected value, with only its own marks.
fn equal(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let expected = &args[1];
    if converted(0, &args[0], &expected.ty())?.equals(expected) == Some(false) {
        return Err(broken());
    }
    Ok(expected.clone())
}

fn not_null(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if args[0].has_type(&Type::Dynamic) {
        return Err(bad(0, "its type must be known; give it one with convert"));
    }
    if args[0].is_null() {
        return Err(broken());
    }
    Ok(args[0].clone().not_null())
}

fn prefix(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let value = &args[0];
    let assumed = Refinement::starting_with(args.text(1)?).prefix.unwrap_or_default();
    if value.is_known() {
        let holds = value.as_str().is_none_or(|text| text.starts_with(&*assumed));
        return if holds { Ok(value.clone()) } else { Err(broken()) };
    }
    if known_prefix(value).starts_with(&*assumed) {
        return Ok(value.clone());
    }
    if !assumed.starts_with(known_prefix(value)) {
        return Err(broken());
    }
    let known = value.refinement().cloned().unwrap_or_default();
    Ok(Value::refined(Type::String, Refinement { prefix: Some(assumed), ..known }))
}

fn between(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    with_length(&args[0], args.size(1)?, args.size(2)?)
}

fn at_least(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    with_length(&args[0], args.size(1)?, usize::MAX)
}

fn at_most(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    with_length(&args[0], 0, args.size(1)?)
}

fn with_length(value: &Value, least: usize, most: usize) -> Outcome {
    if value.is_null() {
        return Ok(value.clone());
    }
    let (own_least, own_most) = value.length_bounds();
    let min_length = least.max(own_least);
    let max_length = most.min(own_most.unwrap_or(usize::MAX));
    if min_length > max_length {
        return Err(broken());
    }
    if value.is_known() {
        return Ok(value.clone());
    }
    let known = value.refinement().cloned().unwrap_or_default();
    Ok(Value::refined(value.ty(), Refinement { min_length, max_length: Some(max_length), ..known }))
}
