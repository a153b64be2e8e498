//! The engine through its public API, judged by what reaches the simulated cloud.
#![cfg(feature = "sim")]
// Configurations with modules are loaded from folders.
#![cfg(feature = "hcl")]

mod stress;
mod support;
