//! The activities, as Temporal knows them. Each may run twice, even at the same time.

use super::job::Job;
use super::site::Site;
use crate::protocol::{Address, Applied, Approved, Difference, Outcome, Planned, Settle, Tidy};
use crate::storage::DocumentName;
use std::sync::Arc;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

pub(crate) struct Activities {
    pub(super) site: Site,
}

#[activities]
impl Activities {
    #[activity(name = "opgraph.prepare")]
    pub(crate) async fn prepare(
        self: Arc<Self>,
        ctx: ActivityContext,
        bundle: DocumentName,
    ) -> Result<Outcome<DocumentName>, ActivityError> {
        let job = Job::new(&self.site, ctx, &bundle.stack);
        job.run(job.prepare(&bundle)).await
    }

    #[activity(name = "opgraph.plan")]
    pub(crate) async fn plan(
        self: Arc<Self>,
        ctx: ActivityContext,
        bundle: DocumentName,
    ) -> Result<Outcome<Planned>, ActivityError> {
        let job = Job::new(&self.site, ctx, &bundle.stack);
        job.run(job.plan(&bundle)).await
    }

    #[activity(name = "opgraph.apply")]
    pub(crate) async fn apply(
        self: Arc<Self>,
        ctx: ActivityContext,
        approved: Approved,
    ) -> Result<Outcome<Applied>, ActivityError> {
        let job = Job::new(&self.site, ctx, &approved.saved.stack);
        job.run(job.apply(&approved)).await
    }

    #[activity(name = "opgraph.settle")]
    pub(crate) async fn settle(
        self: Arc<Self>,
        ctx: ActivityContext,
        settle: Settle,
    ) -> Result<Outcome<Vec<Address>>, ActivityError> {
        let job = Job::new(&self.site, ctx, &settle.bundle.stack);
        job.run(job.settle(&settle)).await
    }

    #[activity(name = "opgraph.check_drift")]
    pub(crate) async fn check_drift(
        self: Arc<Self>,
        ctx: ActivityContext,
        bundle: DocumentName,
    ) -> Result<Outcome<Option<Difference>>, ActivityError> {
        let job = Job::new(&self.site, ctx, &bundle.stack);
        job.run(job.check_drift(&bundle)).await
    }

    #[activity(name = "opgraph.tidy")]
    pub(crate) async fn tidy(
        self: Arc<Self>,
        ctx: ActivityContext,
        tidy: Tidy,
    ) -> Result<Outcome<()>, ActivityError> {
        let job = Job::new(&self.site, ctx, &tidy.stack);
        job.run(job.tidy(&tidy)).await
    }
}
