//! Which plan a state last began, and how far that got.
//!
//! It is a field of the state file, and the journal has its changes. OpenTofu drops the field when it
//! writes, and the field names the objects that it goes with. So it never outlives another tool's change.

use crate::addr::Name;
use crate::json::Writer;
use serde::Deserialize;
use std::fmt::Write;

const VERSION: u32 = 1;
/// Far more than any plan has. It keeps a damaged count from taking all memory.
const MOST_CHANGES: usize = 1 << 28;

/// How far the create, update or read of one change has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Made {
    #[default]
    Not,
    /// The create has left a tainted object.
    Tainted,
    /// The object is as planned, and its postconditions have yet to hold.
    Unchecked,
    Wholly,
}

/// What is known of one change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Done {
    pub made: Made,
    /// Whether its old object has been deleted or forgotten.
    pub is_removed: bool,
}

/// News of one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Made(Made),
    Removed,
}

impl Mark {
    pub(super) const NAMES: [(Self, &str); 5] = [
        (Self::Made(Made::Not), "unmade"),
        (Self::Made(Made::Tainted), "tainted"),
        (Self::Made(Made::Unchecked), "unchecked"),
        (Self::Made(Made::Wholly), "made"),
        (Self::Removed, "removed"),
    ];
}

/// Each is a capital once the old object is removed.
const LETTERS: [(Made, char); 4] =
    [(Made::Not, 'n'), (Made::Tainted, 't'), (Made::Unchecked, 'u'), (Made::Wholly, 'w')];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PlanProgress {
    /// The plan's id.
    pub plan: Name,
    /// In the order of the plan's changes; `None` once the whole apply has succeeded.
    changes: Option<Vec<Done>>,
}

#[derive(Deserialize)]
struct Stored {
    version: u32,
    plan: String,
    /// Runs of equal letters, as in `12w1t987n`.
    changes: Option<String>,
    fingerprint: Option<String>,
}

impl PlanProgress {
    pub fn begun(plan: Name, changes: usize) -> Self {
        Self { plan, changes: Some(vec![Done::default(); changes]) }
    }

    pub fn finished(plan: Name) -> Self {
        Self { plan, changes: None }
    }

    pub fn is_finished(&self) -> bool {
        self.changes.is_none()
    }

    /// Takes a change's position in the plan.
    pub fn of(&self, change: usize) -> Done {
        match &self.changes {
            Some(changes) => changes.get(change).copied().unwrap_or_default(),
            None => Done { made: Made::Wholly, is_removed: true },
        }
    }

    pub(super) fn mark(&mut self, change: usize, mark: Mark) {
        let Some(done) = self.changes.as_mut().and_then(|changes| changes.get_mut(change)) else {
            return;
        };
        match mark {
            Mark::Made(made) => done.made = made,
            Mark::Removed => done.is_removed = true,
        }
    }

    /// A state file gives the fingerprint of its content, which the journal has no need of.
    pub(super) fn write(&self, fingerprint: Option<u64>, json: &mut Writer<'_>) {
        json.object(|json| {
            json.key("version").literal(VERSION);
            json.key("plan").string(&self.plan);
            json.optional_string("changes", self.changes.as_deref().map(to_runs).as_deref());
            json.optional_string("fingerprint", fingerprint.map(hexadecimal).as_deref());
        });
    }

    /// `None` unless it is of a known version, and goes with that fingerprint. No plan resumes then.
    pub(super) fn read(json: &str, fingerprint: Option<u64>) -> Option<Self> {
        let stored: Stored = serde_json::from_str(json).ok()?;
        if stored.version != VERSION || stored.fingerprint != fingerprint.map(hexadecimal) {
            return None;
        }
        let changes = match stored.changes {
            Some(runs) => Some(from_runs(&runs)?),
            None => None,
        };
        Some(Self { plan: stored.plan.into(), changes })
    }
}

fn hexadecimal(number: u64) -> String {
    format!("{number:016x}")
}

fn to_runs(changes: &[Done]) -> String {
    let mut runs = String::new();
    for run in changes.chunk_by(|a, b| a == b) {
        for (_, letter) in LETTERS.iter().filter(|(made, _)| *made == run[0].made) {
            let letter = if run[0].is_removed { letter.to_ascii_uppercase() } else { *letter };
            let _ = write!(runs, "{}{letter}", run.len());
        }
    }
    runs
}

fn from_runs(runs: &str) -> Option<Vec<Done>> {
    let mut changes = Vec::new();
    for run in runs.split_inclusive(|c: char| c.is_ascii_alphabetic()) {
        let letter = run.chars().next_back()?;
        let count: usize = run.strip_suffix(letter)?.parse().ok()?;
        let (made, _) =
            LETTERS.into_iter().find(|(_, known)| known.eq_ignore_ascii_case(&letter))?;
        if count > MOST_CHANGES - changes.len() {
            return None;
        }
        let done = Done { made, is_removed: letter.is_ascii_uppercase() };
        changes.extend(std::iter::repeat_n(done, count));
    }
    Some(changes)
}
