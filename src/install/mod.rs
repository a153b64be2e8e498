//! Installing a folder's providers and modules, and finding those that are installed.
//!
//! The lock file, `.terraform.lock.hcl`, and the layout of `.terraform` are OpenTofu's, so either tool
//! accepts what the other installed.
//!
//! [`Sources`] says where packages come from, and [`Installed`] is what an engine takes its plugins from.
//! With the feature `download`, an `Installer` fetches from the first into the second. Without it,
//! [`Installed::install`] takes providers from local mirrors.

mod cli_config;
mod data_dir;
mod disk;
#[cfg(feature = "download")]
mod download;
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

#[cfg(feature = "download")]
pub use download::{
    Dependency, InstallEvent, Installer, ModuleLocation, ModuleRequest, ModuleResolver, SourceKind,
};
pub use installed::Installed;
pub use lock::LockMode;
pub use mirror::platform;
pub use report::{InstallReport, InstalledProvider};
pub use sources::Sources;
