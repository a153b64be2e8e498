//! From a plugin's program to a running process and a channel to it.

use super::Protocol;
use super::handshake::Handshake;
use super::process::{LAST_SIGNS, Process};
use super::protocol::DISABLE_TLS;
use super::tls::{Connector, Credentials};
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
use hyper_util::rt::TokioIo;
use std::error::Error;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::UnixStream;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};

const HANDSHAKE: Duration = Duration::from_secs(60);

/// What a provider that was served with opgraph 0.1 prints when it is offered a certificate.
const REFUSES_TLS: &str = "This plugin does not support TLS";

pub(super) struct Launched {
    pub process: Process,
    pub protocol: Protocol,
    pub channel: Channel,
}

/// Asks for mutual TLS unless the environment turns that off. A plugin that does not take it up is spoken to
/// in the clear, over a socket that only this user can reach.
pub(super) async fn launch(
    program: &Path,
    name: &Arc<str>,
    request: &StartRequest,
) -> Result<Launched, Diagnostic> {
    if request.var(DISABLE_TLS).is_none_or(|value| value.is_empty()) {
        let credentials = Credentials::generate().map_err(|error| not_run(name, &error))?;
        match attempt(program, name, request, Some(credentials)).await {
            Err(error) if error.detail().contains(REFUSES_TLS) => {}
            result => return result,
        }
    }
    attempt(program, name, request, None).await
}

async fn attempt(
    program: &Path,
    name: &Arc<str>,
    request: &StartRequest,
    credentials: Option<Credentials>,
) -> Result<Launched, Diagnostic> {
    let certificate = credentials.as_ref().map(Credentials::certificate_pem);
    let (process, first_line) = Process::spawn(program, name, request, certificate)
        .map_err(|error| not_run(name, &error))?;
    let connecting = async {
        let handshake = read_handshake(&process, first_line).await?;
        Ok((handshake.protocol, connect(handshake, credentials).await?))
    };
    let why: String = match timeout(HANDSHAKE, connecting).await {
        Ok(Ok((protocol, channel))) => return Ok(Launched { process, protocol, channel }),
        Ok(Err(why)) => why,
        Err(_) => format!("did not complete its handshake within {} seconds", HANDSHAKE.as_secs()),
    };
    process.kill();
    process.ended().await;
    Err(not_started(format!("The provider {name} {why}.{}", process.last_words())))
}

fn not_run(name: &str, error: &io::Error) -> Diagnostic {
    not_started(format!("The provider {name} could not be run: {error}."))
}

fn not_started(detail: String) -> Diagnostic {
    Code::ProviderUnavailable.error("Provider did not start").with_detail(detail)
}

/// The error continues the words "The provider ...".
async fn read_handshake(
    process: &Process,
    first_line: oneshot::Receiver<String>,
) -> Result<Handshake, String> {
    let line = tokio::select! {
        biased;
        line = first_line => line.ok(),
        () = process.long_ended() => None,
    };
    let Some(line) = line else {
        let ended = timeout(LAST_SIGNS, process.ended()).await;
        return Err(ended.unwrap_or_else(|_| "closed its output without a handshake".to_owned()));
    };
    Handshake::parse(&line)
}

/// The error continues the words "The provider ...".
async fn connect(
    handshake: Handshake,
    credentials: Option<Credentials>,
) -> Result<Channel, String> {
    let Handshake { socket, certificate, .. } = handshake;
    let unreachable = |error: &dyn Error| {
        let cause = std::iter::successors(Some(error), |&cause| cause.source()).last();
        format!("could not be reached at {socket:?}: {}", cause.unwrap_or(error))
    };
    // Old plugins ignore the private folder, and leave their socket's mode to the umask.
    _ = std::fs::set_permissions(&socket, PermissionsExt::from_mode(0o600));
    let channel = match (certificate, credentials) {
        (None, _) => plain_channel(&socket).await,
        (Some(certificate), Some(credentials)) => {
            let connector =
                credentials.connector(certificate).map_err(|error| unreachable(&error))?;
            tls_channel(&socket, connector).await
        }
        (Some(_), None) => return Err(format!("insists on TLS, which {DISABLE_TLS} turns off")),
    };
    channel.map_err(|error| unreachable(&error))
}

async fn plain_channel(socket: &str) -> Result<Channel, tonic::transport::Error> {
    Endpoint::from_shared(format!("unix://{socket}"))?.connect().await
}

async fn tls_channel(
    socket: &str,
    connector: Connector,
) -> Result<Channel, tonic::transport::Error> {
    let socket = socket.to_owned();
    let dial = tower::service_fn(move |_| {
        let socket = socket.clone();
        let connector = connector.clone();
        async move { connector.connect(UnixStream::connect(socket).await?).await.map(TokioIo::new) }
    });
    // The address is not dialled, and only names the host in requests.
    Endpoint::from_static("http://localhost").connect_with_connector(dial).await
}
