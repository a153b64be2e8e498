//! The built-in provider: `terraform_data` and `terraform_remote_state`.

use super::ProviderFactory;
use crate::diag::Diagnostic;
use crate::value::Value;
use futures::future::BoxFuture;
use std::sync::Arc;

/// Gives the root outputs, as an object, of the state at a backend type, configuration and workspace.
pub(crate) type RemoteOutputs =
    Arc<dyn Fn(String, Value, String) -> BoxFuture<'static, Result<Value, Diagnostic>> + Send + Sync>;

pub(crate) fn factory(_remote: RemoteOutputs) -> Arc<dyn ProviderFactory> {
    todo!()
}
