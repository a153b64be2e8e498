//! The built-in provider: `terraform_data`, `terraform_remote_state` and the `provider::terraform` functions.

mod data;
mod encode;
mod remote_state;

use super::reply::ready;
use super::traits::unsupported;
use super::{
    ApplyRequest, Call, ConfigRequest, FunctionRequest, ImportRequest, MoveRequest, PlanRequest,
    PlannedObject, Provider, ProviderFactory, ReadRequest, RemoteObject, Reply, StartRequest,
};
use crate::addr::ResourceMode;
use crate::confinement::Confinement;
use crate::diag::{Code, Diagnostic};
use crate::exec::Stop;
use crate::schema::{ProviderSchema, Signature};
use crate::value::{Type, Value};
use futures::future::BoxFuture;
use std::sync::Arc;

/// Gives the root outputs, as an object, of the state at a backend type, configuration and workspace.
/// The configuration is an object. A state that does not exist is an error.
pub(crate) type RemoteOutputs = Arc<
    dyn Fn(String, Value, String) -> BoxFuture<'static, Result<Value, Diagnostic>> + Send + Sync,
>;

/// Gives the variables in the text of a `.tfvars` file, as an object. It blocks until then, or until
/// it is stopped.
pub(crate) type DecodeTfvars = Arc<dyn Fn(&str, &Stop) -> Result<Value, Diagnostic> + Send + Sync>;

/// The built-in provider, which is its own factory. It is handed what needs the state or the parser.
#[derive(Clone)]
pub(crate) struct Builtin {
    schema: Arc<ProviderSchema>,
    remote: RemoteOutputs,
    decode_tfvars: Option<DecodeTfvars>,
    confinement: Option<Confinement>,
}

impl Builtin {
    pub fn new(remote: RemoteOutputs) -> Self {
        let mut schema = ProviderSchema::new()
            .resource("terraform_data", data::schema())
            .data_source("terraform_remote_state", remote_state::schema())
            .function(
                "decode_tfvars",
                Signature::returning(Type::Dynamic).parameter("content", Type::String),
            )
            .function(
                "encode_tfvars",
                Signature::returning(Type::String).parameter("input", Type::Dynamic),
            )
            .function(
                "encode_expr",
                Signature::returning(Type::String).parameter("expr", Type::Dynamic),
            );
        schema.effect_free = true;
        Self { schema: Arc::new(schema), remote, decode_tfvars: None, confinement: None }
    }

    #[must_use]
    pub fn with_decode_tfvars(self, decode: DecodeTfvars) -> Self {
        Self { decode_tfvars: Some(decode), ..self }
    }

    #[must_use]
    pub fn confined(self, confinement: Option<Confinement>) -> Self {
        Self { confinement, ..self }
    }

    fn check_remote_state(&self, config: &Value) -> Result<(), Diagnostic> {
        remote_state::validate(config)?;
        self.confinement.as_ref().map_or(Ok(()), |rules| rules.check_remote_state(config))
    }

    async fn read_remote_state(&self, config: &Value) -> Result<Value, Diagnostic> {
        self.check_remote_state(config)?;
        remote_state::read(&self.remote, config).await
    }

    async fn function(&self, name: &str, arguments: &[Value]) -> Result<Value, Diagnostic> {
        match (name, arguments) {
            ("encode_expr", [value]) => encode::expression(value).map(Value::from),
            ("encode_tfvars", [value]) => encode::tfvars(value).map(Value::from),
            ("decode_tfvars", [text]) => match (&self.decode_tfvars, text.as_str()) {
                (Some(decode), Some(text)) => decode_aside(Arc::clone(decode), text.into()).await,
                (Some(_), None) => Err(Code::Provider.error("decode_tfvars needs a string")),
                (None, _) => Err(unsupported(format_args!(
                    "decode_tfvars in a build without the hcl feature"
                ))),
            },
            _ => Err(unsupported(format_args!(
                "the function {name} with {} arguments",
                arguments.len()
            ))),
        }
    }
}

/// The text may have loops, so it is evaluated off the async workers, and only while somebody waits.
async fn decode_aside(decode: DecodeTfvars, text: String) -> Result<Value, Diagnostic> {
    struct StopOnDrop(Stop);

    impl Drop for StopOnDrop {
        fn drop(&mut self) {
            self.0.request();
        }
    }

    let stop = Stop::new();
    let _waiting = StopOnDrop(stop.clone());
    let decoded = tokio::task::spawn_blocking(move || decode(&text, &stop)).await;
    decoded.map_err(|_| Code::Internal.error("decode_tfvars gave no answer"))?
}

impl ProviderFactory for Builtin {
    fn start(&self, _: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>> {
        Box::pin(async { Ok(Arc::new(self.clone()) as Arc<dyn Provider>) })
    }

    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async { Some(self.schema.clone()) })
    }
}

impl Provider for Builtin {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>> {
        ready(Reply::ok(self.schema.clone()))
    }

    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        ready(match request.resource.mode {
            ResourceMode::Data => (request.resource.schema.check_config(&request.config))
                .and_then(|()| self.check_remote_state(&request.config)),
            _ => data::validate(&request.config),
        })
    }

    fn move_object(&self, request: MoveRequest) -> Call<'_, RemoteObject> {
        ready(data::take_over(request))
    }

    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject> {
        ready(Reply::ok(request.prior.value.into()))
    }

    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject> {
        ready(Reply::ok(data::plan(&request.prior.value, request.proposed)))
    }

    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject> {
        ready(Reply::ok(data::apply(request.planned.value).into()))
    }

    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        ready(Reply::ok(request.resource.schema.empty_value().with("id", request.id).into()))
    }

    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        Box::pin(async move { self.read_remote_state(&request.config).await.into() })
    }

    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        Box::pin(async move { self.function(&request.name, &request.arguments).await.into() })
    }
}
