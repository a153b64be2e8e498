//! Making one change: the final plan, the call, and the records on either side of it.
//!
//! Whatever a provider answers, the object ends up in the state or its intent stays pending.

use super::setup::{find_change, mismatch};
use super::steps::Applier;
use crate::addr::{DeposedKey, InstanceKey, ObjectAddr};
use crate::config::{ModuleId, Provisioner};
use crate::diag::{Diagnostic, Diagnostics};
use crate::plan::{Action, Change, removal};
use crate::provider::{ApplyRequest, RemoteObject, Reply, ResourceType};
use crate::runtime::{
    Activity, Client, Each, Existing, Instance, Place, broken_word, encode, locate, mark_like,
};
use crate::schema::Violation;
use crate::state::{Object, Operation, Record, Ticket};
use crate::value::Value;
use std::sync::Arc;

/// An object of the prior state, and the position of its change.
#[derive(Clone)]
pub(super) struct Stored {
    pub change: usize,
    pub object: Arc<Object>,
}

pub(super) struct Desired {
    pub instance: Instance,
    pub config: Value,
}

pub(super) enum FinalPlan {
    Make(Box<Make>),
    /// A delete has nothing left to learn, so the approved plan stands.
    Delete(Stored),
}

pub(super) struct Make {
    desired: Desired,
    change: usize,
    /// Set for an update.
    prior: Option<Arc<Object>>,
    planned: Existing,
}

/// What a provider's answer to an apply comes to.
enum Verdict {
    /// The object is now this.
    Exists(Existing),
    /// The object was deleted, or the call had no effect.
    Nothing,
    Unknown,
}

impl Applier {
    pub async fn desired(&self, instance: Instance) -> Result<Box<Desired>, Diagnostics> {
        let config = self.run.desired(&instance).await?;
        if !config.is_wholly_known() {
            let detail = "It refers to something that this apply does not make, such as an instance that a target left out.";
            return Err(self.run.locator(&instance, &config)(
                Diagnostic::error("Configuration is still unknown").with_detail(detail),
            )
            .into());
        }
        Ok(Box::new(Desired { instance, config }))
    }

    pub async fn final_plan(
        &self,
        client: &Client,
        desired: Desired,
        prior: Option<Stored>,
    ) -> Result<FinalPlan, Diagnostics> {
        let Desired { instance, config } = &desired;
        let addr = instance.addr.object(None);
        let (index, change) = match &prior {
            Some(prior) => (prior.change, &self.plan.changes()[prior.change]),
            None => find_change(&self.plan.0, &addr)?,
        };
        let existing = match &prior {
            Some(Stored { object, .. }) if change.action == Action::Update => {
                Existing { remote: remote(object, &change.before), value: change.before.clone() }
            }
            None if change.action.creates() => Existing::none(&change.schema),
            _ => return Err(mismatch(&addr).into()),
        };
        if !change.is_validated {
            self.run.validate(client, instance, config).await?;
        }
        let proposal = self.run.propose(client, instance, config, &existing).await?;
        let mut violations = change.schema.check_compatible(&change.after, &proposal.value);
        violations.extend(
            (!proposal.replace.is_empty())
                .then(|| Violation::new("it planned an update, and now requires a replacement")),
        );
        broken_word(client, "Provider produced inconsistent final plan", violations)
            .map(self.run.locator(instance, config))
            .or_ok(())?;
        let planned = Existing { remote: proposal.remote, value: proposal.value };
        Ok(FinalPlan::Make(Box::new(Make {
            desired,
            change: index,
            prior: prior.map(|prior| prior.object),
            planned,
        })))
    }

    /// A create or an update. With `depose`, the current object is set aside first.
    pub async fn make(
        &self,
        client: &Client,
        make: &Make,
        depose: Option<DeposedKey>,
    ) -> Result<Ticket, Diagnostics> {
        let (change, instance) = (&self.plan.changes()[make.change], &make.desired.instance);
        let operation = if make.prior.is_some() { Operation::Update } else { Operation::Create };
        let end = self.run.begin(&change.addr, operation.into());
        let made = self.make_and_record(client, make, operation, depose).await;
        end(made.as_ref().ok().map(|(value, _)| value));
        let (value, ticket) = made?;
        self.run.set_value(instance, value.clone());
        self.run.check_postconditions(instance, &value).await.map(|()| ticket)
    }

    async fn make_and_record(
        &self,
        client: &Client,
        make: &Make,
        operation: Operation,
        depose: Option<DeposedKey>,
    ) -> Result<(Value, Ticket), Diagnostics> {
        let Make { desired: Desired { instance, config }, prior, planned, .. } = make;
        let (change, kind) =
            (&self.plan.changes()[make.change], &self.run.catalog.block(instance.block).kind);
        let (addr, before) = (
            &change.addr,
            if prior.is_some() { change.before.unmarked() } else { Value::null(kind.schema.ty().clone()) },
        );
        let provisioners = &self.run.catalog.resource(instance.block).lifecycle().provisioners;
        let provisioners: Vec<&Provisioner> =
            provisioners.iter().filter(|provisioner| !provisioner.at_destroy && prior.is_none()).collect();

        let (verdict, mut errors) = match prior {
            // Only marks differ, or what was unknown has turned out as it was.
            Some(object) if planned.remote.value.equals(&before) == Some(true) => (
                Verdict::Exists(Existing { remote: remote(object, &before), value: planned.value.clone() }),
                Diagnostics::new(),
            ),
            _ => {
                let request = ApplyRequest {
                    resource: Arc::clone(kind),
                    prior: before,
                    planned: planned.remote.clone(),
                    config: config.unmarked(),
                };
                let reply = self
                    .send(client, Record::Intent { operation, addr: addr.clone(), depose }, addr, request)
                    .await;
                let (verdict, errors) = judge(client, kind, reply, &planned.value);
                (verdict, self.run.keep_warnings(errors.map(self.run.locator(instance, config))))
            }
        };
        let configured = |object: Object| Object {
            dependencies: Arc::clone(&change.dependencies),
            create_before_destroy: change.create_first,
            ..object
        };
        let stored = match &verdict {
            Verdict::Exists(now) => encode(&client.addr, &kind.schema, &now.remote, &now.value)
                .map_err(|error| errors.extend(unstorable(client, addr, error)))
                .ok(),
            _ => None,
        };
        let (now, object) = match (verdict, stored) {
            (Verdict::Exists(now), Some(object)) => (now, configured(object)),
            (Verdict::Nothing, _) => {
                let object = prior.as_ref().map(|prior| Arc::new(configured(Object::clone(prior))));
                let unchanged = Record::Outcome { addr: addr.clone(), object };
                self.ledger.record(
                    depose.map_or(unchanged, |key| Record::Restore { addr: instance.addr.clone(), key }),
                );
                return Err(errors);
            }
            _ => {
                if let Some(key) = depose {
                    self.ledger.record(Record::Reinstate { addr: instance.addr.clone(), key });
                }
                return Err(errors);
            }
        };

        // Until its provisioners have run it is tainted, so that a crash among them leaves it so.
        let is_whole = prior.is_some() || (errors.is_empty() && provisioners.is_empty());
        let object = Arc::new(Object {
            tainted: !is_whole,
            extra: prior.as_ref().map(|prior| prior.extra.clone()).unwrap_or_default(),
            ..object
        });
        let mut ticket =
            self.ledger.record(Record::Outcome { addr: addr.clone(), object: Some(Arc::clone(&object)) });
        errors.or_ok(())?;
        if !is_whole {
            self.ledger.durable(ticket).await?;
            self.run.set_value(instance, now.value.clone());
            Box::pin(self.run.provision(&self.run.place(instance).with_self(&now.value), addr, provisioners))
                .await?;
            ticket = self.ledger.record(Record::Outcome {
                addr: addr.clone(),
                object: Some(Arc::new(Object { tainted: false, ..Object::clone(&object) })),
            });
        }
        Ok((now.value, ticket))
    }

    /// With `deposed`, the object has been set aside under that key in this run.
    pub async fn delete(
        &self,
        client: &Client,
        prior: &Stored,
        deposed: Option<DeposedKey>,
    ) -> Result<Ticket, Diagnostics> {
        let change = &self.plan.changes()[prior.change];
        let addr = change.addr.instance().object(deposed.or(change.addr.deposed));
        let end = self.run.begin(&addr, Activity::Delete);
        let deleted = self.delete_and_record(client, change, &addr, &prior.object).await;
        end(deleted.is_ok().then_some(&change.before));
        deleted
    }

    async fn delete_and_record(
        &self,
        client: &Client,
        change: &Change,
        addr: &ObjectAddr,
        prior: &Arc<Object>,
    ) -> Result<Ticket, Diagnostics> {
        let (catalog, resource) = (&self.run.catalog, addr.instance().resource());
        let block = catalog.find_block(resource);
        let provisioners = match block {
            Some(block) => {
                Some((catalog.block(block).module, &catalog.resource(block).lifecycle().provisioners))
            }
            None => {
                removal(&catalog.config, resource).map(|(module, removed)| (module, &removed.provisioners))
            }
        };
        if let Some((module, provisioners)) =
            provisioners.filter(|(_, all)| !all.is_empty() && !prior.tainted && addr.deposed.is_none())
        {
            Box::pin(self.provision_delete(module, provisioners, change)).await?;
        }

        let kind = match block {
            Some(block) => Arc::clone(&catalog.block(block).kind),
            None => Arc::new(ResourceType {
                mode: resource.name().mode,
                name: resource.name().type_name.clone(),
                schema: Arc::clone(&change.schema),
                meta: None,
            }),
        };
        let nothing = Value::null(kind.schema.ty().clone());
        let private = change.details.as_ref().and_then(|details| details.delete_private.clone());
        let planned = RemoteObject { private, ..remote(prior, &nothing) };
        let request = ApplyRequest {
            resource: Arc::clone(&kind),
            prior: change.before.unmarked(),
            planned,
            config: nothing.clone(),
        };
        let reply = self
            .send(
                client,
                Record::Intent { operation: Operation::Delete, addr: addr.clone(), depose: None },
                addr,
                request,
            )
            .await;
        let (verdict, errors) = judge(client, &kind, reply, &nothing);
        let errors = self.run.keep_warnings(errors.map(locate(
            block.map(|block| &catalog.resource(block).body),
            addr,
            &change.before,
        )));
        let object = match verdict {
            Verdict::Unknown => return Err(errors),
            Verdict::Nothing => (!errors.is_empty()).then(|| Arc::clone(prior)),
            Verdict::Exists(left) => {
                // As in OpenTofu, what a failed delete hands back is no longer create-first.
                let left = encode(
                    &client.addr,
                    &kind.schema,
                    &left.remote,
                    &mark_like(&kind.schema, &left.value, &change.before),
                );
                let kept = |left: Object| Object {
                    tainted: prior.tainted,
                    dependencies: Arc::clone(&prior.dependencies),
                    extra: prior.extra.clone(),
                    ..left
                };
                Some(left.map_or_else(|_| Arc::clone(prior), |left| Arc::new(kept(left))))
            }
        };
        errors.or_ok(self.ledger.record(Record::Outcome { addr: addr.clone(), object }))
    }

    /// These see only the object and its key, so they need no module instance, which may be gone.
    async fn provision_delete(
        &self,
        module: ModuleId,
        provisioners: &[Provisioner],
        change: &Change,
    ) -> Result<(), Diagnostics> {
        let scope = self.run.detached_scope(module, change.addr.instance().module());
        let each = match change.addr.instance().key() {
            InstanceKey::None => Each::None,
            InstanceKey::Index(index) => Each::Index((*index).into()),
            InstanceKey::Name(name) => Each::Entry(name.clone().into(), None),
        };
        let place = Place { scope: &scope, each, this: Some(&change.before) };
        self.run
            .provision(
                &place,
                &change.addr,
                provisioners.iter().filter(|provisioner| provisioner.at_destroy).collect(),
            )
            .await
    }

    /// Calls the provider once the intent is on disk. One with no effects need not wait for that.
    async fn send(
        &self,
        client: &Client,
        intent: Record,
        addr: &ObjectAddr,
        request: ApplyRequest,
    ) -> Reply<RemoteObject> {
        if !client.schema.effect_free {
            if let Err(error) = self.ledger.durable(self.ledger.record(intent)).await {
                self.run.stop.request();
                return Reply::failed(error);
            }
        } else if matches!(intent, Record::Intent { depose: Some(_), .. }) {
            self.ledger.record(intent);
        }
        self.run.call(client, "apply", addr, |provider| provider.apply(request)).await
    }

    pub async fn read(
        &self,
        client: &Client,
        Desired { instance, config }: &Desired,
    ) -> Result<(), Diagnostics> {
        let (schema, addr) =
            (&self.run.catalog.block(instance.block).kind.schema, instance.addr.object(None));
        let value = match self.run.read_data(client, instance, config).await {
            Err(errors) if self.run.catalog.resource(instance.block).check.is_some() => {
                errors.into_iter().for_each(|error| self.run.warn(error));
                // As in OpenTofu, the state keeps what was asked. The check's assertions see only unknowns.
                let asked =
                    mark_like(schema, &schema.planned_unread(&config.unmarked()).unknowns_as_null(), config);
                let object =
                    encode(&client.addr, schema, &asked.unmarked().into(), &asked).ok().map(Arc::new);
                self.ledger.record(Record::Outcome { addr, object });
                return Ok(());
            }
            read => read?,
        };
        let object = encode(&client.addr, schema, &value.unmarked().into(), &value)
            .map_err(|error| unstorable(client, &addr, error))?;
        self.ledger.record(Record::Outcome { addr, object: Some(Arc::new(object)) });
        self.run.set_value(instance, value.clone());
        self.run.check_postconditions(instance, &value).await
    }
}

fn remote(object: &Object, value: &Value) -> RemoteObject {
    RemoteObject {
        value: value.unmarked(),
        private: object.private.clone(),
        identity: object.identity.clone(),
        legacy: false,
    }
}

fn unstorable(client: &Client, addr: &ObjectAddr, error: Violation) -> Diagnostics {
    broken_word(client, "Provider produced invalid object", [error])
        .map(|error: Diagnostic| error.about(addr))
}

/// Holds an answer to the plan, which is null for a delete. Unless all went well, there is an error.
fn judge(
    client: &Client,
    kind: &ResourceType,
    reply: Reply<RemoteObject>,
    planned: &Value,
) -> (Verdict, Diagnostics) {
    let Reply { value, mut diagnostics, outcome_unknown } = reply;
    let (schema, has_failed) = (&kind.schema, diagnostics.has_errors());
    let mut blame = |summary: &str, violations: Vec<Violation>| {
        diagnostics.extend(broken_word(client, summary, violations))
    };
    let invalid = "Provider returned invalid result object after apply";
    let verdict = match value.filter(|_| !outcome_unknown) {
        None if has_failed && !outcome_unknown => Verdict::Nothing,
        Some(remote) if remote.value.is_null() && (has_failed || planned.is_null()) => Verdict::Nothing,
        Some(mut remote)
            if !remote.value.is_null()
                && remote.value.is_known()
                && schema.check_type(&remote.value).is_ok() =>
        {
            if !remote.value.is_wholly_known() {
                blame(invalid, vec![Violation::new("a value is still unknown after the apply")]);
            }
            remote.value = schema.without_write_only(&remote.value.unknowns_as_null());
            let value = mark_like(schema, &remote.value, planned);
            match (has_failed, planned.is_null()) {
                (false, true) => {
                    blame(invalid, vec![Violation::new("it gave back an object that it was to delete")])
                }
                (false, false) if !remote.legacy => blame(
                    "Provider produced inconsistent result after apply",
                    schema.check_compatible(planned, &value),
                ),
                _ => {}
            }
            Verdict::Exists(Existing { remote, value })
        }
        unusable => {
            let violation = unusable.and_then(|remote| schema.check_type(&remote.value).err());
            if violation.is_some() || !has_failed {
                blame(
                    invalid,
                    vec![violation.unwrap_or_else(|| Violation::new("it gave no object, and no error"))],
                );
            }
            Verdict::Unknown
        }
    };
    (verdict, diagnostics)
}
