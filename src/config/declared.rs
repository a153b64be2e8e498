//! What a host can read of the root module's variables.

use super::{Config, TypeExpr, Variable};
use crate::diag::{Code, Diagnostics};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::limits::Limits;
use crate::value::{Marks, Type, Value};
use std::fmt;

impl Config {
    /// The root module's input variables, in the order in which they are declared.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = DeclaredVariable<'_>> {
        let limits = &self.access().limits;
        let variables = self.root().variables.iter();
        variables.map(move |(name, variable)| DeclaredVariable { name, variable, limits })
    }
}

/// A `variable` block of the root module.
#[derive(Clone, Copy)]
pub struct DeclaredVariable<'a> {
    name: &'a str,
    variable: &'a Variable,
    limits: &'a Limits,
}

impl<'a> DeclaredVariable<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// Its `description`.
    pub fn description(self) -> Option<&'a str> {
        self.variable.description.as_deref()
    }

    /// The type that its value is converted to: [`Type::Dynamic`] for `any`, or if it declares none.
    /// Attributes that are optional are in it like the others.
    pub fn ty(self) -> Type {
        self.variable.constraint.as_ref().map_or(Type::Dynamic, TypeExpr::ty)
    }

    /// Its `default`, converted to its type, and marked if the variable is sensitive or ephemeral.
    /// It fails if a plan would refuse the default.
    pub fn default_value(self) -> Result<Option<Value>, Diagnostics> {
        let Some(default) = &self.variable.default else { return Ok(None) };
        let is_secret = self.variable.sensitive || self.variable.ephemeral;
        let invalid = || {
            Code::InvalidConfig
                .error("Invalid default value for variable")
                .with_detail(format!(
                    "The default of var.{} is not a valid value for it.",
                    self.name
                ))
                .at(&self.variable.span)
        };
        // Other errors quote the default's line.
        let discreetly =
            |failure| if is_secret { invalid().into() } else { Diagnostics::from(failure) };
        let env = Environment { limits: self.limits.clone(), ..Environment::default() };
        let constants = Evaluator { env: &env, scope: &NoReferences };
        let mut value = constants.expr(default).map_err(discreetly)?;
        if let Some(ty) = &self.variable.constraint {
            let constraint = constants.constraint(ty).map_err(discreetly)?;
            value = constraint.apply(&value).map_err(|_| invalid())?;
        }
        if value.is_null() && !self.variable.nullable {
            return Err(invalid().into());
        }
        if self.variable.sensitive {
            value = value.marked(Marks::SENSITIVE);
        }
        if self.variable.ephemeral {
            value = value.marked(Marks::EPHEMERAL);
        }
        Ok(Some(value))
    }

    /// Whether it may be null. If not, a null that is given stands for the default.
    pub fn is_nullable(self) -> bool {
        self.variable.nullable
    }

    /// The message of its `deprecated` argument.
    pub fn deprecation(self) -> Option<&'a str> {
        self.variable.deprecated.as_deref()
    }

    /// Whether it has no default, so that a value must be given.
    pub fn is_required(self) -> bool {
        self.variable.default.is_none()
    }

    /// Whether its value is hidden in output.
    pub fn is_sensitive(self) -> bool {
        self.variable.sensitive
    }

    /// Whether its value is left out of saved plans, and so must be given again to apply one.
    pub fn is_ephemeral(self) -> bool {
        self.variable.ephemeral
    }
}

impl fmt::Debug for DeclaredVariable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeclaredVariable").field(&self.name).finish()
    }
}
