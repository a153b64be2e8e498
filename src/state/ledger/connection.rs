//! A session on a store, with its encoder and its retries.

use crate::diag::{Code, Diagnostic};
use crate::state::blocking::compute;
use crate::state::journal::{Entry, seal, to_json};
use crate::state::{Backoff, Encoder, State, StateText, Store, StoreError, StoreSession};
use bytes::Bytes;
use futures::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub(super) enum Write {
    Append(Bytes),
    Backup(StateText),
    Checkpoint { state: Option<StateText>, journal: Bytes },
}

pub(super) struct Connection {
    pub store: Arc<dyn Store>,
    pub session: Box<dyn StoreSession>,
    pub encoder: Arc<dyn Encoder>,
}

impl Connection {
    pub async fn encode_frame(&self, entries: Vec<Entry>) -> Result<Bytes, StoreError> {
        let encoder = self.encoder.clone();
        compute(entries.len(), move || Ok(seal(encoder.line(to_json(&entries))?))).await
    }

    pub async fn encode_state(&self, state: State) -> Result<StateText, StoreError> {
        let encoder = self.encoder.clone();
        compute(state.objects.len(), move || encoder.state(&state)).await
    }

    /// A write that might yet succeed is tried again for as long as `patience` lasts.
    pub async fn write(&mut self, write: Write, patience: Duration) -> Result<(), StoreError> {
        let mut backoff = Backoff::new(patience);
        loop {
            let Err(error) = self.attempt(write.clone()).await else { return Ok(()) };
            if !error.is_temporary() || !backoff.wait().await {
                return Err(error);
            }
            tracing::warn!(%error, "the state could not be written; trying again");
        }
    }

    async fn attempt(&mut self, write: Write) -> Result<(), StoreError> {
        let call = async {
            match write {
                Write::Append(frame) => self.session.append(frame).await,
                Write::Backup(state) => self.session.set_backup(state.into_bytes().await).await,
                Write::Checkpoint { state: Some(state), journal } => {
                    self.session.checkpoint_streamed(state, journal).await
                }
                Write::Checkpoint { state: None, journal } => {
                    self.session.checkpoint(None, journal).await
                }
            }
        };
        // An embedder's store that panics must not take what we know down with it.
        let outcome = AssertUnwindSafe(call).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err(StoreError::failed("it panicked")))
    }

    pub fn cannot_write(&self, error: &StoreError) -> Diagnostic {
        Code::StateUnwritable
            .error("Cannot write the state")
            .with_detail(format!("Cannot write to {}: {error}.", self.store.location()))
    }

    pub async fn close(self) -> Result<(), Diagnostic> {
        self.session.close().await.map_err(|error| {
            Code::StateUnwritable
                .error("Error releasing the state lock")
                .with_detail(format!("Cannot unlock {}: {error}.", self.store.location()))
        })
    }
}
