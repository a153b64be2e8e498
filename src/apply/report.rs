//! What an apply did.

use crate::addr::ObjectAddr;
use crate::changes::Rollout;
use crate::diag::Diagnostics;
use crate::runtime::{Activity, Status};
use crate::state::State;
use std::ops::Range;
use std::time::Duration;

/// What succeeded, what failed and what was skipped.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) state: State,
    pub(crate) elapsed: Duration,
    pub(crate) imported: usize,
    pub(crate) rollouts: Vec<Rollout>,
}

impl Report {
    /// The report of a run that went on with one more round.
    pub(crate) fn followed_by(mut self, mut next: Self, round: u32) -> Self {
        for outcome in &mut next.outcomes {
            outcome.round = round;
            let timing = outcome.timing.iter_mut();
            let times = timing.flat_map(|it| [&mut it.ready, &mut it.started, &mut it.ended]);
            let pauses = outcome.retries.iter_mut().flat_map(|it| [&mut it.start, &mut it.end]);
            for time in times.chain(pauses) {
                *time += self.elapsed;
            }
        }
        self.outcomes.append(&mut next.outcomes);
        self.diagnostics.extend(next.diagnostics);
        self.elapsed += next.elapsed;
        self.imported += next.imported;
        self.rollouts.append(&mut next.rollouts);
        Self { state: next.state, ..self }
    }

    /// One for each create, update, delete, forget and read of the plan, in the order in which they ended.
    /// A replacement has two. Ahead of them is one for each tainted object that resuming has given up.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// What changed a few instances at a time, in each round.
    pub fn rollouts(&self) -> &[Rollout] {
        &self.rollouts
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// The state after the apply, with its outputs.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How long the graph took to run, or those of all the rounds.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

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
