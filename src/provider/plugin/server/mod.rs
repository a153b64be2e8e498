//! A provider written in Rust, served as a plugin.

mod calls;
mod incoming;
mod served;
mod service;

use super::Protocol;
use super::handshake::Handshake;
use super::process::socket_dir;
use super::protocol::{CLIENT_CERTIFICATE, COOKIE, SOCKET_DIR};
use super::tls::Credentials;
use crate::diag::{Code, Diagnostic};
use crate::provider::{ProviderFactory, StartRequest};
use served::Served;
use service::Service;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::sync::Arc;
use tokio::net::UnixListener;
use tonic::transport::Server;

/// How [`serve`] presents a provider.
#[derive(Clone)]
pub struct ServeOptions {
    env: BTreeMap<OsString, OsString>,
    protocol: Protocol,
    fixed_schema: bool,
}

impl ServeOptions {
    /// Protocol 6, in the environment that the engine gave this process: `std::env::vars_os()`.
    pub fn new(env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { env: env.collect(), protocol: Protocol::V6, fixed_schema: true }
    }

    /// Sets the protocol to speak.
    #[must_use]
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.protocol = protocol;
        self
    }

    /// Whether every process of this program has the same schema, so that engines may cache it. It does by default.
    #[must_use]
    pub fn fixed_schema(mut self, fixed: bool) -> Self {
        self.fixed_schema = fixed;
        self
    }

    fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    fn check_caller(&self) -> Result<(), Diagnostic> {
        if self.variable(COOKIE.0) != Some(OsStr::new(COOKIE.1)) {
            return Err(Code::ProviderUnavailable
                .error("This program is a provider plugin")
                .with_detail(
                    "It is started by opgraph or OpenTofu, and does nothing when run by hand.",
                ));
        }
        Ok(())
    }
}

impl std::fmt::Debug for ServeOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServeOptions").field("protocol", &self.protocol).finish_non_exhaustive()
    }
}

fn cannot_serve(error: impl std::fmt::Display) -> Diagnostic {
    Code::ProviderUnavailable.error("Cannot serve the provider").with_detail(error.to_string())
}

/// Starts one provider and serves it as a plugin, until the engine that started this process says to end.
///
/// The line that tells the engine where to connect goes to `handshake`, which is normally standard output
/// and must have had nothing else written to it. The socket is in a private folder, and has mutual TLS if the
/// engine asks for it. OpenTofu lets a terminal's Ctrl-C reach its plugins, so a program meant for it should
/// ignore SIGINT.
///
/// ```no_run
/// use opgraph::provider::{ProviderFactory, plugin};
///
/// # async fn run(factory: impl ProviderFactory) -> Result<(), opgraph::diag::Diagnostic> {
/// plugin::serve(&factory, plugin::ServeOptions::new(std::env::vars_os()), std::io::stdout()).await
/// # }
/// ```
///
/// # Cancel safety
///
/// Dropping the future stops listening. Calls that have begun run on, and the provider is not shut down.
pub async fn serve(
    factory: &dyn ProviderFactory,
    options: ServeOptions,
    mut handshake: impl Write,
) -> Result<(), Diagnostic> {
    options.check_caller()?;
    let dir = socket_dir(options.variable(SOCKET_DIR).or(options.variable("TMPDIR")))
        .map_err(cannot_serve)?;
    let socket = dir.path().join("socket");
    let listener = UnixListener::bind(&socket).map_err(cannot_serve)?;

    let mut certificate = None;
    let mut acceptor = None;
    if let Some(engine) = options.variable(CLIENT_CERTIFICATE) {
        let credentials = Credentials::generate().map_err(cannot_serve)?;
        certificate = Some(credentials.certificate().to_vec());
        acceptor = Some(credentials.acceptor(engine.as_encoded_bytes()).map_err(cannot_serve)?);
    }

    let base_dir = std::env::current_dir().map_err(cannot_serve)?.into();
    let provider = factory.start(StartRequest { base_dir, env: Arc::new(options.env) }).await?;
    let served = Arc::new(Served::new(provider, options.protocol, options.fixed_schema));

    let socket = socket.to_string_lossy().into_owned();
    let line = format!("{}\n", Handshake { protocol: options.protocol, socket, certificate });
    handshake.write_all(line.as_bytes()).and_then(|()| handshake.flush()).map_err(cannot_serve)?;
    let server = Server::builder();
    let service = Service(Arc::clone(&served));
    let dismissed = served.dismissed.notified();
    let result = match acceptor {
        Some(acceptor) => {
            let incoming = incoming::decrypted(listener, acceptor);
            server.serve_with_incoming_shutdown(service, incoming, dismissed).await
        }
        None => {
            server.serve_with_incoming_shutdown(service, incoming::plain(listener), dismissed).await
        }
    };
    served.provider.shut_down().await;
    result.map_err(cannot_serve)
}
