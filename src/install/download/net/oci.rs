//! Pulling from a repository of an OCI registry.

use super::network::Network;
use super::oci_credentials::{self, Credentials};
use super::request::{Answer, Request, authority, https_url};
use crate::diag::{Code, Diagnostic};
use crate::install::download::event::Reporter;
use crate::install::hash;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

const MANIFEST_TYPES: &str =
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json";
const MAX_PAGES: usize = 1000;

/// An index, which has `manifests`, or an image manifest, which has `layers`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::install::download) struct Manifest {
    artifact_type: Option<String>,
    pub manifests: Option<Vec<Descriptor>>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::install::download) struct Descriptor {
    media_type: String,
    pub artifact_type: Option<String>,
    pub digest: String,
    pub platform: Option<Platform>,
}

#[derive(Deserialize)]
pub(in crate::install::download) struct Platform {
    pub os: String,
    pub architecture: String,
}

pub(in crate::install::download) struct Repository<'a> {
    network: &'a Network,
    reporter: &'a Reporter,
    host: String,
    name: String,
    /// Ends with `/v2/NAME/`.
    base: Url,
    /// What the registry last accepted.
    authorization: Option<String>,
}

impl<'a> Repository<'a> {
    /// `address` is `HOST/NAME`.
    pub fn new(
        network: &'a Network,
        address: &str,
        reporter: &'a Reporter,
    ) -> Result<Self, Diagnostic> {
        let (host, name) = address.split_once('/').unwrap_or((address, ""));
        if !name.split('/').all(is_name) {
            return Err(Code::InvalidConfig.error(format!("{address:?} is not an OCI repository")));
        }
        let mut base = https_url(if host == "docker.io" { "registry-1.docker.io" } else { host })?;
        base.set_path(&format!("/v2/{name}/"));
        let host = host.to_lowercase();
        Ok(Self { network, reporter, host, name: name.to_owned(), base, authorization: None })
    }

    /// Empty if there is no such repository.
    pub async fn tags(&mut self) -> Result<Vec<String>, Diagnostic> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }

        let mut tags = Vec::new();
        let mut url = self.url("tags/list");
        for _ in 0..MAX_PAGES {
            let Some(answer) = self.get(url, None).await? else { return Ok(tags) };
            tags.extend(answer.json::<Page>()?.tags.unwrap_or_default());
            let link =
                answer.header("link").and_then(|link| link.strip_prefix('<')?.split_once('>'));
            let Some((next, _)) = link else { return Ok(tags) };
            url = answer.link(next)?;
            if url.origin() != self.base.origin() {
                return Err(answer.invalid("Its next page is on another host."));
            }
        }
        Err(Code::LimitExceeded.error(format!("The tags of {} never end", self.name)))
    }

    /// The manifest that a tag or a digest names, which must be of this type of artifact.
    pub async fn manifest(
        &mut self,
        reference: &str,
        artifact_type: &str,
    ) -> Result<Option<Manifest>, Diagnostic> {
        let digest = if reference.contains(':') { Some(sha256_of(reference)?) } else { None };
        if digest.is_none() && !is_name(reference) {
            return Err(Code::InvalidConfig.error(format!("{reference:?} is not an OCI tag")));
        }
        let url = self.url(&format!("manifests/{reference}"));
        let Some(answer) = self.get(url, Some(MANIFEST_TYPES)).await? else { return Ok(None) };
        if digest.is_some_and(|digest| digest != hash::hex(&Sha256::digest(&answer.body))) {
            let summary = format!("The manifest {reference} does not have that digest");
            return Err(Code::Verification.error(summary));
        }
        let manifest: Manifest = answer.json()?;
        if manifest.artifact_type.as_deref() != Some(artifact_type) {
            return Err(answer.invalid(&format!("Its artifactType is not {artifact_type}.")));
        }
        Ok(Some(manifest))
    }

    /// The request for a manifest's one zip archive, and the SHA-256 that this must have.
    pub fn archive(&self, manifest: &Manifest) -> Result<(Request, String), Diagnostic> {
        let layers = manifest.layers.iter().flatten();
        let zips: Vec<_> = layers.filter(|layer| layer.media_type == "archive/zip").collect();
        let [layer] = zips[..] else {
            let summary = format!("The manifest has {} archive/zip layers, not one", zips.len());
            return Err(Code::Download.error(summary));
        };
        let sha256 = sha256_of(&layer.digest)?.to_owned();
        let url = self.url(&format!("blobs/{}", layer.digest));
        Ok((Request::authorized(url, self.authorization.clone()), sha256))
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url
    }

    async fn get(
        &mut self,
        url: Url,
        accept: Option<&'static str>,
    ) -> Result<Option<Answer>, Diagnostic> {
        let http = self.network.http().await?;
        let mut request =
            Request { accept, ..Request::authorized(url, self.authorization.clone()) };
        let answer = http.fetch(&request, self.reporter).await?;
        // A host that the registry has redirected to may not ask for the registry's credentials.
        if answer.status != StatusCode::UNAUTHORIZED || answer.url.origin() != self.base.origin() {
            return answer.found();
        }
        self.authorization = self.answer_challenge(&answer).await?;
        request.authorization.clone_from(&self.authorization);
        http.fetch(&request, self.reporter).await?.found()
    }

    async fn answer_challenge(&self, refusal: &Answer) -> Result<Option<String>, Diagnostic> {
        let credentials =
            oci_credentials::find(&self.network.config, &self.host, &self.name).await?;
        let challenge = refusal.header("www-authenticate").unwrap_or_default();
        let (scheme, parameters) = challenge.split_once(' ').unwrap_or((challenge, ""));
        if !scheme.eq_ignore_ascii_case("bearer") {
            let Some(Credentials::Basic(header)) = credentials else { return Ok(None) };
            return Ok(Some(header));
        }
        let parameters = challenge_parameters(parameters);
        let mut realm = refusal.link(parameters.get("realm").unwrap_or(&""))?;
        if realm.scheme() != "https" {
            let detail = format!("It asks to log in at {} without TLS.", authority(&realm));
            return Err(refusal.invalid(&detail));
        }
        if let Some(service) = parameters.get("service") {
            realm.query_pairs_mut().append_pair("service", service);
        }
        realm.query_pairs_mut().append_pair("scope", &format!("repository:{}:pull", self.name));
        let token = match credentials {
            None => self.token(Request::new(realm)).await?,
            Some(Credentials::Basic(header)) => {
                self.token(Request::authorized(realm, Some(header))).await?
            }
            Some(Credentials::OAuth { access_token: Some(token), .. }) => token,
            Some(Credentials::OAuth { refresh_token, .. }) => {
                self.token(refresh_request(realm, &refresh_token)).await?
            }
        };
        Ok(Some(format!("Bearer {token}")))
    }

    async fn token(&self, request: Request) -> Result<String, Diagnostic> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }

        let answer =
            self.network.http().await?.fetch(&request, self.reporter).await?.successful()?;
        let grant: Grant = answer.json()?;
        grant.access_token.or(grant.token).ok_or_else(|| answer.invalid("It has no token."))
    }
}

/// Moves the realm's query into a form, where the token stays out of logs.
fn refresh_request(mut realm: Url, refresh_token: &str) -> Request {
    let grant = [
        ("grant_type", "refresh_token"),
        ("client_id", "opgraph"),
        ("refresh_token", refresh_token),
    ];
    realm.query_pairs_mut().extend_pairs(grant);
    let form = realm.query().map(str::to_owned);
    realm.set_query(None);
    Request { form, ..Request::new(realm) }
}

/// `a="b",c=d` by name.
fn challenge_parameters(mut text: &str) -> BTreeMap<String, &str> {
    let mut parameters = BTreeMap::new();
    while let Some((name, rest)) = text.split_once('=') {
        let (value, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        parameters.insert(name.trim_matches([',', ' ']).to_lowercase(), value);
        text = rest;
    }
    parameters
}

/// Whether it is a tag, or one part of a repository's name, and so safe in a path.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn sha256_of(digest: &str) -> Result<&str, Diagnostic> {
    match digest.strip_prefix("sha256:") {
        Some(hex) if hash::is_sha256(hex) => Ok(hex),
        _ => Err(Code::Unsupported.error(format!("{digest:?} is not a SHA-256 digest"))),
    }
}
