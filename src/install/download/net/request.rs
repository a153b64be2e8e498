//! Requests and answers, and how their URLs are named in messages.

use crate::diag::{Code, Diagnostic};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;

/// A GET, unless it has a form.
#[derive(Clone)]
pub(in crate::install::download) struct Request {
    pub url: Url,
    /// The `Authorization` header. It goes only to the URL's own scheme, host and port.
    pub authorization: Option<String>,
    pub accept: Option<&'static str>,
    /// The encoded body of a POST, which follows no redirect.
    pub form: Option<String>,
}

impl Request {
    pub fn new(url: Url) -> Self {
        Self { url, authorization: None, accept: None, form: None }
    }

    pub fn authorized(url: Url, authorization: Option<String>) -> Self {
        Self { authorization, ..Self::new(url) }
    }
}

pub(super) fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// A server's whole answer, of any status.
pub(in crate::install::download) struct Answer {
    /// After redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// `None` for a 404, and an error for any other failure.
    pub fn found(self) -> Result<Option<Self>, Diagnostic> {
        if self.status == StatusCode::NOT_FOUND { Ok(None) } else { self.successful().map(Some) }
    }

    pub fn successful(self) -> Result<Self, Diagnostic> {
        if self.status.is_success() { Ok(self) } else { Err(refused(&self.url, self.status)) }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        // The parser's own message could quote a token.
        serde_json::from_slice(&self.body).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            self.invalid(&format!("It is not the JSON that the protocol calls for, at {place}."))
        })
    }

    /// An HTTP URL that the answer gives, which may be relative.
    pub fn link(&self, text: &str) -> Result<Url, Diagnostic> {
        match self.url.join(text) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
            _ => Err(self.invalid("It has a link that is not an http or https URL.")),
        }
    }

    pub fn invalid(&self, detail: &str) -> Diagnostic {
        Code::Download
            .error(format!("Invalid answer from {}", shown(&self.url)))
            .with_detail(detail)
    }
}

/// The error for a status that is not a success.
pub(super) fn refused(url: &Url, status: StatusCode) -> Diagnostic {
    let summary = format!("{} answered {status}", shown(url));
    if ![StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) {
        return Code::Download.error(summary);
    }
    let detail = "Credentials for it are missing, or were not accepted.";
    Code::Unauthorized.error(summary).with_detail(detail)
}

/// The host in lower case and punycode, with its port unless that is the usual one.
pub(in crate::install::download) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// The root of a host that is written as `NAME[:PORT]`.
pub(in crate::install::download) fn https_url(host: &str) -> Result<Url, Diagnostic> {
    match Url::parse(&format!("https://{host}/")) {
        Ok(url) if !host.contains(['/', '\\', '@', '?', '#']) => Ok(url),
        _ => Err(Code::InvalidSettings.error(format!("{host:?} is not a host name"))),
    }
}

/// Whether a host's name, however it is spelled, is that of this URL.
pub(super) fn names_host(name: &str, url: &Url) -> bool {
    https_url(name).is_ok_and(|named| authority(&named) == authority(url))
}

/// A URL without its user, password and query, any of which may be a secret.
pub(in crate::install::download) fn shown(url: &Url) -> String {
    format!("{}://{}{}", url.scheme(), authority(url), url.path())
}
