//! What all the calls of one run go by: limits, deadlines and retries.

use super::limits::CallLimits;
use super::timeout::Timeout;
use crate::addr::ObjectAddr;
use crate::diag::Diagnostics;
use crate::exec::{Permit, Stop};
use crate::runtime::event::Activity;
use crate::runtime::reporter::Reporter;
use crate::runtime::retry::{Retry, are_answers};
use crate::runtime::settings::Settings;
use std::sync::Arc;

pub(crate) struct CallPolicy {
    pub limits: CallLimits,
    pub timeout: Timeout,
    pub(super) reporter: Arc<Reporter>,
    retry: Option<Retry>,
}

impl CallPolicy {
    pub(in crate::runtime) fn new(
        settings: &Settings,
        reporter: Arc<Reporter>,
        stop: Stop,
    ) -> Self {
        Self {
            limits: CallLimits::new(settings),
            timeout: Timeout { per_call: settings.call_timeout, stop },
            reporter,
            retry: settings.retry.clone(),
        }
    }

    /// For a call that has failed and is safe to repeat: says whether to, once it is time. The room under
    /// the limits is given up meanwhile. `attempt` counts from one.
    pub async fn wait_to_retry(
        &self,
        permit: &mut Permit,
        addr: &ObjectAddr,
        activity: Activity,
        attempt: u32,
        errors: &Diagnostics,
    ) -> bool {
        let stop = &self.timeout.stop;
        if stop.is_requested() || !are_answers(errors) {
            return false;
        }
        let Some(pause) = self.retry.as_ref().and_then(|retry| retry.pause(attempt, errors)) else {
            return false;
        };
        permit.vacate();
        self.reporter.retrying(addr, activity, attempt, pause, errors);
        let waiting = async {
            tokio::time::sleep(pause).await;
            permit.regain().await;
        };
        stop.unless_requested(waiting).await.is_some() && !stop.is_requested()
    }
}
