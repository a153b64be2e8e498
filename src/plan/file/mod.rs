//! Saved plans: a line with the format's version, a line with the length and checksum, and then JSON.

mod envelope;
mod read;
mod rows;
mod write;

use super::model::Plan;
use crate::diag::{Code, Diagnostics};
use std::fs::File;
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

const OWNER_ONLY: u32 = 0o600;

impl Plan {
    /// The saved form. It holds sensitive values in clear, as the state does, but no ephemeral ones.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Rows hold only strings, numbers and JSON, so this cannot fail; and a part would not load.
        _ = self.write_to(&mut bytes);
        bytes
    }

    fn write_to(&self, out: &mut dyn io::Write) -> io::Result<()> {
        envelope::seal(&write::rows(&self.0, &write::Tables::of(&self.0)), out)
    }

    /// Writes the saved form to a file that only its owner can read. A file that is already there is
    /// replaced whole or not at all. It is written as it is made, and so takes little memory.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Diagnostics> {
        let path = path.as_ref();
        write_private(path, self).map_err(|error| {
            let detail = format!("{}: {error}.", path.display());
            Code::Io.error("The plan could not be saved").with_detail(detail).into()
        })
    }

    /// Reads a saved plan, and verifies its graph against its changes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Diagnostics> {
        let (file, checksum) = envelope::open(bytes)?;
        read::plan(file, &checksum)
    }

    /// Whether these bytes begin as a saved plan does, ours or OpenTofu's.
    pub fn is_saved_plan(bytes: &[u8]) -> bool {
        envelope::is_plan(bytes)
    }
}

fn write_private(path: &Path, plan: &Plan) -> io::Result<()> {
    let write = |path: &Path| {
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(OWNER_ONLY).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(PermissionsExt::from_mode(OWNER_ONLY))?;
        }
        plan.write_to(&mut file)
    };
    // Only a plain file has anything to lose, and a link or a device must stay what it is.
    if !path.symlink_metadata().is_ok_and(|existing| existing.is_file()) {
        return write(path);
    }
    let beside = path.with_added_extension(format!("{:08x}.new", fastrand::u32(..)));
    let replaced = write(&beside).and_then(|()| std::fs::rename(&beside, path));
    if replaced.is_err() {
        _ = std::fs::remove_file(&beside);
    }
    replaced
}
