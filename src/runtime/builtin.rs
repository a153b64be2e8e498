//! What the built-in provider needs from the layers below it: other stacks' states, and the parser.

use super::{Settings, settle};
use crate::config::syntax;
use crate::diag::{Diagnostic, Diagnostics, Source};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::limits::Limits;
use crate::provider::builtin::{Builtin, RemoteOutputs};
use crate::provider::{ProviderFactory, StartRequest};
use crate::value::Value;
use std::sync::Arc;

pub(super) fn factory(settings: &Settings) -> Arc<dyn ProviderFactory> {
    let limits = settings.input_limits.clone();
    let decode = move |text: &str| {
        let describe =
            |errors: Diagnostics| errors.iter().map(Diagnostic::summary).collect::<Vec<&str>>().join("; ");
        decode_tfvars(text, &limits)
            .map_err(|errors| Diagnostic::error("Invalid tfvars text").with_detail(describe(errors)))
    };
    Arc::new(Builtin::new(remote_outputs(settings.process.clone())).with_decode_tfvars(Arc::new(decode)))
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

fn decode_tfvars(text: &str, limits: &Limits) -> Result<Value, Diagnostics> {
    let body = syntax::parse_body(&Source::secret("<tfvars>", text), limits)?;
    if !body.blocks.is_empty() {
        return Err(Diagnostic::error("Blocks are not allowed").into());
    }
    let env = Environment { limits: limits.clone(), ..Environment::default() };
    let constants = Evaluator { env: &env, scope: &NoReferences };
    let values = body
        .arguments
        .iter()
        .map(|argument| Ok((argument.name.clone(), settle(constants.expr(&argument.expr))?)));
    Ok(Value::object(values.collect::<Result<Vec<_>, Diagnostics>>()?))
}
