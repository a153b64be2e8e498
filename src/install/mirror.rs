//! The layout of a folder of provider packages: a mirror, a cache or an installation.

use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::version::Version;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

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

/// The folder of a provider's versions.
pub(super) fn provider_dir(base: &Path, source: &ProviderSource) -> PathBuf {
    base.join(source.host()).join(source.namespace()).join(source.name())
}

/// The folder of an unpacked package for this machine.
pub(super) fn package_dir(base: &Path, source: &ProviderSource, version: &Version) -> PathBuf {
    provider_dir(base, source).join(version.to_string()).join(platform())
}

/// Whether it has anything of a provider, for any platform.
pub(super) fn knows(mirror: &Path, source: &ProviderSource) -> bool {
    list(mirror, source).is_ok_and(|paths| !paths.is_empty())
}

/// A provider's packages for one platform, each an archive or a folder.
pub(super) fn search(
    mirror: &Path,
    source: &ProviderSource,
    platform: &str,
) -> Result<BTreeMap<Version, PathBuf>, Diagnostic> {
    let paths = list(mirror, source).map_err(|error| {
        Code::Io
            .error(format!("Cannot search the provider mirror {}", mirror.display()))
            .with_detail(error.to_string())
    })?;
    let start = format!("terraform-provider-{}_", source.name());
    let end = format!("_{platform}.zip");
    let mut packages = BTreeMap::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let lowered = name.to_lowercase();
        let packed = lowered.strip_prefix(&start).and_then(|rest| rest.strip_suffix(&end));
        let (version, package) = match packed {
            Some(version) => (version, path),
            None if path.join(platform).is_dir() => (name.as_str(), path.join(platform)),
            None => continue,
        };
        if let Ok(version) = version.parse() {
            packages.entry(version).or_insert(package);
        }
    }
    Ok(packages)
}

fn list(mirror: &Path, source: &ProviderSource) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(provider_dir(mirror, source)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && mirror.is_dir() => {
            return Ok(Vec::new());
        }
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
