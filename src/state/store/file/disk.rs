//! The file operations that durability rests on, behind a trait so that tests can fail each one.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE: u32 = 0o600;
const PIECE: u64 = 256 << 10;

/// Holds a lock until it is dropped.
pub(in crate::state) type LockGuard = Box<dyn Send>;

pub(in crate::state) trait Disk: Send + Sync {
    /// `None` if there is no such file.
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>>;
    /// Hands a file over in pieces, none of them empty; and nothing if there is no such file.
    fn read_in_pieces(
        &self,
        path: &Path,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.read(path)?.filter(|whole| !whole.is_empty()).map_or(Ok(()), |whole| take(&whole))
    }
    /// Opens for writing, creating the file if need be, and makes it private.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Returns whether there was such a file.
    fn remove(&self, path: &Path) -> io::Result<bool>;
    /// Makes durable the files that were created, renamed and removed in a folder.
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// `None` if another holds the lock.
    fn try_lock(&self, path: &Path) -> io::Result<Option<LockGuard>>;
}

pub(in crate::state) trait DiskFile: Send {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn set_len(&self, length: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

pub(super) struct RealDisk;

impl Disk for RealDisk {
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        unless_missing(fs::read(path))
    }

    fn read_in_pieces(
        &self,
        path: &Path,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(file) = unless_missing(File::open(path))? else { return Ok(()) };
        let mut piece = Vec::new();
        while (&file).take(PIECE).read_to_end(&mut piece)? > 0 {
            take(&piece)?;
            piece.clear();
        }
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = open_or_create(path)?;
        if file.metadata()?.mode() & 0o077 != 0 {
            // Only the owner may, and some file systems have no modes.
            _ = file.set_permissions(Permissions::from_mode(PRIVATE));
        }
        Ok(Box::new(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<bool> {
        unless_missing(fs::remove_file(path)).map(|removed| removed.is_some())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        match File::open(dir)?.sync_all() {
            // Some network and virtual file systems cannot, and have no need to.
            Err(error)
                if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<LockGuard>> {
        loop {
            let is_new = !path.try_exists()?;
            let file = open_or_create(path)?;
            match set_lock(&file, libc::F_WRLCK as _) {
                Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                    return Ok(None);
                }
                outcome => outcome?,
            }
            // The last holder may have removed the file after we opened it.
            let locked = file.metadata()?;
            if unless_missing(fs::metadata(path))?.is_some_and(|now| now.ino() == locked.ino()) {
                return Ok(Some(Box::new(FileLock {
                    file,
                    created: is_new.then(|| path.to_owned()),
                })));
            }
        }
    }
}

impl DiskFile for File {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn set_len(&self, length: u64) -> io::Result<()> {
        File::set_len(self, length)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn open_or_create(path: &Path) -> io::Result<File> {
    let open = || File::options().write(true).create(true).truncate(false).mode(PRIVATE).open(path);
    unless_missing(open())?.map_or_else(|| create_dirs(parent(path)).and_then(|()| open()), Ok)
}

fn create_dirs(dir: &Path) -> io::Result<()> {
    let missing: Vec<&Path> =
        dir.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.exists()).collect();
    fs::create_dir_all(dir)?;
    missing.into_iter().try_for_each(|dir| RealDisk.sync_dir(parent(dir)))
}

/// A lock on the open file description. It excludes OpenTofu's `fcntl` lock, which `flock` would not, and
/// unlike that lock it also excludes other runs in this process and survives their closing the file.
fn set_lock(file: &File, kind: libc::c_short) -> io::Result<()> {
    // SAFETY: `flock` is plain integers, for which zeroes mean the whole file, and the descriptor is open.
    let status = unsafe {
        let lock = libc::flock { l_type: kind, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

struct FileLock {
    file: File,
    /// The file's path, if it was made just to be locked.
    created: Option<PathBuf>,
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if let Some(path) = self
            .created
            .as_ref()
            .filter(|path| fs::symlink_metadata(path).is_ok_and(|m| m.len() == 0))
        {
            _ = fs::remove_file(path);
        }
        // Closing is not enough while a child that is being started shares the description.
        _ = set_lock(&self.file, libc::F_UNLCK as _);
    }
}
