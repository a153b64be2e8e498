//! What a kind of backend provides.

use crate::state::{Store, StoreCall, StoreError};
use std::sync::Arc;

/// The workspace that every backend has.
pub(super) const DEFAULT_WORKSPACE: &str = "default";

/// One kind of backend, configured: a store for each workspace.
///
/// Implement it for a backend of your own, and name it with [`Backends::register`](super::Backends::register).
pub trait Workspaces: Send + Sync + 'static {
    /// The store of a workspace, which need not exist yet. The name is fit to be one part of a path.
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError>;

    /// The workspaces that have a state, in any order, with or without `default`.
    fn list(&self) -> StoreCall<'_, Vec<String>>;

    /// Deletes a workspace's state and journal. A session holds its lock meanwhile.
    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()>;
}
