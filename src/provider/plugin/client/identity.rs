//! Resource identities, which providers give as typed values and the state holds as JSON.
//!
//! They are stored for the tools that use them, and sent only to import. OpenTofu does the same, and both SDKs fail a
//! call whose identity has changed, as it does when a provider's settings do.

use super::super::convert::{value_from_wire, value_to_wire};
use super::super::wire;
use super::Client;
use crate::diag::{Code, Diagnostic};
use crate::provider::Identity;
use crate::value::{Type, Value};
use std::sync::Arc;

impl Client {
    /// An attribute that is left out is null. The provider says if it needed that one.
    pub(super) fn identity_to_wire(
        &self,
        type_name: &str,
        given: &Value,
    ) -> Result<wire::IdentityData, Diagnostic> {
        let invalid = |detail: String| {
            Code::InvalidImport.error("Invalid import identity argument").with_detail(detail)
        };
        let schema = self.schemas.get().and_then(|schemas| schemas.identity(type_name));
        let Some((_, ty @ Type::Object(attributes))) = &schema else {
            return Err(invalid(format!("{type_name} has no identity. Import it by its id.")));
        };
        let mut written = given.entries().into_iter().flat_map(|entries| entries.iter());
        if let Some((name, _)) = written.find(|(name, _)| attributes.get(name).is_none()) {
            return Err(invalid(format!("The identity of {type_name} has no attribute {name:?}.")));
        }
        let complete = Value::object(attributes.iter().map(|(name, ty)| {
            (name, given.get(name).cloned().unwrap_or_else(|| Value::null(ty.clone())))
        }));
        let data = complete.convert(ty).and_then(|identity| value_to_wire(&identity, ty));
        let data =
            data.map_err(|error| invalid(format!("It does not fit {type_name}: {error}.")))?;
        Ok(wire::IdentityData { data: Some(data) })
    }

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
