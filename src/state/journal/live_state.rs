//! A state in mid-run, and what each record does to it.

use super::entry::{Base, Call, Record, digest};
use crate::addr::{DeposedKey, InstanceAddr, Name, ObjectAddr};
use crate::collections::Map;
use crate::state::{Pending, State};
use std::sync::Arc;

/// A state, and the calls that are running against it.
#[derive(Clone, Default)]
pub(in crate::state) struct LiveState {
    pub state: State,
    pub running: Map<ObjectAddr, Call>,
}

impl LiveState {
    pub fn new(state: State) -> Self {
        Self { state, running: Map::default() }
    }

    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Intent { operation, addr, depose } => {
                let earlier = self.running.insert(addr.clone(), Call { operation, depose });
                if let Some(Call { operation, .. }) = earlier {
                    self.add_pending(vec![Pending { operation, address: addr }]);
                }
            }
            Record::Outcome { addr, object } => {
                if let Some(Call { depose: Some(key), .. }) = self.running.remove(&addr) {
                    self.shift(&addr.instance, None, Some(key));
                }
                self.state.set(addr, object);
            }
            Record::NothingCreated { addr, key } => {
                self.cancel_depose(&addr, key);
                self.running.remove(&addr.object(None));
            }
            Record::CreateUnanswered { addr, key } => {
                self.cancel_depose(&addr, key);
            }
            Record::Output { name, value } => self.state.set_output(name, value),
            Record::Progress(progress) => self.state.progress = progress,
            Record::Mark { change, mark } => {
                if let Some(progress) = &mut self.state.progress {
                    Arc::make_mut(progress).mark(change, mark);
                }
            }
        }
    }

    fn cancel_depose(&mut self, addr: &InstanceAddr, key: DeposedKey) {
        if let Some(call) = self.running.get_mut(&addr.object(None)) {
            call.depose = None;
        }
        // The writer of format 1 deposed with the intent, so its state file may have the object set aside.
        self.shift(addr, Some(key), None);
    }

    /// Moves an object within its instance, but never over another.
    fn shift(&mut self, addr: &InstanceAddr, from: Option<DeposedKey>, to: Option<DeposedKey>) {
        if self.state.get(&addr.object(to)).is_none() {
            let object = self.state.take(&addr.object(from));
            self.state.set(addr.object(to), object);
        }
    }

    /// Makes the calls that are still running pending, and returns them in order.
    pub fn end_run(&mut self) -> Vec<Pending> {
        let ended = self.running.drain();
        let mut ended: Vec<Pending> =
            ended.map(|(address, call)| Pending { operation: call.operation, address }).collect();
        ended.sort();
        if !ended.is_empty() {
            self.add_pending(ended.clone());
        }
        ended
    }

    fn add_pending(&mut self, calls: Vec<Pending>) {
        self.state.edit_unsettled(|unsettled| unsettled.add(calls));
    }

    /// Whether the state file alone says it all.
    pub fn is_settled(&self) -> bool {
        self.running.is_empty() && self.state.pending().next().is_none()
    }

    /// Whether the two have the same pending and running calls.
    pub fn same_calls(&self, other: &Self) -> bool {
        self.state.unsettled == other.state.unsettled && self.running == other.running
    }

    pub fn base(&self, lineage: &Name) -> Box<Base> {
        let mut running: Vec<(ObjectAddr, Call)> = self.running.clone().into_iter().collect();
        running.sort();
        Box::new(Base {
            digest: digest(&self.state),
            lineage: lineage.clone(),
            unsettled: self.state.unsettled.clone(),
            running,
        })
    }
}
