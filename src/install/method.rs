//! The ways to install providers that a `provider_installation` block lists.

use super::cli_config::Table;
use super::literal::{self, invalid};
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Diagnostics};
use std::path::{Path, PathBuf};

/// One place that providers come from, and which of them do.
#[derive(Clone, Debug)]
pub(super) struct Method {
    pub origin: Origin,
    /// Empty means every provider.
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Folder(PathBuf),
    /// A registry, a network mirror or an OCI mirror.
    Remote,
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
        let (origin, settings): (Origin, &[&str]) = match kind {
            "filesystem_mirror" => {
                (Origin::Folder(root.join(literal::string(block.required("path")?)?)), &["path"])
            }
            "direct" => (Origin::Remote, &["download_retry_count"]),
            "network_mirror" => {
                (Origin::Remote, &["url", "download_retry_count", "trust_all_hashes"])
            }
            "oci_mirror" => (Origin::Remote, &["repository_template"]),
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
#[derive(Clone, Debug)]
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
