//! The opcode graph that a plan is lowered to. It can be read, but not built, from outside.
//!
//! Operands are typed, so they cannot be miswired. This compiles:
//!
//! ```
//! use opgraph::graph::{Op, ResultRef, yields};
//! fn apply(_: ResultRef<yields::FinalPlan>) {}
//! fn wire(op: &Op) {
//!     if let Op::Apply { plan, .. } = op { apply(*plan) }
//! }
//! ```
//!
//! and this, which would apply a configuration that was never planned, does not:
//!
//! ```compile_fail,E0308
//! use opgraph::graph::{Op, ResultRef, yields};
//! fn apply(_: ResultRef<yields::FinalPlan>) {}
//! fn wire(op: &Op) {
//!     if let Op::ReadData { desired, .. } = op { apply(*desired) }
//! }
//! ```

mod builder;
pub(crate) mod digraph;
pub(crate) mod file;
mod op;
mod rule;
mod text;
mod verify;

pub(crate) use builder::Builder;
pub use op::{Op, ResultRef, ValueAddr, yields};
pub(crate) use op::{OpId, ValueName};
pub use rule::Rule;

use crate::addr::{DeposedKey, InstanceAddr, ObjectAddr};
use slotmap::{SecondaryMap, SlotMap};

/// A verified graph. Its steps are numbered so that each comes after all that it waits for.
///
/// `Display` gives the opcode listing.
pub struct Graph {
    ops: SlotMap<OpId, Op>,
    order: Vec<OpId>,
    positions: SecondaryMap<OpId, u32>,
    /// The waiter of the step at position `n` is `waits[wait_starts[n]..wait_starts[n + 1]]`.
    wait_starts: Vec<u32>,
    waits: Vec<(u32, Rule)>,
}

impl Graph {
    /// Every step, in an order in which they could run one by one.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = Step<'_>> + ExactSizeIterator {
        (0..self.order.len()).map(|index| self.at(index))
    }

    /// The step that yields an operand. An operand from another graph gives `None` or an unrelated step.
    pub fn step<T>(&self, operand: ResultRef<T>) -> Option<Step<'_>> {
        self.find(operand.id())
    }

    fn find(&self, id: OpId) -> Option<Step<'_>> {
        self.positions.get(id).map(|position| self.at(*position as usize))
    }

    pub(crate) fn at(&self, index: usize) -> Step<'_> {
        Step { graph: self, index }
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
    index: usize,
}

impl<'a> Step<'a> {
    /// Its number in the listing.
    pub fn index(self) -> usize {
        self.index
    }

    /// What it does.
    pub fn op(self) -> &'a Op {
        &self.graph.ops[self.graph.order[self.index]]
    }

    /// The steps whose results it takes.
    pub fn operands(self) -> impl Iterator<Item = Step<'a>> {
        self.op().operands().filter_map(|id| self.graph.find(id))
    }

    /// The steps that only order it, each with the rule that says so.
    pub fn waits_for(self) -> impl Iterator<Item = (Step<'a>, Rule)> {
        let Graph { wait_starts, waits, .. } = self.graph;
        let range = wait_starts[self.index] as usize..wait_starts[self.index + 1] as usize;
        waits[range].iter().map(|(position, rule)| (self.graph.at(*position as usize), *rule))
    }

    /// The object that it works on, if it works on one.
    pub fn address(self) -> Option<ObjectAddr> {
        self.object().map(|(instance, deposed)| instance.object(deposed))
    }

    /// The parts of its address, which costs less than making one.
    pub(crate) fn object(self) -> Option<(&'a InstanceAddr, Option<DeposedKey>)> {
        let mut step = self;
        loop {
            step = match step.op() {
                Op::Prior { addr } | Op::Desired { addr } | Op::ChangeAddr { to: addr, .. } => {
                    return Some((addr, None));
                }
                Op::AlreadyDeposed { addr, key } => return Some((addr, Some(*key))),
                Op::Check { subject } => return subject.instance().map(|addr| (addr, None)),
                Op::FinalPlan { desired, prior, .. } => {
                    self.graph.find(desired.map(ResultRef::id).or(prior.map(ResultRef::id))?)?
                }
                Op::Apply { plan, .. } => self.graph.step(*plan)?,
                Op::Depose { object } | Op::Forget { object } => self.graph.step(*object)?,
                Op::ReadData { desired, .. } | Op::OpenEphemeral { desired, .. } => {
                    self.graph.step(*desired)?
                }
                Op::CloseEphemeral { lease } => self.graph.step(*lease)?,
                Op::OpenProvider { .. }
                | Op::CloseProvider { .. }
                | Op::Evaluate { .. }
                | Op::Wait => {
                    return None;
                }
            };
        }
    }

    /// What an `Apply` does to its object; `None` for any other opcode.
    pub(crate) fn operation(self) -> Option<crate::state::Operation> {
        use crate::state::Operation;
        let Op::Apply { plan, .. } = self.op() else { return None };
        match self.graph.step(*plan)?.op() {
            Op::FinalPlan { desired: None, .. } => Some(Operation::Delete),
            Op::FinalPlan { prior: None, .. } => Some(Operation::Create),
            _ => Some(Operation::Update),
        }
    }
}
