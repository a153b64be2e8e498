//! `import` blocks, and importing one object.

use super::refresh::Refreshed;
use crate::addr::{InstanceAddr, InstanceKey, ModuleAddr, ModuleStep, ResourceAddr};
use crate::analysis::ImportSite;
use crate::changes::{ImportKey, key_of};
use crate::collections::Map;
use crate::config::{Expr, Import, ImportBy, Repetition};
use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics};
use crate::exec::Permit;
use crate::provider::{IdentityImportRequest, ImportRequest};
use crate::runtime::evaluate::{Context, Each, Pass};
use crate::runtime::{Activity, ObjectClient, Scope, checked, read};
use crate::state::Object;
use crate::value::{Type, Value, View};
use std::sync::Arc;

/// What each instance that these imports name is imported by. Their target must have been expanded.
pub(super) fn import_keys(
    pass: &Pass<'_>,
    sites: &[ImportSite],
) -> Result<Map<InstanceAddr, ImportKey>, Diagnostics> {
    let mut keys = Map::default();
    // It goes on after an error, so that one pass gathers the calls of providers' functions of them all.
    let mut errors = Diagnostics::new();
    for site in sites {
        let import = pass.catalog().import(*site);
        for scope in pass.namespace.values.scopes(site.module) {
            let repetitions =
                repetitions(pass, &scope, import).map_err(|found| errors.extend(found));
            for each in repetitions.unwrap_or_default() {
                let context = Context { scope: &scope, each, this: None };
                errors.extend(add_key(pass, &context, import, &mut keys).err().unwrap_or_default());
            }
        }
    }
    errors.or_ok(keys)
}

fn add_key(
    pass: &Pass<'_>,
    context: &Context<'_>,
    import: &Import,
    keys: &mut Map<InstanceAddr, ImportKey>,
) -> Result<(), Diagnostics> {
    let refuse = |summary: &str, detail: String| {
        Err(Code::InvalidImport.error(summary).with_detail(detail).at(&import.span).into())
    };
    let addr = target(pass, context, import)?;
    if pass.namespace.values.find_instance(&addr).is_none() {
        let detail = format!("The configuration has no instance {addr}.");
        return refuse("Import block target does not exist", detail);
    }
    let key = match import.by {
        ImportBy::Id => ImportKey::Id(id(pass, context, &import.id)?),
        ImportBy::Identity => ImportKey::Identity(identity(pass, context, &import.id)?),
    };
    if keys.insert(addr.clone(), key).is_some() {
        let detail = format!("Another import already names {addr}.");
        return refuse("Duplicate import configuration", detail);
    }
    Ok(())
}

/// Unlike a resource, an import may repeat over a list.
fn repetitions(pass: &Pass<'_>, scope: &Scope, import: &Import) -> Result<Vec<Each>, Diagnostics> {
    let Repetition::ForEach(expr) = &import.repetition else { return Ok(vec![Each::None]) };
    let collection = pass.expr(&Context::of(scope), expr)?;
    let unusable = || {
        invalid("for_each argument", "The value must be a collection.", &collection, expr).into()
    };
    let entry = |key: Value, value: &Value| Each::Entry(key, Some(value.clone()));
    match collection.view() {
        _ if !collection.marks().is_empty() => Err(unusable()),
        View::Map(entries) | View::Object(entries) => {
            Ok(entries.iter().map(|(key, value)| entry(key.into(), value)).collect())
        }
        View::List(values) | View::Tuple(values) => {
            Ok(values.iter().enumerate().map(|(index, value)| entry(index.into(), value)).collect())
        }
        View::Set(values) if collection.is_wholly_known() => {
            Ok(values.iter().map(|value| entry(value.clone(), value)).collect())
        }
        _ => Err(unusable()),
    }
}

fn target(
    pass: &Pass<'_>,
    context: &Context<'_>,
    import: &Import,
) -> Result<InstanceAddr, Diagnostics> {
    let mut keys = Vec::new();
    for expr in &import.keys {
        let Some(expr) = expr else {
            keys.push(InstanceKey::None);
            continue;
        };
        let value = pass.expr(context, expr)?;
        match key_of(&value) {
            Some(key) if value.marks().is_empty() => keys.push(key),
            _ => {
                return Err(invalid(
                    "address",
                    "A key must be a string or a whole number.",
                    &value,
                    expr,
                )
                .into());
            }
        }
    }
    let own_key = keys.pop().unwrap_or_default();
    let calls = import.block.module().steps().iter();
    let inner = calls.zip(keys).map(|(step, key)| ModuleStep { call: step.call.clone(), key });
    let steps = context.scope.addr.steps().iter().cloned().chain(inner);
    Ok(ResourceAddr::new(ModuleAddr::from_steps(steps), import.block.name().clone())
        .instance(own_key))
}

fn id(pass: &Pass<'_>, context: &Context<'_>, expr: &Expr) -> Result<String, Diagnostics> {
    let value = pass.expr(context, expr)?;
    if let Ok(text) = value.convert(&Type::String)
        && text.marks().is_empty()
        && let Some(id) = text.as_str()
        && !id.is_empty()
    {
        return Ok(id.to_owned());
    }
    Err(invalid("id argument", "The id must be a string, and not empty.", &value, expr).into())
}

fn identity(pass: &Pass<'_>, context: &Context<'_>, expr: &Expr) -> Result<Value, Diagnostics> {
    let value = pass.expr(context, expr)?;
    let is_object = matches!(value.view(), View::Object(_) | View::Map(_));
    if is_object && value.is_wholly_known() && value.deep_marks().is_empty() {
        return Ok(value);
    }
    Err(invalid("identity argument", "The identity must be an object.", &value, expr).into())
}

fn invalid(what: &str, rule: &str, value: &Value, expr: &Expr) -> Diagnostic {
    let detail = format!(
        "{rule} It must be known while planning, and neither null, sensitive nor ephemeral."
    );
    let error = Code::InvalidImport.error(format!("Invalid import {what}"));
    let error = error.with_detail(detail).at(&expr.span);
    if value.is_wholly_known() {
        return error;
    }
    error.with_code(Code::UnknownInstances).deferring(DeferralReason::ResourceConfigUnknown)
}

pub(super) async fn import(
    client: ObjectClient<'_>,
    permit: &mut Permit,
    key: &ImportKey,
) -> Result<Refreshed, Diagnostics> {
    let nothing = client.null();
    let absent = || {
        let error = Code::InvalidImport.error("Cannot import non-existent remote object");
        let detail = format!("The provider found no object with {key}.");
        client.locate(error.with_detail(detail), &nothing)
    };
    let importing = client.call_with_retries(permit, Activity::Import, &[], |provider| {
        let resource = Arc::clone(client.kind);
        match key.clone() {
            ImportKey::Id(id) => provider.import(ImportRequest { resource, id }),
            ImportKey::Identity(identity) => {
                provider.import_by_identity(IdentityImportRequest { resource, identity })
            }
        }
    });
    let mut stub = importing.await?;
    stub.value = stub.value.unknowns_as_null();
    let stub = checked(client, stub, &[])?.ok_or_else(absent)?;
    let existing = read(client, permit, &stub, Activity::Import).await?.ok_or_else(absent)?;
    Ok(Refreshed { object: Arc::new(client.encode(&existing)?), existing })
}

/// Imports one object outside any plan.
pub(in crate::plan) async fn import_object(
    client: ObjectClient<'_>,
    permit: &mut Permit,
    id: &str,
) -> Result<Arc<Object>, Diagnostics> {
    Ok(import(client, permit, &ImportKey::Id(id.to_owned())).await?.object)
}
