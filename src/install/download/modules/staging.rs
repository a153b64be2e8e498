//! The folder where new packages wait until all have arrived.

use crate::diag::Diagnostic;
use crate::install::disk::{self, PathLock, Scratch};
use std::path::{Path, PathBuf};

/// Holds a folder for each call's key. It is removed, with whatever is left in it, when dropped.
pub(super) struct Staging {
    /// With links resolved, since the loader tidies paths as text.
    dir: PathBuf,
    _scratch: Scratch,
    /// Declared last, so that it is held until the folder has gone.
    _lock: PathLock,
}

impl Staging {
    /// The path to lock. No key starts with a dot.
    pub fn path(modules_dir: &Path) -> PathBuf {
        modules_dir.join(".staging")
    }

    pub fn new(lock: PathLock) -> Result<Self, Diagnostic> {
        let unwritable = |error| disk::cannot_write(lock.path(), &error);
        let scratch = lock.scratch().map_err(unwritable)?;
        std::fs::create_dir(scratch.path()).map_err(unwritable)?;
        let dir = scratch.path().canonicalize().map_err(unwritable)?;
        Ok(Self { dir, _scratch: scratch, _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }
}
