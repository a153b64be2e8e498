//! Planning to give up an object, by deleting or forgetting it.

use super::orphan::Orphan;
use super::planning::Planning;
use super::refresh::{Refreshed, no_change};
use crate::changes::{Action, Change};
use crate::diag::Diagnostics;
use crate::exec::Permit;
use crate::provider::Private;
use crate::runtime::{Existing, ObjectClient};
use crate::schema::Violation;
use std::sync::Arc;

/// The change of an object that no instance wants. `action` is `Delete` or `Forget`.
pub(super) async fn plan_removal(
    planning: &Planning,
    orphan: &Orphan,
    permit: &mut Permit,
    action: Action,
    Refreshed { existing, object }: &Refreshed,
) -> Result<Change, Diagnostics> {
    let client = orphan.object_client(planning);
    let mut change = Change {
        action,
        object: Some(Arc::clone(object)),
        create_first: object.create_before_destroy || client.addr.deposed.is_some(),
        ..no_change(client, existing.value.clone(), client.null())
    };
    finish_change(planning, client, permit, existing, &mut change).await?;
    Ok(change)
}

/// What every change of an existing object needs: its move, and the plan of a delete.
pub(super) async fn finish_change(
    planning: &Planning,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    existing: &Existing,
    change: &mut Change,
) -> Result<(), Diagnostics> {
    if let Some(origin) = planning.stored.origins.get(client.addr.instance()) {
        change.details_mut().previous = Some(origin.clone());
    }
    if !change.action.deletes() {
        return Ok(());
    }
    let private = if change.action == Action::Delete && client.client.schema.plans_deletes {
        Box::pin(plan_delete(client, permit, existing)).await?
    } else {
        existing.remote.private.clone()
    };
    if private.is_some() {
        change.details_mut().delete_private = private;
    }
    Ok(())
}

async fn plan_delete(
    client: ObjectClient<'_>,
    permit: &mut Permit,
    existing: &Existing,
) -> Result<Private, Diagnostics> {
    let planned = client.plan(permit, existing, &client.null(), client.null()).await?.object;
    if !planned.value.is_null() {
        return Err(client
            .invalid_object(&Violation::new("it planned an object where a delete was asked for"))
            .into());
    }
    Ok(planned.private)
}
