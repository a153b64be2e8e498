//! Gathering what a step has to wait for.

use super::subgraph::{Draft, Inputs};
use crate::graph::{OpId, Rule};

/// When something is final: after this step, or from the start.
#[derive(Clone, Copy, Default)]
pub(super) struct Final {
    pub step: Option<OpId>,
    pub inputs: Inputs,
}

/// What a step is to wait for.
#[derive(Clone, Default)]
pub(super) struct Waits {
    steps: Vec<(OpId, Rule)>,
    pub inputs: Inputs,
}

impl Waits {
    pub fn add(&mut self, last: Final, rule: Rule) {
        self.steps.extend(last.step.map(|step| (step, rule)));
        self.inputs = self.inputs.max(last.inputs);
    }

    pub fn only(last: Final) -> Self {
        let mut waits = Self::default();
        waits.add(last, Rule::Reference);
        waits
    }

    pub fn attach_to(&self, step: OpId, draft: &mut Draft<'_>) -> Final {
        for (before, rule) in &self.steps {
            draft.builder.wait(step, *before, *rule);
        }
        Final { step: Some(step), inputs: self.inputs }
    }

    /// One step that stands for them all, and does nothing itself.
    pub fn join(mut self, draft: &mut Draft<'_>) -> Final {
        self.steps.dedup_by_key(|(step, _)| *step);
        if self.steps.len() > 1 {
            let waiter = draft.builder.waiter();
            return self.attach_to(waiter, draft);
        }
        Final { step: self.steps.first().map(|(step, _)| *step), inputs: self.inputs }
    }
}
