//! What all the calls of one run go by: limits, deadlines and retries.

use super::limits::CallLimits;
use super::timeout::Timeout;
use crate::addr::{Name, ObjectAddr, ProviderSource};
use crate::collections::Map;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::{Pace, Permit, RateLimit, Stop, lock};
use crate::runtime::event::Activity;
use crate::runtime::hook::FailedCall;
use crate::runtime::hooks::Hooks;
use crate::runtime::reporter::Reporter;
use crate::runtime::retry::{Retry, are_answers};
use crate::runtime::settings::{Calls, Settings};
use std::sync::{Arc, Mutex};

pub(crate) struct CallPolicy {
    pub limits: CallLimits,
    pub timeout: Timeout,
    pub(super) reporter: Arc<Reporter>,
    rates: Vec<(Calls, RateLimit)>,
    /// By provider and type of resource.
    paces: Mutex<Map<(ProviderSource, Name), Arc<Pace>>>,
    retry: Option<Retry>,
    hooks: Hooks,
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
            rates: settings.rate_limits.clone(),
            paces: Mutex::default(),
            retry: settings.retry.clone(),
            hooks: settings.hooks.clone(),
        }
    }

    /// Waits until the rate limits let a call about this object start, and says whether it had to.
    /// It fails only for a stop.
    pub(super) async fn pace(
        &self,
        permit: &mut Permit,
        source: &ProviderSource,
        addr: &ObjectAddr,
    ) -> Result<bool, Diagnostic> {
        let type_name = addr.instance().type_name();
        let applying =
            self.rates.iter().filter(|(calls, _)| calls.include(source, Some(type_name)));
        if applying.clone().next().is_none() {
            return Ok(false);
        }
        let new = || Arc::new(Pace::new(applying.map(|(_, rate)| rate)));
        let kind = (source.clone(), type_name.into());
        let pace = Arc::clone(lock(&self.paces).entry(kind).or_insert_with(new));
        let paced = Box::pin(self.timeout.stop.unless_requested(pace.wait(permit))).await;
        paced.ok_or_else(|| Code::Stopped.error("Stopped while a call waited for its turn"))
    }

    /// For a call that has failed and is safe to repeat: waits until it is time, or gives its errors back.
    /// The room under the limits is given up meanwhile. `attempt` counts from one.
    pub async fn wait_to_retry(
        &self,
        permit: &mut Permit,
        addr: &ObjectAddr,
        activity: Activity,
        attempt: u32,
        errors: Diagnostics,
    ) -> Result<(), Diagnostics> {
        let stop = &self.timeout.stop;
        if stop.is_requested() || !are_answers(&errors) {
            return Err(errors);
        }
        let pause = self.retry.as_ref().and_then(|retry| retry.pause(attempt, &errors));
        let mut call = FailedCall { address: addr.clone(), activity, attempt, errors, pause };
        let asking = permit.vacating_for(self.hooks.retry(&mut call));
        let asked = stop.unless_requested(asking).await;
        let FailedCall { mut errors, pause, .. } = call;
        let (Some(Ok(())), Some(pause)) = (&asked, pause) else {
            errors.extend(asked.and_then(Result::err).map(|panic| panic.about(addr)));
            return Err(errors);
        };
        permit.vacate();
        self.reporter.retrying(addr, activity, attempt, pause, &errors);
        let waiting = async {
            tokio::time::sleep(pause).await;
            permit.regain().await;
        };
        match stop.unless_requested(waiting).await {
            Some(()) if !stop.is_requested() => Ok(()),
            _ => Err(errors),
        }
    }
}
