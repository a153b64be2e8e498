//! A backend's settings. Each is taken once, and any that is left over is refused.
#![allow(dead_code, reason = "each backend, which has a feature of its own, uses some of it")]

use crate::diag::{Code, Diagnostic, did_you_mean};
use crate::provider::StartRequest;
use crate::value::{Type, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// Whether a run may act as the machine that it is on, by asking the cloud's metadata service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum InstanceIdentity {
    #[default]
    Forbidden,
    Allowed,
}

/// What a backend has besides its settings.
#[derive(Clone)]
pub(crate) struct Surroundings {
    /// The folder and the environment.
    pub process: StartRequest,
    pub instance_identity: InstanceIdentity,
}

impl Surroundings {
    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let text = self.process.var(name)?.to_str()?;
        if text.is_empty() { None } else { Some(text) }
    }

    /// Starts from the run's folder, or after `~/` from its home.
    pub fn path(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), self.variable("HOME")) {
            (Some(rest), Some(home)) => self.process.base_dir().join(home).join(rest),
            _ => self.process.base_dir().join(path),
        }
    }
}

pub(super) struct Settings<'a> {
    /// What the settings are for, such as `the "s3" backend`.
    subject: String,
    /// The setting that these are nested in.
    parent: Option<&'static str>,
    left: BTreeMap<&'a str, &'a Value>,
    known: Vec<&'static str>,
    pub surroundings: &'a Surroundings,
}

impl<'a> Settings<'a> {
    pub fn new(
        subject: String,
        settings: &'a Value,
        surroundings: &'a Surroundings,
    ) -> Result<Self, Diagnostic> {
        let given = settings.entries().into_iter().flat_map(|entries| entries.iter());
        let left = given.filter(|(_, value)| !value.is_null()).collect();
        let this = Self { subject, parent: None, left, known: Vec::new(), surroundings };
        let is_object = settings.is_null() || settings.entries().is_some();
        if !is_object || !settings.is_wholly_known() {
            return Err(this.error("The settings must be an object whose values are all known."));
        }
        Ok(this)
    }

    pub fn error(&self, detail: impl Into<String>) -> Diagnostic {
        let summary = format!("Invalid settings for {}", self.subject);
        let error = Code::InvalidBackend.error(summary).with_detail(detail);
        match self.parent {
            Some(parent) => error.with_attribute(parent),
            None => error,
        }
    }

    /// `rule` continues a sentence that begins with the setting's name.
    pub fn invalid(&self, name: &str, rule: impl std::fmt::Display) -> Diagnostic {
        let full = match self.parent {
            Some(parent) => format!("{parent}.{name}"),
            None => name.to_owned(),
        };
        self.error(format!("The setting {full:?} {rule}."))
            .with_attribute(self.parent.unwrap_or(name))
    }

    /// Whether it is given, and has not been taken yet.
    pub fn has(&self, name: &str) -> bool {
        self.left.contains_key(name)
    }

    pub fn take(&mut self, name: &'static str) -> Option<&'a Value> {
        self.known.push(name);
        self.left.remove(name)
    }

    /// The settings inside an object or a block. They too must be finished.
    pub fn nested(&mut self, name: &'static str) -> Result<Option<Self>, Diagnostic> {
        let Some(value) = self.take(name) else { return Ok(None) };
        let nested = Self::new(self.subject.clone(), value, self.surroundings)
            .map_err(|_| self.invalid(name, "must be an object"))?;
        Ok(Some(Self { parent: Some(name), ..nested }))
    }

    fn converted(&mut self, name: &'static str, ty: &Type) -> Result<Option<Value>, Diagnostic> {
        let given = self.take(name).map(|value| value.convert(ty)).transpose();
        given.map_err(|_| self.invalid(name, format!("must be a {ty}")))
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
        Ok(match self.string_or_empty(name)? {
            Some(given) if !given.is_empty() => Some(given),
            _ => variables.iter().find_map(|name| self.variable(name)).map(str::to_owned),
        })
    }

    pub fn required(
        &mut self,
        name: &'static str,
        variables: &[&str],
    ) -> Result<String, Diagnostic> {
        self.string(name, variables)?.ok_or_else(|| self.invalid(name, "is required"))
    }

    pub fn strings(&mut self, name: &'static str) -> Result<Vec<String>, Diagnostic> {
        let list = self.converted(name, &Type::list(Type::String))?;
        let elements = list.as_ref().and_then(Value::elements).unwrap_or_default();
        Ok(elements.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    pub fn map(&mut self, name: &'static str) -> Result<Vec<(String, String)>, Diagnostic> {
        let map = self.converted(name, &Type::map(Type::String))?;
        let entries = map.as_ref().and_then(Value::entries).into_iter().flat_map(|map| map.iter());
        let pair =
            |(key, value): (&str, &Value)| Some((key.to_owned(), value.as_str()?.to_owned()));
        Ok(entries.filter_map(pair).collect())
    }

    pub fn number(
        &mut self,
        name: &'static str,
        variables: &[&str],
    ) -> Result<Option<u32>, Diagnostic> {
        let number = self.string(name, variables)?.map(|text| text.parse()).transpose();
        number.map_err(|_| self.invalid(name, "must be a whole number"))
    }

    /// Such as `1h30m`.
    pub fn duration(&mut self, name: &'static str) -> Result<Option<Duration>, Diagnostic> {
        let Some(text) = self.string(name, &[])? else { return Ok(None) };
        let signed = text.parse::<jiff::SignedDuration>().ok();
        match signed.and_then(|signed| Duration::try_from(signed).ok()) {
            Some(duration) => Ok(Some(duration)),
            None => Err(self.invalid(name, "must be a duration, such as \"1h30m\"")),
        }
    }

    pub fn optional_flag(
        &mut self,
        name: &'static str,
        variables: &[&str],
    ) -> Result<Option<bool>, Diagnostic> {
        match self.string(name, variables)?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("false" | "f" | "0") => Ok(Some(false)),
            Some("true" | "t" | "1") => Ok(Some(true)),
            Some(_) => Err(self.invalid(name, "must be true or false")),
        }
    }

    pub fn flag(&mut self, name: &'static str, variables: &[&str]) -> Result<bool, Diagnostic> {
        Ok(self.optional_flag(name, variables)?.unwrap_or(false))
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.surroundings.variable(name)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.surroundings.path(path)
    }

    pub fn finish(&self) -> Result<(), Diagnostic> {
        let Some(name) = self.left.keys().next() else { return Ok(()) };
        let error = self.invalid(name, "is not supported");
        let detail = error.detail().to_owned() + &did_you_mean(name, self.known.iter().copied());
        Err(error.with_detail(detail))
    }
}
