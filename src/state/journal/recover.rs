//! Works out, from a state file and its journal, what the last run knew.

use super::codec::Decoder;
use super::{Base, Entry, Record, Tally, digest, frame};
use crate::addr::{Name, ObjectAddr, ResourceMode, Set};
use crate::diag::{Diagnostic, Diagnostics};
use crate::state::{Object, Operation, Pending, State, Stored, tfstate};
use bytes::Bytes;
use std::sync::Arc;

#[derive(Default)]
pub(in crate::state) struct Recovered {
    /// The state file alone.
    pub stored: State,
    /// With all that the journal adds, and the serial that it gets when it is written.
    pub state: State,
    /// The lineage that the state has, or gets when it is first written.
    pub lineage: Name,
    pub has_journal: bool,
    /// Whether the journal holds more than a list of pending operations.
    pub needs_fold: bool,
    /// The journal without its torn end, if it has one.
    pub mended_journal: Option<Bytes>,
    /// Whether the journal's records were made against some other state.
    pub is_overtaken: bool,
    pub warnings: Diagnostics,
}

pub(in crate::state) fn recover(found: &Stored, location: &str) -> Result<Recovered, Diagnostic> {
    let stored = tfstate::parse(&found.state, &format!("The state in {location}"))?;
    let unreadable = |fault: String| {
        Diagnostic::error("Cannot read the state's journal").with_detail(format!(
            "The journal of {location} {fault}. Nothing was changed. The journal may be the only record of \
             objects that an interrupted run made: set it aside to go on, and import those that it names."
        ))
    };
    let frames = frame::split(&found.journal).map_err(unreadable)?;
    let history = History::read(&frames.payloads).map_err(unreadable)?;
    let (intact, torn) = found.journal.split_at(frames.intact);
    let mut recovered = Recovered {
        state: stored.clone(),
        lineage: stored.lineage.clone(),
        stored,
        has_journal: !found.journal.is_empty(),
        needs_fold: !torn.is_empty(),
        mended_journal: (!torn.is_empty()).then(|| Bytes::copy_from_slice(intact)),
        ..Recovered::default()
    };
    if let Some(history) = history {
        history.replay(&mut recovered);
    }
    if recovered.lineage.is_empty() {
        recovered.lineage = uuid::Uuid::new_v4().to_string().into();
    }
    if !recovered.state.same_content(&recovered.stored) {
        recovered.state.serial = recovered.stored.serial.saturating_add(1);
        recovered.state.lineage = recovered.lineage.clone();
    }
    recovered.warnings.extend(torn.ends_with(b"\n").then(|| dropped_line(location)));
    recovered.warnings.extend(unrecorded_objects(&recovered.state));
    Ok(recovered)
}

/// The last base of a journal, and what follows it.
struct History {
    base: Box<Base>,
    entries: Vec<Entry>,
}

impl History {
    fn read(payloads: &[&str]) -> Result<Option<Self>, String> {
        let (mut decoder, mut history) = (Decoder::default(), None::<Self>);
        for (index, payload) in payloads.iter().enumerate() {
            let damaged =
                || format!("is damaged at line {}, which cannot be understood", index + 1);
            for entry in decoder.decode(payload).ok_or_else(damaged)? {
                match entry {
                    Entry::Base(base) => history = Some(Self { base, entries: Vec::new() }),
                    entry => history.as_mut().ok_or_else(damaged)?.entries.push(entry),
                }
            }
        }
        Ok(history)
    }

    fn replay(mut self, recovered: &mut Recovered) {
        recovered.needs_fold |= !self.entries.is_empty() || !self.base.running.is_empty();
        let found = digest(&recovered.stored);
        self.skip_to_fold(&found);
        if recovered.lineage.is_empty() {
            recovered.lineage = self.base.lineage.clone();
        }
        if self.base.digest == found {
            recovered.state = self.run_on(recovered.stored.clone(), |_| {});
        } else {
            recovered.is_overtaken = !self.entries.is_empty();
            recovered.state = self.reconcile(&recovered.stored);
        }
    }

    /// Drops what the state file already holds, if a fold got as far as writing it.
    fn skip_to_fold(&mut self, found: &str) {
        let is_written = |entry: &Entry| matches!(entry, Entry::Fold(base) if base.digest == found);
        if let Some(at) = self.entries.iter().rposition(is_written)
            && let Some(Entry::Fold(base)) = self.entries.drain(..=at).next_back()
        {
            self.base = base;
        }
    }

    fn run_on(self, mut state: State, mut observe: impl FnMut(&Record)) -> State {
        state.unsettled = self.base.unsettled;
        let running =
            self.base.running.into_iter().map(|call| (call.address, call.operation)).collect();
        let mut tally = Tally { state, running };
        for entry in self.entries {
            match entry {
                Entry::Record(record) => {
                    observe(&record);
                    tally.apply(record);
                }
                Entry::Unsettled(unsettled) => tally.state.unsettled = unsettled,
                Entry::Base(_) | Entry::Fold(_) => {}
            }
        }
        tally.end_run();
        tally.state
    }

    /// Leaves another tool's state as it is, and makes pending whatever the journal knew and it does not.
    fn reconcile(self, theirs: &State) -> State {
        let creating = self.base.running.iter().filter(|call| call.operation == Operation::Create);
        let mut created: Set<ObjectAddr> = creating.map(|call| call.address.clone()).collect();
        let mut deleted = Vec::new();
        let ours = self.run_on(State::default(), |record| match record {
            Record::Intent { operation: Operation::Create, addr, .. } => {
                _ = created.insert(addr.clone())
            }
            Record::Outcome { addr, object: None } => deleted.push(addr.clone()),
            _ => {}
        });
        let mut state = theirs.with_pending_of(&ours);
        let unsettled = Arc::make_mut(&mut state.unsettled);
        let known: Set<(&str, &str)> = theirs.objects().map(likeness).collect();
        for (addr, object) in ours.shared_objects() {
            if addr.instance.mode() != ResourceMode::Managed
                || known.contains(&likeness((addr, object)))
            {
                continue;
            }
            let is_missing = created.contains(addr) || theirs.get(addr).is_none();
            let operation = if is_missing { Operation::Create } else { Operation::Update };
            unsettled.pending.insert(Pending { operation, address: addr.clone() });
            unsettled.unrecorded.extend(is_missing.then(|| (addr.clone(), object.clone())));
        }
        deleted.retain(|addr| {
            theirs.get(addr).is_some() && addr.instance.mode() == ResourceMode::Managed
        });
        let deleted =
            deleted.into_iter().map(|address| Pending { operation: Operation::Delete, address });
        unsettled.pending.extend(deleted);
        state
    }
}

fn likeness<'a>((addr, object): (&'a ObjectAddr, &'a Object)) -> (&'a str, &'a str) {
    (addr.instance.type_name(), &object.attributes)
}

fn dropped_line(location: &str) -> Diagnostic {
    Diagnostic::warning("The journal's last line was dropped").with_detail(format!(
        "The last line of the journal of {location} fails its checksum, as happens when the power fails \
         while it is being written."
    ))
}

fn unrecorded_objects(state: &State) -> Option<Diagnostic> {
    let describe = |(addr, object): (&ObjectAddr, &Object)| {
        let attributes = object.attributes().ok().filter(|value| value.marks().is_empty());
        let id =
            attributes.as_ref().and_then(|value| value.get("id")).filter(|id| !id.is_sensitive());
        id.and_then(|id| id.as_str())
            .map_or(format!("\n  {addr}"), |id| format!("\n  {addr}, with id {id:?}"))
    };
    let list: String = state.unrecorded().map(describe).collect();
    (!list.is_empty()).then(|| {
        Diagnostic::warning("The state was changed after an interrupted run").with_detail(format!(
            "Another tool wrote the state before that run's journal was folded into it, so nothing was \
             replayed. The journal knew of these objects, which the state does not hold:\n{list}\n\n\
             Import or delete each, and clear its entry with \"opgraph state pending -clear ADDRESS\"."
        ))
    })
}
