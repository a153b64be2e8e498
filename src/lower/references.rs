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
//!
//! In a pipelined plan, a reference with a computed key waits for just the instances that it picks.

use super::instances::InstanceSteps;
use super::members::Members;
use super::needed::Needed;
use super::subgraph::{Draft, Inputs};
use super::waits::{Final, Waits};
use crate::addr::{InstanceAddr, InstanceKey, ProviderAddr};
use crate::analysis::{Analysis, BlockId, Declaration, Need, NeedKind, NodeId, ProviderId};
use crate::changes::{ChangeSet, InstanceTree, ModuleInstanceId, Reader};
use crate::collections::Map;
use crate::config::Repetition;
use crate::diag::Diagnostic;
use crate::graph::{OpId, Rule, ValueAddr, ValueName};
use crate::ids::IdVec;
use std::borrow::Cow;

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
        instance_finals: Map::default(),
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
    /// The same for each resource instance, if the plan is pipelined.
    instance_finals: Map<&'a InstanceAddr, Final>,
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
            if !self.is_picked(need) {
                self.add_need(need, instance, &mut waits, draft);
            }
        }
        if node.block().is_none() {
            self.add_picked(id, instance, &InstanceKey::None, &mut waits, draft);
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

    /// Whether it is left to each instance of the reader.
    fn is_picked(&self, need: &Need) -> bool {
        self.set.picks.is_some() && need.computed_key.is_some()
    }

    /// Adds the needs that are left to one instance of a declaration.
    fn add_picked(
        &mut self,
        node: NodeId,
        from: ModuleInstanceId,
        key: &InstanceKey,
        waits: &mut Waits,
        draft: &mut Draft<'_>,
    ) {
        let Some(picks) = &self.set.picks else { return };
        let needs = self.analysis.references.nodes[node].needs.iter().enumerate();
        for (position, need) in needs.filter(|(_, need)| need.computed_key.is_some()) {
            let module = self.tree[from].addr.clone();
            let keys = picks.get(&Reader { node, need: position, module, key: key.clone() });
            let finals: Option<Vec<Final>> = keys
                .and_then(|keys| keys.iter().map(|key| self.final_of(need, from, key)).collect());
            match finals {
                Some(finals) => {
                    for last in finals {
                        waits.add(last, Rule::Reference);
                    }
                }
                None => self.add_need(need, from, waits, draft),
            }
        }
    }

    /// When one instance of a resource is final, or the output of one instance of a module call.
    /// `None` if it has not been planned.
    fn final_of(&self, need: &Need, from: ModuleInstanceId, key: &InstanceKey) -> Option<Final> {
        let Analysis { catalog, references, .. } = self.analysis;
        if let Some(block) = references.block(need.node) {
            let block = &catalog.blocks[block];
            let (addr, _) =
                self.tree[self.tree.enclosing(from, block.module)?].resources[block.position]?;
            return self.instance_finals.get(&addr.instance(key.clone())).copied();
        }
        let output = need.narrower.unwrap_or(need.node);
        let (caller, call) = catalog.config.module(references.nodes[output].module).parent?;
        let name = catalog.module(caller).calls.keys()[call].clone();
        let caller = &self.tree[self.tree.enclosing(from, caller)?].addr;
        let instance = self.tree.find(&caller.child(name, key.clone()))?;
        self.finals[output].get(self.tree[instance].ordinal).copied()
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
        &mut self,
        block: BlockId,
        instance: ModuleInstanceId,
        mut waits: Waits,
        draft: &mut Draft<'_>,
    ) -> Result<Final, Diagnostic> {
        let Analysis { catalog, references, .. } = self.analysis;
        let node = references.of_block(block);
        let planned = self.tree[instance].resources[catalog.blocks[block].position];
        let members = planned.map(|(addr, _)| self.members.of(addr)).unwrap_or_default();
        if members.is_empty() {
            self.add_picked(node, instance, &InstanceKey::None, &mut waits, draft);
        }
        let Some((addr, _)) = planned else { return Ok(waits.join(draft)) };
        let has_picks = references.nodes[node].needs.iter().any(|need| self.is_picked(need));
        let steps = InstanceSteps::new(self.analysis, self.set.mode, &self.needed, block);
        let acting = members.iter().filter(|member| steps.has_any(**member)).count();
        if steps.is_expanded_again(acting) {
            let subject = ValueAddr::new(addr.module(), ValueName::ResourceForEach(addr.clone()));
            let step = draft.builder.evaluate(subject);
            waits = Waits::only(waits.attach_to(step, draft));
        } else if acting > 1 || self.set.picks.is_some() {
            waits = Waits::only(waits.join(draft));
        }

        let mut ends = Waits::default();
        // The order that passes through the instances with no steps.
        let mut passed_on = Waits::default();
        for member in members {
            let mut own = Cow::Borrowed(&waits);
            if has_picks {
                self.add_picked(node, instance, member.addr().key(), own.to_mut(), draft);
            }
            let last = match steps.add(member, &own, draft)? {
                Some(last) => {
                    ends.add(last, Rule::Reference);
                    last
                }
                None if self.set.picks.is_none() => continue,
                None => {
                    let last = own.into_owned().join(draft);
                    passed_on.add(last, Rule::Reference);
                    last
                }
            };
            if self.set.picks.is_some() {
                self.instance_finals.insert(member.addr(), last);
            }
        }
        let mut whole = Waits::only(if acting == 0 { waits } else { ends }.join(draft));
        if has_picks {
            whole.add(passed_on.join(draft), Rule::Reference);
        }
        Ok(whole.join(draft))
    }
}
