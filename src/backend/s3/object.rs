//! Reads one object with the backend's identity and settings, for modules that are kept in S3.

use super::bucket::S3Bucket;
use crate::backend::aws::Account;
use crate::backend::{Backends, Settings};
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
use crate::state::{StoreError, blocking};
use crate::value::Value;
use bytes::Bytes;
use http::Method;
use std::sync::Arc;

/// The whole object is held in memory.
const LARGEST_OBJECT: usize = 256 << 20;

/// The settings are those of the backend that say how to reach a bucket, and as whom. With no `version`
/// it is the latest.
pub(crate) async fn read_s3_object(
    settings: Value,
    key: &str,
    version: Option<&str>,
    backends: &Backends,
    process: StartRequest,
) -> Result<Bytes, Diagnostic> {
    let surroundings = backends.surroundings(process);
    let configure = move || -> Result<S3Bucket, Diagnostic> {
        let mut settings = Settings::new("S3".into(), &settings, &surroundings)?;
        let account = Arc::new(Account::new(&mut settings)?);
        let bucket = S3Bucket::new(&mut settings, account)?;
        settings.finish()?;
        Ok(bucket)
    };
    let bucket = blocking(configure).await.map_err(|error| error.with_code(Code::Download))?;
    read(&bucket, key, version).await.map_err(|error| {
        Code::Download.error(format!("Cannot read {}: {error}", bucket.identity(key)))
    })
}

async fn read(bucket: &S3Bucket, key: &str, version: Option<&str>) -> Result<Bytes, StoreError> {
    let mut request = bucket.request(Method::GET, key).largest_answer(LARGEST_OBJECT);
    if let Some(version) = version {
        request = request.query("versionId", version);
    }
    Ok(bucket.send(request).await?.accepted()?.0.into_body())
}
