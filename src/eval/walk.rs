//! One walk over an expression or body: its local names, its errors and its limits.
//!
//! A part that fails records an error and still gives a value, unknown where it must be. That reports
//! independent errors together, and lets the failing arm of a conditional still decide the result's type.

use super::{Evaluated, Evaluator, Failure, Operation, Replay, Scope};
use crate::addr::Name;
use crate::collections::OrderedMap;
use crate::diag::{Code, Diagnostic, Diagnostics, Span};
use crate::schema::Signature;
use crate::syntax::{Expr, ExprKind, LocalProvider, Reference};
use crate::value::{MAX_DEPTH, Marks, Type, Value, ValueError};
use std::cell::Cell;
use std::ops::ControlFlow;

// The state and plan formats put some levels of their own around a computed value.
const _: () = assert!(crate::limits::Limits::MOST_NESTING + 16 <= MAX_DEPTH);

pub(super) struct Walk<'a> {
    pub evaluator: Evaluator<'a>,
    /// The names that `for` and `dynamic` bind, innermost last.
    pub bindings: Vec<(Name, Value)>,
    /// In a template file, the only other names there are.
    pub variables: Option<Value>,
    /// Those that `try` may catch. One that was recorded while `quiet` is `None`.
    pub errors: Vec<Option<Diagnostic>>,
    /// Those that nothing catches, each once however often a loop meets it.
    firm_errors: OrderedMap<Diagnostic, ()>,
    /// Set where errors will be dropped, so that no time goes into their messages.
    pub quiet: bool,
    /// The marks of the collections being iterated over. Their elements carry none, yet must not be quoted.
    pub hidden: Marks,
    pub suspended: bool,
    /// Set once a limit is passed or a stop is seen; nothing more is evaluated.
    pub halted: bool,
    is_stopped: bool,
    /// Levels of expression above this point, including those of the templates that led here.
    pub depth: usize,
    /// The weight of the heaviest value that was referred to.
    pub heaviest_input: usize,
    /// The steps so far, and the work that the budget does not count.
    pub work: usize,
    /// The calls so far whose results may differ for the same arguments.
    pub variations: usize,
}

/// The value of something that failed, or of which nothing is known.
pub(super) fn anything() -> Value {
    Value::unknown(Type::Dynamic)
}

/// Any word of a variable's value may be a secret, even one that was taken for a name, so an error in such
/// text keeps only its kind and place.
fn discreet(error: Diagnostic) -> Diagnostic {
    if error.span().is_none_or(|span| span.source().quotable)
        || matches!(error.code(), Code::LimitExceeded | Code::Confined)
    {
        return error;
    }
    if error.code() == Code::InvalidReference {
        return error.with_detail(
            "A value that is given here cannot refer to anything. Text needs quotes.",
        );
    }
    error.with_detail("The details are not shown, because the text may hold a secret.")
}

impl<'a> Walk<'a> {
    pub fn new(evaluator: Evaluator<'a>) -> Self {
        Self {
            evaluator,
            bindings: Vec::new(),
            variables: None,
            errors: Vec::new(),
            firm_errors: OrderedMap::default(),
            quiet: false,
            hidden: Marks::NONE,
            suspended: false,
            halted: false,
            is_stopped: false,
            depth: evaluator.scope.caller().map_or(0, |caller| caller.depth),
            heaviest_input: 0,
            work: 0,
            variations: 0,
        }
    }

    pub fn finish<T>(self, result: T) -> Evaluated<T> {
        if let Some(caller) = self.evaluator.scope.caller() {
            caller.halted.update(|halted| halted || self.halted);
            caller.variations.update(|variations| variations + self.variations);
        }
        if self.is_stopped {
            return Err(Code::Stopped.error("The evaluation was stopped").into());
        }
        if self.suspended && !self.halted {
            return Err(Failure::Suspended);
        }
        if self.errors.is_empty() && self.firm_errors.is_empty() {
            return Ok(result);
        }
        let mut all = self.firm_errors;
        all.extend(self.errors.into_iter().flatten().map(|error| (error, ())));
        let errors = all.into_keys().map(|error| discreet(error.or_code(Code::Evaluation)));
        Err(errors.collect::<Diagnostics>().into())
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        if self.halted || !self.spend(1, &expr.span) {
            return anything();
        }
        self.depth += 1;
        let span = &expr.span;
        let value = match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Wrapped(inner) => self.value(inner),
            ExprKind::Named { root, steps } => self.named(root, steps, span),
            ExprKind::Traversal { base, steps } => self.traversal(base, steps, span),
            ExprKind::Call(call) => self.call(call, span),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Conditional(parts) => self.conditional(parts),
            ExprKind::Tuple(items) => self.tuple(items, span),
            ExprKind::Object(entries) => self.object(entries, span),
            ExprKind::Template(parts) => self.once(expr, |walk| walk.template(parts, span)),
            ExprKind::Join(tuple) => self.once(expr, |walk| walk.join(tuple)),
            ExprKind::Convert(value, ty) => self.once(expr, |walk| walk.convert(value, ty)),
            ExprKind::Binary { first, rest } => self.once(expr, |walk| walk.binary(first, rest)),
            ExprKind::For(each) => self.once(expr, |walk| walk.for_each(each, span)),
        };
        self.depth -= 1;
        value
    }

    /// Evaluates an expression, unless that has been done while its names had the same values.
    fn once(&mut self, expr: &Expr, evaluate: impl FnOnce(&mut Self) -> Value) -> Value {
        let operation = Operation::Expression(std::mem::discriminant(&expr.kind));
        let begun = match self.recall(operation, &expr.span, |walk| walk.read_by(expr)) {
            ControlFlow::Break(result) => return result,
            ControlFlow::Continue(begun) => begun,
        };
        let result = evaluate(self);
        self.offer(begun, &expr.span, &result);
        result
    }

    /// Whether a value that is computed now may rest on a stand-in for one that could not be had.
    pub fn is_compromised(&self) -> bool {
        self.halted || self.suspended || !self.firm_errors.is_empty()
    }

    fn tuple(&mut self, items: &[Expr], span: &Span) -> Value {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(self.value(item));
        }
        self.bounded(Value::tuple(values), span)
    }

    fn object(&mut self, entries: &[(Expr, Expr)], span: &Span) -> Value {
        let mut attributes = Vec::with_capacity(entries.len());
        let mut marks = Marks::NONE;
        for (key, value) in entries {
            let key = match key.check_as_key() {
                Ok(()) => self.required(key, &Type::String, "Invalid object key"),
                Err(error) => {
                    self.errors.push(Some(error));
                    anything()
                }
            };
            let value = self.value(value);
            marks |= key.marks();
            attributes.extend(key.as_name().map(|name| (name.clone(), value)));
        }
        let object =
            if attributes.len() == entries.len() { Value::object(attributes) } else { anything() };
        self.bounded(object.marked(marks), span)
    }

    /// The value as one of this type that is not null; unknown if it is not one.
    pub fn required(&mut self, expr: &Expr, ty: &Type, summary: &str) -> Value {
        let value = self.value(expr);
        if value.is_null() {
            self.fail(&expr.span, summary, || {
                format!("The value is null, where {} is required.", ty.with_article())
            });
            return Value::unknown(ty.clone());
        }
        self.converted(&value, ty, &expr.span, summary)
            .unwrap_or_else(|| Value::unknown(ty.clone()))
    }

    pub fn converted(
        &mut self,
        value: &Value,
        ty: &Type,
        span: &Span,
        summary: &str,
    ) -> Option<Value> {
        let explain = |error| self.reason(error);
        match value.convert(ty).map_err(explain) {
            Ok(converted) => Some(converted),
            Err(reason) => {
                self.fail(span, summary, || format!("This value is not suitable: {reason}."));
                None
            }
        }
    }

    /// The error without its path, if the keys in that could be secret.
    pub fn reason(&self, error: ValueError) -> ValueError {
        if self.hidden.is_empty() { error } else { ValueError::new(error.message) }
    }

    /// Whether a message may show this value, or its keys.
    pub fn may_quote(&self, value: &Value) -> bool {
        (self.hidden | value.marks()).is_empty()
    }

    /// Records an error, and gives the value to go on with.
    pub fn fail(&mut self, span: &Span, summary: &str, detail: impl FnOnce() -> String) -> Value {
        self.errors
            .push((!self.quiet).then(|| Diagnostic::error(summary).with_detail(detail()).at(span)));
        anything()
    }

    /// Records an error that neither `try` nor a conditional can drop.
    pub fn fail_firmly(&mut self, error: Diagnostic, span: &Span) -> Value {
        self.firm_errors.insert(error.at(span), ());
        anything()
    }

    /// Evaluates with no errors kept, and says whether there were any.
    pub fn attempt(&mut self, expr: &Expr) -> (Value, bool) {
        self.quietly(|walk| walk.value(expr))
    }

    /// Keeps the errors of `evaluate` only if it may fail.
    pub fn may_fail_if(
        &mut self,
        may_fail: bool,
        evaluate: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if may_fail { evaluate(self) } else { self.quietly(evaluate).0 }
    }

    fn quietly(&mut self, evaluate: impl FnOnce(&mut Self) -> Value) -> (Value, bool) {
        let before = self.errors.len();
        let was_quiet = std::mem::replace(&mut self.quiet, true);
        let value = evaluate(self);
        let failed = self.errors.len() > before;
        self.errors.truncate(before);
        self.quiet = was_quiet;
        (value, failed)
    }

    /// Runs the rounds of a loop. Only the first round that fails is reported.
    pub fn repeat<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut round: impl FnMut(&mut Self, T),
    ) {
        let mut kept = None;
        let was_quiet = self.quiet;
        let before = self.errors.len();
        for item in items {
            if self.must_end() {
                break;
            }
            round(self, item);
            if self.errors.len() > before {
                self.errors.truncate(*kept.get_or_insert(self.errors.len()));
                self.quiet = true;
            }
        }
        self.quiet = was_quiet;
    }

    /// Whether the evaluation has halted, or must now that the run is stopped.
    pub fn must_end(&mut self) -> bool {
        if self.evaluator.is_stopped() {
            self.is_stopped = true;
            self.halted = true;
        }
        self.halted
    }

    /// Ends the evaluation, because it passed a limit.
    pub fn halt(&mut self, span: &Span, summary: &str, detail: String) -> Value {
        if !self.halted {
            self.halted = true;
            self.fail_firmly(Code::LimitExceeded.error(summary).with_detail(detail), span);
        }
        anything()
    }

    /// The newly computed value, if it is within the limits.
    pub fn bounded(&mut self, value: Value, span: &Span) -> Value {
        let levels = self.evaluator.env.limits.nesting();
        if value.depth() > levels {
            let detail = format!("A value may be nested at most {levels} levels deep.");
            return self.halt(span, "Value is nested too deeply", detail);
        }
        match value.as_str() {
            Some(text) => self.check_string(text.len(), span),
            None => self.check_collection(value.children().len(), value.weight(), span),
        }
        if self.halted { anything() } else { value }
    }

    pub fn check_string(&mut self, bytes: usize, span: &Span) {
        let limit = self.evaluator.env.limits.string_size;
        if bytes > limit {
            self.halt(
                span,
                "String is too long",
                format!("A computed string may have at most {limit} bytes."),
            );
        }
    }

    /// Sharing lets a value double at no cost, until something walks over it; so its weight is bounded too.
    pub fn check_collection(&mut self, length: usize, weight: usize, span: &Span) {
        let limits = &self.evaluator.env.limits;
        let limit = limits.collection_size;
        let most =
            limit.saturating_mul(4).saturating_add(self.heaviest_input).min(u32::MAX as usize - 1);
        if length > limit || weight > most {
            let detail = format!(
                "The limit for a computed collection is {limit} elements, or four times that with all that is nested in it."
            );
            self.halt(span, "Collection is too large", detail);
        }
    }
}

/// The scope that a function gets. Through it, a template that the function renders continues the walk.
pub(crate) struct Caller<'a> {
    pub(super) scope: &'a dyn Scope,
    pub(super) depth: usize,
    pub(super) halted: Cell<bool>,
    pub(super) variations: Cell<usize>,
}

impl Scope for Caller<'_> {
    fn resolve(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        self.scope.resolve(reference)
    }

    fn signature(&self, provider: &LocalProvider, function: &Name) -> Evaluated<Option<Signature>> {
        self.scope.signature(provider, function)
    }

    fn call(&self, provider: &LocalProvider, function: &Name, arguments: Vec<Value>) -> Evaluated {
        self.scope.call(provider, function, arguments)
    }

    fn is_stopped(&self) -> bool {
        self.scope.is_stopped()
    }

    fn replay(&self) -> Option<&Replay> {
        self.scope.replay()
    }

    fn caller(&self) -> Option<&Caller<'_>> {
        Some(self)
    }
}
