//! One workspace in a bucket, and its locks.

use super::journal::Journal;
use super::session::ObjectSession;
use super::{Bucket, Lock};
use crate::state::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use std::sync::Arc;

/// A checksum of the state that is kept apart from it, and that OpenTofu holds the state to.
pub(in crate::backend) trait Digest: Send + Sync {
    /// An error unless the digest is that of this state, or there is none.
    fn check<'a>(&'a self, state: &'a [u8]) -> StoreCall<'a, ()>;

    fn set<'a>(&'a self, state: &'a [u8]) -> StoreCall<'a, ()>;

    fn clear(&self) -> StoreCall<'_, ()>;
}

#[derive(Clone)]
pub(in crate::backend) struct ObjectStore {
    pub bucket: Arc<dyn Bucket>,
    pub state_key: String,
    pub journal_key: String,
    pub identity: String,
    /// A run holds all of them, and takes them in this order.
    pub locks: Vec<Arc<dyn Lock>>,
    pub digest: Option<Arc<dyn Digest>>,
}

impl ObjectStore {
    pub(super) fn journal(&self) -> Journal {
        let mut journal = Journal::new(self.bucket.clone(), self.journal_key.clone());
        journal.keeps_digest = self.digest.is_some();
        journal
    }

    /// Deletes the state and all that goes with it, but for the lock.
    pub async fn delete(&self) -> Result<(), StoreError> {
        self.journal().delete().await?;
        if let Some(digest) = &self.digest {
            digest.clear().await?;
        }
        self.bucket.remove(&self.state_key, None).await
    }

    async fn lock(&self, note: &LockInfo) -> Result<(), StoreError> {
        for (index, lock) in self.locks.iter().enumerate() {
            let Err(error) = acquire(&**lock, note).await else { continue };
            // Unless another run is known to hold it, our request may have taken this lock too.
            let taken = if error.is_locked() { index } else { index + 1 };
            _ = release(&self.locks[..taken], note).await;
            return Err(error);
        }
        Ok(())
    }

    pub(super) async fn check_lock(&self, note: &LockInfo) -> Result<(), StoreError> {
        for lock in &self.locks {
            if lock.holder().await?.is_none_or(|holder| holder.note.id != note.id) {
                return Err(lock_was_broken());
            }
        }
        Ok(())
    }

    pub(super) async fn unlock(&self, note: &LockInfo) -> Result<(), StoreError> {
        release(&self.locks, note).await
    }
}

async fn acquire(lock: &dyn Lock, note: &LockInfo) -> Result<(), StoreError> {
    if lock.acquire(note).await? {
        return Ok(());
    }
    match lock.holder().await? {
        Some(holder) if holder.note.id == note.id => Ok(()),
        holder => Err(StoreError::locked(holder.map(|holder| holder.shown()))),
    }
}

/// Releases each that is ours, whatever becomes of the others.
async fn release(locks: &[Arc<dyn Lock>], note: &LockInfo) -> Result<(), StoreError> {
    let mut outcome = Ok(());
    for lock in locks.iter().rev() {
        let released = match lock.holder().await {
            Ok(Some(holder)) if holder.note.id == note.id => lock.release(&holder).await,
            Ok(Some(_)) => Err(lock_was_broken()),
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        outcome = outcome.and(released);
    }
    outcome
}

fn lock_was_broken() -> StoreError {
    StoreError::failed("this run's lock was broken")
}

impl Store for ObjectStore {
    fn location(&self) -> String {
        self.bucket.url(&self.state_key)
    }

    fn identity(&self) -> Option<String> {
        Some(self.identity.clone())
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        Box::pin(async { ObjectSession::new(self.clone(), None).load().await })
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            if let Some(note) = &lock {
                self.lock(note).await?;
            }
            Ok(Box::new(ObjectSession::new(self.clone(), lock)) as Box<dyn StoreSession>)
        })
    }

    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let mut held = Vec::new();
            for lock in &self.locks {
                let Some(holder) = lock.holder().await? else { continue };
                if id != holder.shown_id && id != holder.note.id {
                    let holder = holder.shown();
                    return Err(StoreError::failed(format!(
                        "{id:?} is not the lock's id: it is held by {holder}"
                    )));
                }
                held.push((lock, holder));
            }
            if held.is_empty() {
                return Err(StoreError::failed("it is not locked"));
            }
            // A journal that cannot be claimed must not keep the lock for ever. The next run claims it too.
            if let Err(error) = self.journal().claim().await
                && error.is_temporary()
            {
                return Err(error);
            }
            for (lock, holder) in held.iter().rev() {
                lock.release(holder).await?;
            }
            Ok(())
        })
    }

    fn can_lock(&self) -> bool {
        !self.locks.is_empty()
    }
}
