//! The two traits behind every provider.

use super::reply::ready;
use super::{
    ApplyRequest, Call, ConfigRequest, FunctionRequest, IdentityImportRequest, ImportRequest,
    Lease, LeaseRequest, MoveRequest, Opened, PlanRequest, PlannedObject, ReadRequest,
    RemoteObject, Reply, StartRequest, UpgradeRequest,
};
use crate::diag::{Code, Diagnostic};
use crate::schema::{ProviderSchema, Signature};
use crate::value::Value;
use futures::future::BoxFuture;
use std::sync::Arc;

/// Starts one [`Provider`] for each provider configuration of each run.
///
/// # Cancel safety
///
/// Either future may be dropped, and must then leave nothing running.
pub trait ProviderFactory: Send + Sync + 'static {
    /// Starts a provider that is not yet configured.
    fn start(&self, request: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>>;

    /// The schema, if it can be had without starting a provider.
    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async { None })
    }

    /// The schema that a provider started with this request would give, if that is known without starting
    /// one. The engine asks this, and the default is [`known_schema`](Self::known_schema).
    fn known_schema_for<'a>(
        &'a self,
        request: &'a StartRequest,
    ) -> BoxFuture<'a, Option<Arc<ProviderSchema>>> {
        let _ = request;
        self.known_schema()
    }

    /// The provider's version. A plan records it, and is refused with another. The default has none.
    fn version(&self) -> Option<String> {
        None
    }

    /// Text that is equal for two factories only if they start the same program, so that what is known of
    /// one holds for the other. The default has none, and is then like no other factory.
    fn package_id(&self) -> Option<String> {
        None
    }
}

/// One running provider, which gets many calls at once.
///
/// `configure` is called at most once; `schema`, `validate_provider`, `validate` and `call_function` may
/// come before it. Values arrive without their sensitive marks, so keep them out of messages and logs.
///
/// # Cancel safety
///
/// A call's future may be dropped when it passes a deadline. Dropping that of `apply` loses its outcome,
/// so the change is then recorded as pending. No method needs to undo anything.
pub trait Provider: Send + Sync + 'static {
    /// Everything that the provider offers.
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>>;

    /// Checks a `provider` block beyond what its schema says. Values may be unknown.
    fn validate_provider(&self, config: Value) -> Call<'_, ()> {
        let _ = config;
        ready(Reply::ok(()))
    }

    /// Says whether the calls from now on may be answered with [`Reply::deferred`]. Each run says so first.
    fn allow_deferral(&self, is_allowed: bool) {
        let _ = is_allowed;
    }

    /// Takes the arguments of the `provider` block. While planning they may be unknown.
    fn configure(&self, config: Value) -> Call<'_, ()> {
        let _ = config;
        ready(Reply::ok(()))
    }

    /// Checks a `resource`, `data` or `ephemeral` block, whose names and types already fit the schema.
    ///
    /// The default refuses null for a required attribute, and a value for one that is only computed.
    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        ready(request.resource.schema.check_config(&request.config))
    }

    /// Decodes a stored object, whatever its schema version. The default is [`UpgradeRequest::decode`].
    fn upgrade(&self, request: UpgradeRequest) -> Call<'_, Value> {
        ready(request.decode())
    }

    /// Takes over an object of another type. The default refuses.
    fn move_object(&self, request: MoveRequest) -> Call<'_, RemoteObject> {
        ready(Err(unsupported(format_args!(
            "moving {} to {}",
            request.from_type, request.resource.name
        ))))
    }

    /// Gives the object as it is now, or null if it is gone.
    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject>;

    /// Says what a change would do, without doing it. It is asked again just before the change is made,
    /// and the second answer must agree with all that the first one knew.
    ///
    /// Configured values must be kept, and write-only ones made null. A plan equal to the prior object
    /// means no change.
    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject>;

    /// Makes a change, and gives the object as planned with nothing unknown, or null after a delete.
    ///
    /// After a failure, give whatever exists with [`Reply::partial`], or use [`Reply::lost`] if nobody knows.
    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject>;

    /// Gives enough of an existing object for `read` to find the rest. The default refuses.
    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        ready(Err(unsupported(format_args!("importing {}", request.resource.name))))
    }

    /// As `import`, for an `import` block that has an `identity`. The default refuses.
    fn import_by_identity(&self, request: IdentityImportRequest) -> Call<'_, RemoteObject> {
        ready(Err(unsupported(format_args!("importing {} by identity", request.resource.name))))
    }

    /// Reads a data source. The default refuses.
    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        ready(Err(unsupported(format_args!("the data source {}", request.resource.name))))
    }

    /// Opens an ephemeral resource. The default refuses.
    fn open(&self, request: ConfigRequest) -> Call<'_, Opened> {
        ready(Err(unsupported(format_args!("the ephemeral resource {}", request.resource.name))))
    }

    /// Extends a lease that named a time for renewal. The default refuses.
    fn renew(&self, request: LeaseRequest) -> Call<'_, Lease> {
        ready(Err(unsupported(format_args!("renewing {}", request.resource.name))))
    }

    /// Closes an ephemeral resource. The default has nothing to release.
    fn close(&self, request: LeaseRequest) -> Call<'_, ()> {
        let _ = request;
        ready(Reply::ok(()))
    }

    /// The signature of a function that the schema does not list, if the configured provider offers it all the
    /// same. The default offers none.
    fn unlisted_function(&self, name: Arc<str>) -> Call<'_, Option<Signature>> {
        let _ = name;
        ready(Reply::ok(None))
    }

    /// Calls a function, which must give the same result for the same arguments. The default refuses.
    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        ready(Err(unsupported(format_args!("the function {}", request.name))))
    }

    /// Whether it can still take calls. One that cannot is not used again. The default always can.
    fn is_alive(&self) -> bool {
        true
    }

    /// Asks running calls to end early.
    fn abort(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// The last call.
    fn shut_down(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

pub(super) fn unsupported(what: std::fmt::Arguments) -> Diagnostic {
    Code::Unsupported.error(format!("The provider does not support {what}"))
}
