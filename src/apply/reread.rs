//! Reading an object again, where an earlier apply of the plan did not learn what became of it.

use super::applying::Applying;
use super::earlier::not_as_left;
use super::final_plan::Prior;
use crate::diag::Diagnostics;
use crate::exec::Permit;
use crate::runtime::{Activity, Existing, ObjectClient, read};
use crate::state::{Operation, Record};
use std::sync::Arc;

/// Reads an object and stores what is found. `None` if it is gone, which is left to the caller to store.
pub(super) async fn read_again(
    applying: &Applying,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    prior: &Prior,
) -> Result<Option<Arc<Prior>>, Diagnostics> {
    let before = Existing::stored(&prior.object, prior.value.clone());
    let Some(found) = read(client, permit, &before, Activity::Refresh).await? else {
        return Ok(None);
    };
    let object = Arc::new(prior.object.refreshed(client.encode(&found)?));
    let addr = client.addr.clone();
    applying.ledger.record(Record::Outcome { addr, object: Some(Arc::clone(&object)) });
    Ok(Some(Arc::new(Prior { addr: prior.addr.clone(), object, value: found.value })))
}

/// The object that an update starts from, once any earlier call to update it has been looked into.
pub(super) async fn before_update(
    applying: &Applying,
    client: ObjectClient<'_>,
    permit: &mut Permit,
    prior: Arc<Prior>,
) -> Result<Arc<Prior>, Diagnostics> {
    let Some(call) = applying.earlier.unanswered(Operation::Update, client.addr) else {
        return Ok(prior);
    };
    let found = read_again(applying, client, permit, &prior).await?;
    let found = found.ok_or_else(|| not_as_left(client.addr))?;
    applying.ledger.settle(call);
    Ok(found)
}
