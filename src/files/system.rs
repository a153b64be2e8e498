//! The one way to the files that a configuration names, whether it is being loaded or evaluated.

use super::{Fence, Files, ReadError, Refusal, clean, read_bytes};
use std::borrow::Cow;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where files from memory appear to be. It is the same on every machine, so `abspath` gives an apply
/// what it gave the plan.
const MOUNT: &str = "/files";

#[derive(Clone, Debug, Default)]
pub(crate) enum FileSystem {
    #[default]
    Disk,
    Fenced(Arc<Fence>),
    Memory(Files),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// A device, pipe or socket.
    Special,
}

impl Kind {
    fn of(ty: fs::FileType) -> Self {
        if ty.is_file() {
            Self::File
        } else if ty.is_dir() {
            Self::Folder
        } else {
            Self::Special
        }
    }
}

/// One name in a folder.
#[cfg_attr(not(feature = "functions"), allow(dead_code))]
pub(crate) struct Entry {
    pub name: OsString,
    /// `None` for a link.
    pub kind: Option<Kind>,
}

impl FileSystem {
    /// The path at which a folder of files from memory appears.
    pub fn mounted(folder: &Path) -> PathBuf {
        clean(&Path::new(MOUNT).join(folder))
    }

    /// Follows links.
    pub fn kind(&self, path: &Path) -> Result<Kind, ReadError> {
        if let Self::Memory(files) = self {
            return files.kind(&name_in_memory(path)?).ok_or_else(not_found);
        }
        Ok(Kind::of(fs::metadata(self.on_disk(path)?)?.file_type()))
    }

    /// The content of a file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
        match self {
            Self::Disk => read_bytes(path, limit),
            // Opening a pipe would wait for a writer.
            Self::Fenced(_) if self.kind(path)? == Kind::Special => {
                Err(io::Error::other("it is not a regular file").into())
            }
            Self::Fenced(fence) => read_bytes(&fence.resolve(path)?, limit),
            Self::Memory(files) => {
                let content = content(files, path)?;
                if content.len() as u64 > limit {
                    return Err(ReadError::TooLarge { limit });
                }
                Ok(content.to_vec())
            }
        }
    }

    /// For a file of any size.
    #[cfg(feature = "functions")]
    pub fn open(&self, path: &Path) -> Result<Box<dyn io::Read + '_>, ReadError> {
        if let Self::Memory(files) = self {
            return Ok(Box::new(content(files, path)?));
        }
        Ok(Box::new(fs::File::open(self.on_disk(path)?)?))
    }

    /// In no order.
    #[cfg_attr(not(feature = "functions"), allow(dead_code))]
    pub fn entries(&self, folder: &Path) -> Result<Vec<Entry>, ReadError> {
        if let Self::Memory(files) = self {
            if self.kind(folder)? != Kind::Folder {
                return Err(io::Error::from(ErrorKind::NotADirectory).into());
            }
            return Ok(files.entries(&name_in_memory(folder)?));
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.on_disk(folder)?)? {
            let entry = entry?;
            let ty = entry.file_type().ok().filter(|ty| !ty.is_symlink());
            entries.push(Entry { name: entry.file_name(), kind: ty.map(Kind::of) });
        }
        Ok(entries)
    }

    /// Fails for a path that may not be read. It need not exist.
    pub fn check(&self, path: &Path) -> Result<(), ReadError> {
        match self {
            Self::Memory(_) => name_in_memory(path).map(drop),
            _ => self.on_disk(path).map(drop),
        }
    }

    fn on_disk<'a>(&self, path: &'a Path) -> Result<Cow<'a, Path>, ReadError> {
        match self {
            Self::Disk => Ok(path.into()),
            Self::Fenced(fence) => Ok(fence.resolve(path)?.into()),
            Self::Memory(_) => Err(Refusal::Memory.into()),
        }
    }
}

fn name_in_memory(path: &Path) -> Result<String, ReadError> {
    let path = clean(path);
    let name = path.strip_prefix(MOUNT).map_err(|_| Refusal::Memory)?;
    Ok(name.to_string_lossy().into_owned())
}

fn content<'a>(files: &'a Files, path: &Path) -> Result<&'a [u8], ReadError> {
    files.content(&name_in_memory(path)?).ok_or_else(not_found)
}

fn not_found() -> ReadError {
    io::Error::new(ErrorKind::NotFound, "It is not among the configuration's files").into()
}
