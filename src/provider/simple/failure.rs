//! How a call of a simple provider goes wrong.

use crate::diag::{Code, Diagnostic};
use crate::value::Value;
use std::error::Error;

/// Why a call failed, and what it left behind. By default that is nothing.
///
/// `?` makes one from a [`Diagnostic`] or from any other error.
pub struct Failure {
    pub(super) error: Diagnostic,
    pub(super) left: Left,
}

pub(super) enum Left {
    Nothing,
    Object(Value),
    Unknown,
}

impl Failure {
    /// A failure that changed nothing.
    pub fn new(summary: impl Into<String>) -> Self {
        Self { error: Code::Provider.error(summary), left: Left::Nothing }
    }

    /// Says that the change got part of the way, and left this object, which the state then records.
    /// An object left by a create is tainted, so the next apply replaces it.
    #[must_use]
    pub fn leaving(self, object: Value) -> Self {
        Self { left: Left::Object(object), ..self }
    }

    /// Says that nobody knows whether the change took effect, as after a timeout. It stays pending.
    #[must_use]
    pub fn outcome_unknown(self) -> Self {
        Self { left: Left::Unknown, ..self }
    }
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: &(dyn Error + 'static) = &error;
        let error = match error.downcast_ref::<Diagnostic>() {
            Some(diagnostic) if diagnostic.is_error() => diagnostic.clone().or_code(Code::Provider),
            Some(warning) => Code::Provider.error(warning.summary()).with_detail(warning.detail()),
            None => {
                let causes = std::iter::successors(error.source(), |&cause| cause.source());
                let causes: Vec<String> = causes.map(ToString::to_string).collect();
                Code::Provider.error(error.to_string()).with_detail(causes.join(": "))
            }
        };
        Self { error, left: Left::Nothing }
    }
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Failure").field("error", &self.error).finish_non_exhaustive()
    }
}
