//! The new lock file, as it is gathered from each provider's outcome.

use super::disk;
use super::lock::{FILE_NAME, LockFile, LockMode, Locked};
use super::report::{InstallReport, InstalledProvider};
use super::requirement::Requirement;
use super::sources::Sources;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::plugin::write_atomically;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What became of one provider.
pub(super) struct Provided {
    pub source: ProviderSource,
    pub locked: Locked,
    pub reused: bool,
    pub signed_by: Option<String>,
    pub warnings: Diagnostics,
}

impl Provided {
    /// The package was in place already.
    pub fn reused(source: &ProviderSource, locked: Locked) -> Self {
        Self {
            source: source.clone(),
            locked,
            reused: true,
            signed_by: None,
            warnings: Diagnostics::new(),
        }
    }

    /// A package with this `h1:` hash has been put in place.
    pub fn installed(source: &ProviderSource, mut locked: Locked, hash: String) -> Self {
        locked.hashes.insert(hash);
        Self { reused: false, ..Self::reused(source, locked) }
    }
}

pub(super) struct LockUpdate {
    root: PathBuf,
    mode: LockMode,
    old: LockFile,
    new: LockFile,
    report: InstallReport,
    errors: Diagnostics,
}

impl LockUpdate {
    /// Reads the lock file, and gives the providers that are to be installed.
    pub fn begin(
        root: &Path,
        required: &BTreeMap<ProviderSource, Vec<String>>,
        sources: &Sources,
        mode: LockMode,
    ) -> Result<(Self, Vec<Requirement>), Diagnostics> {
        let warnings = sources.config.warnings.clone();
        let mut update = Self {
            root: root.to_owned(),
            mode,
            old: LockFile::read(root)?,
            new: LockFile::default(),
            report: InstallReport { warnings, ..InstallReport::default() },
            errors: Diagnostics::new(),
        };
        let mut requirements = Vec::new();
        for (source, constraints) in required.iter().filter(|(source, _)| !source.is_builtin()) {
            if let Some(dir) = sources.overrides.get(source) {
                update.keep_overridden(source, dir);
                continue;
            }
            let constraints = constraints.iter().map(String::as_str);
            match Requirement::new(source, constraints, update.locked(source), mode) {
                Ok(requirement) => requirements.push(requirement),
                Err(error) => update.errors.push(error),
            }
        }
        Ok((update, requirements))
    }

    fn keep_overridden(&mut self, source: &ProviderSource, dir: &Path) {
        if let Some(locked) = self.old.0.get(source) {
            self.new.0.insert(source.clone(), locked.clone());
        }
        let detail =
            format!("dev_overrides takes it from {}, so it was not installed.", dir.display());
        let warning =
            Code::ProviderOverridden.warning(format!("The provider {source} is overridden"));
        self.report.warnings.push(warning.with_detail(detail));
    }

    fn locked(&self, source: &ProviderSource) -> Option<Locked> {
        if let Some(locked) = self.old.0.get(source) {
            return Some(locked.clone());
        }
        // OpenTofu's registry has its own builds of HashiCorp's providers: the same versions, with other hashes.
        if (source.host(), source.namespace()) != (ProviderSource::DEFAULT_HOST, "hashicorp") {
            return None;
        }
        let original =
            ProviderSource::new(ProviderSource::TERRAFORM_HOST, source.namespace(), source.name());
        Some(Locked { hashes: BTreeSet::new(), ..self.old.0.get(&original)?.clone() })
    }

    pub fn add(&mut self, outcome: Result<Provided, Diagnostic>) {
        let Provided { source, locked, reused, signed_by, warnings } = match outcome {
            Ok(provided) => provided,
            Err(error) => return self.errors.push(error),
        };
        let version = locked.version.to_string();
        self.report.providers.push(InstalledProvider {
            source: source.clone(),
            version,
            reused,
            signed_by,
        });
        self.report.warnings.extend(warnings);
        self.new.0.insert(source, locked);
    }

    /// Keeps the entries of providers that were not asked for, which are otherwise dropped.
    #[cfg(feature = "download")]
    pub fn keep_other_entries(&mut self) {
        for (source, locked) in &self.old.0 {
            self.new.0.entry(source.clone()).or_insert_with(|| locked.clone());
        }
    }

    /// The outcome, with the lock file left alone.
    pub fn finish_unwritten(mut self) -> Result<InstallReport, Diagnostics> {
        if self.errors.is_empty() {
            return Ok(self.report);
        }
        // A CLI configuration that was not read may well be the cause.
        self.errors.extend(self.report.warnings);
        Err(self.errors)
    }

    /// Writes the lock file, if every provider was installed and the selection has changed.
    pub fn finish(mut self) -> Result<InstallReport, Diagnostics> {
        if !self.errors.is_empty() {
            return self.finish_unwritten();
        }
        if self.new.selects_the_same_as(&self.old) {
            return Ok(self.report);
        }
        if self.mode != LockMode::ReadOnly {
            let path = self.root.join(FILE_NAME);
            write_atomically(&path, &[self.new.to_string().as_bytes()])
                .map_err(|error| disk::cannot_write(&path, &error))?;
            self.report.lock_file_changed = true;
        } else if self.new.0.keys().eq(self.old.0.keys()) {
            let detail = format!("The packages have checksums that {FILE_NAME} lacks.");
            let warning = Code::LockFileOutdated.warning("The lock file was not updated");
            self.report.warnings.push(warning.with_detail(detail));
        } else {
            let detail = format!("The required providers are not those that {FILE_NAME} lists.");
            let error = Code::LockFileOutdated.error("The lock file is read-only and out of date");
            return Err(error.with_detail(detail).into());
        }
        Ok(self.report)
    }
}
