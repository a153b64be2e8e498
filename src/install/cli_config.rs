//! The `provider_installation` block of OpenTofu's CLI configuration.

use super::literal::{self, invalid};
use super::sources::{Mirror, Pattern, Sources};
use crate::addr::ProviderSource;
use crate::config::syntax::parse_body;
use crate::config::{Argument, Body, Expr, ExprKind};
use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::limits::Limits;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const BLOCK: &str = "provider_installation";
const OVERRIDES: &str = "dev_overrides";

/// Where a user's files are, by the environment.
pub(super) struct Places<'a> {
    pub root: &'a Path,
    pub env: &'a BTreeMap<OsString, OsString>,
}

impl Places<'_> {
    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.env
            .get(OsStr::new(variable))
            .filter(|value| !value.is_empty())
            .map(|value| self.root.join(value))
    }

    fn under(&self, variable: &str, rest: &str) -> Option<PathBuf> {
        self.path(variable).map(|path| path.join(rest))
    }

    pub fn config_files(&self) -> Vec<PathBuf> {
        if let Some(chosen) =
            self.path("TF_CLI_CONFIG_FILE").or_else(|| self.path("TERRAFORM_CONFIG"))
        {
            return vec![chosen];
        }
        let first_present = |places: &[(&str, &str)]| {
            places
                .iter()
                .filter_map(|(variable, rest)| self.under(variable, rest))
                .find(|path| path.exists())
        };
        let main = first_present(&[
            ("HOME", ".tofurc"),
            ("HOME", ".terraformrc"),
            ("XDG_CONFIG_HOME", "opentofu/tofurc"),
        ]);
        let dir = first_present(&[("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")]);
        let entries = dir
            .into_iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let is_config = |path: &PathBuf| {
            [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end))
        };
        main.into_iter().chain(entries.filter(is_config)).collect()
    }

    /// The folders that serve as mirrors when no file says otherwise.
    pub fn implied_mirrors(&self) -> Vec<PathBuf> {
        let mut dirs = vec![self.root.join("terraform.d/plugins")];
        dirs.extend(self.under("HOME", ".terraform.d/plugins"));
        dirs.extend(self.under("XDG_DATA_HOME", "opentofu/plugins"));
        let own = self.path("XDG_DATA_HOME").or_else(|| self.under("HOME", ".local/share"));
        let shared = self.env.get(OsStr::new("XDG_DATA_DIRS")).filter(|value| !value.is_empty());
        let shared = std::env::split_paths(
            shared.map_or(OsStr::new("/usr/local/share:/usr/share"), |dirs| dirs),
        );
        dirs.extend(own.into_iter().chain(shared).map(|dir| dir.join("terraform/plugins")));
        dirs.retain(|dir| dir.is_dir());
        dirs
    }
}

/// The sources that a file sets, if it does. Relative paths start from `root`.
pub(super) fn read(file: &Path, root: &Path) -> Result<Option<Sources>, Diagnostics> {
    // The rest of such a file is not ours to judge, and may be in the older dialect of HCL.
    let Some(text) = literal::read(file)?.filter(|text| text.contains(BLOCK)) else {
        return Ok(None);
    };
    if text.trim_start().starts_with('{') {
        let detail = format!("{} is JSON. Write its {BLOCK} block in HCL instead.", file.display());
        return Err(Diagnostic::error("Unsupported CLI configuration").with_detail(detail).into());
    }
    // The file may hold registry tokens, so messages do not quote it.
    let source = Source::secret(file.display().to_string(), overrides_as_argument(&text));
    let body = parse_body(&source, &Limits::default())?;
    if let Some(argument) = body.argument(BLOCK) {
        return Err(invalid(
            &argument.name_span,
            format!("{BLOCK} must be a block, with no equals sign."),
        )
        .into());
    }
    let mut blocks = body.blocks.iter().filter(|block| &*block.kind == BLOCK);
    match (blocks.next(), blocks.next()) {
        (_, Some(second)) => {
            Err(invalid(&second.body.span, format!("Only one {BLOCK} block is allowed.")).into())
        }
        (first, None) => Ok(first.map(|block| installation(&block.body, root)).transpose()?),
    }
}

/// The older dialect lets `dev_overrides { "a/b" = "dir" }` quote its names, which now only an object may.
fn overrides_as_argument(text: &str) -> String {
    let mut parts = text.split(OVERRIDES);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, rest| {
        let equals = if rest.trim_start_matches([' ', '\t']).starts_with('{') { " =" } else { "" };
        done + OVERRIDES + equals + rest
    })
}

fn installation(body: &Body, root: &Path) -> Result<Sources, Diagnostic> {
    let mut sources = Sources::default();
    for argument in &body.arguments {
        sources.overrides = overrides(argument, root)?;
    }
    for block in &body.blocks {
        match &*block.kind {
            "filesystem_mirror" => sources.mirrors.push(mirror(&block.body, root)?),
            // These download. A provider that only they offer is reported as missing, with that reason.
            "direct" | "network_mirror" | "oci_mirror" => {}
            other => {
                return Err(invalid(
                    &block.body.span,
                    format!("{other:?} is not a way to install providers."),
                ));
            }
        }
    }
    Ok(sources)
}

fn overrides(
    argument: &Argument,
    root: &Path,
) -> Result<BTreeMap<ProviderSource, PathBuf>, Diagnostic> {
    let (OVERRIDES, ExprKind::Object(entries)) = (&*argument.name, &argument.expr.kind) else {
        return Err(invalid(
            &argument.name_span,
            format!("{:?} is not expected here.", argument.name),
        ));
    };
    let mut overrides = BTreeMap::new();
    for (name, dir) in entries {
        let source = literal::string(name)?
            .parse()
            .map_err(|_| invalid(&name.span, "This is not a provider's name."))?;
        overrides.insert(source, root.join(literal::string(dir)?));
    }
    Ok(overrides)
}

fn mirror(body: &Body, root: &Path) -> Result<Mirror, Diagnostic> {
    literal::only_arguments(body, &["path", "include", "exclude"])?;
    let patterns = |name| {
        let pattern = |expr: &Expr| {
            let wrong = || {
                invalid(
                    &expr.span,
                    "A pattern looks like \"example.com/*/*\" or \"hashicorp/aws\".",
                )
            };
            Pattern::parse(literal::string(expr)?).ok_or_else(wrong)
        };
        literal::list(body, name)?.iter().map(pattern).collect::<Result<_, _>>()
    };
    let dir = root.join(literal::string(literal::required(body, "path")?)?);
    Ok(Mirror { dir, include: patterns("include")?, exclude: patterns("exclude")? })
}
