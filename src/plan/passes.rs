//! A plan, as a row of passes. Only `diff` talks to providers; the rest runs on a thread for computing.
//!
//! ```text
//! analyse   Config, schemas          -> Analysis
//! select    Analysis, State, targets -> Selection
//! diff      Selection, providers     -> Findings
//! assemble  Findings                 -> ChangeSet, Deferrals, the prior State
//! lower     Analysis, ChangeSet      -> Graph
//! ```

use super::binding::StateBinding;
use super::deferral::Deferrals;
use super::diff::{Destroy, Findings, Normal, Planning, RefreshOnly, walk};
use super::model::{Plan, PlanData};
use super::request::{Prepared, Request};
use super::selection::Selection;
use super::stored::{Refresh, StoredObjects};
use super::validate::Coverage;
use super::{create_first, guards, links, moves, outputs, prior, rolling};
use crate::addr::Name;
use crate::changes::{ChangeSet, Changes, Mode};
use crate::diag::{Code, Diagnostics, Severity};
use crate::lower::lower;
use crate::runtime::{Runtime, Schemas, Services, evaluate};
use crate::state::State;
use crate::value::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A plan warns if its objects have more stored dependencies than this in all, and than this for each.
const MANY_DEPENDENCIES: usize = 2_000_000;
const MANY_PER_OBJECT: usize = 100;

/// Gives the plan, or the errors with the warnings.
pub(crate) async fn plan(request: Request) -> Result<Plan, Diagnostics> {
    let reporter = Arc::clone(&request.services.reporter);
    run_passes(Arc::new(request)).await.map_err(|errors| reporter.conclude(errors))
}

async fn run_passes(request: Arc<Request>) -> Result<Plan, Diagnostics> {
    let Request { services, options, .. } = &*request;
    options.check()?;
    let is_whole =
        options.mode == Mode::Normal && !options.targets.is_partial() && !options.allow_deferral;
    let mut prepared =
        request.prepare(if is_whole { Coverage::BeyondPlan } else { Coverage::Everything }).await?;
    if !options.targets.is_partial() {
        let providers = prepared.analysis.catalog.providers.all.values();
        for provider in providers.iter().filter(|provider| provider.serves_resources) {
            services.pool.start_early(&provider.addr.source);
        }
    }
    let variables_as_given = std::mem::take(&mut prepared.inputs.as_given);

    let selecting = Arc::clone(&request);
    let planning = Arc::new(services.workers.run(move || select(&selecting, prepared)).await?);
    let findings = diff(&request, &planning).await?;
    let assembling = Arc::clone(&request);
    services
        .workers
        .run(move || assemble(&assembling, &planning, findings, variables_as_given))
        .await
}

/// Makes the moves, and decides what to look at.
fn select(request: &Request, prepared: Prepared) -> Result<Planning, Diagnostics> {
    let Request { services, options, .. } = request;
    let Prepared { analysis, env, inputs, missing, mut state } = prepared;
    // Only a normal plan is sure to need every variable, and to act on a condition that fails.
    let mut failed_condition = Severity::Warning;
    if options.mode == Mode::Normal {
        missing.or_ok(())?;
        failed_condition = Severity::Error;
    }
    let mut warnings = Diagnostics::new();
    let origins = analysis.moves.apply(&mut state, &mut warnings)?;
    services.reporter.warn(warnings);
    moves::check_targeted(&origins, &options.targets)?;

    let stored = StoredObjects::new(&analysis.catalog, state, origins);
    let refresh = options.refreshing();
    let targets = options.targets.clone();
    let selection = match options.mode {
        Mode::Normal => Selection::normal(&analysis, &stored, targets),
        Mode::Destroy => Selection::destroy(&analysis, &stored, targets, refresh),
        Mode::RefreshOnly => Selection::refresh_only(&analysis, &stored, targets),
    };
    let allows_deferral = options.allow_deferral && options.mode == Mode::Normal;
    let services = Services { allows_deferral, ..services.clone() };
    let runtime = Runtime::new(services, analysis, env, inputs.values, failed_condition);
    let earlier = options.earlier.clone().unwrap_or_default();
    Ok(Planning { runtime, selection, stored, refresh, earlier })
}

async fn diff(request: &Request, planning: &Arc<Planning>) -> Result<Findings, Diagnostics> {
    let shared = Arc::clone(planning);
    let walking = async {
        let mut findings = match request.options.mode {
            Mode::Normal => {
                let findings = walk(Normal::new(shared, &request.options.replace)).await?;
                moves::check_vacated(&planning.runtime).or_ok(findings)?
            }
            Mode::Destroy => walk(Destroy::new(shared)).await?,
            Mode::RefreshOnly => walk(RefreshOnly::new(shared)).await?,
        };
        guards::check(planning, &findings).await?;
        if request.options.pipeline {
            let picks = planning.runtime.evaluations.run(|pass| Ok(evaluate::picks(pass)));
            findings.picks = Some(picks.await?);
        }
        Ok(findings)
    };
    planning.runtime.run_and_close(walking).await
}

fn assemble(
    request: &Request,
    planning: &Planning,
    mut findings: Findings,
    variables_as_given: BTreeMap<Name, Value>,
) -> Result<Plan, Diagnostics> {
    let Request { services, config, options, .. } = request;
    let runtime = &planning.runtime;
    let deferrals = Deferrals::new(planning, &mut findings)?;
    let mut drift = std::mem::take(&mut findings.drift);
    drift.sort_unstable_by(|a, b| a.addr.cmp(&b.addr));
    let objects = std::mem::take(&mut findings.objects);
    let mut prior = prior::refreshed_state(planning, options.mode, objects, &deferrals);
    let set = change_set(request, planning, findings, &prior, &deferrals)?;
    let settled = prior::settle_pending(planning, &set.changes, &deferrals, &mut prior);

    let (graph, warnings) = lower(&runtime.analysis, &set)?;
    services.reporter.warn(warnings);
    services.reporter.warn(caveats(request, planning, &set.changes, &deferrals));

    let namespace = &runtime.evaluations.namespace;
    let variables = config.root().variables.iter();
    let ephemeral =
        variables.filter(|(name, variable)| variable.ephemeral && options.variables.contains(name));
    Ok(Plan(Arc::new(PlanData {
        id: uuid::Uuid::new_v4().to_string().into(),
        mode: options.mode,
        config: config.clone(),
        analysis: Some(Arc::clone(&runtime.analysis)),
        variables: namespace.inputs.clone(),
        variables_as_given,
        ephemeral_inputs: ephemeral.map(|(name, _)| name.clone()).collect(),
        workspace: services.settings.workspace.clone(),
        timestamp: namespace.env.plan_time,
        is_partial: options.targets.is_partial(),
        is_pipelined: options.pipeline,
        is_minimally_refreshed: planning.refresh == Refresh::Minimal,
        binding: StateBinding::of(&request.state, request.store.clone()),
        provider_versions: services.pool.versions(),
        prior,
        settled,
        changes: set.changes,
        drift,
        outputs: set.outputs,
        deferred: options.allow_deferral.then_some(deferrals.list),
        rollouts: set.rollouts,
        layout: set.layout,
        schemas: schemas(planning),
        graph,
        warnings: services.reporter.conclude(Diagnostics::new()),
    })))
}

fn change_set(
    Request { config, options, .. }: &Request,
    planning: &Planning,
    Findings { mut changes, mut readings, provider_keys, picks, .. }: Findings,
    prior: &State,
    deferrals: &Deferrals,
) -> Result<ChangeSet, Diagnostics> {
    let runtime = &planning.runtime;
    changes.sort_unstable_by(|a, b| a.addr.cmp(&b.addr));
    readings.sort_unstable_by(|a, b| a.addr.cmp(&b.addr));
    let links = links::of(planning, &changes, prior);
    create_first::narrow(&runtime.analysis, &mut changes);
    let changes = Changes::from_sorted(changes);
    let is_whole = !options.targets.is_partial() && deferrals.list.is_empty();
    Ok(ChangeSet {
        mode: options.mode,
        outputs: outputs::changes(planning, options.mode, &changes),
        rollouts: rolling::rollouts(&options.rolling, config, &changes, is_whole)?,
        changes,
        links,
        readings,
        layout: runtime.values().layout(),
        planned: deferrals.planned(planning),
        provider_keys: provider_keys.into_iter().collect(),
        picks,
    })
}

/// Warnings of what the plan does not do.
fn caveats(
    request: &Request,
    planning: &Planning,
    changes: &Changes,
    deferrals: &Deferrals,
) -> Diagnostics {
    let mut warnings = Diagnostics::new();
    if planning.runtime.analysis.dependencies.are_direct_only {
        warnings.push(Code::OrderRelaxed.warning("Only direct dependencies are stored").with_detail(
            "Resources refer to each other in chains so long that the state cannot list all that each one reaches. \
             A delete is therefore not ordered against a change that it is linked to only through other resources.",
        ));
    }
    let stored: usize = changes.all().iter().map(|change| change.dependencies().len()).sum();
    if stored > MANY_DEPENDENCIES.max(changes.all().len().saturating_mul(MANY_PER_OBJECT)) {
        warnings.push(Code::LimitExceeded.warning("The state will be very large").with_detail(format!(
            "Each object is stored with every resource that its block reaches, and here that makes {stored} entries. \
             The usual cause is a local value that gathers many resources and that many others read."
        )));
    }
    if request.options.targets.is_partial() {
        warnings.push(Code::PartialPlan.warning("The plan is partial").with_detail(
            "Targets or exclusions leave part of the configuration out, so it may ask for more changes than these.",
        ));
    }
    let is_alone = request.options.earlier.is_none();
    if is_alone {
        warnings.extend(deferrals.lost_triggers(planning, changes.all()));
    }
    for addr in
        request.options.replace.iter().filter(|addr| changes.find(&addr.object(None)).is_none())
    {
        if deferrals.covers(planning, &addr.object(None)) {
            if is_alone {
                let warning = Code::PartialPlan.warning("A replacement has to wait");
                warnings.push(
                    warning.with_detail(format!("{addr} is deferred. Ask a later plan for it.")),
                );
            }
            continue;
        }
        warnings.push(Code::InvalidAddress.warning("Nothing to replace").with_detail(format!(
            "The plan has no instance {addr}. If its block has count or for_each, name one instance by its key."
        )));
    }
    warnings
}

/// Those of the configuration, and of the objects whose blocks are gone.
fn schemas(planning: &Planning) -> Schemas {
    let catalog = planning.runtime.catalog();
    let mut schemas = Schemas::of_catalog(catalog);
    let blockless = planning.stored.groups.values().iter().filter(|group| group.block.is_none());
    for (addr, object) in blockless.filter_map(|group| group.objects.first()) {
        let name = addr.instance().resource().name();
        let source = object.provider.source();
        if let Some(provider) = catalog.providers.schemas.get(source)
            && let Ok(Some(schema)) = provider.get(name.mode, &name.type_name)
        {
            schemas.insert(source, name, schema);
        }
    }
    schemas
}
