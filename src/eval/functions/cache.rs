//! Patterns and templates, compiled once in a run.

use crate::collections::Map;
use std::sync::{Arc, PoisonError, RwLock};

#[derive(Default)]
pub(crate) struct Caches {
    #[cfg(feature = "functions")]
    pub(super) patterns: Compiled<super::regex::Pattern>,
    pub(super) templates: Compiled<crate::syntax::Expr>,
}

/// A loop may compute a new text each time round, so a full cache starts again.
const CAPACITY: usize = 256;

/// What texts compile to.
pub(super) struct Compiled<T>(RwLock<Map<Box<str>, Arc<T>>>);

impl<T> Default for Compiled<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Compiled<T> {
    pub fn get<E>(&self, key: &str, compile: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let kept = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned();
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let compiled = Arc::new(compile()?);
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        entries.insert(key.into(), Arc::clone(&compiled));
        Ok(compiled)
    }
}
