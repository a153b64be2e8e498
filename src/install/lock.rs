//! The dependency lock file.

use super::literal::{self, invalid};
use crate::addr::ProviderSource;
use crate::diag::{Code, Diagnostic, Source};
use crate::limits::Limits;
use crate::syntax::parse_body;
use crate::syntax::{Block, Expr};
use crate::version::{Constraints, Version};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

pub(super) const FILE_NAME: &str = ".terraform.lock.hcl";

/// What an installation may do to the lock file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LockMode {
    /// Keeps the locked versions, and records providers and hashes that are new.
    #[default]
    Keep,
    /// Selects the newest allowed version of everything.
    Upgrade,
    /// Changes nothing, and fails if other providers are required.
    ReadOnly,
}

/// What the file says of one provider.
#[derive(Clone, Debug)]
pub(super) struct Locked {
    pub version: Version,
    /// Only for readers: the configuration's own constraints are the ones that count.
    pub constraints: Constraints,
    pub hashes: BTreeSet<String>,
}

impl Locked {
    /// Whether it has a hash of a scheme: `h1:` for a package's content, `zh:` for its archive.
    pub fn has_scheme(&self, scheme: &str) -> bool {
        self.hashes.iter().any(|hash| hash.starts_with(scheme))
    }

    /// Whether it has a hash that a package can be checked against.
    pub fn is_checkable(&self) -> bool {
        self.has_scheme("h1:") || self.has_scheme("zh:")
    }
}

/// Displays as the file's text.
#[derive(Clone, Debug, Default)]
pub(super) struct LockFile(pub BTreeMap<ProviderSource, Locked>);

impl LockFile {
    /// A folder without the file has locked nothing.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let Some(text) = literal::read(&root.join(FILE_NAME))? else { return Ok(Self::default()) };
        let body =
            parse_body(&Source::new(FILE_NAME, text), &Limits::default()).map_err(|errors| {
                let first = errors.into_iter().next();
                first.unwrap_or_else(|| Code::Syntax.error(format!("Cannot read {FILE_NAME}")))
            })?;
        if let Some(argument) = body.arguments.first() {
            return Err(invalid(&argument.name_span, "Only provider blocks are expected here."));
        }
        let mut providers = BTreeMap::new();
        // OpenTofu reserves module blocks for later use.
        for block in body.blocks.iter().filter(|block| &*block.kind != "module") {
            let (source, locked) = provider(block)?;
            if providers.insert(source, locked).is_some() {
                return Err(invalid(&block.body.span, "This provider is locked twice."));
            }
        }
        Ok(Self(providers))
    }

    /// Whether both lock the same packages. A change of constraints alone is no reason to write the file.
    pub fn selects_the_same_as(&self, other: &Self) -> bool {
        let same = |(a, b): (&Locked, &Locked)| a.version == b.version && a.hashes == b.hashes;
        self.0.keys().eq(other.0.keys()) && self.0.values().zip(other.0.values()).all(same)
    }
}

fn provider(block: &Block) -> Result<(ProviderSource, Locked), Diagnostic> {
    let body = &block.body;
    let ("provider", [label]) = (&*block.kind, block.labels.as_slice()) else {
        return Err(invalid(
            &body.span,
            "Only provider blocks, with one label, are expected here.",
        ));
    };
    let source = match label.parse::<ProviderSource>() {
        Ok(source) if source.to_string() == **label => source,
        _ => {
            let detail = "The label must be a provider's full name in lower case.";
            return Err(invalid(&body.span, detail));
        }
    };
    if let Some(nested) = body.blocks.first() {
        return Err(invalid(&nested.body.span, format!("{:?} is not expected here.", nested.kind)));
    }
    let mut version = None;
    let mut constraints = Constraints::default();
    let mut hashes = BTreeSet::new();
    for argument in &body.arguments {
        let expr = &argument.expr;
        match &*argument.name {
            "version" => version = Some(parsed(expr)?),
            "constraints" => constraints = parsed(expr)?,
            "hashes" => {
                hashes = literal::list(Some(expr))?.iter().map(hash).collect::<Result<_, _>>()?
            }
            name => {
                return Err(invalid(
                    &argument.name_span,
                    format!("{name:?} is not expected here."),
                ));
            }
        }
    }
    let version =
        version.ok_or_else(|| invalid(&body.span, "The argument \"version\" is required."))?;
    Ok((source, Locked { version, constraints, hashes }))
}

fn parsed<T: std::str::FromStr<Err = String>>(expr: &Expr) -> Result<T, Diagnostic> {
    literal::string(expr)?.parse().map_err(|why| invalid(&expr.span, format!("{why}.")))
}

fn hash(expr: &Expr) -> Result<String, Diagnostic> {
    let text = literal::string(expr)?;
    if !is_hash(text) {
        return Err(invalid(&expr.span, "A hash is a scheme, such as \"h1:\", and a checksum."));
    }
    Ok(text.to_owned())
}

/// Whether the text has a scheme, and only characters that can be written without escapes.
pub(super) fn is_hash(text: &str) -> bool {
    text.find(':').is_some_and(|at| at > 0)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":+/=-_.".contains(&byte))
}

impl fmt::Display for LockFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The heading is part of the format: with another, the two tools would keep undoing each other.
        writeln!(f, "# This file is maintained automatically by \"tofu init\".")?;
        writeln!(f, "# Manual edits may be lost in future updates.")?;
        for (source, Locked { version, constraints, hashes }) in &self.0 {
            writeln!(f, "\nprovider \"{source}\" {{")?;
            match constraints.to_string().as_str() {
                "" => writeln!(f, "  version = \"{version}\"")?,
                text => writeln!(f, "  version     = \"{version}\"\n  constraints = \"{text}\"")?,
            }
            if !hashes.is_empty() {
                writeln!(f, "  hashes = [")?;
                for hash in hashes {
                    writeln!(f, "    \"{hash}\",")?;
                }
                writeln!(f, "  ]")?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
