//! Functions on strings, encodings, time, addresses and files.

use super::Builtin;

pub(super) const FAMILIES: &[&[Builtin]] = &[];

/// The functions that exist only with the `functions` feature, so that a call can say so.
pub(super) const NEED_FEATURE: &[&str] = &[];

#[derive(Default)]
pub(crate) struct Caches {}
