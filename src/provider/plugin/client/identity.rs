//! Resource identities, which providers exchange as typed values and the state holds as JSON.
//!
//! A provider works an identity out again on the next read, so one that makes no sense is left out.

use super::super::convert::{value_from_wire, value_to_wire};
use super::super::protocol::Method;
use super::super::wire;
use super::{Client, Refusal, warnings};
use crate::provider::{Identity, RemoteObject};
use crate::value::Value;
use std::cmp::Ordering;
use std::sync::Arc;

impl Client {
    /// The object's identity, in the provider's current version.
    pub(super) async fn identity_to_wire(
        &self,
        type_name: &str,
        object: &RemoteObject,
    ) -> Result<Option<wire::IdentityData>, Refusal> {
        let Some(identity) = &object.identity else { return Ok(None) };
        let Some((version, ty)) = self.catalog().await?.identity(type_name) else {
            return Ok(None);
        };
        match identity.schema_version.cmp(&version) {
            Ordering::Equal => Ok(Value::parse_json(&identity.json, &ty)
                .and_then(|value| value_to_wire(&value, &ty))
                .ok()
                .map(|data| wire::IdentityData { data: Some(data) })),
            // The call that this is for has not been made, whatever became of the upgrade.
            Ordering::Less => Box::pin(self.upgrade_identity(type_name, identity))
                .await
                .map_err(|refusal| refusal.diagnostics.into()),
            Ordering::Greater => Ok(None),
        }
    }

    async fn upgrade_identity(
        &self,
        type_name: &str,
        old: &Identity,
    ) -> Result<Option<wire::IdentityData>, Refusal> {
        let request = wire::UpgradeRequest {
            type_name: type_name.to_owned(),
            version: old.schema_version.cast_signed(),
            stored: Some(wire::RawState { json: old.json.to_string().into() }),
        };
        let reply: wire::UpgradeIdentityReply = self.call(Method::UpgradeIdentity, request).await?;
        warnings(reply.problems)?;
        Ok(reply.identity)
    }

    pub(super) fn identity_from_wire(
        &self,
        type_name: &str,
        sent: Option<wire::IdentityData>,
    ) -> Option<Arc<Identity>> {
        let data = sent?.data?;
        let (schema_version, ty) = self.catalog.get()?.identity(type_name)?;
        let value = value_from_wire(Some(data), &ty).ok().filter(|value| !value.is_null())?;
        let mut json = String::new();
        value.write_json(&ty, &mut json).ok()?;
        Some(Arc::new(Identity { schema_version, json: json.into() }))
    }
}
