//! The plugins that one folder has installed.

use super::data_dir::{self, DataDir, unusable};
use super::lock::{FILE_NAME, LockFile, LockMode};
use super::lock_update::LockUpdate;
use super::offline;
use super::report::InstallReport;
use super::requirement::Requirement;
use super::sources::Sources;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::ProviderFactory;
use crate::provider::plugin::{Plugin, SchemaCache};
use crate::version::Version;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The plugins that are installed for one folder.
///
/// Clones share the schemas and hashes that any of them has found. Both are also kept in `opgraph/` in the
/// data folder, where they may be deleted at any time.
#[derive(Clone, Debug)]
pub struct Installed {
    pub(super) root: PathBuf,
    pub(super) data_dir: DataDir,
    overrides: BTreeMap<ProviderSource, PathBuf>,
    schemas: SchemaCache,
}

impl Installed {
    /// Reads nothing until a plugin is needed. `data_dir` is usually `.terraform` inside `root`.
    pub fn new(root: impl Into<PathBuf>, data_dir: impl Into<PathBuf>) -> Self {
        let absolute =
            |path: PathBuf| std::path::absolute(Path::new(".").join(&path)).unwrap_or(path);
        Self {
            root: absolute(root.into()),
            data_dir: DataDir::new(absolute(data_dir.into())),
            overrides: BTreeMap::new(),
            schemas: SchemaCache::new(),
        }
    }

    /// Shares schemas with the other folders that use this cache. Processes are never shared.
    #[must_use]
    pub fn schema_cache(mut self, cache: &SchemaCache) -> Self {
        self.schemas = cache.clone();
        self
    }

    /// Runs the programs that [`Sources::overrides`] names, whatever is locked or installed.
    #[must_use]
    pub fn dev_overrides(mut self, sources: &Sources) -> Self {
        self.overrides.clone_from(&sources.overrides);
        self
    }

    /// The version of each provider that the lock file selects.
    pub fn locked_versions(&self) -> Result<BTreeMap<ProviderSource, String>, Diagnostics> {
        let entries = LockFile::read(&self.root)?.0.into_iter();
        Ok(entries.map(|(source, locked)| (source, locked.version.to_string())).collect())
    }

    /// Installs the required providers, given with their version constraints, and updates the lock file.
    /// Only mirrors that are folders are used: this downloads nothing, and blocks on file operations.
    ///
    /// The lock file is written only if every provider could be installed. Providers that only the state
    /// still uses must be in `required` too, or they are dropped from it.
    pub fn install(
        &self,
        required: &BTreeMap<ProviderSource, Vec<String>>,
        sources: &Sources,
        mode: LockMode,
    ) -> Result<InstallReport, Diagnostics> {
        let (mut update, requirements) = LockUpdate::begin(&self.root, required, sources, mode)?;
        for requirement in &requirements {
            update.add(offline::provide(requirement, sources, &self.data_dir));
        }
        update.finish()
    }

    /// The locked version of a provider, which must meet every constraint and have a locked hash.
    ///
    /// This reads files, and all of a package that it has not seen before.
    pub(crate) fn factory(
        &self,
        source: &ProviderSource,
        constraints: &[&str],
    ) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
        let plugin_in = |dir: &Path| match data_dir::program(dir, source) {
            Ok(program) => Ok(Plugin::new(program).named(source)),
            Err(error) => Err(unusable(source, &dir.to_string_lossy(), &error)),
        };
        let plugin = match self.overrides.get(source) {
            Some(dir) => plugin_in(dir)?,
            None => {
                let (version, hash) = self.verified_package(source, constraints)?;
                let plugin = plugin_in(&self.data_dir.package_dir(source, &version))?;
                plugin.in_package(Some(hash)).with_version(version.to_string())
            }
        };
        let schema_file = self.data_dir.own_dir(source).join("schema");
        Ok(Arc::new(plugin.schema_cache(&self.schemas).schema_file(schema_file)))
    }

    /// The version of the locked package, and its hash.
    fn verified_package(
        &self,
        source: &ProviderSource,
        constraints: &[&str],
    ) -> Result<(Version, String), Diagnostic> {
        let missing = |why: String| {
            let summary = format!("The provider {source} is not installed");
            Code::ProviderNotInstalled.error(summary).with_detail(why)
        };
        let lock_file = LockFile::read(&self.root)?;
        let Some(locked) = lock_file.0.get(source) else {
            return Err(missing(format!("{FILE_NAME} selects no version of it.")));
        };
        let constraints = constraints.iter().copied();
        Requirement::new(source, constraints, Some(locked.clone()), LockMode::ReadOnly)?;
        let dir = self.data_dir.package_dir(source, &locked.version);
        if !dir.is_dir() {
            let data_dir = self.data_dir.path.display();
            return Err(missing(format!("Version {} is not in {data_dir}.", locked.version)));
        }
        let hash = self
            .data_dir
            .content_hash(source, &dir)
            .map_err(|error| unusable(source, &dir.to_string_lossy(), &error))?;
        if locked.is_checkable() && !locked.hashes.contains(&hash) {
            return Err(Code::ProviderNotInstalled
                .error(format!("The provider {source} does not match the lock file"))
                .with_detail(format!(
                    "The package in {} has none of the checksums that {FILE_NAME} records.",
                    dir.display()
                )));
        }
        Ok((locked.version.clone(), hash))
    }
}
