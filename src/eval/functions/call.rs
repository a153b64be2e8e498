//! Calling a function of any kind: counting, converting and unmarking arguments, and reporting failures.

use super::callee::Callee;
use super::files::refusal_among;
use super::{Builtin, Problem, Returns, table};
use crate::diag::{Code, Diagnostic, Diagnostics, Span};
use crate::eval::shared::COSTLY;
use crate::eval::walk::{Caller, Walk, anything};
use crate::eval::{Evaluator, Failure, Operation, Phase, Scope};
use crate::syntax::{Call, Expr, Reference};
use crate::value::{Marks, Type, Value, View};
use std::convert::Infallible;
use std::ops::ControlFlow;

const INVALID_ARGUMENT: &str = "Invalid function argument";
const CALL_FAILED: &str = "Error in function call";

/// The arguments of a call, made fit for the callee.
struct Arguments {
    values: Vec<Value>,
    /// Those that were taken off, to go on the result.
    marks: Marks,
    are_secret: bool,
    are_ready: bool,
}

impl<'a> Walk<'a> {
    pub(in crate::eval) fn call(&mut self, call: &Call, span: &Span) -> Value {
        let is_builtin =
            call.provider.is_none() && !self.evaluator.env.functions.contains_key(&call.name);
        if is_builtin && matches!(&*call.name, "try" | "can") {
            return self.try_or_can(call, span);
        }
        let before = self.errors.len();
        let callee = self.callee(call, span);
        let Some((written, expanded)) = self.expand(call) else { return anything() };
        let mut values = Vec::with_capacity(written.len() + expanded.len());
        for argument in written {
            values.push(self.value(argument));
        }
        values.extend(expanded);
        match callee {
            Some(callee) => self.invoke_once(&callee, values, before, call, span),
            None => anything()
                .marked(values.iter().fold(Marks::NONE, |marks, value| marks | value.deep_marks())),
        }
    }

    /// `None` if there is no such function, or if it cannot be known yet.
    fn callee<'c>(&mut self, call: &'c Call, span: &Span) -> Option<Callee<'c>>
    where
        'a: 'c,
    {
        let name = &call.name;
        let registered = &self.evaluator.env.functions;
        if let Some(provider) = &call.provider {
            match self.evaluator.scope.signature(provider, name) {
                Ok(signature) => return Some(Callee::Provider(provider, signature?.into())),
                Err(Failure::Suspended) => self.suspended = true,
                Err(Failure::Errors(errors)) => {
                    for error in errors {
                        self.fail_firmly(error, span);
                    }
                }
            }
            return None;
        }
        let found = registered
            .get(name)
            .map(Callee::Registered)
            .or_else(|| table::find(name).map(Callee::Builtin));
        if found.is_none() && table::needs_feature(name) {
            let detail = format!(
                "The function {name:?} needs opgraph to be built with its \"functions\" feature."
            );
            self.fail_firmly(
                Code::Unsupported.error("Function is not available").with_detail(detail),
                span,
            );
        } else if found.is_none() {
            self.fail(span, "Call to unknown function", || {
                format!(
                    "There is no function named {name:?}.{}",
                    table::suggestion(name, registered.keys())
                )
            });
        }
        found
    }

    /// The arguments that are written out, and those that `...` gives. `None` if those are unknown or invalid.
    pub(super) fn expand<'c>(&mut self, call: &'c Call) -> Option<(&'c [Expr], Vec<Value>)> {
        if !call.expand_last {
            return Some((&call.arguments, Vec::new()));
        }
        let (last, written) = call.arguments.split_last()?;
        let before = self.errors.len();
        let value = self.value(last);
        match (value.view(), value.elements()) {
            _ if self.errors.len() > before => {}
            (_, Some(elements)) => {
                return Some((
                    written,
                    elements.iter().map(|element| element.clone().marked(value.marks())).collect(),
                ));
            }
            (View::Unknown, _)
                if matches!(
                    value.ty(),
                    Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)
                ) => {}
            _ => {
                let detail = "The argument before ... must be a list, set or tuple, and not null.";
                self.fail(&last.span, "Invalid expanding argument value", || detail.into());
            }
        }
        None
    }

    pub(super) fn wrong_count(
        &mut self,
        call: &Call,
        span: &Span,
        given: usize,
        needed: usize,
        or_more: bool,
    ) -> Value {
        let summary = if given < needed {
            "Not enough function arguments"
        } else {
            "Too many function arguments"
        };
        self.fail(span, summary, || {
            let least = if or_more { "at least " } else { "" };
            let plural = if needed == 1 { "" } else { "s" };
            format!(
                "The function {:?} takes {least}{needed} argument{plural}, but was given {given}.",
                call.name
            )
        })
    }

    /// The errors from `before` on are those of the arguments.
    fn invoke_once(
        &mut self,
        callee: &Callee<'_>,
        values: Vec<Value>,
        before: usize,
        call: &Call,
        span: &Span,
    ) -> Value {
        if self.errors.len() > before {
            return self.invoke(callee, values, before, call, span);
        }
        let operands = |walk: &mut Self| {
            let provider = call.provider.clone().map(Reference::ProviderFunction);
            let provider = provider.map(|it| walk.evaluator.scope.resolve(&it)).transpose().ok()?;
            Some(values.iter().cloned().chain(provider).collect())
        };
        let begun = match self.recall(Operation::Call, span, operands) {
            ControlFlow::Break(result) => return result,
            ControlFlow::Continue(begun) => begun,
        };
        let result = self.invoke(callee, values, before, call, span);
        self.offer(begun, span, &result);
        result
    }

    fn invoke(
        &mut self,
        callee: &Callee<'_>,
        values: Vec<Value>,
        before: usize,
        call: &Call,
        span: &Span,
    ) -> Value {
        let (needed, or_more) = callee.arity();
        if values.len() < needed || (values.len() > needed && !or_more) {
            return self.wrong_count(call, span, values.len(), needed, or_more);
        }
        let arguments = self.prepare(callee, values, call, span);
        if self.must_end() || self.errors.len() > before {
            return anything();
        }
        if !self.spend(callee.cost(&arguments.values), span) {
            return anything();
        }
        let marks = arguments.marks;
        let are_secret = arguments.are_secret;
        self.note_effects(callee);
        let outcome = match callee {
            Callee::Builtin(builtin) => self.run_builtin(builtin, &arguments, span),
            Callee::Registered(function) if arguments.are_ready => {
                replayed(self.evaluator.scope, span, &arguments.values, || {
                    function.run(&arguments.values)
                })
            }
            Callee::Registered(function) => Ok(Value::unknown(function.signature.returns.clone())),
            Callee::Provider(provider, _) if arguments.are_ready => self
                .evaluator
                .scope
                .call(provider, &call.name, arguments.values)
                .map_err(Problem::Nested),
            Callee::Provider(_, signature) => Ok(Value::unknown(signature.returns.clone())),
        };
        // A call that a stop cut short has not failed, so `try` must not go on to its next argument.
        self.must_end();
        // This also notices a function or a template that has run out of steps.
        if !self.spend(callee.cost(outcome.as_ref().map_or(&[], std::slice::from_ref)), span) {
            return anything();
        }
        match outcome {
            Ok(value) => self.bounded(value.marked(marks), span),
            Err(problem) => self.report(problem, are_secret, callee, call, span),
        }
    }

    /// Notes what a call does that its arguments do not show.
    fn note_effects(&mut self, callee: &Callee<'_>) {
        // Before the apply an impure function gives an unknown, and no change can touch a file.
        let is_applying = self.evaluator.env.phase == Phase::Apply;
        let may_vary = match callee {
            Callee::Builtin(builtin) => is_applying && (builtin.impure || builtin.reads_files()),
            Callee::Registered(_) => false,
            // What renders the template does not know which provider that is.
            Callee::Provider(..) => self.variables.is_some(),
        };
        self.variations += usize::from(may_vary);
        if matches!(callee, Callee::Builtin(builtin) if builtin.reads_files()) {
            self.work += COSTLY;
        }
    }

    fn prepare(
        &mut self,
        callee: &Callee<'_>,
        mut values: Vec<Value>,
        call: &Call,
        span: &Span,
    ) -> Arguments {
        let mut marks = Marks::NONE;
        let mut are_secret = !self.hidden.is_empty();
        let mut are_ready = true;
        self.repeat(values.iter_mut().enumerate(), |walk, (position, value)| {
            let Some(slot) = callee.slot(position) else { return };
            let refuse = |walk: &mut Self, reason: &dyn std::fmt::Display| {
                walk.fail(argument_span(call, position, span), INVALID_ARGUMENT, || {
                    unsuitable(slot.name, call, reason)
                })
            };
            *value = match value.convert(&slot.ty).map_err(|error| walk.reason(error)) {
                _ if value.is_null() && !slot.allow_null => refuse(walk, &"it must not be null"),
                Ok(converted) => converted,
                Err(error) => refuse(walk, &error),
            };
            are_secret |= !value.deep_marks().is_empty();
            // While suspended, an unknown may only stand for an answer that is on its way.
            are_ready &= (slot.is_ready)(value) && (!walk.suspended || value.is_wholly_known());
            if !slot.allow_marked && !value.deep_marks().is_empty() {
                marks |= value.deep_marks();
                *value = walk.unmarked(value, argument_span(call, position, span));
            }
        });
        Arguments { values, marks, are_secret, are_ready }
    }

    /// A long list that holds a secret is copied once, however many instances pick from it.
    fn unmarked(&self, value: &Value, span: &Span) -> Value {
        let unmark = || Ok::<_, Infallible>(value.unmarked());
        let Ok(unmarked) =
            self.evaluator.env.share(Operation::Unmarking, Some(span), value, unmark);
        unmarked
    }

    fn run_builtin(
        &mut self,
        builtin: &Builtin,
        arguments: &Arguments,
        span: &Span,
    ) -> Result<Value, Problem> {
        let Evaluator { env, scope } = self.evaluator;
        let value = if arguments.are_ready && (!builtin.impure || env.phase == Phase::Apply) {
            let caller =
                Caller { scope, depth: self.depth, halted: false.into(), variations: 0.into() };
            let run = || (builtin.run)(&Evaluator { env, scope: &caller }, &arguments.values);
            let outcome = if builtin.may_vary() {
                replayed(scope, span, &arguments.values, run)
            } else {
                run()
            };
            self.halted |= caller.halted.get();
            self.variations += caller.variations.get();
            outcome?
        } else {
            Value::unknown(result_type(builtin, &arguments.values)?)
        };
        Ok(if builtin.may_return_null { value } else { value.not_null() })
    }

    fn report(
        &mut self,
        problem: Problem,
        are_secret: bool,
        callee: &Callee<'_>,
        call: &Call,
        span: &Span,
    ) -> Value {
        let withheld =
            "the reason is not shown, because it could reveal a sensitive or ephemeral argument";
        let failure = |reason: &str| {
            let reason = if are_secret { withheld } else { reason.trim_end_matches('.') };
            format!("The call of {:?} failed: {reason}.", call.name)
        };
        match problem {
            Problem::Refused(refusal) => {
                self.halted = true;
                self.fail_firmly(refusal, span);
            }
            Problem::Nested(Failure::Suspended) => self.suspended = true,
            Problem::Nested(Failure::Errors(errors)) => {
                let withheld = || Diagnostic::error(CALL_FAILED).with_detail(failure(""));
                let hidden = || refusal_among(&errors).unwrap_or_else(withheld).into();
                // A template's errors come from a walk that saw the marks, and so quote no secret.
                let may_reveal = if let Callee::Builtin(_) = callee {
                    !self.hidden.is_empty()
                } else {
                    are_secret
                };
                self.pass_on(if may_reveal { hidden() } else { errors }, span);
            }
            // The function put its own words in place of those of a template that passed a limit.
            Problem::Call(reason) | Problem::Argument(_, reason) if self.halted => {
                self.fail_firmly(
                    Diagnostic::error(CALL_FAILED).with_detail(failure(&reason)),
                    span,
                );
            }
            Problem::Call(reason) => _ = self.fail(span, CALL_FAILED, || failure(&reason)),
            Problem::Argument(position, reason) => {
                let name = callee.slot(position).map_or("argument", |slot| slot.name);
                let reason = if are_secret { withheld } else { reason.trim_end_matches('.') };
                self.fail(argument_span(call, position, span), INVALID_ARGUMENT, || {
                    unsuitable(name, call, &reason)
                });
            }
        }
        anything()
    }

    /// Takes on the errors of a template or a provider.
    fn pass_on(&mut self, errors: Diagnostics, span: &Span) {
        for mut error in errors {
            if self.variables.is_none() && error.span().is_some_and(|inner| inner != span) {
                let detail = format!("{} The template is rendered at {span}.", error.detail());
                error = error.with_detail(detail.trim_start());
            }
            if self.halted {
                _ = self.fail_firmly(error, span);
            } else {
                self.errors.push(Some(error.at(span)));
            }
        }
    }
}

fn replayed(
    scope: &dyn Scope,
    site: &Span,
    arguments: &[Value],
    run: impl FnOnce() -> Result<Value, Problem>,
) -> Result<Value, Problem> {
    match scope.replay() {
        Some(replay) => replay.recall(site, arguments, run),
        None => run(),
    }
}

fn result_type(builtin: &Builtin, arguments: &[Value]) -> Result<Type, Problem> {
    let is_untyped = |value: &Value| !value.is_known() && value.has_type(&Type::Dynamic);
    match builtin.returns {
        Returns::Fixed(kind) => Ok(kind.ty()),
        Returns::Computed(compute) => match compute(arguments) {
            Err(_) if arguments.iter().any(is_untyped) => Ok(Type::Dynamic),
            outcome => outcome,
        },
    }
}

fn argument_span<'a>(call: &'a Call, position: usize, whole: &'a Span) -> &'a Span {
    let expanded = if call.expand_last { call.arguments.last() } else { None };
    call.arguments.get(position).or(expanded).map_or(whole, |argument| &argument.span)
}

fn unsuitable(parameter: &str, call: &Call, reason: &dyn std::fmt::Display) -> String {
    format!(
        "The value for the {parameter:?} parameter of {:?} is not suitable: {reason}.",
        call.name
    )
}
