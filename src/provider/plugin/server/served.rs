//! The provider being served, and its schema.

use super::super::convert::{problems_to_wire, value_from_wire};
use super::super::schema::{functions_to_wire, schema_to_wire};
use super::super::{Protocol, wire};
use crate::addr::ResourceMode;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::provider::{Provider, Reply, ResourceType};
use crate::schema::{ProviderSchema, Schema};
use crate::value::ValueError;
use prost::Message;
use std::sync::Arc;
use tokio::sync::{Notify, OnceCell};

pub(super) type Answer<T> = Result<T, Unanswered>;

pub(super) enum Unanswered {
    Refused(Diagnostics),
    Lost(Diagnostics),
}

impl From<Diagnostic> for Unanswered {
    fn from(error: Diagnostic) -> Self {
        Self::Refused(error.into())
    }
}

impl From<ValueError> for Unanswered {
    fn from(error: ValueError) -> Self {
        Code::ProviderContract
            .error("A value does not fit the provider's schema")
            .with_detail(error.to_string())
            .into()
    }
}

/// A reply's value, and its diagnostics as messages.
pub(super) fn split<T>(reply: Reply<T>) -> Answer<(T, Vec<wire::Problem>)> {
    match reply.value {
        _ if reply.outcome_unknown => Err(Unanswered::Lost(reply.diagnostics)),
        Some(value) => Ok((value, problems_to_wire(&reply.diagnostics))),
        None if reply.diagnostics.has_errors() => Err(Unanswered::Refused(reply.diagnostics)),
        None => Err(Code::ProviderContract.error("The provider failed without saying why").into()),
    }
}

pub(super) struct Served {
    pub provider: Arc<dyn Provider>,
    pub protocol: Protocol,
    /// Notified when the engine has no more use for the plugin.
    pub dismissed: Notify,
    fixed_schema: bool,
    schema: OnceCell<Arc<ProviderSchema>>,
}

impl Served {
    pub fn new(provider: Arc<dyn Provider>, protocol: Protocol, fixed_schema: bool) -> Self {
        Self { provider, protocol, dismissed: Notify::new(), fixed_schema, schema: OnceCell::new() }
    }

    pub async fn schema(&self) -> Answer<&ProviderSchema> {
        let ask = || async { split(self.provider.schema().await).map(|(schema, _)| schema) };
        self.schema.get_or_try_init(ask).await.map(Arc::as_ref)
    }

    pub async fn resource(
        &self,
        mode: ResourceMode,
        name: &str,
        meta: Option<wire::Dynamic>,
    ) -> Answer<Arc<ResourceType>> {
        let offered = self.schema().await?;
        let schema = offered.get(mode, name)?;
        let schema = schema.ok_or_else(|| {
            Code::ProviderContract.error(format!("The provider has no type {name:?}"))
        })?;
        let meta =
            offered.meta.as_ref().map(|schema| value_from_wire(meta, schema.ty())).transpose()?;
        let meta = meta.filter(|meta| !meta.is_null());
        Ok(Arc::new(ResourceType { mode, name: name.into(), schema, meta }))
    }

    pub async fn describe(&self) -> Answer<wire::SchemaReply> {
        let offered = self.schema().await?;
        let encode = |what: &str, schema: &Schema| {
            schema_to_wire(schema, self.protocol).map_err(|error| {
                Code::ProviderContract
                    .error(format!("The schema of {what} cannot be served"))
                    .with_detail(error.to_string())
            })
        };
        let entries = |mode| {
            let entry = |name: &str| -> Answer<wire::Entry> {
                let schema = encode(name, &offered.get(mode, name)?.unwrap_or_default())?;
                Ok(wire::Entry { name: name.to_owned(), message: schema.encode_to_vec().into() })
            };
            offered.type_names(mode).map(entry).collect::<Answer<_>>()
        };
        Ok(wire::SchemaReply {
            config: Some(encode("the provider", &offered.config)?),
            meta: offered.meta.as_ref().map(|meta| encode("provider_meta", meta)).transpose()?,
            managed: entries(ResourceMode::Managed)?,
            data: entries(ResourceMode::Data)?,
            ephemeral: entries(ResourceMode::Ephemeral)?,
            functions: functions_to_wire(&offered.functions),
            capabilities: Some(wire::ServerCapabilities {
                plans_deletes: offered.plans_deletes,
                schema_call_optional: self.fixed_schema,
                moves: true,
            }),
            problems: Vec::new(),
        })
    }

    pub async fn functions(&self) -> Answer<wire::EntriesReply> {
        Ok(wire::EntriesReply {
            entries: functions_to_wire(&self.schema().await?.functions),
            problems: Vec::new(),
        })
    }
}
