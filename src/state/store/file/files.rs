//! The order of writes and syncs that keeps a state and its journal whole through any crash.

use super::copy::Rewrite;
use super::disk::{Disk, DiskFile, LockGuard, parent};
use crate::state::{LockInfo, StoreError, Stored};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The files of one state.
pub(super) struct Files {
    disk: Arc<dyn Disk>,
    pub state: PathBuf,
    backup: PathBuf,
    copy: PathBuf,
    journal: PathBuf,
    next_journal: PathBuf,
    lock_note: PathBuf,
}

impl Files {
    pub fn new(disk: Arc<dyn Disk>, state: PathBuf) -> Self {
        let beside = |prefix: &str, suffix: &str| {
            let parts = [prefix.as_ref(), state.file_name().unwrap_or_default(), suffix.as_ref()];
            state.with_file_name(parts.into_iter().collect::<OsString>())
        };
        Self {
            backup: beside("", ".backup"),
            copy: beside("", ".copy"),
            journal: beside("", ".journal"),
            next_journal: beside("", ".journal.next"),
            lock_note: beside(".", ".lock.info"),
            disk,
            state,
        }
    }

    pub fn load(&self) -> io::Result<Stored> {
        let mut state = self.read(&self.state)?;
        let copy = self.read(&self.copy)?;
        if let Some(rewrite) = Rewrite::parse(&copy).filter(|rewrite| rewrite.has_begun(&state)) {
            state = rewrite.new.to_vec();
        }
        Ok(Stored::new(state, self.read(&self.journal)?))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.disk.read(path)?.unwrap_or_default())
    }

    /// Makes the file hold just these parts, not yet durably.
    fn write(&self, path: &Path, parts: &[&[u8]]) -> io::Result<Box<dyn DiskFile>> {
        let (file, mut length) = (self.disk.open(path)?, 0);
        for part in parts.iter().filter(|part| !part.is_empty()) {
            file.write_at(length, part)?;
            length += part.len() as u64;
        }
        file.set_len(length)?;
        Ok(file)
    }

    fn sync_dir(&self) -> io::Result<()> {
        self.disk.sync_dir(parent(&self.state))
    }

    /// OpenTofu locks the file's inode, so a rename would leave a waiting `tofu` with a dead file.
    fn replace_state(&self, rewrite: &Rewrite<'_>) -> io::Result<()> {
        let copied = self.write(&self.copy, &[rewrite.header().as_bytes(), rewrite.new, rewrite.old]);
        copied.and_then(|copy| copy.sync()).inspect_err(|_| _ = self.disk.remove(&self.copy))?;
        // Opened first, so that one sync of the folder covers a state file that is new too.
        let file = self.disk.open(&self.state)?;
        self.sync_dir()?;
        self.rewrite_in_place(&*file, rewrite)
    }

    fn rewrite_in_place(&self, file: &dyn DiskFile, Rewrite { new, .. }: &Rewrite<'_>) -> io::Result<()> {
        file.write_at(0, new)?;
        file.set_len(new.len() as u64)?;
        file.sync()?;
        self.disk.remove(&self.copy).map(drop)
    }

    /// Finishes a rewrite that was cut short, or forgets one that never began.
    fn repair(&self) -> io::Result<()> {
        let Some(copy) = self.disk.read(&self.copy)? else { return Ok(()) };
        let found = self.read(&self.state)?;
        match Rewrite::parse(&copy).filter(|rewrite| rewrite.has_begun(&found)) {
            Some(rewrite) => self.rewrite_in_place(&*self.disk.open(&self.state)?, &rewrite),
            None => self.disk.remove(&self.copy).map(drop),
        }
    }

    fn replace_journal(&self, journal: &[u8]) -> io::Result<()> {
        if journal.is_empty() {
            self.disk.remove(&self.next_journal)?;
            if !self.disk.remove(&self.journal)? {
                return Ok(());
            }
        } else {
            self.write(&self.next_journal, &[journal])?.sync()?;
            self.disk.rename(&self.next_journal, &self.journal)?;
        }
        self.sync_dir()
    }
}

/// One session on the files.
pub(super) struct Writer {
    files: Arc<Files>,
    lock: Option<LockGuard>,
    /// Open once its name is known to be durable.
    journal: Option<Box<dyn DiskFile>>,
    /// A failed append is repeated from here, over whatever it left.
    journal_length: u64,
    /// Whether the journal is as another process left it, perhaps with an end that was never synced.
    is_inherited: bool,
    is_backed_up: bool,
}

impl Writer {
    pub fn open(files: Arc<Files>, holder: Option<&LockInfo>) -> Result<Self, StoreError> {
        let mut lock = None;
        if let Some(holder) = holder {
            let guard = files.disk.try_lock(&files.state).map_err(StoreError::unavailable)?;
            let note = || LockInfo::from_json(&files.read(&files.lock_note).ok()?);
            lock = Some(guard.ok_or_else(|| StoreError::locked(note()))?);
            // The note is a courtesy: the lock holds without it, and a full disk should not stop a plan.
            _ = files.write(&files.lock_note, &[holder.to_json(&files.state.to_string_lossy()).as_bytes()]);
        }
        Ok(Self { files, lock, journal: None, journal_length: 0, is_inherited: false, is_backed_up: false })
    }

    pub fn load(&mut self) -> io::Result<Stored> {
        if self.lock.is_some() {
            self.files.repair()?;
        }
        let stored = self.files.load()?;
        (self.journal_length, self.is_inherited) = (stored.journal.len() as u64, !stored.journal.is_empty());
        Ok(stored)
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_inherited {
            // Only the last append may ever be torn. A sync would not do: one that failed leaves no trace.
            self.checkpoint(None, &self.files.read(&self.files.journal)?)?;
        }
        let (file, is_named) = match self.journal.take() {
            Some(file) => (file, true),
            None => (self.files.disk.open(&self.files.journal)?, false),
        };
        file.write_at(self.journal_length, bytes)?;
        file.sync()?;
        if !is_named {
            self.files.sync_dir()?;
        }
        self.journal_length += bytes.len() as u64;
        self.journal = Some(file);
        Ok(())
    }

    pub fn checkpoint(&mut self, state: Option<&[u8]>, journal: &[u8]) -> io::Result<()> {
        self.files.repair()?;
        if let Some(new) = state {
            let old = self.files.read(&self.files.state)?;
            if !self.is_backed_up && !old.is_empty() {
                self.files.write(&self.files.backup, &[&old])?;
            }
            self.is_backed_up = true;
            self.files.replace_state(&Rewrite { new, old: &old })?;
        }
        self.journal = None;
        self.files.replace_journal(journal)?;
        (self.journal_length, self.is_inherited) = (journal.len() as u64, false);
        Ok(())
    }

    pub fn unlock(&mut self) {
        if let Some(lock) = self.lock.take() {
            _ = self.files.disk.remove(&self.files.lock_note);
            drop(lock);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.unlock();
    }
}
