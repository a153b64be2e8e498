//! How `terraform_remote_state` reaches another stack's outputs.

use crate::diag::Diagnostic;
use crate::provider::StartRequest;
use crate::provider::builtin::RemoteOutputs;
use crate::value::Value;
use std::sync::Arc;

pub(super) fn reader(process: StartRequest) -> RemoteOutputs {
    Arc::new(move |backend: String, config: Value, workspace: String| {
        let store = crate::state::store_for(&backend, &config, &workspace, &process);
        Box::pin(async move {
            let (state, _) = crate::state::read(&*store?).await?;
            if state.lineage().is_empty() {
                return Err(Diagnostic::error("Unable to find remote state")
                    .with_detail(format!("The {backend} backend holds no state for the workspace {workspace:?}.")));
            }
            Ok(Value::object(state.outputs().map(|(name, value)| (name, value.unmarked()))))
        })
    })
}
