//! A running plugin as a [`Provider`].

mod identity;
mod objects;
mod values;

use super::connection::{Connection, NoReply};
use super::convert::{problems_from_wire, value_from_wire, value_to_wire};
use super::described::{Described, Environment, PluginSchemas};
use super::protocol::Method;
use super::{FileId, Plugin, wire};
use crate::addr::Name;
use crate::diag::{Code, DeferralReason, Diagnostic, Diagnostics};
use crate::provider::{
    ApplyRequest, Call, ConfigRequest, FunctionRequest, IdentityImportRequest, ImportRequest,
    Lease, LeaseRequest, MoveRequest, Opened, PlanRequest, PlannedObject, Provider, ReadRequest,
    RemoteObject, Reply, ResourceType, UpgradeRequest,
};
use crate::schema::{ProviderSchema, Signature};
use crate::value::{Type, Value};
use futures::future::BoxFuture;
use prost::Message;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::OnceCell;

pub(super) struct Client {
    connection: Connection,
    plugin: Plugin,
    /// The file that the process runs, if that is certain.
    program: Option<FileId>,
    environment: Environment,
    schemas: OnceCell<Arc<PluginSchemas>>,
    /// What the configured provider offers, which may be more than its schema lists.
    functions: OnceCell<BTreeMap<Name, Signature>>,
    allows_deferral: AtomicBool,
}

/// A reply, or the reason for one without a value.
type Answer<T> = Result<Reply<T>, Refusal>;

struct Refusal {
    diagnostics: Diagnostics,
    outcome_unknown: bool,
}

impl From<Diagnostics> for Refusal {
    fn from(diagnostics: Diagnostics) -> Self {
        Self { diagnostics, outcome_unknown: false }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Diagnostics::from(error).into()
    }
}

impl From<NoReply> for Refusal {
    fn from(failure: NoReply) -> Self {
        match failure {
            NoReply::Unimplemented(error) | NoReply::NotSent(error) => error.into(),
            NoReply::Lost(error) => Self { diagnostics: error.into(), outcome_unknown: true },
        }
    }
}

fn boxed<'a, T>(answer: impl Future<Output = Answer<T>> + Send + 'a) -> Call<'a, T> {
    Box::pin(futures::FutureExt::map(answer, |answer| {
        answer.unwrap_or_else(|Refusal { diagnostics, outcome_unknown }| Reply {
            value: None,
            diagnostics,
            outcome_unknown,
        })
    }))
}

/// The warnings, unless there is an error among them.
fn warnings(problems: Vec<wire::Problem>) -> Result<Diagnostics, Diagnostics> {
    let diagnostics = problems_from_wire(problems);
    if diagnostics.has_errors() { Err(diagnostics) } else { Ok(diagnostics) }
}

impl Client {
    pub fn new(
        connection: Connection,
        plugin: Plugin,
        program: Option<FileId>,
        environment: Environment,
    ) -> Self {
        Self {
            connection,
            plugin,
            program,
            environment,
            schemas: OnceCell::new(),
            functions: OnceCell::new(),
            allows_deferral: AtomicBool::new(false),
        }
    }

    /// Nothing has been asked of the provider yet, so a failure here leaves no outcome unknown.
    async fn schemas(&self) -> Result<&PluginSchemas, Diagnostics> {
        let load = || Box::pin(self.load_schemas());
        self.schemas
            .get_or_try_init(load)
            .await
            .map(Arc::as_ref)
            .map_err(|refusal| refusal.diagnostics)
    }

    async fn load_schemas(&self) -> Result<Arc<PluginSchemas>, Refusal> {
        let earlier = match &self.program {
            Some(program) => self.plugin.recall(program).await,
            None => None,
        };
        if let Some(earlier) = &earlier
            && earlier.holds_in(self.environment)
        {
            return Ok(Arc::clone(earlier));
        }
        let mut described = self.describe().await?;
        if let Some(earlier) = &earlier {
            described.add_environments_of(earlier);
        }
        let schemas = Arc::new(PluginSchemas::new(&self.connection.name, described.clone())?);
        if let Some(program) = &self.program
            && schemas.reusable
        {
            self.plugin.remember(program, &schemas, described).await;
        }
        Ok(schemas)
    }

    async fn describe(&self) -> Result<Described, Refusal> {
        let mut schema: wire::SchemaReply = self.connection.call(Method::Schema, ()).await?;
        for warning in warnings(std::mem::take(&mut schema.problems))? {
            tracing::warn!(provider = &*self.connection.name, "{warning}");
        }
        let identities = self.entries(Method::IdentitySchemas).await?;
        // OpenTofu never asks for identities, so a provider that cannot describe them still has to work.
        let identities = warnings(identities.problems).map_or(Vec::new(), |_| identities.entries);
        Ok(Described::new(self.connection.protocol, schema, identities, self.environment))
    }

    /// A listing that older providers do not have, and that is then empty.
    async fn entries(&self, method: Method) -> Result<wire::EntriesReply, NoReply> {
        match self.connection.call(method, ()).await {
            Err(NoReply::Unimplemented(_)) => Ok(wire::EntriesReply::default()),
            result => result,
        }
    }

    /// Makes a call, after the schema call if the provider needs that to come first.
    async fn call<A: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
    ) -> Result<A, Refusal> {
        self.schemas().await?;
        Ok(self.connection.call(method, request).await?)
    }

    fn encode(&self, value: &Value, ty: &Type) -> Result<Option<wire::Dynamic>, Diagnostic> {
        value_to_wire(value, ty).map(Some).map_err(|error| {
            Code::ProviderContract.error("Invalid value for a provider").with_detail(format!(
                "A value cannot be sent to the provider {}: {error}.",
                self.connection.name
            ))
        })
    }

    fn decode(&self, value: Option<wire::Dynamic>, ty: &Type) -> Result<Value, Diagnostic> {
        value_from_wire(value, ty).map_err(|error| {
            self.invalid_reply(format_args!("a value that does not fit its own schema: {error}"))
        })
    }

    fn invalid_reply(&self, what: impl std::fmt::Display) -> Diagnostic {
        Code::ProviderContract
            .error("Provider sent an invalid reply")
            .with_detail(format!("The provider {} sent {what}.", self.connection.name))
    }

    fn capabilities(&self) -> Option<wire::ClientCapabilities> {
        let deferral_allowed = self.allows_deferral.load(Ordering::Relaxed);
        Some(wire::ClientCapabilities { deferral_allowed, write_only: true })
    }

    async fn meta(&self, resource: &ResourceType) -> Result<Option<wire::Dynamic>, Refusal> {
        let Some(schema) = &self.schemas().await?.schema.meta else { return Ok(None) };
        let meta = resource.meta.clone().unwrap_or_else(|| Value::null(schema.ty().clone()));
        Ok(self.encode(&meta, schema.ty())?)
    }
}

impl Provider for Client {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>> {
        boxed(async { Ok(Reply::ok(Arc::clone(&self.schemas().await?.schema))) })
    }

    fn validate_provider(&self, config: Value) -> Call<'_, ()> {
        boxed(self.send_validate_provider(config))
    }

    fn allow_deferral(&self, is_allowed: bool) {
        self.allows_deferral.store(is_allowed, Ordering::Relaxed);
    }

    fn configure(&self, config: Value) -> Call<'_, ()> {
        boxed(self.send_configure(config))
    }

    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        boxed(self.send_validate(request))
    }

    fn upgrade(&self, request: UpgradeRequest) -> Call<'_, Value> {
        boxed(self.send_upgrade(request))
    }

    fn move_object(&self, request: MoveRequest) -> Call<'_, RemoteObject> {
        boxed(self.send_move(request))
    }

    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject> {
        boxed(self.send_read(request))
    }

    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject> {
        boxed(self.send_plan(request))
    }

    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject> {
        boxed(self.send_apply(request))
    }

    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        boxed(self.send_import(request.resource, request.id, None))
    }

    fn import_by_identity(&self, request: IdentityImportRequest) -> Call<'_, RemoteObject> {
        boxed(async move {
            let identity = self.identity_to_wire(&request.resource.name, &request.identity)?;
            self.send_import(request.resource, String::new(), Some(identity)).await
        })
    }

    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        boxed(self.send_read_data(request))
    }

    fn open(&self, request: ConfigRequest) -> Call<'_, Opened> {
        boxed(self.send_open(request))
    }

    fn renew(&self, request: LeaseRequest) -> Call<'_, Lease> {
        boxed(self.send_renew(request))
    }

    fn close(&self, request: LeaseRequest) -> Call<'_, ()> {
        boxed(self.send_close(request))
    }

    fn unlisted_function(&self, name: Arc<str>) -> Call<'_, Option<Signature>> {
        boxed(self.find_signature(name))
    }

    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        boxed(self.send_function(request))
    }

    fn is_alive(&self) -> bool {
        self.connection.is_alive()
    }

    fn abort(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.connection.abort())
    }

    fn shut_down(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.connection.close())
    }
}

/// The warnings of a reply that was neither an error nor put off.
fn undeferred(
    problems: Vec<wire::Problem>,
    deferred: Option<wire::Deferred>,
) -> Result<Diagnostics, Diagnostics> {
    let warnings = warnings(problems)?;
    let reason = match deferred.map(|deferred| deferred.reason) {
        None => return Ok(warnings),
        Some(1) => DeferralReason::ResourceConfigUnknown,
        Some(2) => DeferralReason::ProviderConfigUnknown,
        Some(_) => DeferralReason::AbsentPrerequisite,
    };
    Err(crate::provider::reply::deferral(reason).into())
}
