//! Reading files.

use super::args::{Args, BOOL, Outcome, STRING, bad, check_bytes, spend, string};
use super::{Builtin, Param, Problem, builtin};
use super::{base64, paths};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::eval::Evaluator;
use crate::eval::budget::BYTES_PER_STEP;
use crate::files::{Kind, ReadError, Refusal};
use crate::value::Value;
use std::path::{Path, PathBuf};

const PATH: &[Param] = &[string("path")];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("file", PATH, STRING, |cx, args| read_text(cx, args.text(0)?).map(Value::from)),
    builtin("filebase64", PATH, STRING, |cx, args| base64::encode(cx, &read(cx, args.text(0)?)?)),
    builtin("fileexists", PATH, BOOL, exists),
];

/// Modules use it as the default of an optional file, so it is empty for every configuration.
const NULL_DEVICE: &str = "/dev/null";

/// The path may be secret or come from a link, so the error does not repeat it.
pub(super) fn refused(refusal: Refusal) -> Problem {
    Problem::Refused(refusal.diagnostic("a file that this call needs"))
}

/// The refusal that ended a template, without its place there, which may be secret.
pub(super) fn refusal_among(errors: &Diagnostics) -> Option<Diagnostic> {
    let refusal = errors.iter().find(|error| error.code() == Code::Confined)?;
    Some(Code::Confined.error(refusal.summary()).with_detail(refusal.detail()))
}

fn unreadable(path: &str, error: impl Into<ReadError>) -> Problem {
    match error.into() {
        ReadError::Refused(refusal) => refused(refusal),
        error if error.is_not_found() => {
            let advice = "if a resource makes it, use that resource's attributes instead";
            bad(0, format!("there is no file {path:?}; {advice}"))
        }
        error => bad(0, format!("{path:?} cannot be read: {error}")),
    }
}

fn require_regular(path: &str, kind: Kind) -> Outcome<()> {
    match kind {
        Kind::File => Ok(()),
        Kind::Folder => Err(bad(0, format!("{path:?} is a directory, not a file"))),
        Kind::Special => {
            Err(bad(0, format!("{path:?} is a device, pipe or socket, not a regular file")))
        }
    }
}

/// Where a file is, if reading it will end. Merely opening a pipe waits for a writer.
/// `None` for the null device.
fn locate(cx: &Evaluator<'_>, path: &str) -> Outcome<Option<PathBuf>> {
    let resolved = paths::resolve(cx, path)?;
    if resolved == Path::new(NULL_DEVICE) {
        return Ok(None);
    }
    let kind = cx.env.files.kind(&resolved).map_err(|error| unreadable(path, error))?;
    require_regular(path, kind)?;
    Ok(Some(resolved))
}

/// Passes the content of a file to `consume` in pieces, so its size does not matter.
#[cfg(feature = "functions")]
pub(super) fn stream(
    cx: &Evaluator<'_>,
    path: &str,
    mut consume: impl FnMut(&[u8]),
) -> Outcome<()> {
    let Some(located) = locate(cx, path)? else { return Ok(()) };
    let mut file = cx.env.files.open(&located).map_err(|error| unreadable(path, error))?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => {
                spend(cx, count / BYTES_PER_STEP)?;
                consume(&buffer[..count]);
            }
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(path, error)),
        }
    }
}

fn read(cx: &Evaluator<'_>, path: &str) -> Outcome<Vec<u8>> {
    let Some(located) = locate(cx, path)? else { return Ok(Vec::new()) };
    let read = cx.env.files.read(&located, cx.env.limits.file_size);
    let bytes = read.map_err(|error| unreadable(path, error))?;
    // The call's result need not show this work: a template may leave most of its text out.
    spend(cx, bytes.len() / BYTES_PER_STEP)?;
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
    match cx.env.files.kind(&paths::resolve(cx, path)?) {
        Ok(kind) => require_regular(path, kind).map(|()| true.into()),
        Err(error) if error.is_not_found() => Ok(false.into()),
        Err(error) => Err(unreadable(path, error)),
    }
}
