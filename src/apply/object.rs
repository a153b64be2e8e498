//! One create, update or delete, as a straight line:
//!
//! 1. **Gate**: the hooks, its rollout and then a delete's provisioners may keep it from happening.
//! 2. **Intent**: the journal says, durably, that the call is about to be made.
//! 3. **Call** the provider.
//! 4. **Classify** its reply.
//! 5. **Record** what became of the object. A failed call that is safe to repeat may go back to 2.
//! 6. **Provision** a new object, and record that it is whole.
//! 7. **Audit**: once all that is durable, tell the hooks. Only then can a dependent start.

use super::applying::Applying;
use super::final_plan::{FinalPlan, Prior};
use super::gate::Gate;
use super::outcome::{ApplyResult, Attempt, Stage, classify};
use super::provisioners;
use super::reread::read_again;
use super::shortfall::Shortfall;
use crate::addr::{DeposedKey, ObjectAddr};
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::{Permit, Place};
use crate::provider::{ApplyRequest, RemoteObject, Reply, ResourceType};
use crate::runtime::{Client, Existing, ObjectClient, mark_like, redact};
use crate::state::{Made, Mark, Object, Operation, Record, Ticket};
use crate::value::{Marks, Value};
use std::sync::Arc;

/// Gives the object's new value, which is null after a delete. With `deposed`, a create sets the current
/// object aside under that key, and a delete is of the object that was set aside.
pub(super) async fn apply(
    applying: &Applying,
    provider: &Client,
    plan: FinalPlan,
    deposed: Option<DeposedKey>,
    place: &mut Place,
) -> Result<Value, Shortfall> {
    let operation = plan.operation();
    let (addr, depose) = match operation {
        Operation::Delete => (plan.addr.instance().object(deposed.or(plan.addr.deposed)), None),
        _ => (plan.addr.clone(), deposed),
    };
    let catalog = applying.runtime.catalog();
    let block = match &plan.desired {
        Some(desired) => Some(desired.instance.block),
        None => catalog.find_block(addr.instance().resource()),
    };
    let kind = match block {
        Some(block) => Arc::clone(&catalog.blocks[block].kind),
        None => blockless_type(&addr, applying, &plan),
    };
    let body = block.map(|block| &catalog.resource(block).body);
    let client = ObjectClient { client: provider, kind: &kind, addr: &addr, body };
    let before = plan.prior.as_ref().map(|prior| &prior.value);
    let after = Some(&plan.planned.value);
    let gate = Gate::of(applying, plan.change, &addr, operation.into(), before, after);
    if gate.is_some() {
        place.never_keep();
    }
    wait_for_turn(applying, gate.as_deref(), client, operation, &mut place.permit).await?;
    applying.rollouts.enter(plan.change, applying.runtime.reporter())?;

    let mut line = Line { applying, plan, client, depose, last_record: None };
    let begun = applying.runtime.reporter().begin(&addr, operation.into());
    let result = line.run(place).await;
    if !line.plan.is_discard {
        place.offer();
    }
    // The change stands even if its record does not. The run is then stopped, so no dependent starts.
    let recorded = line.last_record_is_durable(gate.is_some()).await;
    if let Err(error) = &recorded {
        applying.runtime.reporter().warn(error.clone());
    }
    let deleted = line.plan.prior.as_ref().map(|prior| &prior.value);
    let object = if operation == Operation::Delete { deleted } else { result.as_ref().ok() };
    begun.end(&result, object);
    match gate {
        Some(gate) => Box::pin(audit(&gate, result, recorded, &mut place.permit)).await,
        None => Ok(result?),
    }
}

/// Waits for the hooks and then for the rate limits, without its room. Nothing has been done if it fails.
async fn wait_for_turn(
    applying: &Applying,
    gate: Option<&Gate<'_>>,
    client: ObjectClient<'_>,
    operation: Operation,
    permit: &mut Permit,
) -> Result<(), Shortfall> {
    let mut has_waited = false;
    if let Some(gate) = gate {
        Box::pin(permit.vacating_for(gate.approve())).await?;
        has_waited = !permit.is_held();
    }
    if has_waited {
        let regaining = applying.runtime.services.stop.unless_requested(permit.regain());
        Box::pin(regaining).await.ok_or(Shortfall::Stopped)?;
    }
    has_waited |= client.pace(permit).await.map_err(|_| Shortfall::Stopped)?;
    if has_waited {
        applying.runtime.reporter().let_go(client.addr, operation.into());
    }
    Ok(())
}

/// Adds the hooks' errors to a change's result. A step that has more calls to make keeps its room.
async fn audit(
    gate: &Gate<'_>,
    result: Result<Value, Diagnostics>,
    recorded: Result<(), Diagnostic>,
    permit: &mut Permit,
) -> Result<Value, Shortfall> {
    let (value, mut errors) = match result {
        Ok(value) => (Some(value), Diagnostics::new()),
        Err(errors) => (None, errors),
    };
    let seen = match (&value, recorded) {
        (Some(value), Ok(())) => Ok(value),
        (_, recorded) => Err(errors.iter().cloned().chain(recorded.err()).collect()),
    };
    let had_room = permit.is_held();
    errors.extend(permit.vacating_for(gate.audit(seen)).await);
    if had_room && !permit.is_held() {
        permit.regain().await;
    }
    value.filter(|_| errors.is_empty()).ok_or(Shortfall::Failed(errors))
}

fn blockless_type(addr: &ObjectAddr, applying: &Applying, plan: &FinalPlan) -> Arc<ResourceType> {
    let name = addr.instance().resource().name();
    let schema = Arc::clone(applying.change(plan.change).schema());
    Arc::new(ResourceType { mode: name.mode, name: name.type_name.clone(), schema, meta: None })
}

struct Line<'a> {
    applying: &'a Applying,
    plan: FinalPlan,
    client: ObjectClient<'a>,
    /// The key that a create sets the current object aside under.
    depose: Option<DeposedKey>,
    last_record: Option<Ticket>,
}

/// What came of one call.
struct Called {
    stored: ApplyResult<Object>,
    value: Value,
    errors: Diagnostics,
}

impl Line<'_> {
    async fn run(&mut self, place: &mut Place) -> Result<Value, Diagnostics> {
        let applying = self.applying;
        let operation = self.plan.operation();
        if operation == Operation::Delete && !Box::pin(self.gate_delete(place)).await? {
            return Ok(self.client.null());
        }

        let mut attempt = 1;
        let Called { stored, value, .. } = loop {
            let called = self.call_once(&place.permit).await;
            if called.errors.is_empty() {
                break called;
            }
            self.record(called.stored.clone(), Stage::Failed);
            Box::pin(self.prepare_retry(called, attempt, &mut place.permit)).await?;
            self.client.pace(&mut place.permit).await?;
            attempt += 1;
        };

        if let (Operation::Create, Some(desired)) = (operation, &self.plan.desired)
            && provisioners::any_after_create(applying, &desired.instance)
        {
            let instance = desired.instance.clone();
            if let Some(ticket) = self.record(stored.clone(), Stage::Unprovisioned) {
                applying.durable(ticket).await?;
            }
            Box::pin(provisioners::after_create(applying, place, &instance, &value)).await?;
        }
        self.record(stored, Stage::Complete);
        Ok(value)
    }

    /// Says whether there is still an object to delete.
    async fn gate_delete(&mut self, place: &mut Place) -> Result<bool, Diagnostics> {
        let applying = self.applying;
        let Some(prior) = self.plan.prior.clone() else { return Ok(true) };
        // An earlier call has been through the provisioners, and may have taken effect.
        if let Some(call) = applying.earlier.unanswered(Operation::Delete, self.client.addr) {
            let found = read_again(applying, self.client, &mut place.permit, &prior).await?;
            let exists = found.is_some();
            match found {
                Some(found) => self.plan.prior = Some(found),
                None => _ = self.record(ApplyResult::Nothing, Stage::Complete),
            }
            applying.ledger.settle(call);
            if exists {
                self.client.pace(&mut place.permit).await?;
            }
            return Ok(exists);
        }
        if self.client.addr.deposed.is_none()
            && !prior.object.tainted
            && provisioners::any_before_delete(applying, &prior)
        {
            provisioners::before_delete(applying, place, &prior).await?;
            // The call's first turn has long passed.
            self.client.pace(&mut place.permit).await?;
        }
        Ok(true)
    }

    async fn call_once(&self, permit: &Permit) -> Called {
        let (result, errors) = match self.unchanged() {
            Some(existing) => (ApplyResult::Exists(existing), Diagnostics::new()),
            None => {
                let reply = match self.declare_intent().await {
                    Ok(()) => self.call(permit).await,
                    Err(error) => Reply::failed(error),
                };
                self.classify(reply)
            }
        };
        self.encode(result, errors)
    }

    /// Waits until the failed call may be made again, or gives its errors.
    async fn prepare_retry(
        &mut self,
        Called { stored, value, errors }: Called,
        attempt: u32,
        permit: &mut Permit,
    ) -> Result<(), Diagnostics> {
        let operation = self.plan.operation();
        let left = match (stored, operation) {
            (ApplyResult::Unknown, _) | (ApplyResult::Exists(_), Operation::Create) => {
                return Err(errors);
            }
            (ApplyResult::Nothing, _) => None,
            (ApplyResult::Exists(left), _) => Some(left),
        };
        let ObjectClient { client: provider, addr, .. } = self.client;
        provider.policy.wait_to_retry(permit, addr, operation.into(), attempt, errors).await?;
        let (Some(left), Some(prior)) = (left, &self.plan.prior) else { return Ok(()) };
        let object = Arc::new(prior.object.refreshed(left));
        let prior = Some(Arc::new(Prior { addr: prior.addr.clone(), object, value }));
        match self.plan.desired.clone() {
            None => self.plan.prior = prior,
            Some(desired) => {
                let change = self.plan.change;
                self.plan =
                    FinalPlan::make(self.applying, provider, permit, change, desired, prior)
                        .await?;
            }
        }
        Ok(())
    }

    fn attempt(&self) -> Attempt<'_> {
        Attempt {
            operation: self.plan.operation(),
            addr: self.client.addr,
            change: self.applying.change(self.plan.change),
            prior: self.plan.prior.as_ref().map(|prior| &prior.object),
            depose: self.depose,
        }
    }

    /// An update needs no call if only marks differ, or if what was unknown has turned out as it was.
    fn unchanged(&self) -> Option<Existing> {
        let prior = self.plan.prior.as_ref()?;
        let planned = &self.plan.planned;
        if self.plan.operation() != Operation::Update
            || planned.remote.value.equals(&prior.value.unmarked()) != Some(true)
        {
            return None;
        }
        let remote = Existing::stored(&prior.object, prior.value.clone()).remote;
        Some(Existing { remote, value: planned.value.clone() })
    }

    /// A call with no effects leaves nothing to look for after a crash. It needs an intent only to depose.
    async fn declare_intent(&self) -> Result<(), Diagnostic> {
        if self.client.client.schema.effect_free && self.depose.is_none() {
            return Ok(());
        }
        let ledger = &self.applying.ledger;
        let intent = self.attempt().intent();
        let ticket = match self.with_planned_secrets() {
            Some(marked) => ledger.record_all([marked, intent]),
            None => ledger.record(intent),
        };
        self.durable(ticket).await
    }

    /// An update that gets no answer may have given the object a secret, which a refresh would then find.
    /// So the stored object is marked beforehand, if the update marks more of it.
    fn with_planned_secrets(&self) -> Option<Record> {
        let prior = self.plan.prior.as_ref()?;
        let known = &prior.object.attachments.sensitive_paths;
        let mut added = self.plan.planned.value.marked_paths(Marks::SENSITIVE);
        added.retain(|path| !known.contains(path));
        if added.is_empty() {
            return None;
        }
        let sensitive_paths = known.iter().cloned().chain(added).collect();
        let object = Arc::new(Object::clone(&prior.object).with_sensitive_paths(sensitive_paths));
        Some(Record::Outcome { addr: self.client.addr.clone(), object: Some(object) })
    }

    fn call(&self, permit: &Permit) -> impl Future<Output = Reply<RemoteObject>> {
        let FinalPlan { prior, desired, planned, .. } = &self.plan;
        let null = || self.client.null();
        let request = ApplyRequest {
            resource: Arc::clone(self.client.kind),
            prior: prior.as_ref().map_or_else(null, |prior| prior.value.unmarked()),
            planned: planned.remote.clone(),
            config: desired.as_ref().map_or_else(null, |desired| desired.config.unmarked()),
        };
        self.client.apply(permit, request)
    }

    /// Gives the errors, without the secrets that they may repeat. Warnings join the run's.
    fn classify(&self, reply: Reply<RemoteObject>) -> (ApplyResult<Existing>, Diagnostics) {
        let planned = &self.plan.planned.value;
        let before =
            self.plan.prior.as_ref().map_or(self.attempt().change.before(), |it| &it.value);
        let config = self.plan.desired.as_ref().map_or(before, |desired| &desired.config);
        let (result, found) =
            classify(self.client.client.addr.source(), &self.client.kind.schema, planned, reply);
        let found = found.map(|diagnostic| {
            self.client.locate(redact(redact(diagnostic, before), planned), config)
        });
        (result, self.applying.runtime.reporter().keep_warnings(found))
    }

    /// An object that cannot be stored stays pending.
    fn encode(&self, result: ApplyResult<Existing>, mut errors: Diagnostics) -> Called {
        let null = || self.client.null();
        let mut existing = match result {
            ApplyResult::Exists(existing) => existing,
            ApplyResult::Nothing => {
                return Called { stored: ApplyResult::Nothing, value: null(), errors };
            }
            ApplyResult::Unknown => {
                return Called { stored: ApplyResult::Unknown, value: null(), errors };
            }
        };
        // What a failed call leaves may still hold the secrets that the object had.
        if let Some(prior) = &self.plan.prior
            && (self.plan.operation() == Operation::Delete || !errors.is_empty())
        {
            existing.value = mark_like(&self.client.kind.schema, &existing.value, &prior.value);
        }
        let stored = match self.client.encode(&existing) {
            Ok(object) => ApplyResult::Exists(object),
            Err(error) => {
                errors.push(error);
                ApplyResult::Unknown
            }
        };
        Called { stored, value: existing.value, errors }
    }

    fn record(&mut self, result: ApplyResult<Object>, stage: Stage) -> Option<Ticket> {
        let mark = self.mark(&result, stage);
        let record = self.attempt().outcome(result, stage)?;
        self.last_record = Some(self.applying.record(record, self.plan.change, mark));
        self.last_record
    }

    /// How far an outcome takes the change.
    fn mark(&self, result: &ApplyResult<Object>, stage: Stage) -> Option<Mark> {
        if stage != Stage::Complete {
            let is_new = self.plan.prior.is_none() && matches!(result, ApplyResult::Exists(_));
            return is_new.then_some(Mark::Made(Made::Tainted));
        }
        Some(match &self.plan.desired {
            None if self.plan.is_discard => Mark::Made(Made::Not),
            None => Mark::Removed,
            Some(desired) if self.applying.runtime.has_postconditions(&desired.instance) => {
                Mark::Made(Made::Unchecked)
            }
            Some(_) => Mark::Made(Made::Wholly),
        })
    }

    /// An audit is promised a durable outcome, even of a call with no effects.
    async fn last_record_is_durable(&self, is_audited: bool) -> Result<(), Diagnostic> {
        match self.last_record {
            Some(ticket) if is_audited => self.applying.durable(ticket).await,
            Some(ticket) => self.durable(ticket).await,
            None => Ok(()),
        }
    }

    /// Losing the record of a call with no effects loses nothing, so nothing waits for it.
    async fn durable(&self, ticket: Ticket) -> Result<(), Diagnostic> {
        if self.client.client.schema.effect_free {
            return Ok(());
        }
        self.applying.durable(ticket).await
    }
}
