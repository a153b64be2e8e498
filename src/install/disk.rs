//! File operations that others may be doing at the same time.

use crate::Stop;
use crate::diag::{Code, Diagnostic};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How often a lock that is held is tried again.
const LOCK_INTERVAL: Duration = Duration::from_millis(25);

/// The sole right to change one path, among threads and processes, OpenTofu's included.
/// It ends when this is dropped, or with the process.
pub(super) struct PathLock {
    path: PathBuf,
    _file: File,
}

impl PathLock {
    /// `None` if another holds it.
    fn try_take(path: &Path) -> io::Result<Option<Self>> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let lock_file = path.with_added_extension("lock");
        let file = File::options().write(true).create(true).truncate(false).open(lock_file)?;
        // SAFETY: `flock` is plain integers, for which zeroes mean the whole file, and the descriptor is open.
        let status = unsafe {
            let lock = libc::flock { l_type: libc::F_WRLCK as libc::c_short, ..std::mem::zeroed() };
            libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock)
        };
        if status == 0 {
            return Ok(Some(Self { path: path.to_owned(), _file: file }));
        }
        let error = io::Error::last_os_error();
        match error.raw_os_error() {
            Some(libc::EAGAIN | libc::EACCES) => Ok(None),
            _ => Err(error),
        }
    }

    /// Blocks until it is free, or the stop is requested. Makes the folders above the path.
    pub fn take(path: &Path, stop: &Stop) -> io::Result<Self> {
        while !stop.is_requested() {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            std::thread::sleep(LOCK_INTERVAL);
        }
        Err(io::Error::other("it was stopped"))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A free name beside the path. It is always the same, so what a killed holder left there goes now.
    pub fn scratch(&self) -> io::Result<Scratch> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let path = self.path.with_file_name(format!(".{name}.partial"));
        remove(&path)?;
        Ok(Scratch(path))
    }
}

/// A path at which something is put together, and which is removed unless that has been moved away.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}

/// Moves a folder or a link over another, so that `to` is never seen with only part of its content.
pub(super) fn replace(from: &Path, to: &Path) -> io::Result<()> {
    // No module's key has a tilde.
    let old = Scratch(from.with_added_extension("~old"));
    remove(old.path())?;
    if to.symlink_metadata().is_ok() {
        fs::rename(to, old.path())?;
    }
    fs::rename(from, to)
}

/// Removes a folder, or a link without following it.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    Code::Io.error(format!("Cannot write {}", path.display())).with_detail(format!("{error}."))
}
