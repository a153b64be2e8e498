//! The provider registry protocol.

use super::release::Release;
use super::signature;
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic};
use crate::install::download::event::Reporter;
use crate::install::download::net::{Answer, Network, Request, Service};
use crate::install::{hash, lock};
use crate::version::Version;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct VersionList {
    versions: Option<Vec<ListedVersion>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ListedVersion {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: String,
    signing_keys: Option<SigningKeys>,
    packages: Option<BTreeMap<String, Package>>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

#[derive(Deserialize)]
struct Package {
    hashes: Vec<String>,
    package_size: u64,
}

/// The registry that a provider's own address names.
pub(super) struct Registry<'a> {
    pub network: &'a Network,
    pub source: &'a ProviderSource,
    pub reporter: &'a Reporter,
}

impl Registry<'_> {
    async fn service(&self) -> Result<Option<Service>, Diagnostic> {
        self.network.service(self.source.host(), "providers.v1", self.reporter).await
    }

    /// The versions, and what the registry warns of.
    pub async fn versions(&self) -> Result<(Vec<String>, Vec<String>), Diagnostic> {
        let Some(service) = self.service().await? else { return Ok(Default::default()) };
        let path = [self.source.namespace(), self.source.name(), "versions"];
        let Some(answer) = service.get(&path, self.reporter).await? else {
            return Ok(Default::default());
        };
        let list: VersionList = answer.json()?;
        let versions = list.versions.into_iter().flatten().map(|listed| listed.version);
        Ok((versions.collect(), list.warnings.unwrap_or_default()))
    }

    /// The release, once its checksum has been found in a list whose signature holds.
    pub async fn release(
        &self,
        version: &Version,
        platform: &str,
    ) -> Result<Option<Release>, Diagnostic> {
        let Some(service) = self.service().await? else { return Ok(None) };
        let (os, arch) = platform.split_once('_').unwrap_or_default();
        let version = version.to_string();
        let path = [self.source.namespace(), self.source.name(), &version, "download", os, arch];
        let Some(answer) = service.get(&path, self.reporter).await? else { return Ok(None) };
        let download: Download = answer.json()?;
        if (&*download.os, &*download.arch) != (os, arch) {
            return Err(answer.invalid("It is about another platform."));
        }
        check_protocols(&download, &version)?;
        let own = format!("zh:{}", download.shasum.to_lowercase());
        let mut release = Release::new(Request::new(answer.link(&download.download_url)?), [own]);

        let (sums, signature) = futures::try_join!(
            self.file(&answer, &download.shasums_url),
            self.file(&answer, &download.shasums_signature_url),
        )?;
        self.check_signature(&download, &sums, &signature, &mut release)?;
        read_sums(&download, &sums, &mut release)?;
        self.read_packages(&download, platform, &mut release)?;
        Ok(Some(release))
    }

    /// These files are often on another host, so the token does not go with them.
    async fn file(&self, answer: &Answer, link: &str) -> Result<Vec<u8>, Diagnostic> {
        let request = Request::new(answer.link(link)?);
        Ok(self.network.http().await?.fetch(&request, self.reporter).await?.successful()?.body)
    }

    fn is_enforced(&self, variable: &str) -> bool {
        self.network.config.env.text(variable) == Some("true")
    }

    /// Many providers in the public registry have no key, so there its own word is taken.
    fn is_trusted_unsigned(&self) -> bool {
        self.source.host() == ProviderSource::DEFAULT_HOST
            && !self.is_enforced("OPENTOFU_ENFORCE_GPG_VALIDATION")
    }

    fn check_signature(
        &self,
        download: &Download,
        sums: &[u8],
        signature: &[u8],
        release: &mut Release,
    ) -> Result<(), Diagnostic> {
        let keys = download.signing_keys.iter().flat_map(|keys| &keys.gpg_public_keys).flatten();
        let keys: Vec<&str> = keys.map(|key| key.ascii_armor.as_str()).collect();
        if keys.is_empty() {
            if self.is_trusted_unsigned() {
                return Ok(());
            }
            return Err(
                Code::Verification.error("Its registry lists no key that it is signed with")
            );
        }
        let signer = signature::verify(sums, signature, &keys)?;
        if signer.has_expired {
            let summary = format!("The key that signed the provider {} has expired", self.source);
            if self.is_enforced("OPENTOFU_ENFORCE_GPG_EXPIRATION") {
                return Err(Code::Verification.error(summary));
            }
            let detail = format!("The signature by {} is otherwise right.", signer.key_id);
            release.warnings.push(Code::Verification.warning(summary).with_detail(detail));
        }
        release.signed_by = Some(signer.key_id);
        Ok(())
    }

    /// The registry's own list of every platform's hashes, which is not signed.
    fn read_packages(
        &self,
        download: &Download,
        platform: &str,
        release: &mut Release,
    ) -> Result<(), Diagnostic> {
        let Some(packages) = &download.packages else { return Ok(()) };
        if packages.is_empty() {
            return Ok(());
        }
        match packages.get(platform) {
            Some(own) if own.hashes.iter().any(|hash| release.expected.contains(hash)) => {
                release.size = Some(own.package_size);
            }
            _ => {
                let summary = "Its registry's list of packages has another checksum for it";
                return Err(Code::Verification.error(summary));
            }
        }
        if self.is_trusted_unsigned() {
            let hashes = packages.values().flat_map(|package| &package.hashes);
            release.vouched.extend(hashes.filter(|hash| lock::is_hash(hash)).cloned());
        }
        Ok(())
    }
}

fn check_protocols(download: &Download, version: &str) -> Result<(), Diagnostic> {
    let protocols = download.protocols.as_deref().unwrap_or_default();
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    if protocols.is_empty() || protocols.iter().any(is_spoken) {
        return Ok(());
    }
    Err(Code::Unsupported
        .error(format!("Version {version} speaks only plugin protocol {}", protocols.join(", ")))
        .with_detail("Protocols 5 and 6 are supported."))
}

/// Vouches for every hash in the signed list, which must have this package's.
fn read_sums(download: &Download, sums: &[u8], release: &mut Release) -> Result<(), Diagnostic> {
    let mut is_listed = false;
    for line in String::from_utf8_lossy(sums).lines() {
        let mut words = line.split_whitespace();
        let (Some(sum), Some(file)) = (words.next(), words.next()) else { continue };
        let sum = sum.to_lowercase();
        if hash::is_sha256(&sum) {
            is_listed |= file == download.filename && sum.eq_ignore_ascii_case(&download.shasum);
            release.vouched.insert(format!("zh:{sum}"));
        }
    }
    if is_listed {
        return Ok(());
    }
    let summary = format!("The checksum of {} is not in its list of checksums", download.filename);
    Err(Code::Verification.error(summary))
}
