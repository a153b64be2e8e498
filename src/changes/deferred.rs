//! What a plan leaves to a later round.

use super::action::Action;
use crate::addr::ProviderSource;
use crate::diag::{DeferralReason, Subject};

/// Something that cannot be planned yet. Whatever is stored of it stays as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deferred {
    pub(crate) subject: Subject,
    pub(crate) reason: DeferralReason,
    /// For a resource or an object, its provider, and its action as far as that can be told.
    pub(crate) expected: Option<(ProviderSource, Action)>,
}

impl Deferred {
    /// A resource block or a module call in all the instances of its module, an object, a provider
    /// configuration, or a root output.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Why it has to wait.
    pub fn reason(&self) -> DeferralReason {
        self.reason
    }

    pub(crate) fn is_delete(&self) -> bool {
        matches!(self.expected, Some((_, Action::Delete)))
    }
}

/// A sentence without its full stop.
impl std::fmt::Display for Deferred {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { subject, reason, .. } = self;
        if self.is_delete() {
            write!(f, "{subject} is not destroyed yet, because a deferred object depends on it")
        } else {
            write!(f, "{subject} is deferred, because {reason}")
        }
    }
}
