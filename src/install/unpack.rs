//! Unpacking archives that are not trusted, within their folder and within bounds.

use crate::Stop;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use zip::ZipArchive;

/// The most that any archive may unpack to.
const MAX_BYTES: u64 = 16 << 30;
/// What an archive may unpack to however small it is.
const ALWAYS_ALLOWED: u64 = 64 << 20;
/// How many times its own size an archive may grow beyond that. Programs and text stay below 30.
const MAX_RATIO: u64 = 200;
/// What an entry costs besides its content, so that empty ones are bounded too.
const ENTRY_COST: u64 = 1024;

/// How much more may be unpacked.
pub(super) struct Budget {
    limit: u64,
    spent: u64,
    stop: Stop,
}

impl Budget {
    pub fn for_archive(archive: &File, stop: &Stop) -> io::Result<Self> {
        let limit = archive.metadata()?.len().saturating_mul(MAX_RATIO);
        Ok(Self { limit: limit.clamp(ALWAYS_ALLOWED, MAX_BYTES), spent: 0, stop: stop.clone() })
    }

    #[cfg(feature = "download")]
    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn exceeded(&self) -> io::Error {
        refusal(format!("it unpacks to more than {} bytes", self.limit))
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.spent += bytes;
        if self.stop.is_requested() {
            return Err(io::Error::other("it was stopped"));
        }
        if self.spent > self.limit {
            return Err(self.exceeded());
        }
        Ok(())
    }

    /// Copies one entry's content.
    pub fn copy(&mut self, from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
        self.spend(ENTRY_COST)?;
        loop {
            match io::copy(&mut from.take(1 << 20), to)? {
                0 => return Ok(()),
                copied => self.spend(copied)?,
            }
        }
    }
}

/// An error that is the archive's fault, and not the disk's.
pub(super) fn refusal(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

/// An entry's name as a path within the package.
pub(super) fn enclosed(name: &Path) -> io::Result<PathBuf> {
    let mut path = PathBuf::new();
    for component in name.components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            _ => return Err(refusal(format!("the entry {name:?} leads out of the package"))),
        }
    }
    Ok(path)
}

pub(super) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    File::options().write(true).create(true).truncate(true).mode(mode & 0o755 | 0o600).open(path)
}

/// Unpacks into a new folder. A link becomes a plain file, as it does for OpenTofu.
pub(super) fn zip(archive: &File, into: &Path, mut budget: Budget) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(archive))?;
    fs::create_dir(into)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let path = into.join(enclosed(name.as_ref())?);
        if entry.is_dir() {
            budget.spend(ENTRY_COST)?;
            fs::create_dir_all(path)?;
        } else {
            let mut file = create_file(&path, entry.unix_mode().unwrap_or(0o755))?;
            budget.copy(&mut entry, &mut file)?;
        }
    }
    Ok(())
}
