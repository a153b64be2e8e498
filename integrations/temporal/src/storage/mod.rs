//! Where clients and workers keep what must stay out of Temporal's history.
//!
//! A document is written once, under a new name, and so a late worker can overwrite nothing.

pub(crate) mod archive;
mod content;
mod document_name;
mod key;
#[cfg(test)]
mod tests;

pub(crate) use content::{Answer, Bundle, Bytes, SavedPlan, Settings, Source};
pub(crate) use document_name::{DocumentName, Kind};

use crate::Error;
use key::Key;
use opgraph::state::{Backend, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt;
use std::sync::Arc;

/// The place that a fleet's clients and workers share, for submitted files, variables, saved plans, diffs
/// and error messages. All of them are encrypted.
#[derive(Clone)]
pub struct Storage {
    backend: Backend,
    key: Arc<Key>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StorageError {
    #[error("The fleet's storage cannot be used: {0}")]
    Unavailable(String),
    /// The cause is in our own words, and quotes nothing.
    #[error("The document {0} {1}.")]
    Unreadable(DocumentName, String),
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        Self::Storage(error.to_string())
    }
}

fn unavailable(cause: impl fmt::Display) -> StorageError {
    StorageError::Unavailable(cause.to_string())
}

impl Storage {
    /// Keeps each document as a workspace of `backend`, which should hold no states. `key` is 32 random
    /// bytes, as 64 hexadecimal digits.
    pub fn new(backend: Backend, key: &str) -> Result<Self, Error> {
        if backend.kind() == "http" {
            let message =
                "The http backend has only one workspace, so it cannot be a fleet's storage.";
            return Err(Error::Invalid(message.into()));
        }
        Ok(Self { backend, key: Arc::new(Key::from_hex(key)?) })
    }

    pub(crate) async fn write(
        &self,
        name: &DocumentName,
        content: impl Serialize + Send + 'static,
    ) -> Result<(), StorageError> {
        let key = Arc::clone(&self.key);
        let label = name.clone();
        let sealing = tokio::task::spawn_blocking(move || key.seal(&label, &content));
        let sealed = sealing.await.map_err(unavailable)?.map_err(unavailable)?;

        let mut session = self.store(name)?.open(None).await.map_err(unavailable)?;
        // An object store makes its writes conditional on what was loaded.
        session.load().await.map_err(unavailable)?;
        session.checkpoint(Some(sealed.into()), Default::default()).await.map_err(unavailable)?;
        session.close().await.map_err(unavailable)
    }

    pub(crate) async fn read<T: DeserializeOwned + Send + 'static>(
        &self,
        name: &DocumentName,
    ) -> Result<T, StorageError> {
        let sealed = self.store(name)?.load().await.map_err(unavailable)?.state;
        if sealed.is_empty() {
            return Err(StorageError::Unreadable(name.clone(), "is not in the storage".into()));
        }
        let key = Arc::clone(&self.key);
        let label = name.clone();
        let opening = tokio::task::spawn_blocking(move || key.open(&label, &sealed));
        let opened = opening.await.map_err(unavailable)?;
        opened.map_err(|cause| StorageError::Unreadable(name.clone(), cause))
    }

    /// Leaves out the workspaces that are not documents.
    pub(crate) async fn list(&self) -> Result<Vec<DocumentName>, StorageError> {
        let names = self.backend.workspaces().await.map_err(unavailable)?;
        Ok(names.into_iter().filter_map(|name| name.try_into().ok()).collect())
    }

    pub(crate) async fn delete(&self, name: &DocumentName) -> Result<(), StorageError> {
        self.backend.force_delete_workspace(&name.to_string()).await.map_err(unavailable)
    }

    fn store(&self, name: &DocumentName) -> Result<Arc<dyn Store>, StorageError> {
        self.backend.store(&name.to_string()).map_err(unavailable)
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").field("backend", &self.backend).finish_non_exhaustive()
    }
}
