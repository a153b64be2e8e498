//! The part of a rollout that edges cannot say: after a failure, no further unit starts.

use crate::changes::Rollout;
use crate::exec::StepId;
use crate::graph::{Op, Step};
use crate::runtime::{Event, Reporter};

struct Rolling<'a> {
    rollout: &'a Rollout,
    has_started: Vec<bool>,
    failure: Option<StepId>,
}

pub(super) struct Rollouts<'a>(Vec<Rolling<'a>>);

impl<'a> Rollouts<'a> {
    pub fn new(rollouts: &'a [Rollout]) -> Self {
        let rolling = |rollout: &'a Rollout| Rolling {
            rollout,
            has_started: vec![false; rollout.units.len()],
            failure: None,
        };
        Self(rollouts.iter().map(rolling).collect())
    }

    /// Lets a step start, or gives the failure that keeps its unit from starting.
    pub fn admit(&mut self, step: Step<'_>, reporter: &Reporter) -> Result<(), StepId> {
        if self.0.is_empty() || !matches!(step.op(), Op::Apply { .. } | Op::Forget { .. }) {
            return Ok(());
        }
        let unstarted = |rolling: &Rolling<'_>| {
            let position = rolling.rollout.position(step.change()?)?;
            (!rolling.has_started[position]).then_some(position)
        };
        if let Some(failure) = self.0.iter().find_map(|it| unstarted(it).and(it.failure)) {
            return Err(failure);
        }
        for rolling in &mut self.0 {
            if let Some(position) = unstarted(rolling) {
                rolling.has_started[position] = true;
                let units = &rolling.rollout.units;
                let unit = units[position].addr.clone();
                reporter.emit(|| Event::Rolling { unit, number: position + 1, units: units.len() });
            }
        }
        Ok(())
    }

    pub fn note_failure(&mut self, step: Step<'_>) {
        let Some((addr, _)) = step.object() else { return };
        for rolling in self.0.iter_mut().filter(|it| it.rollout.unit_of(addr).is_some()) {
            rolling.failure.get_or_insert(step.id());
        }
    }
}
