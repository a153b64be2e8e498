//! The part of a rollout that edges cannot say: after a failure, no further unit starts.

use super::shortfall::Shortfall;
use crate::changes::{ChangeRef, Rollout};
use crate::exec::{StepId, lock};
use crate::graph::{Op, Step};
use crate::plan::Plan;
use crate::runtime::{Event, Reporter};
use std::sync::Mutex;

struct Rolling {
    rollout: Rollout,
    has_started: Vec<bool>,
    failure: Option<StepId>,
}

impl Rolling {
    /// The position of a change's unit, unless that has started.
    fn unstarted(&self, change: ChangeRef) -> Option<usize> {
        self.rollout.position(change).filter(|position| !self.has_started[*position])
    }
}

pub(super) struct Rollouts(Mutex<Vec<Rolling>>);

impl Rollouts {
    pub fn new(plan: &Plan) -> Self {
        let rolling = |rollout: &Rollout| Rolling {
            rollout: rollout.clone(),
            has_started: vec![false; rollout.units.len()],
            failure: None,
        };
        Self(Mutex::new(plan.rollouts().iter().map(rolling).collect()))
    }

    /// Fails if a failure keeps this change's unit from starting.
    pub fn check(&self, change: ChangeRef) -> Result<(), Shortfall> {
        check(&lock(&self.0), change)
    }

    /// The same, for a change that has nothing left to wait for. Its unit has then started.
    pub fn enter(&self, change: ChangeRef, reporter: &Reporter) -> Result<(), Shortfall> {
        let mut rollouts = lock(&self.0);
        check(&rollouts, change)?;
        for rolling in rollouts.iter_mut() {
            if let Some(position) = rolling.unstarted(change) {
                rolling.has_started[position] = true;
                let units = &rolling.rollout.units;
                let unit = units[position].addr.clone();
                reporter.emit(|| Event::Rolling { unit, number: position + 1, units: units.len() });
            }
        }
        Ok(())
    }

    pub fn note_failure(&self, step: Step<'_>) {
        for rolling in lock(&self.0).iter_mut() {
            let unit = match (step.object(), step.op()) {
                (Some((addr, _)), _) => rolling.rollout.unit_of(addr),
                (None, Op::Evaluate { subject }) => rolling.rollout.unit_around(subject.module()),
                _ => None,
            };
            if unit.is_some() {
                rolling.failure.get_or_insert(step.id());
            }
        }
    }
}

fn check(rollouts: &[Rolling], change: ChangeRef) -> Result<(), Shortfall> {
    let failure = rollouts.iter().find_map(|it| it.unstarted(change).and(it.failure));
    failure.map_or(Ok(()), |failure| Err(Shortfall::Skipped(failure)))
}
