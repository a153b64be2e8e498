//! What the engine asks of a provider, and the providers that come with it.
//!
//! [`SimpleProvider`] makes a provider from a schema and create, read, update and delete. For full
//! control, implement [`ProviderFactory`] and [`Provider`]. A [`Harness`] tests either kind without an engine.

pub(crate) mod builtin;
mod calls;
mod child;
mod harness;
pub(crate) mod local_exec;
#[cfg(feature = "plugin")]
pub mod plugin;
mod reply;
#[cfg(feature = "sim")]
pub mod sim;
mod simple;
#[cfg(test)]
mod tests;
mod traits;

pub(crate) use calls::Identity;
pub use calls::{
    ApplyRequest, ConfigRequest, FunctionRequest, IdentityImportRequest, ImportRequest, Lease,
    LeaseRequest, MoveRequest, Opened, PlanRequest, PlannedObject, Private, ReadRequest,
    RemoteObject, ResourceType, StartRequest, UpgradeRequest,
};
pub use harness::Harness;
pub use reply::{Call, Reply};
pub use simple::{DataSource, Failure, Resource, SimpleProvider, warn};
pub use traits::{Provider, ProviderFactory};
