//! Putting a plan together from what the walk found.

use super::planner::{Findings, Item, Planner};
use super::references::Kind;
use super::stored::Group;
use super::{Action, Base, Change, Layout, Mode, OutputChange, Parts, Plan, lower};
use crate::addr::{BlockAddr, Name, ObjectAddr, ResourceMode, Set};
use crate::config::ModuleId;
use crate::diag::{Diagnostic, Diagnostics};
use crate::runtime::{BlockId, Schemas};
use crate::state::{Operation, Pending};
use crate::value::{Type, Value};
use std::sync::Arc;

impl Planner {
    pub fn assemble(&self, base: Base, findings: Findings) -> Result<Plan, Diagnostics> {
        let Findings { mut items, mut drift, objects, .. } = findings;
        let (run, options) = (&self.run, &self.options);
        items.sort_unstable_by(|a, b| a.change.addr.cmp(&b.change.addr));
        drift.sort_unstable_by(|a, b| a.addr.cmp(&b.addr));

        let mut prior = self.stored.clone();
        objects.into_iter().for_each(|(addr, object)| prior.set(addr, object));
        self.stale_readings().into_iter().for_each(|addr| prior.set(addr, None));
        let settled = self.settle_pending(&items);
        prior.retain_pending(|pending| !settled.contains(pending));

        self.narrow_create_first(&mut items);
        let outputs = self.output_changes(&items);
        let graph =
            lower::lower(self, &items, &prior, &outputs).map_err(|errors| run.conclude(errors))?;
        self.warn_of_options(&items);
        let is_listed = |change: &Change| {
            change.addr.instance().mode() == ResourceMode::Managed || change.action == Action::Read
        };
        let mut changes: Vec<Change> =
            items.into_iter().map(|item| item.change).filter(is_listed).collect();
        changes.shrink_to_fit();

        let variables = &run.catalog.config.root().variables;
        let ephemeral_inputs = variables
            .iter()
            .filter(|(name, variable)| variable.ephemeral && options.variables.contains(name));
        Ok(Plan(Arc::new(Parts {
            mode: options.mode,
            config: run.catalog.config.clone(),
            variables: run.inputs.clone(),
            ephemeral_inputs: ephemeral_inputs.map(|(name, _)| name.clone()).collect(),
            workspace: run.settings.workspace.clone(),
            timestamp: run.env.plan_time,
            is_partial: options.is_partial(),
            base,
            schemas: self.schemas(),
            prior,
            settled,
            changes,
            drift,
            outputs,
            layout: self.layout(),
            graph,
            warnings: run.conclude(Diagnostics::new()),
        })))
    }

    /// As in OpenTofu, a made object is stored with an inherited create-first flag only if it is replaced, or
    /// if what passes the flag on takes part in the apply. The next plan sets the flag again in any case.
    fn narrow_create_first(&self, items: &mut [Item]) {
        let (catalog, references) = (&self.run.catalog, &self.references);
        let mut forcing = vec![false; references.nodes.len()];
        for Item { change, slot, .. } in items.iter().filter(|item| item.change.create_first) {
            let node = match slot {
                Some(slot) => {
                    let lifecycle = catalog.resource(slot.block).lifecycle();
                    let takes_part = change.action.makes() || lifecycle.has_conditions();
                    let forces = change.action == Action::CreateThenDelete
                        || (lifecycle.create_before_destroy && takes_part);
                    forces.then(|| references.of_block(catalog, slot.block))
                }
                None => catalog
                    .find_provider(change.provider.config())
                    .map(|provider| references.of_provider(provider)),
            };
            node.into_iter().for_each(|node| forcing[node] = true);
        }
        let mut forced = vec![false; forcing.len()];
        for (node, _) in references.nodes.iter().zip(forcing).filter(|(_, is_forcing)| *is_forcing)
        {
            node.needs.iter().for_each(|need| forced[need.node] = true);
        }
        references.spread(&mut forced, |_, _| true);
        for Item { change, slot, .. } in items {
            if let Some(slot) =
                slot.filter(|_| change.create_first && change.action != Action::CreateThenDelete)
            {
                change.create_first =
                    catalog.resource(slot.block).lifecycle().create_before_destroy
                        || forced[references.of_block(catalog, slot.block)];
            }
        }
    }

    /// The stored data sources that the configuration no longer has, or that a partial destroy takes in.
    fn stale_readings(&self) -> Vec<ObjectAddr> {
        let readings = self
            .stored
            .objects()
            .map(|(addr, _)| addr)
            .filter(|addr| addr.instance().mode() == ResourceMode::Data);
        let is_partial_destroy = self.options.mode == Mode::Destroy && self.options.is_partial();
        let surviving = self.groups.iter().filter(|_| is_partial_destroy).flat_map(|group| {
            group.objects.iter().filter(|(addr, _)| !self.wants(group.block, addr.instance()))
        });
        let still_used: Set<&BlockAddr> =
            surviving.flat_map(|(_, object)| object.dependencies.iter()).collect();
        let is_stale =
            |addr: &&ObjectAddr| match self.run.catalog.find_block(addr.instance().resource()) {
                None => self.options.selects(addr.instance()),
                Some(block) if is_partial_destroy => {
                    self.options.selects(addr.instance())
                        && !self.is_included(block)
                        && !still_used.contains(&self.run.catalog.block(block).addr)
                }
                Some(block) => {
                    self.options.mode == Mode::Normal
                        && self.wants(Some(block), addr.instance())
                        && self.run.find_instance(addr.instance()).is_none()
                }
            };
        readings.filter(is_stale).cloned().collect()
    }

    /// Gives the pending operations that are now accounted for, and warns of the others.
    fn settle_pending(&self, items: &[Item]) -> Vec<Pending> {
        let (settled, open): (Vec<&Pending>, Vec<&Pending>) =
            self.stored.pending().partition(|pending| {
                let addr = pending.address.instance();
                match pending.operation {
                    Operation::Create => {
                        let item = items
                            .binary_search_by(|item| item.change.addr.cmp(&pending.address))
                            .ok();
                        item.is_some_and(|item| items[item].change.import_id().is_some())
                    }
                    _ => {
                        !self.options.skip_refresh
                            && self.wants(self.run.catalog.find_block(addr.resource()), addr)
                    }
                }
            });
        for Pending { operation, address } in open {
            let warning = match operation {
                Operation::Create => Diagnostic::warning(format!("A create of {address} may have left an object")).with_detail(format!(
                    "An earlier run asked for it and never learned the outcome, so an object may exist that the state does not hold. \
                     If there is one, import it with an import block or `opgraph import ADDRESS ID`, or delete it. \
                     If not, clear this entry with `opgraph state pending -clear '{address}'`."
                )),
                _ => Diagnostic::warning(format!("A change of {address} may have taken effect"))
                    .with_detail("An earlier run asked for it and never learned the outcome. A refresh of the object will settle that."),
            };
            self.run.warn(warning);
        }
        settled.into_iter().cloned().collect()
    }

    fn output_changes(&self, items: &[Item]) -> Vec<OutputChange> {
        let (catalog, null) = (&self.run.catalog, || Value::null(Type::Dynamic));
        let declared = &catalog.config.root().outputs;
        let node =
            |index: usize| self.references.find(catalog, ModuleId::ROOT, Kind::Output(index));
        let mut changes = Vec::new();
        for (index, name) in
            declared.keys().enumerate().filter(|_| self.options.mode != Mode::Destroy)
        {
            // A refresh will not make what is unknown, so there the stored value stands.
            let is_planned =
                |after: &&Value| self.options.mode == Mode::Normal || after.is_wholly_known();
            let Some(after) = self.run.root.outputs.get(index).filter(is_planned) else { continue };
            let before = self.stored.output(name);
            let action = match before {
                None if after.is_null() => Action::NoOp,
                None => Action::Create,
                Some(before)
                    if before.marks() == after.marks() && before.equals(after) == Some(true) =>
                {
                    Action::NoOp
                }
                Some(_) => Action::Update,
            };
            changes.push(OutputChange {
                name: name.clone(),
                action,
                before: before.cloned().unwrap_or_else(null),
                after: after.clone(),
            });
        }

        let (on_deleted, on_kept) = self.resting_on_deleted(items);
        let is_gone = |name: &str| match declared.get_index_of(name) {
            _ if !self.options.is_partial() => {
                self.options.mode == Mode::Destroy || !declared.contains_key(name)
            }
            Some(index) => on_deleted.get(node(index)) == Some(&true) && !on_kept[node(index)],
            None => false,
        };
        let computed = declared.keys().enumerate().filter(|_| self.options.mode == Mode::Destroy);
        let computed =
            computed.filter_map(|(index, name)| Some((&**name, self.run.root.outputs.get(index)?)));
        let computed = computed.filter(|(_, value)| value.is_wholly_known() && !value.is_null());
        let deleted = self.stored.outputs().chain(computed).filter(|(name, _)| is_gone(name));
        changes.extend(deleted.map(|(name, before)| OutputChange {
            name: Name::from(name),
            action: Action::Delete,
            before: before.clone(),
            after: null(),
        }));
        changes.sort_by(|a, b| a.name.cmp(&b.name));
        changes
    }

    /// In a partial destroy, for each node: whether it rests on a block that loses objects, and on one that keeps some.
    fn resting_on_deleted(&self, items: &[Item]) -> (Vec<bool>, Vec<bool>) {
        if self.options.mode != Mode::Destroy || !self.options.is_partial() {
            return Default::default();
        }
        let deleted: Set<BlockId> = items
            .iter()
            .filter(|item| item.slot.is_none())
            .filter_map(|item| self.run.catalog.find_block(item.change.addr.instance().resource()))
            .collect();
        let keeps_some = |group: &&Group| {
            group.objects.iter().any(|(addr, _)| !self.wants(group.block, addr.instance()))
        };
        let kept: Set<BlockId> =
            self.groups.iter().filter(keeps_some).filter_map(|group| group.block).collect();
        let resting_on = |blocks: Set<BlockId>| {
            self.references.downstream_of(|node| {
                self.references.block(node).is_some_and(|block| blocks.contains(&block))
            })
        };
        (resting_on(deleted), resting_on(kept))
    }

    fn warn_of_options(&self, items: &[Item]) {
        if self.options.is_partial() {
            let detail = "Targets or exclusions leave part of the configuration out, so it may ask for more changes than these.";
            self.run.warn(Diagnostic::warning("The plan is partial").with_detail(detail));
        }
        let is_planned =
            |addr: &ObjectAddr| items.binary_search_by(|item| item.change.addr.cmp(addr)).is_ok();
        for addr in self.options.replace.iter().filter(|addr| !is_planned(&addr.object(None))) {
            let detail = format!(
                "The plan has no instance {addr}. If its block has count or for_each, name one instance by its key."
            );
            self.run.warn(Diagnostic::warning("Nothing to replace").with_detail(detail));
        }
    }

    fn schemas(&self) -> Schemas {
        let catalog = &self.run.catalog;
        let mut schemas = catalog.schemas();
        for (addr, object) in self
            .groups
            .iter()
            .filter(|group| group.block.is_none())
            .filter_map(|group| group.objects.first())
        {
            let (name, source) = (addr.instance().resource().name(), object.provider.source());
            let provider = catalog.providers.iter().find(|(config, _)| config.source == *source);
            let schema = provider
                .and_then(|(_, provider)| provider.schema.get(name.mode, &name.type_name).ok()?);
            schemas.types.extend(
                schema.map(|schema| ((name.type_name.clone(), name.mode, source.clone()), schema)),
            );
        }
        schemas
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for (id, node) in self.run.catalog.config.modules().iter().enumerate() {
            for scope in self.run.scopes(ModuleId(id)) {
                let calls = node
                    .module
                    .calls
                    .keys()
                    .zip(&scope.calls)
                    .filter_map(|(name, call)| Some((name, call.get()?)));
                layout.calls.extend(calls.map(|(name, call)| {
                    (scope.addr.clone(), name.clone(), call.expansion.keys.clone())
                }));
                let resources = scope.resources.iter().filter_map(|instances| instances.get());
                layout.resources.extend(
                    resources.map(|instances| (instances.addr.clone(), instances.keys().clone())),
                );
            }
        }
        layout
    }
}
