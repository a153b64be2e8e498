//! The order of writes and syncs that keeps a state and its journal whole through any crash.

use super::copy::{Header, Rewrite};
use super::disk::{Disk, DiskFile, LockGuard, parent};
use crate::state::{LockInfo, StoreError, Stored};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most zeroes that are kept ready after the journal's end.
const MOST_PADDING: u64 = 1 << 20;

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
        Ok(Stored::new(state, self.read_journal()?))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.disk.read(path)?.unwrap_or_default())
    }

    fn read_journal(&self) -> io::Result<Vec<u8>> {
        let mut journal = self.read(&self.journal)?;
        journal.truncate(journal.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
        Ok(journal)
    }

    /// Makes the file hold just these bytes, not yet durably.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<Box<dyn DiskFile>> {
        let file = self.disk.open(path)?;
        file.write_at(0, bytes)?;
        file.set_len(bytes.len() as u64)?;
        Ok(file)
    }

    /// Keeps the stored state, unless it is empty. It may be large, so it is never in memory whole.
    fn back_up(&self) -> io::Result<()> {
        let (mut backup, mut length): (Option<Box<dyn DiskFile>>, u64) = (None, 0);
        self.disk.read_in_pieces(&self.state, &mut |piece| {
            let file = backup.take().map_or_else(|| self.disk.open(&self.backup), Ok)?;
            backup.insert(file).write_at(length, piece)?;
            length += piece.len() as u64;
            Ok(())
        })?;
        backup.map_or(Ok(()), |file| file.set_len(length))
    }

    fn save_copy(&self, new: &[u8]) -> io::Result<()> {
        let (copy, mut header) = (self.disk.open(&self.copy)?, Header::new(new));
        let start = header.line().len() as u64;
        copy.write_at(start, new)?;
        let mut length = start + new.len() as u64;
        self.disk.read_in_pieces(&self.state, &mut |piece| {
            header.add(piece);
            copy.write_at(length, piece)?;
            length += piece.len() as u64;
            Ok(())
        })?;
        copy.write_at(0, header.line().as_bytes())?;
        copy.set_len(length)?;
        copy.sync()
    }

    fn sync_dir(&self) -> io::Result<()> {
        self.disk.sync_dir(parent(&self.state))
    }

    /// OpenTofu locks the file's inode, so a rename would leave a waiting `tofu` with a dead file.
    fn replace_state(&self, new: &[u8]) -> io::Result<()> {
        self.save_copy(new).inspect_err(|_| _ = self.disk.remove(&self.copy))?;
        // Opened first, so that one sync of the folder covers a state file that is new too.
        let file = self.disk.open(&self.state)?;
        self.sync_dir()?;
        self.rewrite_in_place(&*file, new)
    }

    fn rewrite_in_place(&self, file: &dyn DiskFile, new: &[u8]) -> io::Result<()> {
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
            Some(rewrite) => self.rewrite_in_place(&*self.disk.open(&self.state)?, rewrite.new),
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
            self.write(&self.next_journal, journal)?.sync()?;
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
    /// Where the zeroes after it end.
    padded_length: u64,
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
            _ = files
                .write(&files.lock_note, holder.to_json(&files.state.to_string_lossy()).as_bytes());
        }
        Ok(Self {
            files,
            lock,
            journal: None,
            journal_length: 0,
            padded_length: 0,
            is_inherited: false,
            is_backed_up: false,
        })
    }

    pub fn load(&mut self) -> io::Result<Stored> {
        if self.lock.is_some() {
            self.files.repair()?;
        }
        let stored = self.files.load()?;
        (self.journal_length, self.is_inherited) =
            (stored.journal.len() as u64, !stored.journal.is_empty());
        Ok(stored)
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_inherited {
            // Only the last append may ever be torn. A sync would not do: one that failed leaves no trace.
            self.checkpoint(None, &self.files.read_journal()?)?;
        }
        let (file, is_named) = match self.journal.take() {
            Some(file) => (file, true),
            None => (self.files.disk.open(&self.files.journal)?, false),
        };
        file.write_at(self.journal_length, bytes)?;
        self.pad(&*file, bytes.len() as u64);
        file.sync()?;
        if !is_named {
            self.files.sync_dir()?;
        }
        self.journal_length += bytes.len() as u64;
        self.journal = Some(file);
        Ok(())
    }

    /// A sync costs half as much when the file has not grown, so small appends go over zeroes. A disk with
    /// no room for those still takes the append.
    fn pad(&mut self, file: &dyn DiskFile, appended: u64) {
        let (end, padding) =
            (self.journal_length + appended, self.journal_length.min(MOST_PADDING));
        if end > self.padded_length && padding > 4 * appended {
            _ = file.write_at(end, &vec![0; padding as usize]);
            self.padded_length = end + padding;
        }
    }

    pub fn checkpoint(&mut self, state: Option<&[u8]>, journal: &[u8]) -> io::Result<()> {
        self.files.repair()?;
        if let Some(new) = state {
            if !self.is_backed_up {
                self.files.back_up()?;
            }
            self.is_backed_up = true;
            self.files.replace_state(new)?;
        }
        (self.journal, self.padded_length) = (None, 0);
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
