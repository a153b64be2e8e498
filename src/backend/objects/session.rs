//! A session on a workspace in a bucket. Every write is conditional, because a lock here can outlive its
//! holder, and be broken while its holder lives.

use super::journal::{Journal, taken_over};
use super::{ObjectStore, Put, Role, Version};
use crate::state::{Backoff, LockInfo, StoreCall, StoreError, StoreSession, Stored};
use bytes::Bytes;
use std::time::Duration;

/// For how long a state is read again that does not match its digest, since a writer may be between the two.
const DIGEST_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct ObjectSession {
    store: ObjectStore,
    lock: Option<LockInfo>,
    journal: Journal,
    is_prepared: bool,
    state_version: Option<Version>,
    /// The states that we sent since the last that is known to be stored. Any of them may be.
    unanswered: Vec<Bytes>,
}

impl ObjectSession {
    pub fn new(store: ObjectStore, lock: Option<LockInfo>) -> Self {
        Self {
            journal: store.journal(),
            store,
            lock,
            is_prepared: false,
            state_version: None,
            unanswered: Vec::new(),
        }
    }

    async fn load_journal(&mut self) -> Result<Vec<u8>, StoreError> {
        // One who may not write the head can still plan.
        if self.lock.is_some()
            && let Err(error) = self.journal.claim().await
            && !error.is_denied()
        {
            return Err(error);
        }
        self.journal.load().await
    }

    async fn load_state(&mut self) -> Result<Bytes, StoreError> {
        let ObjectStore { bucket, state_key, digest, .. } = &self.store;
        let mut backoff = Backoff::new(DIGEST_PATIENCE);
        loop {
            let found = bucket.read(state_key, Role::State(self.lock.as_ref())).await?;
            self.state_version = found.as_ref().map(|found| found.version.clone());
            let state = found.map(|found| found.bytes).unwrap_or_default();
            let Some(digest) = digest else { return Ok(state) };
            let Err(mismatch) = digest.check(&state).await else { return Ok(state) };
            if self.journal.may_have_outdated_digest() && !state.is_empty() {
                if self.lock.is_some() {
                    digest.set(&state).await?;
                }
                return Ok(state);
            }
            if !backoff.wait().await {
                return Err(mismatch);
            }
        }
    }

    async fn check_lock(&self) -> Result<(), StoreError> {
        match &self.lock {
            Some(note) => self.store.check_lock(note).await,
            None => Ok(()),
        }
    }

    /// Until the head is ours, nothing but the lock shows that another run has come.
    async fn prepare(&mut self) -> Result<(), StoreError> {
        self.check_lock().await?;
        if !self.is_prepared {
            self.journal.prepare().await?;
            self.is_prepared = true;
        }
        Ok(())
    }

    async fn put_state(&mut self, state: Bytes) -> Result<(), StoreError> {
        let ObjectStore { bucket, state_key, digest, .. } = &self.store;
        // OpenTofu accepts a state with no digest, so a crash between these writes locks nobody out.
        if let Some(digest) = digest {
            digest.clear().await?;
        }
        if self.unanswered.last() != Some(&state) {
            self.unanswered.push(state.clone());
        }
        let role = Role::State(self.lock.as_ref());
        let put =
            Put { key: state_key, role, bytes: &state, expected: self.state_version.as_ref() };
        let version = match bucket.write(put).await? {
            Ok(version) => version,
            Err(Some(found)) if self.unanswered.contains(&found.bytes) => {
                let again = Put { expected: Some(&found.version), ..put };
                bucket.write(again).await?.map_err(|_| taken_over())?
            }
            Err(_) => return Err(taken_over()),
        };
        self.state_version = Some(version);
        self.unanswered.clear();
        if let Some(digest) = digest {
            digest.set(&state).await?;
        }
        Ok(())
    }
}

impl StoreSession for ObjectSession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Box::pin(async {
            match self.load_journal().await {
                Ok(journal) => Ok(Stored::new(self.load_state().await?.into(), journal)),
                Err(error) if error.is_denied() => {
                    // S3 also says this of a missing object, to one who may not list. So a write may still
                    // make the head, which is refused if there is one.
                    self.journal = self.store.journal();
                    Ok(Stored::without_journal(self.load_state().await?.into(), error))
                }
                Err(error) => Err(error),
            }
        })
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            if !self.is_prepared {
                self.prepare().await?;
            }
            self.journal.append(&bytes).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            self.prepare().await?;
            if let Some(state) = state {
                self.put_state(state).await?;
            }
            self.journal.replace(journal).await
        })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async move {
            match &self.lock {
                Some(note) => self.store.unlock(note).await,
                None => Ok(()),
            }
        })
    }
}
