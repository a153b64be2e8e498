//! What a host lets an installation reach.

use crate::diag::{Code, Diagnostic};
use reqwest::Url;

/// A kind of address that modules are fetched from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SourceKind {
    /// A module registry, which only points to an address of another kind.
    Registry,
    /// A git repository.
    Git,
    /// An archive at an HTTP URL, or a URL that points to another address.
    Http,
    /// An OCI repository.
    Oci,
    /// An absolute path or a `file:` URL. A git repository there needs [`SourceKind::Git`] too.
    File,
    /// An archive in S3, or on a server that speaks its protocol. It needs the feature `s3`.
    S3,
}

/// `None` allows all.
#[derive(Clone, Debug, Default)]
pub(super) struct Restrictions {
    pub hosts: Option<Vec<String>>,
    pub kinds: Option<Vec<SourceKind>>,
    #[cfg_attr(not(feature = "s3"), allow(dead_code, reason = "only S3 needs it"))]
    pub allows_instance_identity: bool,
}

impl Restrictions {
    pub fn check_kind(&self, kind: SourceKind) -> Result<(), Diagnostic> {
        if self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind)) {
            return Ok(());
        }
        Err(Code::Forbidden.error(format!("Module sources of the kind {kind:?} are not allowed")))
    }

    /// A `file:` URL names no host, and is judged as a kind.
    pub fn check_url(&self, url: &Url) -> Result<(), Diagnostic> {
        if url.scheme() == "file" {
            return self.check_kind(SourceKind::File);
        }
        let Some(patterns) = &self.hosts else { return Ok(()) };
        let host = url.host_str().unwrap_or_default().to_lowercase();
        let with_port = url.port_or_known_default().map(|port| format!("{host}:{port}"));
        let allows = |pattern: &String| {
            let name_matches = |name: &str| match pattern.strip_prefix("*.") {
                Some(domain) => name.ends_with(&format!(".{domain}")),
                None => name == pattern,
            };
            name_matches(&host) || with_port.as_deref().is_some_and(name_matches)
        };
        if patterns.iter().any(allows) {
            return Ok(());
        }
        Err(Code::Forbidden.error(format!("The host {} is not allowed", with_port.unwrap_or(host))))
    }
}
