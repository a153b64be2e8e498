//! What steps yield, and the table that keeps it for the steps that take it as an operand.

use super::final_plan::{Desired, FinalPlan, Prior};
use crate::addr::{DeposedKey, Name};
use crate::analysis::Declaration;
use crate::collections::Map;
use crate::diag::{Code, Diagnostic};
use crate::exec::StepId;
use crate::graph::{Graph, ResultRef, yields};
use crate::runtime::{Client, Instance, OpenLease, Scope};
use crate::value::Value;
use std::collections::hash_map::Entry;
use std::sync::Arc;

/// The result of a step.
#[derive(Default)]
pub(super) struct Yielded {
    pub operand: Option<Operand>,
    pub published: Option<Box<Published>>,
}

pub(super) enum Operand {
    Client(Arc<Client>),
    Object(Arc<Prior>),
    Deposed(DeposedKey),
    Desired(Box<Desired>),
    FinalPlan(Box<FinalPlan>),
    Lease(Arc<OpenLease>),
}

/// A value for expressions to read, and where it belongs.
pub(super) enum Published {
    Instance(Instance, Value),
    Declaration(Arc<Scope>, Declaration, Value),
    /// It goes into the state.
    RootOutput(Name, Value),
    /// The values of the `for_each` of a resource or of a module call.
    EachValues(Arc<Scope>, Declaration, Box<[Value]>),
}

impl From<Operand> for Yielded {
    fn from(operand: Operand) -> Self {
        Self { operand: Some(operand), published: None }
    }
}

impl From<Published> for Yielded {
    fn from(published: Published) -> Self {
        Self { operand: None, published: Some(Box::new(published)) }
    }
}

/// Ties a kind of result to what it is at run time. A result with several takers is shared. One with a
/// single taker is moved, and so is freed when that ends.
pub(super) trait Kind {
    type Value;

    fn take(slot: &mut Option<Operand>) -> Option<Self::Value>;
}

macro_rules! kind {
    ($kind:ident, $value:ty, shared) => {
        impl Kind for yields::$kind {
            type Value = $value;

            fn take(slot: &mut Option<Operand>) -> Option<$value> {
                if let Some(Operand::$kind(value)) = &*slot {
                    Some(Clone::clone(value))
                } else {
                    None
                }
            }
        }
    };
    ($kind:ident, $value:ty, moved) => {
        impl Kind for yields::$kind {
            type Value = $value;

            fn take(slot: &mut Option<Operand>) -> Option<$value> {
                if let Some(Operand::$kind(value)) = slot.take() { Some(value) } else { None }
            }
        }
    };
}

kind!(Client, Arc<Client>, shared);
kind!(Object, Arc<Prior>, shared);
kind!(Deposed, DeposedKey, shared);
kind!(Desired, Box<Desired>, moved);
kind!(FinalPlan, Box<FinalPlan>, moved);
kind!(Lease, Arc<OpenLease>, moved);

pub(super) struct Results<'a> {
    graph: &'a Graph,
    operands: Map<StepId, Option<Operand>>,
}

impl<'a> Results<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, operands: Map::default() }
    }

    pub fn set(&mut self, step: StepId, operand: Option<Operand>) {
        if operand.is_some() {
            self.operands.insert(step, operand);
        }
    }

    /// `None` if the operand's step did not succeed, which only a closer can meet.
    pub fn take_if_any<T: Kind>(&mut self, operand: ResultRef<T>) -> Option<T::Value> {
        let step = self.graph.step(operand)?.id();
        let Entry::Occupied(mut slot) = self.operands.entry(step) else { return None };
        let taken = T::take(slot.get_mut());
        if slot.get().is_none() {
            slot.remove();
        }
        taken
    }

    pub fn take<T: Kind>(&mut self, operand: ResultRef<T>) -> Result<T::Value, Diagnostic> {
        self.take_if_any(operand)
            .ok_or_else(|| Code::Internal.error("A step started without its operand"))
    }

    pub fn take_optional<T: Kind>(
        &mut self,
        operand: Option<ResultRef<T>>,
    ) -> Result<Option<T::Value>, Diagnostic> {
        operand.map(|operand| self.take(operand)).transpose()
    }
}
