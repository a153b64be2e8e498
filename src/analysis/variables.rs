//! The types and defaults of variables, and fitting a value to them.

use crate::addr::Name;
use crate::config::Variable;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::eval::Evaluator;
use crate::value::{Constraint, Marks, Type, Value};

/// What a `variable` block says, evaluated.
pub(crate) struct VariableType {
    name: Name,
    constraint: Option<Constraint>,
    default: Option<Value>,
    nullable: bool,
    marks: Marks,
}

impl VariableType {
    pub(super) fn new(
        name: &Name,
        variable: &Variable,
        constants: Evaluator<'_>,
    ) -> Result<Self, Diagnostics> {
        let invalid = |why: &str| {
            Code::InvalidConfig
                .error("Invalid default value for variable")
                .with_detail(format!("The default of var.{name} {why}."))
                .at(&variable.span)
        };
        let constraint =
            variable.constraint.as_ref().map(|ty| constants.constraint(ty)).transpose()?;
        let mut default = variable.default.as_ref().map(|expr| constants.expr(expr)).transpose()?;
        if let (Some(default), Some(constraint)) = (&mut default, &constraint) {
            *default = constraint
                .apply(default)
                .map_err(|error| invalid(&format!("does not fit its type: {}", error.message)))?;
        }
        if default.as_ref().is_some_and(Value::is_null) && !variable.nullable {
            return Err(invalid("is null, but the variable is not nullable").into());
        }
        let marks = declared_marks(variable.sensitive, variable.ephemeral);
        Ok(Self { name: name.clone(), constraint, default, nullable: variable.nullable, marks })
    }

    /// Stands for any value that it could be given.
    pub fn unknown(&self) -> Value {
        Value::unknown(self.constraint.as_ref().map_or(Type::Dynamic, Constraint::ty))
            .marked(self.marks)
    }

    /// Converts the value that was given, or takes the default, and marks it as declared.
    pub fn prepare(&self, given: Option<Value>) -> Result<Value, Diagnostic> {
        let value = match (given, &self.default) {
            (Some(given), _) if self.nullable || !given.is_null() => self.convert(given)?,
            (_, Some(default)) => default.clone(),
            (Some(_), None) => {
                return Err(self.invalid("is null, but the variable is not nullable"));
            }
            (None, None) => {
                return Err(Code::MissingVariable
                    .error("No value for required variable")
                    .with_detail(format!("var.{} is not set, and has no default.", self.name)));
            }
        };
        Ok(value.marked(self.marks))
    }

    fn convert(&self, given: Value) -> Result<Value, Diagnostic> {
        if given.deep_marks().has(Marks::EPHEMERAL) && !self.marks.has(Marks::EPHEMERAL) {
            return Err(
                self.invalid("is ephemeral, but the variable does not have ephemeral = true")
            );
        }
        let Some(constraint) = &self.constraint else { return Ok(given) };
        constraint.apply(&given).map_err(|error| {
            // The error's path may hold keys of the value.
            if self.marks.is_empty() && given.deep_marks().is_empty() {
                self.invalid(&format!("does not fit its type: {error}"))
            } else {
                self.invalid(&format!("is not a {}", constraint.ty()))
            }
        })
    }

    pub fn invalid(&self, why: &str) -> Diagnostic {
        Code::InvalidVariable
            .error("Invalid value for variable")
            .with_detail(format!("The value of var.{} {why}.", self.name))
    }
}

/// The marks that a variable's or an output's own arguments put on it.
pub(crate) fn declared_marks(sensitive: bool, ephemeral: bool) -> Marks {
    let mark = |is_declared: bool, mark: Marks| if is_declared { mark } else { Marks::NONE };
    mark(sensitive, Marks::SENSITIVE) | mark(ephemeral, Marks::EPHEMERAL)
}
