//! Reading folders and text files, as people and their editors save them.

use crate::diag::Diagnostic;
use crate::limits::Limits;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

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
    let unreadable = |error: io::Error| {
        Diagnostic::error(format!("Cannot read {name}")).with_detail(format!("{error}."))
    };
    let too_large = || {
        Diagnostic::error(format!("{name} is too large"))
            .with_detail(format!("The limit on the size of a file is {} bytes.", limits.file_size))
    };
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > limits.file_size {
        return Err(too_large());
    }
    // A pipe has no size, so the limit is applied while reading too.
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
    file.take(limits.file_size.saturating_add(1)).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limits.file_size {
        return Err(too_large());
    }
    decode(bytes).map_err(|cause| {
        Diagnostic::error(format!("Invalid character encoding in {name}"))
            .with_detail(format!("{cause}. Save it as UTF-8."))
    })
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            Err("The file is encoded as UTF-32".into())
        }
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => Err("The file is encoded as UTF-16".into()),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!(
                "Line {} is not valid UTF-8",
                1 + valid.iter().filter(|byte| **byte == b'\n').count()
            )
        }),
    }
}
