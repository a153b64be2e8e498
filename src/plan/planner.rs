//! The stages of a plan, and what its concurrent parts share.

use super::dependencies::Facts;
use super::moves::{Moves, Origins};
use super::references::{Kind, References};
use super::selection::{Selection, Survey};
use super::stored::{self, Group, Subject};
use super::watch::Watch;
use super::{Base, Change, Mode, Plan, PlanOptions, inputs, validate, walk};
use crate::addr::{InstanceAddr, InstanceKey, Map, ObjectAddr, ResourceAddr, ResourceMode};
use crate::config::Config;
use crate::diag::{Diagnostic, Diagnostics};
use crate::eval::Phase;
use crate::runtime::{
    BlockId, Catalog, Instance, Keys, ProviderId, Providers, Run, SHARDS, Settings,
};
use crate::state::{Dependencies, Object, State};
use crate::value::Value;
use dashmap::DashMap;
use std::sync::Arc;

pub(crate) struct Request {
    pub settings: Arc<Settings>,
    pub providers: Arc<Providers>,
    pub config: Config,
    pub state: State,
    pub options: PlanOptions,
    /// From opening the state.
    pub warnings: Diagnostics,
}

pub(crate) async fn plan(request: Request) -> Result<Plan, Diagnostics> {
    let base = Base::of(&request.state);
    let planner = Arc::new(Planner::prepare(request).await?);
    let mut findings = planner.run.relaying_abort(walk::walk(&planner)).await;
    findings.errors.extend(planner.finish().await);
    if findings.errors.is_empty() && findings.is_incomplete {
        findings.errors.push(stopped());
    }
    if findings.errors.is_empty() && planner.options.mode == Mode::Normal {
        findings.errors = Moves::new(&planner.run.catalog)?.check_vacated(&planner.run);
    }
    if findings.errors.is_empty() {
        planner.assemble(base, findings)
    } else {
        Err(planner.run.conclude(findings.errors))
    }
}

/// The `import` command: the object, and the warnings. Only what the provider needs can fail it.
pub(crate) async fn import(
    mut request: Request,
    addr: &InstanceAddr,
    id: &str,
) -> Result<(Arc<Object>, Diagnostics), Diagnostics> {
    let refuse = |summary: &str, detail: String| {
        Diagnostics::from(Diagnostic::error(summary).with_detail(detail))
    };
    if addr.mode() != ResourceMode::Managed {
        return Err(refuse("Invalid import address", format!("{addr} is not a managed resource.")));
    } else if request.state.object(addr).is_some() {
        return Err(refuse(
            "Resource already managed",
            format!("{addr} already has an object. Remove it from the state first."),
        ));
    }
    let PlanOptions { variables, stop, events, .. } = request.options;
    let targets = vec![addr.clone().into()];
    request.options = PlanOptions {
        mode: Mode::RefreshOnly,
        skip_refresh: true,
        targets,
        variables,
        stop,
        events,
        is_import: true,
        ..PlanOptions::default()
    };
    let planner = Arc::new(Planner::prepare(request).await?);
    let imported = planner.run.relaying_abort(async {
        let findings = walk::walk(&planner).await;
        findings.errors.or_ok(())?;
        if findings.is_incomplete {
            return Err(stopped().into());
        }
        let absent = || {
            refuse(
                "Import target does not exist",
                format!("The configuration has no instance {addr}. Write its block first."),
            )
        };
        let instance = planner.run.find_instance(addr).ok_or_else(absent)?;
        let (client, kind) = (
            planner.run.client_for(&instance).await?,
            &planner.run.catalog.block(instance.block).kind,
        );
        planner
            .import(
                &Subject {
                    addr: &addr.object(None),
                    block: Some(instance.block),
                    client: &client,
                    kind,
                },
                id,
            )
            .await
    });
    let imported = imported.await;
    planner.finish().await.into_iter().for_each(|failure| planner.run.warn(failure));
    match imported {
        Ok(imported) => Ok((imported.object, planner.run.conclude(Diagnostics::new()))),
        Err(errors) => Err(planner.run.conclude(errors)),
    }
}

fn stopped() -> Diagnostic {
    Diagnostic::error("Planning was stopped").with_detail("Nothing has been changed.")
}

pub(super) struct Planner {
    pub run: Arc<Run>,
    pub options: PlanOptions,
    pub references: References,
    pub facts: Facts,
    pub selection: Selection,
    /// The state with the moves made, before the refresh.
    pub stored: State,
    pub origins: Origins,
    pub groups: Vec<Group>,
    /// By block: its position in `groups`, if it has objects.
    pub groups_by_block: Vec<Option<u32>>,
    /// Positions among the root module's `import` blocks.
    pub imports_by_block: Map<BlockId, Vec<usize>>,
    pub imports: DashMap<InstanceAddr, String>,
    pub provider_keys: DashMap<ProviderId, Keys>,
    pub watch: Watch,
    /// In a destroy or a refresh, the values of the stored objects that something refers to.
    pub values: DashMap<ResourceAddr, Vec<(InstanceKey, Value)>>,
}

impl Planner {
    async fn prepare(request: Request) -> Result<Self, Diagnostics> {
        let Request { settings, providers, config, state: mut stored, options, warnings } = request;
        check_options(&options)?;
        stored::adopt_providers(&config, &mut stored);
        let env = settings.environment(Phase::Plan, jiff::Timestamp::now());
        let catalog = Arc::new(
            Catalog::new(&config, stored::providers_of(&stored), &providers, &env, &options.stop)
                .await?,
        );
        let used = catalog
            .providers
            .iter()
            .filter(|(_, config)| config.serves_resources && !options.is_partial());
        used.for_each(|(addr, _)| providers.warm(&addr.source));

        let (references, moves) = (References::new(&catalog), Moves::new(&catalog));
        let ((references, reference_warnings), moves, (mut inputs, input_warnings)) =
            all(references, moves, inputs::given(&catalog, &options.variables, &env))?;
        let missing = inputs::add_defaults(&catalog, &mut inputs);
        let mut run = Run::new(&settings, &providers, Arc::clone(&catalog), env);
        (run.inputs, run.is_lenient) = (inputs, options.mode != Mode::Normal);
        (run.stop, run.events) = (options.stop.clone(), options.events.clone());
        [warnings, config.warnings().clone(), reference_warnings, input_warnings]
            .into_iter()
            .flatten()
            .for_each(|warning| run.warn(warning));

        let plans_all = options.mode == Mode::Normal && !options.is_partial();
        let mut errors = validate::check_before_plan(&run, &references, plans_all)
            .await
            .err()
            .unwrap_or_default();
        errors.extend(missing.into_iter().filter(|_| options.mode == Mode::Normal));
        let origins =
            if options.is_import { Ok(Origins::new()) } else { moves.apply(&mut stored, &run) };
        let origins = origins.map_err(|error| errors.push(error)).unwrap_or_default();
        errors.extend(moves_left_out(&origins, &options));
        errors.or_ok(()).map_err(|errors| run.conclude(errors))?;

        let (facts, groups) = (Facts::new(&catalog, &references), stored::group(&catalog, &stored));
        facts.warning.iter().cloned().for_each(|warning| run.warn(warning));
        let selection = Selection::new(&Survey {
            catalog: &catalog,
            references: &references,
            facts: &facts,
            groups: &groups,
            options: &options,
            stored: &stored,
        });
        let mut imports_by_block: Map<BlockId, Vec<usize>> = Map::default();
        for (index, import) in config.root().imports.iter().enumerate() {
            let block = catalog.find_block(&import.block.within(import.block.module()));
            block
                .into_iter()
                .for_each(|block| imports_by_block.entry(block).or_default().push(index));
        }
        let mut groups_by_block = vec![None; catalog.blocks().len()];
        for (group, index) in groups.iter().zip(0..) {
            group
                .block
                .into_iter()
                .for_each(|block| groups_by_block[block.0 as usize] = Some(index));
        }
        Ok(Self {
            groups_by_block,
            run: Arc::new(run),
            options,
            references,
            facts,
            selection,
            stored,
            origins,
            groups,
            imports_by_block,
            imports: DashMap::with_shard_amount(SHARDS),
            provider_keys: DashMap::with_shard_amount(SHARDS),
            watch: Watch::default(),
            values: DashMap::with_shard_amount(SHARDS),
        })
    }

    /// Closes what the walk opened, whatever became of it.
    async fn finish(&self) -> Diagnostics {
        let errors = self.run.close_leases().await;
        self.run.release_providers();
        errors
    }

    pub fn wants(&self, block: Option<BlockId>, addr: &InstanceAddr) -> bool {
        let Self { run, references, facts, groups, options, stored, .. } = self;
        self.selection.wants(
            &Survey { catalog: &run.catalog, references, facts, groups, options, stored },
            block,
            addr,
        )
    }

    pub fn is_included(&self, block: BlockId) -> bool {
        let module = self.run.catalog.block(block).module;
        self.selection.included
            [self.references.find(&self.run.catalog, module, Kind::Resource(block))]
    }

    pub fn is_essential(&self, block: BlockId) -> bool {
        self.selection.essential[self.references.of_block(&self.run.catalog, block)]
    }

    pub fn keep_value(&self, block: BlockId, addr: &InstanceAddr, value: &Value) {
        if self.is_included(block) {
            self.values
                .entry(addr.resource().clone())
                .or_default()
                .push((addr.key().clone(), value.clone()));
        }
    }
}

/// All three, or the errors of all that failed.
fn all<A, B, C>(
    a: Result<A, Diagnostics>,
    b: Result<B, Diagnostics>,
    c: Result<C, Diagnostics>,
) -> Result<(A, B, C), Diagnostics> {
    match (a, b, c) {
        (Ok(a), Ok(b), Ok(c)) => Ok((a, b, c)),
        (a, b, c) => Err([a.err(), b.err(), c.err()].into_iter().flatten().flatten().collect()),
    }
}

fn check_options(options: &PlanOptions) -> Result<(), Diagnostic> {
    let why = if !options.targets.is_empty() && !options.excludes.is_empty() {
        "Targets and exclusions cannot be used together."
    } else if !options.replace.is_empty() && options.mode != Mode::Normal {
        "Only a normal plan can replace instances."
    } else if options.replace.iter().any(|addr| addr.mode() != ResourceMode::Managed) {
        "Only managed resources can be replaced."
    } else if options.skip_refresh && options.mode == Mode::RefreshOnly && !options.is_import {
        "A refresh-only plan cannot skip the refresh."
    } else {
        return Ok(());
    };
    Err(Diagnostic::error("Incompatible plan options").with_detail(why))
}

/// Every move is recorded, so a partial plan must have looked at both ends of each.
fn moves_left_out(origins: &Origins, options: &PlanOptions) -> Option<Diagnostic> {
    let ends = origins.iter().flat_map(|(to, from)| [from, to]);
    let left_out: Vec<String> =
        ends.filter(|end| !options.selects(end)).map(|end| format!("  {end}")).collect();
    (!left_out.is_empty()).then(|| {
        Diagnostic::error("Moved resource instances excluded by targeting").with_detail(format!(
            "Both ends of a move must be in the plan, and these are not:\n{}",
            left_out.join("\n")
        ))
    })
}

/// Which instance an item is for, in a form that sorts block by block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub block: BlockId,
    pub scope: u32,
    pub position: u32,
}

impl Slot {
    pub fn of(instance: &Instance) -> Self {
        Self {
            block: instance.block,
            scope: instance.scope.ordinal as u32,
            position: instance.position as u32,
        }
    }
}

/// A change, with what lowering needs to know of it.
pub(super) struct Item {
    pub change: Change,
    /// `None` for an object that no instance wants.
    pub slot: Option<Slot>,
    /// The dependencies that order it.
    pub order: Dependencies,
    /// Those of them that the state had before this run.
    pub stored: Dependencies,
}

/// What came of planning one object.
#[derive(Default)]
pub(super) struct Planned {
    pub item: Option<Item>,
    pub drift: Option<Box<Change>>,
    /// Set if the refreshed state differs here from the stored one.
    pub object: Option<(ObjectAddr, Option<Arc<Object>>)>,
}

impl Planned {
    pub fn storing(
        self,
        addr: &ObjectAddr,
        stored: Option<&Arc<Object>>,
        now: Option<Arc<Object>>,
    ) -> Self {
        let is_same =
            stored.map(Arc::as_ptr) == now.as_ref().map(Arc::as_ptr) || stored == now.as_ref();
        Self { object: (!is_same).then(|| (addr.clone(), now)), ..self }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    pub items: Vec<Item>,
    pub drift: Vec<Change>,
    pub objects: Vec<(ObjectAddr, Option<Arc<Object>>)>,
    pub errors: Diagnostics,
    /// Whether anything was skipped.
    pub is_incomplete: bool,
}

impl Findings {
    pub fn add(&mut self, planner: &Planner, block: Option<BlockId>, planned: Planned) {
        if let Some((block, item)) =
            block.filter(|block| planner.facts.of(*block).is_watched).zip(planned.item.as_ref())
            && planner.options.mode == Mode::Normal
        {
            planner.watch.note(block, &item.change);
        }
        if let Some(mut item) = planned.item {
            if let Some(last) =
                self.items.last().filter(|last| last.change.details == item.change.details)
            {
                item.change.details.clone_from(&last.change.details);
            }
            self.items.push(item);
        }
        self.drift.extend(planned.drift.map(|drift| *drift));
        self.objects.extend(planned.object);
    }
}
