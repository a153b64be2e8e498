//! Configurations from folders on disk.

use super::assemble::{CallSite, Folders, assemble};
use super::installed::Manifest;
use super::{Config, Expr, ModuleNode, Snapshot, Variables, constant, decode, files};
use crate::addr::ModuleAddr;
use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::limits::Limits;
use crate::value::Type;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How [`Config::load_with`] reads a folder.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    data_dir: Option<PathBuf>,
    limits: Limits,
    variables: Variables,
    allow_empty: bool,
}

impl LoadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where `tofu init` keeps its files, relative to the root module's folder; `.terraform` by default.
    #[must_use]
    pub fn data_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(dir.into());
        self
    }

    /// The bounds on nesting, file size and module depth.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// The values of root variables, for the `source` and `version` of modules that use them.
    #[must_use]
    pub fn variables(mut self, variables: Variables) -> Self {
        self.variables = variables;
        self
    }

    /// Whether a folder with no configuration files is an empty configuration, as it is for a destroy.
    /// By default it is an error, since planning it would delete everything.
    #[must_use]
    pub fn allow_empty(mut self, allow: bool) -> Self {
        self.allow_empty = allow;
        self
    }

    /// Loads the modules in `given`, and from disk whatever else is needed.
    pub(super) fn load(&self, root: &Path, given: Snapshot) -> Result<Config, Diagnostics> {
        assemble(
            &mut Disk { root, options: self, given, manifest: None },
            &self.variables,
            &self.limits,
        )
    }
}

impl Config {
    /// Reads the `.tf`, `.tofu`, `.tf.json` and `.tofu.json` files of a folder, and the modules that they call.
    ///
    /// Local modules are read where they are. Others must have been installed by `tofu init` or `tofu get`.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        Self::load_with(dir, &LoadOptions::new())
    }

    /// The same as [`Config::load`], with options.
    pub fn load_with(dir: impl AsRef<Path>, options: &LoadOptions) -> Result<Self, Diagnostics> {
        options.load(dir.as_ref(), Snapshot::default())
    }

    /// Reads just enough of a folder to find its `backend` block. The result declares no resource, so it must
    /// never be planned.
    pub(crate) fn load_settings(dir: &Path, options: &LoadOptions) -> Result<Self, Diagnostics> {
        let options = &options.clone().allow_empty(true);
        let mut disk = Disk { root: dir, options, given: Snapshot::default(), manifest: None };
        let mut files = disk.files(Snapshot::ROOT)?;
        files.retain(|file| may_set_storage(file));
        let root = ModuleNode {
            path: ModuleAddr::ROOT,
            parent: None,
            children: Vec::new(),
            dir: Snapshot::ROOT.into(),
            module: Arc::new(decode::settings_only(&files, &options.limits)?),
        };
        Ok(Self::new(vec![root], Snapshot::default(), Diagnostics::new()))
    }
}

/// Whether a file has the words that it would take to say how the state is kept.
fn may_set_storage(file: &Source) -> bool {
    let has = |word: &str| {
        let continues_a_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
        file.text
            .match_indices(word)
            .any(|(at, _)| !file.text[at + word.len()..].starts_with(continues_a_name))
    };
    let may_hide_words = file.name.ends_with(".json") && file.text.contains("\\u");
    may_hide_words || (["backend", "cloud", "encryption"].into_iter().any(has) && has("terraform"))
}

struct Disk<'a> {
    root: &'a Path,
    options: &'a LoadOptions,
    given: Snapshot,
    manifest: Option<Manifest>,
}

impl Folders for Disk<'_> {
    fn locate(&mut self, site: &CallSite<'_>) -> Result<String, Diagnostic> {
        if let Some(folder) = self.given.dirs.get(site.key) {
            return Ok(folder.clone());
        }
        let invalid = |detail| Diagnostic::error("Invalid module source").with_detail(detail);
        let source =
            text(&site.call.source_expr, "source", site)?.ok_or_else(|| invalid("It is null."))?;
        let version = site
            .call
            .version_expr
            .as_ref()
            .map(|expr| text(expr, "version", site))
            .transpose()?
            .flatten();
        if ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix)) {
            return match version {
                Some(_) => Err(invalid(
                    "A local module has no versions, so its call may not set \"version\".",
                )),
                None => Ok(cleaned(&format!("{}/{source}", site.caller_dir))),
            };
        }
        let manifest = match &mut self.manifest {
            Some(manifest) => manifest,
            unread => {
                let data_dir = self.options.data_dir.as_deref().unwrap_or(Path::new(".terraform"));
                unread.insert(Manifest::read(&self.root.join(data_dir), &self.options.limits)?)
            }
        };
        manifest.folder(site.key, &source, version.as_deref()).map(cleaned)
    }

    fn files(&mut self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        if let Some(files) = self.given.files.get(folder) {
            return Ok(files.clone());
        }
        let is_root = folder == Snapshot::ROOT;
        let dir = self.root.join(folder);
        let shown = if is_root { self.root } else { Path::new(folder) }.display();
        let names = configuration_files(&dir).map_err(|error| {
            Diagnostic::error(format!("Cannot read the module folder {shown}"))
                .with_detail(format!("{error}."))
        })?;
        if names.is_empty() && is_root && !self.options.allow_empty {
            let detail =
                format!("The folder {shown} has no .tf, .tofu, .tf.json or .tofu.json file.");
            return Err(Diagnostic::error("No configuration files").with_detail(detail).into());
        }
        let (mut sources, mut errors) = (Vec::new(), Diagnostics::new());
        for name in names {
            let shown = if is_root { name.clone() } else { format!("{folder}/{name}") };
            match files::read(&dir.join(name), &shown, &self.options.limits) {
                Ok(text) => sources.push(Source::new(shown, text)),
                Err(error) => errors.push(error),
            }
        }
        errors.or_ok(sources)
    }
}

/// `None` if the value is null.
fn text(expr: &Expr, argument: &str, site: &CallSite<'_>) -> Result<Option<String>, Diagnostic> {
    let text = constant::evaluate_in(expr, argument, site.caller)?.convert(&Type::String).map_err(
        |_| {
            Diagnostic::error("Unsuitable value")
                .with_detail(format!("\"{argument}\" must be a string."))
                .at(&expr.span)
        },
    )?;
    Ok(text.as_str().map(str::to_owned))
}

/// A `.tofu` file hides the `.tf` file of the same name, and likewise for their JSON forms.
fn configuration_files(dir: &Path) -> std::io::Result<Vec<String>> {
    let names = files::list(dir, |name| {
        [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|end| name.ends_with(end))
    })?;
    let is_hidden = |name: &str| {
        let twin = |(tf, tofu)| Some(format!("{}{tofu}", name.strip_suffix(tf)?));
        let twin = [(".tf", ".tofu"), (".tf.json", ".tofu.json")].into_iter().find_map(twin);
        twin.is_some_and(|twin| names.binary_search(&twin).is_ok())
    };
    Ok(names.iter().filter(|name| !is_hidden(name)).cloned().collect())
}

/// The path with forward slashes, and without the `.` and `..` that can be left out.
fn cleaned(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (path.starts_with('/'), parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => Snapshot::ROOT.into(),
        (false, false) => parts.join("/"),
    }
}
