//! The shared content of lists, sets, tuples, maps and objects.

use super::repr::Repr;
use super::types::{Names, same_names};
use super::{Marks, ObjectType, Type, Value};
use std::sync::{Arc, OnceLock};

pub(super) struct Container {
    pub shape: Shape,
    pub values: Box<[Value]>,
    pub summary: Summary,
}

/// Tuples and objects work out their type when it is first asked for, which for most is never.
pub(super) enum Shape {
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Names, Arc<Type>),
    Tuple(OnceLock<Arc<[Type]>>),
    Object(Names, OnceLock<ObjectType>),
}

/// What would otherwise take a walk over everything inside. The counts saturate.
pub(super) struct Summary {
    pub marks: Marks,
    pub wholly_known: bool,
    pub depth: u16,
    pub weight: u32,
}

impl Summary {
    fn of(shape: &Shape, values: &[Value]) -> Self {
        let mut marks = Marks::NONE;
        let mut wholly_known = true;
        let mut depth = 0;
        let mut weight = 1usize;
        for value in values {
            let (inner_depth, inner_weight) = value.extent();
            marks |= value.deep_marks();
            wholly_known &= value.is_wholly_known();
            depth = depth.max(inner_depth);
            weight = weight.saturating_add(inner_weight);
        }
        if let (Some(element), []) = (shape.element(), values) {
            depth = element.facts().depth;
        }
        let depth = u16::try_from(depth + 1).unwrap_or(u16::MAX);
        Self { marks, wholly_known, depth, weight: u32::try_from(weight).unwrap_or(u32::MAX) }
    }
}

impl Shape {
    pub fn element(&self) -> Option<&Arc<Type>> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(_, element) => Some(element),
            Self::Tuple(_) | Self::Object(..) => None,
        }
    }

    pub fn keys(&self) -> Option<&Names> {
        match self {
            Self::Map(keys, _) | Self::Object(keys, _) => Some(keys),
            _ => None,
        }
    }

    /// Whether both are of one kind, with the same keys and declared element type.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
            && self.element() == other.element()
            && self.keys().zip(other.keys()).is_none_or(|(left, right)| same_names(left, right))
    }

    /// The value of this shape. The caller has seen to the order and types of the children.
    pub fn holding(self, values: Vec<Value>) -> Value {
        let summary = Summary::of(&self, &values);
        Repr::Container(Arc::new(Container { shape: self, values: values.into(), summary })).into()
    }
}

impl Container {
    pub fn ty(&self) -> Type {
        let types = || self.values.iter().map(Value::ty);
        match &self.shape {
            Shape::List(element) => Type::List(element.clone()),
            Shape::Set(element) => Type::Set(element.clone()),
            Shape::Map(_, element) => Type::Map(element.clone()),
            Shape::Tuple(ty) => Type::Tuple(ty.get_or_init(|| types().collect()).clone()),
            Shape::Object(names, ty) => Type::Object(
                ty.get_or_init(|| ObjectType::new(names.clone(), types().collect())).clone(),
            ),
        }
    }

    /// Compares its type with another, part by part, without building it.
    pub fn fits(&self, ty: &Type, accept: fn(&Type, &Type) -> bool) -> bool {
        let each = |types: &[Type]| {
            types.len() == self.values.len()
                && self.values.iter().zip(types).all(|(value, ty)| value.fits(ty, accept))
        };
        match (&self.shape, ty) {
            // Whether `Dynamic` stands for a real type is up to `accept`; any real type will tell.
            (_, Type::Dynamic) => accept(&Type::Bool, ty),
            (Shape::List(have), Type::List(want))
            | (Shape::Set(have), Type::Set(want))
            | (Shape::Map(_, have), Type::Map(want)) => accept(have, want),
            (Shape::Tuple(have), Type::Tuple(want)) => {
                have.get().is_some_and(|have| Arc::ptr_eq(have, want)) || each(want)
            }
            (Shape::Object(names, have), Type::Object(want)) => {
                have.get().is_some_and(|have| have.is_same(want))
                    || (same_names(names, want.shared_names()) && each(want.types()))
            }
            _ => false,
        }
    }
}
