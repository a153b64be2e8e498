//! Configurations from folders, on disk or in memory.

use super::assemble::{CallSite, Folders, assemble};
use super::confined::is_local_source;
use super::installed::Manifest;
use super::installed::source::ModuleSource;
use super::{
    Config, Expr, LoadOptions, Module, ModuleNode, Snapshot, decode, files, variable_files,
};
use crate::addr::ModuleAddr;
use crate::diag::{Code, Diagnostic, Diagnostics, Source};
use crate::eval::Environment;
use crate::files::{ReadError, clean};
use crate::syntax::read_source;
use crate::value::Type;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

impl LoadOptions {
    /// Loads the modules in `given`, and from disk whatever else is needed.
    pub(super) fn load(&self, root: &Path, given: Snapshot) -> Result<Config, Diagnostics> {
        let env = self.environment(root);
        self.assemble(root, &env, given, &mut Recorded { env: &env, options: self, manifest: None })
    }

    /// Loads a folder, asking `packages` in place of the manifest.
    #[cfg(feature = "download")]
    pub(crate) fn load_through(
        &self,
        root: &Path,
        packages: &mut dyn Packages,
    ) -> Result<Config, Diagnostics> {
        self.assemble(root, &self.environment(root), Snapshot::default(), packages)
    }

    fn assemble(
        &self,
        root: &Path,
        env: &Environment,
        given: Snapshot,
        packages: &mut dyn Packages,
    ) -> Result<Config, Diagnostics> {
        let addresses = BTreeMap::new();
        let mut loader = Loader { root, env, options: self, given, packages, addresses };
        assemble(&mut loader, &self.variables, self.workspace.as_deref(), &self.access, env)
    }

    /// The configuration files of a folder, which is relative to the root module's.
    fn read_folder(
        &self,
        env: &Environment,
        folder: &str,
    ) -> Result<Vec<Arc<Source>>, Diagnostics> {
        let is_root = folder == Snapshot::ROOT;
        let dir = env.base_dir.join(folder);
        let shown = if is_root { &env.base_dir } else { Path::new(folder) }.display();
        let names = files::configuration_files(&env.files, &dir)
            .map_err(|error| unreadable_folder(&shown, &error))?;
        if names.is_empty() && is_root && !self.allow_empty {
            let detail =
                format!("The folder {shown} has no .tf, .tofu, .tf.json or .tofu.json file.");
            return Err(Code::InvalidConfig
                .error("No configuration files")
                .with_detail(detail)
                .into());
        }
        let mut sources = Vec::new();
        let mut errors = Diagnostics::new();
        for name in names {
            let shown = if is_root { name.clone() } else { format!("{folder}/{name}") };
            match read_source(&env.files, &dir.join(name), env.limits.file_size) {
                Ok(text) => sources.push(Source::new(shown, text)),
                Err(error) => errors.push(error.diagnostic(shown)),
            }
        }
        errors.or_ok(sources)
    }
}

fn unreadable_folder(folder: &dyn std::fmt::Display, error: &ReadError) -> Diagnostic {
    error.diagnostic(format_args!("the module folder {folder}"))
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
        let env = options.environment(dir);
        let mut files = options.read_folder(&env, Snapshot::ROOT)?;
        files.retain(|file| may_set_storage(file));
        let root = ModuleNode {
            path: ModuleAddr::ROOT,
            parent: None,
            children: Vec::new(),
            dir: Snapshot::ROOT.into(),
            module: Arc::new(decode::settings_only(&files, &env)?),
        };
        let snapshot = Snapshot { memory: options.memory(dir), ..Snapshot::default() };
        Ok(Self::new(vec![root], snapshot, options.access.clone(), Diagnostics::new()))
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

/// Where the modules that are not local are found. A key is a path of calls, such as "network.subnets".
pub(crate) trait Packages {
    /// The folder of a call whose source is not local. After an error the other calls are still followed.
    fn folder(
        &mut self,
        key: &str,
        source: &str,
        version: Option<&str>,
    ) -> Result<String, Diagnostic>;

    /// Told of each local call, with the folder that it leads to once links are followed.
    fn note_local(&mut self, _key: &str, _source: &str, _folder: &str) {}
}

/// The modules that were installed earlier. Their manifest is read only if one is called.
struct Recorded<'a> {
    env: &'a Environment,
    options: &'a LoadOptions,
    manifest: Option<Manifest>,
}

impl Packages for Recorded<'_> {
    fn folder(
        &mut self,
        key: &str,
        source: &str,
        version: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let manifest = match &mut self.manifest {
            Some(manifest) => manifest,
            unread => {
                let data_dir = self.env.base_dir.join(self.options.data_dir_path());
                unread.insert(Manifest::read(&data_dir, self.env)?)
            }
        };
        Ok(manifest.folder(key, source, version)?.to_owned())
    }
}

struct Loader<'a> {
    /// As the host named it.
    root: &'a Path,
    env: &'a Environment,
    options: &'a LoadOptions,
    given: Snapshot,
    packages: &'a mut dyn Packages,
    /// Those of the calls that are not local, by key.
    addresses: BTreeMap<String, String>,
}

impl Folders for Loader<'_> {
    fn locate(&mut self, site: &CallSite<'_>) -> Result<String, Diagnostics> {
        if let Some(folder) = self.given.dirs.get(site.key) {
            return Ok(folder.clone());
        }
        let invalid =
            |detail| Code::InvalidConfig.error("Invalid module source").with_detail(detail);
        let source =
            text(&site.call.source_expr, "source", site)?.ok_or_else(|| invalid("It is null."))?;
        let version = match &site.call.version_expr {
            Some(expr) => text(expr, "version", site)?,
            None => None,
        };
        if !is_local_source(&source) {
            let address = ModuleSource::parse(&source)?.to_string();
            if let Some(confinement) = &self.options.access.confinement {
                confinement.check_module_source(&address)?;
            }
            self.addresses.insert(site.key.to_owned(), address);
            let folder = self.packages.folder(site.key, &source, version.as_deref());
            let folder = folder.map_err(|error| error.or_code(Code::ModuleNotInstalled))?;
            return Ok(clean(Path::new(&folder.replace('\\', "/"))).to_string_lossy().into_owned());
        }
        if version.is_some() {
            let detail = "A local module has no versions, so its call may not set \"version\".";
            return Err(invalid(detail).into());
        }
        let written = clean(&Path::new(site.caller_dir).join(source.replace('\\', "/")));
        let folder = files::without_links(&self.env.files, &self.env.base_dir, &written)
            .map_err(|error| unreadable_folder(&written.display(), &error))?;
        let folder = folder.to_string_lossy().into_owned();
        self.packages.note_local(site.key, &source, &folder);
        Ok(folder)
    }

    fn files(&mut self, folder: &str) -> Result<Vec<Arc<Source>>, Diagnostics> {
        match self.given.files.get(folder) {
            Some(files) => Ok(files.clone()),
            None => self.options.read_folder(self.env, folder),
        }
    }

    fn complete(&mut self, snapshot: &mut Snapshot, root: &Module) {
        snapshot.packages = Some(std::mem::take(&mut self.addresses));
        snapshot.memory = self.options.memory(self.root);
        if let Some(memory) = &mut snapshot.memory {
            variable_files::remove_ephemeral(&mut memory.files, root, self.env);
        }
    }
}

/// `None` if the value is null.
fn text(expr: &Expr, argument: &str, site: &CallSite<'_>) -> Result<Option<String>, Diagnostics> {
    let Ok(text) = site.caller.evaluate_unmarked(expr)?.convert(&Type::String) else {
        let detail = format!("\"{argument}\" must be a string.");
        return Err(Code::InvalidConfig
            .error("Unsuitable value")
            .with_detail(detail)
            .at(&expr.span)
            .into());
    };
    Ok(text.as_str().map(str::to_owned))
}
