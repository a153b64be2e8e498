//! Reading folders and text files, as people and their editors save them.

use crate::diag::Diagnostic;
use crate::limits::Limits;
use std::path::Path;
use std::{fs, io};

/// The sorted names of the files in a folder that `wanted` picks, without hidden files and editors' litter.
pub(super) fn list(dir: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && wanted(&name) && !entry.path().is_dir() {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// The text of a file, which messages call `name`.
pub(super) fn read(path: &Path, name: &str, limits: &Limits) -> Result<String, Diagnostic> {
    crate::files::read_text(path, limits.file_size).map_err(|error| error.diagnostic(name))
}
