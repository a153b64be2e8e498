//! Runs fleets of OpenTofu stacks on Temporal.
//!
//! Each stack has one workflow, which takes a [`Submission`] through prepare, plan, approval and apply,
//! and then checks it for drift. A [`Fleet`] submits and steers stacks, and any number of [`Worker`]s do
//! the work. Files, variables, plans and error messages lie encrypted in a [`Storage`], and Temporal's
//! history holds only their names.
//!
//! ```no_run
//! use opgraph_temporal::{Error, Fleet, Name, Phase, Submission};
//!
//! /// Applies a folder, unless that would destroy something.
//! async fn release(fleet: &Fleet, stack: &Name) -> Result<Phase, Error> {
//!     fleet.submit(stack, Submission::folder("stacks/network").variable("size", "3")).await?;
//!     loop {
//!         let status = fleet.wait(stack).await?;
//!         match (status.phase, status.plan) {
//!             (Phase::AwaitingApproval, Some(plan)) if plan.destroy == 0 => {
//!                 fleet.approve(stack, &plan.id).await?;
//!             }
//!             (phase, _) => return Ok(phase),
//!         }
//!     }
//! }
//! ```

mod error;
mod fleet;
mod name;
mod protocol;
mod status;
mod storage;
mod submission;
mod worker;
mod workflow;

pub use error::Error;
pub use fleet::Fleet;
pub use name::Name;
pub use status::{Drift, Phase, PlanSummary, Status};
pub use storage::Storage;
pub use submission::{Resolution, Submission};
pub use temporalio_client;
pub use worker::Worker;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
