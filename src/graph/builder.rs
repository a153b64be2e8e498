//! Building a graph. Each method fixes the kinds of an opcode's operands and of its result.

use super::op::yields::{Client, Deposed, Desired, FinalPlan, Lease, Object};
use super::op::{Op, OpId, ResultRef};
use super::rule::Rule;
use super::step::Graph;
use super::value_addr::ValueAddr;
use super::verify;
use crate::addr::{DeposedKey, InstanceAddr, ProviderAddr};
use crate::changes::{ChangeRef, Changes, OutputChange};
use crate::collections::OrderedMap;
use crate::diag::Diagnostics;
use crate::digraph::Digraph;
use crate::exec::StepId;
use crate::ids::{Id, IdVec, id_type};
use slotmap::{SecondaryMap, SlotMap};

#[derive(Default)]
pub(crate) struct Builder {
    ops: SlotMap<OpId, Op>,
    /// A step, one that it waits for, and why.
    waits: Vec<(OpId, OpId, Rule)>,
}

impl Builder {
    /// With room for this many steps, since growing would copy them all.
    pub fn with_capacity(steps: usize) -> Self {
        Self { ops: SlotMap::with_capacity_and_key(steps), waits: Vec::new() }
    }

    pub(super) fn push(&mut self, op: Op) -> OpId {
        self.ops.insert(op)
    }

    pub fn open_provider(&mut self, addr: ProviderAddr) -> ResultRef<Client> {
        ResultRef::new(self.push(Op::OpenProvider { addr }))
    }

    pub fn prior(&mut self, addr: InstanceAddr, change: ChangeRef) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::Prior { addr, change }))
    }

    pub fn already_deposed(
        &mut self,
        addr: InstanceAddr,
        key: DeposedKey,
        change: ChangeRef,
    ) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::AlreadyDeposed { addr, key, change }))
    }

    pub fn change_addr(
        &mut self,
        object: ResultRef<Object>,
        to: InstanceAddr,
    ) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::ChangeAddr { object, to }))
    }

    pub fn desired(&mut self, addr: InstanceAddr, change: Option<ChangeRef>) -> ResultRef<Desired> {
        ResultRef::new(self.push(Op::Desired { addr, change }))
    }

    pub fn final_plan(
        &mut self,
        client: ResultRef<Client>,
        desired: Option<ResultRef<Desired>>,
        prior: Option<ResultRef<Object>>,
        change: ChangeRef,
    ) -> ResultRef<FinalPlan> {
        ResultRef::new(self.push(Op::FinalPlan { client, desired, prior, change }))
    }

    pub fn apply(
        &mut self,
        client: ResultRef<Client>,
        plan: ResultRef<FinalPlan>,
        deposed: Option<ResultRef<Deposed>>,
    ) -> OpId {
        self.push(Op::Apply { client, plan, deposed })
    }

    pub fn depose(&mut self, object: ResultRef<Object>, key: DeposedKey) -> ResultRef<Deposed> {
        ResultRef::new(self.push(Op::Depose { object, key }))
    }

    pub fn forget(&mut self, object: ResultRef<Object>) -> OpId {
        self.push(Op::Forget { object })
    }

    pub fn read_data(&mut self, client: ResultRef<Client>, desired: ResultRef<Desired>) -> OpId {
        self.push(Op::ReadData { client, desired })
    }

    pub fn open_ephemeral(
        &mut self,
        client: ResultRef<Client>,
        desired: ResultRef<Desired>,
    ) -> ResultRef<Lease> {
        ResultRef::new(self.push(Op::OpenEphemeral { client, desired }))
    }

    /// Adds a step to close each that opens anything, and gives the closer of each opener.
    pub fn add_closers(&mut self) -> OrderedMap<OpId, OpId> {
        let closers: Vec<(OpId, Op)> =
            self.ops.iter().filter_map(|(id, op)| Some((id, op.closer(id)?))).collect();
        closers.into_iter().map(|(opener, closer)| (opener, self.push(closer))).collect()
    }

    pub fn evaluate(&mut self, subject: ValueAddr) -> OpId {
        self.push(Op::Evaluate { subject })
    }

    pub fn check(&mut self, subject: ValueAddr) -> OpId {
        self.push(Op::Check { subject })
    }

    /// A step that only waits. It is dropped if nothing comes to wait for it.
    pub fn waiter(&mut self) -> OpId {
        self.push(Op::Wait)
    }

    /// Makes `step` wait for `before`.
    pub fn wait(&mut self, step: OpId, before: OpId, rule: Rule) {
        self.waits.push((step, before, rule));
    }

    pub fn op(&self, id: OpId) -> &Op {
        &self.ops[id]
    }

    /// Numbers the steps that there are so far, so that graph algorithms can run on them.
    pub fn numbering(&self) -> Numbering {
        let ops: IdVec<Vertex, OpId> = self.ops.keys().collect();
        Numbering { vertices: inverse(&ops, self.ops.len()), ops }
    }

    /// From each step to each that it waits for or takes as an operand.
    pub fn needs(&self) -> impl Iterator<Item = (OpId, OpId)> {
        let waits = self.waits.iter().map(|(step, before, _)| (*step, *before));
        let operands = self
            .ops
            .iter()
            .flat_map(|(step, op)| op.operands().map(move |operand| (step, operand)));
        waits.chain(operands)
    }

    /// The same, between vertices.
    pub fn edges<'a>(&'a self, numbering: &'a Numbering) -> impl Iterator<Item = (Vertex, Vertex)> {
        self.needs().map(|(step, before)| (numbering.vertices[step], numbering.vertices[before]))
    }

    /// Puts the steps in order, and verifies that they make just these changes.
    pub fn finish(
        mut self,
        changes: &Changes,
        outputs: &[OutputChange],
    ) -> Result<Graph, Diagnostics> {
        let order = self.sort()?;
        let numbers = inverse(&order, self.ops.len());
        if order.len() < self.ops.len() {
            self.ops.retain(|op, _| numbers.contains_key(op));
        }

        let numbered =
            |(step, before, rule)| Some((*numbers.get(step)?, *numbers.get(before)?, rule));
        let mut waits: Vec<(StepId, StepId, Rule)> =
            self.waits.into_iter().filter_map(numbered).collect();
        waits.sort_unstable();
        waits.dedup_by_key(|(step, before, _)| (*step, *before));

        let graph = Graph {
            waits: Digraph::labelled(order.len(), waits.iter().copied()),
            ops: self.ops,
            order,
            numbers,
        };
        verify::verify(&graph, changes, outputs)?;
        Ok(graph)
    }

    /// Each step after all that it needs, without the waiters that nothing waits for.
    fn sort(&self) -> Result<IdVec<StepId, OpId>, Diagnostics> {
        let numbering = self.numbering();
        let op = |vertex: &Vertex| self.op(numbering.ops[*vertex]);
        let roots = numbering.ops.ids().filter(|vertex| !matches!(op(vertex), Op::Wait));
        match Digraph::new(numbering.ops.len(), self.edges(&numbering)).post_order(roots) {
            Ok(sorted) => Ok(sorted.into_iter().map(|vertex| numbering.ops[vertex]).collect()),
            Err(cycle) => Err(verify::cycle(cycle.iter().map(op)).into()),
        }
    }
}

/// The position of each step in a list, for a graph of this many.
fn inverse<I: Id>(list: &IdVec<I, OpId>, steps: usize) -> SecondaryMap<OpId, I> {
    let mut positions = SecondaryMap::with_capacity(steps);
    positions.extend(list.iter().map(|(position, op)| (*op, position)));
    positions
}

id_type! {
    /// A vertex of a [`Digraph`] over an unfinished graph.
    pub(crate) struct Vertex;
}

pub(crate) struct Numbering {
    pub ops: IdVec<Vertex, OpId>,
    pub vertices: SecondaryMap<OpId, Vertex>,
}
