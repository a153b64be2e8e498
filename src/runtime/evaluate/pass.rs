//! One attempt at an evaluation.

use super::context::Context;
use super::names::Names;
use super::namespace::Namespace;
use crate::analysis::Catalog;
use crate::config::{Body, Expr};
use crate::diag::Diagnostics;
use crate::eval::{Evaluated, Evaluator, Replay};
use crate::runtime::checks::CheckNote;
use crate::runtime::providers::Question;
use crate::schema::Schema;
use crate::value::Value;
use std::cell::RefCell;

/// If it ends with questions for providers, all else that came of it is thrown away. So the code that
/// takes one can treat a missing answer as any other error; but a loop must go on after an error, or each
/// of its calls costs a pass.
pub(crate) struct Pass<'a> {
    pub namespace: &'a Namespace,
    replay: &'a Replay,
    is_stopped: &'a dyn Fn() -> bool,
    pub(super) questions: RefCell<Vec<Question>>,
    pub(super) warnings: RefCell<Diagnostics>,
    pub(super) checks: RefCell<Vec<CheckNote>>,
}

impl<'a> Pass<'a> {
    pub fn new(
        namespace: &'a Namespace,
        replay: &'a Replay,
        is_stopped: &'a dyn Fn() -> bool,
    ) -> Self {
        replay.rewind();
        Self {
            namespace,
            replay,
            is_stopped,
            questions: RefCell::default(),
            warnings: RefCell::default(),
            checks: RefCell::default(),
        }
    }

    pub fn catalog(&self) -> &'a Catalog {
        &self.namespace.analysis.catalog
    }

    pub fn expr(&self, context: &Context<'_>, expr: &Expr) -> Result<Value, Diagnostics> {
        self.evaluate(context, |evaluator| evaluator.expr(expr))
    }

    pub fn body(
        &self,
        context: &Context<'_>,
        body: &Body,
        schema: &Schema,
    ) -> Result<Value, Diagnostics> {
        self.evaluate(context, |evaluator| evaluator.body(body, schema))
    }

    fn evaluate(
        &self,
        context: &Context<'_>,
        evaluate: impl FnOnce(Evaluator<'_>) -> Evaluated,
    ) -> Result<Value, Diagnostics> {
        let Self { namespace, replay, is_stopped, questions, .. } = self;
        let names = Names { namespace, context, questions, replay, is_stopped: *is_stopped };
        evaluate(Evaluator { env: &namespace.env, scope: &names }).map_err(|failure| {
            let errors = Diagnostics::from(failure);
            let module = &context.scope.addr;
            if module.is_root() { errors } else { errors.map(|error| error.about(module)) }
        })
    }
}
