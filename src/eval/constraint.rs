//! Type constraints, whose defaults are expressions.

use super::walk::Walk;
use crate::syntax::{AttributeTypeExpr, Expr, TypeExpr};
use crate::value::{AttributeConstraint, Constraint, Value};

impl Walk<'_> {
    /// The value as one of a type that is written out, with the defaults of optional attributes filled in.
    pub(super) fn convert(&mut self, expr: &Expr, ty: &TypeExpr) -> Value {
        let value = self.value(expr);
        let constraint = self.constraint(ty);
        self.spend(value.weight(), &expr.span);
        match constraint.apply(&value) {
            Ok(converted) => self.bounded(converted, &expr.span),
            Err(error) => {
                let reason = self.reason(error);
                self.fail(&expr.span, "Value does not fit its type", || {
                    format!("It cannot be converted to {}: {reason}.", constraint.ty())
                })
            }
        }
    }

    pub(super) fn constraint(&mut self, ty: &TypeExpr) -> Constraint {
        match ty {
            TypeExpr::Exact(ty) => Constraint::Exact(ty.clone()),
            TypeExpr::List(element) => Constraint::List(self.constraint(element).into()),
            TypeExpr::Set(element) => Constraint::Set(self.constraint(element).into()),
            TypeExpr::Map(element) => Constraint::Map(self.constraint(element).into()),
            TypeExpr::Tuple(elements) => {
                Constraint::Tuple(elements.iter().map(|ty| self.constraint(ty)).collect())
            }
            TypeExpr::Object(attributes) => {
                let entry = |attribute: &AttributeTypeExpr| {
                    (attribute.name.clone(), self.attribute_constraint(attribute))
                };
                Constraint::Object(attributes.iter().map(entry).collect())
            }
        }
    }

    fn attribute_constraint(&mut self, attribute: &AttributeTypeExpr) -> AttributeConstraint {
        let constraint = self.constraint(&attribute.ty);
        let default = attribute.default.as_ref().map(|default| {
            constraint.convert(&self.value(default)).unwrap_or_else(|error| {
                self.fail(&default.span, "Invalid default value for optional attribute", || {
                    format!("The default does not fit the type of {:?}: {error}.", attribute.name)
                })
            })
        });
        AttributeConstraint { constraint, optional: attribute.optional, default }
    }
}
