//! Plans and applies infrastructure from inside a Rust program. It runs OpenTofu's configurations, provider
//! plugins and state, or configurations and providers written in Rust.
//!
//! An [`Engine`] stands for one stack. It turns a [`Config`] into a [`Plan`], and applies that to give a
//! [`Report`]. Each change is journaled before it is made, so a crash loses no object.
//!
//! ```
//! use opgraph::config::build::{Resource, expr};
//! use opgraph::{ApplyOptions, Config, Engine, PlanOptions, Value};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), opgraph::Error> {
//! let config = Config::builder()
//!     .resource(Resource::new("terraform_data", "greeting").set("input", "hello"))
//!     .output("greeting", expr("terraform_data.greeting.output"))
//!     .build()?;
//!
//! let engine = Engine::new();
//! let plan = engine.plan(&config, PlanOptions::new()).await?;
//! let report = engine.apply(&plan, ApplyOptions::new()).await?;
//! assert_eq!(report.state().output("greeting"), Some(&Value::from("hello")));
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | Load or build a configuration | [`config`], [`config::build`] |
//! | Write a provider, or run a plugin | [`provider`], [`schema`] |
//! | Keep the state somewhere other than in memory | [`state`], [`Engine::store`] |
//! | Inspect or show a plan | [`plan`], [`diff`], [`graph`], [`render`] |
//! | Follow, limit or stop a run | [`events`], [`Engine::limit`], [`Stop`] |
//! | Plan the same stack again and again | [`ProviderPool`], [`PlanOptions::minimal_refresh`] |
//! | Approve, audit or retry each change | [`Hook`], [`Retry`] |
//! | Run a configuration that is not trusted | [`Confinement`], [`Limits`] |
//! | Handle a failure | [`Error`], [`apply::Outcome`], [`diag`] |
//!
//! The library needs a tokio runtime. It does not print, exit, change the working directory, install a signal
//! handler or keep global state.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `functions` | yes | The built-in functions that need further crates: regular expressions, hashes, YAML |
//! | `hcl` | yes | Loading folders and variable files |
//! | `plugin` | yes | Running, installing and serving provider plugins |
//! | `download` | yes | Downloading providers and modules |
//! | `sim` | yes | A simulated cloud, for tests |
//! | `cli` | yes | The `opgraph` command |
//! | `encryption` | yes | Encrypted states and plans |
//! | `postgres`, `s3`, `gcs`, `azurerm`, `http` | yes | State in each of these backends |

pub mod addr;
mod analysis;
pub mod apply;
mod backend;
mod changes;
mod collections;
pub mod config;
mod confinement;
pub mod diag;
pub mod diff;
mod digraph;
mod engine;
mod eval;
mod exec;
mod files;
pub mod graph;
mod ids;
#[cfg(feature = "plugin")]
pub mod install;
mod json;
mod limits;
mod lower;
pub mod plan;
pub mod provider;
mod records;
pub mod render;
mod runtime;
pub mod schema;
pub mod state;
mod syntax;
pub mod value;
mod version;

pub use apply::{ApplyOptions, Report};
pub use config::Config;
pub use confinement::Confinement;
pub use engine::{Engine, Error, ErrorKind, Session};
pub use eval::Function;
pub use exec::{RateLimit, SharedLimit, Stop};
pub use limits::Limits;
pub use plan::{Plan, PlanOptions};
pub use runtime::{
    Activity, Calls, Decision, Effect, Event, EventSender, Events, FailedCall, Hook, Intent,
    ProviderPool, Retry, events,
};
pub use value::{Type, Value};

/// Compiles and runs the manual's samples.
#[cfg(all(doctest, feature = "hcl", feature = "plugin", feature = "sim"))]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/embedding.md")]
    mod embedding {}
    #[doc = include_str!("../docs/confinement.md")]
    mod confinement {}
    #[doc = include_str!("../docs/hosting.md")]
    mod hosting {}
    #[doc = include_str!("../docs/providers.md")]
    mod providers {}
    #[cfg(feature = "download")]
    #[doc = include_str!("../docs/installing.md")]
    mod installing {}
    #[doc = include_str!("../docs/ordering.md")]
    mod ordering {}
}
