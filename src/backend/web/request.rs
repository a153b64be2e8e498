//! Building a request, and reading what a server said.
#![allow(dead_code, reason = "each backend, which has a feature of its own, uses some of it")]

use crate::state::StoreError;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, StatusCode};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde::de::DeserializeOwned;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// How much of a server's own message is quoted.
const LONGEST_MESSAGE: usize = 400;

/// Users' text goes in through the methods, which escape it.
#[derive(Clone)]
pub(in crate::backend) struct Request {
    method: Method,
    url: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    largest_answer: LargestAnswer,
}

/// How many bytes the body of a request's answer may have.
#[derive(Clone, Copy)]
pub(super) struct LargestAnswer(pub usize);

impl Request {
    pub fn new(method: Method, url: impl Into<String>) -> Self {
        Self {
            method,
            url: url.into(),
            headers: Vec::new(),
            body: Bytes::new(),
            largest_answer: LargestAnswer(usize::MAX),
        }
    }

    /// Adds one part to the path, with any slash in it escaped.
    pub fn segment(mut self, segment: &str) -> Self {
        if !self.url.ends_with('/') {
            self.url.push('/');
        }
        self.url.extend(utf8_percent_encode(segment, ESCAPED));
        self
    }

    /// Adds to the path, and keeps the slashes.
    pub fn path(mut self, path: &str) -> Self {
        self.url.truncate(self.url.trim_end_matches('/').len());
        for segment in path.split('/') {
            self.url.push('/');
            self.url.extend(utf8_percent_encode(segment, ESCAPED));
        }
        self
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url += &Self::encode(&[(name, value)]);
        self
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub fn headers(mut self, headers: &[(String, String)]) -> Self {
        self.headers.extend_from_slice(headers);
        self
    }

    pub fn body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self.header("content-type", content_type)
    }

    pub fn json(self, body: &serde_json::Value) -> Self {
        self.body("application/json", body.to_string())
    }

    pub fn form(self, fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        self.body("application/x-www-form-urlencoded", Self::encode(fields))
    }

    /// For a server that a third party has named, whose answer might never end.
    pub fn largest_answer(self, bytes: usize) -> Self {
        Self { largest_answer: LargestAnswer(bytes), ..self }
    }

    /// Pairs as a query or a form has them.
    pub fn encode(pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let pairs =
            pairs.iter().map(|(name, value)| escape(name.as_ref()) + "=" + &escape(value.as_ref()));
        pairs.collect::<Vec<String>>().join("&")
    }

    pub fn into_url(self) -> String {
        self.url
    }

    pub(super) fn build(self) -> Result<http::Request<Bytes>, StoreError> {
        let has_body = !self.body.is_empty() || [Method::PUT, Method::POST].contains(&self.method);
        let mut builder = http::Request::builder().method(self.method).uri(self.url);
        if has_body {
            builder = builder.header("content-length", self.body.len());
        }
        for (name, value) in self.headers {
            builder = builder.header(name, value);
        }
        builder
            .extension(self.largest_answer)
            .body(self.body)
            .map_err(|error| StoreError::failed(format!("no request can be made: {error}")))
    }
}

pub(in crate::backend) struct Response(pub http::Response<Bytes>);

impl Response {
    pub fn status(&self) -> StatusCode {
        self.0.status()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    pub fn body(&self) -> &Bytes {
        self.0.body()
    }

    /// Itself, unless the status is not one of success.
    pub fn accepted(self) -> Result<Self, StoreError> {
        if self.status().is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        serde_json::from_slice(self.body()).map_err(|_| not_understood())
    }

    #[cfg(any(feature = "s3", feature = "azurerm"))]
    pub fn xml<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        quick_xml::de::from_reader(&self.body()[..]).map_err(|_| not_understood())
    }

    /// Whether the server asks for the request to be made again later.
    pub(super) fn is_busy(&self) -> bool {
        let codes = [
            "ConditionalRequestConflict",
            "OperationAborted",
            "ProvisionedThroughputExceededException",
            "RequestTimeout",
            "Throttling",
            "ThrottlingException",
        ];
        match self.status().as_u16() {
            408 | 429 | 500 | 502..=504 => true,
            400 | 409 => codes.contains(&self.code().as_str()),
            _ => false,
        }
    }

    /// The name that the server gives its refusal, such as `NoSuchBucket`. May be empty.
    pub fn code(&self) -> String {
        let code =
            self.field("Code", &["/__type", "/error/code", "/error/errors/0/reason", "/error"]);
        let code = code.or_else(|| self.header("x-ms-error-code").map(str::to_owned));
        code.unwrap_or_default().rsplit('#').next().unwrap_or_default().to_owned()
    }

    /// Quotes only the code and the message: the rest of a refusal can repeat the request, token and all.
    pub fn refusal(&self) -> StoreError {
        let code = self.code();
        let message = self
            .field("Message", &["/message", "/Message", "/error/message", "/error_description"]);
        let mut cause = format!("the server said {}", self.status());
        for part in [&code, message.unwrap_or_default().lines().next().unwrap_or_default()] {
            if !part.is_empty() {
                cause += ": ";
                cause.extend(part.trim_end_matches('.').chars().take(LONGEST_MESSAGE));
            }
        }
        let is_about_credentials = ["Key", "Token", "Signature", "Authentication", "Time"]
            .iter()
            .any(|word| code.contains(word));
        if self.is_busy() {
            StoreError::unavailable(cause)
        } else if self.status() == StatusCode::FORBIDDEN && !is_about_credentials {
            StoreError::denied(cause)
        } else {
            StoreError::failed(cause)
        }
    }

    /// An element of an XML body, or the first of these places in a JSON one that holds a string.
    fn field(&self, element: &str, pointers: &[&str]) -> Option<String> {
        if let Ok(json) = self.json::<serde_json::Value>() {
            return pointers.iter().find_map(|at| Some(json.pointer(at)?.as_str()?.to_owned()));
        }
        let text = std::str::from_utf8(self.body()).ok()?;
        Some(text.split_once(&format!("<{element}>"))?.1.split_once('<')?.0.to_owned())
    }
}

fn not_understood() -> StoreError {
    StoreError::failed("the server's answer cannot be understood")
}

/// An `http` or `https` URL.
pub(in crate::backend) fn parse_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_web = ["http", "https"].contains(&url.scheme()) && url.has_host();
    if is_web { Some(url) } else { None }
}

pub(in crate::backend) fn md5_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}
