//! Plans: the changes that would make the objects match a configuration.

mod assemble;
mod change;
mod dependencies;
mod file;
mod imports;
pub(crate) mod inputs;
mod leftover;
mod lower;
mod managed;
mod model;
mod moves;
mod options;
mod planner;
mod reads;
mod references;
mod selection;
mod stored;
mod validate;
mod visit;
mod walk;
mod watch;

pub use change::{Action, Change, OutputChange, Reason};
pub(crate) use model::{Base, Layout, Parts};
pub use model::{Mode, Plan};
pub(crate) use moves::removal;
pub use options::PlanOptions;
pub(crate) use planner::{Request, import, plan};
pub(crate) use references::outputs_resting_on;
pub(crate) use stored::providers_of;
pub(crate) use validate::validate;
