//! Plans and states as text and JSON, and explanations.
#![cfg(feature = "sim")]

mod data;
mod diffs;
mod explanations;
mod history;
mod plans;
mod safety;
mod states;
mod support;
