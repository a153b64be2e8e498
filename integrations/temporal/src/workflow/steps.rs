//! Running activities and waiting, in a way that a cancellation ends.

use super::commands::Stack;
use super::{Context, publish};
use crate::protocol::{Outcome, Problem};
use std::time::Duration;
use temporalio_common::data_converters::TemporalDeserializable;
use temporalio_common::{ActivityDefinition, RetryPolicy};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, TimerOptions, WaitConditionOptions,
    WorkflowCancellationToken,
};

/// Temporal wants some bound. It is the heartbeat that finds a dead worker.
const LONGEST_STEP: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A stack that brings down each worker that takes it must not do so for ever.
const MOST_WORKERS: u32 = 25;
const LONGEST_PAUSE_SECONDS: u64 = 60;

/// Why a submission ended short of being applied.
pub(super) enum End {
    Rejected,
    Cancelled,
    Failed(Problem),
}

pub(super) struct Steps<'a> {
    pub ctx: &'a Context,
    pub token: WorkflowCancellationToken,
    pub heartbeat_seconds: u32,
}

impl Steps<'_> {
    /// Runs an activity to an outcome. If its worker dies or is shut down, Temporal gives it to another.
    pub async fn once<A, T>(&self, activity: A, input: A::Input) -> Result<Outcome<T>, End>
    where
        A: ActivityDefinition<Output = Outcome<T>>,
        Outcome<T>: TemporalDeserializable,
    {
        self.check_cancelled()?;
        let retry = RetryPolicy::builder()
            .maximum_interval(Duration::from_secs(5))
            .maximum_attempts(MOST_WORKERS)
            .build();
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_STEP)
            .heartbeat_timeout(Duration::from_secs(self.heartbeat_seconds.into()))
            .retry_policy(retry)
            .cancellation_token(self.token.clone())
            // The status must not say "cancelled" while calls are still running.
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .build();
        match self.ctx.execute_activity(activity, input, options).await {
            Ok(outcome) => Ok(outcome),
            Err(_) if self.token.is_cancelled() => Err(End::Cancelled),
            Err(error) => {
                let summary = if error.as_timeout().is_some() {
                    format!("{MOST_WORKERS} workers in a row were lost on one step")
                } else {
                    "no worker could carry out a step; their logs say why".into()
                };
                Err(End::Failed(Problem::new(summary)))
            }
        }
    }

    /// Runs an activity, and again while its problem may pass. The status shows the problem meanwhile.
    pub async fn persistently<A, T>(
        &self,
        activity: impl Fn() -> A,
        input: A::Input,
    ) -> Result<T, End>
    where
        A: ActivityDefinition<Output = Outcome<T>>,
        A::Input: Clone,
        Outcome<T>: TemporalDeserializable,
    {
        let report = super::read(self.ctx, |stack| stack.record.status.report.clone());
        let mut tried = 0;
        loop {
            let (problem, tries) = match self.once(activity(), input.clone()).await? {
                Outcome::Problem { problem, tries } => (problem, tries),
                Outcome::Done(result) => {
                    if tried > 0 {
                        publish(self.ctx, |status| {
                            status.problem = None;
                            status.report = report;
                        });
                    }
                    return Ok(result);
                }
            };
            tried += 1;
            if tried >= tries {
                return Err(End::Failed(problem));
            }
            self.check_cancelled()?;
            publish(self.ctx, |status| {
                status.problem = Some(format!("{} (try {tried} of {tries})", problem.summary));
                status.report = problem.report;
            });
            let pause = Duration::from_secs(u64::from(tried).pow(2).min(LONGEST_PAUSE_SECONDS));
            let timer = TimerOptions::builder(pause).cancellation_token(self.token.clone()).build();
            self.ctx.timer(timer).await;
        }
    }

    pub async fn until(&self, condition: impl Fn(&Stack) -> bool) -> Result<(), End> {
        let options =
            WaitConditionOptions::builder().cancellation_token(self.token.clone()).build();
        _ = self
            .ctx
            .wait_condition_with_options(|workflow| condition(&workflow.stack), options)
            .await;
        self.check_cancelled()
    }

    pub fn check_cancelled(&self) -> Result<(), End> {
        if self.token.is_cancelled() { Err(End::Cancelled) } else { Ok(()) }
    }
}
