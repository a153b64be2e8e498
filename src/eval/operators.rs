//! Arithmetic, comparison and logic.

use super::walk::Walk;
use crate::diag::Span;
use crate::syntax::{BinaryOp, Expr, UnaryOp};
use crate::value::{Number, Type, Value};

const INVALID: &str = "Invalid operand";

fn truth(outcome: Option<bool>) -> Value {
    outcome.map_or_else(|| Value::unknown(Type::Bool).not_null(), Value::from)
}

impl Walk<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &Expr) -> Value {
        let ty = if operator == UnaryOp::Not { Type::Bool } else { Type::Number };
        let before = self.errors.len();
        let value = self.required(operand, &ty, INVALID);
        let result = match (value.as_bool(), value.as_number()) {
            _ if self.errors.len() > before => Value::unknown(ty),
            (Some(flag), _) => (!flag).into(),
            (_, Some(number)) => number.neg().into(),
            _ => Value::unknown(ty).not_null(),
        };
        result.marked(value.marks())
    }

    pub(super) fn binary(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)]) -> Value {
        let before = self.errors.len();
        let mut left = Operand { value: self.value(first), span: first.span.clone() };
        for (operator, operand) in rest {
            let value = match operator {
                BinaryOp::And | BinaryOp::Or => {
                    self.logical(*operator == BinaryOp::Or, &left, operand, before)
                }
                _ => {
                    let right = Operand { value: self.value(operand), span: operand.span.clone() };
                    self.strict(*operator, &left, &right, before)
                }
            };
            left = Operand { value, span: first.span.to(&operand.span) };
        }
        left.value
    }

    /// An operator that needs both operands. The errors from `before` on are theirs.
    fn strict(
        &mut self,
        operator: BinaryOp,
        left: &Operand,
        right: &Operand,
        before: usize,
    ) -> Value {
        use BinaryOp::*;
        // Whether a value is null says nothing of what is in it.
        let marks = if left.value.is_null() || right.value.is_null() {
            left.value.marks() | right.value.marks()
        } else {
            left.value.deep_marks() | right.value.deep_marks()
        };
        self.spend(left.value.weight().min(right.value.weight()), &right.span);
        let is_arithmetic = matches!(operator, Add | Subtract | Multiply | Divide | Remainder);
        let operands = match operator {
            Equal | NotEqual => Some((left.value.clone(), right.value.clone())),
            _ => self.number(left).zip(self.number(right)),
        };
        let (a, b) = match operands {
            Some(operands) if self.errors.len() == before => operands,
            _ if is_arithmetic => return Value::unknown(Type::Number).marked(marks),
            _ => return Value::unknown(Type::Bool).marked(marks),
        };
        let calculate = match operator {
            Add => Number::add,
            Subtract => Number::sub,
            Multiply => Number::mul,
            Divide => Number::div,
            Remainder => Number::rem,
            _ => return truth(compare(operator, &a, &b)).marked(marks),
        };
        let result = match a.as_number().zip(b.as_number()).map(|(a, b)| calculate(a, b)) {
            Some(Ok(number)) => number.into(),
            Some(Err(error)) => {
                self.fail(&left.span.to(&right.span), "Operation failed", || {
                    format!("There is no result: {error}.")
                });
                Value::unknown(Type::Number)
            }
            None => Value::unknown(Type::Number).not_null(),
        };
        result.marked(marks)
    }

    fn number(&mut self, operand: &Operand) -> Option<Value> {
        if operand.value.is_null() {
            self.fail(&operand.span, INVALID, || {
                "The value is null, where a number is required.".into()
            });
            return None;
        }
        self.converted(&operand.value, &Type::Number, &operand.span, INVALID)
    }

    /// `||` if `decisive` is true, else `&&`. An operand of that value decides the result and hides the other's
    /// errors, whichever side it is on. Both are evaluated, since both pass on their marks.
    fn logical(&mut self, decisive: bool, left: &Operand, right: &Expr, before: usize) -> Value {
        let middle = self.errors.len();
        let is_decided = left.value.as_bool() == Some(decisive);
        let given = if is_decided { self.attempt(right).0 } else { self.value(right) };
        let marks = left.value.marks() | given.marks();
        let a = self.converted(&left.value, &Type::Bool, &left.span, INVALID);
        let b = self.converted(&given, &Type::Bool, &right.span, INVALID);
        let Some((a, b)) = a.zip(b) else { return Value::unknown(Type::Bool) };
        // Here alone, null counts as false.
        let flag = |value: &Value| value.is_known().then(|| value.as_bool() == Some(true));
        let (outcome, dropped) = match (flag(&a), flag(&b)) {
            (Some(flag), _) if flag == decisive => (Some(decisive), middle..self.errors.len()),
            (_, Some(flag)) if flag == decisive => (Some(decisive), before..middle),
            (None, None) if middle > before => (None, 0..0),
            (None, _) => (None, middle..self.errors.len()),
            (_, None) => (None, before..middle),
            _ if a.is_null() || b.is_null() => {
                let span = if a.is_null() { &left.span } else { &right.span };
                self.fail(span, INVALID, || "The value is null, where a bool is required.".into());
                (None, 0..0)
            }
            _ => (Some(!decisive), 0..0),
        };
        self.errors.drain(dropped);
        truth(outcome).marked(marks)
    }
}

struct Operand {
    value: Value,
    span: Span,
}

fn compare(operator: BinaryOp, left: &Value, right: &Value) -> Option<bool> {
    let or_equal = |strictly| match (strictly, left.equals(right)) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (strictly, equal) => strictly.and(equal),
    };
    match operator {
        BinaryOp::Less => is_less(left, right),
        BinaryOp::Greater => is_less(right, left),
        BinaryOp::LessOrEqual => or_equal(is_less(left, right)),
        BinaryOp::GreaterOrEqual => or_equal(is_less(right, left)),
        _ => left.equals(right).map(|equal| equal == (operator == BinaryOp::Equal)),
    }
}

/// The bounds of unknown numbers may be enough to tell.
fn is_less(left: &Value, right: &Value) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return Some(left.compare(right).is_lt());
    }
    let lies_below = |low: &Value, high: &Value| {
        low.number_bounds()
            .1
            .zip(high.number_bounds().0)
            .is_some_and(|((top, _), (bottom, _))| top < bottom)
    };
    if lies_below(left, right) { Some(true) } else { lies_below(right, left).then_some(false) }
}
