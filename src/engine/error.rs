//! Why an engine's operation failed.

use crate::apply::Report;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::state::{LockInfo, OpenError};

/// What kind of failure an [`Error`] is, which says what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The configuration, a variable, an option or a provider is at fault. Nothing was changed.
    Invalid,
    /// Someone else holds the state's lock. Try again later.
    Locked,
    /// The state could not be read or written.
    Store,
    /// The state has changed since the plan was made. Plan again.
    StalePlan,
    /// Some changes failed. The report says which; all that happened is recorded.
    Failed,
    /// The run was stopped. All that happened is recorded.
    Stopped,
    /// A round or a change was not approved, and nothing failed. All that happened is recorded.
    Declined,
}

/// A failure, with its diagnostics and, if an apply had begun, its report.
#[derive(thiserror::Error)]
#[error("{diagnostics}")]
pub struct Error {
    kind: ErrorKind,
    diagnostics: Diagnostics,
    report: Option<Box<Report>>,
    lock_holder: Option<Box<LockInfo>>,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, diagnostics: impl Into<Diagnostics>) -> Self {
        Self { kind, diagnostics: diagnostics.into(), report: None, lock_holder: None }
    }

    pub(super) fn store(error: Diagnostic) -> Self {
        Self::new(ErrorKind::Store, error)
    }

    pub(super) fn with_report(kind: ErrorKind, report: Report) -> Self {
        let error = Self::new(kind, report.diagnostics().clone());
        Self { report: Some(Box::new(report)), ..error }
    }

    pub(super) fn into_parts(self) -> (ErrorKind, Diagnostics, Option<Report>) {
        (self.kind, self.diagnostics, self.report.map(|report| *report))
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The errors, and the warnings that came with them.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Whether trying again could help, with nothing changed: whether that is so of
    /// [each of its errors](Diagnostic::is_retryable). An apply is tried again by
    /// [resuming](crate::ApplyOptions::resume) it.
    pub fn is_retryable(&self) -> bool {
        self.diagnostics.iter().filter(|it| it.is_error()).all(Diagnostic::is_retryable)
    }

    /// Who holds the state's lock, if that is the failure and the store knows.
    pub fn lock_holder(&self) -> Option<&LockInfo> {
        self.lock_holder.as_deref()
    }

    /// What the apply did, if it had begun.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_deref()
    }
}

/// `main` and `unwrap` print this form, so it is the readable one.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}\n{}", self.kind, self.diagnostics)
    }
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        let is_stopped = diagnostics.iter().any(|diagnostic| diagnostic.code() == Code::Stopped);
        Self::new(if is_stopped { ErrorKind::Stopped } else { ErrorKind::Invalid }, diagnostics)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics::from(diagnostic).into()
    }
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Locked(error, lock_holder) => {
                Self { lock_holder, ..Self::new(ErrorKind::Locked, error) }
            }
            OpenError::Unusable(error) => Self::store(error),
        }
    }
}
