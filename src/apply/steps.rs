//! What each opcode does. None of them knows anything of order.

use super::changes::{FinalPlan, Stored};
use super::changes_by_address::ChangesByAddress;
use super::intents::Intents;
use super::results::{Results, Yielded};
use super::setup::mismatch;
use super::{Outcome, Status};
use crate::addr::{DeposedKey, InstanceAddr, Map, ProviderAddr, ResourceMode};
use crate::config::Repetition;
use crate::diag::{Diagnostic, Diagnostics};
use crate::graph::{Op, ValueAddr, ValueName};
use crate::plan::{Action, Plan, outputs_resting_on};
use crate::runtime::{Activity, Client, Expansion, Run, Scope};
use crate::state::{Ledger, Record, Ticket};
use futures::future::BoxFuture;
use std::sync::Arc;

/// What the steps of one apply share.
pub(super) struct Applier {
    pub run: Arc<Run>,
    pub plan: Plan,
    pub ledger: Ledger,
    pub changes: ChangesByAddress,
    pub intents: Intents,
    /// For each move, the address that it leads to.
    destinations: Map<InstanceAddr, InstanceAddr>,
}

pub(super) type Finished = Result<Yielded, Diagnostics>;

pub(super) enum Work {
    Done(Yielded),
    /// Seldom has to wait.
    Quick(BoxFuture<'static, Finished>),
    /// Calls a provider that has effects, and so gets a task of its own.
    Call(BoxFuture<'static, Finished>),
}

impl Work {
    fn quick(work: impl Future<Output = Finished> + Send + 'static) -> Self {
        Self::Quick(Box::pin(work))
    }

    fn call<F: Future<Output = Finished> + Send + 'static>(
        client: Arc<Client>,
        work: impl FnOnce(Arc<Client>) -> F,
    ) -> Self {
        if client.schema.effect_free {
            Self::quick(work(client))
        } else {
            Self::Call(Box::pin(work(client)))
        }
    }
}

impl Applier {
    pub fn new(run: Run, plan: Plan, ledger: Ledger) -> Self {
        let moves = plan.changes().iter().filter_map(|change| {
            Some((change.moved_from()?.clone(), change.addr.instance().clone()))
        });
        let (changes, intents) = (ChangesByAddress::new(&plan), Intents::new(&run));
        Self { run: Arc::new(run), destinations: moves.collect(), changes, intents, plan, ledger }
    }

    pub fn start(self: &Arc<Self>, op: &Op, results: &mut Results<'_>) -> Result<Work, Diagnostic> {
        let this = Arc::clone(self);
        Ok(match op {
            Op::Wait => Work::Done(Yielded::Nothing),
            Op::OpenProvider { addr } => {
                let addr = addr.clone();
                Work::quick(async move { this.open_provider(&addr).await.map(Yielded::Client) })
            }
            Op::CloseProvider { client } => {
                let Ok(client) = results.get(*client) else {
                    return Ok(Work::Done(Yielded::Nothing));
                };
                Work::quick(async move {
                    this.run.close_provider(&client.addr).await;
                    Ok(Yielded::Nothing)
                })
            }
            // Moves are part of the starting state, so the object is already under its new address.
            Op::Prior { addr } => Work::Done(Yielded::Object(
                self.changes.stored(&self.destinations.get(addr).unwrap_or(addr).object(None))?,
            )),
            Op::ChangeAddr { object, .. } => Work::Done(Yielded::Object(results.get(*object)?)),
            Op::AlreadyDeposed { addr, key } => {
                Work::Done(Yielded::Object(self.changes.stored(&addr.object(Some(*key)))?))
            }
            Op::Desired { addr } => {
                let instance = self.run.find_instance(addr).ok_or_else(|| mismatch(addr))?;
                Work::quick(async move { this.desired(instance).await.map(Yielded::Desired) })
            }
            Op::FinalPlan { client, desired, prior } => {
                match (results.get_optional(*desired)?, results.get_optional(*prior)?) {
                    (Some(desired), prior) => {
                        Work::call(results.get(*client)?, |client| async move {
                            this.final_plan(&client, *desired, prior).await.map(Yielded::FinalPlan)
                        })
                    }
                    (None, prior) => {
                        let prior = prior
                            .filter(|prior| self.plan.changes()[prior.change].action.deletes());
                        Work::Done(Yielded::FinalPlan(FinalPlan::Delete(
                            prior.ok_or_else(|| mismatch(&"a delete"))?,
                        )))
                    }
                }
            }
            Op::Depose { object } => {
                Work::Done(Yielded::Deposed(self.unused_key(&results.get(*object)?)))
            }
            Op::Apply { client, plan, deposed } => {
                match (results.get(*client)?, results.get(*plan)?, results.get_optional(*deposed)?)
                {
                    (client, FinalPlan::Make(make), deposed) => {
                        Work::call(client, |client| async move {
                            this.make(&client, &make, deposed)
                                .await
                                .map(|ticket| recorded(&client, ticket))
                        })
                    }
                    (client, FinalPlan::Delete(prior), deposed) => {
                        Work::call(client, |client| async move {
                            this.delete(&client, &prior, deposed)
                                .await
                                .map(|ticket| recorded(&client, ticket))
                        })
                    }
                }
            }
            Op::Forget { object } => Work::Done(self.forget(&results.get(*object)?)?),
            Op::ReadData { client, desired } => {
                let desired = results.get(*desired)?;
                Work::call(results.get(*client)?, |client| async move {
                    this.read(&client, &desired).await.map(|()| Yielded::Nothing)
                })
            }
            Op::OpenEphemeral { client, desired } => {
                let desired = results.get(*desired)?;
                Work::call(results.get(*client)?, |client| async move {
                    this.run
                        .open_lease(&client, &desired.instance, &desired.config)
                        .await
                        .map(Yielded::Lease)
                })
            }
            Op::CloseEphemeral { lease } => {
                let Ok(lease) = results.get(*lease) else {
                    return Ok(Work::Done(Yielded::Nothing));
                };
                Work::quick(async move { lease.close().await.map(|()| Yielded::Nothing) })
            }
            Op::Evaluate { subject } | Op::Check { subject } => {
                let subject = subject.clone();
                Work::quick(async move { this.evaluate(&subject).await.map(|()| Yielded::Nothing) })
            }
        })
    }

    /// Drops the outputs and data sources of a destroy; after one that fell short, only the outputs whose
    /// objects are gone.
    pub fn clear_after_destroy(&self, outcomes: &[Outcome], is_complete: bool) {
        let deleted = outcomes
            .iter()
            .filter(|outcome| outcome.status == Status::Succeeded)
            .map(|outcome| outcome.address.instance());
        let orphaned = (!is_complete).then(|| outputs_resting_on(&self.run.catalog, deleted));
        let outputs = self.plan.output_changes().iter().map(|output| &output.name);
        for name in
            outputs.filter(|name| orphaned.as_ref().is_none_or(|orphaned| orphaned.contains(name)))
        {
            self.ledger.record(Record::Output { name: name.clone(), value: None });
        }
        let objects = self
            .plan
            .prior_state()
            .objects()
            .map(|(addr, _)| addr)
            .filter(|_| is_complete && !self.plan.0.is_partial);
        for addr in objects.filter(|addr| addr.instance().mode() == ResourceMode::Data) {
            self.ledger.record(Record::Outcome { addr: addr.clone(), object: None });
        }
    }

    fn unused_key(&self, stored: &Stored) -> DeposedKey {
        let addr = self.plan.changes()[stored.change].addr.instance();
        loop {
            let key = DeposedKey::random();
            if self.plan.prior_state().get(&addr.object(Some(key))).is_none() {
                return key;
            }
        }
    }

    fn forget(&self, stored: &Stored) -> Result<Yielded, Diagnostic> {
        let change = &self.plan.changes()[stored.change];
        if !matches!(change.action, Action::Forget | Action::ForgetThenCreate) {
            return Err(mismatch(&change.addr));
        }
        let end = self.run.begin(&change.addr, Activity::Forget);
        self.ledger.record(Record::Outcome { addr: change.addr.clone(), object: None });
        end(Some(&change.before));
        Ok(Yielded::Nothing)
    }

    async fn open_provider(&self, addr: &ProviderAddr) -> Result<Arc<Client>, Diagnostics> {
        let id = self.run.catalog.find_provider(addr.config()).ok_or_else(|| mismatch(addr))?;
        let expansion = self.run.expand_provider(id).await?;
        let position =
            expansion.keys.position(addr.key()).ok_or_else(|| keys_changed(addr.config()))?;
        self.run.open_provider(id, &expansion, position).await
    }

    async fn evaluate(&self, subject: &ValueAddr) -> Result<(), Diagnostics> {
        let (run, missing) = (&self.run, || mismatch(subject));
        let scope = run.find_scope(subject.module()).ok_or_else(missing)?;
        let module = run.catalog.module(scope.module);
        match subject.name() {
            ValueName::Variable(name) => {
                run.evaluate_variable(
                    scope,
                    module.variables.get_index_of(name).ok_or_else(missing)?,
                )
                .await
            }
            ValueName::Local(name) => {
                run.evaluate_local(scope, module.locals.get_index_of(name).ok_or_else(missing)?)
                    .await
            }
            ValueName::Check(name) => {
                run.check_block(scope, module.checks.get_index_of(name).ok_or_else(missing)?).await
            }
            ValueName::Output(name) => {
                let index = module.outputs.get_index_of(name).ok_or_else(missing)?;
                run.evaluate_output(scope, index).await?;
                if scope.addr.is_root() {
                    let value = Some(scope.outputs.read(index).unknowns_as_null())
                        .filter(|value| !value.is_null());
                    self.ledger.record(Record::Output { name: name.clone(), value });
                }
                Ok(())
            }
            ValueName::CallForEach(name) => {
                let (index, _, call) = module.calls.get_full(name).ok_or_else(missing)?;
                self.fill_each(
                    scope,
                    &call.repetition,
                    &scope.calls[index].get().ok_or_else(missing)?.expansion,
                    subject,
                )
                .await
            }
            ValueName::ResourceForEach(addr) => {
                let (index, _, resource) =
                    module.resources.get_full(addr.name()).ok_or_else(missing)?;
                self.fill_each(
                    scope,
                    &resource.repetition,
                    &scope.resources[index].get().ok_or_else(missing)?.expansion,
                    subject,
                )
                .await
            }
            ValueName::Instance(addr) => {
                let instance = run.find_instance(addr).ok_or_else(missing)?;
                let value = run
                    .instances(&instance.scope, instance.block)
                    .ok_or_else(missing)?
                    .values
                    .read(instance.position);
                run.check_preconditions(&instance).await?;
                run.check_postconditions(&instance, &value).await
            }
        }
    }

    /// The keys of a `for_each` are fixed by the plan, but its values may only now be known.
    async fn fill_each(
        &self,
        scope: &Scope,
        repetition: &Repetition,
        planned: &Expansion,
        subject: &ValueAddr,
    ) -> Result<(), Diagnostics> {
        let now = self.run.expand(scope, repetition).await?;
        let values = now
            .each_values
            .into_inner()
            .filter(|_| now.keys == planned.keys)
            .ok_or_else(|| keys_changed(subject))?;
        planned.each_values.get_or_init(|| values);
        Ok(())
    }
}

/// Losing the outcome of a call with no effects loses nothing, so its dependents need not wait for the disk.
fn recorded(client: &Client, ticket: Ticket) -> Yielded {
    if client.schema.effect_free { Yielded::Nothing } else { Yielded::Recorded(ticket) }
}

fn keys_changed(subject: &dyn std::fmt::Display) -> Diagnostic {
    let detail = "It now gives other keys than it did while planning, as when a file that it reads has changed. Plan again.";
    Diagnostic::error("The instances have changed since the plan")
        .with_detail(detail)
        .about(subject)
}
