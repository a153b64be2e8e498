//! Makes one reply of those of several calls.

use crate::diag::Diagnostics;
use crate::provider::Reply;

#[derive(Default)]
pub(super) struct Transcript {
    /// Those of the calls that succeeded.
    warnings: Diagnostics,
    is_lost: bool,
}

impl Transcript {
    pub fn accept<T>(&mut self, reply: Reply<T>) -> Result<T, Diagnostics> {
        self.is_lost |= reply.is_lost();
        if !reply.diagnostics.has_errors() && reply.value.is_some() {
            self.warnings.extend(reply.diagnostics.iter().cloned());
        }
        reply.into_result()
    }

    pub fn reply<T>(self, result: Result<T, Diagnostics>) -> Reply<T> {
        let mut diagnostics = self.warnings;
        let value = result.map_err(|errors| diagnostics.extend(errors)).ok();
        Reply { value, diagnostics, outcome_unknown: self.is_lost }
    }
}
