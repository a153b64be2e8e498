//! A finished graph, and one step of it.

use super::op::{Op, OpId, ResultRef};
use super::rule::Rule;
use crate::addr::{DeposedKey, InstanceAddr, ObjectAddr, ProviderAddr};
use crate::changes::ChangeRef;
use crate::digraph::Digraph;
use crate::exec::StepId;
use crate::ids::{Id, IdVec};
use crate::state::Operation;
use slotmap::{SecondaryMap, SlotMap};

/// A verified graph. Its steps are numbered so that each comes after all that it waits for.
///
/// `Display` gives the opcode listing.
pub struct Graph {
    /// Operands name each other by their keys in this arena. All else uses the numbers.
    pub(super) ops: SlotMap<OpId, Op>,
    pub(super) order: IdVec<StepId, OpId>,
    pub(super) numbers: SecondaryMap<OpId, StepId>,
    /// From each step to those that it waits for, apart from its operands.
    pub(super) waits: Digraph<StepId, Rule>,
}

impl Graph {
    /// Every step, in an order in which they could run one by one.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = Step<'_>> + ExactSizeIterator {
        self.order.ids().map(|id| self.at(id))
    }

    /// The step that yields an operand. An operand from another graph gives `None` or an unrelated step.
    pub fn step<T>(&self, operand: ResultRef<T>) -> Option<Step<'_>> {
        self.find(operand.id())
    }

    pub(super) fn find(&self, op: OpId) -> Option<Step<'_>> {
        Some(Step { graph: self, id: *self.numbers.get(op)?, op: self.ops.get(op)? })
    }

    pub(crate) fn at(&self, id: StepId) -> Step<'_> {
        Step { graph: self, id, op: &self.ops[self.order[id]] }
    }

    /// The operand that says which object an opcode is about.
    fn object_operand(&self, op: &Op) -> Option<&Op> {
        self.ops.get(match *op {
            Op::FinalPlan { desired: Some(desired), .. }
            | Op::ReadData { desired, .. }
            | Op::OpenEphemeral { desired, .. } => desired.id(),
            Op::FinalPlan { prior: Some(object), .. }
            | Op::ChangeAddr { object, .. }
            | Op::Depose { object, .. }
            | Op::Forget { object } => object.id(),
            Op::Apply { plan, .. } => plan.id(),
            Op::CloseEphemeral { lease } => lease.id(),
            _ => return None,
        })
    }

    /// A table with this value for every step.
    pub(crate) fn table<T: Clone>(&self, value: T) -> IdVec<StepId, T> {
        IdVec::filled(value, self.order.len())
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Graph of {} steps", self.order.len())
    }
}

/// One opcode in its place in a graph. `Display` gives its line of the listing.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    graph: &'a Graph,
    id: StepId,
    op: &'a Op,
}

impl<'a> Step<'a> {
    /// Its number in the listing.
    pub fn index(self) -> usize {
        self.id.index()
    }

    /// What it does.
    pub fn op(self) -> &'a Op {
        self.op
    }

    /// The steps whose results it takes.
    pub fn operands(self) -> impl Iterator<Item = Step<'a>> {
        self.op().operands().filter_map(|op| self.graph.find(op))
    }

    /// The steps that only order it, each with the rule that says so.
    pub fn waits_for(self) -> impl Iterator<Item = (Step<'a>, Rule)> {
        self.graph.waits.edges(self.id).iter().map(|(before, rule)| (self.graph.at(*before), *rule))
    }

    /// The object that it works on, if it works on one.
    pub fn address(self) -> Option<ObjectAddr> {
        self.object().map(|(instance, deposed)| instance.object(deposed))
    }

    pub(crate) fn id(self) -> StepId {
        self.id
    }

    /// Its operands, and then the steps that only order it.
    pub(crate) fn predecessors(self) -> impl Iterator<Item = Step<'a>> {
        self.operands().chain(self.waits_for().map(|(before, _)| before))
    }

    /// The parts of its address, which cost less than making one.
    pub(crate) fn object(self) -> Option<(&'a InstanceAddr, Option<DeposedKey>)> {
        let mut op = self.op;
        loop {
            op = match op {
                Op::Prior { addr, .. }
                | Op::Desired { addr, .. }
                | Op::ChangeAddr { to: addr, .. } => {
                    return Some((addr, None));
                }
                Op::AlreadyDeposed { addr, key, .. } => return Some((addr, Some(*key))),
                Op::Check { subject } => return Some((subject.instance()?, None)),
                _ => self.graph.object_operand(op)?,
            };
        }
    }

    /// The change that it helps to make, which [`Plan::change`](crate::Plan::change) looks up.
    pub fn change(self) -> Option<ChangeRef> {
        let mut op = self.op;
        loop {
            op = match *op {
                Op::Prior { change, .. }
                | Op::AlreadyDeposed { change, .. }
                | Op::FinalPlan { change, .. } => return Some(change),
                Op::Desired { change, .. } => return change,
                _ => self.graph.object_operand(op)?,
            };
        }
    }

    /// The provider that it takes as an operand.
    pub(crate) fn provider(self) -> Option<&'a ProviderAddr> {
        match self.graph.ops.get(self.op.operands().next()?)? {
            Op::OpenProvider { addr } => Some(addr),
            _ => None,
        }
    }

    /// What an `Apply` does to its object; `None` for any other opcode.
    pub(crate) fn operation(self) -> Option<Operation> {
        let Op::Apply { plan, .. } = self.op() else { return None };
        match self.graph.ops.get(plan.id())? {
            Op::FinalPlan { desired: None, .. } => Some(Operation::Delete),
            Op::FinalPlan { prior: None, .. } => Some(Operation::Create),
            _ => Some(Operation::Update),
        }
    }

    /// The address that the opcode itself holds.
    pub(super) fn argument(self) -> Option<String> {
        match self.op() {
            Op::OpenProvider { addr } => Some(addr.to_string()),
            Op::Prior { addr, .. } | Op::Desired { addr, .. } | Op::ChangeAddr { to: addr, .. } => {
                Some(addr.to_string())
            }
            Op::AlreadyDeposed { addr, key, .. } => Some(addr.object(Some(*key)).to_string()),
            Op::Evaluate { subject } | Op::Check { subject } => Some(subject.to_string()),
            _ => None,
        }
    }

    /// The address of the object, value or provider that it is about.
    pub(crate) fn subject(self) -> Option<String> {
        self.argument()
            .or_else(|| Some(self.address()?.to_string()))
            .or_else(|| Some(self.provider()?.to_string()))
    }

    /// A few words for people, such as "create aws_vpc.main".
    pub(crate) fn label(self) -> String {
        let verb = match self.operation() {
            Some(operation) => operation.to_string(),
            None => self.op().name().to_owned(),
        };
        match self.subject() {
            Some(subject) => format!("{verb} {subject}"),
            None => verb,
        }
    }
}
