//! Answers the engine's requests from a [`Resource`] or [`DataSource`], whose type it hides.

use super::failure::Left;
use super::{DataSource, Failure, Resource};
use crate::diag::{Code, Diagnostics};
use crate::provider::{
    ApplyRequest, Call, ConfigRequest, ImportRequest, PlanRequest, PlannedObject, ReadRequest,
    RemoteObject, Reply, ResourceType, UpgradeRequest,
};
use crate::value::Value;

pub(super) trait AnyResource<C>: Send + Sync {
    fn validate(&self, request: &ConfigRequest) -> Reply<()>;
    fn upgrade(&self, request: &UpgradeRequest) -> Reply<Value>;
    fn plan(&self, request: &PlanRequest) -> Reply<PlannedObject>;
    fn import<'a>(&'a self, client: &'a C, request: ImportRequest) -> Call<'a, RemoteObject>;
    fn read<'a>(&'a self, client: &'a C, request: ReadRequest) -> Call<'a, RemoteObject>;
    fn apply<'a>(&'a self, client: &'a C, request: ApplyRequest) -> Call<'a, RemoteObject>;
}

pub(super) trait AnyDataSource<C>: Send + Sync {
    fn read<'a>(&'a self, client: &'a C, request: ConfigRequest) -> Call<'a, Value>;
}

impl<C: Sync, R: Resource<C>> AnyResource<C> for R {
    fn validate(&self, request: &ConfigRequest) -> Reply<()> {
        Resource::validate(self, &request.config).map_err(|failure| failure.error).into()
    }

    fn upgrade(&self, request: &UpgradeRequest) -> Reply<Value> {
        let resource = &request.resource;
        settled(resource, &resource.schema.empty_value(), Resource::upgrade(self, request))
    }

    fn import<'a>(&'a self, client: &'a C, request: ImportRequest) -> Call<'a, RemoteObject> {
        Box::pin(async move {
            let resource = &request.resource;
            let found = self.import_with(client, &request).await;
            let needs_id = found.as_ref().is_ok_and(|found| found.get("id").is_some());
            if needs_id && !resource.schema.attributes.contains_key("id") {
                let refusal = Code::Unsupported
                    .error(format!("The provider does not support importing {}", resource.name));
                return Reply::failed(refusal.with_detail("The type has no attribute named id."));
            }
            settled(resource, &resource.schema.empty_value(), found).map(Into::into)
        })
    }

    fn plan(&self, request: &PlanRequest) -> Reply<PlannedObject> {
        let schema = &request.resource.schema;
        let prior = &request.prior.value;
        let proposed = schema.without_write_only(&proposed_with_defaults(request));
        if proposed.is_null() || proposed == *prior {
            return Reply::ok(proposed.into());
        }
        let replace = schema.replacement_paths(prior, &proposed);
        let derived = schema.await_computed(&proposed);
        // A replacement is planned again, as a create.
        let adjusted = if replace.is_empty() {
            self.plan_with(request, derived.clone())
        } else {
            Ok(derived.clone())
        };
        match adjusted {
            Ok(adjusted) => {
                let planned = fit(&request.resource, &derived, &adjusted);
                planned.map(|planned| PlannedObject { object: planned.into(), replace })
            }
            Err(failure) => Reply::failed(failure.error),
        }
    }

    fn read<'a>(&'a self, client: &'a C, request: ReadRequest) -> Call<'a, RemoteObject> {
        Box::pin(async move {
            let ReadRequest { resource, prior } = request;
            match Resource::read(self, client, prior.value.clone()).await.transpose() {
                Some(found) => settled(&resource, &prior.value, found).map(Into::into),
                None => Reply::ok(absent(&resource)),
            }
        })
    }

    fn apply<'a>(&'a self, client: &'a C, request: ApplyRequest) -> Call<'a, RemoteObject> {
        Box::pin(async move {
            let ApplyRequest {
                resource,
                prior,
                planned: RemoteObject { value: planned, .. },
                config,
            } = request;
            let wanted = resource.schema.with_write_only(&planned, &config);
            let outcome = match (prior.is_null(), planned.is_null()) {
                (true, true) => Ok(None),
                (true, false) => self.create(client, wanted).await.map(Some),
                (false, false) => self.update(client, prior.clone(), wanted).await.map(Some),
                (false, true) => self.delete(client, prior.clone()).await.map(|()| None),
            };
            match outcome {
                Ok(Some(object)) => settled(&resource, &planned, Ok(object)).map(Into::into),
                Ok(None) => Reply::ok(absent(&resource)),
                Err(Failure { error, left: Left::Nothing }) => Reply::failed(error),
                Err(Failure { error, left: Left::Unknown }) => Reply::lost(error),
                Err(Failure { error, left: Left::Object(object) }) => {
                    // What a failed update does not vouch for must still look unchanged, to be tried again.
                    let base = if prior.is_null() { &planned } else { &prior };
                    settled(&resource, base, Ok(object)).map(Into::into).with_diagnostic(error)
                }
            }
        })
    }
}

impl<C: Sync, D: DataSource<C>> AnyDataSource<C> for D {
    fn read<'a>(&'a self, client: &'a C, request: ConfigRequest) -> Call<'a, Value> {
        Box::pin(async move {
            let config = request.resource.schema.with_defaults(&request.config);
            let found = DataSource::read(self, client, config.clone()).await;
            settled(&request.resource, &config, found)
        })
    }
}

/// An engine proposes the prior value for an argument that is no longer set, as it knows of no default.
fn proposed_with_defaults(request: &PlanRequest) -> Value {
    let schema = &request.resource.schema;
    if !schema.has_defaults() || request.proposed.is_null() {
        return request.proposed.clone();
    }
    schema.proposed_new(&request.prior.value, &schema.with_defaults(&request.config))
}

fn absent(resource: &ResourceType) -> RemoteObject {
    Value::null(resource.schema.ty().clone()).into()
}

/// An object that can be stored.
fn settled(resource: &ResourceType, base: &Value, given: Result<Value, Failure>) -> Reply<Value> {
    match given {
        Ok(given) => fit(resource, base, &given).map(|object| object.unknowns_as_null()),
        Err(failure) => Reply::failed(failure.error),
    }
}

/// `base` with the given attributes, converted. One that does not fit is an error, but the rest are kept,
/// since they may be all that identifies an object that now exists.
fn fit(resource: &ResourceType, base: &Value, given: &Value) -> Reply<Value> {
    let schema = &resource.schema;
    let misfit = |detail: String| {
        Code::ProviderContract
            .error(format!("The provider gave an invalid {}", resource.name))
            .with_detail(detail)
    };
    let given = given.unmarked();
    let Some(attributes) = given.entries() else {
        return Reply::partial(base.clone(), misfit("It must be an object.".into()));
    };
    let mut object = base.clone();
    let mut errors = Diagnostics::new();
    for (name, value) in attributes.iter().filter(|(name, value)| base.get(name) != Some(value)) {
        let converted = match (schema.attributes.get(name), schema.blocks.get(name)) {
            (Some(attribute), _) => attribute.convert(value).map_err(|error| error.to_string()),
            (_, Some(block)) => value.convert(&block.ty()).map_err(|error| error.to_string()),
            _ => Err("the schema has no such attribute".into()),
        };
        match converted {
            Ok(value) => object = object.with(name, value),
            Err(cause) => errors.push(misfit(format!("In {name:?}: {cause}."))),
        }
    }
    Reply::partial(schema.without_write_only(&object), errors)
}
