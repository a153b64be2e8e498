//! Installing provider plugins for a folder, and finding those that are installed.
//!
//! The lock file, `.terraform.lock.hcl`, and the layout of `.terraform/providers` are OpenTofu's, so either
//! tool accepts what the other installed. Packages come from local folders: nothing is downloaded.

mod cli_config;
mod installed;
mod installer;
mod literal;
mod lock;
mod package;
mod sources;

pub use installed::Installed;
pub use installer::{InstallReport, InstalledProvider, LockMode};
pub use sources::Sources;

/// This machine, as the names of packages spell it, such as `linux_amd64`.
pub fn platform() -> String {
    let os = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}_{architecture}")
}

/// The folder of a provider's versions, in a mirror or an installation.
fn provider_dir(
    base: &std::path::Path,
    source: &crate::addr::ProviderSource,
) -> std::path::PathBuf {
    base.join(source.host()).join(source.namespace()).join(source.name())
}
