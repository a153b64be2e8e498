//! The seam for encryption: every text that may hold a secret passes a codec on its way to be stored.

use super::State;
use crate::diag::Diagnostic;
use bytes::Bytes;
use futures::future::{BoxFuture, ready};
use std::sync::Arc;

/// Turns a state file, or one line of a journal, into what is stored, and back.
pub(crate) trait Codec: Send + Sync {
    /// Gets the keys for writing. A run does this before it changes anything, so that it can always save
    /// what it knows.
    fn encoder(&self) -> BoxFuture<'_, Result<Arc<dyn Encoder>, Diagnostic>>;

    /// `subject` begins the sentence that says what is wrong.
    fn decode<'a>(
        &'a self,
        stored: Bytes,
        subject: &'a str,
    ) -> BoxFuture<'a, Result<Bytes, Diagnostic>>;
}

pub(crate) trait Encoder: Send + Sync {
    fn state(&self, state: &State) -> String;

    /// The result has no line feed.
    fn line(&self, text: String) -> String;
}

/// Stores text as it is.
pub(crate) struct Plain;

impl Codec for Plain {
    fn encoder(&self) -> BoxFuture<'_, Result<Arc<dyn Encoder>, Diagnostic>> {
        Box::pin(ready(Ok(Arc::new(Self) as Arc<dyn Encoder>)))
    }

    fn decode<'a>(&'a self, stored: Bytes, _: &'a str) -> BoxFuture<'a, Result<Bytes, Diagnostic>> {
        Box::pin(ready(Ok(stored)))
    }
}

impl Encoder for Plain {
    fn state(&self, state: &State) -> String {
        state.to_tfstate()
    }

    fn line(&self, text: String) -> String {
        text
    }
}
