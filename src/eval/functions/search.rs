//! Finding values in collections.
#![allow(
    clippy::mutable_key_type,
    reason = "a number only caches its digits, which leaves its hash alone"
)]

use super::args::{
    Args, BOOL, NUMBER, Outcome, any, bad, converted, element_type, failed, pending,
};
use super::{Builtin, Kind, Param, Returns, builtin, param};
use crate::collections::Set;
use crate::eval::shared::COSTLY;
use crate::eval::{Evaluator, Operation};
use crate::value::{Type, Value, unify};
use std::convert::Infallible;

const fn list(name: &'static str) -> Param {
    param(name, Kind::List(&Kind::Any))
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("contains", &[any("list"), any("value").nullable()], BOOL, contains),
    builtin("index", &[any("list"), any("value")], NUMBER, index),
    builtin(
        "distinct",
        &[list("list").wholly_known()],
        Returns::Computed(|args| Ok(args[0].ty())),
        distinct,
    ),
    builtin(
        "matchkeys",
        &[list("values"), list("keys"), list("searchset")],
        Returns::Computed(|args| key_type(args).map(|_| args[0].ty())),
        matchkeys,
    ),
];

/// Where a value first occurs in a long list, found by bisection so that a loop can search the list in each
/// of its rounds. `None` if the list has to be scanned.
fn bisect(cx: &Evaluator<'_>, list: &Value, sought: &Value) -> Option<Option<usize>> {
    // Only strings, whole numbers and bools are ordered. All else has one key, which comes before theirs.
    let key = |value| (Value::as_str(value), Value::as_i64(value), Value::as_bool(value));
    let items = list.elements()?;
    if items.len() < COSTLY || !list.is_wholly_known() || key(sought) == (None, None, None) {
        return None;
    }
    // Negative zero equals zero, but is no whole number here.
    if sought.as_i64() == Some(0) {
        return None;
    }
    let sort = || {
        let mut positions: Vec<usize> = (0..items.len()).collect();
        positions.sort_by_key(|position| key(&items[*position]));
        Ok::<_, Infallible>(Value::tuple(positions.into_iter().map(Value::from)))
    };
    let Ok(order) = cx.env.share(Operation::Sorting, None, list, sort);
    let position = |entry: &Value| usize::try_from(entry.as_i64()?).ok();
    let key_at = |entry: &Value| Some(key(items.get(position(entry)?)?));
    let first = order.children().partition_point(|entry| key_at(entry) < Some(key(sought)));
    let found = order.children().get(first).filter(|entry| key_at(entry) == Some(key(sought)));
    Some(found.and_then(position))
}

fn contains(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let items = args.items(0)?;
    if let Some(found) = bisect(cx, &args[0], &args[1]) {
        return Ok(found.is_some().into());
    }
    let mut is_certain = true;
    for item in items {
        match args[1].equals(item) {
            Some(true) => return Ok(true.into()),
            Some(false) => {}
            None => is_certain = false,
        }
    }
    Ok(if is_certain { false.into() } else { pending(Type::Bool) })
}

fn index(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let items = args.sequence(0)?;
    let absent = || bad(1, "the list has no such element");
    if let Some(found) = bisect(cx, &args[0], &args[1]) {
        return found.map(Value::from).ok_or_else(absent);
    }
    for (at, item) in items.iter().enumerate() {
        match item.equals(&args[1]) {
            Some(true) => return Ok(at.into()),
            Some(false) => {}
            None => return Ok(pending(Type::Number)),
        }
    }
    Err(absent())
}

fn distinct(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let items = args.items(0)?;
    if items.len() < 2 {
        return Ok(args[0].clone());
    }
    let mut seen = Set::default();
    let kept = items.iter().filter(|item| seen.insert(*item)).cloned().collect();
    Ok(Value::list(element_type(&args[0]), kept))
}

fn key_type(args: &[Value]) -> Outcome<Type> {
    unify(&[args[1].ty(), args[2].ty()])
        .ok_or_else(|| failed("keys and searchset must have the same type"))
}

fn matchkeys(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let ty = key_type(args)?;
    let values = args.items(0)?;
    if values.len() != args.items(1)?.len() {
        return Err(bad(1, "there must be as many keys as values"));
    }
    if !args.items(2)?.is_empty() && !args.iter().all(Value::is_wholly_known) {
        return Ok(pending(args[0].ty()));
    }
    let keys = converted(1, &args[1], &ty)?;
    let sought = converted(2, &args[2], &ty)?;
    let sought: Set<&Value> = sought.elements().unwrap_or_default().iter().collect();
    let pairs = keys.elements().unwrap_or_default().iter().zip(values);
    let matched = pairs.filter(|(key, _)| sought.contains(key)).map(|(_, value)| value.clone());
    Ok(Value::list(element_type(&args[0]), matched.collect()))
}
