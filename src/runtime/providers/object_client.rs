//! The calls about one object. Their errors point at its block, and lose the secrets that they repeat.

use super::client::{Client, contract_violation};
use super::locate::{locate, redact};
use crate::addr::ObjectAddr;
use crate::analysis::{BlockId, Catalog};
use crate::config::Body;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::Permit;
use crate::provider::{
    ApplyRequest, Call, ConfigRequest, Lease, LeaseRequest, PlanRequest, PlannedObject, Private,
    Provider, RemoteObject, Reply, ResourceType,
};
use crate::runtime::event::Activity;
use crate::runtime::objects::{Existing, encode, mark_like};
use crate::schema::Violation;
use crate::state::Object;
use crate::value::Value;
use std::sync::Arc;

const INVALID_OBJECT: &str = "Provider produced invalid object";

#[derive(Clone, Copy)]
pub(crate) struct ObjectClient<'a> {
    pub client: &'a Client,
    pub kind: &'a Arc<ResourceType>,
    pub addr: &'a ObjectAddr,
    /// `None` if its block is gone.
    pub body: Option<&'a Body>,
}

impl<'a> ObjectClient<'a> {
    pub fn of_block(
        catalog: &'a Catalog,
        block: BlockId,
        client: &'a Client,
        addr: &'a ObjectAddr,
    ) -> Self {
        Self {
            client,
            kind: &catalog.blocks[block].kind,
            addr,
            body: Some(&catalog.resource(block).body),
        }
    }

    /// Makes a call that has no method of its own here. `value` holds the secrets to hide.
    pub async fn call<T>(
        self,
        permit: &Permit,
        method: &'static str,
        value: &Value,
        call: impl FnOnce(&'a dyn Provider) -> Call<'a, T>,
    ) -> Result<T, Diagnostics> {
        let reply = self.client.call(permit, method, self.addr, call).await;
        self.client.accept(reply, |diagnostic| self.locate(diagnostic, value))
    }

    /// Makes a call that changes nothing, as often as the run's policy says. `values` hold the secrets to hide.
    pub async fn call_with_retries<T>(
        self,
        permit: &mut Permit,
        activity: Activity,
        values: &[&Value],
        call: impl Fn(&'a dyn Provider) -> Call<'a, T>,
    ) -> Result<T, Diagnostics> {
        let locate = |diagnostic| {
            let hidden = values.iter().fold(diagnostic, |it, value| redact(it, value));
            self.locate(hidden, &self.null())
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            if activity != Activity::Plan {
                self.pace(permit).await?;
            }
            let errors = {
                let reply = self.client.call(permit, activity.name(), self.addr, &call).await;
                let is_lost = reply.is_lost();
                match self.client.accept(reply, locate) {
                    Err(errors) if !is_lost => errors,
                    result => return result,
                }
            };
            let policy = &self.client.policy;
            Box::pin(policy.wait_to_retry(permit, self.addr, activity, attempt, errors)).await?;
        }
    }

    /// Waits until the rate limits let a call start, and says whether it had to. It fails only for a stop.
    pub async fn pace(self, permit: &mut Permit) -> Result<bool, Diagnostic> {
        self.client.policy.pace(permit, self.client.addr.source(), self.addr).await
    }

    pub async fn validate(self, permit: &Permit, config: &Value) -> Result<(), Diagnostics> {
        let request = self.config_request(config);
        let validated = self.call(permit, "validate", config, |it| it.validate(request)).await;
        validated.map_err(|errors| errors.map(|error| error.retryable(false)))
    }

    /// `config` and `proposed` are null for a delete.
    pub async fn plan(
        self,
        permit: &mut Permit,
        prior: &Existing,
        config: &Value,
        proposed: Value,
    ) -> Result<PlannedObject, Diagnostics> {
        let request = || PlanRequest {
            resource: Arc::clone(self.kind),
            prior: prior.remote.clone(),
            proposed: proposed.clone(),
            config: config.unmarked(),
        };
        let secrets = [&prior.value, config];
        self.call_with_retries(permit, Activity::Plan, &secrets, |it| it.plan(request())).await
    }

    /// Gives the whole reply, since one that fails may still say what has become of the object.
    pub fn apply(
        self,
        permit: &Permit,
        request: ApplyRequest,
    ) -> impl Future<Output = Reply<RemoteObject>> {
        self.client.call(permit, "apply", self.addr, |provider| provider.apply(request))
    }

    /// Validates and reads a data source.
    pub async fn read_data(
        self,
        permit: &mut Permit,
        config: &Value,
    ) -> Result<Value, Diagnostics> {
        let begun = self.client.policy.reporter.begin(self.addr, Activity::Read);
        let reading = async {
            self.validate(permit, config).await?;
            let read = |provider: &'a dyn Provider| provider.read_data(self.config_request(config));
            let value = self.call_with_retries(permit, Activity::Read, &[config], read).await?;
            self.check_result(&value, config)
        };
        let result = reading.await;
        begun.end(&result, result.as_ref().ok());
        result
    }

    pub(in crate::runtime) async fn renew(
        self,
        private: Private,
        secrets: &Value,
    ) -> Result<Lease, Diagnostics> {
        let request = LeaseRequest { resource: Arc::clone(self.kind), private };
        let reply =
            self.client.call_at_once("renew", self.addr, |provider| provider.renew(request)).await;
        self.client.accept(reply, |diagnostic| self.locate(diagnostic, secrets))
    }

    pub(in crate::runtime) async fn close(
        self,
        private: Private,
        secrets: &Value,
    ) -> Result<(), Diagnostics> {
        let request = LeaseRequest { resource: Arc::clone(self.kind), private };
        let reply =
            self.client.call_at_once("close", self.addr, |provider| provider.close(request)).await;
        self.client.accept(reply, |diagnostic| self.locate(diagnostic, secrets))
    }

    pub(in crate::runtime) fn config_request(self, config: &Value) -> ConfigRequest {
        ConfigRequest { resource: Arc::clone(self.kind), config: config.unmarked() }
    }

    /// Checks and marks what a data source or an ephemeral resource gave.
    pub(in crate::runtime) fn check_result(
        self,
        value: &Value,
        config: &Value,
    ) -> Result<Value, Diagnostics> {
        let schema = &self.kind.schema;
        let violation = match schema.check_type(value) {
            Err(violation) => violation,
            Ok(()) if value.is_null() || !value.is_wholly_known() => {
                Violation::new("its result is null or not wholly known")
            }
            Ok(()) => return Ok(mark_like(schema, value, config)),
        };
        Err(self.violation(INVALID_OBJECT, &violation, config).into())
    }

    /// The stored form of an object that the provider gave.
    pub fn encode(self, existing: &Existing) -> Result<Object, Diagnostic> {
        encode(&self.client.addr, &self.kind.schema, existing)
            .map_err(|error| self.invalid_object(&error))
    }

    /// The value of no object.
    pub fn null(self) -> Value {
        Value::null(self.kind.schema.ty().clone())
    }

    pub fn locate(self, diagnostic: Diagnostic, value: &Value) -> Diagnostic {
        locate(diagnostic, self.body, self.addr, value)
    }

    pub fn violation(self, summary: &str, violation: &Violation, value: &Value) -> Diagnostic {
        self.locate(contract_violation(self.client.addr.source(), summary, violation), value)
    }

    pub fn invalid_object(self, violation: &Violation) -> Diagnostic {
        self.violation(INVALID_OBJECT, violation, &self.null())
    }
}
