//! The engine through its public API, judged by what reaches the simulated cloud.
#![cfg(feature = "sim")]
// Configurations with modules are loaded from folders.
#![cfg(feature = "hcl")]

mod conditions;
mod controls;
mod durability;
mod ephemeral;
mod functions;
mod inspecting;
mod listings;
mod newer;
mod order;
mod refactoring;
mod saved;
mod scheduling;
mod secrets;
mod size;
mod stopping;
mod stress;
mod support;
mod unblocked;
mod yielding;
