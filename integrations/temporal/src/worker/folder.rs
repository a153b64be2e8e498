//! The folder in which an activity has a stack's files.
//!
//! Folders are emptied and used again, never removed: a provider that stays warm has one as its working
//! directory, and what has been installed and hashed for it serves the next stack.

use super::halt::Halt;
use crate::Name;
use crate::storage::{Settings, archive};
use ring::digest::{SHA256, digest};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Folder {
    /// The top of the stack's source.
    pub top: PathBuf,
    /// Its root module.
    pub root: PathBuf,
    /// Where providers are installed. It is not among the stack's files.
    pub plugins: PathBuf,
    /// Where a source is fetched, since that needs a folder with nothing in it.
    pub download: PathBuf,
    rescue_file: PathBuf,
    /// Keeps out other activities, also those of other workers on this machine.
    _lock: File,
}

impl Folder {
    /// An empty folder. It blocks on file operations.
    pub fn take(work_dir: &Path, stack: &Name, settings: &Settings) -> Result<Self, Halt> {
        if !archive::is_inner(&settings.dir) {
            return Err(Halt::fault(
                "its root module lies outside its source",
                settings.dir.display(),
            ));
        }
        let owner = if settings.needs_fixed_path { stack.as_str() } else { "" };
        let family = digest(&SHA256, format!("{owner}/{}", settings.dir.display()).as_bytes());
        let family = hex::encode(&family.as_ref()[..8]);
        let mut number = 0;
        let (home, lock) = loop {
            let home = work_dir.join("folders").join(format!("{family}-{number}"));
            if let Some(lock) = try_lock(&home).map_err(|error| cannot_use(&home, &error))? {
                break (home, lock);
            }
            if settings.needs_fixed_path {
                return Err(Halt::outage(
                    "an earlier attempt still has its folder",
                    home.display(),
                ));
            }
            number += 1;
        };
        let top = home.join("source");
        let rescue_name = format!("{stack}-{}.tfstate", uuid::Uuid::new_v4());
        let folder = Self {
            root: top.iter().chain(&settings.dir).collect(),
            top,
            plugins: home.join("plugins"),
            download: home.join("download"),
            rescue_file: work_dir.join("rescued").join(rescue_name),
            _lock: lock,
        };
        // A worker that was killed has left its files.
        folder.reset().map_err(|error| cannot_use(&home, &error))?;
        Ok(folder)
    }

    /// Moves out what a run saved on losing its store, if it did, and says where that is now.
    pub fn rescue_state(&self) -> Option<&Path> {
        fs::rename(self.root.join("errored.tfstate"), &self.rescue_file).ok()?;
        Some(&self.rescue_file)
    }

    fn reset(&self) -> io::Result<()> {
        for dir in [&self.top, &self.download] {
            fs::create_dir_all(dir)?;
            self.empty(dir)?;
        }
        fs::create_dir_all(&self.root)
    }

    /// Leaves only the folders that lead to the root module.
    fn empty(&self, dir: &Path) -> io::Result<()> {
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let path = entry.path();
            if !entry.file_type()?.is_dir() {
                fs::remove_file(path)?;
            } else if self.root.starts_with(&path) {
                self.empty(&path)?;
            } else {
                fs::remove_dir_all(path)?;
            }
        }
        Ok(())
    }
}

/// The files may hold secrets, so they stay no longer than they are needed.
impl Drop for Folder {
    fn drop(&mut self) {
        if let Err(error) = self.reset() {
            tracing::warn!("Cannot empty {:?}: {error}.", self.top);
        }
    }
}

fn try_lock(home: &Path) -> io::Result<Option<File>> {
    fs::create_dir_all(home)?;
    let file = File::create(home.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn cannot_use(home: &Path, error: &io::Error) -> Halt {
    Halt::local(format!("Cannot use {home:?}: {error}."))
}
