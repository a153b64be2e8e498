//! The plugins that one folder has installed.

use super::lock::{FILE_NAME, LockFile};
use super::package::{self, Files};
use super::{Sources, platform, provider_dir};
use crate::addr::ProviderSource;
use crate::diag::{Diagnostic, Diagnostics};
use crate::provider::ProviderFactory;
use crate::provider::plugin::{Plugin, SchemaCache, write_atomically};
use crate::version::{Constraints, Version};
use dashmap::DashMap;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The first line of a file that remembers a package's hash. Its fingerprint, its hash and the
/// CRC-32 of that hash follow, a line each.
const HASH_MAGIC: &str = "opgraph package hash 1";

/// The plugins that `init` installed for one folder.
///
/// Clones share the schemas and hashes that any of them has found. Both are also kept in `opgraph/` in the
/// data folder, where they may be deleted at any time.
#[derive(Clone, Debug)]
pub struct Installed {
    pub(super) root: PathBuf,
    data_dir: PathBuf,
    overrides: BTreeMap<ProviderSource, PathBuf>,
    schemas: SchemaCache,
    /// The fingerprint and the hash of the package that was last hashed.
    hashes: Arc<DashMap<ProviderSource, (String, String)>>,
}

pub(super) fn constraints_on<'a>(
    source: &ProviderSource,
    texts: impl IntoIterator<Item = &'a str>,
) -> Result<Constraints, Diagnostic> {
    Constraints::all(texts).map_err(|why| {
        Diagnostic::error(format!("Invalid version constraint on the provider {source}"))
            .with_detail(format!("{why}."))
    })
}

pub(super) fn check_locked_version(
    source: &ProviderSource,
    version: &Version,
    constraints: &Constraints,
) -> Result<(), Diagnostic> {
    if constraints.allows(version) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("The locked version of the provider {source} is not allowed"))
        .with_detail(format!(
            "{FILE_NAME} selects {version}, which does not meet the constraints \"{constraints}\". \
         Run \"opgraph init -upgrade\" to select another version."
        )))
}

impl Installed {
    /// Reads nothing until a plugin is needed. `data_dir` is usually `.terraform` inside `root`.
    pub fn new(root: impl Into<PathBuf>, data_dir: impl Into<PathBuf>) -> Self {
        let absolute =
            |path: PathBuf| std::path::absolute(Path::new(".").join(&path)).unwrap_or(path);
        Self {
            root: absolute(root.into()),
            data_dir: absolute(data_dir.into()),
            overrides: BTreeMap::new(),
            schemas: SchemaCache::new(),
            hashes: Arc::default(),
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
        Ok(LockFile::read(&self.root)?
            .0
            .into_iter()
            .map(|(source, it)| (source, it.version.to_string()))
            .collect())
    }

    /// The locked version of a provider, which must meet every constraint and have a locked hash.
    ///
    /// The error says how to get it. This reads files, and all of a package that it has not seen before.
    pub(crate) fn factory(
        &self,
        source: &ProviderSource,
        constraints: &[&str],
    ) -> Result<Arc<dyn ProviderFactory>, Diagnostic> {
        let (dir, hash) = match self.overrides.get(source) {
            Some(dir) => (dir.clone(), None),
            None => {
                self.verified_package(source, constraints).map(|(dir, hash)| (dir, Some(hash)))?
            }
        };
        let program = package::program(&dir, source.name())
            .map_err(|error| unusable(source, &dir, &error))?;
        let plugin =
            Plugin::new(program).named(source).in_package(hash).schema_cache(&self.schemas);
        Ok(Arc::new(plugin.schema_file(self.own_dir(source).join("schema"))))
    }

    /// The folder of the locked package, and its hash.
    fn verified_package(
        &self,
        source: &ProviderSource,
        constraints: &[&str],
    ) -> Result<(PathBuf, String), Diagnostic> {
        let missing = |why: String| {
            Diagnostic::error(format!("The provider {source} is not installed"))
                .with_detail(format!("{why} Run \"opgraph init\" or \"tofu init\" to install it."))
        };
        let lock_file = LockFile::read(&self.root).map_err(|errors| {
            errors
                .into_iter()
                .next()
                .unwrap_or_else(|| Diagnostic::error(format!("Cannot read {FILE_NAME}")))
        })?;
        let locked = lock_file
            .0
            .get(source)
            .ok_or_else(|| missing(format!("{FILE_NAME} selects no version of it.")))?;
        check_locked_version(
            source,
            &locked.version,
            &constraints_on(source, constraints.iter().copied())?,
        )?;
        let dir = self.package_dir(source, &locked.version);
        if !dir.is_dir() {
            return Err(missing(format!(
                "Version {} is not in {}.",
                locked.version,
                self.data_dir.display()
            )));
        }
        let hash =
            self.content_hash(source, &dir).map_err(|error| unusable(source, &dir, &error))?;
        if locked.is_checkable() && !locked.hashes.contains(&hash) {
            return Err(Diagnostic::error(format!(
                "The provider {source} does not match the lock file"
            ))
            .with_detail(format!(
                "The package in {} has none of the checksums that {FILE_NAME} records. \
                     Run \"opgraph init\" or \"tofu init\" to install it again.",
                dir.display()
            )));
        }
        Ok((dir, hash))
    }

    pub(super) fn package_dir(&self, source: &ProviderSource, version: &Version) -> PathBuf {
        provider_dir(&self.data_dir.join("providers"), source)
            .join(version.to_string())
            .join(platform())
    }

    fn own_dir(&self, source: &ProviderSource) -> PathBuf {
        provider_dir(&self.data_dir.join("opgraph"), source)
    }

    /// A package's `h1:` hash. Programs reach a gigabyte, so it is worked out only when the files have changed.
    pub(super) fn content_hash(&self, source: &ProviderSource, dir: &Path) -> io::Result<String> {
        let files = Files::list(dir)?;
        let fingerprint = files.fingerprint();
        if let Some(hash) = self.recall_hash(source, &fingerprint) {
            return Ok(hash);
        }
        let hash = files.content_hash()?;
        self.remember_hash(source, fingerprint, &hash);
        Ok(hash)
    }

    fn recall_hash(&self, source: &ProviderSource, fingerprint: &str) -> Option<String> {
        if let Some(known) = self.hashes.get(source).filter(|known| known.0 == fingerprint) {
            return Some(known.1.clone());
        }
        parse_hash(&std::fs::read_to_string(self.own_dir(source).join("hash")).ok()?, fingerprint)
    }

    pub(super) fn remember_hash(&self, source: &ProviderSource, fingerprint: String, hash: &str) {
        let text = hash_text(&fingerprint, hash);
        if let Err(error) = write_atomically(&self.own_dir(source).join("hash"), &[text.as_bytes()])
        {
            tracing::debug!(provider = %source, %error, "the package's hash could not be cached");
        }
        self.hashes.insert(source.clone(), (fingerprint, hash.to_owned()));
    }
}

fn hash_text(fingerprint: &str, hash: &str) -> String {
    format!("{HASH_MAGIC}\n{fingerprint}\n{hash}\n{:08x}\n", crc32fast::hash(hash.as_bytes()))
}

fn parse_hash(text: &str, fingerprint: &str) -> Option<String> {
    text.lines().nth(2).filter(|hash| text == hash_text(fingerprint, hash)).map(str::to_owned)
}

pub(super) fn unusable(source: &ProviderSource, package: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot use the package of the provider {source}"))
        .with_detail(format!("{}: {error}.", package.display()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_hash_format_is_still_read_and_only_for_its_own_files() {
        let text = include_str!("../../tests/fixtures/package-hash-1.txt");
        let hash = super::parse_hash(text, &"ab".repeat(32));
        assert_eq!(hash.as_deref(), Some("h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="));
        assert_eq!(super::parse_hash(text, &"cd".repeat(32)), None);
    }
}
