//! The two traits behind every provider.
#![allow(missing_docs, unused_variables)]

use super::calls::*;
use crate::diag::Diagnostic;
use crate::schema::{ProviderSchema, Signature};
use crate::value::Value;
use futures::future::BoxFuture;
use std::sync::Arc;

/// A call in progress.
pub type Call<'a, T> = BoxFuture<'a, Reply<T>>;

/// Starts one [`Provider`] for each provider configuration of each run.
pub trait ProviderFactory: Send + Sync + 'static {
    fn start(&self, request: StartRequest) -> BoxFuture<'_, Result<Arc<dyn Provider>, Diagnostic>>;

    /// The schema, if it can be had without starting a provider.
    fn known_schema(&self) -> BoxFuture<'_, Option<Arc<ProviderSchema>>> {
        Box::pin(async { None })
    }
}

/// One running provider. `configure` is called at most once; `schema` and `validate*` may come before it.
pub trait Provider: Send + Sync + 'static {
    fn schema(&self) -> Call<'_, Arc<ProviderSchema>>;
    fn validate_provider(&self, config: Value) -> Call<'_, ()> {
        todo!()
    }
    fn configure(&self, config: Value) -> Call<'_, ()> {
        todo!()
    }
    fn validate(&self, request: ConfigRequest) -> Call<'_, ()> {
        todo!()
    }
    fn upgrade(&self, request: UpgradeRequest) -> Call<'_, Value> {
        todo!()
    }
    fn move_object(&self, request: MoveRequest) -> Call<'_, RemoteObject> {
        todo!()
    }
    fn read(&self, request: ReadRequest) -> Call<'_, RemoteObject>;
    fn plan(&self, request: PlanRequest) -> Call<'_, PlannedObject>;
    fn apply(&self, request: ApplyRequest) -> Call<'_, RemoteObject>;
    fn import(&self, request: ImportRequest) -> Call<'_, RemoteObject> {
        todo!()
    }
    fn read_data(&self, request: ConfigRequest) -> Call<'_, Value> {
        todo!()
    }
    fn open(&self, request: ConfigRequest) -> Call<'_, Opened> {
        todo!()
    }
    fn renew(&self, request: LeaseRequest) -> Call<'_, Lease> {
        todo!()
    }
    fn close(&self, request: LeaseRequest) -> Call<'_, ()> {
        todo!()
    }
    /// A function that the schema does not list, and that the configured provider offers all the same.
    fn signature(&self, name: Arc<str>) -> Call<'_, Option<Signature>> {
        todo!()
    }
    fn call_function(&self, request: FunctionRequest) -> Call<'_, Value> {
        todo!()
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
