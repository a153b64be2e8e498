//! Applies: running a plan's graph, and the report of what came of it.

mod durations;
mod options;
mod report;

pub use durations::Durations;
pub use options::ApplyOptions;
pub use report::{Outcome, Report, Status, Timing};
