//! A provider in front of the simulated cloud, for what the cloud cannot do by itself.

use crate::support::TICK;
use futures::future::BoxFuture;
use opgraph::Value;
use opgraph::diag::{DeferralReason, Diagnostic};
use opgraph::provider::sim::Cloud;
use opgraph::provider::{
    ApplyRequest, Call, FunctionRequest, PlanRequest, PlannedObject, Provider, ProviderFactory,
    ReadRequest, RemoteObject, Reply, StartRequest,
};
use opgraph::schema::ProviderSchema;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Its providers have a version, can die, can defer, and take a tick for each call of a function.
#[derive(Clone)]
pub struct Proxy {
    cloud: Cloud,
    version: &'static str,
    /// The id of an object whose refresh is deferred.
    deferred: Option<&'static str>,
    /// Only the providers that were started in the current generation are alive.
    generation: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn new(cloud: &Cloud) -> Self {
        Self { cloud: cloud.clone(), version: "1.0.0", deferred: None, generation: Arc::default() }
    }

    pub fn with_version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    pub fn deferring(self, id: &'static str) -> Self {
        Self { deferred: Some(id), ..self }
    }

    /// Every provider that has been started says from now on that it is dead.
    pub fn kill_providers(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
    }
}

impl ProviderFactory for Proxy {
    fn start(&self, request: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async {
            let started = Started {
                inner: self.cloud.start(request).await?,
                deferred: self.deferred,
                born_in: self.generation.load(Ordering::SeqCst),
                generation: Arc::clone(&self.generation),
            };
            Ok(Arc::new(started) as Arc<dyn Provider>)
        })
    }

    fn version(&self) -> Option<String> {
        Some(self.version.into())
    }
}

struct Started {
    inner: Arc<dyn Provider>,
    deferred: Option<&'static str>,
    born_in: usize,
    generation: Arc<AtomicUsize>,
}

impl Provider for Started {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>> {
        self.inner.schema()
    }

    fn configure(&self, config: Value) -> Call<'_, ()> {
        self.inner.configure(config)
    }

    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject> {
        if request.prior.value.get("id").and_then(Value::as_str) == self.deferred {
            return Box::pin(async { Reply::deferred(DeferralReason::AbsentPrerequisite) });
        }
        self.inner.read(request)
    }

    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject> {
        self.inner.plan(request)
    }

    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject> {
        self.inner.apply(request)
    }

    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        Box::pin(async {
            tokio::time::sleep(TICK).await;
            self.inner.call_function(request).await
        })
    }

    fn is_alive(&self) -> bool {
        self.born_in == self.generation.load(Ordering::SeqCst)
    }

    fn shut_down(&self) -> BoxFuture<'_, ()> {
        self.inner.shut_down()
    }
}
