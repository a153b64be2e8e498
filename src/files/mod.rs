//! Reading files of bounded size, from the disk, from some of its folders or from memory.

mod fence;
mod memory;
mod system;

use crate::diag::{Code, Diagnostic};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub(crate) use fence::Fence;
pub use memory::Files;
#[cfg(feature = "functions")]
pub(crate) use system::Entry;
pub(crate) use system::{FileSystem, Kind};

/// More links than this on one path can only be a loop.
pub(crate) const MOST_LINKS: usize = 255;
/// In bytes, as on Linux.
const LONGEST_PATH: usize = 4096;

/// Why a path may not be read, whether or not anything is there.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("leads outside the folders that may be read")]
    Folders,
    #[error("leads outside the files that the configuration was given")]
    Memory,
}

impl Refusal {
    pub fn diagnostic(self, name: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::refusal("folders", format!("The path of {name} {self}."))
    }
}

/// Why a file gave no text. Its `Display` form is a clause that quotes none of the content.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("line {line} is not valid UTF-8; save it as UTF-8")]
    NotUtf8 { line: usize },
    #[error("its path {0}")]
    Refused(#[from] Refusal),
}

impl ReadError {
    /// The error for text that is invalid after these bytes.
    pub fn not_utf8_after(valid: &[u8]) -> Self {
        Self::NotUtf8 { line: valid.split(|byte| *byte == b'\n').count() }
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }

    /// The error for a file that messages call `name`.
    pub fn diagnostic(&self, name: impl std::fmt::Display) -> Diagnostic {
        match self {
            Self::Refused(refusal) => refusal.diagnostic(name),
            Self::Io(error) => {
                Code::Io.error(format!("Cannot read {name}")).with_detail(format!("{error}."))
            }
            Self::TooLarge { limit } => Code::LimitExceeded
                .error(format!("{name} is too large"))
                .with_detail(format!("The limit on the size of a file is {limit} bytes.")),
            Self::NotUtf8 { line } => Code::Syntax
                .error(format!("Invalid character encoding in {name}"))
                .with_detail(format!("Line {line} is not valid UTF-8. Save it as UTF-8.")),
        }
    }
}

/// The text of a UTF-8 file of at most `limit` bytes, without its byte order mark.
#[cfg_attr(not(feature = "download"), allow(dead_code))]
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, ReadError> {
    text_of(&read_bytes(path, limit)?).map(str::to_owned)
}

/// The same for bytes that came from elsewhere.
#[cfg_attr(not(feature = "hcl"), allow(dead_code))]
pub(crate) fn text_of(bytes: &[u8]) -> Result<&str, ReadError> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text)),
        Err(error) => Err(ReadError::not_utf8_after(&bytes[..error.valid_up_to()])),
    }
}

/// The content of a file or pipe of at most `limit` bytes.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(ReadError::TooLarge { limit });
    }
    // A pipe has no size, so the limit is applied while reading too.
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(ReadError::TooLarge { limit });
    }
    Ok(bytes)
}

/// The shortest path that is the same by its text alone.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut kept = Vec::new();
    for part in path.components() {
        match (part, kept.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    if kept.is_empty() { ".".into() } else { kept.into_iter().collect() }
}
