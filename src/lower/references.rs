//! The steps that evaluate, create, update and read, in the order of the configuration's references.
//!
//! Each declaration gets one step in each instance of its module, after which all of it is final. A
//! dependent waits for that step alone. With `b = a[*].id` and two instances of each, that is N+M edges:
//!
//! ```text
//! create a[0] ─┐         ┌─> desired b[0]
//!              ├─> wait ─┤
//! create a[1] ─┘         └─> desired b[1]
//! ```

use super::members::{Member, Members};
use super::needed::Needed;
use super::subgraph::{Draft, Inputs};
use crate::addr::{ProviderAddr, ResourceMode};
use crate::analysis::{Analysis, BlockId, Declaration, Need, NeedKind, NodeId, ProviderId};
use crate::changes::{ChangeSet, InstanceTree, Mode, ModuleInstanceId};
use crate::collections::Map;
use crate::config::Repetition;
use crate::diag::Diagnostic;
use crate::graph::{OpId, Rule, ValueAddr, ValueName};
use crate::ids::IdVec;

pub(super) fn add_declarations(
    analysis: &Analysis,
    set: &ChangeSet,
    tree: &InstanceTree<'_>,
    draft: &mut Draft<'_>,
) -> Result<(), Diagnostic> {
    let references = &analysis.references;
    let mut pass = DeclarationOrder {
        analysis,
        set,
        tree,
        needed: Needed::new(analysis, set),
        members: Members::new(set),
        finals: IdVec::filled(Vec::new(), references.nodes.len()),
        gathered: Map::default(),
        function_hosts: Map::default(),
    };
    for &node in references.order.iter().filter(|node| set.planned[**node]) {
        for &instance in tree.instances_of(references.nodes[node].module) {
            let last = pass.add_node(node, instance, draft)?;
            pass.finals[node].push(last);
        }
        pass.gather_if_absent(node, draft);
    }
    Ok(())
}

/// When something is final: after this step, or from the start.
#[derive(Clone, Copy, Default)]
struct Final {
    step: Option<OpId>,
    inputs: Inputs,
}

/// What a step is to wait for.
#[derive(Default)]
struct Waits {
    steps: Vec<(OpId, Rule)>,
    inputs: Inputs,
}

impl Waits {
    fn add(&mut self, last: Final, rule: Rule) {
        self.steps.extend(last.step.map(|step| (step, rule)));
        self.inputs = self.inputs.max(last.inputs);
    }

    fn only(last: Final) -> Self {
        let mut waits = Self::default();
        waits.add(last, Rule::Reference);
        waits
    }

    fn attach_to(&self, step: OpId, draft: &mut Draft<'_>) -> Final {
        for (before, rule) in &self.steps {
            draft.builder.wait(step, *before, *rule);
        }
        Final { step: Some(step), inputs: self.inputs }
    }

    /// One step that stands for them all, and does nothing itself.
    fn join(mut self, draft: &mut Draft<'_>) -> Final {
        self.steps.dedup_by_key(|(step, _)| *step);
        if self.steps.len() > 1 {
            let waiter = draft.builder.waiter();
            return self.attach_to(waiter, draft);
        }
        Final { step: self.steps.first().map(|(step, _)| *step), inputs: self.inputs }
    }
}

struct DeclarationOrder<'a> {
    analysis: &'a Analysis,
    set: &'a ChangeSet,
    tree: &'a InstanceTree<'a>,
    needed: Needed<'a>,
    members: Members<'a>,
    /// For each node, by the ordinal of the module instance.
    finals: IdVec<NodeId, Vec<Final>>,
    /// The same for a node in all the instances of one call, by the caller.
    gathered: Map<(NodeId, ModuleInstanceId), Final>,
    /// The step that opens the instance that serves each provider's functions.
    function_hosts: Map<ProviderId, OpId>,
}

impl DeclarationOrder<'_> {
    fn add_node(
        &mut self,
        id: NodeId,
        instance: ModuleInstanceId,
        draft: &mut Draft<'_>,
    ) -> Result<Final, Diagnostic> {
        let node = &self.analysis.references.nodes[id];
        let module = self.analysis.catalog.module(node.module);
        let mut waits = Waits::default();
        for need in &node.needs {
            self.add_need(need, instance, &mut waits, draft);
        }
        let subject = |name: ValueName| ValueAddr::new(&self.tree[instance].addr, name);
        let name = match node.declaration {
            Declaration::Resource(block) => {
                return self.add_resource(block, instance, waits, draft);
            }
            _ if !self.needed.evaluated[id] => return Ok(waits.join(draft)),
            Declaration::Provider(provider) => return Ok(self.add_provider(provider, waits, draft)),
            Declaration::Check(at) => {
                let check = draft
                    .builder
                    .check(subject(ValueName::Check(module.checks.keys()[at].clone())));
                draft.checks.insert(check);
                return Ok(waits.attach_to(check, draft));
            }
            Declaration::Variable(at) => ValueName::Variable(module.variables.keys()[at].clone()),
            Declaration::Local(at) => ValueName::Local(module.locals.keys()[at].clone()),
            Declaration::Output(at) => ValueName::Output(module.outputs.keys()[at].clone()),
            Declaration::CallStart(at)
                if matches!(module.calls[at].repetition, Repetition::ForEach(_)) =>
            {
                ValueName::CallForEach(module.calls.keys()[at].clone())
            }
            Declaration::CallStart(_) | Declaration::CallEnd(_) => return Ok(waits.join(draft)),
        };
        let step = draft.builder.evaluate(subject(name));
        if let Declaration::Output(at) = node.declaration
            && !module.outputs[at].preconditions.is_empty()
        {
            draft.output_checks.push((self.tree[instance].addr.clone(), step));
        }
        Ok(waits.attach_to(step, draft))
    }

    fn add_need(
        &mut self,
        need: &Need,
        from: ModuleInstanceId,
        waits: &mut Waits,
        draft: &mut Draft<'_>,
    ) {
        if need.kind == NeedKind::Planning {
            return;
        }
        let needed = &self.analysis.references.nodes[need.node];
        // Outputs and members are named from outside their call, and stand for all its instances.
        let is_inside_call =
            need.kind == NeedKind::Member || matches!(needed.declaration, Declaration::Output(_));
        let last = match self.analysis.catalog.config.module(needed.module).parent {
            Some((caller, call)) if is_inside_call => {
                let Some(caller) = self.tree.enclosing(from, caller) else { return };
                self.gather(need.node, caller, call, draft)
            }
            _ => {
                let Some(home) = self.tree.enclosing(from, needed.module) else { return };
                self.named_instance(need, home, draft).unwrap_or(self.final_in(need.node, home))
            }
        };
        match needed.declaration {
            Declaration::Provider(provider) if need.kind == NeedKind::Function => {
                let host = self.function_hosts.get(&provider).copied();
                waits.add(Final { step: host.or(last.step), ..last }, Rule::Provider);
            }
            Declaration::Provider(_) => waits.add(last, Rule::Provider),
            _ => waits.add(last, Rule::Reference),
        }
    }

    fn final_in(&self, node: NodeId, instance: ModuleInstanceId) -> Final {
        self.finals[node].get(self.tree[instance].ordinal).copied().unwrap_or_default()
    }

    /// A literal index means that instance alone, if it is made.
    fn named_instance(
        &self,
        need: &Need,
        home: ModuleInstanceId,
        draft: &Draft<'_>,
    ) -> Option<Final> {
        if need.key.is_none() {
            return None;
        }
        let block = &self.analysis.catalog.blocks[self.analysis.references.block(need.node)?];
        let (addr, _) = self.tree[home].resources[block.position]?;
        let change = self.set.changes.find(&addr.instance(need.key.clone()).object(None))?;
        Some(Final { step: Some(draft.subgraphs[change].make?.end), inputs: Inputs::Changing })
    }

    /// An output of a call with no instances passes on the order of what it reads, which may be another
    /// such output. Working each out in its turn keeps a long chain of them from recursing.
    fn gather_if_absent(&mut self, id: NodeId, draft: &mut Draft<'_>) {
        let node = &self.analysis.references.nodes[id];
        let parent = self.analysis.catalog.config.module(node.module).parent;
        let (Declaration::Output(_), Some((module, call))) = (node.declaration, parent) else {
            return;
        };
        let tree = self.tree;
        for caller in
            tree.instances_of(module).iter().filter(|it| tree[**it].calls[call].is_empty())
        {
            self.gather(id, *caller, call, draft);
        }
    }

    /// When a node is final in all the instances of one call.
    fn gather(
        &mut self,
        node: NodeId,
        caller: ModuleInstanceId,
        call: usize,
        draft: &mut Draft<'_>,
    ) -> Final {
        if let Some(last) = self.gathered.get(&(node, caller)) {
            return *last;
        }
        let analysis = self.analysis;
        let children = &self.tree[caller].calls[call];
        let mut waits = Waits::default();
        for child in children {
            waits.add(self.final_in(node, *child), Rule::Reference);
        }
        // Order passes through a call with no instances, as it does through a resource with none.
        if children.is_empty() {
            for need in analysis.references.needs_outside(&analysis.catalog, node) {
                self.add_need(need, caller, &mut waits, draft);
            }
        }
        let last = waits.join(draft);
        self.gathered.insert((node, caller), last);
        last
    }

    /// Opens the instances that are used; and one in any case, for the functions.
    fn add_provider(&mut self, provider: ProviderId, waits: Waits, draft: &mut Draft<'_>) -> Final {
        let configured = waits.join(draft);
        let config = &self.analysis.catalog.provider(provider).addr;
        let keys = self.set.provider_keys.get(&provider).into_iter().flat_map(|keys| keys.iter());
        let mut instances: Vec<ProviderAddr> = keys.map(|key| config.instance(key)).collect();
        if instances.iter().any(|addr| self.needed.providers.contains(addr)) {
            instances.retain(|addr| self.needed.providers.contains(addr));
        } else {
            instances.truncate(1);
        }
        for addr in instances {
            let client = draft.builder.open_provider(addr.clone());
            if let Some(step) = configured.step {
                draft.builder.wait(client.id(), step, Rule::Provider);
            }
            self.function_hosts.entry(provider).or_insert(client.id());
            draft.clients.insert(addr, client);
        }
        configured
    }

    fn add_resource(
        &self,
        block: BlockId,
        instance: ModuleInstanceId,
        mut waits: Waits,
        draft: &mut Draft<'_>,
    ) -> Result<Final, Diagnostic> {
        let Analysis { catalog, references, .. } = self.analysis;
        let Some((addr, _)) = self.tree[instance].resources[catalog.blocks[block].position] else {
            return Ok(waits.join(draft));
        };
        let resource = catalog.resource(block);
        let subject = |name: ValueName| ValueAddr::new(addr.module(), name);
        let is_evaluated = self.needed.evaluated[references.of_block(block)];
        let is_opened = is_evaluated && catalog.mode(block) == ResourceMode::Ephemeral;
        let is_checked =
            is_evaluated && resource.lifecycle().has_conditions() && self.set.mode == Mode::Normal;
        let members = self.members.of(addr);
        let acting =
            members.iter().filter(|member| is_opened || is_checked || member.is_made()).count();

        let is_expanded_again = match &resource.repetition {
            Repetition::Once => false,
            Repetition::ForEach(_) => is_opened || acting > 0,
            // An ephemeral value may count it, and be another one by now.
            Repetition::Count(expr) | Repetition::Enabled(expr) => {
                is_opened && expr.as_literal().is_none()
            }
        };
        if is_expanded_again {
            let step = draft.builder.evaluate(subject(ValueName::ResourceForEach(addr.clone())));
            waits = Waits::only(waits.attach_to(step, draft));
        } else if acting > 1 {
            waits = Waits::only(waits.join(draft));
        }

        let mut ends = Waits { steps: Vec::new(), inputs: waits.inputs };
        for member in members {
            let (first, last) = match member {
                Member::Change(id, _) if member.is_made() => {
                    let make = draft.add_make(id, waits.inputs)?;
                    ends.inputs = Inputs::Changing;
                    (make.desired, make.end)
                }
                Member::Reading(reading) if is_opened => {
                    let open = draft.add_open(reading)?;
                    (open.desired, open.end)
                }
                _ => {
                    if let Member::Change(id, _) = member {
                        draft.add_unchanged(id);
                    }
                    if !is_checked {
                        continue;
                    }
                    let check =
                        draft.builder.check(subject(ValueName::Instance(member.addr().clone())));
                    if resource.check.is_none() {
                        draft.instance_checks.push((member.addr().clone(), check));
                    }
                    (check, check)
                }
            };
            waits.attach_to(first, draft);
            if resource.check.is_some() {
                draft.checks.insert(first);
            }
            ends.steps.push((last, Rule::Reference));
        }
        Ok(if acting == 0 { waits } else { ends }.join(draft))
    }
}
