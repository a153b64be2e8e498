//! One workspace in a bucket. Every write is conditional, because a lock here can outlive its holder, and
//! be broken while its holder lives.

use super::bucket::{Bucket, ETag};
use super::journal::{Head, taken_over};
use crate::state::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use bytes::Bytes;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct S3Store {
    pub bucket: Arc<Bucket>,
    pub key: String,
    pub uses_lock: bool,
}

impl S3Store {
    fn lock_key(&self) -> String {
        format!("{}.tflock", self.key)
    }

    async fn holder(&self) -> Result<Option<LockInfo>, StoreError> {
        Ok(self
            .bucket
            .get(&self.lock_key())
            .await?
            .and_then(|(note, _)| LockInfo::from_json(&note)))
    }

    async fn lock(&self, lock: &LockInfo) -> Result<(), StoreError> {
        let note = lock.to_json(&format!("{}/{}", self.bucket.name(), self.key));
        if self.bucket.put_if(&self.lock_key(), note.as_bytes(), None).await?.is_some() {
            return Ok(());
        }
        match self.holder().await? {
            // Our own request, repeated after its answer was lost.
            Some(holder) if holder.id() == lock.id() => Ok(()),
            holder => Err(StoreError::locked(holder)),
        }
    }

    fn session(&self, lock: Option<LockInfo>) -> S3Session {
        S3Session {
            store: self.clone(),
            lock,
            head: Head::new(&self.key),
            state_tag: None,
            unanswered: None,
        }
    }
}

impl Store for S3Store {
    fn location(&self) -> String {
        format!("s3://{}/{}", self.bucket.name(), self.key)
    }

    fn identity(&self) -> Option<String> {
        Some(self.location())
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        Box::pin(async { self.session(None).load().await })
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        Box::pin(async move {
            if let Some(lock) = &lock {
                self.lock(lock).await?;
            }
            Ok(Box::new(self.session(lock)) as Box<dyn StoreSession>)
        })
    }

    fn force_unlock<'a>(&'a self, id: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            match self.holder().await? {
                Some(holder) if holder.id() == id => {
                    Head::new(&self.key).load(&self.bucket, true).await?;
                    self.bucket.delete(&self.lock_key()).await
                }
                Some(holder) => Err(StoreError::failed(format!(
                    "{id:?} is not the lock's id: it is held by {holder}"
                ))),
                None => Err(StoreError::failed("it is not locked")),
            }
        })
    }

    fn can_lock(&self) -> bool {
        self.uses_lock
    }
}

struct S3Session {
    store: S3Store,
    lock: Option<LockInfo>,
    head: Head,
    state_tag: Option<ETag>,
    /// A state that we sent, and that may or may not have been stored.
    unanswered: Option<Bytes>,
}

impl S3Session {
    async fn check_lock(&self) -> Result<(), StoreError> {
        match &self.lock {
            Some(lock)
                if self.store.holder().await?.is_none_or(|holder| holder.id() != lock.id()) =>
            {
                Err(StoreError::failed("this run's lock was broken"))
            }
            _ => Ok(()),
        }
    }

    async fn put_state(&mut self, state: Bytes) -> Result<(), StoreError> {
        let S3Store { bucket, key, .. } = &self.store;
        let earlier = self.unanswered.replace(state.clone());
        let mut tag = bucket.put_if(key, &state, self.state_tag.as_ref()).await?;
        if tag.is_none() {
            tag = match bucket.get(key).await? {
                Some((found, tag)) if found == *state => Some(tag),
                Some((found, tag)) if Some(&*found) == earlier.as_deref() => {
                    bucket.put_if(key, &state, Some(&tag)).await?
                }
                _ => None,
            };
        }
        (self.state_tag, self.unanswered) = (Some(tag.ok_or_else(taken_over)?), None);
        Ok(())
    }
}

impl StoreSession for S3Session {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        Box::pin(async {
            let journal = self.head.load(&self.store.bucket, self.lock.is_some()).await?;
            let (state, tag) = self.store.bucket.get(&self.store.key).await?.unzip();
            self.state_tag = tag;
            Ok(Stored::new(state.unwrap_or_default(), journal))
        })
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            // Until there is a head, nothing but the lock shows that another run has come.
            if !self.head.exists() {
                self.check_lock().await?;
            }
            self.head.append(&self.store.bucket, &bytes).await
        })
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        Box::pin(async move {
            self.check_lock().await?;
            if let Some(state) = state {
                self.put_state(state).await?;
            }
            self.head.replace(&self.store.bucket, &journal).await
        })
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        Box::pin(async move {
            self.check_lock().await?;
            if self.lock.is_some() {
                self.store.bucket.delete(&self.store.lock_key()).await
            } else {
                Ok(())
            }
        })
    }
}
