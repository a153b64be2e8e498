//! Other stacks' states, for `terraform_remote_state`.

use super::Backends;
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
use crate::state::{self, Codec, Plain, blocking};
use crate::value::Value;
use std::sync::Arc;

/// The backends that an engine may read from, and the keys for what it finds there.
#[derive(Clone)]
pub(crate) struct RemoteStates {
    pub backends: Backends,
    pub codec: Arc<dyn Codec>,
}

impl Default for RemoteStates {
    fn default() -> Self {
        Self { backends: Backends::new(), codec: Arc::new(Plain) }
    }
}

impl RemoteStates {
    /// The root outputs of a state, as an object with no marks. A state that does not exist is an error.
    pub async fn outputs(
        self,
        kind: String,
        settings: Value,
        workspace: String,
        process: StartRequest,
    ) -> Result<Value, Diagnostic> {
        let backends = self.backends;
        let backend = blocking(move || backends.open_in(&kind, &settings, process)).await?;
        let (state, warnings) = state::read(&*backend.store(&workspace)?, &*self.codec).await?;
        for warning in &warnings {
            tracing::warn!(%warning, "while reading a remote state");
        }
        if state.lineage().is_empty() {
            let detail = format!(
                "The {} backend holds no state for the workspace {workspace:?}.",
                backend.kind()
            );
            return Err(Code::StateUnreadable
                .error("Unable to find remote state")
                .with_detail(detail));
        }
        Ok(Value::object(state.outputs().map(|(name, value)| (name, value.unmarked()))))
    }
}
