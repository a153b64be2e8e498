//! The seam for encryption: every text that may hold a secret passes a codec on its way to be stored.

use super::{State, StateText, StoreError};
use crate::diag::{Code, Diagnostic};
use bytes::Bytes;
use futures::future::{BoxFuture, ready};
use std::sync::Arc;

/// How an encrypted line of a journal begins. An encrypted state is told by the reader of states.
const ENCRYPTED_LINE: &str = r#"{"meta":"#;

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
    ) -> BoxFuture<'a, Result<Decoded, Diagnostic>>;
}

pub(crate) struct Decoded {
    pub text: Bytes,
    /// Whether it was stored in another way than it would be now, such as under an older key.
    pub is_outdated: bool,
}

pub(crate) trait Encoder: Send + Sync {
    fn state(&self, state: &State) -> Result<StateText, StoreError>;

    /// The result has no line feed.
    fn line(&self, text: String) -> Result<String, StoreError>;
}

/// Stores text as it is.
pub(crate) struct Plain;

impl Codec for Plain {
    fn encoder(&self) -> BoxFuture<'_, Result<Arc<dyn Encoder>, Diagnostic>> {
        Box::pin(ready(Ok(Arc::new(Self) as Arc<dyn Encoder>)))
    }

    fn decode<'a>(
        &'a self,
        stored: Bytes,
        subject: &'a str,
    ) -> BoxFuture<'a, Result<Decoded, Diagnostic>> {
        if stored.starts_with(ENCRYPTED_LINE.as_bytes()) {
            let detail = format!("{subject} is encrypted, and no encryption is configured.");
            return Box::pin(ready(Err(Code::StateUnreadable
                .error("Cannot decrypt")
                .with_detail(detail))));
        }
        Box::pin(ready(Ok(Decoded { text: stored, is_outdated: false })))
    }
}

impl Encoder for Plain {
    fn state(&self, state: &State) -> Result<StateText, StoreError> {
        Ok(StateText::of(state.clone()))
    }

    fn line(&self, text: String) -> Result<String, StoreError> {
        Ok(text)
    }
}
