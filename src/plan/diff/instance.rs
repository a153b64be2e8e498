//! Planning one instance of a `resource` block: evaluate, refresh or import, validate, choose an action.

use super::findings::Planned;
use super::imports::import;
use super::pending_changes::PendingChanges;
use super::planning::Planning;
use super::refresh::{Refreshed, add_configured_order, bring_up_to_date, no_change};
use super::removal::finish_change;
use crate::addr::InstanceKey;
use crate::analysis::{BlockId, Dependent};
use crate::changes::{Action, Change, ImportKey, Reason};
use crate::diag::Diagnostics;
use crate::exec::{Permit, Progress};
use crate::plan::stored::Refresh;
use crate::runtime::evaluate::Pass;
use crate::runtime::{Existing, Instance, ObjectClient, evaluate, mark_like, propose};
use crate::state::Object;
use crate::value::{Marks, Value};
use std::sync::Arc;

/// One instance, and what is asked of it from outside its block.
pub(super) struct Wanted {
    pub instance: Instance,
    /// Used only if the state has no object for it.
    pub import_key: Option<ImportKey>,
    pub is_replacement_requested: bool,
}

/// Why an object is replaced although its provider could update it.
enum Forced {
    Requested,
    /// By the entry of `replace_triggered_by` with this text.
    Triggered(String),
}

/// What an instance's object should be.
struct Asked<'a> {
    block: BlockId,
    config: &'a Value,
    forced: Option<Forced>,
}

/// What an instance's block says of it.
pub(super) struct Configured {
    provider_key: InstanceKey,
    config: Value,
    /// The text of the entry of `replace_triggered_by` that fires.
    trigger: Option<String>,
}

pub(super) fn evaluate(
    pass: &Pass<'_>,
    pending: &PendingChanges,
    instance: &Instance,
) -> Result<Configured, Diagnostics> {
    Ok(Configured {
        provider_key: evaluate::provider_key(pass, instance)?,
        config: evaluate::desired(pass, instance)?,
        trigger: pending.fired_trigger(pass, instance)?,
    })
}

pub(super) async fn plan_instance(
    planning: &Planning,
    Wanted { instance, import_key, is_replacement_requested }: Wanted,
    evaluating: Progress<Result<Configured, Diagnostics>>,
) -> Result<Planned, Diagnostics> {
    let runtime = &planning.runtime;
    let Configured { provider_key, config, trigger } = evaluating.finish().await?;
    let forced =
        trigger.map(Forced::Triggered).or(is_replacement_requested.then_some(Forced::Requested));

    let addr = instance.addr.object(None);
    let provider = planning.client_for(&instance, provider_key)?;
    let client = ObjectClient::of_block(runtime.catalog(), instance.block, &provider, &addr);
    let mut permit = planning.admit(&provider, &instance.addr).await?;
    let stored = planning.stored.managed(instance.block, &addr);
    let import_key = if stored.is_none() { import_key } else { None };
    let asked = Asked { block: instance.block, config: &config, forced };
    let is_tried_unread = stored.is_some_and(|stored| may_go_unread(planning, client, stored));
    let (mut prior, mut drift) = match (stored, &import_key) {
        (Some(stored), _) => {
            let is_read = planning.refresh != Refresh::Skip && !is_tried_unread;
            bring_up_to_date(planning, client, &mut permit, stored, is_read).await?
        }
        (None, Some(key)) => {
            (Some(Box::pin(import_as(client, &mut permit, key, &config)).await?), None)
        }
        (None, None) => (None, None),
    };
    client.validate(&permit, &config).await?;
    let mut change = choose_action(planning, client, &mut permit, &asked, prior.as_ref()).await?;
    if let Some(stored) = stored
        && is_tried_unread
        && change.action != Action::NoOp
    {
        (prior, drift) = bring_up_to_date(planning, client, &mut permit, stored, true).await?;
        change = choose_action(planning, client, &mut permit, &asked, prior.as_ref()).await?;
    }
    if let Some(prior) = &prior {
        finish_change(planning, client, &mut permit, &prior.existing, &mut change).await?;
    }
    drop(permit);

    if runtime.is_read(instance.block) || runtime.has_postconditions(&instance) {
        runtime.publish_checked(&instance, change.after.clone()).await?;
    }
    change.is_validated = config.is_wholly_known() && !config.deep_marks().has(Marks::EPHEMERAL);
    let write_only = change.schema().write_only_names(&config);
    if change.action.makes() && !write_only.is_empty() {
        change.details_mut().write_only = write_only;
    }
    if import_key.is_some() {
        change.details_mut().import_key = import_key;
    }
    change.object = prior.map(|prior| prior.object);
    add_order(planning, instance.block, stored, &mut change);
    let object = change.object.clone();
    Ok(Planned { change: Some(change), drift, ..Planned::default() }.storing(&addr, stored, object))
}

/// Whether a minimal refresh trusts a stored object, as long as it needs no change.
fn may_go_unread(planning: &Planning, client: ObjectClient<'_>, stored: &Object) -> bool {
    let origin = planning.stored.origins.get(client.addr.instance());
    planning.refresh == Refresh::Minimal
        && stored.schema_version == client.kind.schema.version
        && origin.is_none_or(|origin| origin.type_name() == &*client.kind.name)
        && !planning.stored.is_pending(client.addr)
}

/// An import cannot know what the configuration calls sensitive, and that alone is no change.
async fn import_as(
    client: ObjectClient<'_>,
    permit: &mut Permit,
    key: &ImportKey,
    config: &Value,
) -> Result<Refreshed, Diagnostics> {
    let mut existing = import(client, permit, key).await?.existing;
    existing.value = mark_like(&client.kind.schema, &existing.value, config);
    Ok(Refreshed { object: Arc::new(client.encode(&existing)?), existing })
}

async fn choose_action(
    planning: &Planning,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    &Asked { block, config, ref forced }: &Asked<'_>,
    prior: Option<&Refreshed>,
) -> Result<Change, Diagnostics> {
    let lifecycle = planning.runtime.catalog().resource(block).lifecycle();
    let before = prior.map_or_else(|| client.null(), |prior| prior.existing.value.clone());
    let mut change = no_change(client, before, client.null());
    let mut nothing = Existing::none(&client.kind.schema);

    match prior {
        None => {}
        // The rounds of a run are one apply, which changes nothing twice.
        Some(Refreshed { existing, .. }) if planning.earlier.has_made(client.addr) => {
            return Ok(Change { after: existing.value.clone(), ..change });
        }
        Some(prior) if prior.object.tainted => change.reason = Some(Reason::Tainted),
        Some(Refreshed { existing, .. }) => {
            let update =
                propose(client, permit, config, existing, &lifecycle.ignore_changes).await?;
            if forced.is_none() && update.replace.is_empty() {
                // Sharing one value halves what a large unchanged stack holds in memory.
                return Ok(if is_same(existing, &update.planned) {
                    Change { after: existing.value.clone(), ..change }
                } else {
                    Change { action: Action::Update, after: update.planned.value, ..change }
                });
            }
            let is_requested = matches!(forced, Some(Forced::Requested));
            change.reason =
                Some(if is_requested { Reason::Requested } else { Reason::CannotUpdate });
            change.details_mut().replace_paths = update.replace;
            nothing.remote.private = update.planned.remote.private;
        }
    }

    change.after =
        propose(client, permit, config, &nothing, &lifecycle.ignore_changes).await?.planned.value;
    let create_first = planning.runtime.analysis.dependencies.of_block[block].create_first;
    change.action = match prior {
        None => Action::Create,
        Some(_) if lifecycle.forget => Action::ForgetThenCreate,
        Some(_) if create_first.is_some() => Action::CreateThenDelete,
        Some(_) => Action::DeleteThenCreate,
    };
    if let Some(Forced::Triggered(trigger)) = forced {
        change.reason = Some(Reason::Triggered);
        change.details_mut().cause = Some(trigger.clone());
    }
    Ok(change)
}

fn is_same(existing: &Existing, planned: &Existing) -> bool {
    planned.remote.value.equals(&existing.remote.value) == Some(true)
        && planned.value.marked_paths(Marks::SENSITIVE)
            == existing.value.marked_paths(Marks::SENSITIVE)
}

/// Gives a change, and its prior object, the dependencies and the create-first flag of their block.
fn add_order(
    planning: &Planning,
    block: BlockId,
    stored: Option<&Arc<Object>>,
    change: &mut Change,
) {
    let analysis = &planning.runtime.analysis;
    let configured: &Dependent = &analysis.dependencies.of_block[block];
    Arc::make_mut(&mut change.common).dependencies = Arc::clone(&configured.dependencies);
    change.create_first = configured.create_first.is_some();
    if let Some(from) = configured.create_first
        && from != block
        && change.action == Action::CreateThenDelete
    {
        change.details_mut().create_first_from = Some(analysis.catalog.blocks[from].addr.clone());
    }
    if let Some(object) = &mut change.object {
        // An object that has just been imported has no history to add to.
        add_configured_order(
            object,
            configured,
            if stored.is_some() { planning.refresh } else { Refresh::Skip },
        );
        if change.action == Action::NoOp && object.dependencies != configured.dependencies {
            Arc::make_mut(object).dependencies = Arc::clone(&configured.dependencies);
        }
    }
}
