//! Where keys come from.

use crate::diag::Diagnostic;
use crate::provider::StartRequest;
use crate::state::{StoreCall, StoreError};
use crate::value::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use tokio::sync::{Mutex, OnceCell};

/// A source of keys for a `key_provider` block, such as a key management service.
///
/// Implement it for one of your own, and name it with
/// [`Backends::register_key_provider`](crate::state::Backends::register_key_provider).
pub trait KeyProvider: Send + Sync + 'static {
    /// A key to encrypt with. An [`Encryption`](super::Encryption) asks once, when it first needs one.
    fn new_key(&self) -> StoreCall<'_, DataKey>;

    /// The key that [`new_key`](Self::new_key) gave with this metadata. The metadata comes from a stored
    /// file, and may have been changed by whoever can write that.
    fn find_key<'a>(&'a self, metadata: &'a [u8]) -> StoreCall<'a, Vec<u8>>;
}

/// A key of 16 or 32 bytes, and what it takes to find it again.
#[derive(Clone)]
pub struct DataKey {
    pub(super) key: Vec<u8>,
    pub(super) metadata: Vec<u8>,
}

impl DataKey {
    /// The metadata is stored in the clear, beside what the key encrypts. OpenTofu expects JSON.
    pub fn new(key: Vec<u8>, metadata: Vec<u8>) -> Self {
        Self { key, metadata }
    }
}

impl fmt::Debug for DataKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DataKey").finish_non_exhaustive()
    }
}

pub(in crate::backend) type ConfigureKeyProvider =
    dyn Fn(&Value, &StartRequest) -> Result<Arc<dyn KeyProvider>, Diagnostic> + Send + Sync;

/// One `key_provider` block. It remembers its keys, because each is slow to get and a journal has many lines.
pub(super) struct KeySource {
    /// What its metadata is stored under.
    pub name: String,
    provider: Arc<dyn KeyProvider>,
    new_key: OnceCell<DataKey>,
    found: Mutex<BTreeMap<Vec<u8>, Vec<u8>>>,
}

impl KeySource {
    pub fn new(name: String, provider: Arc<dyn KeyProvider>) -> Self {
        Self { name, provider, new_key: OnceCell::new(), found: Mutex::default() }
    }

    pub async fn new_key(&self) -> Result<&DataKey, StoreError> {
        self.new_key.get_or_try_init(|| self.provider.new_key()).await
    }

    pub async fn find_key(&self, metadata: &[u8]) -> Result<Vec<u8>, StoreError> {
        if let Some(ours) = self.new_key.get()
            && ours.metadata == metadata
        {
            return Ok(ours.key.clone());
        }
        let mut found = self.found.lock().await;
        if let Some(key) = found.get(metadata) {
            return Ok(key.clone());
        }
        let key = self.provider.find_key(metadata).await?;
        found.insert(metadata.to_vec(), key.clone());
        Ok(key)
    }
}
