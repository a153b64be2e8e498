//! Plans: the changes that would make the objects match a configuration.

mod binding;
mod census;
mod create_first;
mod deferral;
mod diff;
mod earlier;
mod file;
mod guards;
mod import;
pub(crate) mod inputs;
mod inspect;
mod links;
mod model;
mod moves;
mod options;
mod outputs;
mod passes;
mod prior;
mod request;
mod rolling;
mod selection;
mod stored;
mod targets;
mod validate;

pub use crate::changes::{Action, Change, Deferred, Mode, OutputChange, Reason, Rollout};
pub(crate) use deferral::stalled;
pub(crate) use earlier::EarlierRounds;
pub(crate) use import::import;
pub(crate) use inspect::{dependencies, evaluate, schemas};
pub use model::Plan;
pub(crate) use model::PlanData;
pub use options::PlanOptions;
pub(crate) use passes::plan;
pub(crate) use request::Request;
pub(crate) use stored::providers_of;
pub(crate) use validate::validate;
