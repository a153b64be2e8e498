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
    Denied(String),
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

    /// The server knows who is asking, and does not let them do this.
    pub fn denied(cause: impl fmt::Display) -> Self {
        Self(Kind::Denied(cause.to_string()))
    }

    /// Whether a right is missing.
    pub fn is_denied(&self) -> bool {
        matches!(self.0, Kind::Denied(_))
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

    /// Says what failed, such as "reading s3://bucket/key".
    #[cfg(feature = "_web")]
    pub(crate) fn during(mut self, action: impl fmt::Display) -> Self {
        if let Kind::Unavailable(cause) | Kind::Denied(cause) | Kind::Failed(cause) = &mut self.0 {
            *cause = format!("{action} failed: {cause}");
        }
        self
    }

    /// As [`during`](Self::during), for getting credentials. A denial there is not about any object, so
    /// it must not pass for a journal or a listing that can be done without.
    #[cfg(feature = "_cloud")]
    pub(crate) fn while_signing_in(self, action: impl fmt::Display) -> Self {
        match self.during(action).0 {
            Kind::Denied(cause) => Self(Kind::Failed(cause)),
            other => Self(other),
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
            Kind::Unavailable(cause) | Kind::Denied(cause) | Kind::Failed(cause) => {
                f.write_str(&crate::diag::printable(cause))
            }
        }
    }
}

impl std::error::Error for StoreError {}
