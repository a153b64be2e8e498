//! Finding and parsing the files of OpenTofu's CLI configuration.

mod dialect;
mod table;

pub(super) use table::Table;

use super::environment::Environment;
use super::literal;
use crate::diag::{Code, Diagnostic, Diagnostics, Source};
use crate::limits::Limits;
use crate::syntax::json;
use crate::syntax::{Expr, ExprKind};
use std::path::PathBuf;

/// The block that every command needs, for its `dev_overrides`.
pub(super) const INSTALLATION: &str = "provider_installation";

/// A user's settings: the environment, and the files that it leads to.
#[derive(Default)]
pub(super) struct CliConfig {
    pub env: Environment,
    /// An object for each file, in the order in which they were read.
    files: Vec<Expr>,
    /// What whoever installs should know of.
    pub warnings: Diagnostics,
}

impl CliConfig {
    pub fn read(env: Environment) -> Result<Self, Diagnostic> {
        let mut files = Vec::new();
        let mut warnings = Diagnostics::new();
        let named = env.path("TF_CLI_CONFIG_FILE").or_else(|| env.path("TERRAFORM_CONFIG"));
        for path in named.map_or_else(|| usual_files(&env), |path| vec![path]) {
            let Some(text) = literal::read(&path)? else {
                let detail = format!("{} does not exist.", path.display());
                warnings
                    .push(Code::Io.warning("No CLI configuration was read").with_detail(detail));
                continue;
            };
            let is_needed = text.contains(INSTALLATION);
            match parse(path.display().to_string(), text) {
                Ok(file) => files.push(file),
                Err(error) if is_needed => return Err(error),
                // A fault among, say, the credentials is no reason to refuse a plan.
                Err(error) => warnings.push(error.into_warning()),
            }
        }
        Ok(Self { env, files, warnings })
    }

    /// The top level of each file.
    pub fn files(&self) -> impl Iterator<Item = Table<'_>> {
        self.files.iter().flat_map(Table::all_in).flatten()
    }

    /// The blocks of one kind, from all files.
    pub fn blocks(&self, kind: &str) -> Result<Vec<Table<'_>>, Diagnostic> {
        let mut blocks = Vec::new();
        for file in self.files() {
            blocks.extend(file.blocks(kind)?);
        }
        Ok(blocks)
    }

    /// The blocks of a kind that has one label, each after its label.
    #[cfg(feature = "download")]
    pub fn labelled_blocks(&self, kind: &str) -> Result<Vec<(&str, Table<'_>)>, Diagnostic> {
        let mut blocks = Vec::new();
        for (label, value) in self.blocks(kind)?.into_iter().flat_map(Table::entries) {
            blocks.extend(Table::all_in(value)?.into_iter().map(|block| (label, block)));
        }
        Ok(blocks)
    }

    /// The block of a kind of which there may be only one.
    pub fn only_block(&self, kind: &str) -> Result<Option<Table<'_>>, Diagnostic> {
        match self.blocks(kind)?[..] {
            [] => Ok(None),
            [block] => Ok(Some(block)),
            [first, second, ..] => {
                let detail =
                    format!("Only one {kind} block is allowed, and {} has one.", first.span);
                Err(literal::invalid(second.span, detail))
            }
        }
    }
}

fn usual_files(env: &Environment) -> Vec<PathBuf> {
    let first_present = |places: &[(&str, &str)]| {
        let mut paths = places.iter().filter_map(|(variable, rest)| env.under(variable, rest));
        paths.find(|path| path.exists())
    };
    let main = first_present(&[
        ("HOME", ".tofurc"),
        ("HOME", ".terraformrc"),
        ("XDG_CONFIG_HOME", "opentofu/tofurc"),
    ]);
    let mut further = Vec::new();
    if let Some(dir) = first_present(&[("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")]) {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if [".tfrc", ".tfrc.json"].iter().any(|end| name.to_string_lossy().ends_with(end)) {
                further.push(entry.path());
            }
        }
    }
    further.sort();
    main.into_iter().chain(further).collect()
}

fn parse(name: String, text: String) -> Result<Expr, Diagnostic> {
    // The file may hold registry tokens, so messages do not quote it.
    let source = Source::secret(name, text);
    if !source.text.trim_start().starts_with('{') {
        return dialect::parse(&source);
    }
    let body = json::parse_body(&source, &Limits::default())?;
    let entries = body.arguments.into_iter().map(|argument| {
        let name = ExprKind::Literal((&*argument.name).into());
        (Expr { kind: name, span: argument.name_span }, argument.expr)
    });
    Ok(Expr { kind: ExprKind::Object(entries.collect()), span: body.span })
}
