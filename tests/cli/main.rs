//! The `opgraph` command, driven as a user or a script would, on `terraform_data`.
#![cfg(feature = "cli")]

mod arguments;
mod backends;
#[cfg(target_os = "linux")]
mod children;
mod client;
mod console;
mod failures;
mod finishing;
mod folder;
mod graph;
mod machine_output;
mod newer;
mod runs;
mod schemas;
mod signals;
mod state;
