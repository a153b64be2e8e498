//! Sends requests, and tries again those that might yet succeed.

use super::request::LargestAnswer;
use super::{Request, Response};
use crate::backend::settings::Surroundings;
use crate::backend::tls::{self, Checks, Pem, Tls};
use crate::state::{Backoff, StoreCall, StoreError, blocking};
use bytes::Bytes;
use http::request::Parts;
use reqwest::{NoProxy, Proxy, Url};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A server gets a second more for each so many bytes that it is sent.
const SLOWEST_UPLOAD: usize = 64 << 10;
/// For how long a server that is there, but busy or silent, is asked again by default.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often any request is tried again by default.
const RETRIES: u32 = 5;
/// A proxy cannot reach these for us: they mean this machine, or its metadata service.
/// `localhost` is not among them, since an entry would also stand for every name below it.
const NEVER_PROXIED: &str = "127.0.0.0/8,::1,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal";

/// Signs a request, or adds a token to it, before each attempt.
pub(in crate::backend) trait Authorize: Send + Sync {
    fn authorize<'a>(&'a self, request: &'a mut Parts, body: &'a Bytes) -> StoreCall<'a, ()>;
}

/// For a request that needs no credentials, or already has them.
pub(in crate::backend) struct Anonymous;

impl Authorize for Anonymous {
    fn authorize<'a>(&'a self, _: &'a mut Parts, _: &'a Bytes) -> StoreCall<'a, ()> {
        Box::pin(async { Ok(()) })
    }
}

#[derive(Clone, Default)]
pub(in crate::backend) struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    pub exempt: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(in crate::backend) struct Retries {
    /// `None` leaves it to [`RETRIES`] and [`PATIENCE`].
    pub most: Option<u32>,
    /// The first and the longest pause, in place of the usual ones.
    pub pauses: Option<(Duration, Duration)>,
}

#[derive(Clone)]
pub(in crate::backend) struct WebOptions {
    pub tls: Tls,
    pub proxies: Proxies,
    pub retries: Retries,
    /// How long a server may say nothing. It doubles each time that a request runs into it.
    pub silence: Duration,
}

impl WebOptions {
    /// With the proxies and the authorities that the run's environment names.
    pub fn new(surroundings: &Surroundings) -> Self {
        let either = |upper: &str| {
            let lower = upper.to_lowercase();
            surroundings.variable(upper).or(surroundings.variable(&lower)).map(str::to_owned)
        };
        let authorities = surroundings.variable("SSL_CERT_FILE");
        Self {
            tls: Tls {
                authorities: authorities.map(|path| Pem::File(surroundings.path(path))),
                ..Tls::default()
            },
            proxies: Proxies {
                http: either("HTTP_PROXY"),
                https: either("HTTPS_PROXY"),
                exempt: either("NO_PROXY"),
            },
            retries: Retries::default(),
            silence: Duration::from_secs(10),
        }
    }

    /// Reads files. Takes nothing from the process's environment.
    fn client(&self) -> Result<reqwest::Client, StoreError> {
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(self.tls.client_config()?)
            .user_agent(concat!("opgraph/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        let exempt = format!("{NEVER_PROXIED},{}", self.proxies.exempt.as_deref().unwrap_or(""));
        for (scheme, address) in [("http", &self.proxies.http), ("https", &self.proxies.https)] {
            let Some(address) = address.as_ref().filter(|address| !address.is_empty()) else {
                continue;
            };
            let invalid =
                || StoreError::failed(format!("the {scheme} proxy's address is not a URL"));
            let full =
                if address.contains("://") { address.clone() } else { format!("http://{address}") };
            let address = Url::parse(&full).map_err(|_| invalid())?;
            // Not `Proxy::custom`, which takes no notice of exemptions.
            let proxy = if scheme == "http" { Proxy::http(address) } else { Proxy::https(address) };
            let proxy = proxy.map_err(|_| invalid())?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&exempt)));
        }
        builder.build().map_err(StoreError::failed)
    }
}

/// Its clones share their connections. Nothing is read or connected before the first request.
#[derive(Clone)]
pub(in crate::backend) struct Web {
    options: WebOptions,
    clients: Arc<Clients>,
    /// These have no proxy.
    for_localhost: Arc<Clients>,
}

#[derive(Default)]
struct Clients {
    secure: OnceCell<reqwest::Client>,
    /// For requests that involve no TLS, and so need not wait for the authorities to be read.
    plain: OnceCell<reqwest::Client>,
}

/// Why an attempt got no answer.
enum NoAnswer {
    Silence,
    Broken(String),
    /// With the limit, in bytes.
    TooLarge(usize),
}

impl Web {
    pub fn new(options: WebOptions) -> Self {
        Self { options, clients: Arc::default(), for_localhost: Arc::default() }
    }

    /// The same, for a metadata service. That is either near and quick, or not there.
    #[cfg(feature = "_cloud")]
    pub fn impatient(&self) -> Self {
        let mut web = self.clone();
        web.options.retries.most = Some(1);
        web.options.silence = Duration::from_secs(2);
        web
    }

    async fn client_for(&self, uri: &http::Uri) -> Result<&reqwest::Client, StoreError> {
        let mut options = self.options.clone();
        let mut clients = &self.clients;
        if uri.host().is_some_and(|host| host.eq_ignore_ascii_case("localhost")) {
            options.proxies = Proxies { http: None, https: None, exempt: None };
            clients = &self.for_localhost;
        }
        let has_tls_proxy =
            options.proxies.http.as_ref().is_some_and(|url| url.starts_with("https"));
        let mut cell = &clients.secure;
        if uri.scheme_str() == Some("http") && !has_tls_proxy {
            options.tls = Tls { checks: Checks::Nothing, ..Tls::default() };
            cell = &clients.plain;
        }
        cell.get_or_try_init(|| blocking(move || options.client())).await
    }

    /// The server's last answer, whatever its status.
    pub async fn send(
        &self,
        request: Request,
        authority: &dyn Authorize,
    ) -> Result<Response, StoreError> {
        self.send_built(request.build()?, authority).await
    }

    pub async fn send_built(
        &self,
        request: http::Request<Bytes>,
        authority: &dyn Authorize,
    ) -> Result<Response, StoreError> {
        let client = self.client_for(request.uri()).await?;
        let WebOptions { retries, mut silence, .. } = self.options;
        let mut backoff = Backoff::new(Duration::MAX);
        if let Some((first, longest)) = retries.pauses {
            backoff = backoff.with_pauses(first, longest);
        }
        let began = Instant::now();
        let mut attempts = 0;
        loop {
            let (mut parts, body) = request.clone().into_parts();
            authority.authorize(&mut parts, &body).await?;
            let outcome = attempt(client, parts, body, silence).await;
            attempts += 1;
            let is_patient = began.elapsed() < PATIENCE;
            let tries_again = match (&outcome, retries.most) {
                (Ok(response), _) if !response.is_busy() => false,
                (Err(NoAnswer::TooLarge(_)), _) => false,
                (_, Some(most)) => attempts <= most,
                (Err(NoAnswer::Broken(_)), None) => attempts <= RETRIES && is_patient,
                (Ok(_) | Err(NoAnswer::Silence), None) => is_patient,
            };
            if !tries_again {
                return outcome.map_err(|fault| match fault {
                    NoAnswer::Silence => {
                        StoreError::unavailable("the server did not answer in time")
                    }
                    NoAnswer::Broken(cause) => StoreError::unavailable(cause),
                    NoAnswer::TooLarge(limit) => {
                        StoreError::failed(format!("the answer is larger than {} MiB", limit >> 20))
                    }
                });
            }
            if let Err(NoAnswer::Silence) = outcome {
                silence = silence.saturating_mul(2);
            }
            backoff.wait().await;
        }
    }
}

async fn attempt(
    client: &reqwest::Client,
    parts: Parts,
    body: Bytes,
    silence: Duration,
) -> Result<Response, NoAnswer> {
    let upload = Duration::from_secs((body.len() / SLOWEST_UPLOAD) as u64);
    // A URL loses its `.` and `..` parts, which a key may have. Servers read `%2F` as the slash that it is.
    let url = parts.uri.to_string().replace("/./", "/.%2F").replace("/../", "/..%2F");
    let largest = parts.extensions.get().map_or(usize::MAX, |LargestAnswer(bytes)| *bytes);
    let sending = client.request(parts.method, url).headers(parts.headers).body(body).send();
    let mut answer = within(silence.saturating_add(upload), sending).await?;
    let mut content = Vec::new();
    while let Some(piece) = within(silence, answer.chunk()).await? {
        content.extend_from_slice(&piece);
        if content.len() > largest {
            return Err(NoAnswer::TooLarge(largest));
        }
    }
    let mut response = http::Response::new(Bytes::from(content));
    *response.status_mut() = answer.status();
    *response.headers_mut() = std::mem::take(answer.headers_mut());
    Ok(Response(response))
}

async fn within<T>(
    limit: Duration,
    call: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, NoAnswer> {
    let outcome = timeout(limit, call).await.map_err(|_| NoAnswer::Silence)?;
    outcome.map_err(|error| {
        // The URL may hold a token.
        let error = error.without_url();
        let mut root: &dyn Error = &error;
        while let Some(cause) = root.source() {
            root = cause;
        }
        NoAnswer::Broken(tls::explained(root.to_string()))
    })
}
