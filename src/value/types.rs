//! Types.

use super::build::sorted_entries;
use crate::addr::Name;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Sorted, distinct keys, shared by the types and values that have them.
pub(super) type Names = Arc<[Name]>;

pub(super) fn same_names(left: &Names, right: &Names) -> bool {
    Arc::ptr_eq(left, right) || left == right
}

pub(super) fn position(names: &[Name], name: &str) -> Option<usize> {
    names.binary_search_by(|candidate| (**candidate).cmp(name)).ok()
}

/// The type of a value. Displays as messages name it: "list of string".
#[derive(Clone, Debug, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Any type; decided by the value.
    Dynamic,
    /// `true` or `false`.
    Bool,
    /// A [`Number`](super::Number).
    Number,
    /// Unicode text.
    String,
    /// A sequence of elements of one type.
    List(Arc<Type>),
    /// Distinct elements of one type.
    Set(Arc<Type>),
    /// Elements of one type, each under a string key.
    Map(Arc<Type>),
    /// A fixed number of elements, each with its own type.
    Tuple(Arc<[Type]>),
    /// Fixed attributes, each with its own type.
    Object(ObjectType),
}

/// The attributes of an object type, in the order of their names.
#[derive(Clone)]
pub struct ObjectType(Arc<Attributes>);

struct Attributes {
    names: Names,
    types: Box<[Type]>,
    facts: Facts,
    /// Only in the target of a conversion: which attributes may be left out, and the type without any
    /// such permission at any depth.
    lenient: Option<(Box<[bool]>, ObjectType)>,
}

/// What would otherwise take a walk over the whole type.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub has_dynamic: bool,
    pub depth: usize,
    /// Roughly how many elements a value of this type has.
    pub weight: usize,
}

impl Facts {
    fn around(types: &[Type]) -> Self {
        types.iter().map(Type::facts).fold(
            Self { has_dynamic: false, depth: 1, weight: 1 },
            |all, one| Self {
                has_dynamic: all.has_dynamic || one.has_dynamic,
                depth: all.depth.max(one.depth + 1),
                weight: all.weight.saturating_add(one.weight),
            },
        )
    }
}

impl ObjectType {
    pub(super) fn new(names: Names, types: Box<[Type]>) -> Self {
        Self(Arc::new(Attributes { facts: Facts::around(&types), names, types, lenient: None }))
    }

    /// A target for conversions, in which the flagged attributes become null if they are missing.
    pub(super) fn lenient(names: Names, types: Box<[Type]>, optional: Box<[bool]>) -> Self {
        let strict = Self::new(names.clone(), types.iter().map(Type::strict).collect());
        Self(Arc::new(Attributes {
            facts: strict.0.facts,
            names,
            types,
            lenient: Some((optional, strict)),
        }))
    }

    /// The type of one attribute.
    pub fn get(&self, name: &str) -> Option<&Type> {
        self.0.types.get(position(&self.0.names, name)?)
    }

    /// The attributes' names and types.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Type)> {
        self.0.names.iter().map(|name| &**name).zip(&self.0.types)
    }

    pub(crate) fn names(&self) -> &[Name] {
        &self.0.names
    }

    pub(crate) fn types(&self) -> &[Type] {
        &self.0.types
    }

    pub(super) fn shared_names(&self) -> &Names {
        &self.0.names
    }

    pub(super) fn is_optional(&self, position: usize) -> bool {
        self.0.lenient.as_ref().is_some_and(|(optional, _)| optional.get(position) == Some(&true))
    }

    pub(super) fn strict(&self) -> &Self {
        self.0.lenient.as_ref().map_or(self, |(_, strict)| strict)
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.strict().0, &other.strict().0)
    }
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other)
            || (same_names(&self.0.names, &other.0.names) && self.0.types == other.0.types)
    }
}

impl Eq for ObjectType {}

impl Hash for ObjectType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.names, &self.0.types).hash(state);
    }
}

impl fmt::Debug for ObjectType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Type {
    /// A list of such elements.
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    /// A set of such elements.
    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    /// A map of such elements.
    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    /// A tuple of these elements.
    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    /// An object of these attributes. The last of two equal names wins.
    pub fn object<K: Into<Arc<str>>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        let (names, types) = sorted_entries(attributes);
        Self::Object(ObjectType::new(names, types.into()))
    }

    /// Of a list, set or map.
    pub(crate) fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    pub(crate) fn has_dynamic(&self) -> bool {
        self.facts().has_dynamic
    }

    /// Whether this is `wanted`, but for the places where that is `Dynamic`.
    pub(crate) fn conforms_to(&self, wanted: &Type) -> bool {
        let all = |have: &[Type], want: &[Type]| {
            have.len() == want.len()
                && have.iter().zip(want).all(|(have, want)| have.conforms_to(want))
        };
        match (self, wanted) {
            (_, Self::Dynamic) => true,
            (Self::List(have), Self::List(want))
            | (Self::Set(have), Self::Set(want))
            | (Self::Map(have), Self::Map(want)) => {
                Arc::ptr_eq(have, want) || have.conforms_to(want)
            }
            (Self::Tuple(have), Self::Tuple(want)) => Arc::ptr_eq(have, want) || all(have, want),
            (Self::Object(have), Self::Object(want)) => {
                have.is_same(want)
                    || (same_names(&have.0.names, &want.0.names) && all(have.types(), want.types()))
            }
            _ => self == wanted,
        }
    }

    /// The types directly inside this one.
    pub(super) fn parts(&self) -> &[Type] {
        match self {
            Self::Tuple(elements) => elements,
            Self::Object(object) => object.types(),
            _ => self.element().map_or(&[], std::slice::from_ref),
        }
    }

    /// The same kind of collection, of other elements.
    pub(super) fn with_element(&self, element: Type) -> Self {
        match self {
            Self::Set(_) => Self::set(element),
            Self::Map(_) => Self::map(element),
            _ => Self::list(element),
        }
    }

    /// The type that a value gets from a conversion to this one: no attribute is optional.
    pub(super) fn strict(&self) -> Self {
        match self {
            Self::Object(object) => Self::Object(object.strict().clone()),
            _ if !self.is_lenient() => self.clone(),
            _ => match self.element() {
                Some(element) => self.with_element(element.strict()),
                None => Self::tuple(self.parts().iter().map(Self::strict)),
            },
        }
    }

    fn is_lenient(&self) -> bool {
        match self {
            Self::Object(object) => object.0.lenient.is_some(),
            _ => self.parts().iter().any(Self::is_lenient),
        }
    }

    #[inline]
    pub(super) fn facts(&self) -> Facts {
        match self {
            Self::Object(object) => object.0.facts,
            Self::Dynamic | Self::Bool | Self::Number | Self::String => {
                Facts { has_dynamic: matches!(self, Self::Dynamic), depth: 0, weight: 1 }
            }
            // Providers' nested blocks make vast types for small values.
            _ if matches!(self.element(), Some(Self::Object(_))) => {
                Facts { weight: 1, ..Facts::around(self.parts()) }
            }
            _ => Facts::around(self.parts()),
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(left), Self::List(right))
            | (Self::Set(left), Self::Set(right))
            | (Self::Map(left), Self::Map(right)) => left == right,
            (Self::Tuple(left), Self::Tuple(right)) => Arc::ptr_eq(left, right) || left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Object(object) => object.hash(state),
            _ => self.parts().hash(state),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic => f.write_str("any type"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Set(element) => write!(f, "set of {element}"),
            Self::Map(element) => write!(f, "map of {element}"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
