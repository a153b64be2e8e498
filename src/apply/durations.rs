//! How long calls are expected to take.

use super::{Report, Status};
use crate::addr::InstanceAddr;
use crate::diag::{Code, Diagnostic};
use crate::runtime::Activity;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

const TIMED: [(Activity, &str); 4] = [
    (Activity::Create, "create"),
    (Activity::Update, "update"),
    (Activity::Delete, "delete"),
    (Activity::Read, "read"),
];

/// The expected durations of creates, updates, deletes and reads, by resource type.
///
/// A call with no entry is taken to last as long as the median entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Durations(BTreeMap<String, BTreeMap<Activity, Duration>>);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    microseconds: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Durations {
    /// No expectations: all calls weigh the same.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one expectation.
    pub fn set(&mut self, resource_type: &str, activity: Activity, duration: Duration) {
        self.0.entry(resource_type.to_owned()).or_default().insert(activity, duration);
    }

    /// Takes the mean of each kind of call that succeeded in a run, in place of what was expected of it.
    pub fn learn(&mut self, report: &Report) {
        let mut totals: BTreeMap<(&str, Activity), (Duration, u32)> = BTreeMap::new();
        for outcome in
            report.outcomes().iter().filter(|outcome| outcome.status == Status::Succeeded)
        {
            let Some(timing) = outcome.timing else { continue };
            let (total, calls) = totals
                .entry((outcome.address.instance().type_name(), outcome.activity))
                .or_default();
            *total += timing.ended.saturating_sub(timing.started);
            *calls += 1;
        }
        for ((resource_type, activity), (total, calls)) in totals {
            self.set(resource_type, activity, total / calls);
        }
    }

    /// A versioned JSON form, to keep between runs.
    pub fn to_json(&self) -> String {
        let named = |durations: &BTreeMap<Activity, Duration>| {
            TIMED
                .iter()
                .filter_map(|(activity, name)| {
                    Some(((*name).to_owned(), micros(*durations.get(activity)?)))
                })
                .collect()
        };
        let microseconds = self
            .0
            .iter()
            .map(|(resource_type, durations)| (resource_type.clone(), named(durations)))
            .collect();
        serde_json::to_string(&Stored { version: 1, microseconds }).unwrap_or_default()
    }

    /// Reads what [`Durations::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self, Diagnostic> {
        let invalid =
            |detail: String| Code::InvalidOption.error("Invalid durations").with_detail(detail);
        let stored: Stored =
            serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        if stored.version != 1 {
            return Err(invalid(format!(
                "Format version {} is not one that this release reads.",
                stored.version
            )));
        }
        let mut durations = Self::new();
        for (resource_type, named) in &stored.microseconds {
            for (activity, micros) in
                TIMED.iter().filter_map(|(activity, name)| Some((activity, named.get(*name)?)))
            {
                durations.set(resource_type, *activity, Duration::from_micros(*micros));
            }
        }
        Ok(durations)
    }

    /// Gives each call a weight above zero.
    pub(super) fn weights(&self) -> impl Fn(&InstanceAddr, Activity) -> u64 {
        let mut all: Vec<Duration> = self.0.values().flat_map(BTreeMap::values).copied().collect();
        all.sort_unstable();
        let median = all.get(all.len() / 2).copied().unwrap_or_default();
        move |addr, activity| {
            let expected =
                self.0.get(addr.type_name()).and_then(|durations| durations.get(&activity));
            micros(*expected.unwrap_or(&median)).max(1)
        }
    }
}

fn micros(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)
}
