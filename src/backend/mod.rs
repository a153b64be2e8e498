//! Backends: the stores that a `backend` block names, one for each workspace.

mod block;
mod local;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "s3")]
mod s3;
mod settings;
#[cfg(any(feature = "postgres", feature = "s3"))]
mod tls;

pub use block::BackendBlock;

use crate::addr::ResourceMode;
use crate::config::{Config, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::StartRequest;
use crate::state::{
    self, LockInfo, State, Store, StoreCall, StoreError, StoreSession, Stored, blocking,
};
use crate::value::{Type, Value};
use settings::Settings;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The workspace that every backend has.
const DEFAULT_WORKSPACE: &str = "default";

/// One kind of backend, configured.
trait Workspaces: Send + Sync {
    fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, StoreError>;
    /// In any order, with or without the default one.
    fn list(&self) -> StoreCall<'_, Vec<String>>;
    /// Called with the workspace locked.
    fn delete<'a>(&'a self, workspace: &'a str) -> StoreCall<'a, ()>;
}

/// Where a configuration keeps its states: `local`, `pg` or `s3`, with OpenTofu's settings and layout.
///
/// Making one connects to nothing. Any other type, and any setting that is not supported, is an error.
///
/// # Cancel safety
///
/// Dropping a future leaves a workspace either as it was or as asked. In S3 it may leave its lock too.
#[derive(Clone)]
pub struct Backend {
    kind: Arc<str>,
    workspaces: Arc<dyn Workspaces>,
}

impl Backend {
    /// A backend from its type and an object of its settings, or null for none. Strings are accepted for
    /// booleans and numbers.
    ///
    /// Relative paths start from `base_dir`. Defaults and credentials come from `env`, and never from the
    /// process's own environment.
    pub fn new(
        kind: &str,
        settings: &Value,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostic> {
        Self::in_process(kind, settings, &StartRequest::new(base_dir, env))
    }

    fn in_process(
        kind: &str,
        settings: &Value,
        process: &StartRequest,
    ) -> Result<Self, Diagnostic> {
        let mut settings = Settings::new(kind, settings, process)?;
        let workspaces: Arc<dyn Workspaces> = match kind {
            "local" => Arc::new(local::Local::new(&mut settings)?),
            #[cfg(feature = "postgres")]
            "pg" => Arc::new(postgres::Postgres::new(&mut settings)?),
            #[cfg(feature = "s3")]
            "s3" => Arc::new(s3::S3::new(&mut settings)?),
            _ => return Err(unsupported(kind)),
        };
        settings.finish()?;
        Ok(Self { kind: kind.into(), workspaces })
    }

    /// The backend that a configuration's `backend` block names, or the local one if it has none.
    ///
    /// The block may refer to `variables`. To override its settings, use a [`BackendBlock`].
    pub fn from_config(
        config: &Config,
        variables: &Variables,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        Ok(match BackendBlock::of(config) {
            Some(block) => {
                block.backend(&block.settings(Some(variables), &base_dir)?, base_dir, env)?
            }
            None => Self::new("local", &Value::null(Type::Dynamic), base_dir, env)?,
        })
    }

    /// The backend's type, such as `local`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The store of one workspace, which need not exist yet. The first workspace is called `default`.
    pub fn store(&self, workspace: &str) -> Result<Arc<dyn Store>, Diagnostic> {
        let invalid = |why: &dyn fmt::Display| {
            Code::InvalidStateEdit
                .error("Invalid workspace name")
                .with_detail(format!("Cannot use {workspace:?}: {why}."))
        };
        if ["", ".", ".."].contains(&workspace)
            || workspace.contains(|c: char| c == '/' || c.is_control())
        {
            return Err(invalid(&"a name must be fit to be one part of a path"));
        }
        self.workspaces.store(workspace).map_err(|error| invalid(&error))
    }

    /// The names of the workspaces: `default`, and then the others in order.
    pub async fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let mut names = self
            .workspaces
            .list()
            .await
            .map_err(|error| self.failed("list the workspaces", &error))?;
        names.retain(|name| name != DEFAULT_WORKSPACE);
        names.sort();
        names.dedup();
        names.insert(0, DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    /// Makes a workspace with an empty state.
    pub async fn create_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        let store = self.store(name)?;
        if self.workspaces().await?.iter().any(|known| known == name) {
            return Err(Code::InvalidStateEdit.error(format!("Workspace {name:?} already exists")));
        }
        let created = async {
            let mut session = open(&*store, "workspace new").await?;
            let state = State::of_new_workspace();
            let written = match session.load().await {
                Ok(found) if found == Stored::default() => {
                    session.checkpoint(Some(state.to_tfstate().into()), bytes::Bytes::new()).await
                }
                found => found.map(drop),
            };
            written.and(session.close().await)
        };
        created
            .await
            .map_err(|error| self.failed(&format!("create the workspace {name:?}"), &error))
    }

    /// Deletes a workspace and its state, unless that has managed objects or pending operations.
    pub async fn delete_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        self.delete(name, Objects::MustBeGone).await
    }

    /// Deletes a workspace and its state, and so loses track of any objects in it.
    pub async fn force_delete_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        self.delete(name, Objects::AreAbandoned).await
    }

    async fn delete(&self, name: &str, objects: Objects) -> Result<(), Diagnostic> {
        let store = self.store(name)?;
        if name == DEFAULT_WORKSPACE {
            return Err(Code::InvalidStateEdit.error("The default workspace cannot be deleted"));
        }
        if !self.workspaces().await?.iter().any(|known| known == name) {
            return Err(Code::InvalidStateEdit.error(format!("Workspace {name:?} does not exist")));
        }
        let failed =
            |error: StoreError| self.failed(&format!("delete the workspace {name:?}"), &error);
        let session = open(&*store, "workspace delete").await.map_err(failed)?;
        let mut outcome = match objects {
            Objects::MustBeGone => check_unused(&*store, name).await,
            Objects::AreAbandoned => Ok(()),
        };
        if outcome.is_ok() {
            outcome = self.workspaces.delete(name).await.map_err(failed);
        }
        outcome.and(session.close().await.map_err(failed))
    }

    fn failed(&self, action: &str, error: &StoreError) -> Diagnostic {
        let code = if error.is_locked() { Code::StateLocked } else { Code::StateUnreadable };
        code.error(format!("Cannot {action}"))
            .with_detail(format!("In the {:?} backend, {error}.", self.kind))
    }
}

/// What deleting a workspace asks of the objects in it.
enum Objects {
    MustBeGone,
    AreAbandoned,
}

/// A session that holds the lock, if the store has one.
async fn open(
    store: &dyn Store,
    operation: &'static str,
) -> Result<Box<dyn StoreSession>, StoreError> {
    if !store.can_lock() {
        return store.open(None).await;
    }
    store.open(Some(blocking(|| LockInfo::new(operation)).await)).await
}

fn unsupported(kind: &str) -> Diagnostic {
    Code::Unsupported.error(format!("Unsupported backend {kind:?}")).with_detail(match kind {
        "pg" => "This build of opgraph was made without its \"postgres\" feature.",
        "s3" => "This build of opgraph was made without its \"s3\" feature.",
        _ => "State can be kept in the backends \"local\", \"pg\" and \"s3\".",
    })
}

async fn check_unused(store: &dyn Store, name: &str) -> Result<(), Diagnostic> {
    let (state, _) = state::read(store).await?;
    let objects =
        state.objects().filter(|(addr, _)| addr.instance.mode() == ResourceMode::Managed).count();
    match (objects, state.pending().count()) {
        (0, 0) => Ok(()),
        (objects, pending) => Err(Code::InvalidStateEdit.error(format!("Workspace {name:?} is not empty")).with_detail(format!(
            "Its state tracks {objects} object(s) and {pending} pending operation(s). Deleting it \
             would lose track of them."
        ))),
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// For `terraform_remote_state`: the store that a backend type, configuration and workspace name.
pub(crate) fn store_for(
    kind: &str,
    config: &Value,
    workspace: &str,
    run: &StartRequest,
) -> Result<Arc<dyn Store>, Diagnostic> {
    // Reading takes no lock, so a bucket that is locked through DynamoDB alone will do.
    let config = &if kind == "s3" { config.with("use_lockfile", true) } else { config.clone() };
    Backend::in_process(kind, config, run)?.store(workspace)
}
