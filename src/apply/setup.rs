//! Getting ready to run a plan: its instances, the values that it leaves alone, and the state it starts from.

use super::ApplyOptions;
use crate::addr::Name;
use crate::config::Input;
use crate::diag::{Diagnostic, Diagnostics};
use crate::eval::{Environment, Phase};
use crate::plan::{self, Base, Mode, Parts};
use crate::runtime::{Catalog, Providers, Run, Settings, decode};
use crate::state::State;
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A plan holds only for the state that it was made from.
pub(crate) fn check_fresh(
    plan: &Parts,
    settings: &Settings,
    state: &State,
) -> Result<(), Diagnostic> {
    let (planned, found) = (&plan.base, Base::of(state));
    let was_empty = planned.lineage.is_empty() && planned.fingerprint == found.fingerprint;
    let (summary, detail) = if plan.workspace != settings.workspace {
        (
            "The plan is for another workspace",
            format!("It was made in {:?}, and this is {:?}.", plan.workspace, settings.workspace),
        )
    } else if was_empty || *planned == found {
        return Ok(());
    } else if planned.lineage != found.lineage && !planned.lineage.is_empty() {
        (
            "The plan is for a different state",
            format!(
                "It was made from the lineage {:?}, and this is {:?}.",
                planned.lineage, found.lineage
            ),
        )
    } else {
        (
            "The plan is stale",
            format!(
                "The state has changed since it was made, from serial {} to {}. Plan again.",
                planned.serial, found.serial
            ),
        )
    };
    Err(Diagnostic::error(summary).with_detail(detail))
}

/// What is recorded before the first change: the refresh, the moves, the imports and the outputs that are
/// already known. A destroy keeps its outputs until it is clear which objects are gone.
pub(super) fn starting_state(plan: &Parts, current: &State) -> State {
    let mut state = plan.prior.with_pending_of(current);
    state.retain_pending(|pending| !plan.settled.contains(pending));
    for output in plan
        .outputs
        .iter()
        .filter(|output| plan.mode != Mode::Destroy && output.after.is_wholly_known())
    {
        state.set_output(
            output.name.clone(),
            Some(output.after.clone()).filter(|after| !after.is_null()),
        );
    }
    state
}

pub(super) async fn prepare(
    plan: &Parts,
    settings: &Arc<Settings>,
    providers: &Arc<Providers>,
    options: &ApplyOptions,
) -> Result<Run, Diagnostics> {
    let env = settings.environment(Phase::Apply, plan.timestamp);
    let catalog = Arc::new(
        Catalog::new(&plan.config, plan::providers_of(&plan.prior), providers, &env, &options.stop)
            .await?,
    );
    check_schemas(plan, &catalog)?;
    let inputs = inputs(plan, &catalog, options, &env)?;
    let mut run = Run::new(settings, providers, catalog, env);
    (run.inputs, run.is_lenient) = (inputs, plan.mode != Mode::Normal);
    (run.stop, run.events) = (options.stop.clone(), options.events.clone());
    if plan.graph.steps().len() > 0 {
        lay_out(plan, &run)?;
        fill_unchanged(plan, &run);
    }
    Ok(run)
}

fn check_schemas(plan: &Parts, catalog: &Catalog) -> Result<(), Diagnostic> {
    for ((type_name, mode, source), planned) in &plan.schemas.types {
        let Some((_, provider)) = catalog.providers.iter().find(|(addr, _)| addr.source == *source)
        else {
            continue;
        };
        if !provider
            .schema
            .get(*mode, type_name)?
            .is_some_and(|now| (now.version, now.ty()) == (planned.version, planned.ty()))
        {
            let detail = format!(
                "The schema that {source} gives for {type_name} is not the one that was planned with. Plan again."
            );
            return Err(
                Diagnostic::error("The provider has changed since the plan").with_detail(detail)
            );
        }
    }
    Ok(())
}

fn inputs(
    plan: &Parts,
    catalog: &Catalog,
    options: &ApplyOptions,
    env: &Environment,
) -> Result<BTreeMap<Name, Value>, Diagnostics> {
    let (mut values, mut errors) = (plan.variables.clone(), Diagnostics::new());
    for (name, value) in plan::inputs::given(catalog, &options.variables, env)?.0 {
        let is_direct =
            matches!(options.variables.get(&name), Some(Input::Value(_) | Input::Flag(_)));
        if catalog.config.root().variables[&name].ephemeral {
            values.insert(name, value);
        } else if is_direct
            && values.get(&name).is_some_and(|planned| planned.equals(&value) != Some(true))
        {
            let detail = format!(
                "var.{name} was planned with another value. Only ephemeral variables can change between plan and apply."
            );
            errors.push(Diagnostic::error("Variable differs from the plan").with_detail(detail));
        }
    }
    errors.extend(plan.ephemeral_inputs.iter().filter(|name| !values.contains_key(*name)).map(
        |name| {
            Diagnostic::error("No value for ephemeral variable")
                .with_detail(format!("A saved plan does not hold var.{name}, so set it again."))
        },
    ));
    errors.or_ok(values)
}

fn lay_out(plan: &Parts, run: &Run) -> Result<(), Diagnostic> {
    for (module, name, keys) in &plan.layout.calls {
        let scope = run.find_scope(module).ok_or_else(|| mismatch(module))?;
        let index = run
            .catalog
            .module(scope.module)
            .calls
            .get_index_of(name)
            .ok_or_else(|| mismatch(name))?;
        run.set_call(scope, index, keys.clone().into())?;
    }
    for (addr, keys) in &plan.layout.resources {
        let (scope, block) = run
            .find_scope(addr.module())
            .zip(run.catalog.find_block(addr))
            .ok_or_else(|| mismatch(addr))?;
        run.set_instances(scope, block, keys.clone().into())?;
    }
    Ok(())
}

/// Every instance that no step will make has the value of its stored object.
fn fill_unchanged(plan: &Parts, run: &Run) {
    let mut changes = plan.changes.iter().peekable();
    for (addr, object) in plan.prior.objects().filter(|(addr, _)| addr.deposed.is_none()) {
        while changes.next_if(|change| change.addr < *addr).is_some() {}
        let change = changes.peek().filter(|change| change.addr == *addr);
        let Some(instance) = change
            .is_none_or(|change| !change.action.makes())
            .then(|| run.find_instance(addr.instance()))
            .flatten()
        else {
            continue;
        };
        let decoded = || decode(object, &run.catalog.block(instance.block).kind.schema).ok();
        if let Some(value) = change.map(|change| change.before.clone()).or_else(decoded) {
            run.set_value(&instance, value);
        }
    }
}

/// The parts of a plan disagree, which only a file that was tampered with can bring about.
pub(super) fn mismatch(subject: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Invalid plan").with_detail(format!(
        "Its graph, its changes and its configuration disagree about {subject}."
    ))
}
