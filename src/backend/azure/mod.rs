//! The `azurerm` backend: OpenTofu's blob and lease in Azure Storage, with a journal beside the state.

mod access;
mod cloud;
mod container;
mod identity;
mod lease;

use super::objects::{Bucket, ObjectStore};
use super::{DEFAULT_WORKSPACE, Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use container::Container;
use lease::Lease;
use std::sync::Arc;

/// Comes between the key and a workspace's name.
const WORKSPACE_MARK: &str = "env:";

pub(super) struct Azure {
    container: Arc<Container>,
    key: String,
}

impl Azure {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let key = settings.required("key", &[])?;
        if key.ends_with(['.', '/']) || key.contains(char::is_control) {
            return Err(settings.invalid(
                "key",
                "must not end with a dot or a slash, or have a control character",
            ));
        }
        Ok(Self { container: Arc::new(Container::new(settings)?), key })
    }

    fn workspace(&self, name: &str) -> ObjectStore {
        let suffix = match name {
            DEFAULT_WORKSPACE => String::new(),
            _ => format!("{WORKSPACE_MARK}{name}"),
        };
        let state_key = format!("{}{suffix}", self.key);
        ObjectStore {
            bucket: self.container.clone(),
            // OpenTofu takes every blob that begins with the key and the mark for a workspace.
            journal_key: format!("{}.journal{suffix}", self.key),
            identity: self.container.url(&state_key),
            locks: vec![Arc::new(Lease {
                container: self.container.clone(),
                key: state_key.clone(),
            })],
            state_key,
            digest: None,
        }
    }
}

impl Workspaces for Azure {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(self.workspace(workspace)))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async {
            let prefix = format!("{}{WORKSPACE_MARK}", self.key);
            let container: &dyn Bucket = &*self.container;
            let keys = container.keys(&prefix).await?;
            let names = keys.iter().filter_map(|key| key.strip_prefix(&prefix));
            Ok(names.filter(|name| !name.contains('/')).map(str::to_owned).collect())
        })
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async move { self.workspace(workspace).delete().await })
    }
}
