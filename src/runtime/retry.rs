//! Which calls are made again after an error, and how often.

use crate::diag::{Code, Diagnostic};
use std::sync::Arc;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A rule for repeating single provider calls that fail, for [`Engine::retry`](crate::Engine::retry).
///
/// A call is repeated only where that is safe: a read, an import, a plan, a delete, a create that gave
/// no object, or an update, which is planned again if it changed the object. A call that got no answer
/// is never repeated. The pause doubles from about a second to about a minute, and holds no limit.
#[derive(Clone)]
#[must_use]
pub struct Retry {
    is_passing: Arc<dyn Fn(&Diagnostic) -> bool + Send + Sync>,
    attempts: u32,
}

impl Retry {
    /// Repeats a call if this accepts one of the provider's errors, in which secrets are hidden.
    pub fn when(is_passing: impl Fn(&Diagnostic) -> bool + Send + Sync + 'static) -> Self {
        Self { is_passing: Arc::new(is_passing), attempts: 5 }
    }

    /// Repeats a call if one of these regular expressions is found in an error's summary or detail.
    #[cfg(feature = "functions")]
    pub fn matching(
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Diagnostic> {
        let patterns = regex::RegexSet::new(patterns).map_err(|error| {
            Code::InvalidOption.error("Invalid pattern for retries").with_detail(error.to_string())
        })?;
        Ok(Self::when(move |error| {
            patterns.is_match(error.summary()) || patterns.is_match(error.detail())
        }))
    }

    /// How often one call is made at most, the first time included. The default is 5.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// How long to wait after this attempt, counted from one, if there is to be another.
    pub(super) fn pause(&self, attempt: u32, errors: &[Diagnostic]) -> Option<Duration> {
        if attempt >= self.attempts || !errors.iter().any(|error| (self.is_passing)(error)) {
            return None;
        }
        let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(attempt - 1));
        // Calls that failed together should not all come back together.
        Some(doubled.min(LONGEST_PAUSE).mul_f64(0.75 + fastrand::f64() / 2.0))
    }
}

impl std::fmt::Debug for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Retry").field("attempts", &self.attempts).finish_non_exhaustive()
    }
}

/// Whether these errors are the provider's own answer, and not ours about the provider.
pub(super) fn are_answers(errors: &[Diagnostic]) -> bool {
    use Code::{ProviderContract, ProviderDeferred, ProviderUnavailable};
    let is_ours = |code| matches!(code, ProviderContract | ProviderDeferred | ProviderUnavailable);
    !errors.iter().any(|error| is_ours(error.code()))
}
