//! Copying a package, and finding a folder in one.

use crate::diag::{Code, Diagnostic};
use crate::install::disk;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Copies to a new folder, with links as links, and without git's own files.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut unvisited = vec![PathBuf::new()];
    while let Some(folder) = unvisited.pop() {
        fs::create_dir(to.join(&folder))?;
        for entry in fs::read_dir(from.join(&folder))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            let kind = entry.file_type()?;
            if entry.file_name() == ".git" {
                continue;
            }
            if kind.is_dir() {
                unvisited.push(name);
            } else if kind.is_symlink() {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, to.join(name))?;
            } else if kind.is_file() {
                fs::copy(entry.path(), to.join(name))?;
            }
        }
    }
    Ok(())
}

/// Copies a folder's content, by way of `scratch`, into one that exists. Nothing there is overwritten.
pub(super) fn copy_into(from: &Path, scratch: &Path, to: &Path) -> Result<(), Diagnostic> {
    let failed = |error| disk::cannot_write(to, &error);
    if to.canonicalize().map_err(failed)?.starts_with(from.canonicalize().map_err(failed)?) {
        return Err(Code::InvalidOption.error("A folder cannot be copied into itself"));
    }
    copy(from, scratch).map_err(failed)?;
    let mut names = Vec::new();
    for entry in fs::read_dir(scratch).map_err(failed)? {
        let name = entry.map_err(failed)?.file_name();
        if name == ".terraform" {
            continue;
        }
        if to.join(&name).symlink_metadata().is_ok() {
            let summary = format!("It would overwrite {}", to.join(name).display());
            return Err(Code::InvalidOption.error(summary));
        }
        names.push(name);
    }
    for name in names {
        fs::rename(scratch.join(&name), to.join(&name)).map_err(failed)?;
    }
    Ok(())
}

/// The one folder of a package that a path names, in which `*` stands for any part of a name.
pub(super) fn find_subfolder(package: &Path, pattern: &str) -> Result<PathBuf, Diagnostic> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
        let mut deeper = Vec::new();
        for folder in found {
            for entry in fs::read_dir(package.join(&folder)).into_iter().flatten().flatten() {
                if matches(part, &entry.file_name().to_string_lossy()) && entry.path().is_dir() {
                    deeper.push(folder.join(entry.file_name()));
                }
            }
        }
        // Links can lead in circles, which would multiply the matches at each step.
        deeper.truncate(1000);
        found = deeper;
    }
    match &found[..] {
        [folder] => Ok(folder.clone()),
        [] => Err(Code::Download.error(format!("Its package has no folder {pattern:?}"))),
        _ => Err(Code::Download.error(format!("Its package has several folders like {pattern:?}"))),
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut left) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else {
        return false;
    };
    for piece in middle.split('*') {
        let Some((_, after)) = left.split_once(piece) else { return false };
        left = after;
    }
    true
}
