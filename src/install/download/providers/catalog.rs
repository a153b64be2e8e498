//! What all the places that one provider may come from have of it.

use super::network_mirror::NetworkMirror;
use super::oci_mirror;
use super::registry::Registry;
use super::release::Release;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::install::download::event::Reporter;
use crate::install::download::job::cannot_install;
use crate::install::download::net::{Network, Repository, shown};
use crate::install::method::Origin;
use crate::install::mirror;
use crate::install::requirement::Requirement;
use crate::install::sources::Sources;
use crate::syntax::Expr;
use crate::version::Version;
use reqwest::Url;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Where a package is.
pub(super) enum Package {
    /// An archive or a folder.
    Local(PathBuf),
    Remote(Box<Release>),
}

pub(super) struct Catalog<'a> {
    network: &'a Network,
    requirement: &'a Requirement,
    reporter: &'a Reporter,
    origins: Vec<&'a Origin>,
    pub warnings: Diagnostics,
}

impl<'a> Catalog<'a> {
    pub fn new(
        network: &'a Network,
        sources: &'a Sources,
        requirement: &'a Requirement,
        reporter: &'a Reporter,
    ) -> Self {
        let origins = sources.origins(&requirement.source);
        Self { network, requirement, reporter, origins, warnings: Diagnostics::new() }
    }

    /// The pinned version, or else the newest allowed one that is anywhere, `installed` included.
    pub async fn select(
        &mut self,
        platform: &str,
        installed: Option<&Version>,
    ) -> Result<Version, Diagnostic> {
        if let Some(pinned) = self.requirement.pinned() {
            return Ok(pinned.clone());
        }
        let versions = self.versions(platform).await?;
        let selected = self.requirement.select(versions.iter().chain(installed));
        let selected = selected.ok_or_else(|| self.not_found(platform, &versions))?;
        if versions.is_empty() {
            self.warnings.push(self.requirement.not_upgraded());
        }
        Ok(selected)
    }

    /// The package at the first place that has it.
    pub async fn locate(
        &mut self,
        version: &Version,
        platform: &str,
    ) -> Result<Package, Diagnostic> {
        for origin in self.origins.clone() {
            match self.package_at(origin, version, platform).await {
                Ok(Some(package)) => return Ok(package),
                Ok(None) => {}
                Err(error) => self.pass_over(origin, error, platform)?,
            }
        }
        let versions = self.versions(platform).await?;
        if !versions.contains(version) {
            return Err(self.not_found(platform, &versions));
        }
        let summary = format!("Version {version} has no package for {platform}");
        Err(cannot_install(&self.reporter.dependency, Code::Download.error(summary)))
    }

    async fn versions(&mut self, platform: &str) -> Result<BTreeSet<Version>, Diagnostic> {
        let mut versions = BTreeSet::new();
        for origin in self.origins.clone() {
            match self.versions_at(origin, platform).await {
                Ok(listed) => versions.extend(listed.iter().filter_map(|text| text.parse().ok())),
                Err(error) => self.pass_over(origin, error, platform)?,
            }
        }
        Ok(versions)
    }

    /// Goes on without a server that cannot be reached, if a folder has a version that will do.
    fn pass_over(
        &mut self,
        origin: &Origin,
        error: Diagnostic,
        platform: &str,
    ) -> Result<(), Diagnostic> {
        let source = &self.requirement.source;
        let will_do = |origin: &&Origin| {
            let Origin::Folder(dir) = origin else { return false };
            let packages = mirror::search(dir, source, platform).unwrap_or_default();
            self.requirement.select(packages.keys()).is_some()
        };
        if error.code() != Code::Unreachable || !self.origins.iter().any(will_do) {
            return Err(cannot_install(&self.reporter.dependency, error));
        }
        let detail = format!("The provider {source} was looked for without it.");
        self.warnings.push(Code::Unreachable.warning(error.summary()).with_detail(detail));
        self.origins.retain(|other| !std::ptr::eq(*other, origin));
        Ok(())
    }

    async fn versions_at(
        &mut self,
        origin: &Origin,
        platform: &str,
    ) -> Result<Vec<String>, Diagnostic> {
        let source = &self.requirement.source;
        match origin {
            Origin::Folder(dir) => {
                Ok(mirror::search(dir, source, platform)?.keys().map(Version::to_string).collect())
            }
            Origin::Registry { .. } => {
                let (versions, warnings) = self.registry().versions().await?;
                for warning in warnings {
                    let summary = format!("The registry warns of the provider {source}");
                    self.warnings.push(Code::Deprecated.warning(summary).with_detail(warning));
                }
                Ok(versions)
            }
            Origin::NetworkMirror { url, .. } => self.network_mirror(url).versions().await,
            Origin::OciMirror { template } => {
                oci_mirror::versions(self.repository(template)?).await
            }
        }
    }

    async fn package_at(
        &self,
        origin: &Origin,
        version: &Version,
        platform: &str,
    ) -> Result<Option<Package>, Diagnostic> {
        let (release, retries) = match origin {
            Origin::Folder(dir) => {
                let mut packages = mirror::search(dir, &self.requirement.source, platform)?;
                return Ok(packages.remove(version).map(Package::Local));
            }
            Origin::Registry { retries } => {
                (self.registry().release(version, platform).await?, *retries)
            }
            Origin::NetworkMirror { url, retries, trust } => {
                (self.network_mirror(url).release(version, platform, *trust).await?, *retries)
            }
            Origin::OciMirror { template } => {
                (oci_mirror::release(self.repository(template)?, version, platform).await?, None)
            }
        };
        Ok(release.map(|release| Package::Remote(Box::new(Release { retries, ..release }))))
    }

    fn registry(&self) -> Registry<'a> {
        Registry {
            network: self.network,
            source: &self.requirement.source,
            reporter: self.reporter,
        }
    }

    fn network_mirror<'b>(&'b self, url: &'b str) -> NetworkMirror<'b> {
        let source = &self.requirement.source;
        NetworkMirror { network: self.network, url, source, reporter: self.reporter }
    }

    fn repository(&self, template: &Expr) -> Result<Repository<'a>, Diagnostic> {
        let address = oci_mirror::address(template, &self.requirement.source)?;
        Repository::new(self.network, &address, self.reporter)
    }

    fn not_found(&self, platform: &str, versions: &BTreeSet<Version>) -> Diagnostic {
        let source = &self.requirement.source;
        let place = |origin: &&Origin| match origin {
            Origin::Folder(dir) => dir.display().to_string(),
            Origin::Registry { .. } => format!("the registry {}", source.host()),
            Origin::NetworkMirror { url, .. } => {
                Url::parse(url).map(|url| shown(&url)).unwrap_or_default()
            }
            Origin::OciMirror { template } => {
                oci_mirror::address(template, source).unwrap_or_default()
            }
        };
        let places: Vec<String> = self.origins.iter().map(place).collect();
        self.requirement.not_found(platform, &places, versions)
    }
}
