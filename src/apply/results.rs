//! The results of steps, kept until the steps that take them have started.

use super::changes::{Desired, FinalPlan, Stored};
use crate::addr::DeposedKey;
use crate::diag::Diagnostic;
use crate::graph::{Graph, ResultRef, yields};
use crate::runtime::{Client, OpenLease};
use crate::state::Ticket;
use std::sync::Arc;

#[derive(Default)]
pub(super) enum Yielded {
    #[default]
    Nothing,
    Client(Arc<Client>),
    Object(Stored),
    Deposed(DeposedKey),
    Desired(Box<Desired>),
    FinalPlan(FinalPlan),
    Lease(Arc<OpenLease>),
    /// An outcome that must be on disk before any dependent starts.
    Recorded(Ticket),
}

/// Ties a kind of result to what it is at run time.
pub(super) trait Kind {
    type Value;

    fn extract(yielded: &mut Yielded) -> Option<Self::Value>;
}

/// Results with several takers are cloned. The large ones have one taker, and are freed when it ends.
macro_rules! kinds {
    ($($kind:ident => $value:ty, $take:expr;)*) => {$(
        impl Kind for yields::$kind {
            type Value = $value;

            fn extract(yielded: &mut Yielded) -> Option<$value> {
                let take: fn(&mut Yielded) -> Yielded = $take;
                if let Yielded::$kind(value) = take(yielded) { Some(value) } else { None }
            }
        }
    )*};
}

kinds! {
    Client => Arc<Client>, share;
    Object => Stored, share;
    Deposed => DeposedKey, share;
    Lease => Arc<OpenLease>, std::mem::take;
    Desired => Box<Desired>, std::mem::take;
    FinalPlan => FinalPlan, std::mem::take;
}

fn share(yielded: &mut Yielded) -> Yielded {
    match yielded {
        Yielded::Client(client) => Yielded::Client(Arc::clone(client)),
        Yielded::Object(object) => Yielded::Object(object.clone()),
        Yielded::Deposed(key) => Yielded::Deposed(*key),
        _ => Yielded::Nothing,
    }
}

pub(super) struct Results<'a> {
    graph: &'a Graph,
    slots: Vec<Yielded>,
}

impl<'a> Results<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, slots: graph.steps().map(|_| Yielded::Nothing).collect() }
    }

    pub fn set(&mut self, step: usize, yielded: Yielded) {
        self.slots[step] = yielded;
    }

    /// Fails if the operand's step did not succeed, which only a closer can meet.
    pub fn get<T: Kind>(&mut self, operand: ResultRef<T>) -> Result<T::Value, Diagnostic> {
        let value =
            self.graph.step(operand).and_then(|step| T::extract(&mut self.slots[step.index()]));
        value.ok_or_else(|| super::setup::mismatch(&"an operand"))
    }

    pub fn get_optional<T: Kind>(
        &mut self,
        operand: Option<ResultRef<T>>,
    ) -> Result<Option<T::Value>, Diagnostic> {
        operand.map(|operand| self.get(operand)).transpose()
    }
}
