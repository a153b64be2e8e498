//! Each call: from its message to the provider, and back.

use super::super::convert::{
    lease_to_wire, path_to_wire, private_from_wire, private_to_wire, value_from_wire, value_to_wire,
};
use super::super::schema::parameter_types;
use super::super::wire;
use super::served::{Answer, Served, Unanswered, split};
use crate::addr::ResourceMode::{self, Data, Ephemeral, Managed};
use crate::diag::Code;
use crate::provider::{
    ApplyRequest, ConfigRequest, FunctionRequest, ImportRequest, LeaseRequest, MoveRequest,
    PlanRequest, ReadRequest, RemoteObject, ResourceType, UpgradeRequest,
};
use crate::value::Value;
use bytes::Bytes;
use std::sync::Arc;

fn decode(resource: &ResourceType, value: Option<wire::Dynamic>) -> Answer<Value> {
    Ok(value_from_wire(value, resource.schema.ty())?)
}

fn encode(resource: &ResourceType, value: &Value) -> Answer<Option<wire::Dynamic>> {
    Ok(Some(value_to_wire(value, resource.schema.ty())?))
}

fn decode_object(
    resource: &ResourceType,
    value: Option<wire::Dynamic>,
    private: &[u8],
) -> Answer<RemoteObject> {
    Ok(RemoteObject { private: private_from_wire(private), ..decode(resource, value)?.into() })
}

fn encode_object(
    resource: &ResourceType,
    object: RemoteObject,
) -> Answer<(Option<wire::Dynamic>, Bytes)> {
    Ok((encode(resource, &object.value)?, private_to_wire(object.private)))
}

fn stored_json(stored: Option<wire::RawState>) -> Arc<str> {
    String::from_utf8_lossy(&stored.unwrap_or_default().json).into()
}

impl Served {
    pub async fn validate_provider(
        &self,
        message: wire::ValidateProviderRequest,
    ) -> Answer<wire::ValidateProviderReply> {
        let config = value_from_wire(message.config, self.schema().await?.config.ty())?;
        Ok(wire::ValidateProviderReply {
            problems: split(self.provider.validate_provider(config).await)?.1,
        })
    }

    pub async fn configure(&self, message: wire::ConfigureRequest) -> Answer<wire::PlainReply> {
        let config = value_from_wire(message.config, self.schema().await?.config.ty())?;
        Ok(wire::PlainReply { problems: split(self.provider.configure(config).await)?.1 })
    }

    async fn config_request(
        &self,
        mode: ResourceMode,
        message: wire::ConfigRequest,
    ) -> Answer<ConfigRequest> {
        let resource = self.resource(mode, &message.type_name, None).await?;
        Ok(ConfigRequest { config: decode(&resource, message.config)?, resource })
    }

    pub async fn validate(
        &self,
        mode: ResourceMode,
        message: wire::ConfigRequest,
    ) -> Answer<wire::PlainReply> {
        let request = self.config_request(mode, message).await?;
        Ok(wire::PlainReply { problems: split(self.provider.validate(request).await)?.1 })
    }

    pub async fn upgrade(&self, message: wire::UpgradeRequest) -> Answer<wire::UpgradeReply> {
        let resource = self.resource(Managed, &message.type_name, None).await?;
        let request = UpgradeRequest {
            resource: Arc::clone(&resource),
            version: message.version.cast_unsigned(),
            json: stored_json(message.stored),
        };
        let (value, problems) = split(self.provider.upgrade(request).await)?;
        Ok(wire::UpgradeReply { state: encode(&resource, &value)?, problems })
    }

    pub async fn move_object(&self, message: wire::MoveRequest) -> Answer<wire::MoveReply> {
        let resource = self.resource(Managed, &message.type_name, None).await?;
        let invalid = |_| {
            Code::Provider
                .error(format!("{:?} is not the name of a provider", message.from_provider))
        };
        let request = MoveRequest {
            resource: Arc::clone(&resource),
            from_provider: message.from_provider.parse().map_err(invalid)?,
            from_type: message.from_type.into(),
            version: message.version.cast_unsigned(),
            json: stored_json(message.stored),
            private: private_from_wire(&message.private),
        };
        let (object, problems) = split(self.provider.move_object(request).await)?;
        let (state, private) = encode_object(&resource, object)?;
        Ok(wire::MoveReply { state, private, problems, identity: None })
    }

    pub async fn read(&self, message: wire::ReadRequest) -> Answer<wire::ReadReply> {
        let resource = self.resource(Managed, &message.type_name, message.meta).await?;
        let prior = decode_object(&resource, message.state, &message.private)?;
        let request = ReadRequest { resource: Arc::clone(&resource), prior };
        let (object, problems) = split(self.provider.read(request).await)?;
        let (state, private) = encode_object(&resource, object)?;
        Ok(wire::ReadReply { state, private, problems, ..Default::default() })
    }

    pub async fn plan(&self, message: wire::PlanRequest) -> Answer<wire::PlanReply> {
        let resource = self.resource(Managed, &message.type_name, message.meta).await?;
        let request = PlanRequest {
            resource: Arc::clone(&resource),
            prior: decode_object(&resource, message.prior, &message.private)?,
            proposed: decode(&resource, message.proposed)?,
            config: decode(&resource, message.config)?,
        };
        let (planned, problems) = split(self.provider.plan(request).await)?;
        let legacy = planned.object.legacy;
        let replace = planned.replace.iter().map(path_to_wire).collect();
        let (state, private) = encode_object(&resource, planned.object)?;
        Ok(wire::PlanReply { state, private, problems, replace, legacy, ..Default::default() })
    }

    pub async fn apply(&self, message: wire::ApplyRequest) -> Answer<wire::ApplyReply> {
        let resource = self.resource(Managed, &message.type_name, message.meta).await?;
        let request = ApplyRequest {
            resource: Arc::clone(&resource),
            prior: decode(&resource, message.prior)?,
            planned: decode_object(&resource, message.planned, &message.private)?,
            config: decode(&resource, message.config)?,
        };
        let (object, problems) = split(self.provider.apply(request).await)?;
        let legacy = object.legacy;
        // The change has been made, so a result that cannot be sent must not pass for a refusal.
        let (state, private) = encode_object(&resource, object)
            .map_err(|(Unanswered::Refused(why) | Unanswered::Lost(why))| Unanswered::Lost(why))?;
        Ok(wire::ApplyReply { state, private, problems, legacy, identity: None })
    }

    pub async fn import(&self, message: wire::ImportRequest) -> Answer<wire::ImportReply> {
        let resource = self.resource(Managed, &message.type_name, None).await?;
        let request = ImportRequest { resource: Arc::clone(&resource), id: message.id };
        let (object, problems) = split(self.provider.import(request).await)?;
        let (state, private) = encode_object(&resource, object)?;
        let objects =
            vec![wire::Imported { type_name: message.type_name, state, private, identity: None }];
        Ok(wire::ImportReply { objects, problems, deferred: None })
    }

    pub async fn read_data(&self, message: wire::ReadDataRequest) -> Answer<wire::ReadDataReply> {
        let resource = self.resource(Data, &message.type_name, message.meta).await?;
        let request = ConfigRequest {
            resource: Arc::clone(&resource),
            config: decode(&resource, message.config)?,
        };
        let (value, problems) = split(self.provider.read_data(request).await)?;
        Ok(wire::ReadDataReply { state: encode(&resource, &value)?, problems, deferred: None })
    }

    pub async fn open(&self, message: wire::ConfigRequest) -> Answer<wire::OpenReply> {
        let request = self.config_request(Ephemeral, message).await?;
        let resource = Arc::clone(&request.resource);
        let (opened, problems) = split(self.provider.open(request).await)?;
        let (private, renew_at) = lease_to_wire(opened.lease);
        Ok(wire::OpenReply {
            result: encode(&resource, &opened.value)?,
            private,
            renew_at,
            problems,
            deferred: None,
        })
    }

    async fn lease_request(&self, message: wire::LeaseRequest) -> Answer<LeaseRequest> {
        let resource = self.resource(Ephemeral, &message.type_name, None).await?;
        Ok(LeaseRequest { resource, private: private_from_wire(&message.private) })
    }

    pub async fn renew(&self, message: wire::LeaseRequest) -> Answer<wire::RenewReply> {
        let (lease, problems) =
            split(self.provider.renew(self.lease_request(message).await?).await)?;
        let (private, renew_at) = lease_to_wire(lease);
        Ok(wire::RenewReply { private, renew_at, problems })
    }

    pub async fn close(&self, message: wire::LeaseRequest) -> Answer<wire::PlainReply> {
        Ok(wire::PlainReply {
            problems: split(self.provider.close(self.lease_request(message).await?).await)?.1,
        })
    }

    pub async fn call_function(
        &self,
        message: wire::FunctionRequest,
    ) -> Answer<wire::FunctionReply> {
        let name: Arc<str> = message.name.into();
        let signature = self.schema().await?.functions.get(&name);
        let signature = signature
            .ok_or_else(|| Code::Provider.error(format!("There is no function {name:?}")))?;
        let given = message.arguments.len();
        let fixed = signature.parameters.len();
        if given < fixed || (given > fixed && signature.variadic.is_none()) {
            return Err(Code::Provider
                .error(format!("{name} does not take {given} arguments"))
                .into());
        }
        let arguments = message.arguments.into_iter().zip(parameter_types(signature));
        let arguments = arguments
            .map(|(value, ty)| value_from_wire(Some(value), ty))
            .collect::<Result<_, _>>()?;
        let reply = self
            .provider
            .call_function(FunctionRequest { name, arguments, signature: signature.clone() })
            .await;
        // A function's reply has no place for an error beside a value.
        if reply.diagnostics.has_errors() {
            return Err(Unanswered::Refused(reply.diagnostics));
        }
        Ok(wire::FunctionReply {
            result: Some(value_to_wire(&split(reply)?.0, &signature.returns)?),
            error: None,
        })
    }
}
