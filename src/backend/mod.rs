//! Backends: the stores that a `backend` block names, one for each workspace.
//!
//! `s3`, `gcs` and `azure` each give `objects` a bucket and a lock, and share its journal. They, and
//! `http`, make their requests through `web`.

#[cfg(feature = "s3")]
mod aws;
#[cfg(feature = "azurerm")]
mod azure;
mod block;
#[cfg(feature = "_cloud")]
mod cloud;
mod configured;
#[cfg(feature = "encryption")]
mod encryption;
#[cfg(feature = "gcs")]
mod gcs;
#[cfg(feature = "http")]
mod http;
mod local;
mod migrate;
#[cfg(feature = "_cloud")]
mod objects;
#[cfg(feature = "postgres")]
mod postgres;
mod registry;
mod remote_state;
#[cfg(feature = "s3")]
mod s3;
mod settings;
#[cfg(feature = "_tls")]
mod tls;
#[cfg(feature = "_web")]
mod web;
mod workspaces;

pub use block::BackendBlock;
pub use configured::Backend;
#[cfg(feature = "encryption")]
pub use encryption::{DataKey, Encryption, KeyProvider};
pub use registry::Backends;
pub use workspaces::Workspaces;

pub(crate) use remote_state::RemoteStates;
#[cfg(all(feature = "s3", feature = "download"))]
pub(crate) use s3::read_s3_object;
use settings::Settings;
use workspaces::DEFAULT_WORKSPACE;
