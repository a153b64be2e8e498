//! The values of the root module's variables.

use crate::addr::Name;
use crate::analysis::Catalog;
use crate::config::{Input, ModuleId, Variables};
use crate::diag::{Code, Diagnostic, Diagnostics, MOST_SUGGESTIONS, did_you_mean};
use crate::eval::Environment;
use crate::value::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Inputs {
    /// Converted and marked.
    pub values: BTreeMap<Name, Value>,
    /// Those that are not ephemeral, as they were given.
    pub as_given: BTreeMap<Name, Value>,
    pub warnings: Diagnostics,
}

impl Inputs {
    /// Has only the variables that are given a value.
    pub fn read(
        catalog: &Catalog,
        given: &Variables,
        env: &Environment,
    ) -> Result<Self, Diagnostics> {
        let declared = &catalog.config.root().variables;
        let mut inputs = Self::default();
        let mut found = Diagnostics::new();
        for (name, input) in given.iter() {
            let Some((position, _, variable)) = declared.get_full(name) else {
                found.extend(undeclared(catalog, name, input, found.len() < MOST_SUGGESTIONS));
                continue;
            };
            let span = if let Input::File(expr) = input { &expr.span } else { &variable.span };
            if let Err(errors) = inputs.add(catalog, position, input, env) {
                found.extend(errors.map(|error| error.at(span)));
            }
            if let Some(message) = &variable.deprecated {
                let warning = Code::Deprecated.warning(format!("Variable {name:?} is deprecated"));
                found.push(warning.with_detail(message).at(span));
            }
        }
        if found.has_errors() { Err(found) } else { Ok(Self { warnings: found, ..inputs }) }
    }

    /// Adds the defaults, and gives an error for each variable that is left with no value.
    pub(super) fn add_defaults(&mut self, catalog: &Catalog) -> Diagnostics {
        let declared = catalog.config.root().variables.iter();
        let mut missing = Diagnostics::new();
        for ((name, variable), ty) in declared.zip(&catalog.variables[ModuleId::ROOT]) {
            if self.values.contains_key(name) {
                continue;
            }
            match ty.prepare(None) {
                Ok(default) => drop(self.values.insert(name.clone(), default)),
                Err(error) => missing.push(error.at(&variable.span)),
            }
        }
        missing
    }

    fn add(
        &mut self,
        catalog: &Catalog,
        position: usize,
        input: &Input,
        env: &Environment,
    ) -> Result<(), Diagnostics> {
        let declared = &catalog.config.root().variables;
        let name = &declared.keys()[position];
        let ty = &catalog.variables[ModuleId::ROOT][position];
        let variable = &declared[position];
        let is_secret = variable.sensitive || variable.ephemeral;
        let given = input.value(name, variable, env).map_err(|errors| {
            errors.map(|error| if is_secret { error.in_secret_value(name) } else { error })
        })?;
        if !given.is_wholly_known() {
            return Err(ty.invalid("is not wholly known").into());
        }
        if given.depth() > env.limits.nesting() {
            return Err(ty.invalid("is nested too deeply").into());
        }
        self.values.insert(name.clone(), ty.prepare(Some(given.clone()))?);
        if !variable.ephemeral {
            self.as_given.insert(name.clone(), given);
        }
        Ok(())
    }
}

/// A file may serve several configurations, and the environment any.
fn undeclared(
    catalog: &Catalog,
    name: &Name,
    input: &Input,
    may_suggest: bool,
) -> Option<Diagnostic> {
    let error = || {
        let declared = catalog.config.root().variables.keys().take_while(|_| may_suggest);
        let suggestion = did_you_mean(name, declared.map(|name| &**name));
        Code::UndeclaredVariable
            .error("Value for undeclared variable")
            .with_detail(format!("The root module has no variable {name:?}.{suggestion}"))
    };
    match input {
        Input::Env(_) => None,
        Input::File(expr) => Some(error().at(&expr.span).into_warning()),
        Input::Value(_) | Input::Flag(_) => Some(error()),
    }
}
