//! Finding a module's folder, and the files in it.

use crate::files::clean;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// More links than this on one path can only be a loop.
const MAX_LINKS: usize = 255;

/// The sorted names of the files in a folder that `wanted` picks.
pub(super) fn list(dir: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if wanted(&name) && !entry.path().is_dir() {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Hidden files are passed over. A `.tofu` file hides the `.tf` file of the same name, and likewise for
/// their JSON forms.
pub(super) fn configuration_files(dir: &Path) -> io::Result<Vec<String>> {
    const TWINS: [(&str, &str); 2] = [(".tf", ".tofu"), (".tf.json", ".tofu.json")];
    let names = list(dir, |name| {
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
pub(super) fn without_links(root: &Path, path: &Path) -> io::Result<PathBuf> {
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
        if links > MAX_LINKS {
            return Err(io::Error::other("its symbolic links form a loop"));
        }
        remaining.extend(fs::read_link(root.join(next))?.iter().rev().map(ToOwned::to_owned));
    }
    Ok(resolved)
}
