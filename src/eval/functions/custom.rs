//! Functions that an embedder registers.

use super::Problem;
use crate::schema::Signature;
use crate::value::Value;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Implementation = dyn Fn(&[Value]) -> Result<Value, String> + Send + Sync;

/// A function written in Rust that expressions can call.
///
/// It is called only with wholly known arguments, converted to the types of its [`Signature`]. They carry no
/// marks: if one was sensitive, so is the result, and the message of an error is withheld. It may be called
/// many times for one expression, while planning and again while applying, so it must be quick and always
/// give the same result for the same arguments. A panic in it becomes an error.
///
/// ```
/// use opgraph::Function;
/// use opgraph::schema::Signature;
/// use opgraph::value::{Type, Value};
///
/// let signature = Signature::returning(Type::String).parameter("name", Type::String);
/// let greet = Function::new(signature, |arguments| {
///     let name = arguments[0].as_str().ok_or("a name is required")?;
///     Ok(Value::from(format!("Hello, {name}")))
/// });
/// ```
#[derive(Clone)]
pub struct Function {
    pub(super) signature: Arc<Signature>,
    implementation: Arc<Implementation>,
}

impl Function {
    /// A function with this signature. What it gives is converted to the signature's result type.
    pub fn new(
        signature: Signature,
        implementation: impl Fn(&[Value]) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        Self { signature: Arc::new(signature), implementation: Arc::new(implementation) }
    }

    pub(super) fn run(&self, arguments: &[Value]) -> Result<Value, Problem> {
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.implementation)(arguments)))
            .unwrap_or_else(|panic| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(format!("it panicked: {}", message.unwrap_or("no message")))
            });
        let result = outcome.map_err(Problem::Call)?;
        if !result.is_wholly_known() {
            return Err(Problem::Call("it gave an unknown value for known arguments".into()));
        }
        result
            .convert(&self.signature.returns)
            .map_err(|error| Problem::Call(format!("its result is of the wrong type: {error}")))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("signature", &self.signature).finish_non_exhaustive()
    }
}
