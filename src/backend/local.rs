//! The `local` backend: a state file, and a folder for each further workspace.

use super::{DEFAULT_WORKSPACE, Settings, Workspaces};
use crate::diag::Diagnostic;
use crate::state::blocking;
use crate::state::{FileStore, Store, StoreCall, StoreError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

const STATE_FILE: &str = "terraform.tfstate";

pub(super) struct Local {
    default_state: PathBuf,
    workspace_dir: PathBuf,
}

impl Local {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let path = settings.string("path", &[])?;
        let dir = settings.string("workspace_dir", &[])?;
        let base_dir = settings.surroundings.process.base_dir();
        Ok(Self {
            default_state: base_dir.join(path.as_deref().unwrap_or(STATE_FILE)),
            workspace_dir: base_dir.join(dir.as_deref().unwrap_or("terraform.tfstate.d")),
        })
    }
}

impl Workspaces for Local {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(FileStore::new(match workspace {
            DEFAULT_WORKSPACE => self.default_state.clone(),
            _ => self.workspace_dir.join(workspace).join(STATE_FILE),
        })))
    }

    fn list(&self) -> StoreCall<'_, Vec<String>> {
        let dir = self.workspace_dir.clone();
        Box::pin(blocking(move || match folders(&dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            names => names.map_err(StoreError::failed),
        }))
    }

    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()> {
        let dir = self.workspace_dir.join(workspace);
        Box::pin(blocking(move || fs::remove_dir_all(dir).map_err(StoreError::failed)))
    }
}

fn folders(dir: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()?;
    let folders = entries.iter().filter(|entry| entry.path().is_dir());
    Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).collect())
}
