//! A container of blobs. A blob's version is its ETag.

use super::access::Access;
use crate::backend::Settings;
use crate::backend::objects::{Bucket, Holder, Object, Put, Role, Version};
use crate::backend::web::{Request, Response};
use crate::diag::Diagnostic;
use crate::state::{LockInfo, StoreCall, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use serde::Deserialize;

const API_VERSION: &str = "2023-11-03";
const METADATA: &str = "x-ms-meta-";
/// The header of the metadata that holds the lock's note, in base64.
pub(super) const LOCK_NOTE: &str = "x-ms-meta-terraformlockid";
pub(super) const LEASE_ID: &str = "x-ms-lease-id";

pub(super) struct Container {
    access: Access,
    name: String,
    takes_snapshots: bool,
}

/// What a blob has besides its content.
pub(super) struct Properties {
    /// As headers. Writing a blob drops any that are not sent again.
    pub metadata: Vec<(String, String)>,
    pub is_leased: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blobs {
    #[serde(default)]
    blob: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    name: String,
}

impl Properties {
    /// The id of the lease is that of the note.
    pub fn holder(&self) -> Option<Holder> {
        if !self.is_leased {
            return None;
        }
        let note = self.metadata.iter().find(|(name, _)| name == LOCK_NOTE);
        let note = note.and_then(|(_, note)| BASE64_STANDARD.decode(note).ok());
        let mut holder = Holder::new(&note.unwrap_or_default(), String::new());
        holder.receipt = holder.note.id().to_owned();
        Some(holder)
    }
}

impl Container {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let name = settings.required("container_name", &[])?;
        let is_plain =
            name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        if !is_plain || !(3..=63).contains(&name.len()) {
            return Err(settings
                .invalid("container_name", "must be 3 to 63 small letters, digits and hyphens"));
        }
        let takes_snapshots = settings.flag("snapshot", &["ARM_SNAPSHOT"])?;
        Ok(Self { access: Access::new(settings)?, name, takes_snapshots })
    }

    async fn container(&self, method: Method) -> Result<Request, StoreError> {
        let Access { account, cloud, web, .. } = &self.access;
        let domain = &cloud.addresses(web).await?.storage_domain;
        let url = format!("https://{account}.blob.{domain}/{}", self.name);
        Ok(Request::new(method, url).header("x-ms-version", API_VERSION))
    }

    pub async fn blob(&self, method: Method, key: &str) -> Result<Request, StoreError> {
        Ok(self.container(method).await?.path(key))
    }

    pub async fn send(&self, request: Request) -> Result<Response, StoreError> {
        self.access.web.send(request, &self.access).await
    }

    /// `None` if there is no such blob.
    pub async fn properties(&self, key: &str) -> Result<Option<Properties>, StoreError> {
        let response = self.send(self.blob(Method::HEAD, key).await?).await?;
        if is_missing_blob(&response) {
            return Ok(None);
        }
        let response = response.accepted()?;
        let mut metadata = Vec::new();
        for (name, value) in response.0.headers() {
            if name.as_str().starts_with(METADATA)
                && let Ok(value) = value.to_str()
            {
                metadata.push((name.to_string(), value.to_owned()));
            }
        }
        Ok(Some(Properties {
            metadata,
            is_leased: response.header("x-ms-lease-status") == Some("locked"),
        }))
    }

    /// Adds what a write of the state needs: the lease, and the metadata that it would otherwise drop.
    async fn for_state(
        &self,
        request: Request,
        key: &str,
        lock: Option<&LockInfo>,
    ) -> Result<Request, StoreError> {
        let Some(properties) = self.properties(key).await? else { return Ok(request) };
        if self.takes_snapshots {
            let snapshot = self.blob(Method::PUT, key).await?.query("comp", "snapshot");
            self.send(snapshot).await?.accepted()?;
        }
        let request = request.headers(&properties.metadata);
        Ok(match lock {
            Some(lock) => request.header(LEASE_ID, lock.id()),
            None => request,
        })
    }
}

fn is_missing_blob(response: &Response) -> bool {
    response.status() == StatusCode::NOT_FOUND && response.code() != "ContainerNotFound"
}

fn version(response: &Response) -> Result<Version, StoreError> {
    let tag = response.header("etag").map(|tag| Version(tag.to_owned()));
    tag.ok_or_else(|| StoreError::failed("the server gave no ETag, which conditional writes need"))
}

impl Bucket for Container {
    fn url(&self, key: &str) -> String {
        format!("{}.blob.{}/{}/{key}", self.access.account, self.access.cloud.name, self.name)
    }

    fn get<'a>(&'a self, key: &'a str, _: Role<'a>) -> StoreCall<'a, Option<Object>> {
        Box::pin(async move {
            let response = self.send(self.blob(Method::GET, key).await?).await?;
            if is_missing_blob(&response) {
                return Ok(None);
            }
            let response = response.accepted()?;
            Ok(Some(Object { version: version(&response)?, bytes: response.0.into_body() }))
        })
    }

    fn put<'a>(&'a self, put: Put<'a>) -> StoreCall<'a, Option<Version>> {
        Box::pin(async move {
            let request =
                self.blob(Method::PUT, put.key).await?.header("x-ms-blob-type", "BlockBlob");
            let mut request = match put.expected {
                None => request.header("if-none-match", "*"),
                Some(Version(tag)) => request.header("if-match", tag),
            };
            if let Role::State(lock) = put.role {
                request = self.for_state(request, put.key, lock).await?;
            }
            let response = self.send(request.body("application/json", put.bytes.clone())).await?;
            // A lease that is in the way has the same statuses, and is reported as it is.
            if ["ConditionNotMet", "BlobAlreadyExists", "BlobNotFound"]
                .contains(&response.code().as_str())
            {
                return Ok(None);
            }
            version(&response.accepted()?).map(Some)
        })
    }

    /// Only the state has a lease, and it is deleted only by the one who holds that.
    fn delete<'a>(&'a self, key: &'a str, _: Option<&'a Version>) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let Some(properties) = self.properties(key).await? else { return Ok(()) };
            let mut request =
                self.blob(Method::DELETE, key).await?.header("x-ms-delete-snapshots", "include");
            if let Some(holder) = properties.holder() {
                request = request.header(LEASE_ID, holder.receipt);
            }
            let response = self.send(request).await?;
            if is_missing_blob(&response) { Ok(()) } else { response.accepted().map(drop) }
        })
    }

    fn list<'a>(&'a self, prefix: &'a str) -> StoreCall<'a, Vec<String>> {
        Box::pin(async move {
            let first = self
                .container(Method::GET)
                .await?
                .query("restype", "container")
                .query("comp", "list");
            let first = first.query("prefix", prefix);
            let mut request = first.clone();
            let mut keys = Vec::new();
            loop {
                let page: Listing = self.send(request).await?.accepted()?.xml()?;
                keys.extend(page.blobs.blob.into_iter().map(|listed| listed.name));
                match page.next_marker {
                    Some(marker) if !marker.is_empty() => {
                        request = first.clone().query("marker", &marker)
                    }
                    _ => return Ok(keys),
                }
            }
        })
    }

    fn impossible_version(&self) -> Version {
        Version("\"0x1\"".into())
    }
}
