//! The requests that a harness makes, and its checks of the answers.

use super::Harness;
use super::transcript::Transcript;
use crate::addr::ResourceMode::{self, Data, Managed};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::traits::unsupported;
use crate::provider::{
    ApplyRequest, ConfigRequest, FunctionRequest, ImportRequest, PlanRequest, PlannedObject,
    Provider, ReadRequest, RemoteObject, ResourceType, UpgradeRequest,
};
use crate::schema::{ProviderSchema, Schema, Violation};
use crate::value::Value;
use std::sync::Arc;

type Outcome<T> = Result<T, Diagnostics>;

/// The calls that go into one of a harness's replies.
pub(super) struct Calls<'a> {
    provider: &'a dyn Provider,
    schema: &'a ProviderSchema,
    pub transcript: Transcript,
    /// The object that the last change left, even if it failed.
    pub leftover: Option<RemoteObject>,
}

impl<'a> Calls<'a> {
    pub fn new(harness: &'a Harness) -> Self {
        Self {
            provider: &*harness.provider,
            schema: &harness.schema,
            transcript: Transcript::default(),
            leftover: None,
        }
    }

    pub async fn validate_and_plan(
        &mut self,
        type_name: &str,
        prior: Option<&RemoteObject>,
        config: Value,
    ) -> Outcome<PlannedObject> {
        let block = self.validate(Managed, type_name, &config).await?;
        let prior = object_or_none(&block.resource, prior)?;
        self.plan(&block, &prior).await
    }

    pub async fn converge(
        &mut self,
        type_name: &str,
        prior: Option<&RemoteObject>,
        config: Value,
    ) -> Outcome<RemoteObject> {
        require_known(&config)?;
        let block = self.validate(Managed, type_name, &config).await?;
        let mut prior = object_or_none(&block.resource, prior)?;
        let mut planned = self.plan(&block, &prior).await?;
        if !planned.replace.is_empty() {
            let none = object_or_none(&block.resource, None)?;
            planned = self.plan(&block, &none).await?;
            self.delete(type_name, &prior).await?;
            prior = none;
        } else if planned.object.value == prior.value {
            return Ok(prior);
        }
        // An engine plans again just before the change, and the two plans must agree.
        let last = self.plan(&block, &prior).await?.object;
        check_compatible(&block.resource, "inconsistent final plan", &planned.object.value, &last)?;
        self.apply(block, prior.value, last).await
    }

    pub async fn delete(&mut self, type_name: &str, prior: &RemoteObject) -> Outcome<()> {
        let resource = self.resource(Managed, type_name)?;
        let prior = object_or_none(&resource, Some(prior))?;
        let null = Value::null(resource.schema.ty().clone());
        let mut planned = RemoteObject { value: null.clone(), ..prior.clone() };
        if self.schema.plans_deletes {
            let request = PlanRequest {
                resource: resource.clone(),
                prior: prior.clone(),
                proposed: null.clone(),
                config: null.clone(),
            };
            planned.private =
                self.transcript.accept(self.provider.plan(request).await)?.object.private;
        }
        self.apply(ConfigRequest { resource, config: null }, prior.value, planned).await.map(drop)
    }

    pub async fn read(
        &mut self,
        type_name: &str,
        prior: &RemoteObject,
    ) -> Outcome<Option<RemoteObject>> {
        let resource = self.resource(Managed, type_name)?;
        let prior = object_or_none(&resource, Some(prior))?;
        let request = ReadRequest { resource: resource.clone(), prior };
        let found = self.transcript.accept(self.provider.read(request).await)?;
        check_object(&resource, &found.value)?;
        Ok(if found.value.is_null() { None } else { Some(found) })
    }

    pub async fn import(&mut self, type_name: &str, id: &str) -> Outcome<Option<RemoteObject>> {
        let resource = self.resource(Managed, type_name)?;
        let request = ImportRequest { resource: resource.clone(), id: id.into() };
        let mut stub = self.transcript.accept(self.provider.import(request).await)?;
        stub.value = stub.value.unknowns_as_null();
        check_object(&resource, &stub.value)?;
        if stub.value.is_null() { Ok(None) } else { self.read(type_name, &stub).await }
    }

    pub async fn upgrade(&mut self, type_name: &str, version: u64, json: &str) -> Outcome<Value> {
        let resource = self.resource(Managed, type_name)?;
        let request = UpgradeRequest { resource: resource.clone(), version, json: json.into() };
        let value = self.transcript.accept(self.provider.upgrade(request).await)?;
        check_result(&resource, value)
    }

    pub async fn read_data(&mut self, type_name: &str, config: Value) -> Outcome<Value> {
        require_known(&config)?;
        let block = self.validate(Data, type_name, &config).await?;
        let value = self.transcript.accept(self.provider.read_data(block.clone()).await)?;
        check_result(&block.resource, value)
    }

    fn resource(&self, mode: ResourceMode, type_name: &str) -> Outcome<Arc<ResourceType>> {
        let schema = self.schema.get(mode, type_name)?;
        let kind = if mode == Data { "data source" } else { "resource type" };
        let schema = schema.ok_or_else(|| unsupported(format_args!("the {kind} {type_name}")))?;
        Ok(Arc::new(ResourceType { mode, name: type_name.into(), schema, meta: None }))
    }

    async fn validate(
        &mut self,
        mode: ResourceMode,
        type_name: &str,
        config: &Value,
    ) -> Outcome<ConfigRequest> {
        let resource = self.resource(mode, type_name)?;
        let block = ConfigRequest { config: complete(&resource.schema, config)?, resource };
        self.transcript.accept(self.provider.validate(block.clone()).await)?;
        Ok(block)
    }

    async fn plan(
        &mut self,
        block: &ConfigRequest,
        prior: &RemoteObject,
    ) -> Outcome<PlannedObject> {
        let ConfigRequest { resource, config } = block.clone();
        let schema = &block.resource.schema;
        let proposed = schema.proposed_new(&prior.value, &config);
        let request = PlanRequest { resource, prior: prior.clone(), proposed, config };
        let mut planned = self.transcript.accept(self.provider.plan(request).await)?;

        let object = &mut planned.object;
        let violations =
            schema.check_proposal(&prior.value, &block.config, &object.value, object.legacy);
        broken("invalid plan", violations)?;
        object.value = schema.without_placeholders(&schema.without_write_only(&object.value));
        match schema.forcing_paths(&prior.value, &object.value, planned.replace) {
            Ok(replace) => Ok(PlannedObject { object: planned.object, replace }),
            Err(violation) => Err(contract_error("invalid plan", &violation).into()),
        }
    }

    async fn apply(
        &mut self,
        block: ConfigRequest,
        prior: Value,
        planned: RemoteObject,
    ) -> Outcome<RemoteObject> {
        let ConfigRequest { resource, config } = block;
        let promised = planned.value.clone();
        let request = ApplyRequest { resource: resource.clone(), prior, planned, config };
        let reply = self.provider.apply(request).await;
        self.leftover = reply.value.clone().filter(|object| !object.value.is_null());
        let object = self.transcript.accept(reply)?;
        check_object(&resource, &object.value)?;
        if object.value.is_null() != promised.is_null() {
            let violation = Violation::new("only a delete, and every delete, must leave no object");
            return Err(contract_error("inconsistent result", &violation).into());
        }
        check_compatible(&resource, "inconsistent result", &promised, &object)?;
        Ok(object)
    }
}

/// Gives the provider's schema.
pub(super) async fn configure(
    provider: &dyn Provider,
    config: Value,
    transcript: &mut Transcript,
) -> Outcome<Arc<ProviderSchema>> {
    provider.allow_deferral(false);
    let schema = transcript.accept(provider.schema().await)?;
    let config = complete(&schema.config, &config)?;
    transcript.accept(provider.validate_provider(config.clone()).await)?;
    transcript.accept(provider.configure(config).await)?;
    Ok(schema)
}

pub(super) fn function_request(
    schema: &ProviderSchema,
    name: &str,
    given: &[Value],
) -> Result<FunctionRequest, Diagnostic> {
    let signature = schema.functions.get(name);
    let signature = signature.ok_or_else(|| unsupported(format_args!("the function {name}")))?;
    let fixed = signature.parameters.len();
    if given.len() < fixed || (given.len() > fixed && signature.variadic.is_none()) {
        return Err(misuse(format!("{name} does not take {} arguments", given.len())));
    }
    let parameters = signature.parameters.iter().chain(signature.variadic.iter().cycle());
    let mut arguments = Vec::new();
    for (argument, parameter) in given.iter().zip(parameters) {
        let refuse = |cause: &str| misuse(format!("the argument {:?}: {cause}", parameter.name));
        if argument.is_null() && !parameter.allow_null {
            return Err(refuse("it must not be null"));
        }
        if !argument.is_wholly_known() && !parameter.allow_unknown {
            return Err(refuse("it must be known"));
        }
        let converted =
            argument.convert(&parameter.ty).map_err(|error| refuse(&error.to_string()))?;
        arguments.push(converted.unmarked());
    }
    Ok(FunctionRequest { name: name.into(), arguments, signature: signature.clone() })
}

/// A request that no engine would make.
fn misuse(cause: impl std::fmt::Display) -> Diagnostic {
    Code::InvalidConfig
        .error("Invalid input for the provider")
        .with_detail(format!("It was refused: {cause}."))
}

fn complete(schema: &Schema, given: &Value) -> Result<Value, Diagnostic> {
    if given.entries().is_none() {
        return Err(misuse("an object is required"));
    }
    Ok(schema.complete(given).map_err(misuse)?.unmarked())
}

fn require_known(config: &Value) -> Result<(), Diagnostic> {
    if config.is_wholly_known() {
        Ok(())
    } else {
        Err(misuse("only a plan may have unknown arguments"))
    }
}

fn object_or_none(resource: &ResourceType, given: Option<&RemoteObject>) -> Outcome<RemoteObject> {
    let Some(given) = given else { return Ok(Value::null(resource.schema.ty().clone()).into()) };
    Ok(RemoteObject { value: complete(&resource.schema, &given.value)?, ..given.clone() })
}

fn contract_error(what: &str, violation: &Violation) -> Diagnostic {
    Code::ProviderContract
        .error(format!("Provider produced {what}"))
        .with_detail(violation.to_string())
}

fn broken(what: &str, violations: Vec<Violation>) -> Outcome<()> {
    violations
        .iter()
        .map(|violation| contract_error(what, violation))
        .collect::<Diagnostics>()
        .or_ok(())
}

/// Whether it could be stored. Null stands for no object.
fn check_object(resource: &ResourceType, value: &Value) -> Outcome<()> {
    let mut violations = Vec::from_iter(resource.schema.check_type(value).err());
    if !value.is_wholly_known() {
        violations.push(Violation::new("it is not wholly known"));
    }
    broken("invalid object", violations)
}

fn check_result(resource: &ResourceType, value: Value) -> Outcome<Value> {
    check_object(resource, &value)?;
    if value.is_null() {
        return Err(contract_error("invalid object", &Violation::new("it is null")).into());
    }
    Ok(value)
}

fn check_compatible(
    resource: &ResourceType,
    what: &str,
    promised: &Value,
    object: &RemoteObject,
) -> Outcome<()> {
    if object.legacy || promised.is_null() {
        return Ok(());
    }
    broken(what, resource.schema.check_compatible(promised, &object.value))
}
