//! The few values that are needed while loading, before there is an evaluator.
//!
//! This covers literals, collections, templates, comparisons for equality and conditionals. A module's
//! `source` and `version` may also use variables and locals made of the same.

use super::{
    BinaryOp, Expr, ExprKind, Input, Module, ModuleCall, Step, TypeExpr, UnaryOp, Variables, syntax,
};
use crate::addr::Name;
use crate::diag::{Diagnostic, Source};
use crate::limits::Limits;
use crate::value::{Type, Value};

/// Locals can refer to each other in a circle, or double in size at each step.
const MAX_STEPS: usize = 100_000;
const MAX_DEPTH: usize = 100;
const MAX_TEXT: usize = 1 << 20;

/// A module, and where its variables come from.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub module: &'a Module,
    pub inputs: Inputs<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Inputs<'a> {
    Root(&'a Variables),
    Call(&'a ModuleCall, &'a Scope<'a>),
}

/// The value of an argument that may refer to nothing.
pub(crate) fn evaluate(expr: &Expr, argument: &str) -> Result<Value, Diagnostic> {
    Folder { argument, steps: 0, depth: 0 }.value(expr, None)
}

/// The value of an argument that may refer to variables and locals.
pub(crate) fn evaluate_in(
    expr: &Expr,
    argument: &str,
    scope: Scope<'_>,
) -> Result<Value, Diagnostic> {
    Folder { argument, steps: 0, depth: 0 }.value(expr, Some(scope))
}

struct Folder<'a> {
    argument: &'a str,
    steps: usize,
    depth: usize,
}

type Folded<T = Value> = Result<T, Diagnostic>;

impl Folder<'_> {
    fn refuse(&self, why: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("Cannot compute \"{}\"", self.argument)).with_detail(format!(
            "It is needed while the configuration is being loaded, and {why}."
        ))
    }

    fn value(&mut self, expr: &Expr, scope: Option<Scope<'_>>) -> Folded {
        self.steps += 1;
        self.depth += 1;
        let value = if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            Err(self.refuse("it refers to itself or is too involved"))
        } else {
            self.fold(&expr.kind, scope)
        };
        self.depth -= 1;
        value.map_err(|error| error.at(&expr.span))
    }

    fn fold(&mut self, kind: &ExprKind, scope: Option<Scope<'_>>) -> Folded {
        match kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Wrapped(inner) => self.value(inner, scope),
            ExprKind::Template(parts) => self.template(parts, scope),
            ExprKind::Conditional(parts) => {
                let chosen = if self.truth(&parts[0], scope)? { &parts[1] } else { &parts[2] };
                self.value(chosen, scope)
            }
            ExprKind::Unary(UnaryOp::Not, operand) => Ok((!self.truth(operand, scope)?).into()),
            ExprKind::Binary { first, rest } => self.binary(first, rest, scope),
            ExprKind::Tuple(items) => items
                .iter()
                .map(|item| self.value(item, scope))
                .collect::<Folded<Vec<_>>>()
                .map(Value::tuple),
            ExprKind::Object(entries) => {
                let entry = |(key, value): &(Expr, Expr)| {
                    key.check_as_key()?;
                    Ok((self.text(key, scope)?, self.value(value, scope)?))
                };
                entries.iter().map(entry).collect::<Folded<Vec<_>>>().map(Value::object)
            }
            ExprKind::Named { root, steps } => self.named(root, steps, scope),
            ExprKind::Traversal { base, steps } => {
                self.value(base, scope).and_then(|base| self.follow(base, steps, scope))
            }
            ExprKind::Call(_) => Err(self.refuse("function calls are not supported there")),
            _ => Err(self.refuse("this kind of expression is not supported there")),
        }
    }

    fn truth(&mut self, expr: &Expr, scope: Option<Scope<'_>>) -> Folded<bool> {
        let converted = self.value(expr, scope)?.convert(&Type::Bool).ok();
        converted
            .and_then(|value| value.as_bool())
            .ok_or_else(|| self.refuse("this is not a bool").at(&expr.span))
    }

    fn text(&mut self, expr: &Expr, scope: Option<Scope<'_>>) -> Folded<Name> {
        let converted = self.value(expr, scope)?.convert(&Type::String).ok();
        let text = converted.and_then(|value| value.as_name().cloned());
        text.ok_or_else(|| self.refuse("this is not a string").at(&expr.span))
    }

    fn template(&mut self, parts: &[Expr], scope: Option<Scope<'_>>) -> Folded {
        let mut text = String::new();
        for part in parts {
            text += &self.text(part, scope)?;
            if text.len() > MAX_TEXT {
                return Err(self.refuse("it is too long"));
            }
        }
        Ok(text.into())
    }

    fn binary(
        &mut self,
        first: &Expr,
        rest: &[(BinaryOp, Expr)],
        scope: Option<Scope<'_>>,
    ) -> Folded {
        rest.iter().try_fold(self.value(first, scope)?, |left, (op, right)| {
            Ok(Value::from(match (op, left.as_bool()) {
                (BinaryOp::Equal, _) => left.equals(&self.value(right, scope)?) == Some(true),
                (BinaryOp::NotEqual, _) => left.equals(&self.value(right, scope)?) != Some(true),
                (BinaryOp::And, Some(left)) => left && self.truth(right, scope)?,
                (BinaryOp::Or, Some(left)) => left || self.truth(right, scope)?,
                _ => return Err(self.refuse("this operation is not supported there")),
            }))
        })
    }

    fn named(&mut self, root: &str, steps: &[Step], scope: Option<Scope<'_>>) -> Folded {
        let Some(inner) = scope else { return Err(self.refuse("so it may not refer to anything")) };
        let (value, rest) = match (root, steps) {
            ("var", [Step::Attribute(name), rest @ ..]) => (self.variable(name, inner)?, rest),
            ("local", [Step::Attribute(name), rest @ ..]) => match inner.module.locals.get(name) {
                Some(expr) => (self.value(expr, scope)?, rest),
                None => return Err(self.refuse(format_args!("local.{name} is not declared"))),
            },
            _ => return Err(self.refuse("so it may refer only to variables and locals")),
        };
        self.follow(value, rest, scope)
    }

    fn follow(&mut self, value: Value, steps: &[Step], scope: Option<Scope<'_>>) -> Folded {
        steps.iter().try_fold(value, |value, step| {
            let key = match step {
                Step::Attribute(name) => name.clone(),
                Step::Index(key) => self.text(key, scope)?,
                Step::Splat(_) => return Err(self.refuse("splats are not supported there")),
            };
            let element =
                value.get(&key).or_else(|| value.elements()?.get(key.parse::<usize>().ok()?));
            element.cloned().ok_or_else(|| self.refuse("this attribute or element does not exist"))
        })
    }

    fn variable(&mut self, name: &Name, scope: Scope<'_>) -> Folded {
        let variable = scope.module.variables.get(name);
        let variable =
            variable.ok_or_else(|| self.refuse(format_args!("var.{name} is not declared")))?;
        let given = match scope.inputs {
            Inputs::Root(variables) => {
                variables.get(name).map(|input| self.input(input, &variable.constraint))
            }
            Inputs::Call(call, caller) => {
                let argument = call.arguments.iter().find(|argument| argument.name == *name);
                argument.map(|argument| self.value(&argument.expr, Some(*caller)))
            }
        };
        let value = match (given.transpose()?, &variable.default) {
            (Some(value), _) if variable.nullable || !value.is_null() => value,
            (_, Some(default)) => self.value(default, None)?,
            _ => return Err(self.refuse(format_args!("no value is given for var.{name}"))),
        };
        if variable.sensitive
            || variable.ephemeral
            || !value.deep_marks().is_empty()
            || !value.is_wholly_known()
        {
            return Err(self.refuse(format_args!("var.{name} is sensitive, ephemeral or unknown")));
        }
        match &variable.constraint {
            Some(TypeExpr::Exact(ty)) => {
                value.convert(ty).map_err(|_| self.refuse(format_args!("var.{name} is not a {ty}")))
            }
            _ => Ok(value),
        }
    }

    fn input(&mut self, input: &Input, constraint: &Option<TypeExpr>) -> Folded {
        match (input, constraint) {
            (Input::Value(value), _) => Ok(value.clone()),
            (Input::File(expr), _) => self.value(expr, None),
            (
                Input::Flag(text) | Input::Env(text),
                None | Some(TypeExpr::Exact(Type::String | Type::Number | Type::Bool)),
            ) => Ok(text.as_str().into()),
            (Input::Flag(text) | Input::Env(text), _) => {
                let parsed = syntax::parse_expression(
                    &Source::secret("<variable>", text),
                    &Limits::default(),
                );
                self.value(
                    &parsed.map_err(|_| {
                        self.refuse("the variable's value is not a valid expression")
                    })?,
                    None,
                )
            }
        }
    }
}
