//! Selecting a version of each provider, installing it, and recording it in the lock file.

use super::installed::{check_locked_version, constraints_on, unusable};
use super::lock::{FILE_NAME, LockFile, Locked};
use super::package::{self, Files, Package};
use super::{Installed, Sources, platform};
use crate::addr::ProviderSource;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::plugin::write_atomically;
use crate::version::{Constraints, Version};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::Path;

/// What an installation may do to the lock file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LockMode {
    /// Keeps the locked versions, and records providers and hashes that are new.
    #[default]
    Keep,
    /// Selects the newest allowed version of every provider, as `-upgrade` does.
    Upgrade,
    /// Changes nothing, and fails if other providers are required, as `-lockfile=readonly` does.
    ReadOnly,
}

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
}

impl Installed {
    /// Installs the required providers, given with their version constraints, and updates the lock file.
    ///
    /// The lock file is written only if every provider could be installed. Providers that only the state
    /// still uses must be in `required` too, or they are dropped from it. This blocks on file operations.
    pub fn install(
        &self,
        required: &BTreeMap<ProviderSource, Vec<String>>,
        sources: &Sources,
        mode: LockMode,
    ) -> Result<InstallReport, Diagnostics> {
        let old = LockFile::read(&self.root)?;
        let (mut new, mut report, mut errors) =
            (LockFile::default(), InstallReport::default(), Diagnostics::new());
        for (source, constraints) in required.iter().filter(|(source, _)| !source.is_builtin()) {
            if let Some(dir) = sources.overrides.get(source) {
                new.0.extend(old.0.get(source).map(|locked| (source.clone(), locked.clone())));
                let detail = format!(
                    "dev_overrides takes it from {}, so it was not installed.",
                    dir.display()
                );
                report.warnings.push(
                    Diagnostic::warning(format!("The provider {source} is overridden"))
                        .with_detail(detail),
                );
                continue;
            }
            let locked = old.0.get(source).cloned().or_else(|| locked_by_terraform(&old, source));
            match self.provide(source, constraints, locked, sources, mode) {
                Ok((locked, reused)) => {
                    if mode == LockMode::Upgrade && sources.available(source)?.is_empty() {
                        report.warnings.push(not_upgraded(source));
                    }
                    let version = locked.version.to_string();
                    report.providers.push(InstalledProvider {
                        source: source.clone(),
                        version,
                        reused,
                    });
                    new.0.insert(source.clone(), locked);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.or_ok(())?;
        if !new.selects_the_same_as(&old) {
            self.record(&old, &new, mode, &mut report)?;
        }
        Ok(report)
    }

    fn record(
        &self,
        old: &LockFile,
        new: &LockFile,
        mode: LockMode,
        report: &mut InstallReport,
    ) -> Result<(), Diagnostic> {
        let advice = "Run \"opgraph init\" without -lockfile=readonly to record that.";
        if mode != LockMode::ReadOnly {
            write_atomically(&self.root.join(FILE_NAME), &[new.to_string().as_bytes()]).map_err(
                |error| {
                    Diagnostic::error(format!("Cannot write {FILE_NAME}"))
                        .with_detail(error.to_string())
                },
            )?;
            report.lock_file_changed = true;
        } else if new.0.keys().eq(old.0.keys()) {
            let detail = format!("The packages have checksums that {FILE_NAME} lacks. {advice}");
            report
                .warnings
                .push(Diagnostic::warning("The lock file was not updated").with_detail(detail));
        } else {
            let detail =
                format!("The required providers are not those that {FILE_NAME} lists. {advice}");
            return Err(
                Diagnostic::error("The lock file is read-only and out of date").with_detail(detail)
            );
        }
        Ok(())
    }

    /// The provider's new entry in the lock file, and whether its package was in place already.
    fn provide(
        &self,
        source: &ProviderSource,
        constraints: &[String],
        locked: Option<Locked>,
        sources: &Sources,
        mode: LockMode,
    ) -> Result<(Locked, bool), Diagnostic> {
        let constraints = constraints_on(source, constraints.iter().map(String::as_str))?;
        let version = match locked.as_ref().filter(|_| mode != LockMode::Upgrade) {
            Some(Locked { version, .. }) => {
                check_locked_version(source, version, &constraints).map(|()| version.clone())?
            }
            None => self.newest(source, &constraints, locked.as_ref(), sources)?,
        };
        let hashes = locked.filter(|locked| locked.version == version).map(|locked| locked.hashes);
        let mut entry = Locked { version, constraints, hashes: hashes.unwrap_or_default() };
        if self.is_in_place(source, &entry) {
            return Ok((entry, true));
        }
        let available = sources.available(source)?;
        let package = available.get(&entry.version).ok_or_else(|| {
            not_found(
                source,
                &format!("the locked version {}", entry.version),
                available.keys(),
                sources,
            )
        })?;
        match self
            .put_in_place(source, package, &entry)
            .map_err(|error| unusable(source, package.path(), &error))?
        {
            Some(hash) => entry.hashes.insert(hash),
            None => return Err(mismatch(source, package)),
        };
        Ok((entry, false))
    }

    /// The newest allowed version that a mirror has, or that is locked and installed.
    fn newest(
        &self,
        source: &ProviderSource,
        constraints: &Constraints,
        locked: Option<&Locked>,
        sources: &Sources,
    ) -> Result<Version, Diagnostic> {
        let available = sources.available(source)?;
        let installed =
            locked.filter(|locked| self.is_in_place(source, locked)).map(|locked| &locked.version);
        let newest =
            available.keys().chain(installed).filter(|version| constraints.allows(version)).max();
        newest.cloned().ok_or_else(|| {
            let wanted = match constraints.to_string().as_str() {
                "" => "a release".to_owned(),
                text => format!("a version that meets \"{text}\""),
            };
            not_found(source, &wanted, available.keys(), sources)
        })
    }

    fn is_in_place(&self, source: &ProviderSource, locked: &Locked) -> bool {
        let dir = self.package_dir(source, &locked.version);
        locked.is_checkable()
            && self.content_hash(source, &dir).is_ok_and(|hash| locked.hashes.contains(&hash))
    }

    /// The package's `h1:` hash; `None`, with nothing installed, if the lock file vouches only for others.
    fn put_in_place(
        &self,
        source: &ProviderSource,
        package: &Package,
        locked: &Locked,
    ) -> io::Result<Option<String>> {
        let target = self.package_dir(source, &locked.version);
        let parent = target.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(parent)?;
        match package {
            Package::Folder(dir) => {
                package::program(dir, source.name())?;
                let hash = self.content_hash(source, dir)?;
                // An archive's hash says nothing about a folder.
                if locked.hashes_of("h1:").next().is_some() && !locked.hashes.contains(&hash) {
                    return Ok(None);
                }
                // The mirror may be the installation itself.
                let real = dir.canonicalize()?;
                if !target.canonicalize().is_ok_and(|target| target == real) {
                    package::remove(&target)?;
                    std::os::unix::fs::symlink(std::path::absolute(dir)?, &target)?;
                }
                Ok(Some(hash))
            }
            Package::Archive(archive) => {
                let unpacked = tempfile::Builder::new().prefix(".unpacking-").tempdir_in(parent)?;
                package::unpack(archive, unpacked.path())?;
                package::program(unpacked.path(), source.name())?;
                let hash = Files::list(unpacked.path())?.content_hash()?;
                if locked.is_checkable()
                    && !locked.hashes.contains(&hash)
                    && !locked.hashes.contains(&package::archive_hash(archive)?)
                {
                    return Ok(None);
                }
                package::remove(&target)?;
                fs::rename(unpacked.path(), &target)?;
                self.remember_hash(source, Files::list(&target)?.fingerprint(), &hash);
                Ok(Some(hash))
            }
        }
    }
}

/// OpenTofu's registry has its own builds of HashiCorp's providers: the same versions, with other hashes.
fn locked_by_terraform(lock_file: &LockFile, source: &ProviderSource) -> Option<Locked> {
    let is_rebuilt =
        (source.host(), source.namespace()) == (ProviderSource::DEFAULT_HOST, "hashicorp");
    let original =
        ProviderSource::new(ProviderSource::TERRAFORM_HOST, source.namespace(), source.name());
    let locked = lock_file.0.get(&original).filter(|_| is_rebuilt)?;
    Some(Locked { hashes: BTreeSet::new(), ..locked.clone() })
}

fn not_found<'a>(
    source: &ProviderSource,
    wanted: &str,
    available: impl Iterator<Item = &'a Version>,
    sources: &Sources,
) -> Diagnostic {
    let mirrors: Vec<String> =
        sources.mirrors_for(source).map(|dir| dir.display().to_string()).collect();
    let available: Vec<String> = available.map(Version::to_string).collect();
    let searched = match (mirrors.join(", ").as_str(), available.join(", ").as_str()) {
        ("", _) => "no local mirror is set up for it".to_owned(),
        (mirrors, "") => format!("there is none in {mirrors}"),
        (mirrors, versions) => format!("there is only {versions} in {mirrors}"),
    };
    Diagnostic::error(format!("Cannot find the provider {source}")).with_detail(format!(
        "It needs {wanted} for {}, and {searched}.\n\n\
         opgraph downloads nothing. Run \"tofu init\" in this folder, or fill a folder with \
         \"tofu providers mirror DIR\" and name it in -plugin-dir or in a filesystem_mirror block of the CLI \
         configuration.",
        platform()
    ))
}

fn not_upgraded(source: &ProviderSource) -> Diagnostic {
    Diagnostic::warning(format!("The provider {source} was not upgraded")).with_detail(
        "No local mirror has it, and opgraph downloads nothing. \"tofu init -upgrade\" asks its registry.",
    )
}

fn mismatch(source: &ProviderSource, package: &Package) -> Diagnostic {
    Diagnostic::error(format!("The provider {source} does not match the lock file")).with_detail(format!(
        "The package {} has none of the checksums that {FILE_NAME} records. Either it has been altered, or the \
         lock file was made on another platform: \"tofu providers lock -platform={}\" adds this one.",
        package.path().display(),
        platform()
    ))
}
