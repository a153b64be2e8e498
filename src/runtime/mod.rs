//! What plan and apply share: scopes of resolved values, provider clients, leases and conditions.

mod concurrency;
mod event;
mod keys;
mod schemas;

pub use concurrency::Calls;
pub(crate) use concurrency::{Lanes, Limit};
pub use event::{Activity, Event, EventSender, Events, events};
pub(crate) use keys::Keys;
pub(crate) use schemas::{Schemas, decode};
