//! An apply runtime for infrastructure.
#![allow(dead_code, unused_imports)]

pub mod addr;
pub mod config;
pub mod diag;
mod eval;
#[cfg(feature = "plugin")]
pub mod install;
mod limits;
pub mod provider;
pub mod schema;
pub mod state;
pub mod value;
mod version;

pub use eval::Function;
pub use limits::Limits;
