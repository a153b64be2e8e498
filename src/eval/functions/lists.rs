//! Measuring, cutting and joining sequences.

use super::args::{
    Args, NUMBER, Outcome, STRINGS, any, bad, check_elements, converted, element_type, failed,
    is_opaque, known_length, known_prefix, length_bounds, mismatch, number, pending,
};
use super::graphemes;
use super::{Builtin, Kind, Param, Returns, builtin, param};
use crate::eval::Evaluator;
use crate::value::{Marks, Number, Refinement, Type, Value, View, unify};
use std::ops::Range;

const LIST: Param = any("list").marked();
const STRING_LIST: Param = param("list", Kind::List(&Kind::String));

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("length", &[any("value").unknown().marked()], NUMBER, length),
    builtin("element", &[LIST, number("index")], Returns::Computed(element_result), element)
        .may_return_null(),
    builtin("compact", &[STRING_LIST.wholly_known()], STRINGS, compact),
    builtin("sort", &[STRING_LIST.unknown()], STRINGS, sort),
    builtin("concat", &[], Returns::Computed(concat_type), concat).variadic(any("seqs").marked()),
    builtin("flatten", &[LIST], Returns::Fixed(Kind::Any), flatten),
    builtin("reverse", &[LIST], Returns::Computed(reverse_type), reverse),
    builtin(
        "slice",
        &[LIST, number("start_index"), number("end_index")],
        Returns::Computed(slice_type),
        slice,
    ),
    builtin(
        "chunklist",
        &[param("list", Kind::List(&Kind::Any)).marked(), number("size").marked()],
        Returns::Computed(|args| Ok(Type::list(args[0].ty()))),
        chunklist,
    ),
];

fn length(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let value = &args[0];
    let bounds = match value.view() {
        View::String(text) => return Ok(Value::from(graphemes::count(text)).marked(value.marks())),
        View::Unknown | View::Bool(_) | View::Number(_) => match value.ty() {
            Type::Bool | Type::Number => {
                return Err(mismatch(0, "a string or a collection", value));
            }
            Type::Dynamic => return Ok(pending(Type::Number).marked(value.marks())),
            Type::String => (graphemes::count(known_prefix(value)), None),
            _ => length_bounds(value),
        },
        _ => length_bounds(value),
    };
    let inclusive = |bound: usize| Some((Number::from(i64::try_from(bound).ok()?), true));
    let length = match bounds {
        (least, Some(most)) if least == most => least.into(),
        (least, most) => {
            let min = inclusive(least);
            let max = most.and_then(inclusive);
            Value::refined(
                Type::Number,
                Refinement { not_null: true, min, max, ..Refinement::default() },
            )
        }
    };
    Ok(length.marked(value.marks()))
}

/// The item that the second argument picks, wrapping round at either end.
fn wrapped<'a, T>(items: &'a [T], args: &[Value]) -> Outcome<&'a T> {
    let length = i64::try_from(items.len()).unwrap_or(i64::MAX);
    let at = args.integer(1)?.checked_rem_euclid(length);
    at.and_then(|at| items.get(usize::try_from(at).ok()?))
        .ok_or_else(|| bad(0, "the list is empty"))
}

fn element_result(args: &[Value]) -> Outcome<Type> {
    match args[0].ty() {
        Type::Tuple(types) if args[1].is_known() => wrapped(&types, args).cloned(),
        Type::Dynamic | Type::List(_) | Type::Tuple(_) => Ok(element_type(&args[0])),
        _ => Err(mismatch(0, "a list or tuple", &args[0])),
    }
}

fn element(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    Ok(wrapped(args.sequence(0)?, args)?.clone().marked(args[0].marks()))
}

fn compact(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let kept =
        args.items(0)?.iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty()));
    Ok(Value::list(Type::String, kept.cloned().collect()))
}

fn sort(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if !args[0].is_wholly_known() {
        let (min_length, max_length) = length_bounds(&args[0]);
        let known = Refinement { not_null: true, min_length, max_length, ..Refinement::default() };
        return Ok(Value::refined(Type::list(Type::String), known));
    }
    let mut items = args.items(0)?.to_vec();
    if let Some(at) = items.iter().position(Value::is_null) {
        return Err(bad(0, format!("element {at} is null, which cannot be sorted")));
    }
    items.sort_unstable_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(Value::list(Type::String, items))
}

/// The list type that all the arguments convert to, if all are lists.
fn common_list_type(args: &[Value]) -> Option<Type> {
    let list_type = |list: &Value| match list.view() {
        View::List(_) | View::Unknown if matches!(list.ty(), Type::List(_)) => Some(list.ty()),
        _ => None,
    };
    unify(&args.iter().map(list_type).collect::<Option<Vec<_>>>()?)
}

fn concat_type(args: &[Value]) -> Outcome<Type> {
    if args.iter().any(is_opaque) {
        return Ok(Type::Dynamic);
    }
    if let Some(ty) = common_list_type(args) {
        return Ok(ty);
    }
    let mut types = Vec::new();
    for (index, list) in args.iter().enumerate() {
        match (list.ty(), list.elements()) {
            (Type::Tuple(elements), _) => types.extend_from_slice(&elements),
            (Type::List(_), Some(items)) => types.extend(items.iter().map(Value::ty)),
            (Type::List(_), None) => return Ok(Type::Dynamic),
            _ => return Err(mismatch(index, "a list or tuple", list)),
        }
    }
    Ok(Type::tuple(types))
}

fn concat(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if args.is_empty() {
        return Err(failed("at least one list is required"));
    }
    let total = (0..args.len())
        .map(|index| args.sequence(index).map(<[_]>::len))
        .sum::<Outcome<usize>>()?;
    check_elements(cx, total)?;
    let mut items = Vec::with_capacity(total);
    let Some(ty) = common_list_type(args) else {
        items.extend(args.iter().filter_map(Value::elements).flatten().cloned());
        return Ok(Value::tuple(items).marked(args.marks()));
    };
    for (index, list) in args.iter().enumerate() {
        items.extend_from_slice(converted(index, list, &ty)?.elements().unwrap_or_default());
    }
    // A common type that holds `any` leaves each list as it was. Only bare nulls and unknowns then adapt.
    let joined = Value::list(ty.element().cloned().unwrap_or(Type::Dynamic), items);
    let element = element_type(&joined);
    if !joined.children().iter().all(|item| item.has_type(&element)) {
        return Err(failed("the lists have no element type in common"));
    }
    Ok(joined.marked(args.marks()))
}

fn flatten(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    args.items(0)?;
    let mut flat = Vec::new();
    let mut marks = Marks::NONE;
    let mut is_known = true;
    let mut stack = vec![args.iter()];
    let mut visited = 0;
    while let Some(level) = stack.last_mut() {
        let Some(item) = level.next() else {
            stack.pop();
            continue;
        };
        let is_sequence =
            || matches!(item.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_));
        match item.elements() {
            Some(inner) if known_length(item).is_some() => {
                // Nested lists count too, as shared empty ones would otherwise cost time without bound.
                visited += inner.len();
                check_elements(cx, visited / 2)?;
                stack.push(inner.iter());
            }
            Some(_) => is_known = false,
            None if !item.is_known() && is_sequence() => is_known = false,
            None => {
                check_elements(cx, flat.len() + 1)?;
                flat.push(item.clone());
                continue;
            }
        }
        marks |= item.marks();
    }
    Ok(if is_known { Value::tuple(flat) } else { pending(Type::Dynamic) }.marked(marks))
}

fn reverse_type(args: &[Value]) -> Outcome<Type> {
    match args[0].ty() {
        Type::Dynamic => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        Type::List(element) | Type::Set(element) => Ok(Type::List(element)),
        _ => Err(mismatch(0, "a list, set or tuple", &args[0])),
    }
}

/// A tuple of `items` if `source` is a tuple, and otherwise a list; with the marks of `source`.
fn sequence_like(source: &Value, items: Vec<Value>) -> Value {
    match source.view() {
        View::Tuple(_) => Value::tuple(items),
        _ => Value::list(element_type(source), items),
    }
    .marked(source.marks())
}

fn reverse(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    Ok(sequence_like(&args[0], args.items(0)?.iter().rev().cloned().collect()))
}

/// The range to cut, if both of its ends are known.
fn slice_range(args: &[Value]) -> Outcome<Option<Range<usize>>> {
    let bound = |index: usize| {
        let at = args[index].is_known().then(|| args.size(index)).transpose()?;
        match at.zip(known_length(&args[0])) {
            Some((at, length)) if at > length => Err(bad(index, "it is past the end of the list")),
            _ => Ok(at),
        }
    };
    match bound(1)?.zip(bound(2)?) {
        Some((start, end)) if start > end => Err(bad(1, "the start must not be after the end")),
        range => Ok(range.map(|(start, end)| start..end)),
    }
}

fn slice_type(args: &[Value]) -> Outcome<Type> {
    match args[0].ty() {
        Type::Dynamic => Ok(Type::Dynamic),
        list @ Type::List(_) => slice_range(args).map(|_| list),
        Type::Tuple(types) => {
            let part = slice_range(args)?.and_then(|range| types.get(range));
            Ok(part.map_or(Type::Dynamic, |types| Type::Tuple(types.into())))
        }
        _ => Err(mismatch(0, "a list or tuple", &args[0])),
    }
}

fn slice(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let items = args.sequence(0)?;
    let part = slice_range(args)?.and_then(|range| items.get(range)).unwrap_or_default();
    Ok(sequence_like(&args[0], part.to_vec()))
}

fn chunklist(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let size = match args.size(1)? {
        0 => usize::MAX,
        size => size,
    };
    let chunks = args
        .items(0)?
        .chunks(size)
        .map(|chunk| Value::list(element_type(&args[0]), chunk.to_vec()));
    Ok(Value::list(args[0].ty(), chunks.collect()).marked(args.marks()))
}
