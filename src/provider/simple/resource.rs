//! What the author of a simple provider implements.

use super::Failure;
use crate::provider::{ImportRequest, PlanRequest, UpgradeRequest};
use crate::schema::Schema;
use crate::value::Value;

/// One type of object, for a [`SimpleProvider`](super::SimpleProvider). Its methods can be `async fn`s.
///
/// `C` is the client that the provider makes from its configuration, if it has one.
///
/// The objects that these methods give are converted to the schema's type, so a tuple will do for a list.
/// An attribute that they leave out keeps the value that it came with, and one left unknown becomes null.
/// Any method may [`warn`](super::warn).
///
/// # Cancel safety
///
/// A future is dropped if it passes the run's deadline for calls. A change is then recorded as pending.
pub trait Resource<C = ()>: Send + Sync + 'static {
    /// Its attributes and blocks. This is asked once.
    fn schema(&self) -> Schema;

    /// Makes the object, and gives its computed attributes. `planned` holds write-only arguments too.
    fn create(
        &self,
        client: &C,
        planned: Value,
    ) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// Gives the object as it is now, or `None` if it is gone. After an import `prior` has only its `id`.
    fn read(
        &self,
        client: &C,
        prior: Value,
    ) -> impl Future<Output = Result<Option<Value>, Failure>> + Send;

    /// Changes the object in place. It is not called when an attribute that forces replacement changes.
    fn update(
        &self,
        client: &C,
        prior: Value,
        planned: Value,
    ) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// Deletes the object. One that is already gone should count as deleted.
    fn delete(&self, client: &C, prior: Value) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Checks arguments beyond what the schema says. Some may be unknown, and none has its default yet.
    fn validate(&self, config: &Value) -> Result<(), Failure> {
        let _ = config;
        Ok(())
    }

    /// Adjusts the plan for a create, when `prior` is null, or for an update.
    ///
    /// Computed attributes arrive with their prior value, or unknown if they have none. Set those whose
    /// value is known in advance, and make unknown those that this update will change.
    fn plan(&self, prior: &Value, planned: Value) -> Result<Value, Failure> {
        let _ = prior;
        Ok(planned)
    }

    /// In place of [`plan`](Self::plan), for a type that needs more of the request. Its `config` tells an
    /// argument that is set from one that has its default or its prior value.
    ///
    /// Neither is called for an object that does not change.
    fn plan_with(&self, request: &PlanRequest, planned: Value) -> Result<Value, Failure> {
        self.plan(&request.prior.value, planned)
    }

    /// Gives enough attributes for [`read`](Self::read) to find the object that a user calls `id`.
    /// The default sets the attribute `id`.
    fn import(&self, id: &str) -> Result<Value, Failure> {
        Ok(Value::object([("id", Value::from(id))]))
    }

    /// In place of [`import`](Self::import), for a type that needs the client to find the object.
    fn import_with(
        &self,
        client: &C,
        request: &ImportRequest,
    ) -> impl Future<Output = Result<Value, Failure>> + Send {
        let _ = client;
        std::future::ready(self.import(&request.id))
    }

    /// Decodes a stored object. The default reads only the schema's current version.
    fn upgrade(&self, request: &UpgradeRequest) -> Result<Value, Failure> {
        Ok(request.decode()?)
    }
}

/// One type of `data` block, for a [`SimpleProvider`](super::SimpleProvider).
///
/// # Cancel safety
///
/// The future of `read` may be dropped at any point.
pub trait DataSource<C = ()>: Send + Sync + 'static {
    /// Its attributes and blocks. This is asked once.
    fn schema(&self) -> Schema;

    /// Gives the computed attributes; any that it leaves out keep their value in `config`.
    fn read(
        &self,
        client: &C,
        config: Value,
    ) -> impl Future<Output = Result<Value, Failure>> + Send;
}
