//! A graph against the configuration's references: each read follows its writers.
//!
//! Values pass through scopes and not through operands, so only this says that they are there in
//! time. For each step that evaluates anything, it lists the sources that the step reads or names in
//! `depends_on`, and searches backwards until it has met all their writers. The search stops at a
//! waiter that gathers a whole source, so it is short even where N instances read M.

use super::fault::fault;
use super::writers::{Occurrence, Source, SourceId, Writers, succeeded_before};
use crate::addr::ResourceMode;
use crate::analysis::{Analysis, BlockId, Declaration, Need, NeedKind};
use crate::changes::{InstanceTree, ModuleInstanceId};
use crate::collections::{Map, Set};
use crate::config::Repetition;
use crate::diag::Diagnostic;
use crate::exec::StepId;
use crate::graph::op::Op;
use crate::graph::step::{Graph, Step};
use crate::ids::IdVec;
use std::collections::VecDeque;

pub(super) fn check<'a>(
    graph: &Graph,
    analysis: &'a Analysis,
    tree: &'a InstanceTree<'a>,
    writers: &'a Writers<'a>,
    is_pipelined: bool,
) -> Result<(), Diagnostic> {
    let reads = Reads { analysis, tree, writers, is_pipelined };
    let mut search = Search { writers, last_searcher: graph.table(None) };
    let mut verified = None;
    for step in graph.steps() {
        let Some(site) = writers.sites[step.id()] else { continue };
        // The instances of a block read the same, and all wait for one step.
        let key = only_predecessor(step).map(|before| (site, before));
        if key.is_some() && key == verified {
            continue;
        }
        let awaited = reads.of(step, site)?;
        if !search.finds_all(step, awaited) {
            let what = format!("({}) does not wait for all that it refers to", step.label());
            return Err(fault(step.index(), &what));
        }
        verified = key;
    }
    Ok(())
}

fn only_predecessor(step: Step<'_>) -> Option<StepId> {
    let mut before = succeeded_before(step);
    match (before.next(), before.next()) {
        (Some(only), None) => Some(only.id()),
        _ => None,
    }
}

/// The writers that a step has to follow.
#[derive(Default)]
struct Awaited {
    /// Each with the number of its writers that have not been met.
    sources: Map<SourceId, usize>,
    instances: Set<StepId>,
}

impl Awaited {
    fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.instances.is_empty()
    }
}

struct Reads<'a> {
    analysis: &'a Analysis,
    tree: &'a InstanceTree<'a>,
    writers: &'a Writers<'a>,
    is_pipelined: bool,
}

/// A value that is read, and that no step gives.
struct Unwritten;

impl Reads<'_> {
    fn of(&self, step: Step<'_>, site: Occurrence) -> Result<Awaited, Diagnostic> {
        let mut awaited = Awaited::default();
        let node = &self.analysis.references.nodes[site.node];
        let mut added =
            node.needs.iter().try_for_each(|need| self.add(need, site.instance, &mut awaited));
        if let Some(block) = node.block()
            && matches!(step.op(), Op::Desired { .. } | Op::Check { .. })
            && matches!(self.analysis.catalog.resource(block).repetition, Repetition::ForEach(_))
        {
            added = added.and(self.add_source(Source::Each(site), 1, &mut awaited));
        }
        match added {
            Ok(()) => Ok(awaited),
            Err(Unwritten) => {
                let what = format!("({}) reads a value that no step gives", step.label());
                Err(fault(step.index(), &what))
            }
        }
    }

    fn add(
        &self,
        need: &Need,
        reader: ModuleInstanceId,
        awaited: &mut Awaited,
    ) -> Result<(), Unwritten> {
        let is_picked = self.is_pipelined && need.computed_key.is_some();
        if is_picked || (!need.is_evaluated && need.kind != NeedKind::DependsOn) {
            return Ok(());
        }
        let Analysis { catalog, references, .. } = self.analysis;
        let needed = &references.nodes[need.node];
        // An output is named from its caller.
        let call = match needed.declaration {
            Declaration::Output(_) => catalog.config.module(needed.module).parent,
            _ => None,
        };
        let home = call.map_or(needed.module, |(caller, _)| caller);
        let Some(instance) = self.tree.enclosing(reader, home) else { return Ok(()) };
        let site = Occurrence { node: need.node, instance };
        // What only passes an order on has no step of its own.
        let required = usize::from(need.is_evaluated);
        match needed.declaration {
            Declaration::Variable(_) | Declaration::Local(_) => {
                self.add_source(Source::Value(site), required, awaited)
            }
            Declaration::Output(_) => {
                let instances = call.map_or(0, |(_, call)| self.tree[instance].calls[call].len());
                self.add_source(Source::Value(site), required * instances, awaited)
            }
            Declaration::Resource(block) => match self.named_instance(need, block, instance) {
                Some(writer) => {
                    awaited.instances.insert(writer);
                    Ok(())
                }
                None => self.add_source(Source::Value(site), 0, awaited),
            },
            Declaration::CallStart(call) => match catalog.module(home).calls[call].repetition {
                Repetition::ForEach(_) => self.add_source(Source::Each(site), required, awaited),
                _ => Ok(()),
            },
            Declaration::CallEnd(_) if need.is_evaluated => {
                let mut parts = needed.needs.iter().filter(|part| part.kind == NeedKind::Value);
                parts.try_for_each(|part| self.add(part, instance, awaited))
            }
            Declaration::CallEnd(_) | Declaration::Check(_) | Declaration::Provider(_) => Ok(()),
        }
    }

    fn add_source(
        &self,
        source: Source,
        least_writers: usize,
        awaited: &mut Awaited,
    ) -> Result<(), Unwritten> {
        let id = self.writers.find(source);
        let count = id.map_or(0, |id| self.writers.counts[id]);
        awaited.sources.extend(id.map(|id| (id, count)));
        if count < least_writers { Err(Unwritten) } else { Ok(()) }
    }

    /// The writer of the one instance that a literal key names.
    fn named_instance(
        &self,
        need: &Need,
        block: BlockId,
        home: ModuleInstanceId,
    ) -> Option<StepId> {
        let catalog = &self.analysis.catalog;
        if need.key.is_none() || catalog.mode(block) == ResourceMode::Ephemeral {
            return None;
        }
        let (addr, _) = self.tree[home].resources[catalog.blocks[block].position]?;
        self.writers.of_instance(&addr.instance(need.key.clone()))
    }
}

struct Search<'a> {
    writers: &'a Writers<'a>,
    /// For each step, the reader whose search last met it.
    last_searcher: IdVec<StepId, Option<StepId>>,
}

impl Search<'_> {
    /// Looks through plain waiters first, and behind any other step only if that is not enough.
    fn finds_all(&mut self, reader: Step<'_>, mut awaited: Awaited) -> bool {
        let mut waiters = VecDeque::new();
        let mut others = VecDeque::new();
        let mut next = Some(reader);
        while !awaited.is_empty() {
            let Some(step) = next else { return false };
            for before in succeeded_before(step) {
                if self.last_searcher[before.id()].replace(reader.id()) == Some(reader.id()) {
                    continue;
                }
                self.meet(before.id(), &mut awaited);
                if matches!(before.op(), Op::Wait) && self.writers.gathers[before.id()].is_none() {
                    waiters.push_back(before);
                } else {
                    others.push_back(before);
                }
            }
            next = waiters.pop_front().or_else(|| others.pop_front());
        }
        true
    }

    fn meet(&self, step: StepId, awaited: &mut Awaited) {
        awaited.instances.remove(&step);
        if let Some(source) = self.writers.gathers[step] {
            awaited.sources.remove(&source);
        }
        if let Some(source) = self.writers.writes[step]
            && let Some(unmet) = awaited.sources.get_mut(&source)
        {
            *unmet -= 1;
            if *unmet == 0 {
                awaited.sources.remove(&source);
            }
        }
    }
}
