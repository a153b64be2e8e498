//! A process that runs stacks' workflows and activities.

mod activities;
mod attempt;
mod checkout;
mod folder;
mod halt;
mod job;
mod lock;
mod site;

pub(crate) use activities::Activities;

use crate::workflow::StackWorkflow;
use crate::{Error, Fleet};
use opgraph::addr::ProviderSource;
use opgraph::provider::ProviderFactory;
use opgraph::provider::plugin::SchemaCache;
use opgraph::state::Backends;
use opgraph::{Engine, ProviderPool};
use site::Site;
use std::ffi::OsString;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};

/// Workflow tasks only decide, so they need no setting.
const WORKFLOW_TASKS_AT_ONCE: usize = 32;

/// Runs a fleet's stacks. Start any number, on any machines that reach Temporal, the storage and the states.
///
/// Its stacks share one cache of downloaded providers, their schemas, providers that are already running, and
/// the limits of the pattern.
pub struct Worker {
    site: Site,
    stacks_at_once: usize,
}

impl Worker {
    /// Each stack is run by a clone of `pattern`, with its limits, hooks and retries, and with the stack's
    /// own store, folder and plugins and the worker's own pool of providers. `work_dir` is for this machine's
    /// folders and downloads.
    pub fn new(fleet: &Fleet, pattern: Engine, work_dir: impl Into<PathBuf>) -> Self {
        let site = Site {
            fleet: fleet.clone(),
            pattern,
            work_dir: work_dir.into(),
            env: std::env::vars_os().collect(),
            backends: Backends::new(),
            schemas: SchemaCache::new(),
            providers: ProviderPool::new(),
            own_providers: Vec::new(),
        };
        Self { site, stacks_at_once: 8 }
    }

    /// How many stacks may be prepared, planned or applied at once; 8 by default. One that waits takes no place.
    #[must_use]
    pub fn stacks_at_once(self, stacks: NonZeroUsize) -> Self {
        Self { stacks_at_once: stacks.get(), ..self }
    }

    /// How many providers may wait, already started, for the next step that needs one; 16 by default.
    #[must_use]
    pub fn warm_providers(mut self, providers: usize) -> Self {
        self.site.providers = ProviderPool::new().capacity(providers);
        self
    }

    /// The environment of backends, downloads, variables and plugins, in place of the process's own.
    #[must_use]
    pub fn env(
        mut self,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.site.env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        self
    }

    /// The backends and key providers that stacks may name, and whether they may use the machine's identity.
    #[must_use]
    pub fn backends(mut self, backends: Backends) -> Self {
        self.site.backends = backends;
        self
    }

    /// Registers a provider that runs in this process, and so is not installed.
    #[must_use]
    pub fn provider(mut self, source: ProviderSource, factory: impl ProviderFactory) -> Self {
        self.site.pattern = self.site.pattern.provider(&source.to_string(), factory);
        self.site.own_providers.push(source);
        self
    }

    /// Works until `shutdown` ends. Then it starts nothing more, records the calls that are running, and
    /// leaves the rest of each plan to another worker.
    ///
    /// The future is not `Send`, since Temporal runs workflows on one thread. It needs a multi-threaded runtime.
    ///
    /// # Cancel safety
    /// Dropping it is like a crash: nothing is lost, but creates that are running may park their stacks.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let failed =
            |error: &dyn fmt::Display| Error::Temporal(format!("The worker cannot run: {error}"));
        let site = self.site.settle_in()?;
        let fleet = site.fleet.clone();
        let providers = site.providers.clone();
        let tuner = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASKS_AT_ONCE))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.stacks_at_once))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .build();
        let build = concat!("opgraph-temporal ", env!("CARGO_PKG_VERSION"));
        let options = WorkerOptions::new(fleet.name.as_str())
            .register_workflow::<StackWorkflow>()
            .map_err(|error| failed(&error))?
            .register_activities(Activities { site })
            .tuner(tuner)
            // The default reads the whole program to hash it.
            .deployment_options(WorkerDeploymentOptions::from_build_id(build.into()))
            // A cancellation arrives as the answer to a heartbeat, so none is held back.
            .max_heartbeat_throttle_interval(attempt::HEARTBEAT_INTERVAL)
            .sticky_queue_schedule_to_start_timeout(Duration::from_secs(3))
            .graceful_shutdown_period(Duration::ZERO)
            .build();
        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(|error| failed(&error))?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, fleet.client, options)
            .map_err(|error| failed(&error))?;

        let begin_shutdown = worker.shutdown_handle();
        let mut running = std::pin::pin!(worker.run());
        tokio::select! {
            ended = &mut running => return ended.map_err(|error| failed(&error)),
            () = shutdown => begin_shutdown(),
        }
        let ended = running.await;
        providers.shut_down().await;
        ended.map_err(|error| failed(&error))
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("fleet", &self.site.fleet).finish_non_exhaustive()
    }
}
