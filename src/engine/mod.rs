//! The public front: an engine for one stack, and sessions that hold its lock.
#![allow(unused_variables, missing_docs)]

mod error;

pub use error::{Error, ErrorKind};

use crate::addr::{InstanceAddr, ProviderSource};
use crate::apply::{ApplyOptions, Report};
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::exec::SharedLimit;
use crate::plan::{Plan, PlanOptions};
use crate::provider::ProviderFactory;
use crate::render::StateView;
use crate::runtime::Calls;
use crate::state::{State, Store};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// One stack: its store, folder, environment, providers and limits. Cheap to clone.
#[derive(Clone, Default)]
pub struct Engine(());

impl Engine {
    /// In-memory state, the current folder, the process's environment, and only the built-in provider.
    pub fn new() -> Self { todo!() }
    pub fn store(self, store: impl Store) -> Self { todo!() }
    pub fn shared_store(self, store: Arc<dyn Store>) -> Self { todo!() }
    /// `source` is as `required_providers` spells it, such as "sim" or "acme/cloud".
    pub fn provider(self, source: &str, factory: impl ProviderFactory) -> Self { todo!() }
    // With feature `plugin`: pub fn plugins(self, installed: crate::install::Installed) -> Self
    pub fn function(self, name: &str, function: crate::Function) -> Self { todo!() }
    pub fn base_dir(self, dir: impl Into<PathBuf>) -> Self { todo!() }
    /// `path.cwd`, if it is not the base folder.
    pub fn original_dir(self, dir: impl Into<PathBuf>) -> Self { todo!() }
    pub fn env<K: Into<OsString>, V: Into<OsString>>(self, env: impl IntoIterator<Item = (K, V)>) -> Self { todo!() }
    pub fn workspace(self, name: &str) -> Self { todo!() }
    pub fn parallelism(self, calls: usize) -> Self { todo!() }
    pub fn limit(self, calls: Calls, at_once: usize) -> Self { todo!() }
    pub fn shared_limit(self, calls: Calls, limit: &SharedLimit) -> Self { todo!() }
    pub fn call_timeout(self, timeout: Duration) -> Self { todo!() }
    pub fn lock_timeout(self, timeout: Duration) -> Self { todo!() }
    pub fn locking(self, enabled: bool) -> Self { todo!() }
    pub fn input_limits(self, limits: crate::Limits) -> Self { todo!() }

    /// Gives the warnings. Needs no state or variables.
    pub async fn validate(&self, config: &Config) -> Result<Diagnostics, Error> { todo!() }
    pub async fn plan(&self, config: &Config, options: PlanOptions) -> Result<Plan, Error> { todo!() }
    pub async fn apply(&self, plan: &Plan, options: ApplyOptions) -> Result<Report, Error> { todo!() }
    /// The recovered state and any warnings, without the lock.
    pub async fn state(&self) -> Result<(State, Diagnostics), Error> { todo!() }
    /// Fetches the schemas that rendering a state needs.
    pub async fn view(&self, state: &State) -> Result<StateView, Error> { todo!() }
    /// Takes the lock; `operation` is shown to whoever finds it held.
    pub async fn lock(&self, operation: &'static str) -> Result<Session, Error> { todo!() }
}

/// Holds the state's lock, and keeps providers running from a plan to its apply.
pub struct Session(());

impl Session {
    pub fn state(&self) -> State { todo!() }
    /// What recovery had to say. Plans repeat these among their warnings.
    pub fn warnings(&self) -> &Diagnostics { todo!() }
    pub async fn plan(&mut self, config: &Config, options: PlanOptions) -> Result<Plan, Error> { todo!() }
    pub async fn apply(&mut self, plan: &Plan, options: ApplyOptions) -> Result<Report, Error> { todo!() }
    /// Uses only the variables, stop handle and events of the options. Gives the warnings.
    pub async fn import(&mut self, config: &Config, address: InstanceAddr, id: &str, options: PlanOptions) -> Result<Diagnostics, Error> { todo!() }
    /// Stores an edited copy of `state()`.
    pub async fn save(&mut self, state: State) -> Result<(), Error> { todo!() }
    /// Stores a state from elsewhere; without `force`, only a later one of the same lineage.
    pub async fn push(&mut self, state: State, force: bool) -> Result<(), Error> { todo!() }
    pub async fn close(self) -> Result<(), Error> { todo!() }
}
