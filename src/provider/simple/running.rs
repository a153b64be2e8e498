//! One started [`SimpleProvider`]: it holds the client, and sends each call to the right type.

use super::adapt::AnyResource;
use super::{SimpleProvider, warnings};
use crate::addr::ResourceMode;
use crate::diag::{Code, Diagnostic};
use crate::provider::reply::ready;
use crate::provider::traits::unsupported;
use crate::provider::{
    ApplyRequest, Call, ConfigRequest, FunctionRequest, ImportRequest, PlanRequest, PlannedObject,
    Provider, ReadRequest, RemoteObject, Reply, ResourceType, StartRequest, UpgradeRequest,
};
use crate::schema::{ProviderSchema, Schema};
use crate::value::Value;
use std::sync::{Arc, OnceLock};

pub(super) struct Running<C> {
    provider: SimpleProvider<C>,
    start: StartRequest,
    client: OnceLock<C>,
}

impl<C> Running<C> {
    pub fn new(provider: SimpleProvider<C>, start: StartRequest) -> Self {
        Self { provider, start, client: OnceLock::new() }
    }

    fn resource(&self, resource: &ResourceType) -> Result<&dyn AnyResource<C>, Diagnostic> {
        let found = self.provider.resources.get(&resource.name).map(|found| &**found);
        found.ok_or_else(|| unsupported(format_args!("the resource type {}", resource.name)))
    }

    /// A call that needs no client.
    fn offline<T: Send + 'static>(
        &self,
        resource: &ResourceType,
        call: impl FnOnce(&dyn AnyResource<C>) -> Reply<T>,
    ) -> Call<'static, T> {
        ready(warnings::collect(|| self.resource(resource).map_or_else(Reply::failed, call)))
    }

    fn online<'a, T: Send + 'a, S>(
        &'a self,
        subject: Result<S, Diagnostic>,
        call: impl FnOnce(S, &'a C) -> Call<'a, T>,
    ) -> Call<'a, T> {
        match (subject, self.client.get()) {
            (Ok(subject), Some(client)) => Box::pin(warnings::collect_async(call(subject, client))),
            (Err(error), _) => ready(Err(error)),
            (_, None) => ready(Err(Code::Provider
                .error("The provider is not configured")
                .with_detail("This call needs every argument of its provider block to be known."))),
        }
    }

    fn function(&self, request: &FunctionRequest) -> Result<Value, Diagnostic> {
        let FunctionRequest { name, arguments, signature } = request;
        let function = self.provider.functions.get(name);
        let function = function.ok_or_else(|| unsupported(format_args!("the function {name}")))?;
        function(arguments).map_err(|failure| failure.error)?.convert(&signature.returns).map_err(
            |error| {
                Code::ProviderContract
                    .error(format!("The function {name} gave a result of the wrong type"))
                    .with_detail(error.to_string())
            },
        )
    }
}

fn check(schema: &Schema, config: &Value) -> Result<(), Diagnostic> {
    schema.check_defaults()?;
    schema.check_config(config)
}

impl<C: Send + Sync + 'static> Provider for Running<C> {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>> {
        ready(Reply::ok(self.provider.schema.clone()))
    }

    fn configure(&self, config: Value) -> Call<'_, ()> {
        Box::pin(warnings::collect_async(async move {
            if !config.is_wholly_known() {
                return Reply::ok(());
            }
            let schema = &self.provider.schema.config;
            if let Err(error) = check(schema, &config) {
                return Reply::failed(error);
            }
            let connecting =
                (self.provider.connect)(schema.with_defaults(&config), self.start.clone());
            match connecting.await.map(|client| self.client.set(client)) {
                Ok(Ok(())) => Reply::ok(()),
                Ok(Err(_)) => {
                    Reply::failed(Code::Provider.error("The provider is already configured"))
                }
                Err(failure) => Reply::failed(failure.error),
            }
        }))
    }

    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        if let Err(error) = check(&request.resource.schema, &request.config) {
            return ready(Err(error));
        }
        match request.resource.mode {
            ResourceMode::Managed => {
                self.offline(&request.resource, |resource| resource.validate(&request))
            }
            _ => ready(Reply::ok(())),
        }
    }

    fn upgrade(&self, request: UpgradeRequest) -> Call<'_, Value> {
        self.offline(&request.resource, |resource| resource.upgrade(&request))
    }

    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        self.online(self.resource(&request.resource), |resource, client| {
            resource.import(client, request)
        })
    }

    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject> {
        self.offline(&request.resource, |resource| resource.plan(&request))
    }

    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject> {
        self.online(self.resource(&request.resource), |resource, client| {
            resource.read(client, request)
        })
    }

    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject> {
        self.online(self.resource(&request.resource), |resource, client| {
            resource.apply(client, request)
        })
    }

    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        let source = self.provider.data_sources.get(&request.resource.name);
        let source = source
            .ok_or_else(|| unsupported(format_args!("the data source {}", request.resource.name)));
        self.online(source, |source, client| source.read(client, request))
    }

    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        ready(self.function(&request))
    }
}
