//! Requests over HTTP, with the timeouts, retries, proxies and certificates of one backend.

mod client;
mod request;

pub(super) use client::{Anonymous, Authorize, Web, WebOptions};
pub(super) use request::{Request, Response, md5_base64, parse_url};
