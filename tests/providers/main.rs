//! Writing a provider in Rust, and testing it.
#![cfg(feature = "sim")]

mod harness;
mod schemas;
#[cfg(feature = "plugin")]
mod served;
mod simple;
mod support;
