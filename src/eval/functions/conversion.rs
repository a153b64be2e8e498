//! Changing a value's type or its marks.

use super::args::{ANY, BOOL, Outcome, any, bad, failed, pending};
use super::{Builtin, Param, Returns, builtin};
use crate::eval::Evaluator;
use crate::value::{Marks, Type, Value};

const CONVERTIBLE: &[Param] = &[any("v").nullable().marked()];
const ANYTHING: Param = any("value").nullable().unknown().marked();

/// A row for the function that converts to a type.
macro_rules! conversion {
    ($name:literal, $ty:expr) => {
        builtin(
            $name,
            CONVERTIBLE,
            Returns::Computed(|args| convert(&args[0], &$ty).map(|_| $ty)),
            |_, args| convert(&args[0], &$ty),
        )
        .may_return_null()
    };
}

pub(super) const FUNCTIONS: &[Builtin] = &[
    conversion!("tobool", Type::Bool),
    conversion!("tonumber", Type::Number),
    conversion!("tostring", Type::String),
    conversion!("tolist", Type::list(Type::Dynamic)),
    conversion!("toset", Type::set(Type::Dynamic)),
    conversion!("tomap", Type::map(Type::Dynamic)),
    builtin("sensitive", &[ANYTHING], ANY, |_, args| Ok(args[0].clone().sensitive()))
        .may_return_null(),
    builtin("nonsensitive", &[ANYTHING], ANY, |_, args| {
        Ok(args[0].clone().without(Marks::SENSITIVE))
    })
    .may_return_null(),
    builtin("issensitive", &[ANYTHING], BOOL, issensitive),
    builtin("ephemeralasnull", &[ANYTHING], ANY, |_, args| Ok(ephemeral_as_null(&args[0])))
        .may_return_null(),
    // The parser takes every sound call of `convert`.
    builtin("convert", &[ANYTHING, Param { name: "type", ..ANYTHING }], ANY, |_, _| {
        Err(bad(1, "a type is required, written without quotes as in list(string)"))
    }),
    builtin("list", &[], ANY, |_, _| {
        Err(failed("this function was removed; write tolist([...]) instead"))
    })
    .variadic(ANYTHING),
    builtin("map", &[], ANY, |_, _| {
        Err(failed("this function was removed; write tomap({...}) instead"))
    })
    .variadic(ANYTHING),
];

fn convert(value: &Value, ty: &Type) -> Outcome {
    value
        .convert(ty)
        .map_err(|error| bad(0, format!("cannot convert {} to {ty}: {error}", value.ty())))
}

fn issensitive(_: &Evaluator<'_>, args: &[Value]) -> Outcome {
    if !args[0].is_known() {
        return Ok(pending(Type::Bool));
    }
    Ok(args[0].marks().has(Marks::SENSITIVE).into())
}

fn ephemeral_as_null(value: &Value) -> Value {
    if !value.is_known() {
        // It may yet turn out to be ephemeral, so it may be null whatever was known of it.
        return Value::unknown(value.ty()).marked(value.marks()).without(Marks::EPHEMERAL);
    }
    if value.marks().has(Marks::EPHEMERAL) {
        return Value::null(value.ty()).marked(value.marks()).without(Marks::EPHEMERAL);
    }
    if value.is_wholly_known() && !value.deep_marks().has(Marks::EPHEMERAL) {
        return value.clone();
    }
    let children = value.elements().or_else(|| Some(value.entries()?.values())).unwrap_or_default();
    value.with_children(children.iter().map(ephemeral_as_null).collect())
}
