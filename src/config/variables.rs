//! The values given for a root module's input variables.

use super::Expr;
use crate::addr::{Name, OrderedMap};
use crate::diag::Diagnostic;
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
                Diagnostic::error(format!("Invalid TF_VAR_{name}"))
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

#[cfg(feature = "hcl")]
mod from_files {
    use super::{Input, Variables};
    use crate::addr::Map;
    use crate::config::{files, syntax};
    use crate::diag::{Diagnostic, Diagnostics, Source};
    use crate::limits::Limits;
    use std::path::Path;

    impl Variables {
        /// Adds the values in a `.tfvars` file, or in a JSON file if the name ends in `.json`.
        ///
        /// The file may hold secrets, so errors name its lines without quoting them. It is read under the
        /// default [`Limits`].
        pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
            self.read(path.as_ref(), &path.as_ref().to_string_lossy()).map(|()| self)
        }

        /// Adds the files that OpenTofu reads from a root module's folder unasked: `terraform.tfvars`,
        /// `terraform.tfvars.json`, and then `*.auto.tfvars` and `*.auto.tfvars.json` in order of name.
        pub fn add_auto_files(&mut self, dir: impl AsRef<Path>) -> Result<&mut Self, Diagnostics> {
            let dir = dir.as_ref();
            let is_auto =
                |name: &str| name.strip_suffix(".json").unwrap_or(name).ends_with(".auto.tfvars");
            let is_default =
                |name: &str| matches!(name, "terraform.tfvars" | "terraform.tfvars.json");
            let mut names =
                files::list(dir, |name| is_default(name) || is_auto(name)).map_err(|error| {
                    Diagnostic::error(format!("Cannot read the folder {}", dir.display()))
                        .with_detail(format!("{error}."))
                })?;
            names.sort_by_key(|name| is_auto(name));
            let errors = names.iter().filter_map(|name| self.read(&dir.join(name), name).err());
            errors.flatten().collect::<Diagnostics>().or_ok(self)
        }

        fn read(&mut self, path: &Path, name: &str) -> Result<(), Diagnostics> {
            let limits = Limits::default();
            let source = Source::secret(name, files::read(path, name, &limits)?);
            // A pipe has no telling name, but the native syntax never starts with a brace.
            let body = if name.ends_with(".json") || source.text.trim_start().starts_with('{') {
                syntax::json::parse_body(&source, &limits)?
            } else {
                syntax::parse_body(&source, &limits)?
            };
            let blocks = body.blocks.iter().map(|block| {
                Diagnostic::error("Unexpected block in a variables file")
                    .with_detail(
                        "This file only gives values, as NAME = VALUE. Variables are declared in .tf files.",
                    )
                    .at(&block.body.span)
            });
            let mut seen = Map::default();
            let repeats =
                body.arguments.iter().filter_map(|a| Some(a.repeats(seen.insert(&a.name, a)?)));
            blocks.chain(repeats).collect::<Diagnostics>().or_ok(())?;
            self.0.extend(
                body.arguments.into_iter().map(|given| (given.name, Input::File(given.expr))),
            );
            Ok(())
        }
    }
}
