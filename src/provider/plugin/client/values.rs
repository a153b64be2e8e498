//! The calls that store nothing: configuration, data sources, ephemeral resources and functions.

use super::super::convert::{lease_from_wire, private_to_wire};
use super::super::described::invalid_schema;
use super::super::protocol::Method;
use super::super::schema::{functions_from_wire, parameter_types};
use super::super::wire;
use super::{Answer, Client, Refusal, undeferred, warnings};
use crate::addr::ResourceMode;
use crate::diag::{Code, Diagnostic};
use crate::provider::{ConfigRequest, FunctionRequest, Lease, LeaseRequest, Opened, Reply};
use crate::schema::Signature;
use crate::value::Value;
use crate::version::COMPATIBLE_WITH;
use std::sync::Arc;

fn lease_message(request: LeaseRequest) -> wire::LeaseRequest {
    wire::LeaseRequest {
        type_name: request.resource.name.to_string(),
        private: private_to_wire(request.private),
    }
}

impl Client {
    pub(super) async fn send_validate_provider(&self, config: Value) -> Answer<()> {
        let config = self.encode(&config, self.schemas().await?.schema.config.ty())?;
        let message = wire::ValidateProviderRequest { config };
        let reply: wire::ValidateProviderReply =
            self.call(Method::ValidateProvider, message).await?;
        Ok(Reply::partial((), warnings(reply.problems)?))
    }

    pub(super) async fn send_configure(&self, config: Value) -> Answer<()> {
        let message = wire::ConfigureRequest {
            engine_version: COMPATIBLE_WITH.to_owned(),
            config: self.encode(&config, self.schemas().await?.schema.config.ty())?,
            capabilities: self.capabilities(),
        };
        let reply: wire::PlainReply = self.call(Method::Configure, message).await?;
        Ok(Reply::partial((), warnings(reply.problems)?))
    }

    fn config_message(&self, request: &ConfigRequest) -> Result<wire::ConfigRequest, Diagnostic> {
        Ok(wire::ConfigRequest {
            type_name: request.resource.name.to_string(),
            config: self.encode(&request.config, request.resource.schema.ty())?,
            capabilities: self.capabilities(),
        })
    }

    pub(super) async fn send_validate(&self, request: ConfigRequest) -> Answer<()> {
        let (method, capabilities) = match request.resource.mode {
            ResourceMode::Managed => (Method::ValidateManaged, self.capabilities()),
            ResourceMode::Data => (Method::ValidateData, None),
            ResourceMode::Ephemeral => (Method::ValidateEphemeral, None),
        };
        let message = wire::ConfigRequest { capabilities, ..self.config_message(&request)? };
        let reply: wire::PlainReply = self.call(method, message).await?;
        Ok(Reply::partial((), warnings(reply.problems)?))
    }

    pub(super) async fn send_read_data(&self, request: ConfigRequest) -> Answer<Value> {
        let wire::ConfigRequest { type_name, config, capabilities } =
            self.config_message(&request)?;
        let meta = self.meta(&request.resource).await?;
        let message = wire::ReadDataRequest { type_name, config, meta, capabilities };
        let reply: wire::ReadDataReply = self.call(Method::ReadData, message).await?;
        let warnings = undeferred(reply.problems, reply.deferred)?;
        Ok(Reply::partial(self.decode(reply.state, request.resource.schema.ty())?, warnings))
    }

    pub(super) async fn send_open(&self, request: ConfigRequest) -> Answer<Opened> {
        let reply: wire::OpenReply =
            self.call(Method::Open, self.config_message(&request)?).await?;
        let mut diagnostics = undeferred(reply.problems, reply.deferred)?;
        let lease = lease_from_wire(&reply.private, reply.renew_at);
        match self.decode(reply.result, request.resource.schema.ty()) {
            Ok(value) => Ok(Reply::partial(Opened { value, lease }, diagnostics)),
            Err(unreadable) => {
                // It is open, and nobody else will learn of it.
                _ = self
                    .send_close(LeaseRequest { resource: request.resource, private: lease.private })
                    .await;
                diagnostics.push(unreadable);
                Err(diagnostics.into())
            }
        }
    }

    pub(super) async fn send_renew(&self, request: LeaseRequest) -> Answer<Lease> {
        let reply: wire::RenewReply = self.call(Method::Renew, lease_message(request)).await?;
        Ok(Reply::partial(
            lease_from_wire(&reply.private, reply.renew_at),
            warnings(reply.problems)?,
        ))
    }

    pub(super) async fn send_close(&self, request: LeaseRequest) -> Answer<()> {
        let reply: wire::PlainReply = self.call(Method::Close, lease_message(request)).await?;
        Ok(Reply::partial((), warnings(reply.problems)?))
    }

    pub(super) async fn find_signature(&self, name: Arc<str>) -> Answer<Option<Signature>> {
        if let Some(signature) = self.schemas().await?.schema.functions.get(&name) {
            return Ok(Reply::ok(Some(signature.clone())));
        }
        let list = || async {
            let reply = self.entries(Method::Functions).await?;
            warnings(reply.problems)?;
            functions_from_wire(reply.entries).map_err(|error| {
                Refusal::from(invalid_schema(&self.connection.name, "its functions", &error))
            })
        };
        Ok(Reply::ok(self.functions.get_or_try_init(list).await?.get(&name).cloned()))
    }

    pub(super) async fn send_function(&self, request: FunctionRequest) -> Answer<Value> {
        let FunctionRequest { name, arguments, signature, .. } = request;
        let mut message = wire::FunctionRequest { name: name.to_string(), arguments: Vec::new() };
        for (argument, ty) in arguments.iter().zip(parameter_types(&signature)) {
            message.arguments.extend(self.encode(argument, ty)?);
        }
        let reply: wire::FunctionReply = self.call(Method::CallFunction, message).await?;
        let Some(error) = reply.error else {
            return Ok(Reply::ok(self.decode(reply.result, &signature.returns)?));
        };
        let position = error.argument.and_then(|position| usize::try_from(position).ok());
        let summary = match position
            .and_then(|at| signature.parameters.get(at).or(signature.variadic.as_ref()))
        {
            Some(parameter) => {
                format!("Invalid value for the parameter {:?} of {name}", parameter.name)
            }
            None => format!("The function {name} failed"),
        };
        Err(Code::Provider.error(summary).with_detail(error.text).into())
    }
}
