//! Putting together the parts of one plan or apply.

use super::checks::CheckLog;
use super::evaluate::{Evaluations, Namespace, postconditions};
use super::event::EventSender;
use super::leases::Leases;
use super::providers::{CallPolicy, Clients, Functions, SessionPool};
use super::reporter::Reporter;
use super::settings::Settings;
use super::values::{Instance, Values};
use crate::addr::{Name, ProviderConfigAddr};
use crate::analysis::{Analysis, BlockId, Catalog, ProviderSchemas};
use crate::config::Config;
use crate::diag::{Code, Diagnostics, Severity};
use crate::eval::Environment;
use crate::exec::{Stop, Workers};
use crate::value::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// What a run has before its configuration has been analysed.
#[derive(Clone)]
pub(crate) struct Services {
    pub settings: Arc<Settings>,
    pub pool: Arc<SessionPool>,
    pub workers: Workers,
    pub reporter: Arc<Reporter>,
    pub stop: Stop,
    /// Whether what cannot be planned yet is left to a later round.
    pub allows_deferral: bool,
}

impl Services {
    pub fn new(
        settings: &Arc<Settings>,
        pool: &Arc<SessionPool>,
        stop: &Stop,
        events: Option<EventSender>,
    ) -> Self {
        Self {
            settings: Arc::clone(settings),
            pool: Arc::clone(pool),
            workers: Workers::default(),
            reporter: Arc::new(Reporter::new(events)),
            stop: stop.clone(),
            allows_deferral: false,
        }
    }

    /// Those for evaluating this configuration, unless the confinement forbids something in it.
    pub fn admit(mut self, config: &Config) -> Result<Self, Diagnostics> {
        if let Some(confinement) = &self.settings.confinement {
            let mut errors = config.check_calls(confinement, &self.settings.process.base_dir);
            errors.extend(config.check_blocks(confinement));
            errors.or_ok(())?;
        }
        let settings = Arc::make_mut(&mut self.settings);
        settings.memory = config.snapshot().memory.clone();
        settings.stop = Some(self.stop.clone());
        Ok(self)
    }

    /// The schemas of a configuration's providers, and of those that stored objects belong to.
    pub async fn schemas(
        &self,
        config: &Config,
        stored: &BTreeSet<ProviderConfigAddr>,
    ) -> Result<ProviderSchemas, Diagnostics> {
        let sources = stored.iter().map(|addr| addr.source.clone()).collect();
        let loaded = self.stop.unless_aborted(self.pool.schemas(config, sources)).await;
        loaded.ok_or_else(|| Code::Stopped.error("Aborted while a provider was starting"))?
    }

    pub fn new_clients(&self, analysis: &Arc<Analysis>) -> Clients {
        let policy = CallPolicy::new(&self.settings, Arc::clone(&self.reporter), self.stop.clone());
        Clients::new(Arc::clone(analysis), Arc::clone(&self.pool), policy, self.allows_deferral)
    }
}

pub(crate) struct Runtime {
    pub services: Services,
    pub analysis: Arc<Analysis>,
    pub clients: Arc<Clients>,
    pub evaluations: Arc<Evaluations>,
    pub leases: Leases,
}

impl Runtime {
    /// `inputs` are the root module's variables.
    pub fn new(
        services: Services,
        analysis: Arc<Analysis>,
        env: Environment,
        inputs: BTreeMap<Name, Value>,
        failed_condition: Severity,
    ) -> Self {
        let clients = Arc::new(services.new_clients(&analysis));
        let namespace = Namespace {
            analysis: Arc::clone(&analysis),
            settings: Arc::clone(&services.settings),
            values: Values::new(Arc::clone(&analysis), env.limits.instances),
            // From here on, each evaluation says which kind of stop it obeys.
            env: Environment { stop: None, ..env },
            inputs,
            hides_variables: false,
            failed_condition,
            functions: Some(Functions::new(Arc::clone(&clients))),
        };
        let evaluations = Arc::new(Evaluations {
            namespace,
            checks: CheckLog::default(),
            workers: services.workers.clone(),
            reporter: Arc::clone(&services.reporter),
            stop: services.stop.clone(),
        });
        let leases = Leases::new(Arc::clone(&analysis), Arc::clone(&services.reporter));
        Self { services, analysis, clients, evaluations, leases }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.analysis.catalog
    }

    pub fn values(&self) -> &Values {
        &self.evaluations.namespace.values
    }

    pub fn reporter(&self) -> &Reporter {
        &self.services.reporter
    }

    pub fn has_postconditions(&self, instance: &Instance) -> bool {
        !self.catalog().resource(instance.block).lifecycle().postconditions.is_empty()
    }

    /// Whether the block's values are needed at all. One that nothing reads would only take memory.
    pub fn is_read(&self, block: BlockId) -> bool {
        self.analysis.references.is_read[block]
    }

    /// Gives an instance its value, once its postconditions hold.
    pub async fn publish_checked(
        &self,
        instance: &Instance,
        value: Value,
    ) -> Result<(), Diagnostics> {
        if self.has_postconditions(instance) {
            let instance = instance.clone();
            let value = value.clone();
            self.evaluations.run(move |pass| postconditions(pass, &instance, &value)).await?;
        }
        self.values().publish(instance, Some(value));
        Ok(())
    }

    /// Does the run's work, passing any abort on to the providers. Whatever becomes of it, it then closes
    /// what is still open.
    pub async fn run_and_close<T>(
        &self,
        work: impl Future<Output = Result<T, Diagnostics>>,
    ) -> Result<T, Diagnostics> {
        let result = self.clients.relaying_abort(work).await;
        let closing_errors = self.close().await;
        match result {
            Ok(output) => closing_errors.or_ok(output),
            Err(errors) => Err(errors.into_iter().chain(closing_errors).collect()),
        }
    }

    /// Gives the errors of closing the leases.
    pub async fn close(&self) -> Diagnostics {
        let errors = self.leases.close_all().await;
        self.clients.release_all().await;
        errors
    }
}
