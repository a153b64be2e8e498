//! What an apply did.

use super::outcome_list::{Outcome, OutcomeList};
use crate::changes::Rollout;
use crate::diag::Diagnostics;
use crate::state::State;
use std::time::Duration;

/// What succeeded, what failed and what was skipped.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) outcomes: OutcomeList,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) state: State,
    pub(crate) elapsed: Duration,
    pub(crate) imported: usize,
    pub(crate) rollouts: Vec<Rollout>,
}

impl Report {
    /// The report of a run that went on with one more round.
    pub(crate) fn followed_by(mut self, mut next: Self, round: u32) -> Self {
        for mut outcome in next.outcomes.iter() {
            outcome.round = round;
            let timing = outcome.timing.iter_mut();
            let times = timing.flat_map(|it| [&mut it.ready, &mut it.started, &mut it.ended]);
            let pauses = outcome.retries.iter_mut().flat_map(|it| [&mut it.start, &mut it.end]);
            for time in times.chain(pauses) {
                *time += self.elapsed;
            }
            self.outcomes.push(outcome);
        }
        self.diagnostics.extend(next.diagnostics);
        self.elapsed += next.elapsed;
        self.imported += next.imported;
        self.rollouts.append(&mut next.rollouts);
        Self { state: next.state, ..self }
    }

    /// One for each create, update, delete, forget and read of the plan, in the order in which they ended.
    /// A replacement has two. Ahead of them is one for each tainted object that resuming has given up.
    pub fn outcomes(&self) -> &[Outcome] {
        self.outcomes.as_slice()
    }

    /// How long the slowest of those ran.
    pub fn longest_call(&self) -> Duration {
        let lengths = self.outcomes.timings().map(|it| it.ended.saturating_sub(it.started));
        lengths.max().unwrap_or_default()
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
