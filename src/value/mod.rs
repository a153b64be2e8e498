//! Typed values that may be null, not yet known, sensitive or ephemeral.
//!
//! The types, conversions and equality are those of the OpenTofu language. A [`Value`] is immutable and
//! shares its content, so a clone costs next to nothing.

mod build;
mod constraint;
mod container;
mod convert;
mod display;
mod equality;
mod finite;
mod json;
mod marks;
mod number;
mod path;
mod refinement;
mod repr;
mod set;
#[cfg(test)]
mod tests;
mod types;
mod unify;

pub(crate) use constraint::{AttributeConstraint, Constraint};
pub(crate) use display::write_quoted;
pub(crate) use marks::Marks;
pub use number::Number;
pub use path::{Path, PathStep, ValueError};
pub(crate) use refinement::Refinement;
pub(crate) use repr::View;
pub use repr::{Entries, Value};
pub use types::{ObjectType, Type};
pub(crate) use unify::unify;

/// How deeply a decoded value or type may nest. Nothing deeper is computed, as it could not be read back.
pub(crate) const MAX_DEPTH: usize = crate::json::MAX_DEPTH;
