//! A folder as bytes, so that each step of a stack can run on another machine.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};
use tar::{Builder, Header, HeaderMode};

const MOST_MEBIBYTES: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// A person's folder, which may have states and what `init` installed for another platform.
    Submitted,
    /// A worker's, whose `.terraform` has only the modules.
    Prepared,
}

/// Whether a path stays within the folder that it starts from.
pub(crate) fn is_inner(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Follows links, since they would lead nowhere on another machine.
pub(crate) fn pack(top: &Path, origin: Origin) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(Vec::new());
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(|error| cannot_copy(&folder, &error))? {
            let path = entry.map_err(|error| cannot_copy(&folder, &error))?.path();
            if is_left_out(&path, origin) {
                continue;
            }
            append(&mut archive, top, &path).map_err(|error| cannot_copy(&path, &error))?;
            if path.is_dir() {
                folders.push(path);
            }
        }
    }
    archive.into_inner()
}

pub(crate) fn unpack(archive: &[u8], top: &Path) -> io::Result<()> {
    tar::Archive::new(archive).unpack(top)
}

fn is_left_out(path: &Path, origin: Origin) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_local = name == ".terraform" || name.ends_with(".tfstate") || name.contains(".tfstate.");
    name == ".git" || (origin == Origin::Submitted && is_local)
}

fn append(archive: &mut Builder<Vec<u8>>, top: &Path, path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let name = path.strip_prefix(top).map_err(io::Error::other)?;
    let size = if metadata.is_file() { metadata.len() } else { 0 };
    if size.saturating_add(archive.get_ref().len() as u64) > MOST_MEBIBYTES << 20 {
        return Err(io::Error::other(format!(
            "a stack's files may take {MOST_MEBIBYTES} MiB in all"
        )));
    }
    let mut content = Vec::new();
    if metadata.is_file() {
        File::open(path)?.take(size).read_to_end(&mut content)?;
    } else if !metadata.is_dir() {
        return Err(io::Error::other("it is neither a file nor a folder"));
    }
    let mut header = Header::new_gnu();
    header.set_metadata_in_mode(&metadata, HeaderMode::Deterministic);
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, name, content.as_slice())
}

fn cannot_copy(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("Cannot copy {path:?}: {cause}."))
}
