//! Putting one provider's package in place, once it has been checked against the lock file.

use super::data_dir::{self, DataDir, unusable};
use super::disk::{self, PathLock};
use super::hash::{self, Files};
use super::lock::{FILE_NAME, Locked};
use super::mirror::{self, platform};
use super::unpack::{self, Budget};
use crate::Stop;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// A folder of unpacked packages that many stacks link to.
#[derive(Clone, Debug)]
pub(super) struct PluginCache {
    pub dir: PathBuf,
    /// Whether a package is taken from it even when the lock file has no hash to check it by.
    pub serves_unlocked: bool,
}

/// One version of a provider on its way into a data folder. Each way to install it gives its `h1:` hash.
pub(super) struct Placement {
    pub source: ProviderSource,
    /// The version, and the hashes of which the package must have one.
    pub locked: Locked,
    pub data_dir: DataDir,
    pub cache: Option<PluginCache>,
    pub stop: Stop,
}

impl Placement {
    /// The folder that an archive is unpacked to, which must be locked meanwhile.
    pub fn unpacked_dir(&self) -> PathBuf {
        match &self.cache {
            Some(cache) => mirror::package_dir(&cache.dir, &self.source, &self.locked.version),
            None => self.installed_dir(),
        }
    }

    fn installed_dir(&self) -> PathBuf {
        self.data_dir.package_dir(&self.source, &self.locked.version)
    }

    /// Links to the cache's copy, if the lock file vouches for it.
    pub fn link_cached(&self) -> Result<Option<String>, Diagnostic> {
        if self.cache.is_none() || !self.locked.is_checkable() {
            return Ok(None);
        }
        let dir = self.unpacked_dir();
        match self.folder_hash(&dir) {
            Ok(hash) if self.locked.hashes.contains(&hash) => self.link(&dir).map(|()| Some(hash)),
            _ => Ok(None),
        }
    }

    /// The same with the copy locked. It may have come meanwhile, and is known not to be half written.
    pub fn link_cached_under(&self, lock: &PathLock) -> Result<Option<String>, Diagnostic> {
        if self.cache.as_ref().is_some_and(|cache| cache.serves_unlocked)
            && !self.locked.is_checkable()
            && let Ok(hash) = self.folder_hash(lock.path())
        {
            return self.link(lock.path()).map(|()| Some(hash));
        }
        self.link_cached()
    }

    /// Installs a mirror's folder or archive. This blocks while another installs the same.
    pub fn install_local(&self, package: &Path) -> Result<String, Diagnostic> {
        let name = package.display().to_string();
        let unusable = |error| unusable(&self.source, &name, &error);
        if package.is_dir() {
            let hash = self.folder_hash(package).map_err(unusable)?;
            // An archive's hash says nothing about a folder.
            if self.locked.has_scheme("h1:") && !self.locked.hashes.contains(&hash) {
                return Err(self.mismatch(&name));
            }
            return self.link(package).map(|()| hash);
        }
        if let Some(hash) = self.link_cached()? {
            return Ok(hash);
        }
        let dir = self.unpacked_dir();
        let lock =
            PathLock::take(&dir, &self.stop).map_err(|error| disk::cannot_write(&dir, &error))?;
        match self.link_cached_under(&lock)? {
            Some(hash) => Ok(hash),
            None => self.install_archive(&lock, &File::open(package).map_err(unusable)?, &name),
        }
    }

    /// `lock` is that of [`Self::unpacked_dir`], and messages call the archive `name`.
    pub fn install_archive(
        &self,
        lock: &PathLock,
        archive: &File,
        name: &str,
    ) -> Result<String, Diagnostic> {
        let unusable = |error| unusable(&self.source, name, &error);
        if !self.is_vouched_for(archive).map_err(unusable)? {
            return Err(self.mismatch(name));
        }
        let hash = self.unpack(lock, archive).map_err(unusable)?;
        self.link(lock.path())?;
        Ok(hash)
    }

    /// A lock file that has no hash yet vouches for anything.
    fn is_vouched_for(&self, archive: &File) -> io::Result<bool> {
        let hashes = &self.locked.hashes;
        Ok(!self.locked.is_checkable()
            || hashes.contains(&hash::of_archive(archive)?)
            || hash::has_content(archive, hashes, &self.stop)?)
    }

    fn unpack(&self, lock: &PathLock, archive: &File) -> io::Result<String> {
        let scratch = lock.scratch()?;
        unpack::zip(archive, scratch.path(), Budget::for_archive(archive, &self.stop)?)?;
        data_dir::program(scratch.path(), &self.source)?;
        let hash = Files::list(scratch.path())?.content_hash()?;
        // Other stacks may be running the cache's copy, so one that is right stays where it is.
        if !self.folder_hash(lock.path()).is_ok_and(|present| present == hash) {
            disk::replace(scratch.path(), lock.path())?;
            let fingerprint = Files::list(lock.path())?.fingerprint();
            self.data_dir.remember_hash(&self.source, fingerprint, &hash);
        }
        Ok(hash)
    }

    fn folder_hash(&self, dir: &Path) -> io::Result<String> {
        data_dir::program(dir, &self.source)?;
        self.data_dir.content_hash(&self.source, dir)
    }

    /// Makes the installed folder a link to another, unless they are one already.
    fn link(&self, dir: &Path) -> Result<(), Diagnostic> {
        let installed = self.installed_dir();
        let link = || {
            if installed.exists() && installed.canonicalize()? == dir.canonicalize()? {
                return Ok(());
            }
            let lock = PathLock::take(&installed, &self.stop)?;
            let scratch = lock.scratch()?;
            std::os::unix::fs::symlink(std::path::absolute(dir)?, scratch.path())?;
            disk::replace(scratch.path(), &installed)
        };
        link().map_err(|error| disk::cannot_write(&installed, &error))
    }

    fn mismatch(&self, package: &str) -> Diagnostic {
        Code::LockMismatch
            .error(format!("The provider {} does not match the lock file", self.source))
            .with_detail(format!(
                "The package {package} has none of the checksums that {FILE_NAME} records. Either it \
                 has been altered, or the lock file has none for {}.",
                platform()
            ))
    }
}
