//! The place of one value.

use crate::diag::{Code, Diagnostic};
use std::sync::OnceLock;

/// Settled once, by the step that owns it, and read only by steps that waited for that one. So reading
/// takes no lock. It is omitted if this run gives it no value, as when a target leaves it out.
pub(crate) struct Slot<T>(OnceLock<Option<T>>);

impl<T> Slot<T> {
    pub(super) fn pending(count: usize) -> Box<[Self]> {
        std::iter::repeat_with(|| Self(OnceLock::new())).take(count).collect()
    }

    /// Makes it ready, or with `None` omitted, unless it is already either.
    pub fn settle(&self, value: Option<T>) {
        self.0.get_or_init(|| value);
    }

    pub fn set(&self, value: T) {
        self.settle(Some(value));
    }

    pub fn omit(&self) {
        self.settle(None);
    }

    pub fn ready(&self) -> Option<&T> {
        self.0.get()?.as_ref()
    }

    /// For an expression. `None` if it is omitted; reading it too early is an error, never an unknown.
    pub fn read(&self) -> Result<Option<&T>, Diagnostic> {
        self.0.get().map(Option::as_ref).ok_or_else(|| {
            Code::Internal
                .error("A value was read too early")
                .with_detail("The step that gives it has not ended. This is a fault in opgraph.")
        })
    }
}
