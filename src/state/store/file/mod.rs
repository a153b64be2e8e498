//! A store in ordinary files.

mod copy;
pub(in crate::state) mod disk;
#[cfg(test)]
pub(in crate::state) mod fake_disk;
mod files;
mod session;

use super::{LockInfo, Store, StoreCall, StoreError, StoreSession, Stored};
use crate::state::{StateText, blocking};
use bytes::Bytes;
use disk::{Disk, RealDisk};
use files::Files;
use session::OpenFiles;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const IDENTITY_PREFIX: &str = "file:";

/// A tfstate file, with its journal beside it, under the lock that OpenTofu takes.
///
/// The first write of a run keeps the previous state in a `.backup` file. Every file that it writes is
/// private to its owner. Symbolic links to one file are one store.
#[derive(Clone)]
pub struct FileStore {
    disk: Arc<dyn Disk>,
    path: PathBuf,
}

impl FileStore {
    /// The store whose state file is at `path`. Neither the file nor its folder need exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::on(Arc::new(RealDisk), path.into())
    }

    pub(in crate::state) fn on(disk: Arc<dyn Disk>, path: PathBuf) -> Self {
        Self { disk, path }
    }

    /// Reads links.
    fn files(&self) -> Result<Files, StoreError> {
        Files::find(self.disk.clone(), &self.path).map_err(StoreError::unavailable)
    }
}

/// The identity of a file below `base_dir`, as seen from there.
pub(super) fn relative_identity(identity: &str, base_dir: &Path) -> Option<String> {
    let file = Path::new(identity.strip_prefix(IDENTITY_PREFIX)?);
    let relative = file.strip_prefix(path::absolute(base_dir).ok()?).ok()?;
    Some(format!("{IDENTITY_PREFIX}{}", relative.display()))
}

impl fmt::Debug for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FileStore").field(&self.path).finish()
    }
}

impl Store for FileStore {
    fn location(&self) -> String {
        self.path.display().to_string()
    }

    fn identity(&self) -> Option<String> {
        Some(format!("{IDENTITY_PREFIX}{}", path::absolute(&self.path).ok()?.display()))
    }

    fn load(&self) -> StoreCall<'_, Stored> {
        let store = self.clone();
        Box::pin(blocking(move || store.files()?.load().map_err(StoreError::unavailable)))
    }

    fn open(&self, lock: Option<LockInfo>) -> StoreCall<'_, Box<dyn StoreSession>> {
        let store = self.clone();
        Box::pin(blocking(move || {
            let files = OpenFiles::open(store.files()?, lock.as_ref())?;
            Ok(Box::new(FileSession(Arc::new(Mutex::new(files)))) as Box<dyn StoreSession>)
        }))
    }

    /// A disk that fails seldom recovers by itself.
    fn patience(&self) -> Duration {
        Duration::from_secs(1)
    }
}

struct FileSession(Arc<Mutex<OpenFiles>>);

impl FileSession {
    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut OpenFiles) -> std::io::Result<T> + Send + 'static,
    ) -> StoreCall<'static, T> {
        let files = self.0.clone();
        Box::pin(blocking(move || {
            work(&mut files.lock().unwrap_or_else(PoisonError::into_inner))
                .map_err(StoreError::unavailable)
        }))
    }
}

impl StoreSession for FileSession {
    fn load(&mut self) -> StoreCall<'_, Stored> {
        self.run(OpenFiles::load)
    }

    fn append(&mut self, bytes: Bytes) -> StoreCall<'_, ()> {
        self.run(move |files| files.append(&bytes))
    }

    fn checkpoint(&mut self, state: Option<Bytes>, journal: Bytes) -> StoreCall<'_, ()> {
        self.run(move |files| files.checkpoint(state.map(StateText::ready).as_ref(), &journal))
    }

    fn checkpoint_streamed(&mut self, state: StateText, journal: Bytes) -> StoreCall<'_, ()> {
        self.run(move |files| files.checkpoint(Some(&state), &journal))
    }

    fn set_backup(&mut self, state: Bytes) -> StoreCall<'_, ()> {
        self.run(move |files| files.set_backup(&state))
    }

    fn close(self: Box<Self>) -> StoreCall<'static, ()> {
        self.run(|files| {
            files.unlock();
            Ok(())
        })
    }
}
