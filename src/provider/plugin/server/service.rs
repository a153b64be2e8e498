//! Routes each gRPC request to its call.

use super::super::codec::Verbatim;
use super::super::convert::problems_to_wire;
use super::super::protocol::{MAX_MESSAGE, Method, SHUTDOWN};
use super::super::wire;
use super::served::{Answer, Served, Unanswered};
use crate::addr::ResourceMode;
use crate::diag::Diagnostic;
use bytes::Bytes;
use prost::Message;
use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use tonic::body::Body;
use tonic::codegen::{BoxFuture, http};
use tonic::server::{Grpc, UnaryService};
use tonic::{Request, Response, Status};

#[derive(Clone)]
pub(super) struct Service(pub Arc<Served>);

/// One request's target; no method means the request to shut down.
struct Route(Arc<Served>, Option<Method>);

impl tonic::codegen::Service<http::Request<Body>> for Service {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let served = Arc::clone(&self.0);
        Box::pin(async move {
            let method = Method::at(request.uri().path(), served.protocol);
            if method.is_none() && request.uri().path() != SHUTDOWN {
                return Ok(Status::unimplemented("no such method").into_http());
            }
            let mut grpc = Grpc::new(Verbatim).max_decoding_message_size(MAX_MESSAGE);
            Ok(grpc.unary(Route(served, method), request).await)
        })
    }
}

impl UnaryService<Bytes> for Route {
    type Response = Vec<u8>;
    type Future = BoxFuture<Response<Vec<u8>>, Status>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        // As a task of its own, a call runs to its end if the engine hangs up, and may panic alone.
        let task = tokio::spawn(dispatch(Arc::clone(&self.0), self.1, request.into_inner()));
        Box::pin(async {
            task.await.map_err(|_| Status::internal("the provider panicked"))?.map(Response::new)
        })
    }
}

async fn dispatch(
    served: Arc<Served>,
    method: Option<Method>,
    request: Bytes,
) -> Result<Vec<u8>, Status> {
    let Some(method) = method else {
        served.dismissed.notify_one();
        return Ok(Vec::new());
    };
    match method {
        Method::Schema => encode(served.describe().await),
        Method::ValidateProvider => encode(served.validate_provider(decode(request)?).await),
        Method::Configure => encode(served.configure(decode(request)?).await),
        Method::ValidateManaged => {
            encode(served.validate(ResourceMode::Managed, decode(request)?).await)
        }
        Method::ValidateData => encode(served.validate(ResourceMode::Data, decode(request)?).await),
        Method::ValidateEphemeral => {
            encode(served.validate(ResourceMode::Ephemeral, decode(request)?).await)
        }
        Method::Upgrade => encode(served.upgrade(decode(request)?).await),
        Method::Move => encode(served.move_object(decode(request)?).await),
        Method::Read => encode(served.read(decode(request)?).await),
        Method::Plan => encode(served.plan(decode(request)?).await),
        Method::Apply => encode(served.apply(decode(request)?).await),
        Method::Import => encode(served.import(decode(request)?).await),
        Method::ReadData => encode(served.read_data(decode(request)?).await),
        Method::Open => encode(served.open(decode(request)?).await),
        Method::Renew => encode(served.renew(decode(request)?).await),
        Method::Close => encode(served.close(decode(request)?).await),
        Method::Functions => encode(served.functions().await),
        Method::CallFunction => encode(served.call_function(decode(request)?).await),
        Method::IdentitySchemas => Ok(Vec::new()),

        Method::Stop => {
            served.provider.abort().await;
            Ok(Vec::new())
        }
    }
}

fn decode<M: Message + Default>(request: Bytes) -> Result<M, Status> {
    M::decode(request).map_err(|error| Status::invalid_argument(error.to_string()))
}

fn encode<M: Message + Refusable>(answer: Answer<M>) -> Result<Vec<u8>, Status> {
    match answer {
        Ok(reply) => Ok(reply.encode_to_vec()),
        Err(Unanswered::Refused(diagnostics)) => Ok(M::refusal(&diagnostics).encode_to_vec()),
        // The protocol's only way to say that nobody knows is to fail the call itself.
        Err(Unanswered::Lost(diagnostics)) => Err(Status::aborted(plain_text(&diagnostics))),
    }
}

fn plain_text(diagnostics: &[Diagnostic]) -> String {
    let parts =
        diagnostics.iter().flat_map(|diagnostic| [diagnostic.summary(), diagnostic.detail()]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

/// A reply that can hold errors alone.
trait Refusable {
    fn refusal(diagnostics: &[Diagnostic]) -> Self;
}

macro_rules! refusable {
    ($($reply:ident)*) => {$(
        impl Refusable for wire::$reply {
            fn refusal(diagnostics: &[Diagnostic]) -> Self {
                let mut reply = Self::default();
                reply.problems.extend(problems_to_wire(diagnostics));
                reply
            }
        }
    )*};
}

refusable! {
    SchemaReply EntriesReply PlainReply ValidateProviderReply UpgradeReply MoveReply ReadReply PlanReply
    ApplyReply ImportReply ReadDataReply OpenReply RenewReply
}

impl Refusable for wire::FunctionReply {
    fn refusal(diagnostics: &[Diagnostic]) -> Self {
        Self {
            result: None,
            error: Some(wire::FunctionError { text: plain_text(diagnostics), argument: None }),
        }
    }
}
