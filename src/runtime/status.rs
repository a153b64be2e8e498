//! The ways in which an activity of an apply can end.

use std::sync::Arc;

/// How an activity went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was done.
    Succeeded,
    /// It, or the evaluation or final plan for it, failed.
    Failed,
    /// It was not tried, because something that it waits for failed.
    #[non_exhaustive]
    Skipped {
        /// The address of the object, value or provider that failed.
        because: Arc<str>,
    },
    /// It was not tried, because the run was stopped.
    Stopped,
    /// An earlier apply of the same plan did it.
    DoneBefore,
    /// It was not tried, because a create at its address is pending and may have left an object.
    Held,
    /// It was not tried, because a [hook](crate::Hook) said to skip it.
    Declined,
}

impl Status {
    /// Its name in JSON, such as `"done_before"`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Skipped { .. } => "skipped",
            Self::Stopped => "stopped",
            Self::DoneBefore => "done_before",
            Self::Held => "held",
            Self::Declined => "declined",
        }
    }
}
