//! What plan and apply share: scopes of resolved values, provider clients, leases and conditions.

mod builtin;
mod calls;
mod catalog;
mod client;
mod concurrency;
mod conditions;
mod configure;
mod event;
mod expansion;
mod functions;
mod keys;
mod lease;
mod locate;
mod names;
mod providers;
mod provisioner;
mod run;
mod schemas;
mod scope;
mod settings;
mod values;

pub(crate) use calls::{Existing, broken_word, mark_like};
pub(crate) use catalog::{BlockId, Catalog, ProviderId, VariableType};
pub(crate) use client::Client;
pub use concurrency::Calls;
pub(crate) use concurrency::{Lanes, Limit};
pub use event::{Activity, Event, EventSender, Events, events};
pub(crate) use keys::{Keys, key_of};
pub(crate) use lease::OpenLease;
pub(crate) use locate::{locate, redact};
pub(crate) use names::{reaches_output, settle};
pub(crate) use providers::Providers;
pub(crate) use run::Run;
pub(crate) use schemas::{Schemas, decode, encode};
pub(crate) use scope::{Each, Expansion, Instance, Instances, Place, Scope};
pub(crate) use settings::Settings;
pub(crate) use values::prepare_variable;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our concurrent maps are small, and a process may hold thousands of runs.
pub(crate) const SHARDS: usize = 4;

/// No code that runs under these locks can leave its data half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
