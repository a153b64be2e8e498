//! Which declaration each step evaluates, and which steps write each value.

use crate::addr::InstanceAddr;
use crate::analysis::{Analysis, NodeId};
use crate::changes::{InstanceTree, ModuleInstanceId, mismatch};
use crate::collections::Map;
use crate::diag::Diagnostic;
use crate::exec::StepId;
use crate::graph::op::Op;
use crate::graph::rule::Rule;
use crate::graph::step::{Graph, Step};
use crate::graph::value_addr::{ValueAddr, ValueName};
use crate::ids::{IdVec, id_type};
use crate::state::Operation;
use std::cell::OnceCell;

/// A declaration in one module instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Occurrence {
    pub node: NodeId,
    pub instance: ModuleInstanceId,
}

/// What an expression reads as one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A variable, a local, or all the instances of a resource. For an output, the site is in the
    /// caller, and stands for all the instances of the call.
    Value(Occurrence),
    /// What `each.value` gives in a resource or a module call.
    Each(Occurrence),
}

id_type! {
    pub(super) struct SourceId;
}

pub(super) struct Writers<'a> {
    graph: &'a Graph,
    /// Where each step that evaluates anything does so.
    pub sites: IdVec<StepId, Option<Occurrence>>,
    /// The source that each step writes a part of.
    pub writes: IdVec<StepId, Option<SourceId>>,
    /// For a waiter, a source all of whose writers it waits for.
    pub gathers: IdVec<StepId, Option<SourceId>>,
    /// How many steps write each source.
    pub counts: IdVec<SourceId, usize>,
    ids: Map<Source, SourceId>,
    /// Only literal keys need this.
    by_instance: OnceCell<Map<&'a InstanceAddr, StepId>>,
}

impl<'a> Writers<'a> {
    /// Fails if a step names something that the configuration or the layout does not have.
    pub fn new(
        graph: &'a Graph,
        analysis: &Analysis,
        tree: &InstanceTree<'_>,
    ) -> Result<Self, Diagnostic> {
        let mut writers = Self {
            graph,
            sites: graph.table(None),
            writes: graph.table(None),
            gathers: graph.table(None),
            counts: IdVec::default(),
            ids: Map::default(),
            by_instance: OnceCell::new(),
        };
        let locator = Locator { analysis, tree };
        for step in graph.steps() {
            let site = match step.op() {
                Op::OpenProvider { .. }
                | Op::Desired { .. }
                | Op::Evaluate { .. }
                | Op::Check { .. } => {
                    Some(locator.site(step).ok_or_else(|| mismatch(&step.label()))?)
                }
                _ => None,
            };
            writers.sites[step.id()] = site;
            let source = match (step.op(), site) {
                (Op::Evaluate { subject }, Some(site)) => locator.source(subject, site),
                _ => made_from(step).and_then(|desired| writers.sites[desired]).map(Source::Value),
            };
            if let Some(source) = source {
                let id = *writers.ids.entry(source).or_insert_with(|| writers.counts.push(0));
                writers.counts[id] += 1;
                writers.writes[step.id()] = Some(id);
            }
        }
        for waiter in graph.steps().filter(|step| matches!(step.op(), Op::Wait)) {
            let written =
                || succeeded_before(waiter).filter_map(|before| writers.writes[before.id()]);
            if let Some(first) = written().next()
                && written().filter(|source| *source == first).count() == writers.counts[first]
            {
                writers.gathers[waiter.id()] = Some(first);
            }
        }
        Ok(writers)
    }

    /// `None` if no step writes it.
    pub fn find(&self, source: Source) -> Option<SourceId> {
        self.ids.get(&source).copied()
    }

    /// The step that gives an instance its value.
    pub fn of_instance(&self, addr: &InstanceAddr) -> Option<StepId> {
        let by_instance = self.by_instance.get_or_init(|| {
            let makers = self.graph.steps().filter(|step| made_from(*step).is_some());
            makers.filter_map(|step| Some((step.object()?.0, step.id()))).collect()
        });
        by_instance.get(addr).copied()
    }
}

/// The steps that must have succeeded before this one starts.
pub(super) fn succeeded_before(step: Step<'_>) -> impl Iterator<Item = Step<'_>> {
    let waits = step.waits_for().filter(|(_, rule)| *rule != Rule::Lease);
    step.operands().chain(waits.map(|(before, _)| before))
}

/// For a step that gives an instance its value, the `Desired` that it starts from.
fn made_from(step: Step<'_>) -> Option<StepId> {
    let second_operand = |step: Step<'_>| step.operands().nth(1).map(Step::id);
    match step.op() {
        Op::ReadData { .. } | Op::OpenEphemeral { .. } => second_operand(step),
        Op::Apply { .. } if step.operation() != Some(Operation::Delete) => {
            second_operand(step.operands().nth(1)?)
        }
        _ => None,
    }
}

struct Locator<'a> {
    analysis: &'a Analysis,
    tree: &'a InstanceTree<'a>,
}

impl Locator<'_> {
    fn site(&self, step: Step<'_>) -> Option<Occurrence> {
        let Analysis { catalog, references, .. } = self.analysis;
        let subject = match step.op() {
            Op::OpenProvider { addr } => {
                let provider = catalog.providers.find(addr.config())?;
                let instance =
                    *self.tree.instances_of(catalog.provider(provider).module).first()?;
                return Some(Occurrence { node: references.of_provider(provider), instance });
            }
            Op::Desired { addr, .. } => return self.instance(addr),
            Op::Evaluate { subject } | Op::Check { subject } => subject,
            _ => return None,
        };
        let is_checked = matches!(subject.name(), ValueName::Instance(_) | ValueName::Check(_));
        if is_checked != matches!(step.op(), Op::Check { .. }) {
            return None;
        }
        if let Some(addr) = subject.instance() {
            return self.instance(addr);
        }
        let instance = self.tree.find(subject.module())?;
        let module = self.tree[instance].module;
        Some(Occurrence {
            node: references.find(module, subject.declaration(catalog, module)?),
            instance,
        })
    }

    fn instance(&self, addr: &InstanceAddr) -> Option<Occurrence> {
        let Analysis { catalog, references, .. } = self.analysis;
        let instance = self.tree.find(addr.module())?;
        let block = catalog.block_named(self.tree[instance].module, addr.resource().name())?;
        let (_, keys) = self.tree[instance].resources[catalog.blocks[block].position]?;
        keys.position(addr.key())?;
        Some(Occurrence { node: references.of_block(block), instance })
    }

    /// What an `Evaluate` at this site writes. Nothing reads a root output.
    fn source(&self, subject: &ValueAddr, site: Occurrence) -> Option<Source> {
        match subject.name() {
            ValueName::CallForEach(_) | ValueName::ResourceForEach(_) => Some(Source::Each(site)),
            ValueName::Output(_) => {
                let (caller, _) =
                    self.analysis.catalog.config.module(self.tree[site.instance].module).parent?;
                let instance = self.tree.enclosing(site.instance, caller)?;
                Some(Source::Value(Occurrence { instance, ..site }))
            }
            _ => Some(Source::Value(site)),
        }
    }
}
