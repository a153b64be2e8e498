//! Functions on numbers, collections, types and marks.

pub(super) mod args;
mod choose;
mod conversion;
mod lists;
mod maps;
pub(super) mod memo;
mod numbers;
#[cfg(all(test, feature = "functions"))]
pub(super) mod recorded;
mod search;
mod sets;

use super::Builtin;

pub(super) const FAMILIES: &[&[Builtin]] = &[
    choose::FUNCTIONS,
    conversion::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    numbers::FUNCTIONS,
    search::FUNCTIONS,
    sets::FUNCTIONS,
];
