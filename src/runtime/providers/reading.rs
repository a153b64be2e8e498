//! Asking a provider what has become of an object, and holding its answer to the protocol.

use super::object_client::ObjectClient;
use crate::diag::{Diagnostic, Diagnostics};
use crate::exec::Permit;
use crate::provider::{ReadRequest, RemoteObject};
use crate::runtime::event::Activity;
use crate::runtime::objects::Existing;
use crate::schema::Violation;
use crate::value::{Marks, Path};
use std::sync::Arc;

/// `None` if the object is gone.
pub(crate) async fn read(
    client: ObjectClient<'_>,
    permit: &mut Permit,
    prior: &Existing,
    activity: Activity,
) -> Result<Option<Existing>, Diagnostics> {
    let begun = client.client.policy.reporter.begin(client.addr, activity);
    let secrets = [&prior.value];
    let reading = client.call_with_retries(permit, activity, &secrets, |provider| {
        provider
            .read(ReadRequest { resource: Arc::clone(client.kind), prior: prior.remote.clone() })
    });
    let read = reading.await;
    begun.end(&read, Some(&prior.value));
    Ok(checked(client, read?, &prior.value.marked_paths(Marks::SENSITIVE))?)
}

/// Checks, tidies and marks an object that a provider gave. `None` if it gave null.
pub(crate) fn checked(
    client: ObjectClient<'_>,
    mut remote: RemoteObject,
    sensitive: &[Path],
) -> Result<Option<Existing>, Diagnostic> {
    let schema = &client.kind.schema;
    if remote.value.is_null() {
        return Ok(None);
    }
    schema.check_type(&remote.value).map_err(|violation| client.invalid_object(&violation))?;
    remote.value = schema.without_write_only(&schema.normalize_blocks(&remote.value));
    if !remote.value.is_wholly_known() {
        return Err(
            client.invalid_object(&Violation::new("an existing object has an unknown value"))
        );
    }
    let value = schema.mark_sensitive(&remote.value.marked_at(sensitive, Marks::SENSITIVE));
    Ok(Some(Existing { remote, value }))
}
