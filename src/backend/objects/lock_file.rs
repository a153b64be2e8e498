//! A lock that is an object, made only if it is absent.

use super::{Bucket, Holder, Lock, Put, Role, Version};
use crate::state::{LockInfo, StoreCall};
use bytes::Bytes;
use std::sync::Arc;

/// What OpenTofu calls the lock's id.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "each backend, which has a feature of its own, uses one")]
pub(in crate::backend) enum ShownId {
    OfNote,
    ObjectVersion,
}

pub(in crate::backend) struct LockFile {
    pub bucket: Arc<dyn Bucket>,
    pub key: String,
    /// What the note gives as its `Path`.
    pub path: String,
    pub shown_id: ShownId,
}

impl Lock for LockFile {
    fn acquire<'a>(&'a self, note: &'a LockInfo) -> StoreCall<'a, bool> {
        Box::pin(async move {
            // On a server that ignores conditions, the write would take the place of another run's lock.
            // The read may be denied only because the object is missing and we may not list.
            match self.holder().await {
                Ok(Some(_)) => return Ok(false),
                Err(error) if !error.is_denied() => return Err(error),
                _ => {}
            }
            let bytes = Bytes::from(note.to_json(&self.path));
            let put = Put { key: &self.key, role: Role::Lock, bytes: &bytes, expected: None };
            if self.bucket.write(put).await?.is_err() {
                return Ok(false);
            }
            self.bucket.check_refuses(put).await?;
            Ok(true)
        })
    }

    fn holder(&self) -> StoreCall<'_, Option<Holder>> {
        Box::pin(async move {
            let Some(found) = self.bucket.read(&self.key, Role::Lock).await? else {
                return Ok(None);
            };
            let mut holder = Holder::new(&found.bytes, found.version.0);
            if self.shown_id == ShownId::ObjectVersion {
                holder.shown_id = holder.receipt.clone();
            }
            Ok(Some(holder))
        })
    }

    fn release<'a>(&'a self, holder: &'a Holder) -> StoreCall<'a, ()> {
        Box::pin(async move {
            self.bucket.remove(&self.key, Some(&Version(holder.receipt.clone()))).await
        })
    }
}
