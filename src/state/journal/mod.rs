//! The journal: what has happened since the state file was last written.
//!
//! It is a series of [frames](frame), each holding [entries](Entry). The first entry is a [`Base`], which
//! names the state that the rest apply to.

mod difference;
mod entry;
mod frame;
mod heartbeat;
mod history;
mod live_state;
mod read;
mod recover;
mod write;

pub(super) use difference::difference;
pub(super) use entry::Entry;
pub(crate) use entry::Record;
pub(super) use frame::seal;
pub(super) use heartbeat::{Heartbeat, Process};
pub(super) use live_state::LiveState;
pub(super) use recover::{Recovered, recover};
pub(super) use write::to_json;
