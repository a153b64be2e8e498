//! The two lines before the JSON of a saved plan.

use super::rows::File;
use crate::diag::{Code, Diagnostic};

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

pub(super) fn seal(file: &File) -> Vec<u8> {
    // Rows hold only strings, numbers and JSON, so this cannot fail; and an empty body would not load.
    let body = serde_json::to_vec(file).unwrap_or_default();
    [format!("{MAGIC}{}\n{}\n", version_of(file), checksum(&body)).as_bytes(), &body].concat()
}

/// Gives the rows, and their checksum.
pub(super) fn open(bytes: &[u8]) -> Result<(File, String), Diagnostic> {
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
    let checksum = checksum(body);
    if sum != checksum.as_bytes() {
        return Err(damaged(
            "It is truncated or has been changed: its length and checksum do not match",
        ));
    }
    let file: File = serde_json::from_slice(body)
        .map_err(|error| damaged(format!("It is malformed at column {}", error.column())))?;
    if version != version_of(&file) {
        return Err(damaged(format!("It does not hold what version {version} does")));
    }
    Ok((file, checksum))
}

fn version_of(file: &File) -> u32 {
    if file.since_2.is_some() { 2 } else { 1 }
}

fn checksum(body: &[u8]) -> String {
    format!("{} {:08x}", body.len(), crc32fast::hash(body))
}
