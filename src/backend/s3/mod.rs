//! The `s3` backend: OpenTofu's keys and lock file, with conditional writes and a journal beside the state.

mod bucket;
mod config;
mod credentials;
mod journal;
mod store;

use super::{DEFAULT_WORKSPACE, Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use bucket::Bucket;
use std::sync::Arc;
use store::S3Store;

pub(super) struct S3 {
    bucket: Arc<Bucket>,
    key: String,
    /// Empty, or ends in a slash.
    workspace_prefix: String,
    uses_lock: bool,
}

impl S3 {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let uses_lock = settings.flag("use_lockfile", &[])?;
        if settings.string("dynamodb_table", &[])?.is_some() && !uses_lock {
            let advice = "Locking through DynamoDB alone is not supported. Add \"use_lockfile = true\": OpenTofu \
                          then takes both locks, so the two tools keep each other out.";
            return Err(settings.error(advice).with_attribute("dynamodb_table"));
        }
        let key = settings.required("key", &[])?;
        let prefix =
            settings.string_or_empty("workspace_key_prefix")?.unwrap_or_else(|| "env:".into());
        for (name, text) in [("key", &key), ("workspace_key_prefix", &prefix)] {
            bucket::path(text).map_err(|error| {
                settings.error(format!("In {name:?}, {error}.")).with_attribute(name)
            })?;
        }
        let workspace_prefix = if prefix.is_empty() { prefix } else { prefix + "/" };
        Ok(Self {
            bucket: Arc::new(Bucket::new(config::Access::new(settings)?)),
            key,
            workspace_prefix,
            uses_lock,
        })
    }

    fn workspace(&self, name: &str) -> S3Store {
        let key = match name {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{name}/{}", self.workspace_prefix, self.key),
        };
        S3Store { bucket: self.bucket.clone(), key, uses_lock: self.uses_lock }
    }
}

impl Workspaces for S3 {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(self.workspace(workspace)))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async {
            let name = |key: &String| {
                let (name, rest) = key.strip_prefix(&self.workspace_prefix)?.split_once('/')?;
                (rest == self.key).then(|| name.to_owned())
            };
            Ok(self
                .bucket
                .list(self.workspace_prefix.trim_end_matches('/'))
                .await?
                .iter()
                .filter_map(name)
                .collect())
        })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let key = self.workspace(workspace).key;
            journal::delete(&self.bucket, &key).await?;
            self.bucket.delete(&key).await
        })
    }
}
