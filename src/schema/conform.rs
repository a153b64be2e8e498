//! Whether a value fits a type, or what was promised of an unknown value.

use super::walk::children;
use super::{Schema, Violation};
use crate::value::{ObjectType, PathStep, Refinement, Type, Value, View};
use std::ops::RangeInclusive;

impl Schema {
    /// Whether a provider's value is of this type. Any null will do for "no object".
    pub(crate) fn check_type(&self, value: &Value) -> Result<(), Violation> {
        if value.is_null() { Ok(()) } else { check_value_type(value, self.ty()) }
    }
}

/// Objects are taken apart first, which spares working out the types that `Dynamic` accepts anyway.
pub(super) fn check_value_type(value: &Value, wanted: &Type) -> Result<(), Violation> {
    match (value.view(), wanted) {
        _ if value.conforms_to(wanted) => Ok(()),
        (View::Object(entries), Type::Object(wanted)) if entries.keys() == wanted.names() => {
            entries.iter().zip(wanted.types()).try_for_each(|((name, value), wanted)| {
                check_value_type(value, wanted)
                    .map_err(|error| error.inside(PathStep::Attribute(name.into())))
            })
        }
        _ => check_types(&value.ty(), wanted),
    }
}

fn check_types(given: &Type, wanted: &Type) -> Result<(), Violation> {
    match (given, wanted) {
        _ if matches!(wanted, Type::Dynamic) || given == wanted => Ok(()),
        (Type::List(given), Type::List(wanted))
        | (Type::Set(given), Type::Set(wanted))
        | (Type::Map(given), Type::Map(wanted)) => check_types(given, wanted)
            .map_err(|error| Violation::new(format!("in its elements, {error}"))),
        (Type::Tuple(given), Type::Tuple(wanted)) if given.len() == wanted.len() => {
            given.iter().zip(wanted.iter()).enumerate().try_for_each(|(index, (given, wanted))| {
                check_types(given, wanted).map_err(|error| error.inside(PathStep::Index(index)))
            })
        }
        (Type::Object(given), Type::Object(wanted)) => check_object_types(given, wanted),
        _ => Err(Violation::new(format!("expected {wanted}, but found {given}"))),
    }
}

fn check_object_types(given: &ObjectType, wanted: &ObjectType) -> Result<(), Violation> {
    if let Some((name, _)) = given.iter().find(|(name, _)| wanted.get(name).is_none()) {
        return Err(Violation::new(format!("the attribute {name:?} is not expected")));
    }
    wanted.iter().try_for_each(|(name, wanted)| match given.get(name) {
        Some(given) => check_types(given, wanted)
            .map_err(|error| error.inside(PathStep::Attribute(name.into()))),
        None => Err(Violation::new(format!("the attribute {name:?} is missing"))),
    })
}

/// The sizes that a collection may turn out to have.
pub(super) fn sizes(collection: &Value) -> RangeInclusive<usize> {
    let size = children(collection).len();
    match (collection.view(), collection.refinement()) {
        (View::Unknown, Some(known)) => known.min_length..=known.max_length.unwrap_or(usize::MAX),
        (View::Unknown, None) => 0..=usize::MAX,
        // Unknown elements may turn out to be equal.
        (View::Set(_), _) if !collection.is_wholly_known() => 1..=size,
        _ => size..=size,
    }
}

/// False only if the value is certain to be outside the refinement.
pub(super) fn may_satisfy(value: &Value, refinement: &Refinement) -> bool {
    match value.view() {
        View::Null => !refinement.not_null,
        View::String(text) => {
            refinement.prefix.as_deref().is_none_or(|prefix| text.starts_with(prefix))
        }
        View::Number(number) => {
            refinement
                .min
                .as_ref()
                .is_none_or(|(min, inclusive)| number > min || (*inclusive && number == min))
                && (refinement.max.as_ref())
                    .is_none_or(|(max, inclusive)| number < max || (*inclusive && number == max))
        }
        View::List(_) | View::Set(_) | View::Map(_) | View::Unknown => {
            let sizes = sizes(value);
            *sizes.end() >= refinement.min_length
                && refinement.max_length.is_none_or(|max| *sizes.start() <= max)
        }
        _ => true,
    }
}
