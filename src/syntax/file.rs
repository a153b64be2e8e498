//! Reading an HCL file, in which only comments may hold bytes that are not UTF-8.
#![cfg_attr(not(feature = "hcl"), allow(dead_code))]

use super::cursor::Parser;
use crate::diag::Source;
use crate::files::{FileSystem, ReadError};
use crate::limits::Limits;
use std::path::Path;

/// The text of a file of at most `limit` bytes. Offsets in it are those of the file, so a byte order mark
/// stays, and an invalid byte in a comment becomes `?`.
pub(crate) fn read_source(
    files: &FileSystem,
    path: &Path,
    limit: u64,
) -> Result<String, ReadError> {
    let bytes = match String::from_utf8(files.read(path, limit)?) {
        Ok(text) => return Ok(text),
        Err(error) => error.into_bytes(),
    };
    let mut text = String::with_capacity(bytes.len());
    let mut invalid = Vec::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for _ in chunk.invalid() {
            invalid.push(text.len());
            text.push('?');
        }
    }
    let first_fault = if path.extension().is_some_and(|extension| extension == "json") {
        invalid.first().copied()
    } else {
        first_outside_comments(&text, &invalid)
    };
    match first_fault {
        Some(offset) => Err(ReadError::not_utf8_after(&bytes[..offset])),
        None => Ok(text),
    }
}

/// Nothing is known of the text after a syntax error, which the caller's own parse will report.
fn first_outside_comments(text: &str, offsets: &[usize]) -> Option<usize> {
    let source = Source::secret("", text);
    let mut parser = Parser::new(&source, &Limits::default());
    parser.comments = Some(Vec::new());
    let first_error = parser.file().err().and_then(|errors| errors.first()?.location());
    let understood = first_error.map_or(text.len(), |place| place.bytes.end);
    let mut comments = parser.comments.unwrap_or_default();
    comments.sort_by_key(|comment| comment.start);
    let is_in_comment = |offset: usize| {
        let before = &comments[..comments.partition_point(|comment| comment.start <= offset)];
        before.last().is_some_and(|comment| comment.contains(&offset))
    };
    offsets.iter().copied().find(|offset| *offset <= understood && !is_in_comment(*offset))
}
