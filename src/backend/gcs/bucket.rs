//! A bucket, through Cloud Storage's JSON API. An object's version is its generation.

use super::identity::{Identity, file_or_content};
use crate::backend::Settings;
use crate::backend::objects::{Bucket, Object, Put, Role, Version};
use crate::backend::web::{Request, Response, Web, WebOptions, parse_url};
use crate::diag::Diagnostic;
use crate::state::{StoreCall, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use ring::digest::{SHA256, digest};
use serde::Deserialize;

const USUAL_DOMAIN: &str = "googleapis.com";

pub(super) struct GcsBucket {
    name: String,
    web: Web,
    identity: Identity,
    /// Such as `https://storage.googleapis.com/storage/v1`.
    api_url: String,
    upload_url: String,
    /// The headers that carry a customer's key.
    customer_key: Vec<(String, String)>,
    kms_key: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    #[serde(default)]
    items: Vec<Listed>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
}

#[derive(Deserialize)]
struct Written {
    generation: String,
}

impl GcsBucket {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let name = settings.required("bucket", &[])?;
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || name.contains('/') {
            return Err(settings.invalid("bucket", "is not the name of a bucket"));
        }
        let domain = settings.string("universe_domain", &["GOOGLE_BACKEND_UNIVERSE_DOMAIN"])?;
        let domain = domain.as_deref().unwrap_or(USUAL_DOMAIN);
        let variables =
            ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
        let custom = settings.string("storage_custom_endpoint", &variables)?;
        let endpoint = match (custom, settings.variable("STORAGE_EMULATOR_HOST")) {
            (Some(custom), _) => custom,
            (None, Some(host)) if host.contains("://") => host.to_owned(),
            (None, Some(host)) => format!("http://{host}"),
            (None, None) => format!("https://storage.{domain}"),
        };
        let Some(url) = parse_url(&endpoint) else {
            return Err(settings.invalid("storage_custom_endpoint", "must be an http or https URL"));
        };
        let origin = url.origin().ascii_serialization();
        // Google's client takes `b` at the end for a part of each request's own path.
        let api_path = match url.path().trim_end_matches('/').trim_end_matches("/b") {
            "" => "/storage/v1",
            path => path,
        };
        let kms_key = settings.string("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"])?;
        let customer_key = customer_key(settings)?;
        if kms_key.is_some() && !customer_key.is_empty() {
            return Err(
                settings.invalid("kms_encryption_key", "cannot be given beside \"encryption_key\"")
            );
        }
        let web = Web::new(WebOptions::new(settings.surroundings));
        Ok(Self {
            name,
            identity: Identity::new(settings, web.clone(), domain)?,
            web,
            api_url: format!("{origin}{api_path}"),
            upload_url: format!("{origin}/upload/storage/v1"),
            customer_key,
            kms_key,
        })
    }

    pub fn identity(&self, key: &str) -> String {
        format!("{} at {}", self.url(key), self.api_url)
    }

    fn objects(&self, method: Method, base_url: &str) -> Request {
        Request::new(method, base_url).path("b").segment(&self.name).path("o")
    }

    /// As in OpenTofu, the lock is not encrypted with either key.
    fn with_key(&self, request: Request, role: Role<'_>) -> Request {
        match role {
            Role::Lock => request,
            Role::State(_) | Role::Journal => request.headers(&self.customer_key),
        }
    }

    async fn send(&self, request: Request) -> Result<Response, StoreError> {
        self.web.send(request, &self.identity).await
    }
}

fn customer_key(settings: &mut Settings<'_>) -> Result<Vec<(String, String)>, Diagnostic> {
    let Some(given) = settings.string("encryption_key", &["GOOGLE_ENCRYPTION_KEY"])? else {
        return Ok(Vec::new());
    };
    let key = file_or_content(settings, "encryption_key", given)?.trim().to_owned();
    let Ok(Ok(bytes)) = BASE64_STANDARD.decode(&key).map(<[u8; 32]>::try_from) else {
        return Err(
            settings.invalid("encryption_key", "must be 32 bytes in base64, or a file of that")
        );
    };
    Ok(vec![
        ("x-goog-encryption-algorithm".into(), "AES256".into()),
        ("x-goog-encryption-key-sha256".into(), BASE64_STANDARD.encode(digest(&SHA256, &bytes))),
        ("x-goog-encryption-key".into(), key),
    ])
}

/// Only its words tell a missing bucket from a missing object.
fn is_missing_object(response: &Response) -> bool {
    response.status() == StatusCode::NOT_FOUND
        && !String::from_utf8_lossy(response.body()).contains("bucket does not exist")
}

impl Bucket for GcsBucket {
    fn url(&self, key: &str) -> String {
        format!("gs://{}/{key}", self.name)
    }

    fn get<'a>(&'a self, key: &'a str, role: Role<'a>) -> StoreCall<'a, Option<Object>> {
        Box::pin(async move {
            let request =
                self.objects(Method::GET, &self.api_url).segment(key).query("alt", "media");
            let response = self.send(self.with_key(request, role)).await?;
            if is_missing_object(&response) {
                return Ok(None);
            }
            let response = response.accepted()?;
            let generation = response.header("x-goog-generation").ok_or_else(|| {
                StoreError::failed("the server gave no generation, which conditional writes need")
            })?;
            Ok(Some(Object {
                version: Version(generation.to_owned()),
                bytes: response.0.into_body(),
            }))
        })
    }

    fn put<'a>(&'a self, put: Put<'a>) -> StoreCall<'a, Option<Version>> {
        Box::pin(async move {
            let mut request = self
                .objects(Method::POST, &self.upload_url)
                .query("uploadType", "media")
                .query("name", put.key)
                .query("ifGenerationMatch", put.expected.map_or("0", |version| &version.0))
                .body("application/json", put.bytes.clone());
            if let (Some(key), Role::State(_) | Role::Journal) = (&self.kms_key, put.role) {
                request = request.query("kmsKeyName", key);
            }
            let response = self.send(self.with_key(request, put.role)).await?;
            if response.status() == StatusCode::PRECONDITION_FAILED {
                return Ok(None);
            }
            Ok(Some(Version(response.accepted()?.json::<Written>()?.generation)))
        })
    }

    fn delete<'a>(&'a self, key: &'a str, only: Option<&'a Version>) -> StoreCall<'a, ()> {
        Box::pin(async move {
            let mut request = self.objects(Method::DELETE, &self.api_url).segment(key);
            if let Some(Version(generation)) = only {
                request = request.query("ifGenerationMatch", generation);
            }
            let response = self.send(request).await?;
            let is_gone = is_missing_object(&response)
                || response.status() == StatusCode::PRECONDITION_FAILED;
            if is_gone { Ok(()) } else { response.accepted().map(drop) }
        })
    }

    /// Leaves out what lies in further folders.
    fn list<'a>(&'a self, prefix: &'a str) -> StoreCall<'a, Vec<String>> {
        Box::pin(async move {
            let first = self
                .objects(Method::GET, &self.api_url)
                .query("prefix", prefix)
                .query("delimiter", "/");
            let mut request = first.clone();
            let mut keys = Vec::new();
            loop {
                let page: Listing = self.send(request).await?.accepted()?.json()?;
                keys.extend(page.items.into_iter().map(|listed| listed.name));
                match page.next_page_token {
                    Some(token) if !token.is_empty() => {
                        request = first.clone().query("pageToken", &token)
                    }
                    _ => return Ok(keys),
                }
            }
        })
    }

    /// Generations count microseconds since 1970.
    fn impossible_version(&self) -> Version {
        Version("1".into())
    }
}
