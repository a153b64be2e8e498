//! The values given for a root module's input variables.

use super::{Expr, TypeExpr, Variable};
use crate::addr::Name;
use crate::collections::OrderedMap;
use crate::diag::{Code, Diagnostic, Diagnostics, Source};
use crate::eval::{Environment, Evaluator, NoReferences};
use crate::syntax::parse_expression;
use crate::value::Value;
use std::ffi::OsString;
use std::fmt;

/// One variable's value, as it was given. How text is read depends on the variable's declared type.
#[derive(Clone)]
pub(crate) enum Input {
    Value(Value),
    Flag(String),
    Env(String),
    #[cfg_attr(not(feature = "hcl"), allow(dead_code, reason = "only variable files make it"))]
    File(Expr),
}

impl Input {
    /// The value, not yet converted. Text is a string for a variable of a primitive type or none, and
    /// otherwise an expression.
    pub fn value(
        &self,
        name: &str,
        variable: &Variable,
        env: &Environment,
    ) -> Result<Value, Diagnostics> {
        let constants = Evaluator { env, scope: &NoReferences };
        let is_primitive = match &variable.constraint {
            Some(TypeExpr::Exact(ty)) => ty.is_primitive(),
            Some(_) => false,
            None => true,
        };
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::File(expr) => Ok(constants.expr(expr)?),
            Self::Flag(text) | Self::Env(text) if is_primitive => Ok(text.as_str().into()),
            Self::Flag(text) | Self::Env(text) => {
                let source = Source::secret(format!("<value for var.{name}>"), text);
                Ok(constants.expr(&parse_expression(&source, &env.limits)?)?)
            }
        }
    }
}

/// Values for the root module's input variables. Of two settings of one name, the later wins.
///
/// OpenTofu's precedence results from this order: the environment, the automatic files, and then the
/// `-var` and `-var-file` flags as they were given. `Debug` shows only the names.
///
/// ```
/// let mut variables = opgraph::config::Variables::new();
/// variables.set("replicas", 3).set_text("zones", r#"["a", "b"]"#);
/// assert!(variables.contains("zones"));
/// ```
#[derive(Clone, Default)]
pub struct Variables(OrderedMap<Name, Input>);

impl Variables {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// The values of the `TF_VAR_` entries of an environment, such as `std::env::vars_os()`. Those that name no
    /// variable are ignored by a plan. A value that is not UTF-8 is an error.
    pub fn from_env(
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Diagnostic> {
        let mut variables = Self::new();
        for (key, value) in env {
            let key = key.into();
            let Some(name) = key.to_str().and_then(|key| key.strip_prefix("TF_VAR_")) else {
                continue;
            };
            let text = value.into().into_string().map_err(|_| {
                Code::InvalidVariable
                    .error(format!("Invalid TF_VAR_{name}"))
                    .with_detail("This environment variable is not UTF-8.")
            })?;
            variables.0.insert(name.into(), Input::Env(text));
        }
        Ok(variables)
    }

    /// Sets a variable to a value.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.0.insert(name.into(), Input::Value(value.into()));
        self
    }

    /// Sets a variable as `-var` does: the text is the value itself if the variable's type is primitive or
    /// not declared, and otherwise an expression such as `["a", "b"]`.
    pub fn set_text(&mut self, name: &str, text: &str) -> &mut Self {
        self.0.insert(name.into(), Input::Flag(text.into()));
        self
    }

    /// Whether a value is given for this name.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    #[cfg(feature = "hcl")]
    pub(super) fn insert(&mut self, name: Name, input: Input) {
        self.0.insert(name, input);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Name, &Input)> {
        self.0.iter()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Input> {
        self.0.get(name)
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Variables").field(&self.0.keys()).finish()
    }
}
