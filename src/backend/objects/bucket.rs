//! The four things that we ask of a bucket.

use crate::state::{Backoff, LockInfo, StoreCall, StoreError};
use bytes::Bytes;
use std::time::Duration;

/// How often a write is made that is refused although its condition holds.
const ATTEMPTS: usize = 6;

/// Names one version of an object's content: an ETag, or a generation.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::backend) struct Version(pub String);

pub(in crate::backend) struct Object {
    pub bytes: Bytes,
    pub version: Version,
}

/// What an object is for, which decides its tags, its key of encryption and its lease.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "each backend, which has a feature of its own, uses some of it")]
pub(in crate::backend) enum Role<'a> {
    /// With the lock that the writer holds.
    State(Option<&'a LockInfo>),
    Journal,
    Lock,
}

/// A write that must happen only over the version `expected`, or with `None` only where there is nothing.
#[derive(Clone, Copy)]
pub(in crate::backend) struct Put<'a> {
    pub key: &'a str,
    pub role: Role<'a>,
    pub bytes: &'a Bytes,
    pub expected: Option<&'a Version>,
}

/// Callers use the methods of `dyn Bucket`, whose errors name the object.
pub(in crate::backend) trait Bucket: Send + Sync {
    /// Names an object in messages.
    fn url(&self, key: &str) -> String;

    /// `None` if there is no such object. A missing bucket is an error, and must not pass for an empty state.
    fn get<'a>(&'a self, key: &'a str, role: Role<'a>) -> StoreCall<'a, Option<Object>>;

    /// `None` if the server says that the condition does not hold.
    fn put<'a>(&'a self, put: Put<'a>) -> StoreCall<'a, Option<Version>>;

    /// Succeeds if there is no such object. Where the server can, it deletes only that version.
    fn delete<'a>(&'a self, key: &'a str, only: Option<&'a Version>) -> StoreCall<'a, ()>;

    /// The keys that begin with a prefix.
    fn list<'a>(&'a self, prefix: &'a str) -> StoreCall<'a, Vec<String>>;

    /// A version in the server's own form that no object has.
    fn impossible_version(&self) -> Version;

    /// The server refused a write over the version that it holds. The next may put the condition otherwise.
    fn rephrase_conditions(&self) {}
}

impl dyn Bucket {
    pub async fn read(&self, key: &str, role: Role<'_>) -> Result<Option<Object>, StoreError> {
        self.get(key, role)
            .await
            .map_err(|error| error.during(format!("reading {}", self.url(key))))
    }

    async fn write_once(&self, put: Put<'_>) -> Result<Option<Version>, StoreError> {
        self.put(put).await.map_err(|error| error.during(format!("writing {}", self.url(put.key))))
    }

    /// The new version, or `Err` with what is there instead of the expected one.
    ///
    /// A refusal alone proves nothing. It may be of a repeat of a write whose answer was lost, or mean
    /// only that another request was under way. So the object is read to find out.
    pub async fn write(&self, put: Put<'_>) -> Result<Result<Version, Option<Object>>, StoreError> {
        let mut backoff = Backoff::new(Duration::MAX);
        for _ in 0..ATTEMPTS {
            if let Some(version) = self.write_once(put).await? {
                return Ok(Ok(version));
            }
            match self.read(put.key, put.role).await? {
                Some(found) if found.bytes == put.bytes => return Ok(Ok(found.version)),
                Some(found) if Some(&found.version) == put.expected => self.rephrase_conditions(),
                None if put.expected.is_none() => {}
                found => return Ok(Err(found)),
            }
            backoff.wait().await;
        }
        Err(StoreError::unavailable(format!(
            "the server keeps refusing a conditional write of {}, although nobody else has changed it",
            self.url(put.key)
        )))
    }

    /// Writes an object's own content again, on a condition that does not hold. A server that lets that
    /// through would let two runs overwrite each other.
    pub async fn check_refuses(&self, put: Put<'_>) -> Result<(), StoreError> {
        match self.write_once(put).await? {
            None => Ok(()),
            Some(_) => Err(StoreError::failed(format!(
                "the server ignores conditional writes, as it did for {}, so it cannot keep runs apart",
                self.url(put.key)
            ))),
        }
    }

    pub async fn remove(&self, key: &str, only: Option<&Version>) -> Result<(), StoreError> {
        let removed = self.delete(key, only).await;
        removed.map_err(|error| error.during(format!("deleting {}", self.url(key))))
    }

    /// Without the right to list there seem to be none, as in OpenTofu.
    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        match self.list(prefix).await {
            Err(error) if error.is_denied() => Ok(Vec::new()),
            keys => keys.map_err(|error| error.during(format!("listing {}", self.url(prefix)))),
        }
    }
}
