//! Which limits a provider call counts against.

use crate::addr::{Map, Name, ProviderSource};
use crate::exec::{Lane, Pool, Scheduler, SharedLimit};

/// The provider calls that a limit applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Calls {
    /// All of them.
    All,
    /// Those to any configuration of this provider.
    Provider(ProviderSource),
    /// Those about resources of this type.
    ResourceType(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Limit {
    Own(usize),
    Shared(SharedLimit),
}

/// The limits of one run, as lanes of its scheduler.
pub(crate) struct Lanes {
    pools: Vec<(Calls, Pool)>,
    known: Map<Name, Vec<(ProviderSource, Lane)>>,
}

impl Lanes {
    pub fn new<T: Send + 'static>(
        scheduler: &mut Scheduler<T>,
        parallelism: usize,
        limits: &[(Calls, Limit)],
    ) -> Self {
        let mut pools = vec![(Calls::All, scheduler.lanes().pool(parallelism))];
        pools.extend(limits.iter().map(|(calls, limit)| match limit {
            Limit::Own(count) => (calls.clone(), scheduler.lanes().pool(*count)),
            Limit::Shared(shared) => (calls.clone(), scheduler.lanes().shared_pool(shared)),
        }));
        Self { pools, known: Map::default() }
    }

    pub fn lane<T: Send + 'static>(
        &mut self,
        scheduler: &mut Scheduler<T>,
        source: &ProviderSource,
        type_name: &Name,
    ) -> Lane {
        let mut known = self.known.get(type_name).into_iter().flatten();
        if let Some((_, lane)) = known.find(|(of, _)| of == source) {
            return *lane;
        }
        let applies = |calls: &Calls| match calls {
            Calls::All => true,
            Calls::Provider(limited) => limited == source,
            Calls::ResourceType(limited) => **limited == **type_name,
        };
        let pools =
            self.pools.iter().filter(|(calls, _)| applies(calls)).map(|(_, pool)| *pool).collect();
        let lane = scheduler.lanes().lane(pools);
        self.known.entry(type_name.clone()).or_default().push((source.clone(), lane));
        lane
    }
}
