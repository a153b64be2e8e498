//! What a host says about loading.

use super::{Access, Files, InMemory, Variables};
use crate::confinement::Confinement;
use crate::eval::Environment;
use crate::exec::Stop;
use crate::limits::Limits;
use std::path::{Path, PathBuf};

/// How [`Config::load_with`](crate::Config::load_with) reads a folder.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    data_dir: Option<PathBuf>,
    pub(crate) access: Access,
    pub(crate) files: Option<Files>,
    pub(crate) stop: Option<Stop>,
    pub(super) variables: Variables,
    pub(super) workspace: Option<String>,
    pub(super) allow_empty: bool,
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

    /// The bounds on nesting, file size, module depth and evaluation.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.access.limits = limits;
        self
    }

    /// Reads from these files and never from the disk. The folder to load is then a path among them, such
    /// as `"."`.
    ///
    /// The configuration keeps them for its file functions, and so does a saved plan. Only a `.tfvars` or
    /// `.tfvars.json` file that sets an ephemeral variable is left out.
    #[must_use]
    pub fn files(mut self, files: &Files) -> Self {
        self.files = Some(files.clone());
        self
    }

    /// Reads and accepts only what this allows. The configuration's `backend` and `encryption` blocks stay
    /// under it, but [an engine](crate::Engine::confine) must be given it too.
    #[must_use]
    pub fn confine(mut self, confinement: &Confinement) -> Self {
        self.access.confinement = Some(confinement.clone());
        self
    }

    /// Ends the evaluation that loading does, with [`Code::Stopped`](crate::diag::Code::Stopped), once this
    /// is requested.
    #[must_use]
    pub fn stop(mut self, stop: Stop) -> Self {
        self.stop = Some(stop);
        self
    }

    /// The values of root variables, for the `source` and `version` of modules that use them.
    #[must_use]
    pub fn variables(mut self, variables: Variables) -> Self {
        self.variables = variables;
        self
    }

    /// The value of `terraform.workspace` in the `source` and `version` of modules. Without it, such a use is
    /// an error.
    #[must_use]
    pub fn workspace(mut self, name: &str) -> Self {
        self.workspace = Some(name.to_owned());
        self
    }

    /// Whether a folder with no configuration files is an empty configuration, as it is for a destroy.
    /// By default it is an error, since planning it would delete everything.
    #[must_use]
    pub fn allow_empty(mut self, allow: bool) -> Self {
        self.allow_empty = allow;
        self
    }

    pub(crate) fn data_dir_path(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(".terraform"))
    }

    pub(super) fn memory(&self, root: &Path) -> Option<InMemory> {
        Some(InMemory { files: self.files.clone()?, root: root.to_owned() })
    }

    /// For one load of the root module in this folder.
    pub(crate) fn environment(&self, root: &Path) -> Environment {
        let env = self.access.environment(self.memory(root).as_ref(), root);
        Environment { stop: self.stop.clone(), ..env }
    }
}
