//! Installing provider plugins for a folder, and finding those that are installed.
//!
//! The lock file, `.terraform.lock.hcl`, and the layout of `.terraform/providers` are OpenTofu's, so either
//! tool accepts what the other installed. Packages come from local folders: nothing is downloaded.

mod cli_config;
mod data_dir;
mod disk;
mod environment;
mod hash;
mod installed;
mod literal;
mod lock;
mod lock_update;
mod method;
mod mirror;
mod offline;
mod placement;
mod report;
mod requirement;
mod sources;
#[cfg(test)]
mod tests;
mod unpack;

pub use installed::Installed;
pub use lock::LockMode;
pub use mirror::platform;
pub use report::{InstallReport, InstalledProvider};
pub use sources::Sources;
