//! Why a step that started has not succeeded.

use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::StepId;

pub(super) enum Shortfall {
    Failed(Diagnostics),
    /// A stop cut it short, and it had no effect.
    Stopped,
    /// A hook said to skip it.
    Declined,
    /// This other step has failed, and so ended its rollout.
    Skipped(StepId),
}

impl From<Diagnostics> for Shortfall {
    fn from(errors: Diagnostics) -> Self {
        Self::Failed(errors)
    }
}

impl From<Diagnostic> for Shortfall {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error.into())
    }
}
