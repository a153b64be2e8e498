//! What a plugin says about itself. Each type's schema stays bytes until it is needed.

use super::schema::{Error, functions_from_wire, identity_from_wire, schema_from_wire};
use super::{Protocol, wire};
use crate::addr::ResourceMode;
use crate::diag::Diagnostic;
use crate::schema::ProviderSchema;
use crate::value::Type;
use bytes::Bytes;
use prost::Message;
use std::collections::HashMap;
use std::sync::Arc;

/// A plugin's replies to the schema calls, as the schema cache stores them.
#[derive(Clone, Message)]
pub(super) struct Described {
    #[prost(uint32, tag = 1)]
    pub protocol: u32,
    #[prost(message, required, tag = 2)]
    pub schema: wire::SchemaReply,
    #[prost(message, repeated, tag = 3)]
    pub identities: Vec<wire::Entry>,
}

pub(super) struct Catalog {
    pub schema: Arc<ProviderSchema>,
    /// Whether a process works without being asked for its schema first.
    pub reusable: bool,
    identities: HashMap<String, Bytes>,
}

pub(super) fn invalid_schema(provider: &str, what: &str, error: &Error) -> Diagnostic {
    Diagnostic::error("Provider has an invalid schema")
        .with_detail(format!("The provider {provider} describes {what} wrongly: {error}."))
}

impl Catalog {
    pub fn new(provider: &Arc<str>, described: Described) -> Result<Self, Diagnostic> {
        Self::decode(provider, described)
            .map_err(|error| invalid_schema(provider, "itself", &error))
    }

    fn decode(provider: &Arc<str>, described: Described) -> Result<Self, Error> {
        let protocol =
            Protocol::from_number(described.protocol).ok_or("its protocol is unknown")?;
        let reply = described.schema;
        let capabilities = reply.capabilities.unwrap_or_default();
        let mut schema = ProviderSchema::new();
        schema.config =
            Arc::new(schema_from_wire(reply.config.ok_or("it has no configuration")?, protocol)?);
        schema.meta = match reply.meta.filter(|meta| meta.block.is_some()) {
            Some(meta) => Some(Arc::new(schema_from_wire(meta, protocol)?)),
            None => None,
        };
        schema.functions = functions_from_wire(reply.functions)?;
        schema.plans_deletes = capabilities.plans_deletes;
        for (mode, entries) in [
            (ResourceMode::Managed, reply.managed),
            (ResourceMode::Data, reply.data),
            (ResourceMode::Ephemeral, reply.ephemeral),
        ] {
            for wire::Entry { name, message } in entries {
                let (provider, type_name) = (Arc::clone(provider), name.as_str().into());
                let decode = move || {
                    let schema = wire::Schema::decode(message.clone()).map_err(Error::from);
                    schema
                        .and_then(|schema| schema_from_wire(schema, protocol))
                        .map_err(|error| invalid_schema(&provider, &name, &error))
                };
                schema.insert_lazy(mode, type_name, Box::new(decode));
            }
        }
        Ok(Self {
            schema: Arc::new(schema),
            reusable: capabilities.schema_call_optional,
            identities: described
                .identities
                .into_iter()
                .map(|entry| (entry.name, entry.message))
                .collect(),
        })
    }

    /// The current version of a resource type's identity and the type of its values, if it has one.
    pub fn identity(&self, type_name: &str) -> Option<(u64, Type)> {
        identity_from_wire(self.identities.get(type_name)?.clone()).ok()
    }
}
