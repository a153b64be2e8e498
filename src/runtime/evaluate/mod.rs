//! Evaluating a configuration's declarations.
//!
//! The functions here are synchronous and change nothing: each takes a [`Pass`] and returns a value,
//! which its caller publishes. [`Evaluations`] runs them off the async threads, and runs them again
//! when a provider's function had to be called first.

mod conditions;
mod context;
mod declarations;
mod expansion;
mod names;
mod namespace;
mod pass;
mod picks;
mod providers;
mod resources;
mod runner;

pub(crate) use context::{Context, Each, This};
pub(crate) use declarations::declaration;
pub(crate) use expansion::{Expanded, expand, expand_known};
pub(crate) use namespace::Namespace;
pub(crate) use pass::Pass;
pub(crate) use picks::picks;
pub(crate) use providers::{provider_config, provider_expansion, provider_key};
pub(crate) use resources::{desired, postconditions, preconditions};
pub(crate) use runner::Evaluations;
