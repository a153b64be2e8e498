//! From one `module` block to its package in a folder.

use super::address::Address;
use super::archive::Archive;
use super::query::take_parameter;
use super::registry::{self, Location, Registry};
use super::{git, tree};
use crate::config::installed::source::{ModuleSource, PackageAddr, join_subfolders, split_getter};
use crate::config::installed::{has_no_versions, invalid_constraint};
use crate::diag::{Code, Diagnostic};
use crate::install::disk;
use crate::install::download::event::{Dependency, Reporter};
use crate::install::download::job::{Job, cannot_install};
use crate::install::download::memo::Memo;
use crate::install::download::net::{
    Network, Repository, Request, authority, netrc_authorization, shown,
};
use crate::install::download::resolver::{ModuleLocation, ModuleRequest, ModuleResolver};
use crate::install::download::restrictions::SourceKind;
use crate::version::{self, Version};
use reqwest::Url;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const MAX_POINTERS: usize = 10;

#[derive(Clone)]
pub(super) struct Call {
    pub key: String,
    pub source: ModuleSource,
    pub constraint: Option<String>,
}

pub(super) struct Fetched {
    pub package: PathBuf,
    /// The module's folder within the package.
    pub subfolder: PathBuf,
    pub version: Option<String>,
}

/// Who has named an address, which decides what it may be.
#[derive(Clone, Copy, PartialEq)]
enum NamedBy {
    Host,
    Configuration,
    Server,
}

/// A call, once it is known where its package is.
struct Resolved {
    location: Location,
    named_by: NamedBy,
    version: Option<String>,
}

/// Fetches each call's package into a folder of `dir` that is named by the call's key.
pub(super) struct Fetcher<'a> {
    job: &'a Job,
    network: &'a Network,
    resolver: Option<&'a dyn ModuleResolver>,
    dir: &'a Path,
    versions: Memo<BTreeSet<Version>>,
    locations: Memo<Location>,
    /// Where each address was first fetched to. Further calls get a copy.
    packages: Memo<PathBuf>,
}

impl<'a> Fetcher<'a> {
    pub fn new(
        job: &'a Job,
        network: &'a Network,
        resolver: Option<&'a dyn ModuleResolver>,
        dir: &'a Path,
    ) -> Self {
        Self {
            job,
            network,
            resolver,
            dir,
            versions: Memo::default(),
            locations: Memo::default(),
            packages: Memo::default(),
        }
    }

    pub async fn fetch(&self, call: &Call) -> Result<Fetched, Diagnostic> {
        let reporter = self.job.reporter(Dependency::Module(call.key.clone()));
        let fetched = async {
            let resolved = self.resolve(call, &reporter).await?;
            let from = describe(&resolved.location);
            let version = resolved.version.clone();
            reporter.during(version, from, self.fetch_resolved(call, resolved, &reporter)).await
        };
        fetched.await.map_err(|error| cannot_install(&reporter.dependency, error))
    }

    async fn resolve(&self, call: &Call, reporter: &Reporter) -> Result<Resolved, Diagnostic> {
        if let Some(resolver) = self.resolver {
            let request = ModuleRequest {
                key: call.key.clone(),
                package: call.source.package.to_string(),
                constraint: call.constraint.clone(),
            };
            let answer = resolver.resolve(&request).await;
            if let Some(location) = answer.map_err(|error| error.or_code(Code::Download))? {
                return resolved_by_host(call, location);
            }
        }
        let PackageAddr::Registry { host, path } = &call.source.package else {
            if call.constraint.is_some() {
                return Err(has_no_versions());
            }
            let source = ModuleSource { subfolder: String::new(), ..call.source.clone() };
            let location = Location::Elsewhere(source);
            return Ok(Resolved { location, named_by: NamedBy::Configuration, version: None });
        };
        self.network.restrictions.check_kind(SourceKind::Registry)?;
        let registry = Registry { network: self.network, host, path, reporter };
        let name = call.source.package.to_string();
        let versions = self.versions.get(&name, registry.versions()).await?;
        let version = registry::select(&versions, call.constraint.as_deref())?;
        let location =
            self.locations.get(&format!("{name} {version}"), registry.location(&version)).await?;
        Ok(Resolved { location, named_by: NamedBy::Server, version: Some(version.to_string()) })
    }

    async fn fetch_resolved(
        &self,
        call: &Call,
        resolved: Resolved,
        reporter: &Reporter,
    ) -> Result<Fetched, Diagnostic> {
        let package = self.dir.join(if call.key.is_empty() { "root" } else { &call.key });
        let (address, outer) = match &resolved.location {
            Location::Elsewhere(source) => (source.package.to_string(), source.subfolder.as_str()),
            Location::Own(request) => (request.url.to_string(), ""),
        };
        let first_fetch = async {
            match &resolved.location {
                Location::Elsewhere(_) => {
                    self.fetch_url(&address, resolved.named_by, &package, reporter).await?;
                }
                Location::Own(request) => {
                    let file = self.download(request, reporter).await?;
                    self.unpack(Archive::by_content(&file), file, &package).await?;
                }
            }
            Ok(package.clone())
        };
        // Who named it is part of the key, since it decides what is allowed.
        let memo_key = format!("{} {address}", resolved.named_by as u8);
        let original = self.packages.get(&memo_key, first_fetch).await?;
        let pattern = join_subfolders(outer, &call.source.subfolder)?;
        let version = resolved.version;
        let finish = move || {
            if original != package {
                duplicate(&original, &package)
                    .map_err(|error| disk::cannot_write(&package, &error))?;
            }
            let subfolder = tree::find_subfolder(&package, &pattern)?;
            Ok(Fetched { package, subfolder, version })
        };
        self.job.blocking(finish).await
    }

    /// Follows pointers to a package. A subfolder that one of them names becomes the package's root.
    async fn fetch_url(
        &self,
        url: &str,
        mut named_by: NamedBy,
        into: &Path,
        reporter: &Reporter,
    ) -> Result<(), Diagnostic> {
        let mut address = Address::parse(url)?;
        let mut subfolder = String::new();
        for _ in 0..=MAX_POINTERS {
            if named_by != NamedBy::Host {
                self.network.restrictions.check_kind(address.kind())?;
            }
            if named_by == NamedBy::Server && address.kind() == SourceKind::File {
                return Err(Code::Forbidden.error("A server may not point to a local path"));
            }
            let Some(pointed) = self.fetch_address(address, into, reporter).await? else {
                let into = into.to_owned();
                return self.job.blocking(move || narrow(&into, &subfolder)).await;
            };
            address = Address::parse(&pointed.package.to_string())?;
            subfolder = join_subfolders(&pointed.subfolder, &subfolder)?;
            named_by = NamedBy::Server;
        }
        Err(Code::LimitExceeded
            .error(format!("Its address points on more than {MAX_POINTERS} times")))
    }

    /// Fetches a package, or gives the address that a pointer names.
    async fn fetch_address(
        &self,
        address: Address,
        into: &Path,
        reporter: &Reporter,
    ) -> Result<Option<ModuleSource>, Diagnostic> {
        let unreadable = |path: &Path, error| {
            Code::Io
                .error(format!("Cannot read {}", path.display()))
                .with_detail(format!("{error}."))
        };
        match address {
            Address::Pointer(url) => {
                return registry::follow_pointer(self.network, url, reporter).await.map(Some);
            }
            Address::Git(url) => git::fetch(self.network, url, into).await?,
            Address::Http(url, archive) => {
                let authorization = netrc_authorization(&self.network.config.env, &url)?;
                let file =
                    self.download(&Request::authorized(url, authorization), reporter).await?;
                self.unpack(archive, file, into).await?;
            }
            Address::Oci(url) => {
                let (request, sha256) = self.find_in_oci(url, reporter).await?;
                let file = self.download(&request, reporter).await?;
                self.unpack(Archive::zip_with_sha256(&sha256)?, file, into).await?;
            }
            #[cfg(feature = "s3")]
            Address::S3(url, archive) => {
                let file = self.download_from_s3(url, reporter).await?;
                self.unpack(archive, file, into).await?;
            }
            Address::File(path, archive) => {
                let file = File::open(&path).map_err(|error| unreadable(&path, error))?;
                self.unpack(archive, file, into).await?;
            }
            Address::Folder(path) => {
                fs::read_dir(&path).map_err(|error| unreadable(&path, error))?;
                std::os::unix::fs::symlink(path, into)
                    .map_err(|error| disk::cannot_write(into, &error))?;
            }
        }
        Ok(None)
    }

    async fn find_in_oci(
        &self,
        mut url: Url,
        reporter: &Reporter,
    ) -> Result<(Request, String), Diagnostic> {
        let tag = take_parameter(&mut url, "tag");
        let digest = take_parameter(&mut url, "digest");
        if url.query().is_some() || (tag.is_some() && digest.is_some()) {
            return Err(Code::InvalidConfig.error("An OCI address takes only a tag or a digest"));
        }
        if digest.as_ref().is_some_and(|digest| !digest.contains(':')) {
            return Err(Code::InvalidConfig.error("Its digest must start with \"sha256:\""));
        }
        let reference = tag.or(digest).unwrap_or_else(|| "latest".to_owned());
        let address = format!("{}{}", authority(&url), url.path());
        let mut repository = Repository::new(self.network, &address, reporter)?;
        match repository.manifest(&reference, "application/vnd.opentofu.modulepkg").await? {
            Some(manifest) => repository.archive(&manifest),
            None => Err(Code::Download.error(format!("{address} has nothing named {reference}"))),
        }
    }

    async fn download(&self, request: &Request, reporter: &Reporter) -> Result<File, Diagnostic> {
        self.network.http().await?.download(request, None, self.dir, reporter).await
    }

    #[cfg(feature = "s3")]
    async fn download_from_s3(&self, url: Url, reporter: &Reporter) -> Result<File, Diagnostic> {
        use crate::install::download::event::InstallEvent;
        use std::io::Write;

        let bytes = super::s3::download(self.network, url).await?;
        let received = bytes.len() as u64;
        reporter.send(InstallEvent::Progress { received, total: Some(received) });
        let dir = self.dir.to_owned();
        let save = move || {
            let unwritable = |error| disk::cannot_write(&dir, &error);
            let mut file = tempfile::tempfile_in(&dir).map_err(unwritable)?;
            file.write_all(&bytes).map_err(unwritable)?;
            Ok(file)
        };
        self.job.blocking(save).await
    }

    async fn unpack(&self, archive: Archive, file: File, into: &Path) -> Result<(), Diagnostic> {
        let into = into.to_owned();
        let stop = self.job.stop.clone();
        self.job.blocking(move || archive.unpack(&file, &into, &stop)).await
    }
}

fn resolved_by_host(call: &Call, location: ModuleLocation) -> Result<Resolved, Diagnostic> {
    let ModuleLocation { source, version } = location;
    if let Some(version) = &version {
        version.parse::<Version>().map_err(|why| Code::InvalidOption.error(why))?;
    }
    if let Some(constraint) = &call.constraint {
        let is_met = match &version {
            Some(version) => version::meets(version, constraint).map_err(invalid_constraint)?,
            None => false,
        };
        if !is_met {
            let summary = format!("The resolver gave no version that meets {constraint:?}");
            return Err(Code::Download.error(summary));
        }
    }
    let location = Location::Elsewhere(ModuleSource::parse(&source)?);
    Ok(Resolved { location, named_by: NamedBy::Host, version })
}

/// An address without its secrets.
fn describe(location: &Location) -> String {
    let source = match location {
        Location::Elsewhere(source) => source.package.to_string(),
        Location::Own(request) => return shown(&request.url),
    };
    let Ok(url) = Url::parse(split_getter(&source).1) else { return "an invalid address".into() };
    let mut parameters = url.query_pairs();
    match parameters.find(|(name, _)| ["ref", "tag", "digest"].contains(&&**name)) {
        Some((_, reference)) => format!("{} at {reference}", shown(&url)),
        None => shown(&url),
    }
}

fn duplicate(original: &Path, copy: &Path) -> std::io::Result<()> {
    match fs::read_link(original) {
        Ok(target) => std::os::unix::fs::symlink(target, copy),
        Err(_) => tree::copy(original, copy),
    }
}

/// Replaces a package by one of its folders.
fn narrow(package: &Path, pattern: &str) -> Result<(), Diagnostic> {
    let subfolder = tree::find_subfolder(package, pattern)?;
    if subfolder.as_os_str().is_empty() {
        return Ok(());
    }
    let part = package.with_added_extension("~part");
    tree::copy(&package.join(subfolder), &part)
        .and_then(|()| disk::replace(&part, package))
        .map_err(|error| disk::cannot_write(package, &error))
}
