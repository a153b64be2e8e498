//! Reads one object with the backend's identity and settings, for modules that are kept in S3.

use super::bucket::S3Bucket;
use crate::backend::aws::Account;
use crate::backend::objects::{Bucket, Role};
use crate::backend::{Backends, Settings};
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
use crate::state::blocking;
use crate::value::Value;
use bytes::Bytes;
use std::sync::Arc;

/// `None` if there is no such object. The settings are those of the backend that say how to reach a
/// bucket, and as whom.
#[allow(dead_code)] // INSTALL
pub(crate) async fn read_s3_object(
    settings: Value,
    key: &str,
    backends: &Backends,
    process: StartRequest,
) -> Result<Option<Bytes>, Diagnostic> {
    let surroundings = backends.surroundings(process);
    let configure = move || -> Result<S3Bucket, Diagnostic> {
        let mut settings = Settings::new("S3".into(), &settings, &surroundings)?;
        let account = Arc::new(Account::new(&mut settings)?);
        let bucket = S3Bucket::new(&mut settings, account)?;
        settings.finish()?;
        Ok(bucket)
    };
    let bucket: &dyn Bucket = &blocking(configure).await?;
    match bucket.read(key, Role::State(None)).await {
        Ok(found) => Ok(found.map(|found| found.bytes)),
        Err(error) => {
            Err(Code::Download.error("Cannot read from S3").with_detail(format!("In S3, {error}.")))
        }
    }
}
