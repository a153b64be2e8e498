//! Resource identities, which providers give as typed values and the state holds as JSON.
//!
//! They are stored for the tools that use them, and never sent back. OpenTofu sends none, and both SDKs fail a
//! call whose identity has changed, as it does when a provider's settings do.

use super::super::convert::value_from_wire;
use super::super::wire;
use super::Client;
use crate::provider::Identity;
use std::sync::Arc;

impl Client {
    /// One that makes no sense is left out; the next read gives another.
    pub(super) fn identity_from_wire(
        &self,
        type_name: &str,
        sent: Option<wire::IdentityData>,
    ) -> Option<Arc<Identity>> {
        let data = sent?.data?;
        let (schema_version, ty) = self.schemas.get()?.identity(type_name)?;
        let value = value_from_wire(Some(data), &ty).ok().filter(|value| !value.is_null())?;
        let mut json = String::new();
        value.write_json(&ty, &mut json).ok()?;
        Some(Arc::new(Identity { schema_version, json: json.into() }))
    }
}
