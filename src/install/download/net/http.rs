//! Making a request: redirects, timeouts and retries.

use super::client;
use super::request::{Answer, Request, authority, refused, shown};
use crate::diag::{Code, Diagnostic};
use crate::install::cli_config::CliConfig;
use crate::install::disk;
use crate::install::download::event::{InstallEvent, Reporter};
use crate::install::download::restrictions::Restrictions;
use bytes::Bytes;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use std::fs::File;
use std::path::Path;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

const MAX_REDIRECTS: usize = 10;
/// The largest answer that is not a package.
const MAX_METADATA: usize = 32 << 20;
const MAX_PACKAGE: u64 = 4 << 30;
/// How long a server may be silent during a package. Some prepare it on the first request.
const PACKAGE_PATIENCE: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Why one attempt failed.
enum Failure {
    /// Another attempt may do better. The server may have said how soon.
    Transient(Diagnostic, Option<Duration>),
    Final(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Final(error)
    }
}

pub(in crate::install::download) struct Http {
    client: Client,
    restrictions: Restrictions,
    /// How long a server may take to connect, and be silent during anything but a package.
    patience: Duration,
    metadata_retries: u32,
    package_retries: u32,
}

impl Http {
    /// This reads files.
    pub(super) fn new(config: &CliConfig, restrictions: Restrictions) -> Result<Self, Diagnostic> {
        let protocols = config.only_block("registry_protocols")?;
        let variable = |name| config.env.text(name).and_then(|text| text.parse::<u32>().ok());
        let setting = |name| protocols.map_or(Ok(None), |block| block.number(name));
        let seconds =
            variable("TF_REGISTRY_CLIENT_TIMEOUT").or(setting("request_timeout_seconds")?);
        let patience = match seconds {
            None | Some(0) => Duration::from_secs(10),
            Some(seconds) => Duration::from_secs(seconds.into()),
        };
        let metadata_retries = variable("TF_REGISTRY_DISCOVERY_RETRY").or(setting("retry_count")?);
        Ok(Self {
            client: client::build(&config.env, patience)?,
            restrictions,
            patience,
            metadata_retries: metadata_retries.unwrap_or(1),
            package_retries: variable("TF_PROVIDER_DOWNLOAD_RETRY").unwrap_or(2),
        })
    }

    /// Gets a small document.
    pub async fn fetch(
        &self,
        request: &Request,
        reporter: &Reporter,
    ) -> Result<Answer, Diagnostic> {
        retrying(self.metadata_retries, reporter, || self.fetch_once(request)).await
    }

    /// Gets a package, as a file in `dir` that has no name and so cannot be left behind.
    pub async fn download(
        &self,
        request: &Request,
        retries: Option<u32>,
        dir: &Path,
        reporter: &Reporter,
    ) -> Result<File, Diagnostic> {
        let retries = retries.unwrap_or(self.package_retries);
        retrying(retries, reporter, || self.download_once(request, dir, reporter)).await
    }

    async fn fetch_once(&self, request: &Request) -> Result<Answer, Failure> {
        let mut response = self.send(request, self.patience).await?;
        let mut body = Vec::new();
        while let Some(chunk) = next_chunk(&mut response, self.patience).await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_METADATA {
                return Err(too_large(response.url(), MAX_METADATA as u64).into());
            }
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Answer { url: response.url().clone(), status: response.status(), headers, body })
    }

    async fn download_once(
        &self,
        request: &Request,
        dir: &Path,
        reporter: &Reporter,
    ) -> Result<File, Failure> {
        let mut response = self.send(request, PACKAGE_PATIENCE).await?;
        if response.status() != StatusCode::OK {
            return Err(refused(response.url(), response.status()).into());
        }
        let unwritable = |error| disk::cannot_write(dir, &error);
        let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(dir).map_err(unwritable)?);
        let total = response.content_length();
        let mut received = 0;
        while let Some(chunk) = next_chunk(&mut response, PACKAGE_PATIENCE).await? {
            received += chunk.len() as u64;
            if received.max(total.unwrap_or(0)) > MAX_PACKAGE {
                return Err(too_large(response.url(), MAX_PACKAGE).into());
            }
            file.write_all(&chunk).await.map_err(unwritable)?;
            reporter.send(InstallEvent::Progress { received, total });
        }
        file.flush().await.map_err(unwritable)?;
        Ok(file.into_std().await)
    }

    /// Follows redirects, up to the head of the last answer.
    async fn send(&self, request: &Request, patience: Duration) -> Result<Response, Failure> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_to(&url, request, patience).await?;
            let status = response.status();
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
                let seconds = header(RETRY_AFTER).and_then(|text| text.parse().ok());
                return Err(Failure::Transient(
                    refused(&url, status),
                    seconds.map(Duration::from_secs),
                ));
            }
            match header(LOCATION) {
                Some(location) if status.is_redirection() && request.form.is_none() => {
                    url = redirected(&url, location)?;
                }
                _ => return Ok(response),
            }
        }
        Err(Code::Download.error(format!("{} redirects without end", shown(&request.url))).into())
    }

    async fn send_to(
        &self,
        url: &Url,
        request: &Request,
        patience: Duration,
    ) -> Result<Response, Failure> {
        self.restrictions.check_url(url)?;
        let mut builder = match &request.form {
            None => self.client.get(url.clone()),
            Some(form) => {
                let post = self.client.post(url.clone()).body(form.clone());
                post.header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            }
        };
        if let Some(accept) = request.accept {
            builder = builder.header(ACCEPT, accept);
        }
        if let Some(authorization) = &request.authorization
            && url.origin() == request.url.origin()
        {
            let mut value = HeaderValue::from_str(authorization).map_err(|_| {
                let summary = format!("The token for {} has a control character", authority(url));
                Code::InvalidSettings.error(summary)
            })?;
            value.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, value);
        }
        tracing::debug!(url = shown(url), "request");
        // The connection's own timeout comes first, so that a host that is not there is not tried again.
        match timeout(patience + Duration::from_secs(1), builder.send()).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) if error.is_connect() => Err(not_connected(url, error)),
            Ok(Err(error)) => Err(broken(url, &cause_of(error))),
            Err(_) => Err(silent(url, patience)),
        }
    }
}

async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
    retries: u32,
    reporter: &Reporter,
    attempt: impl Fn() -> F,
) -> Result<T, Diagnostic> {
    let mut retried = 0;
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt().await {
            Ok(outcome) => return Ok(outcome),
            Err(Failure::Transient(error, asked)) if retried < retries => {
                reporter.send(InstallEvent::Retrying { cause: error.summary().to_owned() });
                let jittered = pause.mul_f64(1.0 + fastrand::f64());
                tokio::time::sleep(asked.unwrap_or(jittered).min(LONGEST_PAUSE)).await;
            }
            Err(Failure::Transient(error, _) | Failure::Final(error)) => return Err(error),
        }
        retried += 1;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn next_chunk(response: &mut Response, patience: Duration) -> Result<Option<Bytes>, Failure> {
    match timeout(patience, response.chunk()).await {
        Ok(Ok(chunk)) => Ok(chunk),
        Ok(Err(error)) => Err(broken(response.url(), &cause_of(error))),
        Err(_) => Err(silent(response.url(), patience)),
    }
}

fn redirected(from: &Url, location: &str) -> Result<Url, Diagnostic> {
    match from.join(location) {
        Ok(to) if to.scheme() == "https" || to.scheme() == from.scheme() => Ok(to),
        _ => {
            let summary =
                format!("{} redirects to something that is not an https URL", shown(from));
            Err(Code::Verification.error(summary))
        }
    }
}

/// The innermost cause, since the outer ones say only that a request failed.
fn cause_of(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}

fn not_connected(url: &Url, error: reqwest::Error) -> Failure {
    let is_timeout = error.is_timeout();
    let cause = cause_of(error);
    if cause.contains("certificate") {
        let detail =
            format!("The cause is: {cause}. SSL_CERT_FILE can name an authority to trust.");
        let summary = format!("The certificate of {} is not trusted", authority(url));
        return Code::Verification.error(summary).with_detail(detail).into();
    }
    let error = unreachable(url, &cause);
    if is_timeout { Failure::Final(error) } else { Failure::Transient(error, None) }
}

fn silent(url: &Url, patience: Duration) -> Failure {
    let cause = format!("it was silent for {} s", patience.as_secs());
    Failure::Transient(unreachable(url, &cause), None)
}

fn unreachable(url: &Url, cause: &str) -> Diagnostic {
    Code::Unreachable.error(format!("Cannot reach {}", authority(url))).with_detail(format!(
        "The cause is: {cause}.\n\nWithout a network, providers can come from a filesystem_mirror \
         block in the CLI configuration, or from a plugin cache if they are locked. Modules can come \
         from local paths, or from a data folder that was prepared elsewhere."
    ))
}

fn broken(url: &Url, cause: &str) -> Failure {
    let error = Code::Download.error(format!("The answer from {} was cut short", shown(url)));
    Failure::Transient(error.with_detail(format!("The cause is: {cause}.")), None)
}

fn too_large(url: &Url, limit: u64) -> Diagnostic {
    Code::LimitExceeded.error(format!("{} is larger than {limit} bytes", shown(url)))
}
