//! The network mirror protocol, from both sides: asking a mirror, and writing the indexes of one.

use super::release::Release;
use crate::Stop;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::install::download::event::Reporter;
use crate::install::download::net::{Answer, Network, Request};
use crate::install::method::HashTrust;
use crate::install::{hash, lock};
use crate::provider::plugin::write_atomically;
use crate::version::Version;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// `index.json`.
#[derive(Deserialize, Serialize)]
struct Index {
    versions: BTreeMap<String, serde_json::Value>,
}

/// `VERSION.json`, by platform.
#[derive(Default, Deserialize, Serialize)]
struct Archives {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize, Serialize)]
struct Archive {
    hashes: Option<Vec<String>>,
    url: String,
}

pub(super) struct NetworkMirror<'a> {
    pub network: &'a Network,
    pub url: &'a str,
    pub source: &'a ProviderSource,
    pub reporter: &'a Reporter,
}

impl NetworkMirror<'_> {
    async fn get(&self, file: &str) -> Result<Option<Answer>, Diagnostic> {
        let base = match Url::parse(self.url) {
            Ok(url) if url.scheme() == "https" => url,
            _ => {
                return Err(Code::InvalidSettings.error("A network mirror must be at an https URL"));
            }
        };
        let path = [self.source.host(), self.source.namespace(), self.source.name(), file];
        self.network.service_at(base).await?.get(&path, self.reporter).await
    }

    pub async fn versions(&self) -> Result<Vec<String>, Diagnostic> {
        let Some(answer) = self.get("index.json").await? else { return Ok(Vec::new()) };
        Ok(answer.json::<Index>()?.versions.into_keys().collect())
    }

    pub async fn release(
        &self,
        version: &Version,
        platform: &str,
        trust: HashTrust,
    ) -> Result<Option<Release>, Diagnostic> {
        let Some(answer) = self.get(&format!("{version}.json")).await? else { return Ok(None) };
        let Archives { archives } = answer.json()?;
        let Some(archive) = archives.get(platform) else { return Ok(None) };
        let request = Request::new(answer.link(&archive.url)?);
        let mut release = Release::new(request, archive.hashes.clone().unwrap_or_default());
        if trust == HashTrust::All {
            let hashes = archives.into_values().flat_map(|archive| archive.hashes).flatten();
            release.vouched.extend(hashes.filter(|hash| lock::is_hash(hash)));
        }
        Ok(Some(release))
    }
}

pub(super) fn archive_name(source: &ProviderSource, version: &Version, platform: &str) -> String {
    format!("terraform-provider-{}_{version}_{platform}.zip", source.name())
}

/// Lists every archive in a provider's folder of a mirror, also those of earlier runs.
pub(super) fn write_indexes(dir: &Path, source: &ProviderSource, stop: &Stop) -> io::Result<()> {
    let start = format!("terraform-provider-{}_", source.name());
    let mut versions = BTreeMap::<String, Archives>::new();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let middle = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(".zip"));
        let Some((version, platform)) = middle.and_then(|middle| middle.split_once('_')) else {
            continue;
        };
        let file = File::open(dir.join(&name))?;
        let [content, _] = hash::of_archive_content(&file, stop)?;
        let archive = Archive { hashes: Some(vec![content]), url: name.clone() };
        versions
            .entry(version.to_owned())
            .or_default()
            .archives
            .insert(platform.to_owned(), archive);
    }
    let mut index = Index { versions: BTreeMap::new() };
    for (version, archives) in versions {
        let text = serde_json::to_vec_pretty(&archives)?;
        write_atomically(&dir.join(format!("{version}.json")), &[&text])?;
        index.versions.insert(version, serde_json::json!({}));
    }
    write_atomically(&dir.join("index.json"), &[&serde_json::to_vec_pretty(&index)?])
}
