//! `condition ? a : b`. Both arms are evaluated, for their types and marks; only the chosen one may fail.

use super::Operation;
use super::walk::{Walk, anything};
use crate::diag::Span;
use crate::syntax::Expr;
use crate::value::{Marks, Refinement, Type, Value, unify};
use std::cmp::Reverse;
use std::ops::ControlFlow;

const INCONSISTENT: &str = "Inconsistent conditional result types";

impl Walk<'_> {
    /// `parts` are each condition with its result, and then the result if none holds.
    pub(super) fn conditional(&mut self, parts: &[Expr]) -> Value {
        let (arms, [otherwise]) = parts.as_chunks() else { return anything() };
        let mut evaluated = Vec::with_capacity(arms.len());
        // Once a condition may hold, nothing after it may fail.
        let mut is_reached = true;
        for [condition, if_true] in arms {
            let condition = self.may_fail_if(is_reached, |walk| {
                walk.required(condition, &Type::Bool, "Invalid condition")
            });
            let is_chosen = is_reached && condition.as_bool() == Some(true);
            let yes = self.may_fail_if(is_chosen, |walk| walk.value(if_true));
            let is_passed = condition.as_bool() == Some(false);
            evaluated.push((condition, yes, is_reached));
            is_reached &= is_passed;
        }
        let mut result = self.may_fail_if(is_reached, |walk| walk.value(otherwise));
        let mut rest = otherwise.span.clone();
        for ([head, if_true], (condition, yes, is_reached)) in arms.iter().zip(evaluated).rev() {
            result = self.may_fail_if(is_reached, |walk| {
                walk.choose_once([condition, yes, result], [&if_true.span, &rest])
            });
            rest = head.span.to(&otherwise.span);
        }
        result
    }

    fn choose_once(&mut self, operands: [Value; 3], spans: [&Span; 2]) -> Value {
        let begun = match self.recall(Operation::Choice, spans[0], |_| Some(operands.to_vec())) {
            ControlFlow::Break(result) => return result,
            ControlFlow::Continue(begun) => begun,
        };
        let [condition, yes, no] = &operands;
        self.work += yes.weight() + no.weight();
        let result = self.choose(condition.as_bool(), [yes, no], spans);
        let result = result.marked(condition.marks() | yes.marks() | no.marks());
        self.offer(begun, spans[0], &result);
        result
    }

    fn choose(
        &mut self,
        choice: Option<bool>,
        [yes, no]: [&Value; 2],
        [if_true, if_false]: [&Span; 2],
    ) -> Value {
        let Some(ty) = result_type(yes, no) else {
            let may_quote = (self.hidden | yes.deep_marks() | no.deep_marks()).is_empty();
            return self.fail(&if_true.to(if_false), INCONSISTENT, || {
                format!(
                    "Both results must convert to one type, but {}.",
                    difference(&yes.ty(), &no.ty(), may_quote)
                )
            });
        };
        let (chosen, arm) = match choice {
            Some(true) => (yes, if_true),
            Some(false) => (no, if_false),
            None => return either(ty, yes, no),
        };
        if !chosen.has_type(&ty) {
            self.spend(chosen.weight(), arm);
        }
        self.converted(chosen, &ty, arm, INCONSISTENT).unwrap_or_else(|| Value::unknown(ty))
    }
}

fn result_type(yes: &Value, no: &Value) -> Option<Type> {
    let is_bare_null = |value: &Value| value.is_null() && value.marks() == Marks::NONE;
    match (yes.ty(), no.ty()) {
        (Type::Dynamic, other) if is_bare_null(yes) => Some(other),
        (other, Type::Dynamic) if is_bare_null(no) => Some(other),
        (Type::Dynamic, _) | (_, Type::Dynamic) => Some(Type::Dynamic),
        (yes, no) if yes == no => Some(yes),
        (yes, no) => unify(&[yes, no]),
    }
}

/// What is known of a value that is one of these two.
fn either(ty: Type, yes: &Value, no: &Value) -> Value {
    if yes.is_null() && no.is_null() {
        return Value::null(ty);
    }
    if ty == Type::Dynamic {
        return anything();
    }
    let mut known =
        Refinement { not_null: yes.is_never_null() && no.is_never_null(), ..Refinement::default() };
    if yes.has_type(&ty) && no.has_type(&ty) && !yes.is_null() && !no.is_null() {
        let (low, high) = yes.number_bounds();
        let (other_low, other_high) = no.number_bounds();
        let lower = low
            .zip(other_low)
            .map(|(a, b)| std::cmp::min_by_key(a, b, |(at, closed)| (*at, Reverse(*closed))));
        known.min = lower.map(|(number, closed)| (number.clone(), closed));
        known.max = high
            .zip(other_high)
            .map(|(a, b)| a.max(b))
            .map(|(number, closed)| (number.clone(), closed));
        let (least, most) = yes.length_bounds();
        let (other_least, other_most) = no.length_bounds();
        known.min_length = least.min(other_least);
        known.max_length = most.zip(other_most).map(|(a, b)| a.max(b));
    }
    Value::refined(ty, known)
}

/// Where two types part ways.
fn difference(yes: &Type, no: &Type, may_quote: bool) -> String {
    let clash = |a: &Type, b: &Type| unify(&[a.clone(), b.clone()]).is_none();
    match (yes, no) {
        (Type::Object(a), Type::Object(b)) if may_quote => {
            let mut shared = a.iter().filter_map(|(name, ty)| Some((name, ty, b.get(name)?)));
            if let Some((name, a, b)) = shared.find(|(_, a, b)| clash(a, b)) {
                return format!("in the attribute {name:?}, {}", difference(a, b, true));
            }
            let mut names = a.iter().chain(b.iter()).map(|(name, _)| name);
            if let Some(name) = names.find(|name| a.get(name).is_none() || b.get(name).is_none()) {
                return format!(
                    "only one has the attribute {name:?}, and their attributes differ in type"
                );
            }
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() != b.len() => {
            return format!(
                "they are tuples of lengths {} and {} whose elements differ in type",
                a.len(),
                b.len()
            );
        }
        (Type::Tuple(a), Type::Tuple(b)) => {
            if let Some((index, (a, b))) =
                a.iter().zip(b.iter()).enumerate().find(|(_, (a, b))| clash(a, b))
            {
                return format!("in element {index}, {}", difference(a, b, may_quote));
            }
        }
        _ => {}
    }
    format!("the first is {} and the second {}", yes.with_article(), no.with_article())
}
