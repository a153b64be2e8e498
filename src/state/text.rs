//! A state on its way to a store.

use super::State;
use super::blocking::compute;
use bytes::Bytes;
use std::{fmt, io};

/// The content of a state file, which need never be in memory whole. It is UTF-8 text, and the same each time.
#[derive(Clone)]
pub struct StateText(Source);

#[derive(Clone)]
enum Source {
    Ready(Bytes),
    Unwritten(State),
}

impl StateText {
    pub(crate) fn of(state: State) -> Self {
        Self(Source::Unwritten(state))
    }

    pub(crate) fn ready(text: impl Into<Bytes>) -> Self {
        Self(Source::Ready(text.into()))
    }

    /// Writes it in large pieces. That is slow for a large state, so call it where blocking is allowed.
    pub fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        match &self.0 {
            Source::Ready(text) => out.write_all(text),
            Source::Unwritten(state) => {
                state.write_tfstate(|piece| out.write_all(piece.as_bytes()))
            }
        }
    }

    /// The whole of it.
    pub async fn into_bytes(self) -> Bytes {
        match self.0 {
            Source::Ready(text) => text,
            Source::Unwritten(state) => {
                compute(state.objects.len(), move || state.to_tfstate().into()).await
            }
        }
    }
}

impl fmt::Debug for StateText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StateText").finish_non_exhaustive()
    }
}
