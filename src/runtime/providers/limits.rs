//! Which limits a provider call counts against.

use crate::addr::ProviderSource;
use crate::collections::Map;
use crate::exec::{LimitSet, OwnLimit, SharedLimit, Vacancies, lock};
use crate::runtime::settings::{Calls, Limit, Settings};
use std::sync::Mutex;

enum Capacity {
    Own(OwnLimit),
    Shared(SharedLimit),
}

/// The limits of one run.
pub(crate) struct CallLimits {
    /// From the narrowest to the broadest.
    limits: Vec<(Calls, Capacity)>,
    /// That of the calls to which no narrower limit applies.
    general: LimitSet,
    /// By the positions of their narrower limits, so that calls under the same limits share one queue.
    sets: Mutex<Map<Vec<usize>, LimitSet>>,
    pub vacancies: Vacancies,
}

impl CallLimits {
    pub fn new(settings: &Settings) -> Self {
        let mut limits = Vec::new();
        for (calls, limit) in &settings.call_limits {
            let capacity = match limit {
                Limit::Own(count) => Capacity::Own(OwnLimit::new(*count)),
                Limit::Shared(shared) => Capacity::Shared(shared.clone()),
            };
            limits.push((calls.clone(), capacity));
        }
        limits.push((Calls::All, Capacity::Own(OwnLimit::new(settings.parallelism))));
        limits.sort_by_key(|(calls, _)| match calls {
            Calls::ResourceType(_) => 0,
            Calls::Provider(_) => 1,
            Calls::All => 2,
        });
        let vacancies = Vacancies::default();
        let general = set_of(&limits, &[], &vacancies);
        Self { limits, general, sets: Mutex::default(), vacancies }
    }

    /// A call that is about no resource, such as a function's, has no type.
    pub fn of(&self, source: &ProviderSource, type_name: Option<&str>) -> LimitSet {
        let applies = |position: &usize| match &self.limits[*position].0 {
            Calls::All => false,
            narrower => narrower.include(source, type_name),
        };
        let narrower: Vec<usize> = (0..self.limits.len()).filter(applies).collect();
        if narrower.is_empty() {
            return self.general.clone();
        }
        let new = |narrower: &Vec<usize>| set_of(&self.limits, narrower, &self.vacancies);
        lock(&self.sets).entry(narrower).or_insert_with_key(new).clone()
    }
}

/// The limits at these positions, and those on all calls.
fn set_of(limits: &[(Calls, Capacity)], narrower: &[usize], vacancies: &Vacancies) -> LimitSet {
    let mut own = Vec::new();
    let mut shared = Vec::new();
    for (position, (calls, capacity)) in limits.iter().enumerate() {
        if matches!(calls, Calls::All) || narrower.contains(&position) {
            match capacity {
                Capacity::Own(limit) => own.push(limit.clone()),
                Capacity::Shared(limit) => shared.push(limit.clone()),
            }
        }
    }
    LimitSet::new(own, shared, vacancies.clone())
}
