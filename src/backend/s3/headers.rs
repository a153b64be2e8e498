//! The settings that become headers: encryption, the ACL, tags and checksums.

use crate::backend::Settings;
use crate::backend::objects::Role;
use crate::backend::web::{Request, md5_base64};
use crate::diag::Diagnostic;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};

const ENCRYPTION: &str = "x-amz-server-side-encryption";

pub(super) struct Headers {
    /// A customer's key, which reads need as well as writes.
    customer_key: Vec<(String, String)>,
    for_writes: Vec<(String, String)>,
    state_tags: String,
    lock_tags: String,
    skips_checksum: bool,
}

impl Headers {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let mut headers = Self {
            customer_key: Vec::new(),
            for_writes: Vec::new(),
            state_tags: Request::encode(&settings.map("state_tags")?),
            lock_tags: Request::encode(&settings.map("lock_tags")?),
            skips_checksum: settings.flag("skip_s3_checksum", &[])?,
        };
        if let Some(acl) = settings.string("acl", &[])? {
            headers.for_writes.push(("x-amz-acl".into(), acl));
        }
        let kms_key = settings.string("kms_key_id", &[])?;
        let customer_key = settings.string("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"])?;
        if kms_key.is_some() && customer_key.is_some() {
            return Err(settings.invalid("kms_key_id", "cannot be given beside a customer's key"));
        }
        // As in OpenTofu, neither key is used without this.
        if !settings.flag("encrypt", &[])? {
            return Ok(headers);
        }
        if let Some(key) = customer_key {
            let Ok(Ok(bytes)) = BASE64_STANDARD.decode(&key).map(<[u8; 32]>::try_from) else {
                return Err(settings.invalid("sse_customer_key", "must be 32 bytes in base64"));
            };
            headers.customer_key = vec![
                (format!("{ENCRYPTION}-customer-algorithm"), "AES256".into()),
                (format!("{ENCRYPTION}-customer-key-md5"), md5_base64(&bytes)),
                (format!("{ENCRYPTION}-customer-key"), key),
            ];
        } else if let Some(key) = kms_key {
            headers.for_writes.push((ENCRYPTION.into(), "aws:kms".into()));
            headers.for_writes.push((format!("{ENCRYPTION}-aws-kms-key-id"), key));
        } else {
            headers.for_writes.push((ENCRYPTION.into(), "AES256".into()));
        }
        Ok(headers)
    }

    pub fn for_read(&self, request: Request) -> Request {
        request.headers(&self.customer_key)
    }

    pub fn for_write(&self, request: Request, role: Role<'_>, bytes: &[u8]) -> Request {
        let mut request = request.headers(&self.customer_key).headers(&self.for_writes);
        let tags = match role {
            Role::State(_) | Role::Journal => &self.state_tags,
            Role::Lock => &self.lock_tags,
        };
        if !tags.is_empty() {
            request = request.header("x-amz-tagging", tags);
        }
        // A bucket with Object Lock takes no write without one.
        if !self.skips_checksum {
            request = request
                .header("x-amz-sdk-checksum-algorithm", "SHA256")
                .header("x-amz-checksum-sha256", BASE64_STANDARD.encode(digest(&SHA256, bytes)));
        }
        request
    }
}
