//! Finding a module's folder, and the files in it.

use crate::files::{FileSystem, Kind, MOST_LINKS, ReadError, clean};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The sorted names of the files in a folder that `wanted` picks.
pub(super) fn list(
    system: &FileSystem,
    dir: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>, ReadError> {
    let mut names = Vec::new();
    for entry in system.entries(dir)? {
        let name = entry.name.to_string_lossy().into_owned();
        // A link that cannot be followed stays, so that reading it says why.
        let kind = || entry.kind.or_else(|| system.kind(&dir.join(&entry.name)).ok());
        if wanted(&name) && kind() != Some(Kind::Folder) {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Hidden files are passed over. A `.tofu` file hides the `.tf` file of the same name, and likewise for
/// their JSON forms.
pub(super) fn configuration_files(
    system: &FileSystem,
    dir: &Path,
) -> Result<Vec<String>, ReadError> {
    const TWINS: [(&str, &str); 2] = [(".tf", ".tofu"), (".tf.json", ".tofu.json")];
    let names = list(system, dir, |name| {
        !name.starts_with('.')
            && TWINS.iter().any(|(tf, tofu)| name.ends_with(tf) || name.ends_with(tofu))
    })?;
    let has_twin = |name: &str| {
        let twin =
            TWINS.iter().find_map(|(tf, tofu)| Some(format!("{}{tofu}", name.strip_suffix(tf)?)));
        twin.is_some_and(|twin| names.binary_search(&twin).is_ok())
    };
    Ok(names.iter().filter(|name| !has_twin(name)).cloned().collect())
}

/// The same place with no link on the way to it. Unlike with `canonicalize`, a path that is relative to
/// `root` stays so unless a link is absolute: the result is `path.module`, which ends up in states.
pub(super) fn without_links(
    system: &FileSystem,
    root: &Path,
    path: &Path,
) -> Result<PathBuf, ReadError> {
    // The links below are then all known to be ones that may be looked at.
    system.check(&root.join(path))?;
    if let FileSystem::Memory(_) = system {
        return Ok(path.to_owned());
    }
    let mut resolved = PathBuf::new();
    let mut remaining: Vec<_> = path.iter().rev().map(ToOwned::to_owned).collect();
    let mut links = 0;
    while let Some(part) = remaining.pop() {
        let next = clean(&resolved.join(part));
        if next.file_name().is_none() || !root.join(&next).is_symlink() {
            resolved = next;
            continue;
        }
        links += 1;
        if links > MOST_LINKS {
            return Err(io::Error::other("its symbolic links form a loop").into());
        }
        remaining.extend(fs::read_link(root.join(next))?.iter().rev().map(ToOwned::to_owned));
    }
    Ok(resolved)
}
