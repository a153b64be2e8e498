//! What the three clouds' identities share.

mod context;
mod crypto;
mod renewed;

#[cfg(any(feature = "s3", feature = "azurerm"))]
pub(super) use context::run;
pub(super) use context::{context, from_reqsign};
pub(super) use renewed::{Expiring, Renewed};

use crate::files::read_text;
use crate::state::{StoreError, blocking};
use std::path::PathBuf;

/// Far more than any token, key or profile needs.
pub(super) const LARGEST_FILE: u64 = 16 << 20;

/// The content of a file that holds a token, without the white space around it.
pub(super) async fn read_token(path: PathBuf) -> Result<String, StoreError> {
    blocking(move || match read_text(&path, LARGEST_FILE) {
        Ok(text) => Ok(text.trim().to_owned()),
        Err(error) => Err(StoreError::failed(format!("cannot read {}: {error}", path.display()))),
    })
    .await
}

/// Why the metadata service is not asked.
pub(super) const INSTANCE_IDENTITY_FORBIDDEN: &str =
    "The program that runs opgraph does not allow it to use the machine's own identity.";
