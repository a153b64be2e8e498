//! Reading files.

use super::{base64, paths};
use crate::eval::Evaluator;
use crate::eval::functions::core::args::{Args, BOOL, Outcome, STRING, bad, check_bytes, string};
use crate::eval::functions::{Builtin, Param, Problem, builtin};
use crate::value::Value;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};

const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("file", PATH, STRING, |cx, args| read_text(cx, args.text(0)?).map(Value::from)),
    builtin("filebase64", PATH, STRING, |cx, args| base64::encode(cx, &read(cx, args.text(0)?)?)),
    builtin("fileexists", PATH, BOOL, exists),
];

fn unreadable(path: &str, error: &io::Error) -> Problem {
    match error.kind() {
        ErrorKind::NotFound => bad(
            0,
            format!(
                "there is no file {path:?}; if a resource makes it, use that resource's attributes instead"
            ),
        ),
        _ => bad(0, format!("{path:?} cannot be read: {error}")),
    }
}

fn require_regular(path: &str, metadata: &Metadata) -> Outcome<()> {
    match metadata.is_file() {
        true => Ok(()),
        false if metadata.is_dir() => Err(bad(0, format!("{path:?} is a directory, not a file"))),
        false => Err(bad(0, format!("{path:?} is a device, pipe or socket, not a regular file"))),
    }
}

/// Passes the content of a regular file to `consume`, in pieces.
pub(super) fn stream(
    cx: &Evaluator<'_>,
    path: &str,
    mut consume: impl FnMut(&[u8]),
) -> Outcome<()> {
    let (resolved, limit) = (paths::resolve(cx, path)?, cx.env.limits.file_size);
    let too_large = || bad(0, format!("{path:?} is larger than the limit of {limit} bytes"));
    // Merely opening a pipe waits for a writer.
    let metadata = fs::metadata(&resolved).map_err(|error| unreadable(path, &error))?;
    require_regular(path, &metadata)?;
    if metadata.len() > limit {
        return Err(too_large());
    }
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let mut file = options.read(true).open(&resolved).map_err(|error| unreadable(path, &error))?;
    let (mut buffer, mut left) = (vec![0; 16 << 10], limit);
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => {
                left = left.checked_sub(count as u64).ok_or_else(too_large)?;
                consume(&buffer[..count]);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(path, &error)),
        }
    }
}

fn read(cx: &Evaluator<'_>, path: &str) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    stream(cx, path, |piece| bytes.extend_from_slice(piece))?;
    check_bytes(cx, bytes.len())?;
    Ok(bytes)
}

pub(super) fn read_text(cx: &Evaluator<'_>, path: &str) -> Outcome<String> {
    String::from_utf8(read(cx, path)?)
        .map_err(|_| bad(0, format!("{path:?} is not UTF-8 text; filebase64 can read any file")))
}

fn exists(cx: &Evaluator<'_>, args: &[Value]) -> Outcome {
    let path = args.text(0)?;
    match fs::metadata(paths::resolve(cx, path)?) {
        Ok(metadata) => require_regular(path, &metadata).map(|()| true.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(path, &error)),
    }
}
