//! The order of writes and syncs that keeps a state and its journal whole through any crash.

use super::copy::{CopyWriter, Rewrite};
use super::disk::{Appender, Disk, DiskFile, LockGuard, parent};
use crate::state::{LockInfo, StateText, Stored};
use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const WHOLE: Range<u64> = 0..u64::MAX;

/// The files of one state.
///
/// If its path is a symbolic link, the journal and the copy lie beside the file itself, so that every
/// folder that links there finds them. The backup stays beside the link, as OpenTofu has it.
pub(super) struct Files {
    disk: Arc<dyn Disk>,
    state: PathBuf,
    backup: PathBuf,
    copy: PathBuf,
    journal: PathBuf,
    next_journal: PathBuf,
    /// Beside the link for OpenTofu, and beside the file for other folders.
    lock_notes: Vec<PathBuf>,
}

fn beside(state: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let parts = [prefix.as_ref(), state.file_name().unwrap_or_default(), suffix.as_ref()];
    state.with_file_name(parts.into_iter().collect::<OsString>())
}

impl Files {
    pub fn find(disk: Arc<dyn Disk>, path: &Path) -> io::Result<Self> {
        let state = disk.follow_links(path)?;
        // Format 1 kept these two beside the link. One that a crash left there is used until it is gone.
        let place = |suffix: &str| -> io::Result<PathBuf> {
            let by_link = beside(path, "", suffix);
            let by_file = beside(&state, "", suffix);
            let is_left_over = by_link != by_file && disk.read(&by_link)?.is_some();
            Ok(if is_left_over { by_link } else { by_file })
        };
        let journal = place(".journal")?;
        let mut lock_notes =
            vec![beside(&state, ".", ".lock.info"), beside(path, ".", ".lock.info")];
        lock_notes.dedup();
        Ok(Self {
            backup: beside(path, "", ".backup"),
            copy: place(".copy")?,
            next_journal: beside(&journal, "", ".next"),
            journal,
            lock_notes,
            disk,
            state,
        })
    }

    pub fn try_lock(&self) -> io::Result<Option<LockGuard>> {
        self.disk.try_lock(&self.state)
    }

    pub fn holder(&self) -> Option<LockInfo> {
        self.lock_notes.iter().find_map(|path| LockInfo::from_json(&self.read(path).ok()?))
    }

    /// The note is a courtesy: the lock holds without it, and a full disk should not stop a plan.
    pub fn write_lock_notes(&self, holder: &LockInfo) {
        let note = holder.to_json(&self.state.to_string_lossy());
        for path in &self.lock_notes {
            _ = self.write(path, note.as_bytes());
        }
    }

    pub fn remove_lock_notes(&self) {
        for path in &self.lock_notes {
            _ = self.disk.remove(path);
        }
    }

    pub fn open_journal(&self) -> io::Result<Box<dyn DiskFile>> {
        self.disk.open(&self.journal)
    }

    pub fn load(&self) -> io::Result<Stored> {
        let mut state = self.read(&self.state)?;
        let copy = self.read(&self.copy)?;
        if let Some(mended) = Rewrite::read(&copy)?.and_then(|rewrite| rewrite.mended(&state)) {
            state = mended.to_vec();
        }
        Ok(Stored::new(state, self.read_journal()?))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.disk.read(path)?.unwrap_or_default())
    }

    pub fn read_journal(&self) -> io::Result<Vec<u8>> {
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
    pub fn back_up(&self) -> io::Result<()> {
        if self.is_state_empty()? {
            return Ok(());
        }
        let mut backup = Appender { file: self.disk.open(&self.backup)?, offset: 0 };
        self.disk.read_in_pieces(&self.state, WHOLE, &mut |piece| backup.write_all(piece))?;
        backup.file.set_len(backup.offset)
    }

    fn is_state_empty(&self) -> io::Result<bool> {
        let mut is_empty = true;
        self.disk.read_in_pieces(&self.state, 0..1, &mut |_| {
            is_empty = false;
            Ok(())
        })?;
        Ok(is_empty)
    }

    pub fn write_backup(&self, state: &[u8]) -> io::Result<()> {
        self.write(&self.backup, state).map(drop)
    }

    /// Says where in the copy the new state lies.
    fn save_copy(&self, new: &StateText) -> io::Result<Range<u64>> {
        let mut copy = CopyWriter::new(self.disk.open(&self.copy)?);
        new.write_to(&mut copy)?;
        let new_length = copy.length();
        self.disk.read_in_pieces(&self.state, WHOLE, &mut |piece| copy.write_all(piece))?;
        copy.finish(new_length)
    }

    pub fn sync_journal_dir(&self) -> io::Result<()> {
        self.disk.sync_dir(parent(&self.journal))
    }

    /// OpenTofu locks the file's inode, so a rename would leave a waiting `tofu` with a dead file.
    pub fn replace_state(&self, new: &StateText) -> io::Result<()> {
        if self.is_state_empty()? {
            // What a full disk has left half written is undone at once, so that OpenTofu can read it.
            return self.write_first_state(new).inspect_err(|_| _ = self.repair());
        }
        let (saved, mut state) = self.begin_rewrite(new)?;
        self.disk.read_in_pieces(&self.copy, saved.clone(), &mut |piece| state.write_all(piece))?;
        if state.offset != saved.end - saved.start {
            return Err(io::Error::other("its copy was changed while it was being written"));
        }
        state.file.set_len(state.offset)?;
        self.end_rewrite(&*state.file)
    }

    fn write_first_state(&self, new: &StateText) -> io::Result<()> {
        let (_, mut state) = self.begin_rewrite(&StateText::ready(""))?;
        new.write_to(&mut state)?;
        self.end_rewrite(&*state.file)?;
        // A copy that could undo the state must not come back.
        self.disk.sync_dir(parent(&self.copy))
    }

    /// Makes the copy durable. Gives where in it the new state lies, and the state file.
    fn begin_rewrite(&self, new: &StateText) -> io::Result<(Range<u64>, Appender)> {
        let saved = self.save_copy(new).inspect_err(|_| _ = self.disk.remove(&self.copy))?;
        // Opened first, so that one sync of the folder covers a state file that is new too.
        let file = self.disk.open(&self.state)?;
        self.disk.sync_dir(parent(&self.copy))?;
        Ok((saved, Appender { file, offset: 0 }))
    }

    fn end_rewrite(&self, state: &dyn DiskFile) -> io::Result<()> {
        state.sync()?;
        self.disk.remove(&self.copy).map(drop)
    }

    /// Finishes or undoes a rewrite that was cut short, or forgets one that never began.
    pub fn repair(&self) -> io::Result<()> {
        let Some(copy) = self.disk.read(&self.copy)? else { return Ok(()) };
        let found = self.read(&self.state)?;
        match Rewrite::read(&copy)?.and_then(|rewrite| rewrite.mended(&found)) {
            Some(mended) => self.end_rewrite(&*self.write(&self.state, mended)?),
            None => self.disk.remove(&self.copy).map(drop),
        }
    }

    pub fn replace_journal(&self, journal: &[u8]) -> io::Result<()> {
        if journal.is_empty() {
            self.disk.remove(&self.next_journal)?;
            if !self.disk.remove(&self.journal)? {
                return Ok(());
            }
        } else {
            self.write(&self.next_journal, journal)?.sync()?;
            self.disk.rename(&self.next_journal, &self.journal)?;
        }
        self.sync_journal_dir()
    }
}
