//! One provider's way from its catalog to a data folder, a lock file or a mirror.

use super::catalog::{Catalog, Package};
use super::network_mirror;
use super::release::Release;
use crate::Stop;
use crate::diag::Diagnostic;
use crate::install::data_dir::{DataDir, unusable};
use crate::install::disk;
use crate::install::download::event::Reporter;
use crate::install::download::job::{Job, cannot_install};
use crate::install::download::net::Network;
use crate::install::hash::{self, Files};
use crate::install::lock_update::Provided;
use crate::install::mirror::{self, platform};
use crate::install::placement::Placement;
use crate::install::requirement::Requirement;
use crate::install::sources::Sources;
use crate::version::Version;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

pub(super) struct Fetch<'a> {
    job: &'a Job,
    network: &'a Network,
    sources: &'a Sources,
    requirement: &'a Requirement,
    reporter: &'a Reporter,
    catalog: Catalog<'a>,
    /// The hashes for the lock file that have been found so far.
    hashes: BTreeSet<String>,
    signed_by: Option<String>,
}

impl<'a> Fetch<'a> {
    pub fn new(
        job: &'a Job,
        network: &'a Network,
        sources: &'a Sources,
        requirement: &'a Requirement,
        reporter: &'a Reporter,
    ) -> Self {
        let catalog = Catalog::new(network, sources, requirement, reporter);
        let hashes = BTreeSet::new();
        Self { job, network, sources, requirement, reporter, catalog, hashes, signed_by: None }
    }

    /// Asks no server about a locked version that is installed or in the cache.
    pub async fn install(mut self, data_dir: &DataDir) -> Result<Provided, Diagnostic> {
        let installed = {
            let requirement = self.requirement.clone();
            let data_dir = data_dir.clone();
            self.job.blocking(move || Ok::<_, Diagnostic>(requirement.installed(&data_dir))).await?
        };
        let version = self.catalog.select(&platform(), installed.as_ref()).await?;
        if installed.as_ref() == Some(&version) {
            return Ok(Provided { reused: true, ..self.finish(version) });
        }
        let placement = Arc::new(Placement {
            source: self.requirement.source.clone(),
            locked: self.requirement.entry(version.clone()),
            data_dir: data_dir.clone(),
            cache: self.sources.cache.clone(),
            stop: self.job.stop.clone(),
        });
        let hash = self.place(placement).await?;
        self.hashes.insert(hash);
        Ok(self.finish(version))
    }

    async fn place(&mut self, placement: Arc<Placement>) -> Result<String, Diagnostic> {
        let cached = Arc::clone(&placement);
        if let Some(hash) = self.job.blocking(move || cached.link_cached()).await? {
            return Ok(hash);
        }
        let version = placement.locked.version.clone();
        let release = match self.catalog.locate(&version, &platform()).await? {
            Package::Local(path) => {
                return self.job.blocking(move || placement.install_local(&path)).await;
            }
            Package::Remote(release) => release,
        };
        // Held during the download, so that the others who want this package wait and then share it.
        let lock = Arc::new(self.job.lock(placement.unpacked_dir()).await?);
        let cached = Arc::clone(&placement);
        let held = Arc::clone(&lock);
        if let Some(hash) = self.job.blocking(move || cached.link_cached_under(&held)).await? {
            return Ok(hash);
        }
        let beside = lock.path().with_file_name("");
        let archive = self.download(&release, &version, &beside).await?;
        self.job.blocking(move || placement.install_archive(&lock, &archive, &release.name())).await
    }

    pub async fn lock(mut self, platforms: &[String]) -> Result<Provided, Diagnostic> {
        let version = self.catalog.select(&platforms[0], None).await?;
        let env = &self.network.config.env;
        let temporary = env.path("TMPDIR").unwrap_or_else(|| "/tmp".into());
        for platform in platforms {
            let stop = self.job.stop.clone();
            let hash = match self.catalog.locate(&version, platform).await? {
                Package::Local(path) => {
                    let name = path.display().to_string();
                    self.on_package(name, move || local_hash(&path, &stop)).await?
                }
                Package::Remote(release) => {
                    let archive = self.download(&release, &version, &temporary).await?;
                    self.on_package(release.name(), move || content_hash(&archive, &stop)).await?
                }
            };
            self.hashes.insert(hash);
        }
        Ok(self.finish(version))
    }

    pub async fn mirror(
        mut self,
        platforms: &[String],
        base: &Path,
    ) -> Result<Provided, Diagnostic> {
        let source = self.requirement.source.clone();
        let version = self.catalog.select(&platforms[0], None).await?;
        let dir = mirror::provider_dir(base, &source);
        for platform in platforms {
            let package = self.catalog.locate(&version, platform).await?;
            fs::create_dir_all(&dir).map_err(|error| disk::cannot_write(&dir, &error))?;
            let archive = match package {
                Package::Local(path) => {
                    self.on_package(path.display().to_string(), move || open_archive(&path)).await?
                }
                Package::Remote(release) => self.download(&release, &version, &dir).await?,
            };
            let path = dir.join(network_mirror::archive_name(&source, &version, platform));
            let save =
                move || save(archive, &path).map_err(|error| disk::cannot_write(&path, &error));
            self.job.blocking(save).await?;
        }
        let stop = self.job.stop.clone();
        let name = dir.display().to_string();
        self.on_package(name, move || network_mirror::write_indexes(&dir, &source, &stop)).await?;
        Ok(self.finish(version))
    }

    /// The archive, once it has passed the checks that its server calls for.
    async fn download(
        &mut self,
        release: &Release,
        version: &Version,
        dir: &Path,
    ) -> Result<File, Diagnostic> {
        let verified = async {
            let http = self.network.http().await?;
            let archive =
                http.download(&release.request, release.retries, dir, self.reporter).await?;
            let release = release.clone();
            let stop = self.job.stop.clone();
            self.job.blocking(move || Ok((release.verify(&archive, &stop)?, archive))).await
        };
        let outcome =
            self.reporter.during(Some(version.to_string()), release.name(), verified).await;
        let (hashes, archive) =
            outcome.map_err(|error| cannot_install(&self.reporter.dependency, error))?;
        self.hashes.extend(hashes);
        self.signed_by.clone_from(&release.signed_by);
        for warning in &release.warnings {
            if !self.catalog.warnings.contains(warning) {
                self.catalog.warnings.push(warning.clone());
            }
        }
        Ok(archive)
    }

    /// Blocking work on the package that messages call `name`.
    async fn on_package<T: Send + 'static>(
        &self,
        name: String,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> Result<T, Diagnostic> {
        let source = self.requirement.source.clone();
        self.job.blocking(move || work().map_err(|error| unusable(&source, &name, &error))).await
    }

    fn finish(self, version: Version) -> Provided {
        let mut locked = self.requirement.entry(version);
        locked.hashes.extend(self.hashes);
        Provided {
            source: self.requirement.source.clone(),
            locked,
            reused: false,
            signed_by: self.signed_by,
            warnings: self.catalog.warnings,
        }
    }
}

fn content_hash(archive: &File, stop: &Stop) -> io::Result<String> {
    let [hash, _] = hash::of_archive_content(archive, stop)?;
    Ok(hash)
}

fn local_hash(package: &Path, stop: &Stop) -> io::Result<String> {
    if package.is_dir() {
        return Files::list(package)?.content_hash();
    }
    content_hash(&File::open(package)?, stop)
}

fn open_archive(package: &Path) -> io::Result<File> {
    if package.is_dir() {
        return Err(io::Error::other("only an archive can be mirrored, and this is a folder"));
    }
    File::open(package)
}

fn save(mut archive: File, path: &Path) -> io::Result<()> {
    let readable = PermissionsExt::from_mode(0o644);
    let mut new =
        tempfile::Builder::new().permissions(readable).tempfile_in(path.with_file_name(""))?;
    archive.rewind()?;
    io::copy(&mut archive, &mut new)?;
    new.persist(path)?;
    Ok(())
}
