//! Getting ready to run a plan: checking that it fits, and laying out the values that it leaves alone.

use super::earlier::Earlier;
use super::options::ApplyOptions;
use crate::addr::{InstanceAddr, Name};
use crate::analysis::{Analysis, ProviderSchemas, analyse};
use crate::changes::Mode;
use crate::collections::Set;
use crate::config::{Input, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics, Severity};
use crate::eval::{Environment, Phase};
use crate::graph::{Expectations, Op, verify_against_config};
use crate::plan::inputs::Inputs;
use crate::plan::{Plan, PlanData, providers_of};
use crate::runtime::{Runtime, Services, decode};
use crate::state::{PlanProgress, State};
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What is recorded before the first change: the refresh, the moves, the imports and the outputs that are
/// already known. A destroy keeps its outputs until it is clear which objects are gone.
pub(super) fn starting_state(plan: &Plan, current: &State, is_resumable: bool) -> State {
    let has_changes = plan.has_changes();
    let plan = &*plan.0;
    let mut state = plan.prior.with_pending_of(current);
    state.settle_pending(|pending| plan.settled.contains(pending));
    if plan.mode != Mode::Destroy {
        for output in plan.outputs.iter().filter(|output| output.after.is_wholly_known()) {
            let value = if output.after.is_null() { None } else { Some(output.after.clone()) };
            state.set_output(output.name.clone(), value);
        }
    }
    // A plan that changes nothing writes nothing.
    state.progress = current.progress.clone();
    if has_changes || !state.same_content(current) {
        let begun = || PlanProgress::begun(plan.id.clone(), plan.changes.all().len());
        state.progress = is_resumable.then(|| Arc::new(begun()));
    }
    state
}

pub(super) async fn prepare(
    plan: &Plan,
    services: Services,
    state: State,
    options: &ApplyOptions,
) -> Result<(Runtime, Earlier), Diagnostics> {
    let stored_providers = providers_of(plan.prior_state());
    let schemas = services.schemas(plan.config(), &stored_providers).await?;
    check_providers(&plan.0, &services, &schemas)?;

    let plan = plan.clone();
    let variables = options.variables.clone();
    let holds_pending = options.hold_pending || options.resume;
    let workers = services.workers.clone();
    let laying_out = move || {
        let earlier = Earlier::new(&plan, &state, holds_pending);
        let handle = &plan;
        let plan = &*plan.0;
        let env = services.settings.environment(Phase::Apply, plan.timestamp);
        let analysis = match &plan.analysis {
            Some(analysis) if has_schemas(analysis, &schemas) => Arc::clone(analysis),
            _ => Arc::new(analyse(&plan.config, schemas, &stored_providers, &env)?),
        };
        let inputs = inputs(plan, &analysis, &variables, &env)?;
        let failed_condition =
            if plan.mode == Mode::Normal { Severity::Error } else { Severity::Warning };
        let runtime = Runtime::new(services, analysis, env, inputs, failed_condition);
        let is_whole =
            plan.mode == Mode::Normal && !plan.is_partial && handle.deferred().is_empty();
        // This comes first, since it holds the layout to the limit on instances.
        runtime.values().expand_all(&plan.layout)?;
        let expectations = Expectations { is_whole, is_pipelined: plan.is_pipelined };
        verify_against_config(&plan.graph, &runtime.analysis, &plan.layout, expectations)?;
        if plan.graph.steps().len() > 0 {
            publish_unchanged(plan, &runtime);
            if earlier.is_resumed() {
                earlier.publish_made(handle, &runtime)?;
            }
            // In a whole plan, each instance that is read is stored or has steps.
            if !is_whole {
                omit_absent(plan, &runtime);
            }
        }
        Ok((runtime, earlier))
    };
    workers.run(laying_out).await
}

fn has_schemas(analysis: &Analysis, schemas: &ProviderSchemas) -> bool {
    let analysed = &analysis.catalog.providers.schemas;
    schemas.iter().all(|(source, schema)| {
        analysed.get(source).is_some_and(|known| Arc::ptr_eq(known, schema))
    })
}

/// A provider must be the one that planned: of the same version, and with the same schemas.
fn check_providers(
    plan: &PlanData,
    services: &Services,
    schemas: &ProviderSchemas,
) -> Result<(), Diagnostic> {
    let changed = |detail: String| {
        Code::InvalidPlan
            .error("The provider has changed since the plan")
            .with_detail(detail + " Plan again.")
    };
    for (source, version) in services.pool.versions() {
        if let Some(planned) = plan.provider_versions.get(&source)
            && *planned != version
        {
            return Err(changed(format!(
                "It was made with {source} {planned}, and this is {version}."
            )));
        }
    }
    for ((type_name, mode, source), planned) in &plan.schemas.types {
        let Some(provider) = schemas.get(source) else { continue };
        let now = provider.get(*mode, type_name)?;
        if !now.is_some_and(|now| now.version == planned.version && now.ty() == planned.ty()) {
            return Err(changed(format!(
                "The schema that {source} gives for {type_name} is not the one that was planned with."
            )));
        }
    }
    Ok(())
}

/// The plan's variables, with the ephemeral ones as they are given now.
fn inputs(
    plan: &PlanData,
    analysis: &Analysis,
    given: &Variables,
    env: &Environment,
) -> Result<BTreeMap<Name, Value>, Diagnostics> {
    let mut values = plan.variables.clone();
    let mut errors = Diagnostics::new();
    for (name, value) in Inputs::read(&analysis.catalog, given, env)?.values {
        let is_direct = matches!(given.get(&name), Some(Input::Value(_) | Input::Flag(_)));
        if plan.config.root().variables[&name].ephemeral {
            values.insert(name, value);
        } else if is_direct
            && values.get(&name).is_some_and(|planned| planned.equals(&value) != Some(true))
        {
            errors.push(Code::InvalidVariable.error("Variable differs from the plan").with_detail(format!(
                "var.{name} was planned with another value. Only ephemeral variables can change between plan and apply."
            )));
        }
    }
    for name in plan.ephemeral_inputs.iter().filter(|name| !values.contains_key(*name)) {
        let error = Code::MissingVariable.error("No value for ephemeral variable");
        errors.push(
            error.with_detail(format!("A saved plan does not hold var.{name}, so set it again.")),
        );
    }
    errors.or_ok(values)
}

/// Every instance that no step will make has the value of its stored object.
fn publish_unchanged(plan: &PlanData, runtime: &Runtime) {
    // Both lists are in address order.
    let mut changes = plan.changes.all().iter().peekable();
    for (addr, object) in plan.prior.objects().filter(|(addr, _)| addr.deposed.is_none()) {
        while changes.next_if(|change| change.addr < *addr).is_some() {}
        let change = changes.next_if(|change| change.addr == *addr);
        if change.is_some_and(|change| change.action.makes()) {
            continue;
        }
        let Some(instance) = runtime.values().find_instance(addr.instance()) else { continue };
        let value = match change {
            Some(change) => Some(change.before().clone()),
            None => decode(object, &runtime.catalog().blocks[instance.block].kind.schema).ok(),
        };
        runtime.values().publish(&instance, value);
    }
}

/// An instance with no object and no steps will never have a value.
fn omit_absent(plan: &PlanData, runtime: &Runtime) {
    let desired = plan.graph.steps().filter_map(|step| match step.op() {
        Op::Desired { addr, .. } => Some(addr),
        _ => None,
    });
    let awaited: Set<&InstanceAddr> = desired.collect();
    let values = runtime.values();
    for (id, block) in runtime.catalog().blocks.iter() {
        for scope in values.scopes(block.module) {
            for instance in
                values.instances_in(&scope, id).filter(|instance| !awaited.contains(&instance.addr))
            {
                values.publish(&instance, None);
            }
        }
    }
}
