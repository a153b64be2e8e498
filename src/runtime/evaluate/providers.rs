//! `provider` blocks, and the choice among their instances.

use super::context::{Caller, Context, Each};
use super::expansion::{Expanded, expand};
use super::pass::Pass;
use crate::addr::InstanceKey;
use crate::analysis::{ProviderId, not_declared};
use crate::changes::Keys;
use crate::config::Expr;
use crate::diag::{Code, DeferralReason, Diagnostics};
use crate::runtime::values::{Expansion, Instance};
use crate::value::{Type, Value};

pub(crate) fn provider_expansion(pass: &Pass<'_>, id: ProviderId) -> Result<Expanded, Diagnostics> {
    let provider = pass.catalog().provider(id);
    let scopes = pass.namespace.values.scopes(provider.module);
    match (provider.block(&pass.catalog().config), scopes.first()) {
        (Some(block), Some(scope)) => expand(pass, scope, &block.repetition, None),
        _ => Ok(Expanded::Known(Keys::One.into())),
    }
}

/// The configuration of the instance at this position; `None` if it is not to be configured.
pub(crate) fn provider_config(
    pass: &Pass<'_>,
    id: ProviderId,
    expansion: &Expansion,
    position: usize,
) -> Result<Option<Value>, Diagnostics> {
    let provider = pass.catalog().provider(id);
    let schema = &provider.schema.config;
    let scopes = pass.namespace.values.scopes(provider.module);
    if let (Some(block), Some(scope)) = (provider.block(&pass.catalog().config), scopes.first()) {
        let each = Each::at(expansion, position, &block.repetition);
        return pass.body(&Context { scope, each, this: None }, &block.body, schema).map(Some);
    }
    if provider.addr.alias.is_some() {
        return Err(not_declared(&provider.addr).into());
    }
    if !provider.serves_resources {
        return Ok(None);
    }
    match schema.attributes.iter().find(|(_, attribute)| attribute.required) {
        Some((name, _)) => {
            let addr = &provider.addr;
            let detail = format!(
                "{addr} needs a provider block, because its argument {name:?} is required."
            );
            Err(Code::MissingProviderConfig
                .error("Missing provider configuration")
                .with_detail(detail)
                .into())
        }
        None => Ok(Some(schema.empty_value())),
    }
}

/// The instance of its provider that a resource instance, or a module call around it, picks.
pub(crate) fn provider_key(
    pass: &Pass<'_>,
    instance: &Instance,
) -> Result<InstanceKey, Diagnostics> {
    let catalog = pass.catalog();
    if let Some(expr) = &catalog.resource(instance.block).provider.key {
        return key(pass, &Context::of_instance(catalog, instance), expr, instance);
    }
    if let Some((module, entry)) = catalog.blocks[instance.block].binding.keyed_by_call
        && let Some(caller) =
            instance.scope.enclosing(module).and_then(|scope| Caller::of(catalog, &scope))
    {
        let context = caller.context();
        let (_, choice) = &catalog.module(context.scope.module).calls[caller.call].providers[entry];
        if let Some(expr) = &choice.key {
            return key(pass, &context, expr, instance);
        }
    }
    Ok(InstanceKey::None)
}

fn key(
    pass: &Pass<'_>,
    context: &Context<'_>,
    expr: &Expr,
    instance: &Instance,
) -> Result<InstanceKey, Diagnostics> {
    let value = pass.expr(context, expr)?;
    if let Ok(key) = value.convert(&Type::String)
        && key.marks().is_empty()
        && let Some(name) = key.as_name()
    {
        return Ok(InstanceKey::Name(name.clone()));
    }
    let detail = "The key must be a string that is known while planning, and neither sensitive nor ephemeral.";
    let mut error = Code::Evaluation.error("Invalid provider instance key").with_detail(detail);
    if !value.is_known() {
        error = error.deferring(DeferralReason::ProviderConfigUnknown);
    }
    Err(error.at(&expr.span).about(&instance.addr).into())
}
