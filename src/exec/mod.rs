//! Running things at once: a scheduler for a graph of steps, limits on calls, threads for
//! computing, and stopping. Nothing here knows of resources.

mod computations;
mod limit;
mod lock;
mod queues;
mod rate;
mod scheduler;
mod step;
mod stop;
#[cfg(test)]
mod tests;
mod turns;
mod workers;

pub use limit::SharedLimit;
pub(crate) use limit::{LimitSet, OwnLimit, Permit, Vacancies};
pub(crate) use lock::lock;
pub(crate) use rate::Pace;
pub use rate::RateLimit;
pub(crate) use scheduler::{Scheduler, Turn};
pub(crate) use step::{Cause, Ending, Kind, Place, Progress, StepId, Task};
pub use stop::Stop;
pub(crate) use turns::Turns;
pub(crate) use workers::Workers;
