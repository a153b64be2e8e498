//! What an installation did.

use crate::addr::ProviderSource;
use crate::diag::Diagnostics;

/// What an installation did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstallReport {
    /// The providers, by name, apart from those in `dev_overrides`.
    pub providers: Vec<InstalledProvider>,
    /// Whether the lock file was written.
    pub lock_file_changed: bool,
    /// What the user should know of.
    pub warnings: Diagnostics,
}

/// One provider that is now in place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstalledProvider {
    /// Its full name.
    pub source: ProviderSource,
    /// The selected version.
    pub version: String,
    /// Whether it was there already.
    pub reused: bool,
    /// The id of the OpenPGP key that signed it, if it has just come from a registry that lists one.
    pub signed_by: Option<String>,
}
