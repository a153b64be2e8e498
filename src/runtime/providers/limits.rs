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
    /// By the positions of their limits, so that calls under the same limits share one queue.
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
        Self { limits, sets: Mutex::default(), vacancies: Vacancies::default() }
    }

    /// A call that is about no resource, such as a function's, has no type.
    pub fn of(&self, source: &ProviderSource, type_name: Option<&str>) -> LimitSet {
        let applies = |position: &usize| self.limits[*position].0.include(source, type_name);
        let positions: Vec<usize> = (0..self.limits.len()).filter(applies).collect();
        lock(&self.sets)
            .entry(positions)
            .or_insert_with_key(|positions| self.set_of(positions))
            .clone()
    }

    fn set_of(&self, positions: &[usize]) -> LimitSet {
        let mut own = Vec::new();
        let mut shared = Vec::new();
        for position in positions {
            match &self.limits[*position].1 {
                Capacity::Own(limit) => own.push(limit.clone()),
                Capacity::Shared(limit) => shared.push(limit.clone()),
            }
        }
        LimitSet::new(own, shared, self.vacancies.clone())
    }
}
