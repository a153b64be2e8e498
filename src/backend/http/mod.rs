//! The `http` backend: one document on a server, which may also lock it.

mod document;
mod server;
mod store;

use super::{DEFAULT_WORKSPACE, Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::{Store, StoreCall, StoreError};
use server::Server;
use std::sync::Arc;
use store::HttpStore;

pub(super) struct Http(Arc<Server>);

impl Http {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        Ok(Self(Arc::new(Server::new(settings)?)))
    }
}

impl Workspaces for Http {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        if workspace != DEFAULT_WORKSPACE {
            return Err(no_workspaces());
        }
        Ok(Arc::new(HttpStore(self.0.clone())))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn delete<'a>(&'a self, _: &'a str) -> StoreCall<'a, ()> {
        Box::pin(async { Err(no_workspaces()) })
    }
}

fn no_workspaces() -> StoreError {
    StoreError::failed("the \"http\" backend has only the default workspace")
}
