//! The four requests of OpenTofu's protocol.

use crate::backend::Settings;
use crate::backend::tls::{Checks, Pem};
use crate::backend::web::{Anonymous, Request, Response, Web, WebOptions, md5_base64, parse_url};
use crate::diag::Diagnostic;
use crate::state::{LockInfo, StoreError};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use std::time::Duration;

/// No write here is conditional, so one that is given up too soon could land after a later one.
const SILENCE: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: usize = 10;

struct Endpoint {
    method: Method,
    /// Without its login.
    url: Url,
    /// The `Authorization` that the URL's login stands for.
    login: Option<String>,
}

pub(super) struct Server {
    web: Web,
    update: Endpoint,
    /// For locking and for unlocking.
    locking: Option<(Endpoint, Endpoint)>,
    headers: Vec<(String, String)>,
}

pub(super) enum LockAnswer {
    Granted,
    /// With the holder, if the server names one.
    Held(Option<LockInfo>),
}

impl Server {
    pub fn new(settings: &mut Settings<'_>) -> Result<Self, Diagnostic> {
        let update = Endpoint::new(settings, "address", "update_method", "POST")?;
        let update = update.ok_or_else(|| settings.invalid("address", "is required"))?;
        let lock = Endpoint::new(settings, "lock_address", "lock_method", "LOCK")?;
        let unlock = Endpoint::new(settings, "unlock_address", "unlock_method", "UNLOCK")?;
        if lock.is_some() && unlock.is_none() {
            return Err(settings.invalid("lock_address", "needs \"unlock_address\" beside it"));
        }
        Ok(Self {
            web: Web::new(web_options(settings)?),
            update,
            locking: lock.zip(unlock),
            headers: headers(settings)?,
        })
    }

    /// Without the query, which may hold a token.
    pub fn location(&self) -> String {
        shown(&self.update.url)
    }

    /// The query may be all that tells two states apart, so its checksum stands for it.
    pub fn identity(&self) -> String {
        match self.update.url.query() {
            Some(query) => format!("{}?{:08x}", self.location(), crc32fast::hash(query.as_bytes())),
            None => self.location(),
        }
    }

    pub fn can_lock(&self) -> bool {
        self.locking.is_some()
    }

    /// Empty if there is no state.
    pub async fn get(&self) -> Result<Bytes, StoreError> {
        self.follow().await.map_err(|error| error.during("reading the state"))
    }

    /// Only a read follows redirects: a write that became a `GET` would seem to succeed.
    async fn follow(&self) -> Result<Bytes, StoreError> {
        let mut url = self.update.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::new(Method::GET, url.as_str());
            if url.origin() == self.update.url.origin() {
                request = self.with_credentials(request, &self.update);
            }
            let response = self.web.send(request, &Anonymous).await?;
            let next = response.header("location").and_then(|next| url.join(next).ok());
            match (response.status(), next) {
                (StatusCode::NO_CONTENT | StatusCode::NOT_FOUND, _) => return Ok(Bytes::new()),
                (StatusCode::OK, _) => return Ok(response.0.into_body()),
                (status, Some(next)) if status.is_redirection() => url = next,
                _ => return Err(response.refusal()),
            }
        }
        Err(StoreError::failed("the server redirects without end"))
    }

    pub async fn put(&self, document: Bytes, lock: Option<&LockInfo>) -> Result<(), StoreError> {
        let mut request = self.request(&self.update, document);
        if let Some(lock) = lock {
            request = request.query("ID", lock.id());
        }
        let response = self.web.send(request, &Anonymous).await.and_then(Response::accepted);
        response.map(drop).map_err(|error| error.during("writing the state"))
    }

    pub async fn lock(&self, note: &LockInfo) -> Result<LockAnswer, StoreError> {
        let Some((endpoint, _)) = &self.locking else { return Ok(LockAnswer::Granted) };
        let request = self.request(endpoint, note.to_json("").into());
        let answer = match self.web.send(request, &Anonymous).await {
            Ok(held) if [StatusCode::CONFLICT, StatusCode::LOCKED].contains(&held.status()) => {
                Ok(LockAnswer::Held(LockInfo::from_json(held.body())))
            }
            other => other.and_then(Response::accepted).map(|_| LockAnswer::Granted),
        };
        answer.map_err(|error| error.during(format!("locking at {}", shown(&endpoint.url))))
    }

    pub async fn unlock(&self, note: &LockInfo) -> Result<(), StoreError> {
        let Some((_, endpoint)) = &self.locking else { return Ok(()) };
        let request = self.request(endpoint, note.to_json("").into());
        let response = self.web.send(request, &Anonymous).await.and_then(Response::accepted);
        response
            .map(drop)
            .map_err(|error| error.during(format!("unlocking at {}", shown(&endpoint.url))))
    }

    fn request(&self, endpoint: &Endpoint, body: Bytes) -> Request {
        let request = Request::new(endpoint.method.clone(), endpoint.url.as_str())
            .header("content-md5", md5_base64(&body))
            .body("application/json", body);
        self.with_credentials(request, endpoint)
    }

    fn with_credentials(&self, request: Request, endpoint: &Endpoint) -> Request {
        let request = request.headers(&self.headers);
        match &endpoint.login {
            Some(login) if !has_authorization(&self.headers) => {
                request.header("authorization", login)
            }
            _ => request,
        }
    }
}

impl Endpoint {
    fn new(
        settings: &mut Settings<'_>,
        address: &'static str,
        method: &'static str,
        usual_method: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let name = setting(settings, method)?.unwrap_or_else(|| usual_method.into());
        let method = name.parse().map_err(|_| settings.invalid(method, "is not an HTTP method"))?;
        let Some(text) = setting(settings, address)? else { return Ok(None) };
        let mut url = parse_url(&text)
            .ok_or_else(|| settings.invalid(address, "must be an http or https URL"))?;
        let mut login = None;
        if !url.username().is_empty() || url.password().is_some() {
            let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
            login =
                Some(basic(&decoded(url.username()), &decoded(url.password().unwrap_or_default())));
            // Neither can fail for a URL with a host.
            _ = url.set_username("");
            _ = url.set_password(None);
        }
        url.set_fragment(None);
        Ok(Some(Self { method, url, login }))
    }
}

/// A setting, or the variable that is named after it.
fn setting(settings: &mut Settings<'_>, name: &'static str) -> Result<Option<String>, Diagnostic> {
    settings.string(name, &[&format!("TF_HTTP_{}", name.to_uppercase())])
}

fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn has_authorization(headers: &[(String, String)]) -> bool {
    headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}

fn headers(settings: &mut Settings<'_>) -> Result<Vec<(String, String)>, Diagnostic> {
    let mut headers = settings.map("headers")?;
    for (name, value) in &headers {
        if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
            return Err(
                settings.invalid("headers", format!("has {name:?}, which no request can carry"))
            );
        }
        if ["content-type", "content-md5", "content-length"].contains(&name.to_lowercase().as_str())
        {
            return Err(settings.invalid("headers", format!("has {name:?}, which is reserved")));
        }
    }
    let password = setting(settings, "password")?.unwrap_or_default();
    if let Some(user) = setting(settings, "username")? {
        if has_authorization(&headers) {
            return Err(
                settings.invalid("headers", "cannot have \"Authorization\" beside a username")
            );
        }
        headers.push(("authorization".into(), basic(&user, &password)));
    }
    Ok(headers)
}

fn web_options(settings: &mut Settings<'_>) -> Result<WebOptions, Diagnostic> {
    let mut options = WebOptions::new(settings.surroundings);
    options.silence = SILENCE;
    options.retries.most = Some(settings.number("retry_max", &["TF_HTTP_RETRY_MAX"])?.unwrap_or(2));
    let first = settings.number("retry_wait_min", &["TF_HTTP_RETRY_WAIT_MIN"])?.unwrap_or(1);
    let longest = settings.number("retry_wait_max", &["TF_HTTP_RETRY_WAIT_MAX"])?.unwrap_or(30);
    options.retries.pauses =
        Some((Duration::from_secs(first.into()), Duration::from_secs(longest.into())));
    if settings.flag("skip_cert_verification", &[])? {
        options.tls.checks = Checks::Nothing;
    }
    let mut pem = |name: &'static str| -> Result<Option<Pem>, Diagnostic> {
        Ok(setting(settings, name)?.map(|text| Pem::Setting { name, text }))
    };
    if let Some(authorities) = pem("client_ca_certificate_pem")? {
        options.tls.authorities = Some(authorities);
    }
    let certificate = pem("client_certificate_pem")?;
    let key = pem("client_private_key_pem")?;
    if certificate.is_some() != key.is_some() {
        return Err(settings
            .invalid("client_certificate_pem", "and \"client_private_key_pem\" go together"));
    }
    options.tls.identity = certificate.zip(key);
    Ok(options)
}
