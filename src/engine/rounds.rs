//! Planning and applying again and again, until nothing is deferred.

use super::error::{Error, ErrorKind};
use crate::apply::Report;
use crate::diag::Code;
use crate::plan::{Deferred, EarlierRounds, Plan, PlanOptions, stalled};
use crate::runtime::Event;
use std::sync::Arc;

/// Each round changes something new, so only a configuration that keeps naming new instances gets here.
const MOST_ROUNDS: u32 = 100;
/// A round may defer what the last one did, if that one's effects gave it more to do. But not for long.
const MOST_ALIKE: u32 = 3;

/// What the rounds so far have done.
#[derive(Default)]
pub(super) struct Rounds {
    applied: u32,
    earlier: Arc<EarlierRounds>,
    report: Option<Report>,
    deferred: Vec<Deferred>,
    /// How many rounds in a row have deferred just that.
    alike: u32,
}

impl Rounds {
    /// The options of the next round's plan.
    pub fn next(&self, options: &PlanOptions) -> PlanOptions {
        if let (1.., Some(events)) = (self.applied, &options.events) {
            events.send(Event::Round { number: self.applied + 1 });
        }
        let mut options = options.clone();
        options.earlier = Some(Arc::clone(&self.earlier));
        options
    }

    /// Refuses a round that shows the run to be going nowhere.
    pub fn check(&mut self, plan: &Plan) -> Result<(), Error> {
        self.alike = if plan.deferred() == self.deferred { self.alike + 1 } else { 1 };
        self.deferred = plan.deferred().to_vec();
        if self.deferred.is_empty() || (self.alike < MOST_ALIKE && self.applied + 1 < MOST_ROUNDS) {
            return Ok(());
        }
        let why = format!("{} rounds have come no nearer to an end", self.applied + 1);
        Err(stalled(&why, &self.deferred).into())
    }

    /// Takes a round that has been applied whole. After the last, gives the report of them all.
    pub fn add(&mut self, plan: &Plan, report: Report) -> Option<Report> {
        let report = self.joined(report);
        if plan.deferred().is_empty() {
            return Some(report);
        }
        Arc::make_mut(&mut self.earlier).add(plan.changes());
        self.report = Some(report);
        None
    }

    /// An error of one round, as one of the whole run.
    pub fn fail(mut self, error: Error) -> Error {
        let (kind, diagnostics, report) = error.into_parts();
        match (report, self.report.take()) {
            (None, None) => Error::new(kind, diagnostics),
            (Some(report), earlier) => {
                self.report = earlier;
                Error::with_report(kind, self.joined(report))
            }
            (None, Some(mut earlier)) => {
                earlier.diagnostics.extend(diagnostics);
                // `Invalid` would say that nothing was changed.
                let kind = if kind == ErrorKind::Invalid { ErrorKind::Failed } else { kind };
                Error::with_report(kind, earlier)
            }
        }
    }

    fn joined(&mut self, report: Report) -> Report {
        self.applied += 1;
        match self.report.take() {
            Some(earlier) => earlier.followed_by(report, self.applied),
            None => report,
        }
    }

    pub fn declined(&self) -> Error {
        let detail = match self.applied {
            0 => "Nothing was changed.",
            _ => "What the earlier rounds did is in the state.",
        };
        Error::new(ErrorKind::Declined, Code::Declined.error("Cancelled").with_detail(detail))
    }
}
