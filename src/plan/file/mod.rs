//! Saved plans: a line with the format's version, a line with the length and checksum, and then JSON.

mod read;
mod rows;
mod write;

use super::Plan;
use crate::diag::{Diagnostic, Diagnostics};
use std::io::Write;
use std::path::Path;

const MAGIC: &str = "opgraph plan ";
const VERSION: &str = "1";
/// OpenTofu's plans are zip archives.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

fn damaged(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("The saved plan is damaged").with_detail(format!("{why}. Plan again."))
}

impl Plan {
    /// The saved form. It holds sensitive values in clear, as the state does, but no ephemeral ones.
    pub fn to_bytes(&self) -> Vec<u8> {
        // The rows hold only strings, numbers and JSON that our own encoders wrote.
        let body = serde_json::to_vec(&write::rows(&self.0)).unwrap_or_default();
        [
            format!("{MAGIC}{VERSION}\n{} {:08x}\n", body.len(), crc32fast::hash(&body)).as_bytes(),
            &body,
        ]
        .concat()
    }

    /// Writes the saved form to a file that only its owner can read.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Diagnostics> {
        let write = |path: &Path| {
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options.write(true).create(true).truncate(true).open(path)?;
            #[cfg(unix)]
            if file.metadata()?.is_file() {
                file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            }
            file.write_all(&self.to_bytes())
        };
        let failed = |error: std::io::Error| {
            Diagnostic::error("The plan could not be saved")
                .with_detail(format!("{}: {error}.", path.as_ref().display()))
        };
        Ok(write(path.as_ref()).map_err(failed)?)
    }

    /// Reads a saved plan, and verifies its graph again.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Diagnostics> {
        let refuse = |summary: &str, detail: String| {
            Err(Diagnostic::error(summary).with_detail(detail).into())
        };
        let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
        let mut line = || String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
        let (title, seal) = (line(), line());
        let body = parts.next().unwrap_or_default();
        match title.strip_prefix(MAGIC) {
            Some(VERSION) => {}
            Some(other) if other.parse::<u32>().is_ok() => {
                return refuse(
                    "The saved plan is from a later release",
                    format!("It has format version {other}, and this release reads {VERSION}."),
                );
            }
            _ if bytes.starts_with(ZIP_MAGIC) => {
                return refuse(
                    "The saved plan is not supported",
                    "It was made by OpenTofu or Terraform. Plan again with opgraph.".into(),
                );
            }
            _ => {
                return refuse(
                    "Invalid saved plan",
                    "This is not a plan that opgraph saved.".into(),
                );
            }
        }
        if seal != format!("{} {:08x}", body.len(), crc32fast::hash(body)) {
            return Err(damaged(
                "It is truncated or has been changed: its length and checksum do not match",
            )
            .into());
        }
        read::plan(
            serde_json::from_slice(body).map_err(|error| {
                damaged(format!("It is malformed at column {}", error.column()))
            })?,
        )
    }

    /// Whether these bytes begin as a saved plan does, ours or OpenTofu's.
    pub fn is_saved_plan(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC.as_bytes()) || bytes.starts_with(ZIP_MAGIC)
    }
}
