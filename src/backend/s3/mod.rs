//! The `s3` backend: OpenTofu's keys and locks, with conditional writes and a journal beside the state.

mod bucket;
mod dynamodb;
mod headers;
#[cfg(feature = "download")]
mod object;

#[cfg(feature = "download")]
pub(crate) use object::read_s3_object;

use super::aws::Account;
use super::objects::{Bucket, LockFile, ObjectStore, ShownId};
use super::{DEFAULT_WORKSPACE, Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use bucket::S3Bucket;
use dynamodb::Table;
use std::sync::Arc;

const LONGEST_KEY: usize = 1024;

pub(super) struct S3 {
    account: Arc<Account>,
    bucket: Arc<S3Bucket>,
    key: String,
    workspace_prefix: String,
    uses_lock_file: bool,
    table: Option<String>,
}

impl S3 {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let key = settings.required("key", &[])?;
        let prefix =
            settings.string_or_empty("workspace_key_prefix")?.unwrap_or_else(|| "env:".into());
        for (name, text) in [("key", &key), ("workspace_key_prefix", &prefix)] {
            let last = text.rsplit('/').next().unwrap_or_default();
            if text.starts_with('/') || text.ends_with('/') || [".", ".."].contains(&last) {
                return Err(settings.invalid(name, "must not begin or end with a slash, or end with a part that is \".\" or \"..\""));
            }
            if text.len() > LONGEST_KEY || text.contains(char::is_control) {
                return Err(settings.invalid(name, "is too long, or has a control character"));
            }
        }
        let account = Arc::new(Account::new(settings)?);
        Ok(Self {
            bucket: Arc::new(S3Bucket::new(settings, account.clone())?),
            account,
            key,
            workspace_prefix: prefix,
            uses_lock_file: settings.flag("use_lockfile", &[])?,
            table: settings.string("dynamodb_table", &[])?,
        })
    }

    fn state_key(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => super::objects::joined(&[&self.workspace_prefix, workspace, &self.key]),
        }
    }

    fn workspace(&self, name: &str) -> ObjectStore {
        let key = self.state_key(name);
        let path = format!("{}/{key}", self.bucket.name);
        let mut store = ObjectStore {
            bucket: self.bucket.clone(),
            journal_key: format!("{key}.journal"),
            identity: self.bucket.identity(&key),
            state_key: key.clone(),
            locks: Vec::new(),
            digest: None,
        };
        if self.uses_lock_file {
            store.locks.push(Arc::new(LockFile {
                bucket: self.bucket.clone(),
                key: format!("{key}.tflock"),
                path: path.clone(),
                shown_id: ShownId::OfNote,
            }));
        }
        if let Some(name) = &self.table {
            let table = Arc::new(Table { account: self.account.clone(), name: name.clone(), path });
            store.locks.push(table.clone());
            store.digest = Some(table);
        }
        store
    }
}

impl Workspaces for S3 {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(self.workspace(workspace)))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async {
            let mut prefix = super::objects::joined(&[&self.workspace_prefix]);
            if !prefix.is_empty() {
                prefix.push('/');
            }
            let name_in = |key: &String| {
                let (name, _) = key.strip_prefix(&prefix)?.split_once('/')?;
                if self.state_key(name) == *key { Some(name.to_owned()) } else { None }
            };
            let bucket: &dyn Bucket = &*self.bucket;
            Ok(bucket.keys(&prefix).await?.iter().filter_map(name_in).collect())
        })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move { self.workspace(workspace).delete().await })
    }
}
