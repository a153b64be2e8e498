//! What the built-in provider needs from the layers below it: other stacks' states, and the parser.

use super::Settings;
use crate::diag::Diagnostic;
use crate::eval::functions::decode_tfvars;
use crate::provider::builtin::{Builtin, RemoteOutputs};
use crate::provider::{ProviderFactory, StartRequest};
use crate::value::Value;
use std::sync::Arc;

pub(super) fn factory(settings: &Settings) -> Arc<dyn ProviderFactory> {
    let limits = settings.input_limits.clone();
    let decode = move |text: &str| decode_tfvars(text, &limits);
    Arc::new(
        Builtin::new(remote_outputs(settings.process.clone())).with_decode_tfvars(Arc::new(decode)),
    )
}

fn remote_outputs(process: StartRequest) -> RemoteOutputs {
    Arc::new(move |backend: String, config: Value, workspace: String| {
        let store = crate::state::store_for(&backend, &config, &workspace, &process);
        Box::pin(async move {
            let (state, _) = crate::state::read(&*store?).await?;
            if state.lineage().is_empty() {
                return Err(Diagnostic::error("Unable to find remote state").with_detail(format!(
                    "The {backend} backend holds no state for the workspace {workspace:?}."
                )));
            }
            Ok(Value::object(state.outputs().map(|(name, value)| (name, value.unmarked()))))
        })
    })
}
