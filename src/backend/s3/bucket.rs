//! A bucket in S3, or on a server that speaks its protocol.

use super::headers::Headers;
use crate::backend::Settings;
use crate::backend::aws::{Account, Service, is_label};
use crate::backend::objects::{Bucket, Object, Put, Role, Version};
use crate::backend::web::{Request, Response, parse_url};
use crate::diag::Diagnostic;
use crate::state::{StoreCall, StoreError};
use http::{Method, StatusCode};
use serde::Deserialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) struct S3Bucket {
    pub name: String,
    account: Arc<Account>,
    /// Has the bucket's name in its host or in its path.
    base_url: String,
    headers: Headers,
    /// Some servers never match an ETag that is in quotes, as the standard has it.
    drops_quotes: AtomicBool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Listed>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
}

impl S3Bucket {
    pub fn new(settings: &mut Settings<'_>, account: Arc<Account>) -> Result<Self, Diagnostic> {
        let name = settings.required("bucket", &[])?;
        if !is_label(&name) {
            return Err(settings.invalid("bucket", "is not the name of a bucket"));
        }
        let wants_path =
            settings.flag("use_path_style", &[])? | settings.flag("force_path_style", &[])?;
        let endpoint = account.url(Service::S3);
        let fits_host =
            name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        let has_domain = parse_url(&endpoint).is_some_and(|url| url.domain().is_some());
        let base_url = if fits_host && has_domain && !wants_path {
            endpoint.replacen("://", &format!("://{name}."), 1)
        } else {
            format!("{endpoint}/{name}")
        };
        let headers = Headers::new(settings)?;
        Ok(Self { name, account, base_url, headers, drops_quotes: AtomicBool::new(false) })
    }

    /// Amazon's buckets have names of their own the world over. Another server's do not.
    pub fn identity(&self, key: &str) -> String {
        match self.account.custom_url(Service::S3) {
            Some(server) => format!("{} at {server}", self.url(key)),
            None => self.url(key),
        }
    }

    pub fn request(&self, method: Method, key: &str) -> Request {
        Request::new(method, &self.base_url).path(key)
    }

    pub async fn send(&self, request: Request) -> Result<Response, StoreError> {
        self.account.send(Service::S3, request).await
    }
}

fn is_missing_key(response: &Response) -> bool {
    response.status() == StatusCode::NOT_FOUND && response.code() != "NoSuchBucket"
}

fn version(response: &Response) -> Result<Version, StoreError> {
    // A proxy that compresses the content marks its ETag as weak.
    let tag = response.header("etag").map(|tag| Version(tag.trim_start_matches("W/").to_owned()));
    tag.ok_or_else(|| StoreError::failed("the server gave no ETag, which conditional writes need"))
}

impl Bucket for S3Bucket {
    fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    fn get<'a>(&'a self, key: &'a str, _: Role<'a>) -> StoreCall<'a, Option<Object>> {
        Box::pin(async move {
            let response = self.send(self.headers.for_read(self.request(Method::GET, key))).await?;
            if is_missing_key(&response) {
                return Ok(None);
            }
            let response = response.accepted()?;
            Ok(Some(Object { version: version(&response)?, bytes: response.0.into_body() }))
        })
    }

    fn put<'a>(&'a self, put: Put<'a>) -> StoreCall<'a, Option<Version>> {
        Box::pin(async move {
            let request =
                self.request(Method::PUT, put.key).body("application/json", put.bytes.clone());
            let request = match put.expected {
                None => request.header("if-none-match", "*"),
                Some(Version(tag)) if self.drops_quotes.load(Ordering::Relaxed) => {
                    request.header("if-match", tag.trim_matches('"'))
                }
                Some(Version(tag)) => request.header("if-match", tag),
            };
            let response = self.send(self.headers.for_write(request, put.role, put.bytes)).await?;
            let is_refused = [StatusCode::PRECONDITION_FAILED, StatusCode::CONFLICT]
                .contains(&response.status());
            if is_refused || (put.expected.is_some() && is_missing_key(&response)) {
                return Ok(None);
            }
            version(&response.accepted()?).map(Some)
        })
    }

    fn delete<'a>(&'a self, key: &'a str, _: Option<&'a Version>) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let response = self.send(self.request(Method::DELETE, key)).await?;
            if is_missing_key(&response) { Ok(()) } else { response.accepted().map(drop) }
        })
    }

    fn list<'a>(&'a self, prefix: &'a str) -> StoreCall<'a, Vec<String>> {
        Box::pin(async move {
            let first = Request::new(Method::GET, &self.base_url)
                .query("list-type", "2")
                .query("prefix", prefix);
            let mut request = first.clone();
            let mut keys = Vec::new();
            loop {
                let page: Listing = self.send(request).await?.accepted()?.xml()?;
                keys.extend(page.contents.into_iter().map(|listed| listed.key));
                match page.next_continuation_token {
                    Some(token) if !token.is_empty() => {
                        request = first.clone().query("continuation-token", &token);
                    }
                    _ => return Ok(keys),
                }
            }
        })
    }

    fn impossible_version(&self) -> Version {
        Version(format!("\"{}\"", "0".repeat(32)))
    }

    fn rephrase_conditions(&self) {
        self.drops_quotes.fetch_not(Ordering::Relaxed);
    }
}
