//! Building a graph. Each method fixes the kinds of an opcode's operands and of its result.

use super::digraph::Digraph;
use super::op::{Op, OpId, ResultRef, ValueAddr};
use super::yields::{Client, Deposed, Desired, FinalPlan, Lease, Object};
use super::{Graph, Rule, verify};
use crate::addr::{DeposedKey, InstanceAddr, ProviderAddr};
use crate::diag::Diagnostics;
use slotmap::{SecondaryMap, SlotMap};

/// A shared waiter that can still grow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiter(OpId);

impl Waiter {
    pub fn id(self) -> OpId {
        self.0
    }
}

#[derive(Default)]
pub(crate) struct Builder {
    ops: SlotMap<OpId, Op>,
    /// In the order of insertion, which `serials` inverts.
    ids: Vec<OpId>,
    serials: SecondaryMap<OpId, u32>,
    /// The serials of a step and of one that it waits for.
    waits: Vec<(u32, u32, Rule)>,
}

impl Builder {
    pub(super) fn push(&mut self, op: Op) -> OpId {
        let id = self.ops.insert(op);
        self.serials.insert(id, self.ids.len() as u32);
        self.ids.push(id);
        id
    }

    pub fn open_provider(&mut self, addr: ProviderAddr) -> ResultRef<Client> {
        ResultRef::new(self.push(Op::OpenProvider { addr }))
    }

    pub fn prior(&mut self, addr: InstanceAddr) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::Prior { addr }))
    }

    pub fn already_deposed(&mut self, addr: InstanceAddr, key: DeposedKey) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::AlreadyDeposed { addr, key }))
    }

    pub fn change_addr(
        &mut self,
        object: ResultRef<Object>,
        to: InstanceAddr,
    ) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::ChangeAddr { object, to }))
    }

    pub fn desired(&mut self, addr: InstanceAddr) -> ResultRef<Desired> {
        ResultRef::new(self.push(Op::Desired { addr }))
    }

    pub fn final_plan(
        &mut self,
        client: ResultRef<Client>,
        desired: Option<ResultRef<Desired>>,
        prior: Option<ResultRef<Object>>,
    ) -> ResultRef<FinalPlan> {
        ResultRef::new(self.push(Op::FinalPlan { client, desired, prior }))
    }

    pub fn apply(
        &mut self,
        client: ResultRef<Client>,
        plan: ResultRef<FinalPlan>,
        deposed: Option<ResultRef<Deposed>>,
    ) -> ResultRef<Object> {
        ResultRef::new(self.push(Op::Apply { client, plan, deposed }))
    }

    pub fn depose(&mut self, object: ResultRef<Object>) -> ResultRef<Deposed> {
        ResultRef::new(self.push(Op::Depose { object }))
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

    /// Adds the step that closes what this one opens, if it opens anything.
    pub fn closer_of(&mut self, serial: usize) -> Option<OpId> {
        match self.get(serial) {
            (id, Op::OpenProvider { .. }) => {
                Some(self.push(Op::CloseProvider { client: ResultRef::new(id) }))
            }
            (id, Op::OpenEphemeral { .. }) => {
                Some(self.push(Op::CloseEphemeral { lease: ResultRef::new(id) }))
            }
            _ => None,
        }
    }

    pub fn evaluate(&mut self, subject: ValueAddr) -> OpId {
        self.push(Op::Evaluate { subject })
    }

    pub fn check(&mut self, subject: ValueAddr) -> OpId {
        self.push(Op::Check { subject })
    }

    pub fn growable_waiter(&mut self) -> Waiter {
        Waiter(self.push(Op::Wait))
    }

    /// One step that stands for all these: nothing for none, and the member itself for one.
    pub fn fixed_waiter(&mut self, members: &[OpId], rule: Rule) -> Option<OpId> {
        if members.len() < 2 {
            return members.first().copied();
        }
        let waiter = self.growable_waiter().id();
        members.iter().for_each(|member| self.wait(waiter, *member, rule));
        Some(waiter)
    }

    /// Adds `before` to the waiter of `step`.
    pub fn wait(&mut self, step: OpId, before: OpId, rule: Rule) {
        self.waits.push((self.serials[step], self.serials[before], rule));
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Steps are numbered from zero as they are added.
    pub fn serial(&self, id: OpId) -> usize {
        self.serials[id] as usize
    }

    pub fn get(&self, serial: usize) -> (OpId, &Op) {
        (self.ids[serial], &self.ops[self.ids[serial]])
    }

    /// The serials of each step and of each operand or waiter member of it.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let operands = self.ids.iter().enumerate().flat_map(move |(serial, id)| {
            self.ops[*id].operands().map(move |operand| (serial, self.serial(operand)))
        });
        self.waits
            .iter()
            .map(|(step, before, _)| (*step as usize, *before as usize))
            .chain(operands)
    }

    /// Drops the waiters that nothing waits on, numbers the rest, and verifies the result.
    pub fn finish(mut self) -> Result<Graph, Diagnostics> {
        let roots = (0..self.len()).filter(|serial| !matches!(self.get(*serial).1, Op::Wait));
        let sorted = Digraph::new(self.len(), || self.edges()).post_order(roots);
        let sorted = sorted
            .map_err(|cycle| verify::cycle(cycle.iter().map(|serial| self.get(*serial).1)))?;

        let order: Vec<OpId> = sorted.into_iter().map(|serial| self.ids[serial]).collect();
        let positions: SecondaryMap<OpId, u32> = order.iter().copied().zip(0..).collect();
        self.ops.retain(|id, _| positions.contains_key(id));

        let position = |serial: u32| positions.get(self.ids[serial as usize]).copied();
        self.waits.retain_mut(|(step, before, _)| {
            position(*step)
                .zip(position(*before))
                .map(|numbered| (*step, *before) = numbered)
                .is_some()
        });
        self.waits.sort_unstable();
        self.waits.dedup_by_key(|(step, before, _)| (*step, *before));
        let mut wait_starts = vec![0; order.len() + 1];
        self.waits.iter().for_each(|(step, ..)| wait_starts[*step as usize + 1] += 1);
        (1..wait_starts.len()).for_each(|index| wait_starts[index] += wait_starts[index - 1]);
        let waits = self.waits.into_iter().map(|(_, before, rule)| (before, rule)).collect();

        let graph = Graph { ops: self.ops, order, positions, wait_starts, waits };
        verify::verify(&graph).or_ok(graph)
    }
}
