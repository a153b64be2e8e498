//! What each opcode does. None of them knows anything of order, and none publishes what it yields.

use super::applying::Applying;
use super::earlier::{not_as_left, old_object};
use super::final_plan::{Desired, FinalPlan, Prior};
use super::forget::forget;
use super::reread::{before_update, read_again};
use super::results::{Operand, Published, Results, Yielded};
use super::shortfall::Shortfall;
use super::{object, resume, standing, values};
use crate::addr::{DeposedKey, InstanceAddr, ObjectAddr, ProviderAddr};
use crate::analysis::ProviderId;
use crate::changes::{Action, ChangeRef, mismatch};
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::{Place, Progress};
use crate::graph::{Op, Step};
use crate::runtime::evaluate::{self, Expanded, Pass};
use crate::runtime::{Client, Existing, Instance, ObjectClient, Reuse, mark_like};
use crate::state::{Made, Mark, Record};
use crate::value::Value;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use std::sync::Arc;

pub(super) type StepResult = Result<Yielded, Shortfall>;

/// Where a step runs.
pub(super) enum Work {
    /// It was mere bookkeeping, and has been done on the driver's loop.
    Done(Yielded),
    /// On a thread for computing.
    Compute(Box<dyn FnOnce() -> Progress<StepResult> + Send>),
    /// On the driver's loop, and as a task from when it first has to wait.
    Brief(BoxFuture<'static, StepResult>),
    /// As a task.
    Call(BoxFuture<'static, StepResult>),
}

/// Takes an opcode's operands, and says what is to be done with them. One that calls a provider about an
/// object comes with its place under the limits.
pub(super) fn start(
    applying: &Arc<Applying>,
    step: Step<'_>,
    place: Option<Place>,
    results: &mut Results<'_>,
) -> Result<Work, Diagnostic> {
    let own = || Arc::clone(applying);
    let change = || step.change().ok_or_else(|| mismatch(&step.label()));
    Ok(match *step.op() {
        Op::Wait => Work::Done(Yielded::default()),
        Op::Prior { ref addr, change } => done(prior(applying, addr.object(None), change)?),
        Op::AlreadyDeposed { ref addr, key, change } => {
            done(prior(applying, addr.object(Some(key)), change)?)
        }
        Op::ChangeAddr { object, ref to } => {
            let Prior { object, value, .. } = &*results.take(object)?;
            let moved =
                Prior { addr: to.object(None), object: Arc::clone(object), value: value.clone() };
            done(Operand::Object(Arc::new(moved)))
        }
        Op::Depose { key, .. } => done(Operand::Deposed(key)),
        Op::Forget { object } => {
            let change = change()?;
            let prior = results.take(object)?;
            let own = own();
            let forgetting = async move { forget(&own, change, &prior, Mark::Removed).await };
            Work::Call(forgetting.map_ok(|()| Yielded::default()).boxed())
        }

        Op::Desired { ref addr, change } => desired(applying, addr.clone(), change),
        Op::Evaluate { ref subject } => {
            let subject = subject.clone();
            compute(applying, move |pass| values::evaluate(pass, &subject))
        }
        Op::Check { ref subject } => {
            let subject = subject.clone();
            compute(applying, move |pass| {
                values::check(pass, &subject).map(|()| Yielded::default())
            })
        }

        Op::FinalPlan { desired: None, prior, change, .. } => {
            let prior = results.take_optional(prior)?.ok_or_else(|| mismatch(&"a delete"))?;
            done(Operand::FinalPlan(Box::new(FinalPlan::delete(applying, change, prior))))
        }
        Op::FinalPlan { client, desired: Some(desired), prior, change } => {
            let client = results.take(client)?;
            let prior = results.take_optional(prior)?;
            begin_final_plan(applying, client, change, results.take(desired)?, prior, place)
        }
        Op::Apply { client, plan, deposed } => {
            let deposed = results.take_optional(deposed)?;
            let client = results.take(client)?;
            let plan = results.take(plan)?;
            calling(client, granted(place)?, |client, place| {
                apply(own(), client, plan, deposed, place).boxed()
            })
        }
        Op::ReadData { client, desired } => Work::Call(
            read_data(
                own(),
                change()?,
                results.take(client)?,
                results.take(desired)?,
                granted(place)?,
            )
            .boxed(),
        ),
        Op::OpenEphemeral { client, desired } => Work::Call(
            open_ephemeral(own(), results.take(client)?, results.take(desired)?, granted(place)?)
                .boxed(),
        ),
        Op::OpenProvider { ref addr } => Work::Call(open_provider(own(), addr.clone()).boxed()),

        // What failed to open has left nothing to close.
        Op::CloseEphemeral { lease } => match results.take_if_any(lease) {
            Some(lease) => Work::Call(
                async move { Ok(lease.close().await.or_ok(Yielded::default())?) }.boxed(),
            ),
            None => Work::Done(Yielded::default()),
        },
        Op::CloseProvider { client } => match results.take_if_any(client) {
            Some(client) => Work::Call(close_provider(own(), client).boxed()),
            None => Work::Done(Yielded::default()),
        },
    })
}

fn granted(place: Option<Place>) -> Result<Place, Diagnostic> {
    place.ok_or_else(|| Code::Internal.error("A call started outside the limits"))
}

/// The built-in provider only copies values, which costs less than a task. Any other might block.
fn calling(
    client: Arc<Client>,
    mut place: Place,
    call: impl FnOnce(Arc<Client>, Place) -> BoxFuture<'static, StepResult>,
) -> Work {
    if !client.addr.source().is_builtin() {
        return Work::Call(call(client, place));
    }
    // It waits for no disk, which is all that a place is kept during.
    place.never_keep();
    Work::Brief(call(client, place))
}

fn done(operand: Operand) -> Work {
    Work::Done(operand.into())
}

fn compute(
    applying: &Applying,
    job: impl Fn(&Pass<'_>) -> Result<Yielded, Diagnostics> + Send + 'static,
) -> Work {
    let evaluations = Arc::clone(&applying.runtime.evaluations);
    Work::Compute(Box::new(move || evaluations.begin(job).map(|result| Ok(result?))))
}

fn prior(applying: &Applying, addr: ObjectAddr, id: ChangeRef) -> Result<Operand, Diagnostic> {
    let change = applying.change(id);
    let planned = change.object.clone().ok_or_else(|| mismatch(&addr))?;
    Ok(Operand::Object(match old_object(&applying.earlier, &applying.plan, id) {
        Some(now) if *now != planned => Prior::stored(&addr, now, change.schema())?,
        _ => Arc::new(Prior { addr, object: planned, value: change.before().clone() }),
    }))
}

fn desired(applying: &Arc<Applying>, addr: InstanceAddr, change: Option<ChangeRef>) -> Work {
    let own = Arc::clone(applying);
    compute(applying, move |pass| {
        let mut desired = Box::new(values::desired(pass, &addr)?);
        desired.standing = change.and_then(|it| standing::planned(&own, it, &desired.config));
        Ok(Operand::Desired(desired).into())
    })
}

/// One that was expected to stand has no place. If it does not stand after all, it waits for one.
fn begin_final_plan(
    applying: &Arc<Applying>,
    client: Arc<Client>,
    change: ChangeRef,
    mut desired: Box<Desired>,
    prior: Option<Arc<Prior>>,
    place: Option<Place>,
) -> Work {
    if let Some(planned) = desired.standing.take() {
        return done(Operand::FinalPlan(Box::new(FinalPlan::standing(change, *desired, planned))));
    }
    let applying = Arc::clone(applying);
    let Some(place) = place else {
        return Work::Call(Box::pin(async move {
            let permit = client.admit(Some(desired.instance.addr.type_name())).await?;
            final_plan(applying, client, change, desired, prior, permit.into()).await
        }));
    };
    calling(client, place, |client, place| {
        final_plan(applying, client, change, desired, prior, place).boxed()
    })
}

async fn final_plan(
    applying: Arc<Applying>,
    provider: Arc<Client>,
    change: ChangeRef,
    desired: Box<Desired>,
    mut prior: Option<Arc<Prior>>,
    mut place: Place,
) -> StepResult {
    let permit = &mut place.permit;
    if applying.earlier.is_resumed() {
        let addr = &applying.change(change).addr;
        let client = ObjectClient::of_block(
            applying.runtime.catalog(),
            desired.instance.block,
            &provider,
            addr,
        );
        if applying.earlier.done(change).made == Made::Unchecked {
            let made = resume::current(&applying, change)?;
            let found = Box::pin(read_again(&applying, client, permit, &made)).await?;
            let plan = FinalPlan::made(change, *desired, found.ok_or_else(|| not_as_left(addr))?);
            return Ok(Operand::FinalPlan(Box::new(plan)).into());
        }
        if let Some(stored) = prior.take() {
            prior = Some(Box::pin(before_update(&applying, client, permit, stored)).await?);
        }
    }
    let plan = FinalPlan::make(&applying, &provider, permit, change, *desired, prior).await?;
    Ok(Operand::FinalPlan(Box::new(plan)).into())
}

async fn apply(
    applying: Arc<Applying>,
    client: Arc<Client>,
    plan: Box<FinalPlan>,
    deposed: Option<DeposedKey>,
    mut place: Place,
) -> StepResult {
    let Some(instance) = plan.desired.as_ref().map(|desired| desired.instance.clone()) else {
        object::apply(&applying, &client, *plan, deposed, &mut place).await?;
        return Ok(Yielded::default());
    };
    let change = plan.change;
    let has_postconditions = applying.runtime.has_postconditions(&instance);
    if has_postconditions {
        place.never_keep();
    }
    let made = applying.earlier.done(change).made;
    if made == Made::Tainted {
        Box::pin(resume::discard_tainted(&applying, &client, change, &instance, &mut place))
            .await?;
    }
    let value = match made {
        Made::Unchecked => plan.planned.value,
        _ => object::apply(&applying, &client, *plan, deposed, &mut place).await?,
    };
    drop(place);
    let published = checked(&applying, &instance, value).await?;
    if has_postconditions {
        applying.mark(change, Mark::Made(Made::Wholly));
    }
    Ok(published.into())
}

async fn read_data(
    applying: Arc<Applying>,
    change: ChangeRef,
    provider: Arc<Client>,
    desired: Box<Desired>,
    mut place: Place,
) -> StepResult {
    let Desired { instance, config, .. } = &*desired;
    let catalog = applying.runtime.catalog();
    let addr = instance.addr.object(None);
    let client = ObjectClient::of_block(catalog, instance.block, &provider, &addr);
    let read = client.read_data(&mut place.permit, config).await;
    place.permit.vacate();
    let store = |value: Value| -> Result<(), Diagnostic> {
        let object = Arc::new(client.encode(&Existing::plain(value))?);
        applying.ledger.record(Record::Outcome { addr: addr.clone(), object: Some(object) });
        Ok(())
    };
    match read {
        Ok(value) => {
            store(value.clone())?;
            let published = checked(&applying, instance, value).await?;
            applying.mark(change, Mark::Made(Made::Wholly));
            Ok(published.into())
        }
        // As in OpenTofu, the state keeps what was asked. The check's assertions see only unknowns.
        Err(errors) if catalog.resource(instance.block).check.is_some() => {
            applying.runtime.reporter().warn(errors);
            let schema = &client.kind.schema;
            store(mark_like(
                schema,
                &schema.planned_unread(&config.unmarked()).unknowns_as_null(),
                config,
            ))?;
            Ok(Published::Instance(instance.clone(), Value::unknown(schema.ty().clone())).into())
        }
        Err(errors) => Err(errors.into()),
    }
}

async fn open_ephemeral(
    applying: Arc<Applying>,
    client: Arc<Client>,
    desired: Box<Desired>,
    mut place: Place,
) -> StepResult {
    let Desired { instance, config, .. } = &*desired;
    let leases = &applying.runtime.leases;
    let (lease, value) = leases
        .open(&client, &mut place.permit, instance.block, instance.addr.object(None), config)
        .await?;
    place.permit.vacate();
    match checked(&applying, instance, value).await {
        Ok(published) => Ok(Yielded { operand: Some(Operand::Lease(lease)), ..published.into() }),
        // Its closer will get no operand, and its provider will close straight after.
        Err(mut errors) => {
            errors.extend(lease.close().await);
            Err(errors.into())
        }
    }
}

/// An instance's new value, once its postconditions hold.
async fn checked(
    applying: &Applying,
    instance: &Instance,
    value: Value,
) -> Result<Published, Diagnostics> {
    if applying.runtime.has_postconditions(instance) {
        let own = instance.clone();
        let value = value.clone();
        let job = move |pass: &Pass<'_>| evaluate::postconditions(pass, &own, &value);
        applying.runtime.evaluations.run_after_change(job).await?;
    }
    Ok(Published::Instance(instance.clone(), value))
}

async fn open_provider(applying: Arc<Applying>, addr: ProviderAddr) -> StepResult {
    let runtime = &applying.runtime;
    let id = runtime.catalog().providers.find(addr.config()).ok_or_else(|| mismatch(&addr))?;
    let wanted = addr.clone();
    let evaluating = runtime.evaluations.run(move |pass| {
        if let Expanded::Known(expansion) = evaluate::provider_expansion(pass, id)?
            && let Some(position) = expansion.keys.position(wanted.key())
        {
            return evaluate::provider_config(pass, id, &expansion, position);
        }
        Err(values::keys_changed().about(&wanted).into())
    });
    let config = evaluating.await?;
    let client =
        runtime.clients.open(id, addr.key().clone(), config.as_ref(), reuse(&applying, id)).await?;
    Ok(Operand::Client(client).into())
}

/// The process that planned will do only if nothing that the provider's block depends on changes.
fn reuse(applying: &Applying, provider: ProviderId) -> Reuse {
    let dependencies = &applying.runtime.analysis.dependencies.of_provider[provider];
    let is_affected = !dependencies.is_empty()
        && applying.plan.changes().iter().any(|change| {
            change.action != Action::NoOp
                && dependencies.binary_search(&change.addr.instance().resource().block()).is_ok()
        });
    if is_affected { Reuse::Never } else { Reuse::Allowed }
}

async fn close_provider(applying: Arc<Applying>, client: Arc<Client>) -> StepResult {
    applying.runtime.clients.close(&client).await;
    Ok(Yielded::default())
}
