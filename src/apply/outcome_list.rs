//! What became of each activity of an apply.

use crate::addr::ObjectAddr;
use crate::diag::Diagnostics;
use crate::runtime::{Activity, Status};
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

/// What became of one activity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The object. One that this run deposed has its key here if its delete was tried.
    pub address: ObjectAddr,
    /// What was to be done.
    pub activity: Activity,
    /// How that went.
    pub status: Status,
    /// Its own errors and warnings, which are among the report's too.
    pub diagnostics: Diagnostics,
    /// When it ran, if it did.
    pub timing: Option<Timing>,
    /// The pause before each time that its call, or its final plan, was repeated.
    pub retries: Box<[Range<Duration>]>,
    /// The round that it belongs to, counted from one.
    pub round: u32,
}

/// When a call ran, counted from the start of the apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// Until then it waited for its dependencies, and from then on for a limit.
    pub ready: Duration,
    /// When it began.
    pub started: Duration,
    /// When it ended.
    pub ended: Duration,
    /// Whether it is on the chain of dependencies that ended last.
    pub critical: bool,
}

/// Most outcomes only say when a call succeeded, and take a third of the room until a host asks to see them.
#[derive(Clone, Default)]
pub(crate) struct OutcomeList {
    entries: Vec<Entry>,
    spelt_out: OnceLock<Vec<Outcome>>,
}

#[derive(Clone)]
enum Entry {
    /// It succeeded at the first try, and has no warnings.
    Uneventful {
        address: ObjectAddr,
        activity: Activity,
        round: u32,
        /// When it was ready, started and ended.
        nanoseconds: [u64; 3],
        critical: bool,
    },
    Other(Box<Outcome>),
}

impl Entry {
    fn of(outcome: Outcome) -> Self {
        let is_uneventful = outcome.status == Status::Succeeded
            && outcome.diagnostics.is_empty()
            && outcome.retries.is_empty();
        let Some(timing) = outcome.timing.filter(|_| is_uneventful) else {
            return Self::Other(Box::new(outcome));
        };
        Self::Uneventful {
            address: outcome.address,
            activity: outcome.activity,
            round: outcome.round,
            nanoseconds: [timing.ready, timing.started, timing.ended].map(nanoseconds),
            critical: timing.critical,
        }
    }

    fn timing(&self) -> Option<Timing> {
        match self {
            Self::Uneventful { nanoseconds, critical, .. } => {
                let [ready, started, ended] = nanoseconds.map(Duration::from_nanos);
                Some(Timing { ready, started, ended, critical: *critical })
            }
            Self::Other(outcome) => outcome.timing,
        }
    }

    fn spell_out(&self) -> Outcome {
        match self {
            Self::Uneventful { address, activity, round, .. } => Outcome {
                address: address.clone(),
                activity: *activity,
                status: Status::Succeeded,
                diagnostics: Diagnostics::new(),
                timing: self.timing(),
                retries: Box::default(),
                round: *round,
            },
            Self::Other(outcome) => Outcome::clone(outcome),
        }
    }
}

pub(super) fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl OutcomeList {
    pub fn as_slice(&self) -> &[Outcome] {
        self.spelt_out.get_or_init(|| self.iter().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = Outcome> {
        self.entries.iter().map(Entry::spell_out)
    }

    /// Each activity, with its object and how it went.
    pub fn statuses(&self) -> impl Iterator<Item = (&ObjectAddr, Activity, &Status)> {
        self.entries.iter().map(|entry| match entry {
            Entry::Uneventful { address, activity, .. } => (address, *activity, &Status::Succeeded),
            Entry::Other(outcome) => (&outcome.address, outcome.activity, &outcome.status),
        })
    }

    pub fn timings(&self) -> impl Iterator<Item = Timing> {
        self.entries.iter().filter_map(Entry::timing)
    }

    pub fn reserve(&mut self, more: usize) {
        self.entries.reserve_exact(more);
    }

    pub fn push(&mut self, outcome: Outcome) {
        self.spelt_out.take();
        self.entries.push(Entry::of(outcome));
    }
}

impl fmt::Debug for OutcomeList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
