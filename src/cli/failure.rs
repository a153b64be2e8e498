//! How a command fails.

use opgraph::diag::{Code, Diagnostic, Diagnostics};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// What is still to be said of a failure; empty if all has been said.
#[derive(Default)]
pub struct Failure(pub Diagnostics);

impl Failure {
    pub fn new(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic::error(summary).with_detail(detail).into()
    }

    pub fn coded(code: Code, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic::error(summary).with_detail(detail).with_code(code).into()
    }

    pub fn interrupted() -> Self {
        Self::coded(Code::Stopped, "Interrupted", "Nothing was changed.")
    }

    /// This failure, followed by another.
    pub fn and(mut self, other: impl Into<Self>) -> Self {
        self.0.extend(other.into().0);
        self
    }
}

/// The result of some work and of the tidying after it, with the errors of both.
pub fn both<T>(work: Result<T>, tidying: Result) -> Result<T> {
    match (work, tidying) {
        (Err(first), Err(second)) => Err(first.and(second)),
        (work, tidying) => tidying.and(work),
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self(error.into())
    }
}

impl From<Diagnostics> for Failure {
    fn from(errors: Diagnostics) -> Self {
        Self(errors)
    }
}

impl From<opgraph::Error> for Failure {
    fn from(error: opgraph::Error) -> Self {
        Self(error.diagnostics().clone())
    }
}
