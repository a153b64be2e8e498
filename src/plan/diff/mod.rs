//! The one async pass of a plan: from a configuration and a state to changes, by asking providers.
//!
//! [`walk`] takes the declarations in the order of their references. It does not run on opcodes, since
//! what there is to do is found only on the way. What becomes of resources is up to a goal:
//!
//! | Goal | A resource's value is | Its stored objects are |
//! |---|---|---|
//! | [`Normal`] | what its provider plans | its instances' priors, or orphans |
//! | [`Destroy`] | what is stored | refreshed and deleted |
//! | [`RefreshOnly`] | what is stored | refreshed |
//! | [`Inspect`] | what is stored | left as they are |

mod declarations;
mod destroy;
mod fan_out;
mod findings;
mod from_state;
mod imports;
mod inspect;
mod instance;
mod normal;
mod orphan;
mod pending_changes;
mod planning;
mod read;
mod refresh;
mod refresh_only;
mod removal;
mod walk;

pub(super) use destroy::Destroy;
pub(super) use fan_out::fan_out;
pub(super) use findings::{Findings, Unplanned};
pub(super) use imports::import_object;
pub(super) use inspect::Inspect;
pub(super) use normal::Normal;
pub(super) use planning::Planning;
pub(super) use refresh_only::RefreshOnly;
pub(super) use walk::walk;
