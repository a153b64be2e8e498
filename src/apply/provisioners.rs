//! Evaluating and running an object's provisioners.

use super::applying::Applying;
use super::final_plan::Prior;
use crate::addr::{InstanceAddr, ObjectAddr};
use crate::analysis::{Catalog, removed_block};
use crate::config::{ModuleId, Provisioner};
use crate::diag::Diagnostics;
use crate::exec::Place;
use crate::provider::local_exec;
use crate::runtime::evaluate::{Context, Each, Pass, This};
use crate::runtime::{Event, Instance, Scope};
use crate::value::Value;

pub(super) fn any_after_create(applying: &Applying, instance: &Instance) -> bool {
    let provisioners =
        &applying.runtime.catalog().resource(instance.block).lifecycle().provisioners;
    provisioners.iter().any(|provisioner| !provisioner.at_destroy)
}

pub(super) async fn after_create(
    applying: &Applying,
    place: &mut Place,
    instance: &Instance,
    value: &Value,
) -> Result<(), Diagnostics> {
    let provisioners =
        &applying.runtime.catalog().resource(instance.block).lifecycle().provisioners;
    for (position, provisioner) in provisioners.iter().enumerate() {
        if provisioner.at_destroy {
            continue;
        }
        let own = instance.clone();
        let value = value.clone();
        let job = move |pass: &Pass<'_>| {
            let body = &pass.catalog().resource(own.block).lifecycle().provisioners[position].body;
            let context =
                Context::of_instance(pass.catalog(), &own).with(This::Instance(&own, &value));
            pass.body(&context, body, &local_exec::schema())
        };
        let block = applying.runtime.evaluations.run_in_change(place, job).await?;
        run(applying, provisioner, &block, &instance.addr.object(None)).await?;
    }
    Ok(())
}

pub(super) fn any_before_delete(applying: &Applying, prior: &Prior) -> bool {
    let (_, provisioners) = of_deleted(applying.runtime.catalog(), prior.addr.instance());
    provisioners.iter().any(|provisioner| provisioner.at_destroy)
}

/// These see only the object and its key, so they need no module instance, which may be gone.
pub(super) async fn before_delete(
    applying: &Applying,
    place: &mut Place,
    prior: &Prior,
) -> Result<(), Diagnostics> {
    let (module, provisioners) = of_deleted(applying.runtime.catalog(), prior.addr.instance());
    for (position, provisioner) in provisioners.iter().enumerate() {
        if !provisioner.at_destroy {
            continue;
        }
        let addr = prior.addr.instance().clone();
        let value = prior.value.clone();
        let job = move |pass: &Pass<'_>| {
            let catalog = pass.catalog();
            let scope = Scope::new(addr.module().clone(), module, catalog.module(module));
            let context = Context {
                scope: &scope,
                each: Each::of_key(addr.key()),
                this: Some(This::Object(&value)),
            };
            pass.body(&context, &of_deleted(catalog, &addr).1[position].body, &local_exec::schema())
        };
        let block = applying.runtime.evaluations.run_in_change(place, job).await?;
        run(applying, provisioner, &block, &prior.addr).await?;
    }
    Ok(())
}

/// The provisioners of an object's block, or of the `removed` block that covers it, and the module that
/// gives them `path.module`. As in OpenTofu, that is the object's own for as long as it is there.
fn of_deleted<'a>(catalog: &'a Catalog, addr: &InstanceAddr) -> (ModuleId, &'a [Provisioner]) {
    if let Some(block) = catalog.find_block(addr.resource()) {
        return (catalog.blocks[block].module, &catalog.resource(block).lifecycle().provisioners);
    }
    match removed_block(&catalog.config, addr.resource()) {
        Some((declared_in, removed)) => {
            (catalog.config.find(addr.module()).unwrap_or(declared_in), &removed.provisioners)
        }
        None => (ModuleId::ROOT, &[]),
    }
}

async fn run(
    applying: &Applying,
    provisioner: &Provisioner,
    block: &Value,
    addr: &ObjectAddr,
) -> Result<(), Diagnostics> {
    let runtime = &applying.runtime;
    let output = |line: &str| {
        runtime.reporter().emit(|| Event::Output { address: addr.clone(), line: line.to_owned() })
    };
    let abort = async {
        tokio::select! {
            () = runtime.services.stop.aborted() => "was aborted",
            what = runtime.clients.policy.timeout.expired() => what,
        }
    };
    let Err(error) =
        local_exec::run(block, &runtime.services.settings.process, output, abort).await
    else {
        return Ok(());
    };
    let error = error.at(&provisioner.body.span).about(addr);
    if !provisioner.continue_on_failure {
        return Err(error.into());
    }
    runtime.reporter().warn(error);
    Ok(())
}
