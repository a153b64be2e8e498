//! Counting the work of all the evaluations of one run, against `Limits::evaluation_steps`.

use super::walk::Walk;
use super::{Environment, Evaluator};
use crate::diag::{Code, Span};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// As in the weight of a string.
pub(super) const BYTES_PER_STEP: usize = 32;

#[derive(Default)]
pub(crate) struct Budget {
    spent: AtomicU64,
    /// Where it ran out. Every later evaluation fails too, and names this place and not its own.
    ran_out_at: OnceLock<Span>,
}

impl Environment {
    /// Counts some steps, and says whether the budget covers them.
    pub(super) fn spend(&self, steps: usize) -> bool {
        let limit = self.limits.evaluation_steps;
        // Without a limit, threads need not contend for the count.
        if limit == u64::MAX {
            return true;
        }
        let steps = steps as u64;
        self.budget.spent.fetch_add(steps, Ordering::Relaxed).saturating_add(steps) <= limit
    }
}

impl Evaluator<'_> {
    pub(super) fn is_stopped(&self) -> bool {
        self.scope.is_stopped() || self.env.stop.as_ref().is_some_and(|stop| stop.is_requested())
    }
}

impl Walk<'_> {
    /// Counts some steps. If the budget does not cover them, it ends the evaluation and gives false.
    #[inline]
    pub(super) fn spend(&mut self, steps: usize, span: &Span) -> bool {
        self.work += steps;
        let is_covered = self.evaluator.env.spend(steps);
        if !is_covered {
            self.run_out(span);
        }
        is_covered
    }

    #[cold]
    fn run_out(&mut self, span: &Span) {
        let env = self.evaluator.env;
        self.halted = true;
        // A template's text may be secret, so the call that renders it is blamed instead.
        let is_template = self.variables.is_some();
        let place =
            if is_template { span } else { env.budget.ran_out_at.get_or_init(|| span.clone()) };
        let detail = format!(
            "The limit on the evaluation of one run is {} steps, and they ran out here.",
            env.limits.evaluation_steps
        );
        let error = Code::LimitExceeded.error("Evaluation takes too many steps");
        self.fail_firmly(error.with_detail(detail), place);
    }
}
