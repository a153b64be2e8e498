//! The declarations that every goal treats alike, each in all the instances of its module.

use super::fan_out::window;
use super::findings::Findings;
use crate::addr::ResourceMode;
use crate::analysis::{BlockId, Declaration, NodeId, ProviderId};
use crate::changes::Keys;
use crate::config::{ModuleId, Repetition};
use crate::diag::{Code, DeferralReason, Diagnostics};
use crate::exec::Progress;
use crate::runtime::evaluate::{self, Expanded, Pass};
use crate::runtime::{Expansion, Reuse, Runtime, Scope};
use crate::value::{Marks, Value};
use futures::StreamExt;
use futures::future::join_all;
use std::sync::Arc;

/// Evaluates something in every instance of a module, and hands over the results in their order.
pub(super) async fn in_each_scope<T: Send + 'static>(
    runtime: &Runtime,
    module: ModuleId,
    job: impl Fn(&Pass<'_>, &Scope) -> Result<T, Diagnostics> + Copy + Send + 'static,
    mut take: impl FnMut(&Arc<Scope>, T) -> Result<(), Diagnostics>,
) -> Diagnostics {
    let scopes = runtime.values().scopes(module);
    let evaluated = runtime.evaluations.run_each(scopes, move |pass, scope| job(pass, scope));
    let finish = |(scope, evaluating): (Arc<Scope>, Progress<_>)| async {
        (scope, evaluating.finish().await)
    };
    let mut results = evaluated.map(finish).buffered(window(&runtime.services)).boxed();
    let mut errors = Diagnostics::new();
    while let Some((scope, result)) = results.next().await {
        errors.extend(result.and_then(|value| take(&scope, value)).err().unwrap_or_default());
    }
    errors
}

/// A variable, a local, an output or a `check` block.
pub(super) async fn evaluate(
    runtime: &Runtime,
    module: ModuleId,
    declaration: Declaration,
) -> Findings {
    let job = move |pass: &Pass<'_>, scope: &Scope| evaluate::declaration(pass, scope, declaration);
    let publish = |scope: &Arc<Scope>, value| {
        scope.publish(declaration, value);
        Ok(())
    };
    Findings::failed(in_each_scope(runtime, module, job, publish).await)
}

pub(super) async fn expand_call(runtime: &Runtime, module: ModuleId, call: usize) -> Findings {
    let job = move |pass: &Pass<'_>, scope: &Scope| {
        evaluate::expand_known(
            pass,
            scope,
            &pass.catalog().module(module).calls[call].repetition,
            None,
        )
    };
    let values = runtime.values();
    let mut expansions = Vec::new();
    let mut instances: usize = 0;
    let gather = |scope: &Arc<Scope>, expansion: Expansion| {
        instances = instances.saturating_add(expansion.keys.len());
        expansions.push((Arc::clone(scope), expansion));
        Ok(())
    };
    let mut errors = in_each_scope(runtime, module, job, gather).await;
    let expanded = values.check_room(module, call, instances).and_then(|()| {
        let mut expansions = expansions.into_iter();
        expansions.try_for_each(|(scope, expansion)| values.expand_call(&scope, call, expansion))
    });
    errors.extend(expanded.err());
    Findings::failed(errors)
}

/// Gives a resource the instances that its configuration asks for.
pub(super) async fn expand_resource(runtime: &Runtime, block: BlockId) -> Result<(), Diagnostics> {
    let module = runtime.catalog().blocks[block].module;
    let publish = |scope: &Arc<Scope>, expansion| {
        Ok(runtime.values().expand_resource(scope, block, expansion)?)
    };
    if matches!(runtime.catalog().resource(block).repetition, Repetition::Once) {
        return runtime
            .values()
            .scopes(module)
            .iter()
            .try_for_each(|scope| publish(scope, Keys::One.into()));
    }
    let job = move |pass: &Pass<'_>, scope: &Scope| {
        let catalog = pass.catalog();
        evaluate::expand_known(
            pass,
            scope,
            &catalog.resource(block).repetition,
            Some(catalog.mode(block)),
        )
    };
    in_each_scope(runtime, module, job, publish).await.or_ok(())
}

/// Opens every instance of a provider configuration.
pub(super) async fn open_provider(runtime: &Runtime, id: ProviderId) -> Findings {
    let evaluated = runtime.evaluations.run(move |pass| {
        let expansion: Expansion = match evaluate::provider_expansion(pass, id)? {
            Expanded::Known(expansion) => expansion,
            Expanded::Unknown(error) => return Err(error.into()),
        };
        let mut configs: Vec<Option<Value>> = Vec::new();
        let mut errors = Diagnostics::new();
        for position in 0..expansion.keys.len() {
            match evaluate::provider_config(pass, id, &expansion, position) {
                Ok(config) => configs.push(config),
                Err(found) => errors.extend(found),
            }
        }
        errors.or_ok((configs, expansion.keys))
    });
    let (configs, keys) = match evaluated.await {
        Ok(evaluated) => evaluated,
        Err(errors) => return Findings::failed(errors),
    };
    if runtime.services.allows_deferral && !configs.iter().flatten().all(Value::is_wholly_known) {
        let catalog = runtime.catalog();
        let provider = catalog.provider(id);
        let mut error = Code::ProviderDeferred.error("The provider's configuration is not known");
        if let Some(block) = provider.block(&catalog.config) {
            error = error.at(&block.body.span);
        }
        let error = error.about(&provider.addr).deferring(DeferralReason::ProviderConfigUnknown);
        return Findings::failed(error);
    }
    let mut opening = Vec::new();
    for (key, config) in keys.iter().zip(&configs) {
        opening.push(runtime.clients.open(id, key, config.as_ref(), Reuse::Allowed));
    }
    let errors: Diagnostics =
        join_all(opening).await.into_iter().filter_map(Result::err).flatten().collect();
    Findings { provider_keys: vec![(id, keys)], ..Findings::failed(errors) }
}

/// Lets the dependents of a declaration go on without whatever it has left unsettled.
pub(super) fn settle_as_unknown(runtime: &Runtime, node: NodeId) {
    let node = &runtime.analysis.references.nodes[node];
    for scope in runtime.values().scopes(node.module) {
        match node.declaration {
            Declaration::CallStart(call) => scope.calls[call].omit(),
            Declaration::Resource(block) => {
                let block = &runtime.catalog().blocks[block];
                let is_ephemeral = block.kind.mode == ResourceMode::Ephemeral;
                let marks = if is_ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
                let resource = &scope.resources[block.position];
                resource.omit();
                for slot in resource.ready().iter().flat_map(|instances| instances.values()) {
                    slot.set(Value::unknown(block.kind.schema.ty().clone()).marked(marks));
                }
            }
            value => scope.publish(value, None),
        }
    }
}
