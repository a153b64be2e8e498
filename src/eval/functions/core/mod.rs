//! Functions on numbers, collections, types and marks.

use super::Builtin;

pub(super) const FAMILIES: &[&[Builtin]] = &[];
