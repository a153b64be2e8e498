//! The engine through its public API, judged by what reaches the simulated cloud.
#![cfg(feature = "sim")]
// Configurations with modules are loaded from folders.
#![cfg(feature = "hcl")]

mod binding;
mod budget;
mod builtin;
mod checks;
mod conditions;
mod confinement;
mod controls;
mod durability;
mod dynamic;
mod ephemeral;
mod evaluation;
mod functions;
mod hooks;
mod inspecting;
mod listings;
mod memory;
mod newer;
mod order;
mod pipeline;
mod proxy;
mod rates;
mod records;
mod refactoring;
mod references;
mod refresh;
mod resuming;
mod retries;
mod reuse;
mod rolling;
mod rounds;
mod saved;
mod scheduling;
mod secrets;
mod sharing;
mod shown;
mod siblings;
mod size;
mod stopping;
mod stress;
mod support;
mod unblocked;
mod values;
mod warm;
mod yielding;
