//! Telling that a file has not changed, without reading it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file as it is now. Every write changes it, since nobody can set the change time back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    /// With links resolved.
    pub path: PathBuf,
    /// The inode, the size, and the times of the last modification and change.
    pub stamp: String,
}

impl FileId {
    pub fn of(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let file = path.metadata()?;
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        let times = times.map(|time| time.to_string()).join(" ");
        Ok(Self { stamp: format!("{} {} {times}", file.ino(), file.size()), path })
    }
}
