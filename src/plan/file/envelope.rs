//! The two lines before the JSON of a saved plan.

use super::rows::{File, Since2, Stored};
use crate::diag::{Code, Diagnostic};
use serde::Serialize;
use std::io::{self, BufWriter, Write};

const MAGIC: &str = "opgraph plan ";
const NEWEST_VERSION: u32 = 2;
/// OpenTofu's plans are zip archives.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

pub(super) fn damaged(why: impl std::fmt::Display) -> Diagnostic {
    Code::InvalidPlan.error("The saved plan is damaged").with_detail(format!("{why}. Plan again."))
}

pub(super) fn is_plan(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC.as_bytes()) || bytes.starts_with(ZIP_MAGIC)
}

/// The length and checksum of what is written to it.
#[derive(Default)]
struct Checksum {
    length: usize,
    crc: crc32fast::Hasher,
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        self.crc.update(bytes);
    }

    fn line(&self) -> String {
        format!("{} {:08x}", self.length, self.crc.clone().finalize())
    }
}

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The checksum comes first, so the rows are made twice rather than held.
pub(super) fn seal(
    file: &File<'_, impl Serialize, impl Serialize, impl Serialize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let write_body = |out: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(64 << 10, out);
        serde_json::to_writer(&mut buffered, file)?;
        buffered.flush()
    };
    let mut checksum = Checksum::default();
    write_body(&mut checksum)?;
    write!(out, "{MAGIC}{}\n{}\n", version_of(file.since_2.as_ref()), checksum.line())?;
    write_body(out)
}

/// Gives the rows, and their checksum.
pub(super) fn open(bytes: &[u8]) -> Result<(Stored<'_>, String), Diagnostic> {
    if bytes.starts_with(ZIP_MAGIC) {
        let error = Code::Unsupported.error("The saved plan is not supported");
        return Err(
            error.with_detail("It was made by OpenTofu or Terraform. Plan again with opgraph.")
        );
    }
    let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
    let title = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let sum = parts.next().unwrap_or_default();
    let body = parts.next().unwrap_or_default();
    let Some(version) = title.strip_prefix(MAGIC).and_then(|version| version.parse::<u32>().ok())
    else {
        let error = Code::InvalidPlan.error("Invalid saved plan");
        return Err(error.with_detail("This is not a plan that opgraph saved."));
    };
    if version > NEWEST_VERSION {
        let detail = format!(
            "It has format version {version}, and this release reads up to {NEWEST_VERSION}."
        );
        return Err(Code::Unsupported
            .error("The saved plan is from a later release")
            .with_detail(detail));
    }
    let mut checksum = Checksum::default();
    checksum.add(body);
    let checksum = checksum.line();
    if sum != checksum.as_bytes() {
        return Err(damaged(
            "It is truncated or has been changed: its length and checksum do not match",
        ));
    }
    let file: Stored<'_> = serde_json::from_slice(body)
        .map_err(|error| damaged(format!("It is malformed at column {}", error.column())))?;
    if version != version_of(file.since_2.as_ref()) {
        return Err(damaged(format!("It does not hold what version {version} does")));
    }
    Ok((file, checksum))
}

fn version_of(since_2: Option<&Since2>) -> u32 {
    if since_2.is_some() { 2 } else { 1 }
}
