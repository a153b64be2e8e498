//! Reducing several values to one.

use super::args::{
    ANY, Args, BOOL, Outcome, any, bad, converted, element_type, failed, known_length, mismatch,
    pending,
};
use super::{Builtin, Kind, Param, Returns, builtin, param};
use crate::eval::Evaluator;
use crate::value::{Type, Value, unify};

const FLAGS: &[Param] = &[param("list", Kind::List(&Kind::Bool))];
const CANDIDATE: Param = any("vals").nullable().unknown();

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("alltrue", FLAGS, BOOL, alltrue),
    builtin("anytrue", FLAGS, BOOL, anytrue),
    builtin("coalesce", &[], ANY, coalesce).variadic(CANDIDATE),
    builtin("coalescelist", &[], ANY, coalescelist).variadic(CANDIDATE),
    builtin("one", &[any("list")], Returns::Computed(one_type), one).may_return_null(),
];

fn alltrue(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    Ok(match args.items(0)?.iter().find(|item| item.as_bool() != Some(true)) {
        None => true.into(),
        Some(item) if item.is_known() => false.into(),
        Some(_) => pending(Type::Bool),
    })
}

fn anytrue(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let found = args.items(0)?.iter().any(|item| item.as_bool() == Some(true));
    Ok(if found || args[0].is_wholly_known() { found.into() } else { pending(Type::Bool) })
}

fn coalesce(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let nothing = || failed("every argument is null or an empty string");
    if args.is_empty() {
        return Err(failed("at least one argument is required"));
    }
    let types: Vec<Type> = args.iter().map(Value::ty).collect();
    let ty = unify(&types).ok_or_else(|| failed("the arguments have no type in common"))?;
    for (index, candidate) in args.iter().enumerate() {
        if !candidate.is_known() {
            return Ok(pending(ty));
        }
        let is_blank = ty == Type::String && candidate.as_str() == Some("");
        if !candidate.is_null() && !is_blank {
            return converted(index, candidate, &ty);
        }
    }
    Err(nothing())
}

fn coalescelist(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    for (index, list) in args.iter().enumerate().take_while(|(_, list)| list.is_known()) {
        if !matches!(list.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(mismatch(index, "a list or tuple", list));
        }
    }
    match args
        .iter()
        .find(|list| !list.is_known() || list.elements().is_some_and(|items| !items.is_empty()))
    {
        Some(list) if list.is_known() => Ok(list.clone()),
        Some(_) => Ok(pending(Type::Dynamic)),
        None => Err(failed("no argument is a list with elements")),
    }
}

const AT_MOST_ONE: &str = "a list, set or tuple of at most one element is required";

fn one_type(args: &[Value]) -> Outcome<Type> {
    match args[0].ty() {
        Type::Dynamic | Type::List(_) | Type::Set(_) => Ok(element_type(&args[0])),
        Type::Tuple(types) if types.len() < 2 => {
            Ok(types.first().cloned().unwrap_or(Type::Dynamic))
        }
        _ => Err(bad(0, AT_MOST_ONE)),
    }
}

fn one(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    match args[0].elements() {
        Some([]) => Ok(Value::null(element_type(&args[0]))),
        Some([only]) => Ok(only.clone()),
        Some(_) if known_length(&args[0]).is_none() => Ok(Value::unknown(element_type(&args[0]))),
        _ => Err(bad(0, AT_MOST_ONE)),
    }
}
