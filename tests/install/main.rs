//! Installing providers, and the lock file.
#![cfg(feature = "plugin")]

mod cli_config;
mod mirrors;
mod world;
