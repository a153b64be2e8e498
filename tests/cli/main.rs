//! The `opgraph` command, driven as a user or a script would, on `terraform_data`.
#![cfg(feature = "cli")]

mod arguments;
mod backends;
#[cfg(target_os = "linux")]
mod children;
mod client;
mod failures;
mod folder;
mod machine_output;
mod runs;
mod signals;
mod state;
