//! One session on the files of a state.

use super::disk::{DiskFile, LockGuard};
use super::files::Files;
use crate::state::{LockInfo, StateText, StoreError, Stored};
use std::io;

/// The most zeroes that are kept ready after the journal's end.
const MOST_PADDING: u64 = 1 << 20;

pub(super) struct OpenFiles {
    files: Files,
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

impl OpenFiles {
    pub fn open(files: Files, holder: Option<&LockInfo>) -> Result<Self, StoreError> {
        let mut lock = None;
        if let Some(holder) = holder {
            let guard = files.try_lock().map_err(StoreError::unavailable)?;
            lock = Some(guard.ok_or_else(|| StoreError::locked(files.holder()))?);
            files.write_lock_notes(holder);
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
        self.journal_length = stored.journal.len() as u64;
        self.is_inherited = !stored.journal.is_empty();
        Ok(stored)
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_inherited {
            // Only the last append may ever be torn. A sync would not do: one that failed leaves no trace.
            self.checkpoint(None, &self.files.read_journal()?)?;
        }
        let (file, is_named) = match self.journal.take() {
            Some(file) => (file, true),
            None => (self.files.open_journal()?, false),
        };
        file.write_at(self.journal_length, bytes)?;
        self.pad(&*file, bytes.len() as u64);
        file.sync()?;
        if !is_named {
            self.files.sync_journal_dir()?;
        }
        self.journal_length += bytes.len() as u64;
        self.journal = Some(file);
        Ok(())
    }

    /// A sync costs half as much when the file has not grown, so small appends go over zeroes. A disk with
    /// no room for those still takes the append.
    fn pad(&mut self, file: &dyn DiskFile, appended: u64) {
        let end = self.journal_length + appended;
        let padding = self.journal_length.min(MOST_PADDING);
        if end > self.padded_length && padding > 4 * appended {
            _ = file.write_at(end, &vec![0; padding as usize]);
            self.padded_length = end + padding;
        }
    }

    pub fn checkpoint(&mut self, state: Option<&StateText>, journal: &[u8]) -> io::Result<()> {
        self.files.repair()?;
        if let Some(new) = state {
            if !self.is_backed_up {
                self.files.back_up()?;
            }
            self.is_backed_up = true;
            self.files.replace_state(new)?;
        }
        self.journal = None;
        self.padded_length = 0;
        self.files.replace_journal(journal)?;
        self.journal_length = journal.len() as u64;
        self.is_inherited = false;
        Ok(())
    }

    pub fn set_backup(&mut self, state: &[u8]) -> io::Result<()> {
        self.files.write_backup(state)?;
        self.is_backed_up = true;
        Ok(())
    }

    pub fn unlock(&mut self) {
        if let Some(lock) = self.lock.take() {
            self.files.remove_lock_notes();
            drop(lock);
        }
    }
}

impl Drop for OpenFiles {
    fn drop(&mut self) {
        self.unlock();
    }
}
