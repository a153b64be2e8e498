//! The ways in which a store fails.

use super::LockInfo;
use std::fmt;

/// Why a call to a store failed. Its message is a clause, such as "the disk is full", with no secret in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreError(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Locked(Option<Box<LockInfo>>),
    Unavailable(String),
    Failed(String),
}

impl StoreError {
    /// Another run holds the lock.
    pub fn locked(holder: Option<LockInfo>) -> Self {
        Self(Kind::Locked(holder.map(Box::new)))
    }

    /// The call failed, and might succeed if it were tried again.
    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self(Kind::Unavailable(cause.to_string()))
    }

    /// The call failed, and trying again is of no use.
    pub fn failed(cause: impl fmt::Display) -> Self {
        Self(Kind::Failed(cause.to_string()))
    }

    /// Whether another run holds the lock.
    pub fn is_locked(&self) -> bool {
        matches!(self.0, Kind::Locked(_))
    }

    /// Who holds the lock, if that is known.
    pub fn holder(&self) -> Option<&LockInfo> {
        match &self.0 {
            Kind::Locked(holder) => holder.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn is_temporary(&self) -> bool {
        matches!(self.0, Kind::Unavailable(_))
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Locked(Some(holder)) => write!(f, "it is locked by {holder}"),
            Kind::Locked(None) => {
                f.write_str("it is locked by another run, which left no note of itself")
            }
            Kind::Unavailable(cause) | Kind::Failed(cause) => {
                f.write_str(&crate::diag::printable(cause))
            }
        }
    }
}

impl std::error::Error for StoreError {}
