//! Installing providers and modules, from folders and from mocks on loopback.
#![cfg(feature = "plugin")]

mod cli_config;
#[cfg(feature = "download")]
mod download;
mod mirrors;
mod world;
