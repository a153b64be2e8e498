//! The module registry protocol, and URLs that point to other addresses.

use crate::config::installed::invalid_constraint;
use crate::config::installed::source::ModuleSource;
use crate::diag::{Code, Diagnostic};
use crate::install::download::event::Reporter;
use crate::install::download::net::{Answer, Network, Request, Service, netrc_authorization};
use crate::install::requirement::newest_few;
use crate::version::{self, Version};
use regex::Regex;
use reqwest::Url;
use serde::Deserialize;
use std::collections::BTreeSet;

const POINTER: &str = "x-terraform-get";

/// Where a registry says that a package is.
#[derive(Clone)]
pub(super) enum Location {
    Elsewhere(ModuleSource),
    /// An archive that the registry serves itself.
    Own(Box<Request>),
}

pub(super) struct Registry<'a> {
    pub network: &'a Network,
    pub host: &'a str,
    /// `NAMESPACE/NAME/SYSTEM`.
    pub path: &'a str,
    pub reporter: &'a Reporter,
}

impl Registry<'_> {
    async fn service(&self) -> Result<Service, Diagnostic> {
        let service = self.network.service(self.host, "modules.v1", self.reporter).await?;
        service
            .ok_or_else(|| Code::Download.error(format!("{} is not a module registry", self.host)))
    }

    async fn get(&self, rest: &[&str]) -> Result<Answer, Diagnostic> {
        let path: Vec<&str> = self.path.split('/').chain(rest.iter().copied()).collect();
        let answer = self.service().await?.get(&path, self.reporter).await?;
        answer.ok_or_else(|| {
            Code::Download.error(format!("{} has no module {}", self.host, self.path))
        })
    }

    pub async fn versions(&self) -> Result<BTreeSet<Version>, Diagnostic> {
        #[derive(Deserialize)]
        struct Listing {
            modules: Vec<Module>,
        }
        #[derive(Deserialize)]
        struct Module {
            versions: Option<Vec<Listed>>,
        }
        #[derive(Deserialize)]
        struct Listed {
            version: String,
        }

        let Listing { modules } = self.get(&["versions"]).await?.json()?;
        let listed = modules.into_iter().next().and_then(|module| module.versions);
        Ok(listed.into_iter().flatten().filter_map(|listed| listed.version.parse().ok()).collect())
    }

    pub async fn location(&self, version: &Version) -> Result<Location, Diagnostic> {
        #[derive(Default, Deserialize)]
        struct Download {
            location: Option<String>,
            use_registry_credentials: Option<bool>,
        }

        let answer = self.get(&[&version.to_string(), "download"]).await?;
        let header = answer.header(POINTER);
        let download: Download = match answer.json() {
            Err(_) if header.is_some() => Download::default(),
            parsed => parsed?,
        };
        let Some(location) = download.location.as_deref().or(header) else {
            return Err(answer.invalid("It names no location."));
        };
        let authorization = match download.use_registry_credentials {
            None => return pointed_to(&answer, location).map(Location::Elsewhere),
            Some(true) => self.service().await?.authorization,
            Some(false) => None,
        };
        Ok(Location::Own(Box::new(Request::authorized(answer.link(location)?, authorization))))
    }
}

/// The newest that is allowed.
pub(super) fn select(
    versions: &BTreeSet<Version>,
    constraint: Option<&str>,
) -> Result<Version, Diagnostic> {
    for candidate in versions.iter().rev() {
        if version::suits_module(candidate, constraint).map_err(invalid_constraint)? {
            return Ok(candidate.clone());
        }
    }
    let summary = match constraint {
        Some(constraint) => format!("No version of it meets {constraint:?}"),
        None => "It has no release".to_owned(),
    };
    let error = Code::Download.error(summary);
    if versions.is_empty() {
        return Err(error);
    }
    Err(error.with_detail(format!("Its registry has {}.", newest_few(versions))))
}

/// The address that a URL's answer names, in a header or in a `meta` tag.
pub(super) async fn follow_pointer(
    network: &Network,
    mut url: Url,
    reporter: &Reporter,
) -> Result<ModuleSource, Diagnostic> {
    url.query_pairs_mut().append_pair("terraform-get", "1");
    let authorization = netrc_authorization(&network.config.env, &url)?;
    let request = Request::authorized(url, authorization);
    let answer = network.http().await?.fetch(&request, reporter).await?.successful()?;
    let header = answer.header(POINTER).map(str::to_owned);
    let Some(location) = header.or_else(|| meta_content(&String::from_utf8_lossy(&answer.body)))
    else {
        return Err(answer.invalid(
            "It points to no module. If it is an archive, add ?archive=zip or ?archive=tar.gz.",
        ));
    };
    pointed_to(&answer, &location)
}

fn meta_content(page: &str) -> Option<String> {
    let tag = Regex::new(r#"(?i)<meta\s[^>]*\bname\s*=\s*["']?terraform-get["'\s>][^>]*"#).ok()?;
    let content = Regex::new(r#"(?i)\bcontent\s*=\s*(?:"([^"]*)"|'([^']*)')"#).ok()?;
    let (_, [location]) = content.captures(tag.find(page)?.as_str())?.extract();
    Some(location.replace("&amp;", "&"))
}

fn pointed_to(answer: &Answer, location: &str) -> Result<ModuleSource, Diagnostic> {
    if ["/", "./", "../"].iter().any(|start| location.starts_with(start)) {
        return ModuleSource::parse(answer.link(location)?.as_str());
    }
    ModuleSource::parse(location)
}
