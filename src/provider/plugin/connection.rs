//! The gRPC connection to one plugin process.

use super::codec::Verbatim;
use super::launch::{Launched, launch};
use super::process::{LAST_SIGNS, Process};
use super::protocol::{MAX_MESSAGE, Method, SHUTDOWN, STREAM_OUTPUT};
use super::{Protocol, wire};
use crate::diag::{Code, Diagnostic};
use crate::provider::StartRequest;
use bytes::Bytes;
use prost::Message;
use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::Channel;
use tonic::{Request, Status};

/// How long a plugin gets to answer a request to stop, and to exit when told to.
const FAREWELL: Duration = Duration::from_secs(2);

/// Why a call got no reply.
pub(super) enum NoReply {
    /// The provider has no such method.
    Unimplemented(Diagnostic),
    /// The provider cannot have acted on it.
    NotSent(Diagnostic),
    /// The provider may have acted on it.
    Lost(Diagnostic),
}

impl From<Diagnostic> for NoReply {
    fn from(error: Diagnostic) -> Self {
        Self::NotSent(error)
    }
}

pub(super) struct Connection {
    pub name: Arc<str>,
    pub protocol: Protocol,
    grpc: Grpc<Channel>,
    process: Process,
}

impl Connection {
    pub async fn open(
        program: &Path,
        name: &Arc<str>,
        request: &StartRequest,
    ) -> Result<Self, Diagnostic> {
        let Launched { process, protocol, channel } = launch(program, name, request).await?;
        let grpc = Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE);
        tokio::spawn(drain_printed(grpc.clone(), process.logger()));
        Ok(Self { name: Arc::clone(name), protocol, grpc, process })
    }

    pub fn is_alive(&self) -> bool {
        !self.process.has_ended()
    }

    pub async fn call<A: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
    ) -> Result<A, NoReply> {
        let path = method.path(self.protocol);
        let reply = self.exchange(path, request.encode_to_vec()).await?;
        A::decode(reply).map_err(|error| NoReply::Lost(self.failed(path, &error)))
    }

    async fn exchange(&self, path: &'static str, request: Vec<u8>) -> Result<Bytes, NoReply> {
        if self.process.has_ended() {
            return Err(NoReply::NotSent(self.gone("before", path, &self.process.ended().await)));
        }
        let status = tokio::select! {
            biased;
            result = unary(self.grpc.clone(), path, request) => match result {
                Ok(reply) => return Ok(reply),
                Err(status) => status,
            },
            // A child of the plugin may be holding the connection open.
            () = self.process.long_ended() => Status::unavailable("the process ended"),
        };
        Err(Box::pin(self.explain(path, status)).await)
    }

    async fn explain(&self, path: &str, status: Status) -> NoReply {
        let causes = || std::iter::successors(status.source(), |&cause| cause.source());
        let never_connected = causes().any(|cause| cause.is::<tonic::ConnectError>());
        let may_have_died = status.source().is_some() || self.process.has_ended();
        let ended =
            if may_have_died { timeout(LAST_SIGNS, self.process.ended()).await.ok() } else { None };
        let error = match ended {
            Some(how) => self.gone(if never_connected { "before" } else { "during" }, path, &how),
            None => self.failed(path, &format_args!("{:?}: {}", status.code(), status.message())),
        };
        match status.code() {
            tonic::Code::Unimplemented => NoReply::Unimplemented(error),
            _ if never_connected => NoReply::NotSent(error),
            _ => NoReply::Lost(error),
        }
    }

    fn failed(&self, path: &str, why: &dyn std::fmt::Display) -> Diagnostic {
        let name = &self.name;
        let method = method_name(path);
        Code::ProviderUnavailable
            .error("Provider call failed")
            .with_detail(format!("The call {method} to the provider {name} failed: {why}"))
    }

    fn gone(&self, when: &str, path: &str, how: &str) -> Diagnostic {
        let name = &self.name;
        let method = method_name(path);
        let last_words = self.process.last_words();
        Code::ProviderUnavailable
            .error("Provider stopped running")
            .with_detail(format!("The provider {name} {how} {when} the call {method}.{last_words}"))
    }

    /// Asks running calls to end early. They report for themselves what came of it.
    pub async fn abort(&self) {
        _ = timeout(FAREWELL, self.call::<()>(Method::Stop, ())).await;
    }

    pub async fn close(&self) {
        let politely = async {
            // Plugins usually exit without answering.
            let reply = unary(self.grpc.clone(), SHUTDOWN, Vec::new()).await;
            if reply.is_ok()
                || reply.is_err_and(|status| status.code() != tonic::Code::Unimplemented)
            {
                self.process.ended().await;
            }
        };
        _ = timeout(FAREWELL, politely).await;
        self.process.kill();
        self.process.ended().await;
    }
}

fn method_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

async fn ready(grpc: &mut Grpc<Channel>) -> Result<(), Status> {
    grpc.ready()
        .await
        .map_err(|error| Status::from_error(Box::new(tonic::ConnectError(error.into()))))
}

async fn unary(
    mut grpc: Grpc<Channel>,
    path: &'static str,
    request: Vec<u8>,
) -> Result<Bytes, Status> {
    ready(&mut grpc).await?;
    let reply =
        grpc.unary(Request::new(request), PathAndQuery::from_static(path), Verbatim).await?;
    Ok(reply.into_inner())
}

/// Go plugins redirect what they print into this stream, and block once 64 KiB of it are unread.
async fn drain_printed(mut grpc: Grpc<Channel>, log: impl Fn(&str)) -> Result<(), Status> {
    ready(&mut grpc).await?;
    let path = PathAndQuery::from_static(STREAM_OUTPUT);
    let mut stream =
        grpc.server_streaming(Request::new(Vec::new()), path, Verbatim).await?.into_inner();
    while let Some(printed) = stream.message().await? {
        log(&String::from_utf8_lossy(&wire::Printed::decode(printed).unwrap_or_default().data));
    }
    Ok(())
}
