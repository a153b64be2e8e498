//! The ways to install providers that a `provider_installation` block lists.

use super::cli_config::Table;
use super::literal::{self, invalid};
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::syntax::Expr;
use std::path::{Path, PathBuf};

/// One place that providers come from, and which of them do.
#[derive(Clone)]
pub(super) struct Method {
    pub origin: Origin,
    /// Empty means every provider.
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

/// `retries` is how often a package's download is tried again, in place of the usual number.
#[derive(Clone)]
#[cfg_attr(not(feature = "download"), allow(dead_code))]
pub(super) enum Origin {
    Folder(PathBuf),
    /// The registry that each provider's own address names.
    Registry {
        retries: Option<u32>,
    },
    NetworkMirror {
        url: String,
        retries: Option<u32>,
        trust: HashTrust,
    },
    OciMirror {
        template: Expr,
    },
}

/// Which of a network mirror's hashes go into the lock file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HashTrust {
    Checked,
    All,
}

impl Method {
    pub fn for_all(origin: Origin) -> Self {
        Self { origin, include: Vec::new(), exclude: Vec::new() }
    }

    /// A relative path starts from `root`.
    pub fn decode(
        kind: &str,
        block: Table<'_>,
        root: &Path,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let retries = block.number("download_retry_count")?;
        let (origin, settings): (Origin, &[&str]) = match kind {
            "filesystem_mirror" => {
                (Origin::Folder(root.join(literal::string(block.required("path")?)?)), &["path"])
            }
            "direct" => (Origin::Registry { retries }, &["download_retry_count"]),
            "network_mirror" => {
                let url = literal::string(block.required("url")?)?.to_owned();
                let trusts_all = block.flag("trust_all_hashes")? == Some(true);
                let trust = if trusts_all { HashTrust::All } else { HashTrust::Checked };
                let settings = &["url", "download_retry_count", "trust_all_hashes"];
                (Origin::NetworkMirror { url, retries, trust }, settings)
            }
            "oci_mirror" => {
                let template = block.required("repository_template")?.clone();
                (Origin::OciMirror { template }, &["repository_template"])
            }
            _ => {
                let detail = format!("{kind:?} is not a way to install providers.");
                return Err(invalid(block.span, detail));
            }
        };
        for (name, value) in block.entries() {
            let mut known = settings.iter().chain(&["include", "exclude"]);
            if !known.any(|setting| setting.eq_ignore_ascii_case(name)) {
                let summary = format!("A {kind} block has no setting {name:?}");
                warnings.push(Code::InvalidSettings.warning(summary).at(&value.span));
            }
        }
        Ok(Self {
            origin,
            include: patterns(block, "include")?,
            exclude: patterns(block, "exclude")?,
        })
    }

    pub fn offers(&self, source: &ProviderSource) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(source));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

fn patterns(block: Table<'_>, setting: &str) -> Result<Vec<Pattern>, Diagnostic> {
    let mut patterns = Vec::new();
    for expr in block.list(setting)? {
        let Some(pattern) = Pattern::parse(literal::string(expr)?) else {
            let detail = "A pattern looks like \"example.com/*/*\" or \"hashicorp/aws\".";
            return Err(invalid(&expr.span, detail));
        };
        patterns.push(pattern);
    }
    Ok(patterns)
}

/// A provider's full name, of which the last parts may be `*`.
#[derive(Clone)]
struct Pattern([String; 3]);

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts = match *text.split('/').collect::<Vec<_>>() {
            [namespace, name] => [ProviderSource::DEFAULT_HOST, namespace, name],
            [host, namespace, name] => [host, namespace, name],
            _ => return None,
        };
        let mut wild = parts.iter().skip_while(|part| !part.is_empty() && !part.contains('*'));
        if wild.all(|part| *part == "*") { Some(Self(parts.map(str::to_owned))) } else { None }
    }

    fn matches(&self, source: &ProviderSource) -> bool {
        let parts = [source.host(), source.namespace(), source.name()];
        self.0.iter().zip(parts).all(|(wanted, part)| wanted == "*" || wanted == part)
    }
}
