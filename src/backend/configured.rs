//! A backend with its settings, and what can be done to its workspaces.

use super::workspaces::DEFAULT_WORKSPACE;
use super::{Backends, Workspaces};
use crate::addr::ResourceMode;
use crate::config::{Config, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::StartRequest;
use crate::state::{
    self, Codec, LockInfo, State, Store, StoreError, StoreSession, Stored, blocking,
};
use crate::value::Value;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Where a configuration keeps its states: `local`, `pg`, `s3`, `gcs`, `azurerm` or `http`, with
/// OpenTofu's settings and layout.
///
/// Making one connects to nothing. Any other type, and any setting that is not supported, is an error.
///
/// # Cancel safety
///
/// Dropping a future leaves a workspace either as it was or as asked. On a server it may leave its lock too.
#[derive(Clone)]
pub struct Backend {
    kind: Arc<str>,
    workspaces: Arc<dyn Workspaces>,
    pub(super) base_dir: Arc<Path>,
    #[cfg(feature = "encryption")]
    encryption: super::Encryption,
}

impl Backend {
    /// A backend from its type and an object of its settings, or null for none. Strings are accepted for
    /// booleans and numbers.
    ///
    /// Relative paths start from `base_dir`. Defaults and credentials come from `env`, and never from the
    /// process's own environment. For a kind of your own, or the machine's identity, use [`Backends`].
    pub fn new(
        kind: &str,
        settings: &Value,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostic> {
        Backends::new().open(kind, settings, base_dir, env)
    }

    pub(super) fn of(kind: &str, workspaces: Arc<dyn Workspaces>, process: &StartRequest) -> Self {
        Self {
            kind: kind.into(),
            workspaces,
            base_dir: process.base_dir().into(),
            #[cfg(feature = "encryption")]
            encryption: super::Encryption::default(),
        }
    }

    /// Encrypts the states of the workspaces that this value makes or copies, and decrypts those that it
    /// looks into. An engine on one of its stores needs [`Engine::encryption`](crate::Engine::encryption) too.
    #[cfg(feature = "encryption")]
    #[must_use]
    pub fn with_encryption(self, encryption: super::Encryption) -> Self {
        Self { encryption, ..self }
    }

    /// What [`with_encryption`](Self::with_encryption) gave.
    #[cfg(feature = "encryption")]
    pub fn encryption(&self) -> &super::Encryption {
        &self.encryption
    }

    pub(super) fn codec(&self) -> Arc<dyn Codec> {
        #[cfg(feature = "encryption")]
        return self.encryption.state_codec();
        #[cfg(not(feature = "encryption"))]
        Arc::new(state::Plain)
    }

    /// The backend that a configuration's `backend` block names, or the local one if it has none.
    ///
    /// The block may refer to `variables`. To override its settings, use a [`BackendBlock`](super::BackendBlock).
    /// A configuration that was loaded under a [`Confinement`](crate::Confinement) is refused.
    pub fn from_config(
        config: &Config,
        variables: &Variables,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostics> {
        Backends::new().open_config(config, variables, base_dir, env)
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
        let encoder = self.codec().encoder().await?;
        let created = async {
            let state = encoder.state(&State::of_new_workspace())?.into_bytes().await;
            let mut session = open(&*store, "workspace new").await?;
            let written = match session.load().await {
                Ok(found) if found == Stored::default() => {
                    session.checkpoint(Some(state), bytes::Bytes::new()).await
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
            Objects::MustBeGone => check_unused(&*store, &*self.codec(), name).await,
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

async fn check_unused(store: &dyn Store, codec: &dyn Codec, name: &str) -> Result<(), Diagnostic> {
    let (state, _) = state::read(store, codec).await?;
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
