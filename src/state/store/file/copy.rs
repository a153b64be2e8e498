//! The copy that makes rewriting a state file in place safe.
//!
//! It is the line `opgraph-copy v2 LENGTH CRC32`, the new state of that length, and the old state. With
//! both at hand, a file that was left half written can be told from one that another tool wrote since.
//!
//! For a first state both are empty: it is written only once, and a write that was cut short is undone.
//!
//! The length has twenty digits, so that the line can be written last. In version 1 it had no leading zeroes.

use super::disk::{Appender, DiskFile};
use serde::de::IgnoredAny;
use std::io;
use std::ops::Range;

const HEADER_LENGTH: u64 = "opgraph-copy v2 01234567890123456789 01234567\n".len() as u64;

fn header(new_length: u64, checksum: u32) -> String {
    format!("opgraph-copy v2 {new_length:020} {checksum:08x}\n")
}

fn version(copy: &[u8]) -> Option<u32> {
    let digits = copy.strip_prefix(b"opgraph-copy v")?.split(|byte| *byte == b' ').next()?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}

/// Writes a copy: first the new state, and then the old one.
pub(super) struct CopyWriter {
    out: Appender,
    checksum: crc32fast::Hasher,
}

impl CopyWriter {
    pub fn new(file: Box<dyn DiskFile>) -> Self {
        Self { out: Appender { file, offset: HEADER_LENGTH }, checksum: crc32fast::Hasher::new() }
    }

    /// Of what follows the header.
    pub fn length(&self) -> u64 {
        self.out.offset - HEADER_LENGTH
    }

    /// Makes it whole and durable, and says where in it the new state lies.
    pub fn finish(self, new_length: u64) -> io::Result<Range<u64>> {
        let Appender { file, offset: end } = self.out;
        file.write_at(0, header(new_length, self.checksum.finalize()).as_bytes())?;
        file.set_len(end)?;
        file.sync()?;
        Ok(HEADER_LENGTH..HEADER_LENGTH + new_length)
    }
}

impl io::Write for CopyWriter {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.out.write_all(piece)?;
        self.checksum.update(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Rewrite<'a> {
    new: &'a [u8],
    old: &'a [u8],
}

impl<'a> Rewrite<'a> {
    /// `None` if the copy is not whole, in which case the state file was never touched.
    pub fn read(copy: &'a [u8]) -> io::Result<Option<Self>> {
        match version(copy) {
            None | Some(1 | 2) => Ok(Self::parse(copy)),
            Some(other) => Err(io::Error::other(format!(
                "the copy beside it has format version {other}, and only 1 and 2 are supported; \
                 use the opgraph that wrote it"
            ))),
        }
    }

    fn parse(copy: &'a [u8]) -> Option<Self> {
        let (line, states) = copy.split_at(copy.iter().position(|byte| *byte == b'\n')? + 1);
        let line = std::str::from_utf8(line).ok()?;
        let length: usize = line.split(' ').nth(2)?.parse().ok()?;
        let (new, old) = states.split_at_checked(length)?;
        let checksum = crc32fast::hash(states);
        let is_whole = line == header(length as u64, checksum)
            || line == format!("opgraph-copy v1 {length} {checksum:08x}\n");
        is_whole.then_some(Self { new, old })
    }

    /// What a state file with this content has to be given. `None` if this rewrite has not touched it.
    pub fn mended(&self, found: &'a [u8]) -> Option<&'a [u8]> {
        if self.has_begun(found) {
            return Some(self.new);
        }
        // A first state that reads as whole may still never have reached the disk.
        (self.new.is_empty() && !found.is_empty()).then_some(found)
    }

    /// Whether a state file with this content is the work of this rewrite, finished or not.
    fn has_begun(&self, found: &[u8]) -> bool {
        let is_ours = |(at, byte): (usize, &u8)| {
            *byte == 0 || Some(byte) == self.new.get(at) || Some(byte) == self.old.get(at)
        };
        let is_whole_json = || serde_json::from_slice::<IgnoredAny>(found).is_ok();
        found != self.old && (found.iter().enumerate().all(is_ours) || !is_whole_json())
    }
}
