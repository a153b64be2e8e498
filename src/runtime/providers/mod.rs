//! Providers at run time: finding and starting them, and making every call to them.

mod builtin;
mod client;
mod clients;
mod functions;
mod lifecycle;
mod limits;
mod locate;
mod object_client;
mod policy;
mod proposal;
mod reading;
mod session_pool;
mod timeout;
mod warm;

pub(crate) use client::{Client, contract_violation};
pub(crate) use clients::{Clients, Reuse};
pub(super) use functions::{Functions, Question};
pub(crate) use limits::CallLimits;
pub(super) use locate::locate;
pub(crate) use locate::redact;
pub(crate) use object_client::ObjectClient;
pub(super) use policy::CallPolicy;
pub(crate) use proposal::propose;
pub(crate) use reading::{checked, read};
pub(crate) use session_pool::SessionPool;
pub use warm::ProviderPool;
