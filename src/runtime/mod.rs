//! What a plan and an apply share. Each part is a type of its own, and [`Runtime`] only holds them.
//!
//! | Type | Holds | Lives for |
//! |---|---|---|
//! | [`ProviderPool`] | Providers that no session is using | As long as the host likes |
//! | [`SessionPool`] | Schemas, and providers that no run is using | A session |
//! | `Clients` | The open providers, each behind a [`Client`] that makes all its calls | A run |
//! | `Values` | What has been evaluated | A run |
//! | `Evaluations` | The means to evaluate more, off the async threads | A run |
//! | `Leases` | The open ephemeral resources | A run |
//! | [`Reporter`] | Warnings and events | A run |

mod checks;
pub(crate) mod evaluate;
mod event;
mod hook;
mod hooks;
mod leases;
mod objects;
mod providers;
mod reporter;
mod retry;
mod run;
mod schemas;
mod settings;
mod status;
mod values;

pub use event::{Activity, Event, EventSender, Events, events};
pub use hook::{Decision, Effect, FailedCall, Hook, Intent};
pub(crate) use hooks::Hooks;
pub(crate) use leases::OpenLease;
#[cfg(test)]
pub(crate) use objects::encode;
pub(crate) use objects::{Existing, decode, mark_like};
pub use providers::ProviderPool;
pub(crate) use providers::{
    CallLimits, Client, ObjectClient, Reuse, SessionPool, checked, contract_violation, propose,
    read, redact,
};
pub(crate) use reporter::{Delays, Reporter, public_id};
pub use retry::Retry;
pub(crate) use run::{Runtime, Services};
pub(crate) use schemas::Schemas;
pub use settings::Calls;
pub(crate) use settings::{Limit, Settings};
pub use status::Status;
pub(crate) use values::{Expansion, Instance, Scope, Values};
