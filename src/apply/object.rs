//! One create, update or delete, as a straight line:
//!
//! 1. **Gate**: a delete's provisioners run, and may keep it from happening.
//! 2. **Intent**: the journal says, durably, that the call is about to be made.
//! 3. **Call** the provider.
//! 4. **Classify** its reply.
//! 5. **Record** what became of the object.
//! 6. **Provision** a new object, and record that it is whole.
//! 7. **Audit**: once all that is durable, say so. Only then can a dependent start.

use super::applying::Applying;
use super::final_plan::FinalPlan;
use super::outcome::{ApplyResult, Attempt, Stage, classify};
use super::provisioners;
use crate::addr::DeposedKey;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::{Permit, Place};
use crate::provider::{ApplyRequest, RemoteObject, Reply, ResourceType};
use crate::runtime::{Client, Existing, ObjectClient, mark_like, redact};
use crate::state::{Object, Operation, Ticket};
use crate::value::Value;
use std::sync::Arc;

/// Gives the object's new value, which is null after a delete. With `deposed`, a create sets the current
/// object aside under that key, and a delete is of the object that was set aside.
pub(super) async fn apply(
    applying: &Applying,
    provider: &Client,
    plan: &FinalPlan,
    deposed: Option<DeposedKey>,
    mut place: Place,
) -> Result<Value, Diagnostics> {
    let operation = plan.operation();
    let change = applying.change(plan.change);
    let (addr, depose) = match operation {
        Operation::Delete => (plan.addr.instance().object(deposed.or(plan.addr.deposed)), None),
        _ => (plan.addr.clone(), deposed),
    };
    let catalog = applying.runtime.catalog();
    let block = match &plan.desired {
        Some(desired) => Some(desired.instance.block),
        None => catalog.find_block(addr.instance().resource()),
    };
    let kind = block.map_or_else(
        || blockless_type(applying, plan),
        |block| Arc::clone(&catalog.blocks[block].kind),
    );
    let body = block.map(|block| &catalog.resource(block).body);
    let mut line = Line {
        applying,
        plan,
        client: ObjectClient { client: provider, kind: &kind, addr: &addr, body },
        attempt: Attempt {
            operation,
            addr: &addr,
            change,
            prior: plan.prior.as_ref().map(|it| &it.object),
            depose,
        },
        last_record: None,
    };

    let begun = applying.runtime.reporter().begin(&addr, operation.into());
    let result = line.run(&mut place).await;
    drop(place);
    // The change stands even if its record does not. The run is then stopped, so no dependent starts.
    if let Some(ticket) = line.last_record
        && let Err(error) = line.durable(ticket).await
    {
        applying.runtime.reporter().warn(error);
    }
    begun.end(
        &result,
        if operation == Operation::Delete { Some(&change.before) } else { result.as_ref().ok() },
    );
    result
}

fn blockless_type(applying: &Applying, plan: &FinalPlan) -> Arc<ResourceType> {
    let name = plan.addr.instance().resource().name();
    let schema = Arc::clone(&applying.change(plan.change).schema);
    Arc::new(ResourceType { mode: name.mode, name: name.type_name.clone(), schema, meta: None })
}

struct Line<'a> {
    applying: &'a Applying,
    plan: &'a FinalPlan,
    client: ObjectClient<'a>,
    attempt: Attempt<'a>,
    last_record: Option<Ticket>,
}

impl Line<'_> {
    async fn run(&mut self, place: &mut Place) -> Result<Value, Diagnostics> {
        let Self { applying, plan, .. } = *self;
        if let (Operation::Delete, Some(prior)) = (self.attempt.operation, &plan.prior)
            && self.attempt.addr.deposed.is_none()
            && !prior.object.tainted
        {
            Box::pin(provisioners::before_delete(applying, place, prior)).await?;
        }

        let (result, mut errors) = match self.unchanged() {
            Some(existing) => (ApplyResult::Exists(existing), Diagnostics::new()),
            None => {
                let reply = match self.declare_intent().await {
                    Ok(()) => self.call(place.permit()).await,
                    Err(error) => Reply::failed(error),
                };
                self.classify(reply)
            }
        };
        let (stored, value) = self.encode(result, &mut errors);

        if !errors.is_empty() {
            self.record(&stored, Stage::Failed);
            return Err(errors);
        }
        if let (Operation::Create, Some(desired)) = (self.attempt.operation, &plan.desired)
            && provisioners::any_after_create(applying, &desired.instance)
        {
            if let Some(ticket) = self.record(&stored, Stage::Unprovisioned) {
                applying.ledger.durable(ticket).await?;
            }
            Box::pin(provisioners::after_create(applying, place, &desired.instance, &value))
                .await?;
        }
        self.record(&stored, Stage::Complete);
        Ok(value)
    }

    /// An update needs no call if only marks differ, or if what was unknown has turned out as it was.
    fn unchanged(&self) -> Option<Existing> {
        let prior = self.plan.prior.as_ref()?;
        let planned = &self.plan.planned;
        if self.attempt.operation != Operation::Update
            || planned.remote.value.equals(&prior.value.unmarked()) != Some(true)
        {
            return None;
        }
        let remote = Existing::stored(&prior.object, prior.value.clone()).remote;
        Some(Existing { remote, value: planned.value.clone() })
    }

    /// A call with no effects leaves nothing to look for after a crash. It needs an intent only to depose.
    async fn declare_intent(&self) -> Result<(), Diagnostic> {
        if self.client.client.schema.effect_free && self.attempt.depose.is_none() {
            return Ok(());
        }
        self.durable(self.applying.ledger.record(self.attempt.intent())).await
    }

    async fn call(&self, permit: &Permit) -> Reply<RemoteObject> {
        let FinalPlan { prior, desired, planned, .. } = self.plan;
        let request = ApplyRequest {
            resource: Arc::clone(self.client.kind),
            prior: prior
                .as_ref()
                .map_or_else(|| self.client.null(), |prior| prior.value.unmarked()),
            planned: planned.remote.clone(),
            config: desired
                .as_ref()
                .map_or_else(|| self.client.null(), |desired| desired.config.unmarked()),
        };
        self.client.apply(permit, request).await
    }

    /// Gives the errors, without the secrets that they may repeat. Warnings join the run's.
    fn classify(&self, reply: Reply<RemoteObject>) -> (ApplyResult<Existing>, Diagnostics) {
        let planned = &self.plan.planned.value;
        let before = &self.attempt.change.before;
        let config = self.plan.desired.as_ref().map_or(before, |desired| &desired.config);
        let (result, found) =
            classify(self.client.client.addr.source(), &self.client.kind.schema, planned, reply);
        let found = found.map(|diagnostic| {
            self.client.locate(redact(redact(diagnostic, before), planned), config)
        });
        (result, self.applying.runtime.reporter().keep_warnings(found))
    }

    /// The result in its stored form, and the object's value. One that cannot be stored stays pending.
    fn encode(
        &self,
        result: ApplyResult<Existing>,
        errors: &mut Diagnostics,
    ) -> (ApplyResult<Object>, Value) {
        let mut existing = match result {
            ApplyResult::Exists(existing) => existing,
            ApplyResult::Nothing => return (ApplyResult::Nothing, self.client.null()),
            ApplyResult::Unknown => return (ApplyResult::Unknown, self.client.null()),
        };
        if self.attempt.operation == Operation::Delete {
            existing.value =
                mark_like(&self.client.kind.schema, &existing.value, &self.attempt.change.before);
        }
        match self.client.encode(&existing) {
            Ok(object) => (ApplyResult::Exists(object), existing.value),
            Err(error) => {
                errors.push(error);
                (ApplyResult::Unknown, existing.value)
            }
        }
    }

    fn record(&mut self, result: &ApplyResult<Object>, stage: Stage) -> Option<Ticket> {
        let record = self.attempt.outcome(result, stage)?;
        self.last_record = Some(self.applying.ledger.record(record));
        self.last_record
    }

    /// Losing the record of a call with no effects loses nothing, so nothing waits for it. Once the store
    /// has failed, no further change may start.
    async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        if self.client.client.schema.effect_free {
            return Ok(());
        }
        self.applying
            .ledger
            .durable(ticket)
            .await
            .inspect_err(|_| self.applying.runtime.services.stop.request())
    }
}
