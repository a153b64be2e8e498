//! Replays a journal's entries, on the state that they were made for or beside another tool's.

use super::entry::{Base, Entry, Record, digest};
use super::heartbeat::Heartbeat;
use super::live_state::LiveState;
use super::read::Decoder;
use crate::addr::{Name, ObjectAddr, ResourceMode};
use crate::collections::Set;
use crate::state::{Object, Operation, Pending, State};
use bytes::Bytes;

/// The last base of a journal, and what follows it.
pub(super) struct History {
    base: Box<Base>,
    entries: Vec<Entry>,
    heartbeat: Option<Heartbeat>,
}

pub(super) struct Replayed {
    /// The calls that had no outcome are pending in it.
    pub state: State,
    /// Those calls.
    pub unanswered: Vec<Pending>,
    /// Whether the records were made against some other state.
    pub is_overtaken: bool,
}

impl History {
    /// `None` for an empty journal. The error continues a sentence that begins with the journal's name.
    pub fn read(payloads: &[Bytes]) -> Result<Option<Self>, String> {
        let mut decoder = Decoder::default();
        let mut history: Option<Self> = None;
        for (index, payload) in payloads.iter().enumerate() {
            let damaged =
                || format!("is damaged at line {}, which cannot be understood", index + 1);
            for entry in decoder.decode(payload).ok_or_else(damaged)? {
                match (entry, &mut history) {
                    (Entry::Base(base), history) => {
                        *history = Some(Self { base, entries: Vec::new(), heartbeat: None });
                    }
                    (Entry::Heartbeat(last), Some(history)) => history.heartbeat = Some(last),
                    (entry, Some(history)) => history.entries.push(entry),
                    (_, None) => return Err(damaged()),
                }
            }
        }
        Ok(history)
    }

    pub fn lineage(&self) -> &Name {
        &self.base.lineage
    }

    /// Whether it holds more than a list of pending operations.
    pub fn is_unfinished(&self) -> bool {
        !self.entries.is_empty() || !self.base.running.is_empty()
    }

    /// Whether the run that wrote it may still be going. Reads files.
    pub fn is_alive(&self) -> bool {
        self.heartbeat.as_ref().is_some_and(Heartbeat::is_alive)
    }

    pub fn replay(mut self, stored: &State) -> Replayed {
        let found = digest(stored);
        self.skip_to_checkpoint(&found);
        if self.base.digest == found { self.run_on(stored.clone()) } else { self.reconcile(stored) }
    }

    /// Drops what the state file already holds, if a checkpoint got as far as writing it.
    fn skip_to_checkpoint(&mut self, found: &str) {
        let is_written =
            |entry: &Entry| matches!(entry, Entry::Checkpoint(base) if base.digest == found);
        if let Some(at) = self.entries.iter().rposition(is_written)
            && let Some(Entry::Checkpoint(base)) = self.entries.drain(..=at).next_back()
        {
            self.base = base;
        }
    }

    fn run_on(self, mut state: State) -> Replayed {
        state.unsettled = self.base.unsettled;
        let mut live = LiveState { state, running: self.base.running.into_iter().collect() };
        for entry in self.entries {
            match entry {
                Entry::Record(record) => live.apply(record),
                Entry::Unsettled(unsettled) => live.state.unsettled = unsettled,
                Entry::Base(_) | Entry::Checkpoint(_) | Entry::Heartbeat(_) => {}
            }
        }
        let unanswered = live.end_run();
        Replayed { state: live.state, unanswered, is_overtaken: false }
    }

    /// Leaves another tool's state as it is, and makes pending whatever the journal knew and it does not.
    fn reconcile(self, theirs: &State) -> Replayed {
        let is_overtaken = !self.entries.is_empty();
        let created = self.created();
        let mut calls = self.deletes_undone_in(theirs);
        let ours = self.run_on(State::default());
        let known: Set<(&str, &str)> = theirs.objects().map(likeness).collect();
        let mut unrecorded = Vec::new();
        for (addr, object) in ours.state.shared_objects() {
            if !is_managed(addr) || known.contains(&likeness((addr, object))) {
                continue;
            }
            // An object that was made and then deposed is missing too.
            if created.contains(addr) || theirs.get(addr).is_none() {
                calls.push(Pending { operation: Operation::Create, address: addr.clone() });
                unrecorded.push((addr.clone(), object.clone()));
            } else {
                calls.push(Pending { operation: Operation::Update, address: addr.clone() });
            }
        }
        let mut state = theirs.with_pending_of(&ours.state);
        state.edit_unsettled(|unsettled| {
            unsettled.add(calls);
            unsettled.unrecorded.extend(unrecorded);
        });
        Replayed { state, unanswered: ours.unanswered, is_overtaken }
    }

    /// The addresses at which the run asked for an object.
    fn created(&self) -> Set<ObjectAddr> {
        let mut created = Set::default();
        for (addr, call) in &self.base.running {
            if call.operation == Operation::Create {
                created.insert(addr.clone());
            }
        }
        for entry in &self.entries {
            if let Entry::Record(Record::Intent { operation: Operation::Create, addr, .. }) = entry
            {
                created.insert(addr.clone());
            }
        }
        created
    }

    /// The run's deletes of objects that the other tool's state has.
    fn deletes_undone_in(&self, theirs: &State) -> Vec<Pending> {
        let mut deletes = Vec::new();
        for entry in &self.entries {
            if let Entry::Record(Record::Outcome { addr, object: None }) = entry
                && is_managed(addr)
                && theirs.get(addr).is_some()
            {
                deletes.push(Pending { operation: Operation::Delete, address: addr.clone() });
            }
        }
        deletes
    }
}

fn is_managed(addr: &ObjectAddr) -> bool {
    addr.instance.mode() == ResourceMode::Managed
}

/// What is the same of one object in two states, wherever each has it.
fn likeness<'a>((addr, object): (&'a ObjectAddr, &'a Object)) -> (&'a str, &'a str) {
    (addr.instance.type_name(), &object.attributes)
}
