//! What the built-in provider needs from the layers below it: other stacks' states, and the parser.

use crate::eval::functions::decode_tfvars;
use crate::exec::Stop;
use crate::provider::ProviderFactory;
use crate::provider::builtin::{Builtin, RemoteOutputs};
use crate::runtime::settings::Settings;
use std::sync::Arc;

pub(super) fn factory(settings: &Settings) -> Arc<dyn ProviderFactory> {
    let limits = settings.input_limits.clone();
    let decode = move |text: &str, stop: &Stop| decode_tfvars(text, &limits, stop);
    let builtin = Builtin::new(remote_outputs(settings)).with_decode_tfvars(Arc::new(decode));
    Arc::new(builtin.confined(settings.confinement.clone()))
}

fn remote_outputs(settings: &Settings) -> RemoteOutputs {
    let remote_states = settings.remote_states.clone();
    let process = settings.process.clone();
    Arc::new(move |backend, config, workspace| {
        Box::pin(remote_states.clone().outputs(backend, config, workspace, process.clone()))
    })
}
