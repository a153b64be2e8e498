//! The `gcs` backend: OpenTofu's objects and lock in Google Cloud Storage, with a journal beside the state.

mod bucket;
mod identity;

use super::objects::{Bucket, LockFile, ObjectStore, ShownId, joined};
use super::{Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use bucket::GcsBucket;
use std::sync::Arc;

const STATE_SUFFIX: &str = ".tfstate";

pub(super) struct Gcs {
    bucket: Arc<GcsBucket>,
    /// Empty, or ends in a slash.
    prefix: String,
}

impl Gcs {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let mut prefix = joined(&[&settings.string("prefix", &[])?.unwrap_or_default()]);
        if !prefix.is_empty() {
            prefix.push('/');
        }
        Ok(Self { bucket: Arc::new(GcsBucket::new(settings)?), prefix })
    }

    fn workspace(&self, name: &str) -> ObjectStore {
        let state_key = format!("{}{name}{STATE_SUFFIX}", self.prefix);
        let lock_key = format!("{}{name}.tflock", self.prefix);
        let lock = LockFile {
            bucket: self.bucket.clone(),
            path: self.bucket.url(&lock_key),
            key: lock_key,
            shown_id: ShownId::ObjectVersion,
        };
        ObjectStore {
            bucket: self.bucket.clone(),
            journal_key: format!("{state_key}.journal"),
            identity: self.bucket.identity(&state_key),
            state_key,
            locks: vec![Arc::new(lock)],
            digest: None,
        }
    }
}

impl Workspaces for Gcs {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(self.workspace(workspace)))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async {
            let name_in = |key: &String| {
                Some(key.strip_prefix(&self.prefix)?.strip_suffix(STATE_SUFFIX)?.to_owned())
            };
            let bucket: &dyn Bucket = &*self.bucket;
            Ok(bucket.keys(&self.prefix).await?.iter().filter_map(name_in).collect())
        })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move { self.workspace(workspace).delete().await })
    }
}
