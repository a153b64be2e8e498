//! How a value is held, and reading it.

use super::container::{Container, Shape};
use super::refinement::Unknown;
use super::types::position;
use super::{Marks, Number, Path, PathStep, Type};
use crate::addr::Name;
use std::sync::Arc;

/// A typed value, which may be null or not yet known, and may be marked as sensitive or ephemeral.
///
/// `==` asks for the same type, content and marks; unknown values of one type are equal.
/// `Debug` and `Display` give one line in the style of HCL, and hide what is sensitive or ephemeral.
#[derive(Clone)]
pub struct Value {
    pub(super) repr: Repr,
    pub(super) marks: Marks,
}

const _: () = assert!(size_of::<Value>() <= 32);

#[derive(Clone)]
pub(super) enum Repr {
    Null(Type),
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    String(Name),
    Container(Arc<Container>),
}

/// A value's content, whatever its marks. Elements keep their own marks only.
#[derive(Clone, Copy, Debug)]
pub(crate) enum View<'a> {
    /// No value.
    Null,
    /// Not known until the apply.
    Unknown,
    /// `true` or `false`.
    Bool(bool),
    /// A number.
    Number(&'a Number),
    /// A string, in Unicode normal form C.
    String(&'a str),
    /// The elements of a list.
    List(&'a [Value]),
    /// The elements of a set, in OpenTofu's order.
    Set(&'a [Value]),
    /// The elements of a tuple.
    Tuple(&'a [Value]),
    /// The entries of a map.
    Map(Entries<'a>),
    /// The attributes of an object.
    Object(Entries<'a>),
}

/// The entries of a map or object, in key order.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a> {
    keys: &'a [Name],
    values: &'a [Value],
}

impl<'a> Entries<'a> {
    /// The value under a key.
    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.values.get(position(self.keys, key)?)
    }

    /// The keys and their values.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, &'a Value)> {
        self.keys.iter().map(|key| &**key).zip(self.values)
    }

    /// How many entries there are.
    pub fn len(self) -> usize {
        self.keys.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.keys.is_empty()
    }

    pub(crate) fn keys(self) -> &'a [Name] {
        self.keys
    }

    pub(crate) fn values(self) -> &'a [Value] {
        self.values
    }
}

impl From<Repr> for Value {
    fn from(repr: Repr) -> Self {
        Self { repr, marks: Marks::NONE }
    }
}

impl Value {
    /// The content, to match on.
    pub(crate) fn view(&self) -> View<'_> {
        match &self.repr {
            Repr::Null(_) => View::Null,
            Repr::Unknown(_) => View::Unknown,
            Repr::Bool(flag) => View::Bool(*flag),
            Repr::Number(number) => View::Number(number),
            Repr::String(text) => View::String(text),
            Repr::Container(container) => {
                let values = &container.values;
                match &container.shape {
                    Shape::List(_) => View::List(values),
                    Shape::Set(_) => View::Set(values),
                    Shape::Tuple(_) => View::Tuple(values),
                    Shape::Map(keys, _) => View::Map(Entries { keys, values }),
                    Shape::Object(keys, _) => View::Object(Entries { keys, values }),
                }
            }
        }
    }

    /// The type. It is `Dynamic` only for a null or unknown value whose type is undecided.
    pub fn ty(&self) -> Type {
        match &self.repr {
            Repr::Null(ty) => ty.clone(),
            Repr::Unknown(unknown) => unknown.ty().clone(),
            Repr::Bool(_) => Type::Bool,
            Repr::Number(_) => Type::Number,
            Repr::String(_) => Type::String,
            Repr::Container(container) => container.ty(),
        }
    }

    /// Whether its type is exactly this one. Allocates nothing.
    pub(crate) fn has_type(&self, ty: &Type) -> bool {
        self.fits(ty, |have, want| have == want)
    }

    /// Whether its type is this one, but for the places where that is `Dynamic`. Allocates nothing.
    pub(crate) fn conforms_to(&self, ty: &Type) -> bool {
        self.fits(ty, Type::conforms_to)
    }

    #[inline]
    pub(super) fn fits(&self, ty: &Type, accept: fn(&Type, &Type) -> bool) -> bool {
        match &self.repr {
            Repr::Null(own) => accept(own, ty),
            Repr::Unknown(unknown) => accept(unknown.ty(), ty),
            Repr::Container(container) => container.fits(ty, accept),
            Repr::Bool(_) => accept(&Type::Bool, ty),
            Repr::Number(_) => accept(&Type::Number, ty),
            Repr::String(_) => accept(&Type::String, ty),
        }
    }

    /// Whether it is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.repr, Repr::Null(_))
    }

    /// Whether the value itself is known; its elements need not be.
    pub fn is_known(&self) -> bool {
        !matches!(self.repr, Repr::Unknown(_))
    }

    /// Whether the value and everything in it is known. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        self.container().map_or(self.is_known(), |container| container.summary.wholly_known)
    }

    /// Levels of nesting, of the value or else of its type.
    pub(crate) fn depth(&self) -> usize {
        self.extent().0
    }

    /// Roughly the number of elements at all depths, counting shared ones each time and long strings as
    /// several. It bounds the cost of any walk over the value.
    pub(crate) fn weight(&self) -> usize {
        self.extent().1
    }

    /// The depth and the weight.
    #[inline]
    pub(super) fn extent(&self) -> (usize, usize) {
        let facts = match &self.repr {
            Repr::Null(ty) => ty.facts(),
            Repr::Unknown(Unknown::Detailed(details)) => details.0.facts(),
            Repr::Unknown(Unknown::Simple { .. }) | Repr::Bool(_) | Repr::Number(_) => {
                return (0, 1);
            }
            Repr::String(text) => return (0, 1 + text.len() / 32),
            Repr::Container(container) => {
                return (container.summary.depth.into(), container.summary.weight as usize);
            }
        };
        (facts.depth, facts.weight)
    }

    /// The content of a known bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Repr::Bool(flag) = self.repr { Some(flag) } else { None }
    }

    /// The content of a known number.
    pub fn as_number(&self) -> Option<&Number> {
        if let Repr::Number(number) = &self.repr { Some(number) } else { None }
    }

    /// The content of a known number that is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    /// The content of a known string.
    pub fn as_str(&self) -> Option<&str> {
        self.as_name().map(|name| &**name)
    }

    pub(crate) fn as_name(&self) -> Option<&Name> {
        if let Repr::String(text) = &self.repr { Some(text) } else { None }
    }

    /// The elements of a known list, set or tuple.
    pub fn elements(&self) -> Option<&[Value]> {
        let container = self.container()?;
        container.shape.keys().is_none().then_some(&container.values)
    }

    /// The entries of a known map or object.
    pub fn entries(&self) -> Option<Entries<'_>> {
        let container = self.container()?;
        Some(Entries { keys: container.shape.keys()?, values: &container.values })
    }

    /// An attribute of an object, or an element of a map. It does not inherit this value's marks.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries()?.get(key)
    }

    /// The values directly inside any container, in order; none for anything else.
    pub(crate) fn children(&self) -> &[Value] {
        self.container().map_or(&[], |container| &container.values)
    }

    /// `Attribute` and `Key` steps are interchangeable here.
    pub(crate) fn at(&self, path: &Path) -> Option<&Value> {
        path.steps()
            .iter()
            .try_fold(self, |value, step| value.children().get(value.position_of(step)?))
    }

    /// Which of the children a step leads to.
    pub(super) fn position_of(&self, step: &PathStep) -> Option<usize> {
        match step {
            PathStep::Attribute(key) | PathStep::Key(key) => position(self.entries()?.keys, key),
            PathStep::Index(index) => (*index < self.elements()?.len()).then_some(*index),
        }
    }

    /// The step that leads to one of the children.
    pub(super) fn step_to(&self, position: usize) -> PathStep {
        match (self.view(), self.entries().and_then(|entries| entries.keys.get(position))) {
            (View::Object(_), Some(name)) => PathStep::Attribute(name.clone()),
            (_, Some(key)) => PathStep::Key(key.clone()),
            (_, None) => PathStep::Index(position),
        }
    }

    pub(super) fn container(&self) -> Option<&Container> {
        if let Repr::Container(container) = &self.repr { Some(container) } else { None }
    }
}
