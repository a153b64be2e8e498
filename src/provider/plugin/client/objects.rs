//! The calls about managed objects.

use super::super::convert::{
    path_from_wire, private_from_wire, private_to_wire, problems_from_wire,
};
use super::super::protocol::Method;
use super::super::wire;
use super::{Answer, Client, Refusal, undeferred, warnings};
use crate::diag::{Code, Diagnostic};
use crate::provider::{
    ApplyRequest, MoveRequest, PlanRequest, PlannedObject, ReadRequest, RemoteObject, Reply,
    ResourceType, UpgradeRequest,
};
use crate::value::Value;
use std::sync::Arc;

fn stored(json: &str) -> Option<wire::RawState> {
    Some(wire::RawState { json: json.to_owned().into() })
}

/// The object as it follows an earlier one, whose identity it keeps unless the provider gave another.
fn following(mut object: RemoteObject, earlier: RemoteObject) -> RemoteObject {
    if object.identity.is_none() && !object.value.is_null() && !earlier.value.is_null() {
        object.identity = earlier.identity;
    }
    object
}

impl Client {
    fn object(
        &self,
        resource: &ResourceType,
        state: Option<wire::Dynamic>,
        private: &[u8],
        identity: Option<wire::IdentityData>,
    ) -> Result<RemoteObject, Diagnostic> {
        let mut object = RemoteObject::from(self.decode(state, resource.schema.ty())?);
        object.private = private_from_wire(private);
        object.identity = self.identity_from_wire(&resource.name, identity);
        Ok(object)
    }

    pub(super) async fn send_upgrade(&self, request: UpgradeRequest) -> Answer<Value> {
        let message = wire::UpgradeRequest {
            type_name: request.resource.name.to_string(),
            version: request.version.cast_signed(),
            stored: stored(&request.json),
        };
        let reply: wire::UpgradeReply = self.call(Method::Upgrade, message).await?;
        let warnings = warnings(reply.problems)?;
        Ok(Reply::partial(self.decode(reply.state, request.resource.schema.ty())?, warnings))
    }

    pub(super) async fn send_move(&self, request: MoveRequest) -> Answer<RemoteObject> {
        let message = wire::MoveRequest {
            from_provider: request.from_provider.to_string(),
            from_type: request.from_type.to_string(),
            version: request.version.cast_signed(),
            stored: stored(&request.json),
            type_name: request.resource.name.to_string(),
            private: private_to_wire(request.private),
        };
        let reply: wire::MoveReply = self.call(Method::Move, message).await?;
        let warnings = warnings(reply.problems)?;
        Ok(Reply::partial(
            self.object(&request.resource, reply.state, &reply.private, reply.identity)?,
            warnings,
        ))
    }

    pub(super) async fn send_read(&self, request: ReadRequest) -> Answer<RemoteObject> {
        let ReadRequest { resource, mut prior, .. } = request;
        let message = wire::ReadRequest {
            type_name: resource.name.to_string(),
            state: self.encode(&prior.value, resource.schema.ty())?,
            private: private_to_wire(prior.private.take()),
            meta: self.meta(&resource).await?,
            capabilities: self.capabilities(),
        };
        let reply: wire::ReadReply = self.call(Method::Read, message).await?;
        let warnings = undeferred(reply.problems, reply.deferred)?;
        let object = self.object(&resource, reply.state, &reply.private, reply.identity)?;
        Ok(Reply::partial(following(object, prior), warnings))
    }

    pub(super) async fn send_plan(&self, request: PlanRequest) -> Answer<PlannedObject> {
        let PlanRequest { resource, mut prior, proposed, config, .. } = request;
        if proposed.is_null() && !self.schemas().await?.schema.plans_deletes {
            let object = RemoteObject { value: proposed, ..prior };
            return Ok(Reply::ok(PlannedObject { object, replace: Vec::new() }));
        }
        let ty = resource.schema.ty();
        let message = wire::PlanRequest {
            type_name: resource.name.to_string(),
            prior: self.encode(&prior.value, ty)?,
            proposed: self.encode(&proposed, ty)?,
            config: self.encode(&config, ty)?,
            private: private_to_wire(prior.private.take()),
            meta: self.meta(&resource).await?,
            capabilities: self.capabilities(),
        };
        let reply: wire::PlanReply = self.call(Method::Plan, message).await?;
        let warnings = undeferred(reply.problems, reply.deferred)?;
        let mut object =
            following(self.object(&resource, reply.state, &reply.private, reply.identity)?, prior);
        object.legacy = reply.legacy;
        let replace = reply.replace.into_iter().map(path_from_wire).collect();
        Ok(Reply::partial(PlannedObject { object, replace }, warnings))
    }

    pub(super) async fn send_apply(&self, request: ApplyRequest) -> Answer<RemoteObject> {
        let ApplyRequest { resource, prior, mut planned, config, .. } = request;
        let ty = resource.schema.ty();
        let message = wire::ApplyRequest {
            type_name: resource.name.to_string(),
            prior: self.encode(&prior, ty)?,
            planned: self.encode(&planned.value, ty)?,
            config: self.encode(&config, ty)?,
            private: private_to_wire(planned.private.take()),
            meta: self.meta(&resource).await?,
        };
        let reply: wire::ApplyReply = self.call(Method::Apply, message).await?;
        let mut diagnostics = problems_from_wire(reply.problems);
        match self.object(&resource, reply.state, &reply.private, reply.identity) {
            // An error with no object means that nothing changed, even for a delete.
            Ok(object) if object.value.is_null() && diagnostics.has_errors() => {
                Err(diagnostics.into())
            }
            Ok(object) => Ok(Reply::partial(
                RemoteObject { legacy: reply.legacy, ..following(object, planned) },
                diagnostics,
            )),
            Err(unreadable) => {
                diagnostics.push(unreadable);
                Err(Refusal { diagnostics, outcome_unknown: true })
            }
        }
    }

    pub(super) async fn send_import(
        &self,
        resource: Arc<ResourceType>,
        id: String,
        identity: Option<wire::IdentityData>,
    ) -> Answer<RemoteObject> {
        let type_name = resource.name.to_string();
        let message =
            wire::ImportRequest { type_name, id, capabilities: self.capabilities(), identity };
        let reply: wire::ImportReply = self.call(Method::Import, message).await?;
        let mut warnings = undeferred(reply.problems, reply.deferred)?;
        let (mut wanted, others): (Vec<_>, Vec<_>) = reply
            .objects
            .into_iter()
            .partition(|it| it.type_name.is_empty() || it.type_name == *resource.name);
        if wanted.len() > 1 {
            return Err(self
                .invalid_reply(format_args!("{} objects for one import", wanted.len()))
                .into());
        }
        warnings.extend(others.iter().map(|other| {
            let detail = format!(
                "The provider also found a related {}, which needs its own import.",
                other.type_name
            );
            Code::Provider.warning("Related object not imported").with_detail(detail)
        }));
        let found = wanted.pop().unwrap_or_default();
        Ok(Reply::partial(
            self.object(&resource, found.state, &found.private, found.identity)?,
            warnings,
        ))
    }
}
