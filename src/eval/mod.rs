//! Expressions to values, and the functions. Synchronous: it never waits for a provider.

mod access;
mod body;
mod budget;
mod conditional;
mod constraint;
mod dynamic;
pub(crate) mod functions;
mod loops;
mod operators;
mod replay;
mod shared;
mod template;
#[cfg(test)]
mod tests;
mod walk;

use crate::addr::Name;
use crate::collections::Map;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::exec::Stop;
use crate::files::FileSystem;
use crate::limits::Limits;
use crate::schema::{Schema, Signature};
use crate::syntax::{Body, Expr, LocalProvider, Reference, TypeExpr};
use crate::value::{Constraint, Value};
use std::sync::Arc;
use walk::{Caller, Walk};

pub use functions::Function;
pub(crate) use replay::Replay;
pub(crate) use shared::Operation;

#[derive(Debug)]
pub(crate) enum Failure {
    Errors(Diagnostics),
    /// The scope must ask a provider first; the caller then evaluates again. `try` and `can` pass this on.
    Suspended,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Errors(error.into())
    }
}

impl From<Diagnostics> for Failure {
    fn from(errors: Diagnostics) -> Self {
        Self::Errors(errors)
    }
}

/// For a scope that has no providers to ask.
impl From<Failure> for Diagnostics {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Errors(errors) => errors,
            Failure::Suspended => Code::Internal.error("An evaluation waits for a provider").into(),
        }
    }
}

pub(crate) type Evaluated<T = Value> = Result<T, Failure>;

/// Gives names their values. The evaluator adds the span to errors that have none.
///
/// An error from `resolve` or `signature` is reported even from inside `try` or an arm that is not taken.
pub(crate) trait Scope {
    /// For a resource, all its instances. For a module call, the same, though each instance may hold only
    /// the output that the reference names. For a provider, any value that tells it from the others.
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic>;

    /// One instance of a resource or of a module call, for a key with no marks. It is tried first, because
    /// its siblings may not be final yet.
    fn instance(&self, _of: &Reference, _key: &Value) -> Option<Value> {
        None
    }

    /// `None` if the provider cannot be asked yet, which makes the result unknown.
    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>>;

    /// Takes unmarked arguments that the evaluator has checked against the signature.
    /// After `Suspended` the evaluation goes on with an unknown, so one pass can ask for several calls.
    fn call(&self, provider: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated;

    /// Whether the run was asked to stop. Asked at each round of a loop and around each call, so it must be
    /// quick. The evaluation then ends with a `Code::Stopped` error, which `try` and `can` pass on.
    fn is_stopped(&self) -> bool {
        false
    }

    /// For a scope that may give `Suspended`: where impure results are kept for the next pass.
    fn replay(&self) -> Option<&Replay> {
        None
    }

    /// Only for the scope that the evaluator hands to a function.
    fn caller(&self) -> Option<&Caller<'_>> {
        None
    }
}

/// The scope of values that may refer to nothing, such as defaults.
pub(crate) struct NoReferences;

impl Scope for NoReferences {
    fn resolve(&self, _: &Reference) -> Result<Value, Diagnostic> {
        Err(Code::InvalidReference.error("References are not allowed here"))
    }
    fn signature(&self, _: &LocalProvider, _: &Name) -> Evaluated<Option<Signature>> {
        Err(Code::InvalidReference.error("Provider functions are not allowed here").into())
    }
    fn call(&self, _: &LocalProvider, _: &Name, _: Vec<Value>) -> Evaluated {
        Err(Code::InvalidReference.error("Provider functions are not allowed here").into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Also `plantimestamp` is unknown.
    Validate,
    /// Impure functions, such as `timestamp` and `uuid`, give unknowns.
    #[default]
    Plan,
    Apply,
}

/// What functions may know of the run.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub phase: Phase,
    pub files: FileSystem,
    pub base_dir: std::path::PathBuf,
    pub home_dir: Option<std::path::PathBuf>,
    pub plan_time: jiff::Timestamp,
    pub limits: Limits,
    pub budget: Arc<budget::Budget>,
    /// Ends any evaluation once it is requested, also one whose scope knows of no stop.
    pub stop: Option<Stop>,
    /// The embedder's functions, which win over built-in ones so that a new built-in breaks nobody.
    pub functions: Arc<Map<Name, Function>>,
    /// For functions to keep what is costly to make again in one run, such as compiled patterns.
    pub caches: Arc<functions::Caches>,
    pub shared: Arc<shared::SharedResults>,
}

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub env: &'a Environment,
    pub scope: &'a dyn Scope,
}

impl Evaluator<'_> {
    pub fn expr(&self, expr: &Expr) -> Evaluated {
        let mut walk = Walk::new(*self);
        let value = walk.value(expr);
        walk.finish(value)
    }

    /// The object that a body makes under a schema, with `dynamic` blocks expanded and marks kept.
    /// Reports unknown, missing and computed-only arguments and wrong block counts, all together.
    /// Whether an ephemeral value may stand where it does is for the caller to judge.
    pub fn body(&self, body: &Body, schema: &Schema) -> Evaluated {
        let mut walk = Walk::new(*self);
        let value = walk.body(body, schema);
        walk.finish(value)
    }

    /// A template that sees only these variables, for `templatefile` and `templatestring`.
    pub fn template(&self, template: &Expr, variables: &Value) -> Evaluated {
        let mut walk = Walk::new(*self);
        let value = walk.render(template, variables);
        walk.finish(value)
    }

    /// Evaluates the defaults in a type constraint, and checks that each fits its attribute.
    pub fn constraint(&self, ty: &TypeExpr) -> Evaluated<Constraint> {
        let mut walk = Walk::new(*self);
        let constraint = walk.constraint(ty);
        walk.finish(constraint)
    }
}
