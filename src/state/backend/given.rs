//! A backend's settings as values, for a host that remembers or compares them.

use super::{Backend, settings};
use crate::config::constant::{self, Inputs, Scope};
use crate::config::{Argument, Config, Variables};
use crate::diag::Diagnostics;
use crate::value::Value;
use std::path::Path;

impl Backend {
    /// What a configuration's `backend` block sets, as an object; an empty one if there is no block.
    ///
    /// With `variables`, a setting may refer to variables and locals, though it then cannot call functions.
    pub fn settings_in(
        config: &Config,
        variables: Option<&Variables>,
        base_dir: &Path,
    ) -> Result<Value, Diagnostics> {
        let in_scope = |argument: &Argument| {
            let scope = Scope { module: config.root(), inputs: Inputs::Root(variables?) };
            Some(constant::evaluate_in(&argument.expr, &argument.name, scope))
        };
        let block = config.root().backend.as_ref();
        let settings = block.map(|block| settings::evaluate(&block.body, base_dir, &in_scope)).transpose()?;
        Ok(Value::object(settings.unwrap_or_default()))
    }

    /// The settings in a file such as `-backend-config` names, as an object. Errors do not quote the file.
    #[cfg(feature = "hcl")]
    pub fn read_settings(path: &Path) -> Result<Value, Diagnostics> {
        use crate::config::Input;
        let mut file = Variables::new();
        let settings = file.add_file(path)?.iter().filter_map(|(name, input)| match input {
            Input::File(expr) => Some(constant::evaluate(expr, name).map(|value| (name.clone(), value))),
            _ => None,
        });
        Ok(Value::object(settings.collect::<Result<Vec<_>, _>>()?))
    }
}
