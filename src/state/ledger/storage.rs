//! What the store holds, and the writes that move it from one [`Journal`] state to the next.
//!
//! ```text
//!                  append                    a write fails
//! Empty or Settled ─────> Growing ─────────────────────────> Unknown
//!        ^                   │                                  │
//!        └───────────────────┴──── checkpoint ────┬─────────────┘
//!                                             Inherited
//! ```

use super::connection::{Connection, Write};
use crate::addr::Name;
use crate::state::blocking::compute;
use crate::state::journal::{Entry, Heartbeat, LiveState, Recovered};
use crate::state::{State, StoreError};
use bytes::Bytes;
use std::time::Duration;

enum Journal {
    Empty,
    /// A base alone, which lists pending and running calls.
    Settled,
    /// A base, and records of ours.
    Growing,
    /// What another run left unfinished, with the whole frames alone if its end is torn.
    Inherited {
        mended: Option<Bytes>,
    },
    /// After a failed write nobody knows how the journal ends, or which state the store holds.
    Unknown,
}

/// Where the serial and the lineage of a checkpoint come from.
#[derive(Clone, Copy)]
pub(super) enum Numbering {
    /// The stored ones, with the serial raised if anything has changed.
    Next,
    /// The state's own, because it was pushed.
    Given,
}

pub(super) struct Storage {
    pub connection: Connection,
    /// What the state file and the journal's base hold.
    stored: LiveState,
    /// The lineage that the state has, or gets when it is first written.
    lineage: Name,
    journal: Journal,
    /// Whether recovering the journal would change the state, and so raise its serial.
    has_journaled_change: bool,
    /// Whether the state must be written even if it is the same, because its encryption has changed.
    is_outdated: bool,
}

impl Storage {
    pub fn new(connection: Connection, found: Recovered) -> Self {
        let journal = if found.is_unfinished {
            Journal::Inherited { mended: found.mended_journal }
        } else if found.has_journal {
            Journal::Settled
        } else {
            Journal::Empty
        };
        Self {
            connection,
            has_journaled_change: found.state.serial != found.stored.serial,
            is_outdated: found.is_outdated,
            stored: LiveState::new(found.stored.with_pending_of(&found.state)),
            lineage: found.lineage,
            journal,
        }
    }

    pub fn lineage(&self) -> &Name {
        &self.lineage
    }

    /// Whether a checkpoint has work to do even if nothing was recorded.
    pub fn wants_checkpoint(&self) -> bool {
        self.is_outdated || matches!(self.journal, Journal::Inherited { .. })
    }

    /// If not, the next write must be a checkpoint.
    pub fn can_append(&self) -> bool {
        !self.is_one_document()
            && matches!(self.journal, Journal::Empty | Journal::Settled | Journal::Growing)
    }

    pub fn is_one_document(&self) -> bool {
        self.connection.store.is_one_document()
    }

    /// Whether a reader would find a run of ours unfinished, and so look for its heartbeat.
    pub fn is_in_mid_run(&self) -> bool {
        match self.journal {
            Journal::Growing => true,
            Journal::Settled => !self.stored.running.is_empty(),
            Journal::Empty | Journal::Inherited { .. } | Journal::Unknown => false,
        }
    }

    /// Whether the next append begins with a base, which hides every earlier heartbeat.
    pub fn needs_base(&self) -> bool {
        matches!(self.journal, Journal::Empty | Journal::Settled)
    }

    /// Just above the serial that recovering the journal will give. A push with it is accepted after
    /// that, and refused once another run has changed the state.
    pub fn rescue_serial(&self) -> u64 {
        self.stored.state.serial.saturating_add(1 + u64::from(self.has_journaled_change))
    }

    pub async fn append(
        &mut self,
        mut entries: Vec<Entry>,
        patience: Duration,
    ) -> Result<(), StoreError> {
        if self.needs_base() {
            let stored = self.stored.clone();
            let lineage = self.lineage.clone();
            let base = compute(stored.state.objects.len(), move || stored.base(&lineage)).await;
            entries.insert(0, Entry::Base(base));
        }
        let is_change = entries.iter().any(Entry::changes_state);
        let frame = self.connection.encode_frame(entries).await?;
        self.write(Write::Append(frame), patience).await?;
        self.journal = Journal::Growing;
        self.has_journaled_change |= is_change;
        Ok(())
    }

    /// Writes the state file, and leaves in the journal only what that cannot hold. Returns the state with
    /// the serial and the lineage that it got.
    pub async fn checkpoint(
        &mut self,
        mut live: LiveState,
        numbering: Numbering,
        heartbeat: Heartbeat,
        patience: Duration,
    ) -> Result<State, StoreError> {
        // Calls that are running need a new heartbeat.
        let writes_journal =
            !self.needs_base() || !live.same_calls(&self.stored) || !live.running.is_empty();
        let writes_state = match numbering {
            Numbering::Given => {
                self.lineage = live.state.lineage.clone();
                true
            }
            Numbering::Next if writes_journal && self.is_one_document() => {
                self.number_as_next(&mut live.state);
                true
            }
            Numbering::Next => self.number(&mut live.state).await,
        };
        if writes_state || writes_journal {
            let mut state = None;
            if writes_state {
                state = Some(self.connection.encode_state(live.state.clone()).await?);
                self.back_up_anew(patience).await?;
                self.announce(&live, patience).await?;
            }
            let journal = self.remainder(&live, heartbeat).await?;
            let after = if journal.is_empty() { Journal::Empty } else { Journal::Settled };
            self.write(Write::Checkpoint { state, journal }, patience).await?;
            self.journal = after;
        }
        self.has_journaled_change = false;
        self.is_outdated = false;
        self.stored = live;
        Ok(self.stored.state.clone())
    }

    /// Gives a state its serial and lineage, and says whether the state file must be written.
    async fn number(&self, state: &mut State) -> bool {
        let old = self.stored.state.clone();
        state.serial = old.serial;
        state.lineage = old.lineage.clone();
        let new = state.clone();
        let has_changed = self.is_outdated
            || matches!(self.journal, Journal::Unknown)
            || compute(new.objects.len(), move || !new.same_content(&old)).await;
        if has_changed {
            self.number_as_next(state);
        }
        has_changed
    }

    fn number_as_next(&self, state: &mut State) {
        state.serial = self.stored.state.serial.saturating_add(1);
        state.lineage = self.lineage.clone();
    }

    /// A copy of the stored bytes would keep what the new encryption is meant to hide.
    async fn back_up_anew(&mut self, patience: Duration) -> Result<(), StoreError> {
        if !self.is_outdated {
            return Ok(());
        }
        let backup = self.connection.encode_state(self.stored.state.clone()).await?;
        self.connection.write(Write::Backup(backup), patience).await
    }

    /// Says in the journal which state is about to be written, so that a crash just after that write does
    /// not make it look like another tool's.
    async fn announce(&mut self, live: &LiveState, patience: Duration) -> Result<(), StoreError> {
        if self.is_one_document() {
            return Ok(());
        }
        match &mut self.journal {
            Journal::Unknown => return Ok(()),
            Journal::Empty if live.is_settled() => return Ok(()),
            Journal::Inherited { mended: Some(mended) } => {
                let journal = mended.clone();
                let after = if journal.is_empty() { Journal::Empty } else { Journal::Growing };
                self.write(Write::Checkpoint { state: None, journal }, patience).await?;
                self.journal = after;
            }
            _ => {}
        }
        let live = live.clone();
        let lineage = self.lineage.clone();
        let base = compute(live.state.objects.len(), move || live.base(&lineage)).await;
        self.append(vec![Entry::Checkpoint(base)], patience).await
    }

    /// The journal that goes with a state file: what that cannot hold.
    async fn remainder(&self, live: &LiveState, heartbeat: Heartbeat) -> Result<Bytes, StoreError> {
        if live.is_settled() {
            return Ok(Bytes::new());
        }
        let is_in_mid_run = !live.running.is_empty();
        let live = live.clone();
        let lineage = self.lineage.clone();
        let base = compute(live.state.objects.len(), move || live.base(&lineage)).await;
        let mut entries = vec![Entry::Base(base)];
        if is_in_mid_run {
            entries.push(Entry::Heartbeat(heartbeat));
        }
        self.connection.encode_frame(entries).await
    }

    async fn write(&mut self, write: Write, patience: Duration) -> Result<(), StoreError> {
        let outcome = self.connection.write(write, patience).await;
        if outcome.is_err() {
            self.journal = Journal::Unknown;
        }
        outcome
    }
}
