//! The handle through which a test sets up the cloud and looks into it.

use super::connection::Connection;
use super::fault::Faults;
use super::log::Log;
use super::world::World;
use super::{Fault, LogEntry, Object, Operation, types};
use crate::addr::Name;
use crate::collections::Map;
use crate::diag::Diagnostic;
use crate::provider::{Provider, ProviderFactory, StartRequest};
use crate::schema::ProviderSchema;
use futures::future::BoxFuture;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A simulated cloud, and the factory of its providers. Clones share one cloud.
///
/// Its settings can change at any time, and hold for the calls that start afterwards.
#[derive(Clone)]
pub struct Cloud {
    pub(super) schema: Arc<ProviderSchema>,
    state: Arc<Mutex<State>>,
}

/// One lock covers it all, so the order of the log is the order of the effects.
#[derive(Default)]
pub(super) struct State {
    pub world: World,
    pub log: Log,
    pub faults: Map<Name, Faults>,
    pub started: u64,
    pub running: usize,
    latency: Duration,
    jitter: Duration,
    seed: u64,
}

impl State {
    pub fn latency(&self, operation: Operation, name: &str) -> Duration {
        let most = u64::try_from(self.jitter.as_millis()).unwrap_or(u64::MAX);
        if most == 0 {
            return self.latency;
        }
        let seed = foldhash::quality::FixedState::with_seed(self.seed).hash_one((operation, name));
        self.latency
            .saturating_add(Duration::from_millis(fastrand::Rng::with_seed(seed).u64(0..=most)))
    }
}

impl Cloud {
    /// An empty cloud that answers at once, and logs every call.
    pub fn new() -> Self {
        Self { schema: Arc::new(types::schema()), state: Arc::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets how long each change, refresh, lookup and opening of a token takes. A call that takes no time
    /// neither uses the timer nor yields.
    pub fn set_latency(&self, latency: Duration) {
        self.state().latency = latency;
    }

    /// Adds up to `most` to those calls, in whole milliseconds. The amount follows from the seed, the
    /// operation and the name, so it does not depend on the order of the calls.
    pub fn set_jitter(&self, seed: u64, most: Duration) {
        let mut state = self.state();
        (state.seed, state.jitter) = (seed, most);
    }

    /// Sets whether to refuse to delete an object that a live one `uses`. At first it is not refused.
    pub fn set_refuse_in_use(&self, refuse: bool) {
        self.state().world.refuses_in_use = refuse;
    }

    /// Switches the log on or off. Off, the cloud's memory grows only with its objects and their names.
    pub fn set_logging(&self, on: bool) {
        self.state().log.is_on = on;
    }

    /// Makes calls about this `name` go wrong, until [`clear_faults`](Self::clear_faults).
    pub fn inject(&self, fault: Fault, name: &str) {
        self.state().faults.entry(name.into()).or_default().add(fault);
    }

    /// Removes every injected fault.
    pub fn clear_faults(&self) {
        self.state().faults.clear();
    }

    /// Creates a `sim_object` behind the engine's back, and gives its id.
    pub fn create(&self, name: &str, value: &str) -> String {
        let attributes = types::with_echo(
            &types::object().empty_value().with("name", name).with("value", value),
        );
        self.state().world.insert(types::OBJECT.into(), None, &attributes).id.to_string()
    }

    /// Changes the `value` of the newest object of this name behind the engine's back. False if there is
    /// none, or it is not a `sim_object`.
    pub fn update(&self, name: &str, value: &str) -> bool {
        let world = &mut self.state().world;
        let found =
            world.newest(name).filter(|object| &*object.type_name == types::OBJECT).cloned();
        found
            .and_then(|it| {
                world.replace(&it.id, types::with_echo(&it.attributes.with("value", value)))
            })
            .is_some()
    }

    /// Deletes the newest object of this name behind the engine's back, even if it is in use. False if there
    /// is none.
    pub fn delete(&self, name: &str) -> bool {
        let world = &mut self.state().world;
        world.newest(name).map(|object| object.id.clone()).map(|id| world.remove(&id)).is_some()
    }

    /// The objects that exist, sorted by id.
    pub fn objects(&self) -> Vec<Object> {
        let mut objects: Vec<_> = self.state().world.objects.values().cloned().collect();
        objects.sort_unstable_by(|one, other| one.id.cmp(&other.id));
        objects
    }

    /// The names of the tokens that were opened and not closed, lapsed or not, sorted.
    pub fn open_tokens(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.state().world.tokens.keys().map(|name| name.to_string()).collect();
        names.sort_unstable();
        names
    }

    /// How many providers were started and not shut down.
    pub fn running_providers(&self) -> usize {
        self.state().running
    }

    /// The start and end of each call, in the order in which they happened.
    pub fn log(&self) -> Vec<LogEntry> {
        self.state().log.entries.clone()
    }

    /// Gives the log and starts a new one, which also restarts [`peak_concurrency`](Self::peak_concurrency).
    pub fn take_log(&self) -> Vec<LogEntry> {
        self.state().log.take()
    }

    /// The most changes, refreshes and lookups that were running at once. It is kept with the log off too.
    pub fn peak_concurrency(&self) -> usize {
        self.state().log.peak
    }
}

impl Default for Cloud {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Cloud {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cloud").finish_non_exhaustive()
    }
}

impl ProviderFactory for Cloud {
    fn start(&self, _: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async { Ok(Arc::new(Connection::start(self.clone())) as Arc<dyn Provider>) })
    }

    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async { Some(self.schema.clone()) })
    }
}
