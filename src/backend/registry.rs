//! The kinds of backend that can be named.

use super::settings::{InstanceIdentity, Settings, Surroundings};
use super::{Backend, BackendBlock, Workspaces, local};
use crate::config::{Config, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::StartRequest;
use crate::value::{Type, Value};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Each built-in kind that is optional, and its feature.
const OPTIONAL: [(&str, &str); 5] =
    [("azurerm", "azurerm"), ("gcs", "gcs"), ("http", "http"), ("pg", "postgres"), ("s3", "s3")];

type Configure =
    dyn Fn(&Value, &StartRequest) -> Result<Arc<dyn Workspaces>, Diagnostic> + Send + Sync;

/// The kinds of backend that a `backend` block or `terraform_remote_state` may name: those that are built
/// in, and a host's own. Give it to [`Engine::backends`](crate::Engine::backends).
#[derive(Clone, Default)]
#[must_use]
pub struct Backends {
    registered: BTreeMap<String, Arc<Configure>>,
    #[cfg(feature = "encryption")]
    pub(super) key_providers: BTreeMap<String, Arc<super::encryption::ConfigureKeyProvider>>,
    instance_identity: InstanceIdentity,
}

impl Backends {
    /// The built-in kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind, ahead of any built-in one of that name. `configure` gets the settings, as an object or
    /// null, with the run's folder and environment. It should refuse the settings that it does not know,
    /// and connect to nothing.
    pub fn register<W: Workspaces>(
        mut self,
        kind: &str,
        configure: impl Fn(&Value, &StartRequest) -> Result<W, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        let configure = move |settings: &Value, process: &StartRequest| {
            Ok(Arc::new(configure(settings, process)?) as Arc<dyn Workspaces>)
        };
        self.registered.insert(kind.to_owned(), Arc::new(configure));
        self
    }

    /// Adds a type of `key_provider` block, ahead of any built-in one of that name. `configure` gets the
    /// block's arguments, as an object, with the run's folder and environment.
    #[cfg(feature = "encryption")]
    pub fn register_key_provider<K: super::KeyProvider>(
        mut self,
        kind: &str,
        configure: impl Fn(&Value, &StartRequest) -> Result<K, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        let configure = move |settings: &Value, process: &StartRequest| {
            Ok(Arc::new(configure(settings, process)?) as Arc<dyn super::KeyProvider>)
        };
        self.key_providers.insert(kind.to_owned(), Arc::new(configure));
        self
    }

    /// Lets a backend act as the machine that it runs on, by asking the cloud's metadata service, as
    /// OpenTofu does. Without this no setting or variable can make it, so a tenant cannot borrow its
    /// host's rights that way.
    pub fn allow_instance_identity(self) -> Self {
        Self { instance_identity: InstanceIdentity::Allowed, ..self }
    }

    /// As [`Backend::new`], with these kinds.
    pub fn open(
        &self,
        kind: &str,
        settings: &Value,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Backend, Diagnostic> {
        self.open_in(kind, settings, StartRequest::new(base_dir, env))
    }

    /// As [`BackendBlock::backend`], with these kinds.
    pub fn open_block(
        &self,
        block: &BackendBlock,
        settings: &Value,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Backend, Diagnostic> {
        check_may_choose(block.config()).map_err(|error| block.locate(error))?;
        self.open(block.kind(), settings, base_dir, env).map_err(|error| block.locate(error))
    }

    /// As [`Backend::from_config`], with these kinds.
    pub fn open_config(
        &self,
        config: &Config,
        variables: &Variables,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Backend, Diagnostics> {
        let Some(block) = BackendBlock::of(config) else {
            check_may_choose(config)?;
            return Ok(self.open("local", &Value::null(Type::Dynamic), base_dir, env)?);
        };
        let settings = block.settings(Some(variables), &base_dir)?;
        Ok(self.open_block(&block, &settings, base_dir, env)?)
    }

    pub(super) fn surroundings(&self, process: StartRequest) -> Surroundings {
        Surroundings { process, instance_identity: self.instance_identity }
    }

    /// Reads files.
    pub(super) fn open_in(
        &self,
        kind: &str,
        given: &Value,
        process: StartRequest,
    ) -> Result<Backend, Diagnostic> {
        let surroundings = self.surroundings(process);
        let mut settings = Settings::new(format!("the {kind:?} backend"), given, &surroundings)?;
        if let Some(configure) = self.registered.get(kind) {
            let workspaces = configure(&given.unmarked(), &surroundings.process)
                .map_err(|error| error.or_code(Code::InvalidBackend))?;
            return Ok(Backend::of(kind, workspaces, &surroundings.process));
        }
        let workspaces: Arc<dyn Workspaces> = match kind {
            #[cfg(feature = "azurerm")]
            "azurerm" => Arc::new(super::azure::Azure::new(&mut settings)?),
            #[cfg(feature = "gcs")]
            "gcs" => Arc::new(super::gcs::Gcs::new(&mut settings)?),
            #[cfg(feature = "http")]
            "http" => Arc::new(super::http::Http::new(&mut settings)?),
            "local" => Arc::new(local::Local::new(&mut settings)?),
            #[cfg(feature = "postgres")]
            "pg" => Arc::new(super::postgres::Postgres::new(&mut settings)?),
            #[cfg(feature = "s3")]
            "s3" => Arc::new(super::s3::S3::new(&mut settings)?),
            _ => return Err(self.unsupported(kind)),
        };
        settings.finish()?;
        Ok(Backend::of(kind, workspaces, &surroundings.process))
    }

    fn unsupported(&self, kind: &str) -> Diagnostic {
        let error = Code::Unsupported.error(format!("Unsupported backend {kind:?}"));
        if let Some((_, feature)) = OPTIONAL.iter().find(|(optional, _)| *optional == kind) {
            return error.with_detail(format!(
                "This build of opgraph was made without its {feature:?} feature."
            ));
        }
        let mut kinds = vec!["local"];
        kinds.extend(OPTIONAL.map(|(kind, _)| kind));
        kinds.extend(self.registered.keys().map(String::as_str));
        error.with_detail(format!("State can be kept in these backends: {}.", kinds.join(", ")))
    }
}

/// A backend's settings can name any file, server or program, and even the default file can be a link.
fn check_may_choose(config: &Config) -> Result<(), Diagnostic> {
    if config.access().confinement.is_none() {
        return Ok(());
    }
    let detail = "A confined configuration does not choose where its state is kept. Its host does.";
    Err(Diagnostic::refusal("stores", detail))
}

impl fmt::Debug for Backends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backends")
            .field("registered", &self.registered.keys())
            .field("instance_identity", &self.instance_identity)
            .finish_non_exhaustive()
    }
}
