//! The `backend` block of a configuration.

use super::{Backend, Backends};
use crate::addr::Name;
use crate::config::{self, Body, Config, Early, Variables};
use crate::diag::{Diagnostic, Diagnostics};
use crate::value::Value;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

/// A `backend` block, for a host that overrides, remembers or compares its settings as `opgraph init` does.
///
/// To use the block as it is written, [`Backend::from_config`] is enough.
#[derive(Clone)]
pub struct BackendBlock {
    /// Has the variables and locals that the block may refer to.
    config: Config,
    kind: Name,
    body: Body,
}

impl BackendBlock {
    /// The block of a configuration, if it has one.
    pub fn of(config: &Config) -> Option<Self> {
        let config::Backend { kind, body } = config.root().backend.as_ref()?;
        Some(Self { config: config.clone(), kind: kind.clone(), body: body.clone() })
    }

    /// Reads just the block from a folder, so that the state can be reached while resources are broken or
    /// modules are missing. Variables and locals are not read, so a setting that refers to one is an error.
    #[cfg(feature = "hcl")]
    pub fn load(
        dir: impl AsRef<Path>,
        options: &config::LoadOptions,
    ) -> Result<Option<Self>, Diagnostics> {
        Ok(Self::of(&Config::load_settings(dir.as_ref(), options)?))
    }

    /// The settings in a file such as `-backend-config` names, as an object. Errors do not quote the file.
    #[cfg(feature = "hcl")]
    pub fn read_overrides(path: impl AsRef<Path>) -> Result<Value, Diagnostics> {
        let mut file = Variables::new();
        let constants = crate::eval::Evaluator {
            env: &crate::eval::Environment::default(),
            scope: &crate::eval::NoReferences,
        };
        let settings = file.add_file(path)?.iter().filter_map(|(name, input)| match input {
            config::Input::File(expr) => {
                Some(constants.expr(expr).map(|value| (name.clone(), value)))
            }
            _ => None,
        });
        Ok(Value::object(settings.collect::<Result<Vec<_>, _>>()?))
    }

    /// The backend's type, such as `s3`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// What the block sets, as an object. File functions start from `base_dir`.
    ///
    /// With `variables`, a setting may refer to variables and locals.
    /// Without them any reference is an error, even to a variable that has a default.
    pub fn settings(
        &self,
        variables: Option<&Variables>,
        base_dir: impl AsRef<Path>,
    ) -> Result<Value, Diagnostics> {
        let env = self.config.environment(base_dir.as_ref());
        evaluate(&self.body, &Early::root(self.config.root(), variables, &env))
    }

    /// As [`Backend::new`] with the block's type, but an error points into the block. `settings` are all
    /// of them: those of [`settings`](Self::settings) with any overrides.
    pub fn backend(
        &self,
        settings: &Value,
        base_dir: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Backend, Diagnostic> {
        Backends::new().open_block(self, settings, base_dir, env)
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    /// Points an error at the setting that it is about.
    pub(super) fn locate(&self, error: Diagnostic) -> Diagnostic {
        let argument = error.attribute().and_then(|name| self.body.argument(name));
        error.at(argument.map_or(&self.body.span, |argument| &argument.name_span))
    }
}

/// Leaves out the settings, which may hold credentials.
impl fmt::Debug for BackendBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackendBlock").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// The arguments of a body, and its nested blocks, as an object.
fn evaluate(body: &Body, early: &Early<'_>) -> Result<Value, Diagnostics> {
    let arguments = body
        .arguments
        .iter()
        .map(|argument| (&argument.name, early.evaluate_unmarked(&argument.expr)));
    let blocks = body.blocks.iter().map(|block| (&block.kind, evaluate(&block.body, early)));
    let mut settings = Vec::new();
    let mut errors = Diagnostics::new();
    for (name, value) in arguments.chain(blocks) {
        match value {
            Ok(value) => settings.push((name.clone(), value)),
            Err(found) => errors.extend(found),
        }
    }
    errors.or_ok(Value::object(settings))
}
