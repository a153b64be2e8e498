//! The journal: what has happened since the state file was last written.
//!
//! It is a series of [frames](frame), each holding [entries](Entry). The first entry is a [`Base`], which
//! names the state that the rest apply to.

mod codec;
mod frame;
mod recover;

pub(super) use codec::encode;
pub(super) use recover::{Recovered, recover};

use super::pending::Unsettled;
use super::{Object, Operation, Pending, State};
use crate::addr::{DeposedKey, InstanceAddr, Map, Name, ObjectAddr};
use crate::value::Value;
use std::sync::Arc;

/// One step of an apply, as the journal holds it. Each is atomic.
#[derive(Clone, Debug)]
pub(crate) enum Record {
    /// A provider is about to be called. With `depose`, the current object is first set aside under that key.
    Intent { operation: Operation, addr: ObjectAddr, depose: Option<DeposedKey> },
    /// The object is now this, or gone; settles the intent of this run at that address, if there is one.
    /// A pending create from an earlier run stays: the object that it may have made is still unaccounted for.
    Outcome { addr: ObjectAddr, object: Option<Arc<Object>> },
    /// A create left nothing: settles its intent, and makes the deposed object current again.
    Restore { addr: InstanceAddr, key: DeposedKey },
    /// Nobody knows what a create did: its intent stays, and the deposed object is current again.
    Reinstate { addr: InstanceAddr, key: DeposedKey },
    /// A root output is now this, or gone.
    Output { name: Name, value: Option<Value> },
}

#[derive(Clone)]
pub(super) enum Entry {
    /// The state file is this one, and earlier entries no longer matter.
    Base(Box<Base>),
    /// The state file is about to become this one. Tells our own write from another tool's after a crash.
    Fold(Box<Base>),
    /// The operations pending from earlier runs are now these.
    Unsettled(Arc<Unsettled>),
    Record(Record),
}

/// Names a state file, and holds what that file cannot.
#[derive(Clone)]
pub(super) struct Base {
    pub digest: String,
    /// The lineage that the state has, or will get when it is first written.
    pub lineage: Name,
    pub unsettled: Arc<Unsettled>,
    pub running: Vec<Pending>,
}

impl Entry {
    /// Whether replaying it can change objects or outputs.
    pub fn changes_state(&self) -> bool {
        !matches!(
            self,
            Self::Base(_)
                | Self::Fold(_)
                | Self::Unsettled(_)
                | Self::Record(Record::Intent { depose: None, .. })
        )
    }
}

/// Tells one stored state from another, however each is laid out as text.
fn digest(state: &State) -> String {
    format!("{}/{}/{:016x}", state.lineage, state.serial, state.fingerprint())
}

/// A state, and the calls that are running against it.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub state: State,
    pub running: Map<ObjectAddr, Operation>,
}

impl Tally {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Intent { operation, addr, depose } => {
                if let Some(key) = depose {
                    self.shift(&addr.instance, None, Some(key));
                }
                self.running.insert(addr, operation);
            }
            Record::Outcome { addr, object } => {
                self.running.remove(&addr);
                self.state.set(addr, object);
            }
            Record::Restore { addr, key } => {
                self.running.remove(&addr.object(None));
                self.shift(&addr, Some(key), None);
            }
            Record::Reinstate { addr, key } => self.shift(&addr, Some(key), None),
            Record::Output { name, value } => self.state.set_output(name, value),
        }
    }

    /// Moves an object within its instance, but never over another.
    fn shift(&mut self, addr: &InstanceAddr, from: Option<DeposedKey>, to: Option<DeposedKey>) {
        if self.state.get(&addr.object(to)).is_none() {
            let object = self.state.take(&addr.object(from));
            self.state.set(addr.object(to), object);
        }
    }

    /// Makes the calls that are still running pending.
    pub fn end_run(&mut self) {
        let running =
            self.running.drain().map(|(address, operation)| Pending { operation, address });
        Arc::make_mut(&mut self.state.unsettled).pending.extend(running);
    }

    /// Whether the state file alone says it all.
    pub fn is_settled(&self) -> bool {
        self.running.is_empty() && self.state.unsettled.pending.is_empty()
    }

    pub fn base(&self, lineage: &Name) -> Box<Base> {
        let running = self
            .running
            .iter()
            .map(|(addr, &operation)| Pending { operation, address: addr.clone() });
        let mut running: Vec<Pending> = running.collect();
        running.sort();
        let unsettled = self.state.unsettled.clone();
        Box::new(Base { digest: digest(&self.state), lineage: lineage.clone(), unsettled, running })
    }
}

/// The entries that turn one state into another.
pub(super) fn difference(old: &State, new: &State) -> Vec<Entry> {
    let mut entries = Vec::new();
    if !old.objects.is_shared_with(&new.objects) {
        for_each_change(&old.objects, &new.objects, |addr, object| {
            entries.push(Entry::Record(Record::Outcome { addr, object }));
        });
    }
    for_each_change(&old.outputs, &new.outputs, |name, value| {
        entries.push(Entry::Record(Record::Output { name, value }));
    });
    if old.unsettled != new.unsettled {
        entries.push(Entry::Unsettled(new.unsettled.clone()));
    }
    entries
}

fn for_each_change<K: Ord + Clone, V: PartialEq + Clone>(
    old: &std::collections::BTreeMap<K, V>,
    new: &std::collections::BTreeMap<K, V>,
    mut changed: impl FnMut(K, Option<V>),
) {
    let mut old = old.iter().peekable();
    for (key, value) in new {
        while let Some((gone, _)) = old.next_if(|(old_key, _)| *old_key < key) {
            changed(gone.clone(), None);
        }
        if old
            .next_if(|(old_key, _)| *old_key == key)
            .is_none_or(|(_, old_value)| old_value != value)
        {
            changed(key.clone(), Some(value.clone()));
        }
    }
    old.for_each(|(gone, _)| changed(gone.clone(), None));
}
