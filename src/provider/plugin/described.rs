//! What a plugin says about itself. Each type's schema stays bytes until it is needed.

use super::schema::{Error, functions_from_wire, identity_from_wire, schema_from_wire};
use super::{Protocol, wire};
use crate::addr::{ResourceMode, StableHash};
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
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
    /// Each [`Environment`] in which a process has given these replies.
    #[prost(fixed64, repeated, tag = 4)]
    pub environments: Vec<u64>,
    /// Tells whether two descriptions agree. Zero if that is not known.
    #[prost(fixed64, tag = 5)]
    pub digest: u64,
}

impl Described {
    pub fn new(
        protocol: Protocol,
        schema: wire::SchemaReply,
        identities: Vec<wire::Entry>,
        environment: Environment,
    ) -> Self {
        // Plugins list their types in no fixed order.
        let mut digest =
            u64::from(crc32fast::hash(&schema.config.clone().unwrap_or_default().encode_to_vec()));
        for entry in schema.managed.iter().chain(&schema.data).chain(&schema.ephemeral) {
            let checksum = crc32fast::hash(&entry.message);
            digest = digest
                .wrapping_add(StableHash::default().text(&entry.name).word(checksum.into()).0);
        }
        let environments = vec![environment.0];
        Self { protocol: protocol.number(), schema, identities, environments, digest }
    }

    /// If earlier processes said the same, this holds in their environments too.
    pub fn add_environments_of(&mut self, earlier: &PluginSchemas) {
        if earlier.digest == self.digest {
            self.environments.extend(&earlier.environments);
        }
    }
}

/// A hash of the names of the environment variables that are set.
///
/// A schema can depend on them: the legacy SDK calls a required argument optional if it finds a default for it,
/// which is usually in a variable.
#[derive(Clone, Copy)]
pub(super) struct Environment(u64);

impl Environment {
    pub fn of(request: &StartRequest) -> Self {
        let mut hash = StableHash::default();
        for (name, value) in request.env() {
            let name = name.as_encoded_bytes();
            // These are the engine's or the shell's, and differ from run to run.
            let is_incidental =
                name.starts_with(b"TF_VAR_") || matches!(name, b"_" | b"OLDPWD" | b"SHLVL");
            if !value.is_empty() && !is_incidental {
                hash.bytes(name);
            }
        }
        Self(hash.0)
    }
}

pub(super) struct PluginSchemas {
    pub schema: Arc<ProviderSchema>,
    /// Whether other processes may do without asking.
    pub reusable: bool,
    identities: HashMap<String, Bytes>,
    environments: Vec<u64>,
    digest: u64,
}

pub(super) fn invalid_schema(provider: &str, what: &str, error: &Error) -> Diagnostic {
    Code::ProviderContract
        .error("Provider has an invalid schema")
        .with_detail(format!("The provider {provider} describes {what} wrongly: {error}."))
}

impl PluginSchemas {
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
                let provider = Arc::clone(provider);
                let type_name = name.as_str().into();
                let decode = move || {
                    let schema = wire::Schema::decode(message.clone()).map_err(Error::from);
                    schema
                        .and_then(|schema| schema_from_wire(schema, protocol))
                        .map_err(|error| invalid_schema(&provider, &name, &error))
                };
                schema.insert_lazy(mode, type_name, Box::new(decode));
            }
        }
        // A provider's own settings also find defaults in files, so any demand for one may be out of date.
        let demands_settings = schema.config.attributes.values().any(|setting| setting.required);
        Ok(Self {
            schema: Arc::new(schema),
            reusable: capabilities.schema_call_optional && !demands_settings,
            environments: described.environments,
            digest: described.digest,
            identities: described
                .identities
                .into_iter()
                .map(|entry| (entry.name, entry.message))
                .collect(),
        })
    }

    /// Whether it may stand for the schema of a process in this environment.
    pub fn holds_in(&self, environment: Environment) -> bool {
        self.environments.contains(&environment.0)
    }

    /// The current version of a resource type's identity and the type of its values, if it has one.
    pub fn identity(&self, type_name: &str) -> Option<(u64, Type)> {
        identity_from_wire(self.identities.get(type_name)?.clone()).ok()
    }
}
