//! Copies a workspace from one backend to another.

use super::Backend;
use crate::diag::{Code, Diagnostic};
use crate::state::{Ledger, LedgerOptions, OpenError, State};
use std::time::Duration;

/// What may become of a state that the other backend already has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Existing {
    MustBeOlder,
    IsReplaced,
}

impl Backend {
    /// Copies a workspace's state to another backend, with what a crash left in its journal and with its
    /// pending operations. The original stays. Both are locked meanwhile, and each lock is waited for as
    /// long as `lock_timeout`; `None` takes no lock.
    ///
    /// Unless the state there is empty, it must be an earlier one of the same lineage.
    pub async fn copy_workspace(
        &self,
        name: &str,
        to: &Self,
        lock_timeout: Option<Duration>,
    ) -> Result<(), Diagnostic> {
        self.copy(name, to, lock_timeout, Existing::MustBeOlder).await
    }

    /// As [`copy_workspace`](Self::copy_workspace), over any state, whose objects are then lost track of.
    pub async fn force_copy_workspace(
        &self,
        name: &str,
        to: &Self,
        lock_timeout: Option<Duration>,
    ) -> Result<(), Diagnostic> {
        self.copy(name, to, lock_timeout, Existing::IsReplaced).await
    }

    async fn copy(
        &self,
        name: &str,
        to: &Self,
        lock_timeout: Option<Duration>,
        existing: Existing,
    ) -> Result<(), Diagnostic> {
        let identity = self.store(name)?.identity();
        if identity.is_some() && identity == to.store(name)?.identity() {
            let error = Code::InvalidStateEdit.error(format!("Cannot copy the workspace {name:?}"));
            return Err(error.with_detail("Both backends keep it in the same place."));
        }
        let source = self.lock(name, lock_timeout).await?;
        let copied = async {
            let destination = to.lock(name, lock_timeout).await?;
            let stored = store(source.state(), &destination, existing).await;
            stored.and(destination.close().await)
        };
        let copied = copied.await;
        copied.and(source.close().await)
    }

    async fn lock(&self, name: &str, lock_timeout: Option<Duration>) -> Result<Ledger, Diagnostic> {
        let options = LedgerOptions {
            operation: "migration".into(),
            lock_timeout,
            rescue_dir: self.base_dir.to_path_buf(),
        };
        match Ledger::open(self.store(name)?, self.codec(), options).await {
            Ok((ledger, _)) => Ok(ledger),
            Err(OpenError::Locked(error, _) | OpenError::Unusable(error)) => Err(error),
        }
    }
}

async fn store(state: State, destination: &Ledger, existing: Existing) -> Result<(), Diagnostic> {
    if existing == Existing::MustBeOlder {
        destination.state().check_push(&state)?;
    }
    destination.overwrite(state.clone()).await?;
    destination.replace(destination.state().with_added_pending_of(&state)).await?;
    destination.checkpoint().await
}
