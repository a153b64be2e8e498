//! Reading files.

use super::args::{Args, BOOL, Outcome, STRING, bad, check_bytes, string};
use super::{Builtin, Param, Problem, builtin};
use super::{base64, paths};
use crate::eval::Evaluator;
use crate::files::{ReadError, read_bytes};
use crate::value::Value;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("file", PATH, STRING, |cx, args| read_text(cx, args.text(0)?).map(Value::from)),
    builtin("filebase64", PATH, STRING, |cx, args| base64::encode(cx, &read(cx, args.text(0)?)?)),
    builtin("fileexists", PATH, BOOL, exists),
];

fn unreadable(path: &str, error: impl Into<ReadError>) -> Problem {
    let error = error.into();
    if error.is_not_found() {
        let advice = "if a resource makes it, use that resource's attributes instead";
        return bad(0, format!("there is no file {path:?}; {advice}"));
    }
    bad(0, format!("{path:?} cannot be read: {error}"))
}

fn require_regular(path: &str, metadata: &Metadata) -> Outcome<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(bad(0, format!("{path:?} is a directory, not a file")))
    } else {
        Err(bad(0, format!("{path:?} is a device, pipe or socket, not a regular file")))
    }
}

/// Where a file is, if reading it will end. Merely opening a pipe waits for a writer.
fn locate(cx: &Evaluator<'_>, path: &str) -> Outcome<PathBuf> {
    let resolved = paths::resolve(cx, path)?;
    // Modules use the null device as the default of an optional file.
    if resolved != Path::new("/dev/null") {
        let metadata = fs::metadata(&resolved).map_err(|error| unreadable(path, error))?;
        require_regular(path, &metadata)?;
    }
    Ok(resolved)
}

/// Passes the content of a file to `consume` in pieces, so its size does not matter.
#[cfg(feature = "functions")]
pub(super) fn stream(
    cx: &Evaluator<'_>,
    path: &str,
    mut consume: impl FnMut(&[u8]),
) -> Outcome<()> {
    use std::io::Read;
    let mut file = fs::File::open(locate(cx, path)?).map_err(|error| unreadable(path, error))?;
    let mut buffer = vec![0; 64 << 10];
    while !cx.scope.is_stopped() {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => consume(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(path, error)),
        }
    }
    Err(bad(0, "reading it was interrupted"))
}

fn read(cx: &Evaluator<'_>, path: &str) -> Outcome<Vec<u8>> {
    let bytes = read_bytes(&locate(cx, path)?, cx.env.limits.file_size)
        .map_err(|error| unreadable(path, error))?;
    check_bytes(cx, bytes.len())?;
    Ok(bytes)
}

/// As in OpenTofu, a byte order mark is part of the text.
pub(super) fn read_text(cx: &Evaluator<'_>, path: &str) -> Outcome<String> {
    String::from_utf8(read(cx, path)?)
        .map_err(|_| bad(0, format!("{path:?} is not UTF-8 text; filebase64 can read any file")))
}

fn exists(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let path = args.text(0)?;
    match fs::metadata(paths::resolve(cx, path)?) {
        Ok(metadata) => require_regular(path, &metadata).map(|()| true.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(path, error)),
    }
}
