//! The two equalities: Rust's, and the language's.

use super::repr::Repr;
use super::{Value, View};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

impl Value {
    /// Like `==`, but blind to marks.
    pub(crate) fn same_unmarked(&self, other: &Value) -> bool {
        self.same_content(other, Self::same_unmarked)
    }

    /// Whether nothing could tell two rows of values apart, not even what is known of their unknowns.
    /// What they share is not looked into; the rest adds to `steps`.
    pub(crate) fn all_identical(left: &[Value], right: &[Value], steps: &mut usize) -> bool {
        left.len() == right.len()
            && left.iter().zip(right).all(|(left, right)| left.is_identical(right, steps))
    }

    fn is_identical(&self, other: &Value, steps: &mut usize) -> bool {
        *steps += 1;
        if self.marks != other.marks || self.weight() != other.weight() {
            return false;
        }
        match (&self.repr, &other.repr) {
            (Repr::Container(left), Repr::Container(right)) => {
                Arc::ptr_eq(left, right)
                    || (left.shape.is_like(&right.shape)
                        && Self::all_identical(&left.values, &right.values, steps))
            }
            (Repr::String(left), Repr::String(right)) if !Arc::ptr_eq(left, right) => {
                *steps += self.weight();
                left == right
            }
            // Fractions of different precision can be equal.
            (Repr::Number(left), Repr::Number(right)) if left.as_i64().is_none() => {
                left.to_exact_string() == right.to_exact_string()
            }
            _ => self == other && self.refinement() == other.refinement(),
        }
    }

    fn same_content(&self, other: &Value, same: fn(&Value, &Value) -> bool) -> bool {
        match (&self.repr, &other.repr) {
            (Repr::Null(left), Repr::Null(right)) => left == right,
            (Repr::Unknown(left), Repr::Unknown(right)) => left.ty() == right.ty(),
            (Repr::Bool(left), Repr::Bool(right)) => left == right,
            (Repr::Number(left), Repr::Number(right)) => left == right,
            (Repr::String(left), Repr::String(right)) => Arc::ptr_eq(left, right) || left == right,
            (Repr::Container(left), Repr::Container(right)) => {
                Arc::ptr_eq(left, right)
                    || (left.values.len() == right.values.len()
                        && left.shape.is_like(&right.shape)
                        && left
                            .values
                            .iter()
                            .zip(&right.values)
                            .all(|(left, right)| same(left, right)))
            }
            _ => false,
        }
    }

    /// The language's `==`, ignoring marks: `None` if that depends on something unknown.
    /// Nulls are equal whatever their types.
    pub(crate) fn equals(&self, other: &Value) -> Option<bool> {
        match (self.view(), other.view()) {
            (View::Unknown, View::Unknown) => None,
            (View::Unknown, _) => (!self.could_become(other)).then_some(false),
            (_, View::Unknown) => (!other.could_become(self)).then_some(false),
            (View::Null, _) | (_, View::Null) => Some(self.is_null() && other.is_null()),
            _ if self.is_wholly_known() && other.is_wholly_known() => {
                Some(self.same_unmarked(other))
            }
            _ => self.equals_partly_known(other),
        }
    }

    /// Whether this unknown value could turn out to equal a known one.
    fn could_become(&self, known: &Value) -> bool {
        let ty = self.ty();
        let type_may_match = known.is_null()
            || known.conforms_to(&ty)
            || (known.has_undecided_type() && ty.conforms_to(&known.ty()));
        type_may_match && self.refinement().is_none_or(|refinement| refinement.admits(known))
    }

    fn equals_partly_known(&self, other: &Value) -> Option<bool> {
        let own_type = self.ty();
        let other_type = other.ty();
        if self.has_undecided_type() || other.has_undecided_type() {
            let may_match = own_type.conforms_to(&other_type) || other_type.conforms_to(&own_type);
            return (!may_match).then_some(false);
        }
        if own_type != other_type {
            return Some(false);
        }
        if matches!(self.view(), View::Set(_)) {
            return None;
        }
        let keys = |value| Value::entries(value).map(|entries| entries.keys());
        if self.children().len() != other.children().len() || keys(self) != keys(other) {
            return Some(false);
        }
        let mut outcomes =
            self.children().iter().zip(other.children()).map(|(left, right)| left.equals(right));
        match self.entries() {
            Some(_) => outcomes.any(|outcome| outcome == Some(false)).then_some(false),
            // As in OpenTofu, a sequence is undecided from its first undecided element on.
            None => outcomes.find(|outcome| *outcome != Some(true)).unwrap_or(Some(true)),
        }
    }

    /// Whether it holds an unknown whose very type is not known.
    fn has_undecided_type(&self) -> bool {
        match &self.repr {
            Repr::Unknown(unknown) => unknown.ty().has_dynamic(),
            _ => !self.is_wholly_known() && self.children().iter().any(Self::has_undecided_type),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.marks == other.marks && self.same_content(other, Self::eq)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.repr).hash(state);
        match &self.repr {
            Repr::Null(_) | Repr::Unknown(_) => {}
            Repr::Bool(flag) => flag.hash(state),
            Repr::Number(number) => number.hash(state),
            Repr::String(text) => text.hash(state),
            Repr::Container(container) => (container.shape.keys(), &container.values).hash(state),
        }
    }
}
