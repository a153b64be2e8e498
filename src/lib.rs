//! An apply runtime for infrastructure.

pub mod addr;
pub mod apply;
pub mod config;
pub mod diag;
mod engine;
mod eval;
mod exec;
pub mod graph;
#[cfg(feature = "plugin")]
pub mod install;
mod limits;
pub mod plan;
pub mod provider;
pub mod render;
mod runtime;
pub mod schema;
pub mod state;
pub mod value;
mod version;

pub use apply::{ApplyOptions, Report};
pub use config::Config;
pub use engine::{Engine, Error, ErrorKind, Session};
pub use eval::Function;
pub use exec::{SharedLimit, Stop};
pub use limits::Limits;
pub use plan::{Plan, PlanOptions};
pub use runtime::{Activity, Calls, Event, EventSender, Events, events};
pub use value::{Type, Value};
