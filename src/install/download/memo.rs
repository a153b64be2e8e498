//! Answers that are worked out once, however many ask at the same time.

use crate::diag::Diagnostic;
use dashmap::DashMap;
use std::sync::Arc;
use tokio::sync::OnceCell;

/// Failures are remembered too, so that a dead server is waited for only once.
pub(super) struct Memo<T>(DashMap<String, Arc<OnceCell<Result<T, Diagnostic>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(DashMap::new())
    }
}

impl<T: Clone> Memo<T> {
    /// `work` is run only if the key has no answer yet.
    pub async fn get(
        &self,
        key: &str,
        work: impl Future<Output = Result<T, Diagnostic>>,
    ) -> Result<T, Diagnostic> {
        let cell = Arc::clone(&self.0.entry(key.to_owned()).or_default());
        cell.get_or_init(|| work).await.clone()
    }
}
