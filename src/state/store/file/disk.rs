//! The file operations that durability rests on, behind a trait so that tests can fail each one.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE: u32 = 0o600;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const PIECE: u64 = 256 << 10;

/// Holds a lock until it is dropped.
pub(in crate::state) type LockGuard = Box<dyn Send>;

pub(in crate::state) trait Disk: Send + Sync {
    /// Where the file is, or would be made, if its path is a symbolic link.
    fn follow_links(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
    /// `None` if there is no such file.
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>>;
    /// Hands over what a file has in this range, in pieces that are not empty. A missing file has nothing.
    fn read_in_pieces(
        &self,
        path: &Path,
        range: Range<u64>,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        take_pieces(io::Cursor::new(self.read(path)?.unwrap_or_default()), range, take)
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

/// Writes to a file piece after piece.
pub(super) struct Appender {
    pub file: Box<dyn DiskFile>,
    /// Where the next piece goes.
    pub offset: u64,
}

impl io::Write for Appender {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.offset, piece)?;
        self.offset += piece.len() as u64;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct RealDisk;

impl Disk for RealDisk {
    /// Unlike `canonicalize`, this follows a link whose file does not exist yet.
    fn follow_links(&self, path: &Path) -> io::Result<PathBuf> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            if !path.is_symlink() {
                return Ok(path);
            }
            path = parent(&path).join(fs::read_link(&path)?);
        }
        Err(rustix::io::Errno::LOOP.into())
    }

    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        unless_missing(fs::read(path))
    }

    fn read_in_pieces(
        &self,
        path: &Path,
        range: Range<u64>,
        take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        unless_missing(File::open(path))?.map_or(Ok(()), |file| take_pieces(file, range, take))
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
                let created = if is_new { Some(path.to_owned()) } else { None };
                return Ok(Some(Box::new(FileLock { file, created })));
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

fn take_pieces(
    mut file: impl Read + Seek,
    range: Range<u64>,
    take: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    file.seek(SeekFrom::Start(range.start))?;
    let mut wanted = file.take(range.end - range.start);
    let mut piece = Vec::new();
    while (&mut wanted).take(PIECE).read_to_end(&mut piece)? > 0 {
        take(&piece)?;
        piece.clear();
    }
    Ok(())
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    let open = || File::options().write(true).create(true).truncate(false).mode(PRIVATE).open(path);
    if let Some(file) = unless_missing(open())? {
        return Ok(file);
    }
    create_dirs(parent(path))?;
    open()
}

fn create_dirs(dir: &Path) -> io::Result<()> {
    let missing: Vec<&Path> =
        dir.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.exists()).collect();
    fs::create_dir_all(dir)?;
    missing.into_iter().try_for_each(|dir| RealDisk.sync_dir(parent(dir)))
}

/// A lock on the open file description. It excludes OpenTofu's `fcntl` lock, which `flock` would not, and
/// unlike that lock it also excludes other runs in this process and survives their closing the file.
///
/// Linux, macOS and illumos have such locks, and the BSDs do not. `rustix` does not wrap them.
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
        if let Some(path) = &self.created
            && fs::symlink_metadata(path).is_ok_and(|file| file.len() == 0)
        {
            _ = fs::remove_file(path);
        }
        // Closing is not enough while a child that is being started shares the description.
        _ = set_lock(&self.file, libc::F_UNLCK as _);
    }
}
