//! `try` and `can`, which take expressions and not values.

use crate::diag::Span;
use crate::eval::walk::{Walk, anything};
use crate::syntax::{Call, Expr};
use crate::value::{Type, Value};
use std::fmt::Write;

impl Walk<'_> {
    pub(super) fn try_or_can(&mut self, call: &Call, span: &Span) -> Value {
        let Some((written, expanded)) = self.expand(call) else { return anything() };
        let count = written.len() + expanded.len();
        let is_can = &*call.name == "can";
        if count == 0 || (is_can && count > 1) {
            return self.wrong_count(call, span, count, 1, !is_can);
        }
        let mut successes =
            written.iter().map(|expr| self.attempt(expr)).filter(|(_, failed)| !failed);
        match successes.next().map(|(value, _)| value).or_else(|| expanded.into_iter().next()) {
            // What is still unknown could yet make it fail, so not even its marks are sure to be the result's.
            Some(value) if !value.is_wholly_known() => {
                Value::unknown(if is_can { Type::Bool } else { Type::Dynamic })
            }
            Some(value) if !is_can => value,
            None if !is_can => self.all_failed(written, span),
            outcome => outcome.is_some().into(),
        }
    }

    /// Evaluates them again, this time for the messages.
    fn all_failed(&mut self, attempts: &[Expr], span: &Span) -> Value {
        let mut detail = String::from("Every argument of try failed:");
        if !self.quiet {
            let before = self.errors.len();
            for expr in attempts {
                self.value(expr);
            }
            for error in self.errors.drain(before..).flatten() {
                _ = write!(detail, "\n- {}: {}", error.summary(), error.detail());
            }
        }
        self.fail(span, "Error in function call", || detail)
    }
}
