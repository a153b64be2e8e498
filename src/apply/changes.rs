//! Making one object: the final plan, the call, and the records on either side of it.
//!
//! Whatever a provider answers, the object ends up in the state or its intent stays pending.

use super::setup::mismatch;
use super::steps::Applier;
use super::verdict::{Verdict, judge};
use crate::addr::{DeposedKey, ObjectAddr};
use crate::config::Provisioner;
use crate::diag::{Diagnostic, Diagnostics};
use crate::plan::Action;
use crate::provider::{ApplyRequest, RemoteObject};
use crate::runtime::{Client, Existing, Instance, broken_word, encode, mark_like, redact};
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
        let index = prior
            .as_ref()
            .map_or_else(|| self.changes.position(&addr), |prior| Ok(prior.change))?;
        let change = &self.plan.changes()[index];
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
            if prior.is_some() {
                change.before.unmarked()
            } else {
                Value::null(kind.schema.ty().clone())
            },
        );
        let provisioners = &self.run.catalog.resource(instance.block).lifecycle().provisioners;
        let provisioners: Vec<&Provisioner> = provisioners
            .iter()
            .filter(|provisioner| !provisioner.at_destroy && prior.is_none())
            .collect();

        let (verdict, mut errors) = match prior {
            // Only marks differ, or what was unknown has turned out as it was.
            Some(object) if planned.remote.value.equals(&before) == Some(true) => (
                Verdict::Exists(Existing {
                    remote: remote(object, &before),
                    value: planned.value.clone(),
                }),
                Diagnostics::new(),
            ),
            _ => {
                let request = ApplyRequest {
                    resource: Arc::clone(kind),
                    prior: before,
                    planned: planned.remote.clone(),
                    config: config.unmarked(),
                };
                let reply = self.send(client, operation, addr, depose, request).await;
                let (verdict, errors) = judge(client, kind, reply, &planned.value);
                let errors =
                    errors.map(|error| redact(redact(error, &change.before), &planned.value));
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
                    depose.map_or(unchanged, |key| Record::Restore {
                        addr: instance.addr.clone(),
                        key,
                    }),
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
        let mut ticket = self
            .ledger
            .record(Record::Outcome { addr: addr.clone(), object: Some(Arc::clone(&object)) });
        errors.or_ok(())?;
        if !is_whole {
            self.ledger.durable(ticket).await?;
            self.run.set_value(instance, now.value.clone());
            Box::pin(self.run.provision(
                &self.run.place(instance).with_self(&now.value),
                addr,
                provisioners,
            ))
            .await?;
            ticket = self.ledger.record(Record::Outcome {
                addr: addr.clone(),
                object: Some(Arc::new(Object { tainted: false, ..Object::clone(&object) })),
            });
        }
        Ok((now.value, ticket))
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
                let asked = mark_like(
                    schema,
                    &schema.planned_unread(&config.unmarked()).unknowns_as_null(),
                    config,
                );
                let object = encode(&client.addr, schema, &asked.unmarked().into(), &asked)
                    .ok()
                    .map(Arc::new);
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

pub(super) fn remote(object: &Object, value: &Value) -> RemoteObject {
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
