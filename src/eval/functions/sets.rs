//! Set algebra.
#![allow(
    clippy::mutable_key_type,
    reason = "a number only caches its digits, which leaves its hash alone"
)]

use super::args::{
    Args, Outcome, any, bad, check_elements, converted, element_type, failed, is_opaque,
    known_length, length_bounds, mismatch, pending,
};
use super::{Builtin, Kind, Param, Returns, builtin, param};
use crate::collections::Set;
use crate::eval::Evaluator;
use crate::value::{Refinement, Type, Value, unify};

const fn set(name: &'static str) -> Param {
    param(name, Kind::Set(&Kind::Any))
}

const COMMON: Returns = Returns::Computed(|args| common_element(args).map(Type::set));

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("setunion", &[set("first_set")], COMMON, union).variadic(set("other_sets")),
    builtin("setintersection", &[set("first_set").wholly_known()], COMMON, |_, args| {
        filter(args, true)
    })
    .variadic(set("other_sets").wholly_known()),
    builtin(
        "setsubtract",
        &[set("a").wholly_known(), set("b").wholly_known()],
        COMMON,
        |_, args| filter(args, false),
    ),
    builtin("setproduct", &[], Returns::Fixed(Kind::Any), product)
        .variadic(any("sets").unknown().marked()),
];

fn common_element(args: &[Value]) -> Outcome<Type> {
    let says_nothing = |set: &Value| {
        set.elements().is_some_and(<[_]>::is_empty) && element_type(set) == Type::Dynamic
    };
    let types: Vec<Type> = args.iter().filter(|set| !says_nothing(set)).map(element_type).collect();
    if types.is_empty() {
        Ok(Type::Dynamic)
    } else {
        unify(&types).ok_or_else(|| failed("the sets have no element type in common"))
    }
}

/// The sets, converted to one element type, and that type.
fn aligned(args: &[Value]) -> Outcome<(Vec<Value>, Type)> {
    let ty = Type::set(common_element(args)?);
    let sets = args.iter().enumerate().map(|(index, set)| converted(index, set, &ty));
    let sets = sets.collect::<Outcome<Vec<_>>>()?;
    let element = element_type(&sets[0]);
    match sets.iter().position(|set| element_type(set) != element) {
        Some(index) => Err(bad(index, "the sets have no element type in common")),
        None => Ok((sets, element)),
    }
}

fn union(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let (sets, element) = aligned(args)?;
    check_elements(cx, sets.iter().filter_map(Value::elements).map(<[_]>::len).sum())?;
    Ok(Value::set(element, sets.iter().filter_map(Value::elements).flatten().cloned().collect()))
}

/// The elements of the first set that are in all of the others if `shared`, and otherwise in none.
fn filter(args: &[Value], shared: bool) -> Outcome {
    let (sets, element) = aligned(args)?;
    let mut kept = sets.items(0)?.to_vec();
    for other in sets[1..].iter().filter_map(Value::elements) {
        let other: Set<&Value> = other.iter().collect();
        kept.retain(|item| other.contains(item) == shared);
    }
    Ok(Value::set(element, kept))
}

fn factor_type(index: usize, factor: &Value) -> Outcome<Type> {
    match factor.ty() {
        Type::List(_) | Type::Set(_) => Ok(element_type(factor)),
        Type::Tuple(types) if types.is_empty() => Ok(Type::Dynamic),
        Type::Tuple(types) => {
            unify(&types).ok_or_else(|| bad(index, "its elements have no type in common"))
        }
        _ => Err(mismatch(index, "a set or list", factor)),
    }
}

fn product(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if args.iter().any(is_opaque) {
        return Ok(pending(Type::Dynamic).marked(args.marks()));
    }
    if args.len() < 2 {
        return Err(failed("at least two sets or lists are required"));
    }
    let types = args.iter().enumerate().map(|(index, factor)| factor_type(index, factor));
    let types = types.collect::<Outcome<Vec<_>>>()?;
    let is_set = args.iter().any(|factor| matches!(factor.ty(), Type::Set(_)));
    let row_type = Type::tuple(types.iter().cloned());
    if args.iter().any(|factor| !factor.is_known() || known_length(factor).is_none()) {
        let ty = if is_set { Type::set(row_type) } else { Type::list(row_type) };
        return Ok(Value::refined(ty, product_bounds(args)).marked(args.marks()));
    }
    let rows = product_rows(cx, args, &types)?;
    let row_type = rows.first().map_or(row_type, Value::ty);
    if types.iter().any(Type::has_dynamic) && rows.iter().any(|row| row.ty() != row_type) {
        return Err(failed("the elements of each argument must have one type"));
    }
    Ok(if is_set { Value::set(row_type, rows) } else { Value::list(row_type, rows) }
        .marked(args.marks()))
}

/// What can be said of the length of a product before its factors are known.
fn product_bounds(args: &[Value]) -> Refinement {
    let bounds = || args.iter().map(length_bounds);
    let max_length = bounds().try_fold(1_usize, |most, (_, factor)| most.checked_mul(factor?));
    let max_length = max_length
        .filter(|_| args.iter().all(|set| !set.is_known() || known_length(set).is_some()));
    let min_length = usize::from(max_length.is_some() && bounds().all(|(least, _)| least > 0));
    Refinement { not_null: true, min_length, max_length, ..Refinement::default() }
}

/// Every combination, with the last factor varying fastest.
fn product_rows(cx: &Evaluator<'_>, args: &[Value], types: &[Type]) -> Outcome<Vec<Value>> {
    let total = args.iter().filter_map(known_length).fold(1, usize::saturating_mul);
    if total == 0 {
        return Ok(Vec::new());
    }
    // Wide rows count for more, so that many factors of one element cannot exhaust memory.
    check_elements(cx, total.saturating_mul(args.len().div_ceil(4)))?;
    let mut factors = Vec::with_capacity(args.len());
    let mut stride = total;
    for (index, ty) in types.iter().enumerate() {
        let items = args.items(index)?.iter().map(|item| converted(index, item, ty));
        let items = items.collect::<Outcome<Vec<_>>>()?;
        stride /= items.len();
        factors.push((items, stride));
    }
    let row = |at: usize| {
        factors.iter().map(move |(items, stride)| items[at / stride % items.len()].clone())
    };
    Ok((0..total).map(|at| Value::tuple(row(at))).collect())
}
