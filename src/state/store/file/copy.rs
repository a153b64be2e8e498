//! The copy that makes rewriting a state file in place safe.
//!
//! It is the line `opgraph-copy v1 LENGTH CRC32`, the new state of that length, and the old state. With
//! both at hand, a file that was left half written can be told from one that another tool wrote since.

use serde::de::IgnoredAny;

const MAGIC: &str = "opgraph-copy v1 ";

pub(super) struct Rewrite<'a> {
    pub new: &'a [u8],
    pub old: &'a [u8],
}

/// The first line of a copy, which takes in the old state piece by piece. Its length never changes.
pub(super) struct Header {
    new_length: usize,
    checksum: crc32fast::Hasher,
}

impl Header {
    pub fn new(new: &[u8]) -> Self {
        let mut header = Self { new_length: new.len(), checksum: crc32fast::Hasher::new() };
        header.add(new);
        header
    }

    pub fn add(&mut self, piece: &[u8]) {
        self.checksum.update(piece);
    }

    pub fn line(&self) -> String {
        format!("{MAGIC}{} {:08x}\n", self.new_length, self.checksum.clone().finalize())
    }
}

impl<'a> Rewrite<'a> {
    /// `None` if the copy is not whole, in which case the state file was never touched.
    pub fn parse(copy: &'a [u8]) -> Option<Self> {
        let (header, states) = copy.split_at(copy.iter().position(|byte| *byte == b'\n')? + 1);
        let (length, _) = std::str::from_utf8(header).ok()?.strip_prefix(MAGIC)?.split_once(' ')?;
        let (new, old) = states.split_at_checked(length.parse().ok()?)?;
        let mut expected = Header::new(new);
        expected.add(old);
        (expected.line().as_bytes() == header).then_some(Self { new, old })
    }

    /// Whether a state file with this content is the work of this rewrite, finished or not.
    pub fn has_begun(&self, found: &[u8]) -> bool {
        let is_ours = |(at, byte): (usize, &u8)| {
            *byte == 0 || Some(byte) == self.new.get(at) || Some(byte) == self.old.get(at)
        };
        let is_whole_json = || serde_json::from_slice::<IgnoredAny>(found).is_ok();
        found != self.old && (found.iter().enumerate().all(is_ours) || !is_whole_json())
    }
}
