//! Bringing a stored object up to date: to today's schema, and then to what its provider finds.

use super::planning::Planning;
use crate::addr::InstanceAddr;
use crate::analysis::{Dependent, union};
use crate::changes::{Action, Change, Common};
use crate::diag::{Code, Diagnostics};
use crate::exec::Permit;
use crate::plan::stored::Refresh;
use crate::provider::{MoveRequest, RemoteObject, UpgradeRequest};
use crate::runtime::{Activity, Existing, ObjectClient, checked, read};
use crate::schema::Violation;
use crate::state::Object;
use crate::value::{Marks, Type, Value};
use std::sync::Arc;

/// An object as it is now, in all its forms.
pub(super) struct Refreshed {
    pub existing: Existing,
    pub object: Arc<Object>,
}

/// The object as it now is, unless it is gone, and how that differs from what was stored.
pub(super) async fn refresh(
    planning: &Planning,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    stored: &Arc<Object>,
) -> Result<(Option<Refreshed>, Option<Box<Change>>), Diagnostics> {
    let is_read = match planning.refresh {
        Refresh::Read => true,
        // Only a read can settle what a crash has left pending.
        Refresh::Minimal => planning.stored.is_pending(client.addr),
        Refresh::Skip => false,
    };
    bring_up_to_date(planning, client, permit, stored, is_read).await
}

/// The same, where the caller says whether the object is read.
pub(super) async fn bring_up_to_date(
    planning: &Planning,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    stored: &Arc<Object>,
    is_read: bool,
) -> Result<(Option<Refreshed>, Option<Box<Change>>), Diagnostics> {
    let origin = planning.stored.origins.get(client.addr.instance());
    let retyped_from = origin.filter(|origin| origin.type_name() != &*client.kind.name);
    let as_stored = if retyped_from.is_none() { decode_current(client, stored) } else { None };
    let needs_no_upgrade = as_stored.is_some();
    let remote = match as_stored {
        Some(value) => Existing::stored(stored, value).remote,
        None => Box::pin(upgrade(client, permit, stored, retyped_from)).await?,
    };
    let before =
        checked(client, remote, &stored.attachments.sensitive_paths)?.ok_or_else(|| {
            client.invalid_object(&Violation::new("it made nothing of the stored object"))
        })?;

    let now = if is_read && !planning.earlier.has_made(client.addr) {
        read(client, permit, &before, Activity::Refresh).await?
    } else {
        Some(before.clone())
    };
    let Some(existing) = now else {
        return Ok((
            None,
            Some(drift(client, origin, Action::Delete, &before.value, client.null())),
        ));
    };
    let mut drifted = None;
    if existing.remote.value != before.remote.value {
        drifted =
            Some(drift(client, origin, Action::Update, &before.value, existing.value.clone()));
    }
    let is_same = needs_no_upgrade
        && drifted.is_none()
        && stored.provider == client.client.addr
        && stored.attachments.private == existing.remote.private
        && stored.attachments.identity == existing.remote.identity
        && *stored.attachments.sensitive_paths == *existing.value.marked_paths(Marks::SENSITIVE);
    let object = if is_same {
        Arc::clone(stored)
    } else {
        Arc::new(stored.refreshed(client.encode(&existing)?))
    };
    Ok((Some(Refreshed { existing, object }), drifted))
}

/// A change that does nothing, to fill in.
pub(super) fn no_change(client: ObjectClient<'_>, before: Value, after: Value) -> Change {
    Change {
        addr: client.addr.clone(),
        action: Action::NoOp,
        reason: None,
        before: if before.is_null() { None } else { Some(Box::new(before)) },
        after,
        common: Arc::new(Common {
            provider: client.client.addr.clone(),
            schema: Arc::clone(&client.kind.schema),
            dependencies: Arc::default(),
        }),
        object: None,
        create_first: false,
        is_validated: false,
        details: None,
    }
}

pub(super) fn drift(
    client: ObjectClient<'_>,
    origin: Option<&InstanceAddr>,
    action: Action,
    before: &Value,
    after: Value,
) -> Box<Change> {
    let mut drift = Change { action, ..no_change(client, before.clone(), after) };
    drift.details_mut().previous = origin.cloned();
    Box::new(drift)
}

/// An object that today's schema would write in just the same way has nothing to upgrade. Values of no
/// fixed type are the exception: plugins use the call to retype them.
fn decode_current(client: ObjectClient<'_>, stored: &Object) -> Option<Value> {
    let schema = &client.kind.schema;
    if stored.schema_version != schema.version {
        return None;
    }
    let value = Value::parse_json(&stored.attributes, schema.ty()).ok()?;
    if client.client.addr.source().is_builtin() {
        return Some(value);
    }
    let mut rewritten = String::with_capacity(stored.attributes.len());
    schema.normalize_blocks(&value).write_json(schema.ty(), &mut rewritten).ok()?;
    (rewritten == *stored.attributes && !schema.ty().has_dynamic()).then_some(value)
}

/// Has the provider bring a stored object to today's schema, or over from the type that it is moved from.
async fn upgrade(
    client: ObjectClient<'_>,
    permit: &Permit,
    stored: &Object,
    retyped_from: Option<&InstanceAddr>,
) -> Result<RemoteObject, Diagnostics> {
    let resource = Arc::clone(client.kind);
    let schema = &client.kind.schema;
    let version = stored.schema_version;
    let secrets = stored.attributes().unwrap_or_else(|_| Value::null(Type::Dynamic));
    if let Some(origin) = retyped_from {
        let request = MoveRequest {
            resource,
            from_provider: stored.provider.source().clone(),
            from_type: origin.type_name().into(),
            version,
            json: Arc::from(&*stored.attributes),
            private: stored.attachments.private.clone(),
        };
        return client
            .call(permit, "move", &secrets, |provider| provider.move_object(request))
            .await;
    }
    if version > schema.version {
        let detail = format!(
            "It was stored with schema version {version}, but the provider has only {}.",
            schema.version
        );
        let error =
            Code::StateUnreadable.error("Resource instance managed by newer provider version");
        return Err(client.locate(error.with_detail(detail), &secrets).into());
    }
    let json = if version == schema.version {
        schema.strip_removed(&stored.attributes).into()
    } else {
        Arc::from(&*stored.attributes)
    };
    let request = UpgradeRequest { resource, version, json };
    let value =
        client.call(permit, "upgrade", &secrets, |provider| provider.upgrade(request)).await?;
    Ok(Existing::stored(stored, value).remote)
}

/// Gives a stored object its block's create-first flag; and after a refresh its block's dependencies, as
/// well as its own.
pub(super) fn add_configured_order(object: &mut Arc<Object>, block: &Dependent, refresh: Refresh) {
    let dependencies = match refresh {
        Refresh::Read | Refresh::Minimal => union(&object.dependencies, &block.dependencies),
        Refresh::Skip => Arc::clone(&object.dependencies),
    };
    let create_first = block.create_first.is_some();
    if object.create_before_destroy != create_first
        || dependencies.len() != object.dependencies.len()
    {
        let object = Arc::make_mut(object);
        object.create_before_destroy = create_first;
        object.dependencies = dependencies;
    }
}
