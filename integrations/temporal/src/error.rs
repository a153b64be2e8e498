//! Why a call to a fleet failed.

use crate::Name;

/// Why a call failed. What goes wrong with a stack is not an error, but its [`Status`](crate::Status).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name, a setting or a folder is at fault.
    #[error("{0}")]
    Invalid(String),
    /// No such stack was submitted, or it has been forgotten.
    #[error("There is no stack named {0}.")]
    NoSuchStack(Name),
    /// The stack is in no phase for that, or another plan awaits approval.
    #[error("{0}")]
    Refused(String),
    /// The fleet's storage could not be read or written.
    #[error("{0}")]
    Storage(String),
    /// Temporal or the workers did not answer. What was asked for may still happen.
    #[error("{0}")]
    Temporal(String),
}
