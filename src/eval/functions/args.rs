//! What the functions share: typed access to arguments, and checks against the limits.

use super::{Kind, Param, Problem, Returns, param};
use crate::eval::Evaluator;
use crate::value::{Entries, Marks, Number, Refinement, Type, Value, View};

pub(crate) type Outcome<T = Value> = Result<T, Problem>;

pub(crate) const BOOL: Returns = Returns::Fixed(Kind::Bool);
pub(crate) const NUMBER: Returns = Returns::Fixed(Kind::Number);
pub(crate) const STRING: Returns = Returns::Fixed(Kind::String);
pub(crate) const STRINGS: Returns = Returns::Fixed(Kind::List(&Kind::String));
pub(crate) const ANY: Returns = Returns::Fixed(Kind::Any);

pub(crate) const fn any(name: &'static str) -> Param {
    param(name, Kind::Any)
}

pub(crate) const fn number(name: &'static str) -> Param {
    param(name, Kind::Number)
}

pub(crate) const fn string(name: &'static str) -> Param {
    param(name, Kind::String)
}

/// A problem with the argument at `index`.
pub(crate) fn bad(index: usize, message: impl Into<String>) -> Problem {
    Problem::Argument(index, message.into())
}

/// A problem with the call as a whole.
pub(crate) fn failed(message: impl Into<String>) -> Problem {
    Problem::Call(message.into())
}

/// The problem of an argument that is not what was `wanted`.
pub(crate) fn mismatch(index: usize, wanted: &str, given: &Value) -> Problem {
    bad(index, format!("{wanted} is required, not {}", given.ty()))
}

/// A call's arguments. The table has counted them, so a declared parameter can be indexed.
pub(crate) trait Args {
    fn text(&self, index: usize) -> Outcome<&str>;
    fn number(&self, index: usize) -> Outcome<&Number>;
    fn integer(&self, index: usize) -> Outcome<i64>;
    /// A whole number that is not negative.
    fn size(&self, index: usize) -> Outcome<usize>;
    /// The elements of a list, set or tuple.
    fn items(&self, index: usize) -> Outcome<&[Value]>;
    /// The elements of a list or tuple.
    fn sequence(&self, index: usize) -> Outcome<&[Value]>;
    fn mapping(&self, index: usize) -> Outcome<Entries<'_>>;
    /// The marks of the arguments themselves, not of their elements.
    fn marks(&self) -> Marks;
}

impl Args for [Value] {
    fn text(&self, index: usize) -> Outcome<&str> {
        self[index].as_str().ok_or_else(|| mismatch(index, "a string", &self[index]))
    }

    fn number(&self, index: usize) -> Outcome<&Number> {
        self[index].as_number().ok_or_else(|| mismatch(index, "a number", &self[index]))
    }

    fn integer(&self, index: usize) -> Outcome<i64> {
        self[index]
            .as_i64()
            .ok_or_else(|| bad(index, "a whole number that fits in 64 bits is required"))
    }

    fn size(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.integer(index)?).map_err(|_| bad(index, "it must not be negative"))
    }

    fn items(&self, index: usize) -> Outcome<&[Value]> {
        self[index].elements().ok_or_else(|| mismatch(index, "a list, set or tuple", &self[index]))
    }

    fn sequence(&self, index: usize) -> Outcome<&[Value]> {
        match self[index].view() {
            View::List(items) | View::Tuple(items) => Ok(items),
            _ => Err(mismatch(index, "a list or tuple", &self[index])),
        }
    }

    fn mapping(&self, index: usize) -> Outcome<Entries<'_>> {
        self[index].entries().ok_or_else(|| mismatch(index, "a map or object", &self[index]))
    }

    fn marks(&self) -> Marks {
        self.iter().fold(Marks::NONE, |marks, value| marks | value.marks())
    }
}

/// Refuses a collection of more elements than the limit allows.
pub(crate) fn check_elements(cx: &Evaluator<'_>, count: usize) -> Outcome<()> {
    match cx.env.limits.collection_size {
        limit if count > limit => {
            Err(failed(format!("the result would have more than the limit of {limit} elements")))
        }
        _ => Ok(()),
    }
}

/// Refuses a string of more bytes than the limit allows.
pub(crate) fn check_bytes(cx: &Evaluator<'_>, count: usize) -> Outcome<()> {
    match cx.env.limits.string_size {
        limit if count > limit => {
            Err(failed(format!("the result would be longer than the limit of {limit} bytes")))
        }
        _ => Ok(()),
    }
}

/// For a function whose work its arguments do not show. The evaluator reports the true cause of a failure.
pub(crate) fn spend(cx: &Evaluator<'_>, steps: usize) -> Outcome<()> {
    if cx.env.spend(steps) && !cx.is_stopped() { Ok(()) } else { Err(failed("it was interrupted")) }
}

/// An unknown that will not be null.
pub(crate) fn pending(ty: Type) -> Value {
    match ty {
        Type::Dynamic => Value::unknown(ty),
        _ => Value::refined(ty, Refinement { not_null: true, ..Refinement::default() }),
    }
}

/// An unknown string that will start with `prefix`.
pub(crate) fn pending_with_prefix(prefix: &str) -> Value {
    let prefix = (!prefix.is_empty()).then(|| prefix.into());
    Value::refined(Type::String, Refinement { not_null: true, prefix, ..Refinement::default() })
}

/// What an unknown string is known to start with.
pub(crate) fn known_prefix(value: &Value) -> &str {
    value.refinement().and_then(|known| known.prefix.as_deref()).unwrap_or_default()
}

/// Whether nothing is known of the value, not even its type.
pub(crate) fn is_opaque(value: &Value) -> bool {
    !value.is_known() && value.ty() == Type::Dynamic
}

/// The element type of a list, set or map.
pub(crate) fn element_type(collection: &Value) -> Type {
    match collection.ty() {
        Type::List(element) | Type::Set(element) | Type::Map(element) => Type::clone(&element),
        _ => Type::Dynamic,
    }
}

/// The least and the most elements that a collection or structure may turn out to have.
pub(crate) fn length_bounds(value: &Value) -> (usize, Option<usize>) {
    let exactly = |length| (length, Some(length));
    match value.view() {
        // Unknown elements may turn out to be equal.
        View::Set(items) if !value.is_wholly_known() => (1, Some(items.len())),
        View::List(items) | View::Set(items) | View::Tuple(items) => exactly(items.len()),
        View::Map(entries) | View::Object(entries) => exactly(entries.len()),
        _ => match value.ty() {
            Type::Tuple(types) => exactly(types.len()),
            Type::Object(object) => exactly(object.names().len()),
            _ => value.refinement().map_or((0, None), |known| (known.min_length, known.max_length)),
        },
    }
}

pub(crate) fn known_length(value: &Value) -> Option<usize> {
    let (least, most) = length_bounds(value);
    most.filter(|most| *most == least)
}

/// Converts the argument at `index`, or a part of it.
pub(crate) fn converted(index: usize, value: &Value, ty: &Type) -> Outcome {
    value.convert(ty).map_err(|error| bad(index, error.to_string()))
}
