//! Expressions to values, and the functions. Synchronous: it never waits for a provider.
#![allow(unused_variables, missing_docs)]

pub(crate) mod functions;

use crate::addr::{InstanceKey, Map, Name, ResourceName};
use crate::config::{Body, Expr, LocalProvider, Reference, TypeExpr};
use crate::diag::{Diagnostic, Diagnostics, Span};
use crate::limits::Limits;
use crate::schema::{Schema, Signature};
use crate::value::{Constraint, Value};
use std::sync::Arc;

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

pub(crate) type Evaluated<T = Value> = Result<T, Failure>;

/// Gives names their values. The evaluator adds the span to errors that have none.
pub(crate) trait Scope {
    /// For a resource, all its instances. For a module call, the same, though each instance may hold only
    /// the output that the reference names.
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic>;

    /// One instance alone. Tried first for a literal key, because its siblings may not be final yet.
    fn instance(&self, name: &ResourceName, key: &InstanceKey) -> Option<Value> {
        None
    }

    /// `None` if the provider cannot be asked yet, which makes the result unknown.
    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>>;

    /// Takes unmarked arguments that the evaluator has checked against the signature.
    fn call(&self, provider: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated;
}

/// The scope of values that may refer to nothing, such as defaults.
pub(crate) struct NoReferences;

impl Scope for NoReferences {
    fn resolve(&self, _: &Reference) -> Result<Value, Diagnostic> {
        Err(Diagnostic::error("References are not allowed here"))
    }
    fn signature(&self, _: &LocalProvider, _: &Name) -> Evaluated<Option<Signature>> {
        Err(Diagnostic::error("Provider functions are not allowed here").into())
    }
    fn call(&self, _: &LocalProvider, _: &Name, _: Vec<Value>) -> Evaluated {
        Err(Diagnostic::error("Provider functions are not allowed here").into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Also `plantimestamp` is unknown.
    Validate,
    /// Impure functions, such as `timestamp` and `uuid`, give unknowns.
    #[default]
    Plan,
    Apply,
}

/// A function that an embedder registers.
#[derive(Clone)]
pub struct Function(Arc<()>);

/// What functions may know of the run.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub phase: Phase,
    pub base_dir: std::path::PathBuf,
    pub home_dir: Option<std::path::PathBuf>,
    pub plan_time: jiff::Timestamp,
    pub limits: Limits,
    /// The embedder's functions, which win over built-in ones so that a new built-in breaks nobody.
    pub functions: Arc<Map<Name, Function>>,
    /// For functions to keep what is costly to make again in one run, such as compiled patterns.
    pub caches: Arc<functions::Caches>,
}

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub env: &'a Environment,
    pub scope: &'a dyn Scope,
}

impl Evaluator<'_> {
    pub fn expr(&self, expr: &Expr) -> Evaluated {
        todo!()
    }

    /// The object that a body makes under a schema, with `dynamic` blocks expanded and marks kept.
    /// Reports unknown, missing and computed-only arguments and wrong block counts, all together.
    pub fn body(&self, body: &Body, schema: &Schema) -> Evaluated {
        todo!()
    }

    /// A template that sees only these variables, for `templatefile` and `templatestring`.
    pub fn template(&self, template: &Expr, variables: &Value) -> Evaluated {
        todo!()
    }

    /// Evaluates the defaults in a type constraint, and checks that each fits its attribute.
    pub fn constraint(&self, ty: &TypeExpr) -> Evaluated<Constraint> {
        todo!()
    }
}
