//! A backend's settings. Each is taken once, and any that is left over is refused.

use crate::diag::{Code, Diagnostic, did_you_mean};
use crate::provider::StartRequest;
use crate::value::{Type, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) struct Settings<'a> {
    kind: &'a str,
    left: BTreeMap<&'a str, &'a Value>,
    known: Vec<&'static str>,
    /// The folder and the environment.
    process: &'a StartRequest,
}

impl<'a> Settings<'a> {
    pub fn new(
        kind: &'a str,
        settings: &'a Value,
        process: &'a StartRequest,
    ) -> Result<Self, Diagnostic> {
        let given = settings.entries().into_iter().flat_map(|entries| entries.iter());
        let left = given.filter(|(_, value)| !value.is_null()).collect();
        let this = Self { kind, left, known: Vec::new(), process };
        let is_object = settings.is_null() || settings.entries().is_some();
        if !is_object || !settings.is_wholly_known() {
            return Err(this.error("The settings must be an object whose values are all known."));
        }
        Ok(this)
    }

    pub fn error(&self, detail: impl Into<String>) -> Diagnostic {
        Code::InvalidBackend
            .error(format!("Invalid settings for the {:?} backend", self.kind))
            .with_detail(detail)
    }

    pub fn take(&mut self, name: &'static str) -> Option<&'a Value> {
        self.known.push(name);
        self.left.remove(name)
    }

    fn converted(&mut self, name: &'static str, ty: &Type) -> Result<Option<Value>, Diagnostic> {
        let given = self.take(name).map(|value| value.convert(ty)).transpose();
        given.map_err(|_| self.error(format!("{name:?} must be a {ty}.")).with_attribute(name))
    }

    pub fn string_or_empty(&mut self, name: &'static str) -> Result<Option<String>, Diagnostic> {
        Ok(self.converted(name, &Type::String)?.and_then(|value| value.as_str().map(str::to_owned)))
    }

    /// The setting, or else the first of these variables that is set. An empty string counts as unset.
    pub fn string(
        &mut self,
        name: &'static str,
        variables: &[&str],
    ) -> Result<Option<String>, Diagnostic> {
        let given = self.string_or_empty(name)?.filter(|text| !text.is_empty());
        Ok(given
            .or_else(|| variables.iter().find_map(|name| self.variable(name)).map(str::to_owned)))
    }

    #[cfg(feature = "s3")]
    pub fn required(
        &mut self,
        name: &'static str,
        variables: &[&str],
    ) -> Result<String, Diagnostic> {
        self.string(name, variables)?
            .ok_or_else(|| self.error(format!("The setting {name:?} is required.")))
    }

    #[cfg(feature = "s3")]
    pub fn strings(&mut self, name: &'static str) -> Result<Vec<String>, Diagnostic> {
        let list = self.converted(name, &Type::list(Type::String))?;
        let elements = list.as_ref().and_then(Value::elements).unwrap_or_default();
        Ok(elements.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    #[cfg(any(feature = "postgres", feature = "s3"))]
    pub fn flag(&mut self, name: &'static str, variables: &[&str]) -> Result<bool, Diagnostic> {
        match self.string(name, variables)?.map(|text| text.to_lowercase()).as_deref() {
            None | Some("false" | "f" | "0") => Ok(false),
            Some("true" | "t" | "1") => Ok(true),
            Some(_) => {
                Err(self.error(format!("{name:?} must be true or false.")).with_attribute(name))
            }
        }
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.process.var(name)?.to_str().filter(|text| !text.is_empty())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.process.base_dir().join(path)
    }

    pub fn finish(&self) -> Result<(), Diagnostic> {
        let Some(name) = self.left.keys().next() else { return Ok(()) };
        let hint = did_you_mean(name, self.known.iter().copied());
        Err(self
            .error(format!("The setting {name:?} is not supported.{hint}"))
            .with_attribute(*name))
    }
}
