//! The outcome of a provider call.

use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics};
use futures::future::BoxFuture;

/// A call in progress: `Box::pin(async move { ... })`.
pub type Call<'a, T> = BoxFuture<'a, Reply<T>>;

/// A provider's answer: a value, diagnostics, or both.
#[derive(Clone, Debug)]
pub struct Reply<T> {
    pub(crate) value: Option<T>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) outcome_unknown: bool,
}

impl<T> Reply<T> {
    /// The call succeeded.
    pub fn ok(value: T) -> Self {
        Self::partial(value, Diagnostics::new())
    }

    /// The call failed and changed nothing.
    pub fn failed(errors: impl Into<Diagnostics>) -> Self {
        Self { value: None, diagnostics: from_provider(errors.into()), outcome_unknown: false }
    }

    /// A value with warnings, or with errors if the call got only part of the way.
    pub fn partial(value: T, diagnostics: impl Into<Diagnostics>) -> Self {
        Self {
            value: Some(value),
            diagnostics: from_provider(diagnostics.into()),
            outcome_unknown: false,
        }
    }

    /// Nobody knows whether the call took effect, so a change stays pending.
    pub fn lost(error: Diagnostic) -> Self {
        Self { value: None, diagnostics: from_provider(error.into()), outcome_unknown: true }
    }

    /// A read, a plan, an import or an opening has to wait for a later round. Where that is not
    /// [allowed](super::Provider::allow_deferral), this is an error.
    pub fn deferred(reason: DeferralReason) -> Self {
        Self::failed(deferral(reason))
    }

    /// The value, which may come with errors.
    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Whether nobody knows if the call took effect. A create that is lost is not safe to repeat.
    pub fn is_lost(&self) -> bool {
        self.outcome_unknown
    }

    /// The value if there is no error, and otherwise all the diagnostics.
    pub fn into_result(mut self) -> Result<T, Diagnostics> {
        if self.diagnostics.has_errors() {
            return Err(self.diagnostics);
        }
        self.value.ok_or_else(|| {
            self.diagnostics
                .push(Code::ProviderContract.error("The provider failed without saying why"));
            self.diagnostics
        })
    }

    /// The same reply with its value, if any, changed.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reply<U> {
        let Self { value, diagnostics, outcome_unknown } = self;
        Reply { value: value.map(change), diagnostics, outcome_unknown }
    }

    /// Adds an error or a warning.
    #[must_use]
    pub fn with_diagnostic(mut self, diagnostic: Diagnostic) -> Self {
        self.diagnostics.push(diagnostic.or_code(Code::Provider));
        self
    }
}

impl<T> From<Result<T, Diagnostic>> for Reply<T> {
    fn from(result: Result<T, Diagnostic>) -> Self {
        result.map_or_else(Self::failed, Self::ok)
    }
}

pub(super) fn deferral(reason: DeferralReason) -> Diagnostic {
    let detail = format!("The provider has put this off until a later round, because {reason}.");
    Code::ProviderDeferred.error("Provider deferred a call").with_detail(detail).deferring(reason)
}

fn from_provider(diagnostics: Diagnostics) -> Diagnostics {
    diagnostics.map(|diagnostic| diagnostic.or_code(Code::Provider))
}

/// A call that has already ended.
pub(super) fn ready<'a, T: Send + 'a>(reply: impl Into<Reply<T>>) -> Call<'a, T> {
    Box::pin(std::future::ready(reply.into()))
}
