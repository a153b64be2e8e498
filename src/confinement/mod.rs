//! What a host lets a configuration reach.

mod module_source;
mod remote_state;

use crate::addr::ProviderSource;
use crate::diag::Diagnostic;
use crate::files::{Fence, FileSystem};
use crate::value::Value;
use remote_state::RemoteState;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What a configuration that is not trusted may reach. It denies all that it has not been told to allow,
/// and is cheap to clone.
///
/// Give it to the [engine](crate::Engine::confine), and to the loader with `LoadOptions::confine`. What it
/// forbids is an error with [`Code::Confined`](crate::diag::Code::Confined), which
/// `try` and `can` do not catch.
///
/// It governs only what opgraph itself does. A plugin is a program with the host's rights, and so is
/// whatever a provisioner runs. To bound evaluation, set
/// [`Limits::evaluation_steps`](crate::Limits::evaluation_steps).
///
/// ```
/// use opgraph::{Confinement, Engine};
///
/// let confinement = Confinement::new()
///     .allow_folder("/srv/tenants/acme")
///     .allow_provider("hashicorp/aws".parse()?);
/// let engine = Engine::new().base_dir("/srv/tenants/acme").confine(&confinement);
/// # Ok::<(), opgraph::diag::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Confinement(Arc<Allowed>);

#[derive(Clone, Debug, Default)]
struct Allowed {
    folders: Vec<PathBuf>,
    provisioners: bool,
    providers: BTreeSet<ProviderSource>,
    module_sources: Vec<String>,
    remote_states: Vec<RemoteState>,
}

impl Confinement {
    /// Allows only the built-in provider's `terraform_data` and functions.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, change: impl FnOnce(&mut Allowed)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Lets the loader and the file functions read this folder and all below it, but follow no link that
    /// leads out. A relative path starts from the process's current folder.
    ///
    /// Links in `dir` itself are followed, so the configuration's author must not be able to make them.
    pub fn allow_folder(self, dir: impl Into<PathBuf>) -> Self {
        self.with(|allowed| allowed.folders.push(dir.into()))
    }

    /// Lets provisioners run. They can do all that the host can, whatever the other rules say.
    pub fn allow_provisioners(self) -> Self {
        self.with(|allowed| allowed.provisioners = true)
    }

    /// Lets a configuration or a state use this provider, be it a plugin or a registered one.
    pub fn allow_provider(self, source: ProviderSource) -> Self {
        self.with(|allowed| _ = allowed.providers.insert(source))
    }

    /// Lets modules come from this address, or from any below it. Local modules need only their folder.
    ///
    /// Addresses are compared in their full form, such as `registry.opentofu.org/acme` or
    /// `git::https://github.com/acme`. A query, such as `?ref=v1`, may follow unless this has one.
    pub fn allow_module_source(self, address: &str) -> Self {
        self.with(|allowed| allowed.module_sources.push(address.to_owned()))
    }

    /// Lets `terraform_remote_state` read one state. Its `backend`, `config` and `workspace` must be just
    /// these, because any further setting could name a file, a server or a program.
    ///
    /// `config` is an object, or null for no settings. The first workspace is called `default`.
    pub fn allow_remote_state(
        self,
        backend: &str,
        config: impl Into<Value>,
        workspace: &str,
    ) -> Self {
        let state = RemoteState::new(backend, &config.into(), workspace);
        self.with(|allowed| allowed.remote_states.push(state))
    }

    /// The disk, for a configuration whose paths start from `base_dir`.
    pub(crate) fn disk(&self, base_dir: &Path) -> FileSystem {
        FileSystem::Fenced(Arc::new(Fence::new(&self.0.folders, base_dir)))
    }

    pub(crate) fn check_provisioner(&self) -> Result<(), Diagnostic> {
        if self.0.provisioners {
            return Ok(());
        }
        Err(Diagnostic::refusal("provisioners", "No provisioner may run."))
    }

    pub(crate) fn check_provider(&self, source: &ProviderSource) -> Result<(), Diagnostic> {
        if *source == ProviderSource::builtin() || self.0.providers.contains(source) {
            return Ok(());
        }
        Err(Diagnostic::refusal(
            "providers",
            format!("{source} is not among those that are allowed."),
        ))
    }

    /// Takes an address in its full form. That can hold credentials, so the error does not repeat it.
    pub(crate) fn check_module_source(&self, address: &str) -> Result<(), Diagnostic> {
        if self.0.module_sources.iter().any(|above| module_source::is_within(address, above)) {
            return Ok(());
        }
        Err(Diagnostic::refusal(
            "module sources",
            "This address is not among those that are allowed.",
        ))
    }

    /// Takes the arguments of a `terraform_remote_state`. What is unknown in them passes for now.
    pub(crate) fn check_remote_state(&self, arguments: &Value) -> Result<(), Diagnostic> {
        if self.0.remote_states.iter().any(|state| state.may_be(arguments)) {
            return Ok(());
        }
        let detail = "No state with just this backend, config and workspace may be read.";
        Err(Diagnostic::refusal("remote states", detail))
    }
}
