//! A simulated cloud, for testing a configuration, an embedding or the engine itself.
//!
//! A [`Cloud`] is a provider, by custom registered as `sim`. It keeps its objects in memory, takes its time
//! on tokio's clock, fails on request, and logs every call, so that a test can judge a run by what reached
//! the cloud.
//!
//! | Block | Arguments | Computed |
//! |---|---|---|
//! | `provider "sim"` | `zone`, logged with each call; `token`, which changes need to be open | |
//! | `resource "sim_object"` | `name` and `rev`, which force replacement; `value`; `uses`, ids that must exist; `delay_ms`, added to each change; `unique`, to refuse a create while the name is taken; the write-only `secret_wo` | `id`, as `NAME#GENERATION`; `echo`, as `echo:VALUE` |
//! | `resource "sim_firewall"` | `name`, which forces replacement; the sensitive `password`; a list of `rule` blocks with `port` and `protocol`; a set of `peer` blocks with `address` | `id`; a rule's `protocol`, `tcp` unless set; a peer's `link`, as `link:ADDRESS` |
//! | `data "sim_lookup"` | `name` | `id` of the newest live object of that name; an error if there is none |
//! | `ephemeral "sim_token"` | `name`; `renew_ms`, after four times which it lapses unless renewed | `token`, as `token:NAME` |
//!
//! A `token` or `secret_wo` that starts with `token:` must be open, and not lapsed, when a change takes
//! effect, which is at the end of its delay. Objects are imported by id. The function
//! `provider::sim::echo(text)` gives `echo:TEXT`.
//!
//! ```
//! use opgraph::provider::sim::{Cloud, Fault};
//!
//! let cloud = Cloud::new();
//! cloud.inject(Fault::Create, "web");
//! assert_eq!(cloud.create("db", "made by hand"), "db#1");
//! assert_eq!(cloud.objects().len(), 1);
//! ```

mod cloud;
mod connection;
mod fault;
mod log;
mod provider;
mod types;
mod world;

pub use cloud::Cloud;
pub use fault::Fault;
pub use log::{LogEntry, Operation, Phase};
pub use world::Object;
