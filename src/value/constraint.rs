//! Type constraints: types whose attributes may be optional and have defaults.

use super::convert::unify_values;
use super::{ObjectType, Type, Value, ValueError, View};
use crate::addr::Name;
use std::collections::BTreeMap;

/// A type constraint as a `variable` block writes it, with optional attributes and their defaults.
#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    /// A type with nothing optional in it; `Dynamic` for `any`.
    Exact(Type),
    List(Box<Constraint>),
    Set(Box<Constraint>),
    Map(Box<Constraint>),
    Tuple(Vec<Constraint>),
    Object(BTreeMap<Name, AttributeConstraint>),
}

#[derive(Clone, Debug)]
pub(crate) struct AttributeConstraint {
    pub constraint: Constraint,
    pub optional: bool,
    pub default: Option<Value>,
}

impl Constraint {
    pub fn ty(&self) -> Type {
        self.target().strict()
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, ValueError> {
        self.convert(&self.with_defaults(value))
    }

    /// Converts with no defaults: optional attributes that are missing become null.
    pub fn convert(&self, value: &Value) -> Result<Value, ValueError> {
        value.convert(&self.target())
    }

    fn target(&self) -> Type {
        match self {
            Self::Exact(ty) => ty.clone(),
            Self::List(element) => Type::list(element.target()),
            Self::Set(element) => Type::set(element.target()),
            Self::Map(element) => Type::map(element.target()),
            Self::Tuple(elements) => Type::tuple(elements.iter().map(Self::target)),
            Self::Object(attributes) => Type::Object(ObjectType::lenient(
                attributes.keys().cloned().collect(),
                attributes.values().map(|attribute| attribute.constraint.target()).collect(),
                attributes.values().map(|attribute| attribute.optional).collect(),
            )),
        }
    }

    fn has_defaults(&self) -> bool {
        match self {
            Self::Exact(_) => false,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_defaults(),
            Self::Tuple(elements) => elements.iter().any(Self::has_defaults),
            Self::Object(attributes) => attributes.values().any(|attribute| {
                attribute.default.is_some() || attribute.constraint.has_defaults()
            }),
        }
    }

    /// A value of the wrong shape is left as it is, for the conversion to refuse.
    fn with_defaults(&self, value: &Value) -> Value {
        let children = value.children().iter();
        let filled = match (self, value.view()) {
            _ if !self.has_defaults() => return value.clone(),
            (
                Self::List(element) | Self::Set(element),
                View::List(_) | View::Set(_) | View::Tuple(_),
            )
            | (Self::Map(element), View::Map(_) | View::Object(_)) => {
                refilled(value, children.map(|child| element.with_defaults(child)).collect())
            }
            (Self::Tuple(parts), View::Tuple(elements)) if parts.len() == elements.len() => {
                Value::tuple(
                    parts.iter().zip(children).map(|(part, child)| part.with_defaults(child)),
                )
            }
            (Self::Object(attributes), View::Map(entries) | View::Object(entries)) => {
                Value::object(attributes.iter().filter_map(|(name, attribute)| {
                    Some((name.clone(), attribute.filled(entries.get(name))?))
                }))
            }
            _ => return value.clone(),
        };
        filled.marked(value.marks())
    }
}

impl AttributeConstraint {
    fn filled(&self, given: Option<&Value>) -> Option<Value> {
        let chosen = match (given, &self.default) {
            (Some(given), Some(default)) if !given.is_known() && default.is_never_null() => {
                return Some(given.clone().not_null());
            }
            (Some(given), Some(default)) if given.is_null() => default,
            (given, default) => given.or(default.as_ref())?,
        };
        Some(self.constraint.with_defaults(chosen))
    }
}

/// A container around new children; a tuple or object if a collection's children now differ in type.
fn refilled(original: &Value, children: Vec<Value>) -> Value {
    let mut unified = children.clone();
    match original.view() {
        View::Tuple(_) | View::Object(_) => original.with_children(children),
        _ if children.is_empty() || unify_values(&mut unified).is_ok() => {
            original.with_children(unified)
        }
        View::Map(entries) => Value::object(entries.keys().iter().cloned().zip(children)),
        _ => Value::tuple(children),
    }
}
