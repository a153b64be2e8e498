//! OpenTofu's lock: a lease with no end on the state's blob, and a note in its metadata.

use super::container::{Container, LEASE_ID, LOCK_NOTE};
use crate::backend::objects::{Bucket, Holder, Lock, Put, Role};
use crate::backend::web::Request;
use crate::state::{LockInfo, StoreCall, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, StatusCode};
use std::sync::Arc;

pub(super) struct Lease {
    pub container: Arc<Container>,
    pub key: String,
}

impl Lease {
    async fn request(&self, action: &str) -> Result<Request, StoreError> {
        let request = self.container.blob(Method::PUT, &self.key).await?;
        Ok(request.query("comp", "lease").header("x-ms-lease-action", action))
    }

    async fn take(&self, note: &LockInfo) -> Result<bool, StoreError> {
        if self.container.properties(&self.key).await?.is_none() {
            // Only a blob can be leased, and an empty one is an empty state. A rival may make and lease it first.
            let put =
                Put { key: &self.key, role: Role::Lock, bytes: &Bytes::new(), expected: None };
            if let Err(error) = self.container.put(put).await
                && self.container.properties(&self.key).await?.is_none()
            {
                return Err(error);
            }
        }
        let request = self
            .request("acquire")
            .await?
            .header("x-ms-lease-duration", "-1")
            .header("x-ms-proposed-lease-id", note.id());
        let response = self.container.send(request).await?;
        if response.status() == StatusCode::CONFLICT {
            return Ok(false);
        }
        response.accepted()?;
        let text = BASE64_STANDARD.encode(note.to_json(&self.container.url(&self.key)));
        if let Err(error) = self.set_note(note.id(), Some(text)).await {
            _ = self.end(note.id()).await;
            return Err(error);
        }
        Ok(true)
    }

    async fn set_note(&self, lease_id: &str, note: Option<String>) -> Result<(), StoreError> {
        let properties = self.container.properties(&self.key).await?;
        let mut metadata = properties.map(|properties| properties.metadata).unwrap_or_default();
        metadata.retain(|(name, _)| name != LOCK_NOTE);
        metadata.extend(note.map(|note| (LOCK_NOTE.to_owned(), note)));
        let request = self.container.blob(Method::PUT, &self.key).await?.query("comp", "metadata");
        let request = request.header(LEASE_ID, lease_id).headers(&metadata);
        self.container.send(request).await?.accepted().map(drop)
    }

    async fn end(&self, lease_id: &str) -> Result<(), StoreError> {
        let request = self.request("release").await?.header(LEASE_ID, lease_id);
        let response = self.container.send(request).await?;
        // A conflict means that the lease is no longer this one, as after a release whose answer was lost.
        if response.status() == StatusCode::CONFLICT {
            Ok(())
        } else {
            response.accepted().map(drop)
        }
    }

    async fn give_up(&self, holder: &Holder) -> Result<(), StoreError> {
        if holder.receipt.is_empty() {
            // Its holder died between the lease and the note, so nobody knows its id.
            let request = self.request("break").await?.header("x-ms-lease-break-period", "0");
            return self.container.send(request).await?.accepted().map(drop);
        }
        self.set_note(&holder.receipt, None).await?;
        self.end(&holder.receipt).await
    }

    fn failed(&self, action: &str) -> impl FnOnce(StoreError) -> StoreError {
        let action = format!("{action} the lease on {}", self.container.url(&self.key));
        move |error| error.during(action)
    }
}

impl Lock for Lease {
    fn acquire<'a>(&'a self, note: &'a LockInfo) -> StoreCall<'a, bool> {
        Box::pin(async move { self.take(note).await.map_err(self.failed("taking")) })
    }

    fn holder(&self) -> StoreCall<'_, Option<Holder>> {
        Box::pin(async move {
            let properties =
                self.container.properties(&self.key).await.map_err(self.failed("reading"))?;
            Ok(properties.and_then(|properties| properties.holder()))
        })
    }

    fn release<'a>(&'a self, holder: &'a Holder) -> StoreCall<'a, ()> {
        Box::pin(async move { self.give_up(holder).await.map_err(self.failed("releasing")) })
    }
}
