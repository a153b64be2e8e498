//! Applies: running a plan's graph, and the report of what came of it.

mod applying;
mod driver;
mod durations;
mod earlier;
mod final_plan;
mod forget;
mod gate;
mod object;
mod ops;
mod options;
mod outcome;
mod outcome_list;
mod provisioners;
mod report;
mod reread;
mod results;
mod resume;
mod rolling;
mod run;
mod schedule;
mod setup;
mod shortfall;
mod standing;
mod timings;
mod values;
mod verdicts;

pub use crate::runtime::Status;
pub use durations::Durations;
pub use options::ApplyOptions;
pub use outcome_list::{Outcome, Timing};
pub use report::Report;
pub(crate) use run::{ApplyError, apply};
