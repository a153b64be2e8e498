//! Rules 1, 7 and 9: the steps that make and evaluate, in the order of their references.
//!
//! Each declaration gets one step in each instance of its module, which stands for all of it. A dependent
//! waits for that step alone, so two counted resources are joined by N+M edges.

use super::{Lowering, subgraph};
use crate::addr::{Map, ProviderAddr, ResourceMode};
use crate::config::{ModuleId, Repetition};
use crate::diag::Diagnostic;
use crate::graph::{OpId, Rule, ValueAddr, ValueName};
use crate::plan::planner::Slot;
use crate::plan::references::{Kind, Need, NodeIndex, Why};
use crate::plan::{Action, Mode, OutputChange};
use crate::runtime::{BlockId, ProviderId, Scope};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The step after which something is final. There is none if it is final from the start.
#[derive(Clone, Copy, Default)]
struct Ready {
    step: Option<OpId>,
    follows_make: bool,
}

#[derive(Default)]
struct Inputs {
    steps: Vec<(OpId, Rule)>,
    follows_make: bool,
}

struct Progress {
    /// By node: whether the apply evaluates it. If not, it only passes the order on.
    evaluated: Vec<bool>,
    /// By node, and then by the ordinal of the module instance.
    ready: Vec<Box<[Ready]>>,
    /// The same for a node in all instances of one call, by the ordinal of the caller.
    gathered: Map<(NodeIndex, usize), Ready>,
    /// The items that have an instance, sorted.
    slots: Vec<(Slot, usize)>,
    /// By block: where its slots begin; and last, their number.
    first_slots: Vec<u32>,
    providers: BTreeSet<ProviderAddr>,
    /// The step that opens the instance that serves a provider's functions.
    function_hosts: Map<ProviderId, OpId>,
}

impl Progress {
    fn items_of(&self, block: BlockId, scope: &Scope) -> &[(Slot, usize)] {
        let [first, end] =
            [block.0, block.0 + 1].map(|block| self.first_slots[block as usize] as usize);
        let (slots, scope) = (&self.slots[first..end], scope.ordinal as u32);
        let rest = &slots[slots.partition_point(|(slot, _)| slot.scope < scope)..];
        &rest[..rest.partition_point(|(slot, _)| slot.scope == scope)]
    }
}

impl Lowering<'_> {
    pub fn add_makes(&mut self, outputs: &[OutputChange]) -> Result<(), Diagnostic> {
        let references = &self.planner.references;
        let mut progress = self.survey(outputs);
        for &node in references.order.iter().filter(|node| self.planner.selection.included[**node])
        {
            let scopes = self.planner.run.scopes(references.nodes[node].module);
            let ready = scopes.iter().map(|scope| self.add_node(&mut progress, node, scope));
            progress.ready[node] = ready.collect::<Result<Box<[Ready]>, Diagnostic>>()?;
        }
        Ok(())
    }

    pub fn add_leftovers(&mut self) -> Result<(), Diagnostic> {
        for (index, item) in self.items.iter().enumerate().filter(|(_, item)| item.slot.is_none()) {
            match item.change.action {
                Action::Delete => self.subgraphs[index] = self.add_change(index, false)?,
                _ => subgraph::lower_bookkeeping(&mut self.builder, &item.change)?,
            }
        }
        Ok(())
    }

    /// Rule 9: works out what the apply has to evaluate, and which providers it has to open.
    fn survey(&self, outputs: &[OutputChange]) -> Progress {
        let (references, catalog) = (&self.planner.references, &self.planner.run.catalog);
        let mut slots: Vec<(Slot, usize)> = self
            .items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((item.slot?, index)))
            .collect();
        slots.sort_unstable();
        let mut first_slots = vec![0; catalog.blocks().len() + 1];
        slots.iter().for_each(|(slot, _)| first_slots[slot.block.0 as usize + 1] += 1);
        (1..first_slots.len()).for_each(|block| first_slots[block] += first_slots[block - 1]);
        let acting = || {
            self.items
                .iter()
                .map(|item| &item.change)
                .filter(|change| change.action.makes() || change.action.deletes())
        };
        let mut providers = BTreeSet::new();
        for change in acting() {
            if !providers.contains(&change.provider) {
                providers.insert(change.provider.clone());
            }
        }

        let mut making = vec![false; references.nodes.len()];
        let made = slots.iter().filter(|(_, item)| self.items[*item].change.action.makes());
        made.for_each(|(slot, _)| making[references.of_block(catalog, slot.block)] = true);
        let is_normal = self.planner.options.mode == Mode::Normal;
        let follows_make = references.downstream_of(|node| making[node]);
        let is_changed = |name: &str| {
            outputs
                .binary_search_by(|output| output.name().cmp(name))
                .is_ok_and(|at| outputs[at].action != Action::NoOp)
        };
        let is_active = |node: NodeIndex| {
            making[node]
                || references
                    .block(node)
                    .is_some_and(|block| is_normal && self.has_conditions(block))
        };
        let is_root = |node: NodeIndex| {
            let (id, kind) = (references.nodes[node].module, references.nodes[node].kind);
            let module = catalog.module(id);
            match kind {
                Kind::Variable(index) => !module.variables[index].validations.is_empty(),
                Kind::Output(index) if !module.outputs[index].preconditions.is_empty() => true,
                Kind::Output(index) => {
                    id == ModuleId::ROOT
                        && (follows_make[node] || is_changed(&module.outputs.keys()[index]))
                }
                Kind::Resource(block) => is_active(node) && !self.is_ephemeral(block),
                Kind::Check(_) => true,
                Kind::Local(_) | Kind::CallStart(_) | Kind::CallEnd(_) | Kind::Provider(_) => false,
            }
        };
        let mut evaluated: Vec<bool> = (0..making.len())
            .map(|node| is_normal && self.planner.selection.included[node] && is_root(node))
            .collect();
        let used = providers.iter().filter_map(|addr| catalog.find_provider(addr.config()));
        used.for_each(|provider| evaluated[references.of_provider(provider)] = true);
        references.spread(&mut evaluated, |node, need| match references.block(node) {
            Some(block) if self.is_ephemeral(block) => {
                need.why == Why::Provider || references.is_evaluated(catalog, need)
            }
            Some(_) => is_active(node) && references.is_evaluated(catalog, need),
            None => references.is_evaluated(catalog, need),
        });

        let opened = slots.iter().filter(|(slot, _)| {
            self.is_ephemeral(slot.block) && evaluated[references.of_block(catalog, slot.block)]
        });
        providers.extend(opened.map(|(_, item)| self.items[*item].change.provider.clone()));
        let ready = vec![Box::default(); making.len()];
        Progress {
            evaluated,
            ready,
            gathered: Map::default(),
            slots,
            first_slots,
            providers,
            function_hosts: Map::default(),
        }
    }

    fn has_conditions(&self, block: BlockId) -> bool {
        self.planner.run.catalog.resource(block).lifecycle().has_conditions()
    }

    fn is_ephemeral(&self, block: BlockId) -> bool {
        self.planner.run.catalog.block(block).kind.mode == ResourceMode::Ephemeral
    }

    fn add_node(
        &mut self,
        progress: &mut Progress,
        node: NodeIndex,
        scope: &Arc<Scope>,
    ) -> Result<Ready, Diagnostic> {
        let (declared, module) =
            (&self.planner.references.nodes[node], self.planner.run.catalog.module(scope.module));
        let mut inputs = Inputs::default();
        declared.needs.iter().for_each(|need| self.add_input(progress, need, scope, &mut inputs));
        let name = match declared.kind {
            Kind::Resource(block) => {
                return self.add_resource(progress, block, scope, progress.evaluated[node], inputs);
            }
            _ if !progress.evaluated[node] => None,
            Kind::Provider(provider) => return Ok(self.add_provider(progress, provider, inputs)),
            Kind::Variable(index) => {
                Some(ValueName::Variable(module.variables.keys()[index].clone()))
            }
            Kind::Local(index) => Some(ValueName::Local(module.locals.keys()[index].clone())),
            Kind::Output(index) => Some(ValueName::Output(module.outputs.keys()[index].clone())),
            Kind::CallStart(index)
                if matches!(module.calls[index].repetition, Repetition::ForEach(_)) =>
            {
                Some(ValueName::CallForEach(module.calls.keys()[index].clone()))
            }
            Kind::CallStart(_) | Kind::CallEnd(_) => None,
            Kind::Check(index) => {
                let check = self.builder.check(ValueAddr::new(
                    &scope.addr,
                    ValueName::Check(module.checks.keys()[index].clone()),
                ));
                self.checks.push(check);
                return Ok(self.attach(check, &inputs));
            }
        };
        Ok(match name {
            Some(name) => {
                let step = self.builder.evaluate(ValueAddr::new(&scope.addr, name));
                self.attach(step, &inputs)
            }
            None => self.join(inputs),
        })
    }

    fn add_input(
        &mut self,
        progress: &mut Progress,
        need: &Need,
        scope: &Arc<Scope>,
        inputs: &mut Inputs,
    ) {
        let (needed, config) =
            (&self.planner.references.nodes[need.node], &self.planner.run.catalog.config);
        if need.why == Why::Import {
            return;
        }
        // Outputs and members are named from outside their call, and stand for all its instances.
        let is_inside_call = need.why == Why::Member || matches!(needed.kind, Kind::Output(_));
        let ready = match config.module(needed.module).parent.filter(|_| is_inside_call) {
            Some((parent, call)) => scope.enclosing(parent).map_or_else(Ready::default, |caller| {
                self.gather(progress, need.node, &caller, call)
            }),
            None => scope.enclosing(needed.module).map_or_else(Ready::default, |home| {
                let whole =
                    progress.ready[need.node].get(home.ordinal).copied().unwrap_or_default();
                self.one_instance(progress, need, &home).unwrap_or(whole)
            }),
        };
        let host = if let (Why::Function, Kind::Provider(provider)) = (need.why, needed.kind) {
            progress.function_hosts.get(&provider)
        } else {
            None
        };
        let rule =
            if matches!(needed.kind, Kind::Provider(_)) { Rule::Provider } else { Rule::Reference };
        inputs.steps.extend(host.copied().or(ready.step).map(|step| (step, rule)));
        inputs.follows_make |= ready.follows_make;
    }

    /// A literal index means that instance alone, if it has a make.
    fn one_instance(&self, progress: &Progress, need: &Need, scope: &Scope) -> Option<Ready> {
        let block = self.planner.references.block(need.node).filter(|_| !need.key.is_none())?;
        let position = self.planner.run.instances(scope, block)?.keys().position(&need.key)?;
        let items = progress.items_of(block, scope);
        let (_, item) = items
            [items.binary_search_by_key(&(position as u32), |(slot, _)| slot.position).ok()?];
        let make = self.subgraphs[item].make.filter(|_| !self.is_ephemeral(block))?;
        Some(Ready { step: Some(make.end), follows_make: true })
    }

    fn gather(
        &mut self,
        progress: &mut Progress,
        node: NodeIndex,
        caller: &Arc<Scope>,
        call: usize,
    ) -> Ready {
        if let Some(ready) = progress.gathered.get(&(node, caller.ordinal)) {
            return *ready;
        }
        let mut inputs = Inputs::default();
        let children = caller.calls[call].get().map_or(&[][..], |call| &call.children);
        for child in children {
            let ready = progress.ready[node].get(child.ordinal).copied().unwrap_or_default();
            inputs.steps.extend(ready.step.map(|step| (step, Rule::Reference)));
            inputs.follows_make |= ready.follows_make;
        }
        // Order passes through a call with no instances, as it does through a resource with none.
        if children.is_empty() {
            let planner = self.planner;
            for need in planner.references.needs_outside(&planner.run.catalog, node) {
                self.add_input(progress, need, caller, &mut inputs);
            }
        }
        let ready = self.join(inputs);
        progress.gathered.insert((node, caller.ordinal), ready);
        ready
    }

    /// Opens the instances that are used; and one in any case, for the functions.
    fn add_provider(
        &mut self,
        progress: &mut Progress,
        provider: ProviderId,
        inputs: Inputs,
    ) -> Ready {
        let ready = self.join(inputs);
        let (config, _) = self.planner.run.catalog.provider(provider);
        let all: Vec<ProviderAddr> = self
            .planner
            .provider_keys
            .get(&provider)
            .iter()
            .flat_map(|keys| keys.iter())
            .map(|key| config.instance(key))
            .collect();
        let used: Vec<&ProviderAddr> =
            all.iter().filter(|addr| progress.providers.contains(*addr)).collect();
        for addr in if used.is_empty() { all.iter().take(1).collect() } else { used } {
            let client = self.builder.open_provider(addr.clone());
            ready
                .step
                .into_iter()
                .for_each(|step| self.builder.wait(client.id(), step, Rule::Provider));
            progress.function_hosts.entry(provider).or_insert(client.id());
            self.clients.insert(addr.clone(), client);
        }
        ready
    }

    fn add_resource(
        &mut self,
        progress: &Progress,
        block: BlockId,
        scope: &Scope,
        is_evaluated: bool,
        mut inputs: Inputs,
    ) -> Result<Ready, Diagnostic> {
        let (resource, items) =
            (self.planner.run.catalog.resource(block), progress.items_of(block, scope));
        let is_opened = is_evaluated && self.is_ephemeral(block);
        let is_checked =
            is_evaluated && self.has_conditions(block) && self.planner.options.mode == Mode::Normal;
        let acting = items
            .iter()
            .filter(|(_, item)| is_opened || is_checked || self.items[*item].change.action.makes())
            .count();
        let follows_make = inputs.follows_make;
        if let (Repetition::ForEach(_), Some(instances), 1..) =
            (&resource.repetition, self.planner.run.instances(scope, block), acting)
        {
            let step = self.builder.evaluate(ValueAddr::new(
                &scope.addr,
                ValueName::ResourceForEach(instances.addr.clone()),
            ));
            self.attach(step, &inputs);
            inputs.steps = vec![(step, Rule::Reference)];
        } else if acting > 1 {
            let shared = self.join(inputs).step;
            inputs = Inputs {
                steps: shared.map(|step| (step, Rule::Reference)).into_iter().collect(),
                follows_make,
            };
        }

        let mut ends = Inputs { steps: Vec::new(), follows_make };
        for &(_, index) in items {
            let change = &self.items[index].change;
            let (first, last) = if is_opened || change.action.makes() {
                self.subgraphs[index] = self.add_change(index, follows_make)?;
                ends.follows_make |= !is_opened;
                let Some(make) = self.subgraphs[index].make else { continue };
                (make.desired, make.end)
            } else {
                subgraph::lower_bookkeeping(&mut self.builder, change)?;
                if !is_checked {
                    continue;
                }
                let check = self.builder.check(ValueAddr::new(
                    &scope.addr,
                    ValueName::Instance(change.addr.instance().clone()),
                ));
                (check, check)
            };
            self.attach(first, &inputs);
            self.checks.extend(resource.check.as_ref().map(|_| first));
            ends.steps.push((last, Rule::Reference));
        }
        Ok(self.join(if acting == 0 { inputs } else { ends }))
    }

    fn add_change(
        &mut self,
        index: usize,
        follows_make: bool,
    ) -> Result<subgraph::Subgraph, Diagnostic> {
        let change = &self.items[index].change;
        let client = *self.clients.get(&change.provider).ok_or_else(|| {
            Diagnostic::error("Provider instance not present").about(&change.addr)
        })?;
        subgraph::lower(&mut self.builder, change, client, follows_make)
    }

    fn attach(&mut self, step: OpId, inputs: &Inputs) -> Ready {
        inputs.steps.iter().for_each(|(before, rule)| self.builder.wait(step, *before, *rule));
        Ready { step: Some(step), follows_make: inputs.follows_make }
    }

    /// One step that stands for all the inputs, and does nothing itself.
    fn join(&mut self, mut inputs: Inputs) -> Ready {
        inputs.steps.dedup_by_key(|(step, _)| *step);
        match inputs.steps[..] {
            [] | [_] => Ready {
                step: inputs.steps.first().map(|(step, _)| *step),
                follows_make: inputs.follows_make,
            },
            _ => {
                let waiter = self.builder.growable_waiter();
                self.attach(waiter.id(), &inputs)
            }
        }
    }
}
