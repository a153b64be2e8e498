//! The engine through its public API, judged by what reaches the simulated cloud.
#![cfg(feature = "sim")]
// Configurations with modules are loaded from folders.
#![cfg(feature = "hcl")]

mod binding;
mod budget;
mod checks;
mod conditions;
mod confinement;
mod controls;
mod durability;
mod dynamic;
mod ephemeral;
mod evaluation;
mod functions;
mod inspecting;
mod listings;
mod memory;
mod newer;
mod order;
mod proxy;
mod refactoring;
mod references;
mod reuse;
mod saved;
mod scheduling;
mod secrets;
mod siblings;
mod size;
mod stopping;
mod stress;
mod support;
mod unblocked;
mod values;
mod yielding;
