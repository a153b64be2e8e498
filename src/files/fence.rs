//! Keeping paths within some folders.
//!
//! A path is followed one name at a time, and refused at the first that is outside, before the system is
//! asked about it. So no answer depends on what exists there, as it would after `canonicalize`.

use super::{LONGEST_PATH, MOST_LINKS, ReadError, Refusal};
use crate::collections::Set;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders that may be read, as they were found when it was made.
#[derive(Debug, Default)]
pub(crate) struct Fence {
    /// With no link on the way to them.
    folders: Vec<PathBuf>,
    /// The folders and links that lead to those and to the base folder. They may be passed, but not read.
    approaches: Set<PathBuf>,
}

impl Fence {
    /// A folder that cannot be reached allows nothing.
    pub fn new(folders: &[PathBuf], base_dir: &Path) -> Self {
        let mut fence = Self::default();
        for folder in folders {
            let reached = fence.approach(folder);
            fence.folders.extend(reached);
        }
        fence.approach(base_dir);
        fence
    }

    fn approach(&mut self, folder: &Path) -> Option<PathBuf> {
        let note = |place: &Path| {
            self.approaches.insert(place.to_owned());
            true
        };
        follow(folder, note).ok()
    }

    /// The same place with no link on the way to it, if that is inside. It need not exist.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, ReadError> {
        let resolved = follow(path, |place| self.holds(place) || self.approaches.contains(place))?;
        if self.holds(&resolved) { Ok(resolved) } else { Err(Refusal::Folders.into()) }
    }

    fn holds(&self, place: &Path) -> bool {
        self.folders.iter().any(|folder| place.starts_with(folder))
    }
}

/// Resolves a path as the system does, asking `may_pass` before it looks at each place.
fn follow(path: &Path, mut may_pass: impl FnMut(&Path) -> bool) -> Result<PathBuf, ReadError> {
    if path.as_os_str().len() > LONGEST_PATH {
        return Err(io::Error::from(io::ErrorKind::InvalidFilename).into());
    }
    let mut remaining = names_backwards(&std::path::absolute(Path::new(".").join(path))?);
    let mut resolved = PathBuf::new();
    let mut links = 0;
    while let Some(name) = remaining.pop() {
        if name == "." {
            continue;
        }
        if name == ".." {
            resolved.pop();
            continue;
        }
        let next = resolved.join(name);
        if !may_pass(&next) {
            return Err(Refusal::Folders.into());
        }
        match fs::symlink_metadata(&next) {
            Ok(found) if found.is_symlink() => {
                links += 1;
                if links > MOST_LINKS {
                    return Err(io::Error::other("its symbolic links form a loop").into());
                }
                remaining.extend(names_backwards(&fs::read_link(&next)?));
            }
            // What cannot be looked at might be a link.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => resolved = next,
        }
    }
    Ok(resolved)
}

fn names_backwards(path: &Path) -> Vec<OsString> {
    path.iter().rev().map(ToOwned::to_owned).collect()
}
