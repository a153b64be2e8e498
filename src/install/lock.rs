//! The dependency lock file.

use super::literal::{self, invalid};
use crate::addr::ProviderSource;
use crate::config::syntax::parse_body;
use crate::config::{Block, Expr};
use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::limits::Limits;
use crate::version::{Constraints, Version};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

pub(super) const FILE_NAME: &str = ".terraform.lock.hcl";

/// What the file says of one provider.
#[derive(Clone, Debug)]
pub(super) struct Locked {
    pub version: Version,
    /// Only for readers: the configuration's own constraints are the ones that count.
    pub constraints: Constraints,
    pub hashes: BTreeSet<String>,
}

impl Locked {
    /// The hashes of one scheme: `h1:` for a package's content, `zh:` for its archive.
    pub fn hashes_of(&self, scheme: &str) -> impl Iterator<Item = &String> {
        self.hashes.iter().filter(move |hash| hash.starts_with(scheme))
    }

    /// Whether it has a hash that a package can be checked against.
    pub fn is_checkable(&self) -> bool {
        self.hashes_of("h1:").chain(self.hashes_of("zh:")).next().is_some()
    }
}

/// Displays as the file's text.
#[derive(Clone, Debug, Default)]
pub(super) struct LockFile(pub BTreeMap<ProviderSource, Locked>);

impl LockFile {
    /// A folder without the file has locked nothing.
    pub fn read(root: &Path) -> Result<Self, Diagnostics> {
        let Some(text) = literal::read(&root.join(FILE_NAME))? else { return Ok(Self::default()) };
        let body = parse_body(&Source::new(FILE_NAME, text), &Limits::default())?;
        if let Some(argument) = body.arguments.first() {
            return Err(
                invalid(&argument.name_span, "Only provider blocks are expected here.").into()
            );
        }
        let mut providers = BTreeMap::new();
        // OpenTofu reserves module blocks for later use.
        for block in body.blocks.iter().filter(|block| &*block.kind != "module") {
            let (source, locked) = provider(block)?;
            if providers.insert(source, locked).is_some() {
                return Err(invalid(&block.body.span, "This provider is locked twice.").into());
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
    let source =
        label.parse::<ProviderSource>().ok().filter(|source| source.to_string() == **label);
    let source = source.ok_or_else(|| {
        invalid(&body.span, "The label must be a provider's full name in lower case.")
    })?;
    literal::only_arguments(body, &["version", "constraints", "hashes"])?;
    let constraints =
        body.argument("constraints").map(|argument| parsed(&argument.expr)).transpose()?;
    let locked = Locked {
        version: parsed(literal::required(body, "version")?)?,
        constraints: constraints.unwrap_or_default(),
        hashes: literal::list(body, "hashes")?.iter().map(hash).collect::<Result<_, _>>()?,
    };
    Ok((source, locked))
}

fn parsed<T: std::str::FromStr<Err = String>>(expr: &Expr) -> Result<T, Diagnostic> {
    literal::string(expr)?.parse().map_err(|why| invalid(&expr.span, format!("{why}.")))
}

fn hash(expr: &Expr) -> Result<String, Diagnostic> {
    let text = literal::string(expr)?;
    // These characters can be written back without escapes.
    let is_plain =
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":+/=-_.".contains(&byte));
    if !is_plain || text.find(':').is_none_or(|at| at == 0) {
        return Err(invalid(&expr.span, "A hash is a scheme, such as \"h1:\", and a checksum."));
    }
    Ok(text.to_owned())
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
                hashes.iter().try_for_each(|hash| writeln!(f, "    \"{hash}\","))?;
                writeln!(f, "  ]")?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
